/* OpenMP constructs in known numbers, on three threads, with planted delays. With -DNO_MPI it is a plain
 * OpenMP program. Lines that the tests look for are marked. */
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifndef NO_MPI
#include <mpi.h>
#endif

#define THREADS 3

static volatile int sink;
static int is_last_rank = 1;

static void constructs(int rounds)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
    for (int round = 0; round < rounds; round++) {
#pragma omp parallel num_threads(THREADS) /* line: constructs */
        {
#pragma omp for schedule(dynamic) nowait
            for (int i = 0; i < 30; i++)
                sink = i;
#pragma omp single
            {
                for (int i = 0; i < 4; i++) {
#pragma omp task /* line: task */
                    sink = i;
                }
#pragma omp taskwait
            }
#pragma omp critical
            sink++;
            omp_set_lock(&lock);
            omp_unset_lock(&lock);
#pragma omp barrier
            sink = round;
        }
    }
}

/* Thread 1 works for 330 ms and the others for 30, and then the first works alone. A busy machine stretches
 * these, so it prints the nanoseconds that the region and each thread's work really took. */
static void imbalance(void)
{
    double work[THREADS], start = omp_get_wtime();
#pragma omp parallel num_threads(THREADS) /* line: imbalance */
    {
        double begun = omp_get_wtime();
        usleep(omp_get_thread_num() == 1 ? 330000 : 30000);
        work[omp_get_thread_num()] = omp_get_wtime() - begun;
    }
    double whole = omp_get_wtime() - start;
    if (is_last_rank)
        printf("took %.0f %.0f %.0f %.0f\n", whole * 1e9, work[0] * 1e9, work[1] * 1e9, work[2] * 1e9);
    usleep(50000);
}

static int fibonacci(int n)
{
    int first, second;
    if (n < 2)
        return n;
#pragma omp task shared(first)
    first = fibonacci(n - 1);
#pragma omp task shared(second)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

static void descend(int depth)
{
    if (depth) {
#pragma omp task if (0)
        descend(depth - 1);
    }
}

static void nested(void)
{
    omp_set_max_active_levels(2);
    for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2 + round % 2)
        sink = round;
    }
#pragma omp parallel num_threads(THREADS)
#pragma omp single
    {
        descend(300);
        printf("fibonacci %d\n", fibonacci(10));
    }
}

static void places(void)
{
#pragma omp parallel num_threads(2)
    printf("core %d\n", sched_getcpu());
}

int main(int argc, char **argv)
{
#ifndef NO_MPI
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    is_last_rank = rank == size - 1;
#endif
    if (argc > 1 && strcmp(argv[1], "nested") == 0) {
        nested();
    } else if (argc > 1 && strcmp(argv[1], "places") == 0) {
        places();
    } else {
        constructs(2);
        imbalance();
        constructs(3);
    }
#ifndef NO_MPI
    MPI_Finalize();
#endif
    return 0;
}
