/* blocking_ring [ROUNDS]: blocking messages around a ring, whose sizes tell tag and sender, with a pause
 * after every five. Then a broadcast from the last rank. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#include "tractor.h"

int main(int argc, char **argv)
{
    int rank, size, buffer[64] = {0}, rounds = argc > 1 ? atoi(argv[1]) : 5;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    tractor_region_begin("ring");
    for (int round = 0; round < rounds; round++) {
        int tag = round % 5;
        if (round > 0 && tag == 0)
            usleep(100000);
        if (rank > 0)
            MPI_Recv(buffer, 64, MPI_INT, rank - 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(buffer, tag + rank, MPI_INT, (rank + 1) % size, tag, MPI_COMM_WORLD);
        if (rank == 0)
            MPI_Recv(buffer, 64, MPI_INT, size - 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    tractor_region_end("ring");
    MPI_Bcast(buffer, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
