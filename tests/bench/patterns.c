/* patterns pingpong BYTES STEPS, or patterns stencil COLUMNS ROWS STEPS: the two small programs whose run
 * time the estimator's benchmark predicts. The stencil is periodic, and ROWS is for each rank. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;

static void pingpong(int bytes, int steps)
{
    char *buffer = memset(malloc((size_t)bytes + 1), 1, (size_t)bytes);
    for (int turn = 0; rank < 2 && turn < 2 * steps; turn++)
        if (turn % 2 == rank)
            MPI_Send(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(buffer);
}

static void stencil(int columns, int rows, int steps)
{
    double(*grids)[rows + 2][columns] = malloc(2 * sizeof *grids);
    int above = (rank + size - 1) % size, below = (rank + 1) % size;
    for (int y = 0; y < rows + 2; y++)
        for (int x = 0; x < columns; x++)
            grids[0][y][x] = grids[1][y][x] = 1 + (x == 0);
    for (int step = 0; step < steps; step++) {
        double(*old)[columns] = grids[step % 2], (*new)[columns] = grids[1 - step % 2], change = 0, residual;
        MPI_Request requests[4];
        MPI_Status statuses[4];
        MPI_Irecv(old[0], columns, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(old[rows + 1], columns, MPI_DOUBLE, below, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(old[1], columns, MPI_DOUBLE, above, 1, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(old[rows], columns, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(4, requests, statuses);
        for (int y = 1; y <= rows; y++)
            for (int x = 1; x < columns - 1; x++) {
                new[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
                change += new[y][x] - old[y][x];
            }
        MPI_Allreduce(&change, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    free(grids);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc == 4 && strcmp(argv[1], "pingpong") == 0 && size > 1) {
        pingpong(atoi(argv[2]), atoi(argv[3]));
    } else if (argc == 5 && strcmp(argv[1], "stencil") == 0) {
        stencil(atoi(argv[2]), atoi(argv[3]), atoi(argv[4]));
    } else {
        fputs("usage: patterns pingpong BYTES STEPS | stencil COLUMNS ROWS STEPS\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    MPI_Finalize();
    return 0;
}
