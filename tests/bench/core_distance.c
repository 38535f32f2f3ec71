/* Prints how many nanoseconds a cache line takes between the first two cores. It uses no MPI. A virtual
 * machine's host moves them at any time, and the estimator's benchmark has to know. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { BATCHES = 16, TRIPS = 1000 };

static _Alignas(64) atomic_int turn;

static void bind_to(int core)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

static void take_turns(int parity, int count)
{
    for (int i = 0; i < count; i++) {
        while (atomic_load(&turn) != parity)
            continue;
        atomic_store(&turn, !parity);
    }
}

static void *answer(void *result)
{
    bind_to(1);
    take_turns(1, BATCHES * TRIPS);
    return result;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void)
{
    pthread_t other;
    if (pthread_create(&other, NULL, answer, NULL) != 0)
        return 1;
    bind_to(0);
    double least = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now();
        take_turns(0, TRIPS);
        double time = (now() - start) / (2 * TRIPS);
        least = !batch || time < least ? time : least;
    }
    pthread_join(other, NULL);
    printf("%.1f\n", least);
    return 0;
}
