/* Ten barriers, and then each rank waits for ever for a message from the next. A tenth of a second into
 * that wait, it writes its process id to "stuck.RANK". */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *announce(void *name)
{
    usleep(100000);
    FILE *file = fopen(name, "w");
    fprintf(file, "%ld", (long)getpid());
    fclose(file);
    return NULL;
}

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
    pthread_t thread;
    pthread_create(&thread, NULL, announce, name);
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
