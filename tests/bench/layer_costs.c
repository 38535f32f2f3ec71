/* Prints the nanoseconds that one round of a step takes, as the least of several batches. Usage: STEP ROUNDS.
 */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCHES 9

static volatile int sink;

/* A receive, a send and their completions, which reach the transport even on one rank. */
static void messages(int rounds)
{
    int rank, size, in, out = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < rounds; i++)
        MPI_Sendrecv(&out, 1, MPI_INT, (rank + 1) % size, 0, &in, 1, MPI_INT, (rank + size - 1) % size, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void regions(int rounds)
{
    for (int i = 0; i < rounds; i++) {
#pragma omp parallel
        sink = i;
    }
}

static void loops(int rounds)
{
#pragma omp parallel
    for (int i = 0; i < rounds; i++) {
#pragma omp for
        for (int j = 0; j < 2; j++)
            if (i < 0)
                sink = j;
    }
}

static void tasks(int rounds)
{
#pragma omp parallel num_threads(1)
    for (int i = 0; i < rounds; i++) {
#pragma omp task
        sink = i;
    }
}

static void locks(int rounds)
{
    for (int i = 0; i < rounds; i++) {
#pragma omp critical
        sink = i;
    }
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"messages", "regions", "loops", "tasks", "locks"};
    void (*const steps[])(int) = {messages, regions, loops, tasks, locks};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    int rounds = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    double least = 1e9;
    for (size_t step = 0; rounds && step < sizeof names / sizeof *names; step++) {
        for (int batch = 0; batch < BATCHES && strcmp(argv[1], names[step]) == 0; batch++) {
            double start = MPI_Wtime();
            steps[step](rounds);
            double time = MPI_Wtime() - start;
            least = time < least ? time : least;
        }
    }
    printf("ns %.1f\n", least * 1e9 / rounds);
    MPI_Finalize();
    return 0;
}
