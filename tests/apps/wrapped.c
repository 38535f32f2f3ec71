/* A program that counts its own calls through MPI's profiling interface. */
#include <mpi.h>
#include <stdio.h>

static int barriers;

__attribute__((noinline)) int MPI_Barrier(MPI_Comm comm)
{
    int result = PMPI_Barrier(comm);
    barriers++;
    return result;
}

int main(void)
{
    MPI_Init(NULL, NULL);
    for (int i = 0; i < 3; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    printf("%d\n", barriers);
    MPI_Finalize();
    return 0;
}
