/* Ten barriers, and then each rank writes its process id to "stuck.RANK" and waits for ever for a message
 * from the next. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, value;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 10; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    snprintf(name, sizeof name, "stuck.%d", rank);
    FILE *file = fopen(name, "w");
    fprintf(file, "%ld", (long)getpid());
    fclose(file);
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
