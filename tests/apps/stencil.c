/* stencil [STEPS]: heat flow on a grid that is split by rows. The last rank holds a layer of insulation,
 * whose cells cost more to update, so the other ranks wait for it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define ROWS 256
#define COLUMNS 1024

typedef double grid[ROWS + 2][COLUMNS];
static grid grids[2];

static void exchange_halo(grid heat, int rank, int size)
{
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(heat[0], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(heat[ROWS + 1], COLUMNS, MPI_DOUBLE, below, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(heat[1], COLUMNS, MPI_DOUBLE, above, 1, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(heat[ROWS], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

/* The insulation's conductivity depends on its temperature, which takes a few iterations to solve for. */
static double insulated(double old, double mean)
{
    double heat = old;
    for (int i = 0; i < 6; i++)
        heat = old + (mean - old) / (2 + heat / 100);
    return heat;
}

static double relax(grid next, grid heat, int insulated_rows)
{
    double change = 0;
    for (int y = 1; y <= ROWS; y++) {
        for (int x = 1; x < COLUMNS - 1; x++) {
            double mean = (heat[y - 1][x] + heat[y + 1][x] + heat[y][x - 1] + heat[y][x + 1]) / 4;
            next[y][x] = y <= insulated_rows ? insulated(heat[y][x], mean) : mean;
            change += (next[y][x] - heat[y][x]) * (next[y][x] - heat[y][x]);
        }
    }
    return change;
}

int main(int argc, char **argv)
{
    int rank, size, steps = argc > 1 ? atoi(argv[1]) : 1000;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int y = 0; y < ROWS + 2; y++)
        for (int x = 0; x < COLUMNS; x++)
            grids[0][y][x] = grids[1][y][x] = x == 0 ? 100 : 20;
    double residual = 0;
    for (int step = 0; step < steps; step++) {
        exchange_halo(grids[step % 2], rank, size);
        double change = relax(grids[1 - step % 2], grids[step % 2], rank == size - 1 ? ROWS / 8 : 0);
        MPI_Allreduce(&change, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("stencil: residual %.6g after %d steps\n", residual, steps);
    MPI_Finalize();
    return 0;
}
