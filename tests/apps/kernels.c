/* kernels STEPS: a main loop with planted computation, for urpu and pet -u. Each step spins for 600 us in the
 * region "solve", 200 us in Pcontrol region 2, and 100 us in no region, and every tenth step reduces.
 * Rank 0 prints how long each really took, since a busy machine makes them longer. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tractor.h"

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double spin(double nanoseconds)
{
    double start = now(), end;
    while ((end = now()) < start + nanoseconds)
        continue;
    return end - start;
}

int main(int argc, char **argv)
{
    int rank, size, steps = argc > 1 ? atoi(argv[1]) : 50;
    double out = 1, in, spun[3] = {0}, sums[3];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 500; i++)
        MPI_Comm_size(MPI_COMM_WORLD, &size); /* a loop that is not the main one */
    for (int step = 0; step < steps; step++) {
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request); /* POST */
        tractor_region_begin("solve");
        spun[0] += spin(600e3);
        tractor_region_end("solve");
        MPI_Send(&out, 1, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD); /* SEND */
        spun[2] += spin(100e3);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* WAIT */
        MPI_Pcontrol(2);
        spun[1] += spin(200e3);
        MPI_Pcontrol(-2);
        if (step % 10 == 9)
            MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* CHECK */
    }
    MPI_Reduce(spun, sums, 3, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.0f %.0f %.0f\n", sums[0] / size, sums[1] / size, sums[2] / size);
    MPI_Finalize();
    return 0;
}
