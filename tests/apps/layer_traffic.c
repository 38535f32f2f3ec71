/* MPI traffic for the transport and collectives layers: each argument names a step. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "inside.h"

static int rank, size;
static char buffer[1 << 16], other[1 << 16];

static void bcast(void)
{
    MPI_Bcast(buffer, 100, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void allreduce(void)
{
    MPI_Allreduce(buffer, other, 6, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* On a communicator whose ranks are the world's in reverse. */
static void reversed(void)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, size - rank, &comm);
    MPI_Bcast(buffer, 200, MPI_BYTE, 0, comm);
    MPI_Comm_free(&comm);
}

/* Two nonblocking collectives, which go on inside a blocking one. Their sizes tell them apart. */
static void overlap(void)
{
    static int sum[5];
    MPI_Request requests[2];
    MPI_Ibcast(buffer, 300, MPI_BYTE, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Iallreduce(MPI_IN_PLACE, sum, 5, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[1]);
    MPI_Allreduce(MPI_IN_PLACE, other, 6, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

/* Rank 0 sends ten messages of 1000 to 1009 bytes, late, so that rank 1 polls. */
static void messages(void)
{
    if (rank == 0)
        await_other_rank();
    else if (rank == 1)
        tell_when_inside_mpi(30);
    for (int i = 0; i < 10; i++)
        if (rank == 0)
            MPI_Send(buffer, 1000 + i, MPI_BYTE, 1, i, MPI_COMM_WORLD);
        else if (rank == 1)
            MPI_Recv(buffer, 1000 + i, MPI_BYTE, 0, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void polls(void)
{
    for (int i = 0; i < 20000; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 77, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
}

static void *kill_once_both_wait(void *thread)
{
    await_inside_mpi(*(pthread_t *)thread, 20);
    await_other_rank();
    raise(SIGKILL);
    return NULL;
}

static void deadlock(void)
{
    pthread_t own = pthread_self();
    if (rank == 0)
        pthread_create(&(pthread_t){0}, NULL, kill_once_both_wait, &own);
    else
        tell_when_inside_mpi(20);
    MPI_Recv(buffer, 1, MPI_BYTE, (rank + 1) % size, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
#define STEP(name) \
    { \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {STEP(bcast),    STEP(allreduce), STEP(reversed), STEP(overlap),
                 STEP(messages), STEP(polls),     STEP(deadlock)};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < argc; i++)
        for (size_t step = 0; step < sizeof steps / sizeof *steps; step++)
            if (strcmp(argv[i], steps[step].name) == 0)
                steps[step].run();
    MPI_Finalize();
    return 0;
}
