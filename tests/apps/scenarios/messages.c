/* Point-to-point calls on two ranks. A message has as many bytes as its tag says. */
#include "scenario.h"

#define TO_ONE(tag) out, tag, MPI_BYTE, 1, tag, WORLD
#define FROM_ZERO(tag) in, 1000, MPI_BYTE, 0, tag, WORLD
#define FROM_ANY in, 1000, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD
#define IGNORE MPI_STATUS_IGNORE

SCENARIO(send_modes, START_SINGLE)
{
    static char buffer[4096];
    MPI_Request requests[4];
    if (rank == 0) {
        MPI_Buffer_attach(buffer, sizeof buffer);
        MPI_Send(TO_ONE(1));
        MPI_Bsend(TO_ONE(2));
        MPI_Ssend(TO_ONE(3));
        MPI_Isend(TO_ONE(4), &requests[0]);
        MPI_Ibsend(TO_ONE(5), &requests[1]);
        MPI_Issend(TO_ONE(6), &requests[2]);
        MPI_Barrier(WORLD);
        MPI_Rsend(TO_ONE(7));
        MPI_Irsend(TO_ONE(8), &requests[3]);
    } else {
        for (int i = 0; i < 6; i++)
            MPI_Recv(FROM_ANY, IGNORE);
        MPI_Irecv(FROM_ANY, &requests[0]);
        MPI_Irecv(FROM_ANY, &requests[1]);
        MPI_Barrier(WORLD);
    }
    MPI_Waitall(rank == 0 ? 4 : 2, requests, MPI_STATUSES_IGNORE);
    MPI_Send(out, 9, MPI_BYTE, MPI_PROC_NULL, 9, WORLD);
    MPI_Recv(in, 9, MPI_BYTE, MPI_PROC_NULL, 9, WORLD, IGNORE);
    MPI_Sendrecv(out, 10 + rank, MPI_BYTE, !rank, 10 + rank, FROM_ANY, IGNORE);
    MPI_Sendrecv_replace(in, 12, MPI_BYTE, rank ? MPI_PROC_NULL : 1, 12, rank ? 0 : MPI_PROC_NULL, 12, WORLD,
                         IGNORE);
}

SCENARIO(probes, START_SINGLE)
{
    for (int tag = 1; rank == 0 && tag <= 4; tag++)
        MPI_Send(TO_ONE(tag));
    if (rank == 0)
        return;
    int found = 0;
    MPI_Message first, second;
    MPI_Request request;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
    MPI_Recv(FROM_ANY, IGNORE);
    while (!found)
        MPI_Iprobe(0, 2, WORLD, &found, IGNORE);
    MPI_Recv(FROM_ANY, IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &first, IGNORE);
    for (found = 0; !found;)
        MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &second, IGNORE);
    MPI_Imrecv(in, 1000, MPI_BYTE, &second, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Mrecv(in, 1000, MPI_BYTE, &first, IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &first, IGNORE);
    MPI_Mrecv(in, 1000, MPI_BYTE, &first, IGNORE);
}

SCENARIO(completions, START_SINGLE)
{
    for (int tag = 1; rank == 0 && tag <= 8; tag++)
        MPI_Send(TO_ONE(tag));
    for (int tag = 1; rank == 1 && tag <= 8; tag++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL};
        int done, indices[2];
        MPI_Irecv(FROM_ANY, &requests[1]);
        while (requests[1] != MPI_REQUEST_NULL)
            (void)(tag == 1   ? MPI_Wait(&requests[1], IGNORE)
                   : tag == 2 ? MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
                   : tag == 3 ? MPI_Waitany(2, requests, indices, IGNORE)
                   : tag == 4 ? MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE)
                   : tag == 5 ? MPI_Test(&requests[1], &done, IGNORE)
                   : tag == 6 ? MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE)
                   : tag == 7 ? MPI_Testany(2, requests, indices, &done, IGNORE)
                              : MPI_Testsome(2, requests, &done, indices, MPI_STATUSES_IGNORE));
    }
}

SCENARIO(cancelled_and_freed, START_SINGLE)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    if (rank == 1) {
        MPI_Irecv(FROM_ZERO(1), &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Isend(TO_ONE(1), &request);
        MPI_Request_free(&request);
    } else {
        MPI_Recv(FROM_ZERO(1), IGNORE);
    }
}

SCENARIO(persistent, START_SINGLE)
{
    MPI_Request requests[2];
    if (rank == 0) {
        MPI_Send_init(TO_ONE(1), &requests[0]);
        MPI_Ssend_init(TO_ONE(2), &requests[1]);
    } else {
        MPI_Recv_init(FROM_ANY, &requests[0]);
        MPI_Recv_init(FROM_ZERO(2), &requests[1]);
    }
    MPI_Pcontrol(1);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&requests[0]);
        MPI_Startall(1, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Wait(&requests[0], IGNORE); /* inactive */
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* The second type is likely to get the handle of the first. */
SCENARIO(datatypes, START_SINGLE)
{
    for (int tag = 12; tag <= 24; tag += 12) {
        MPI_Datatype type;
        MPI_Type_vector(tag / 12, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        if (rank == 0)
            MPI_Send(out, 3, type, 1, tag, WORLD);
        else
            MPI_Recv(in, 100, MPI_INT, 0, tag, WORLD, IGNORE);
        MPI_Type_free(&type);
    }
}

/* 5 GiB, without the memory: every element lies on the same bytes. */
SCENARIO(huge_message, START_SINGLE)
{
    MPI_Datatype block, type;
    MPI_Type_contiguous(sizeof out, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, 0, &type);
    MPI_Type_commit(&type);
    if (rank == 0)
        MPI_Send(out, 5 << 14, type, 1, 0, WORLD);
    else
        MPI_Recv(in, 5 << 14, type, 0, 0, WORLD, IGNORE);
}

/* Completed in another order than they were made. */
SCENARIO(many_requests, START_SINGLE)
{
    enum { COUNT = 3000 };
    static MPI_Request receives[COUNT], sends[COUNT];
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(in + 16 * i, 16, MPI_BYTE, !rank, i, WORLD, &receives[i]);
    for (int i = 0; i < COUNT; i++)
        MPI_Isend(out, i % 16, MPI_BYTE, !rank, i, WORLD, &sends[i]);
    for (int i = COUNT - 1; i >= 0; i -= 2)
        MPI_Wait(&receives[i], IGNORE);
    MPI_Waitall(COUNT, receives, MPI_STATUSES_IGNORE);
    MPI_Waitall(COUNT, sends, MPI_STATUSES_IGNORE);
}

SCENARIO(errors, START_SINGLE)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_BYTE, 99, 1, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, !rank, 1, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, -1, MPI_BYTE, !rank, 1, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Bcast(out, 1, MPI_BYTE, 99, WORLD) != MPI_SUCCESS);
    if (rank == 0) {
        MPI_Send(out, 50, MPI_BYTE, 1, 1, WORLD);
        MPI_Send(out, 2, MPI_BYTE, 1, 1, WORLD);
    } else {
        CHECK(MPI_Recv(in, 10, MPI_BYTE, 0, 1, WORLD, IGNORE) != MPI_SUCCESS);
        MPI_Recv(FROM_ZERO(1), IGNORE);
    }
}

SCENARIO(polling, START_SINGLE)
{
    for (int i = 0, found; i < 100000; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, IGNORE);
}

#if MPI_VERSION >= 4 || defined(MPI_SESSION_NULL)
SCENARIO(nonblocking_exchange, START_SINGLE)
{
    MPI_Request request;
    MPI_Irecv(in, 1000, MPI_BYTE, !rank, 9, WORLD, &request); /* leaves a status behind */
    MPI_Send(out, 9, MPI_BYTE, !rank, 9, WORLD);
    MPI_Wait(&request, IGNORE);
    MPI_Isendrecv(out, 1 + rank, MPI_BYTE, !rank, 1 + rank, in, 1000, MPI_BYTE, !rank, 2 - rank, WORLD,
                  &request);
    MPI_Wait(&request, IGNORE);
    MPI_Isendrecv_replace(in, 3, MPI_BYTE, !rank, 3, !rank, 3, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Send(out, 5, MPI_BYTE, !rank, 5, WORLD);
    MPI_Isendrecv(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, FROM_ANY, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Isendrecv(out, 4, MPI_BYTE, !rank, 4, FROM_ANY, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Sendrecv(out, 4, MPI_BYTE, !rank, 4, FROM_ANY, IGNORE);
}

#ifdef OPEN_MPI
#define PLAIN_TAG 33 /* with the same tag, 5.0 crashes */
#else
#define PLAIN_TAG 32
#endif

/* A plain message with the same tag is sent first and received last: the two do not match each other. */
SCENARIO(partitioned, START_SINGLE)
{
    MPI_Request request, plain = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Isend(out, 1, MPI_BYTE, 1, PLAIN_TAG, WORLD, &plain);
        MPI_Psend_init(out, 4, 2, MPI_INT, 1, 32, WORLD, MPI_INFO_NULL, &request);
    } else {
        MPI_Precv_init(in, 4, 2, MPI_INT, 0, 32, WORLD, MPI_INFO_NULL, &request);
    }
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        if (rank == 0)
            MPI_Pready_range(0, 3, request);
        MPI_Wait(&request, IGNORE);
    }
    MPI_Request_free(&request);
    if (rank == 1)
        MPI_Irecv(FROM_ZERO(PLAIN_TAG), &plain);
    MPI_Wait(&plain, IGNORE);
}
#endif

#if MPI_VERSION >= 4
SCENARIO(large_counts, START_SINGLE)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Isend_c(TO_ONE(1), &request);
    else
        MPI_Irecv_c(in, (MPI_Count)1 << 32, MPI_BYTE, 0, 1, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Count counts[] = {3, 5};
    MPI_Allgatherv_c(out, counts[rank], MPI_BYTE, in, counts, (MPI_Aint[]){0, 8}, MPI_BYTE, WORLD);
}
#endif
