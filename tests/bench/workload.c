/* workload null|pingpong|halo|irregular CALLS [DEPTH [THREADS]]: makes about CALLS calls on each rank, from
 * DEPTH frames down, and prints the calls, the nanoseconds for each, and rank 0's peak memory in KiB. Then
 * THREADS more threads take turns to do the same, and stay.
 * Any number of ranks will do: a rank without a partner sends to itself. */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_BYTES 2048
#define HALO_BYTES 64

static char out[MAX_BYTES], in[2][MAX_BYTES], attached[MAX_BYTES];
static int rank, size;

static void step_null(void)
{
    MPI_Send(out, 8, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void step_pingpong(void)
{
    int peer = (rank ^ 1) < size ? rank ^ 1 : rank;
    if (peer == rank) /* a standard send would wait for its own receive */
        MPI_Bsend(out, 8, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    else if (rank % 2 == 0)
        MPI_Send(out, 8, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(in[0], 8, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank % 2 == 1)
        MPI_Send(out, 8, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
}

static void step_halo(void)
{
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    double residual = 1, sum;
    MPI_Irecv(in[0], HALO_BYTES, MPI_BYTE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(in[1], HALO_BYTES, MPI_BYTE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(out, HALO_BYTES, MPI_BYTE, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(out, HALO_BYTES, MPI_BYTE, left, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
    MPI_Allreduce(&residual, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* Every rank draws the same numbers, so both ends know the distance and the tag. */
static void step_irregular(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    int bytes = (int)(state >> 53), tag = (int)(state >> 38) & 0x7fff;
    int distance = size > 1 ? 1 + (int)(state >> 22 & 0xffff) % (size - 1) : 0;
    MPI_Request request;
    MPI_Irecv(in[0], MAX_BYTES, MPI_BYTE, (rank + size - distance) % size, tag, MPI_COMM_WORLD, &request);
    MPI_Send(out, bytes, MPI_BYTE, (rank + distance) % size, tag, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static const struct workload {
    const char *name;
    void (*step)(void);
    int calls;
} workloads[] = {{"null", step_null, 1},
                 {"pingpong", step_pingpong, 2},
                 {"halo", step_halo, 6},
                 {"irregular", step_irregular, 3}};

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noinline)) static void repeat(const struct workload *workload, long steps, int depth)
{
    if (depth > 0)
        repeat(workload, steps, depth - 1);
    else
        while (steps--)
            workload->step();
    __asm__ volatile(""); /* keeps the frame */
}

struct turn {
    const struct workload *workload;
    long steps;
    sem_t done;
};

static void *take_turn(void *data)
{
    struct turn *turn = data;
    repeat(turn->workload, turn->steps, 0);
    sem_post(&turn->done);
    pause();
    return NULL;
}

static void add_threads(const struct workload *workload, long steps, int count)
{
    static struct turn turn;
    turn = (struct turn){.workload = workload, .steps = steps};
    sem_init(&turn.done, 0, 0);
    while (count-- > 0 && pthread_create(&(pthread_t){0}, NULL, take_turn, &turn) == 0)
        sem_wait(&turn.done);
}

static long peak_memory(void)
{
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &peak);
    if (status)
        fclose(status);
    return peak;
}

int main(int argc, char **argv)
{
    const struct workload *workload = NULL;
    for (size_t i = 0; argc >= 3 && i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(argv[1], workloads[i].name) == 0)
            workload = &workloads[i];
    if (!workload) {
        fputs("usage: workload null|pingpong|halo|irregular CALLS [DEPTH [THREADS]]\n", stderr);
        return 2;
    }
    long steps = (long)atof(argv[2]) / workload->calls, calls = steps * workload->calls;
    int threads = argc > 4 ? atoi(argv[4]) : 0;
    if (threads)
        MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){0});
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (workload->step == step_pingpong && (rank ^ 1) >= size)
        MPI_Buffer_attach(attached, sizeof attached);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = nanoseconds();
    repeat(workload, steps, argc > 3 ? atoi(argv[3]) : 0);
    double each = (nanoseconds() - start) / (double)calls;
    add_threads(workload, steps, threads);
    if (rank == 0)
        printf("calls %ld ns_per_call %.2f peak_kib %ld\n", calls, each, peak_memory());
    MPI_Finalize();
    return 0;
}
