/* The C half of bindings.F90. */
#include <mpi.h>

void call_from_c(void)
{
    int value = 0;
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
}
