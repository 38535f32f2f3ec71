// Calls MPI from C++ functions whose names are mangled.
#include <mpi.h>

namespace solver
{
template <typename T> struct Grid {
    __attribute__((noinline)) int exchange(T value)
    {
        return MPI_Bcast(&value, sizeof value, MPI_BYTE, 0, MPI_COMM_WORLD) + 1;
    }
};

static __attribute__((noinline)) int settle(int offset)
{
    return MPI_Barrier(MPI_COMM_WORLD) + offset;
}
} // namespace solver

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int sum = solver::Grid<double>().exchange(1) + solver::settle(argc);
    MPI_Finalize();
    return sum != 1 + argc;
}
