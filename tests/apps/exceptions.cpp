// Exceptions thrown through MPI calls, in a program with instrumented functions.
#include <mpi.h>
#include <stdexcept>

namespace solver
{
void on_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI failed");
}

__attribute__((noinline)) void synchronise(int)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

__attribute__((noinline)) void give_up()
{
    synchronise(0);
    throw std::runtime_error("no convergence");
}
} // namespace solver

int main()
{
    MPI_Errhandler handler;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_create_errhandler(solver::on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    int caught = 0;
    for (int i = 0; i < 4; i++) {
        try {
            if (i % 2)
                solver::give_up();
            MPI_Send(&i, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    solver::synchronise(0);
    MPI_Finalize();
    return caught != 4;
}
