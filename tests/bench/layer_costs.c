/* Usage: STEP ROUNDS. For each of several batches, prints the nanoseconds that a round of the step takes, and
 * those of a round trip between two threads.
 */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCHES 9
#define TRIPS 2000

static volatile int sink;

/* A receive, a send and their completions, which under Open MPI reach UCX even on one rank. */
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

static double round_trip(void)
{
    static _Atomic int turn;
    if (omp_get_max_threads() != 2)
        return 0;
    double start = 0;
#pragma omp parallel
    for (int i = 0, own = omp_get_thread_num(); i < TRIPS; i++) {
        while (turn != own)
            ;
        if (own == 0 && i == 1)
            start = MPI_Wtime();
        turn = !own;
    }
    return (MPI_Wtime() - start) * 1e9 / TRIPS;
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"messages", "regions", "loops", "tasks", "locks"};
    void (*const steps[])(int) = {messages, regions, loops, tasks, locks};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    int rounds = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    for (size_t step = 0; rounds && step < sizeof names / sizeof *names; step++) {
        for (int batch = 0; batch < BATCHES && strcmp(argv[1], names[step]) == 0; batch++) {
            double start = MPI_Wtime();
            steps[step](rounds);
            double time = MPI_Wtime() - start;
            printf("ns %.1f %.1f\n", time * 1e9 / rounds, round_trip());
        }
    }
    MPI_Finalize();
    return 0;
}
