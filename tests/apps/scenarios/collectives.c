/* Collectives, on three ranks with rank 1 as the root, and then one-sided and file operations. */
#include "scenario.h"

#if MPI_VERSION >= 4 || defined(MPI_SESSION_NULL)
#define PERSISTENT(name, ...) \
    (MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request), MPI_Start(&request), \
     MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Request_free(&request))
#else
#define PERSISTENT(name, ...) (exit(UNSUPPORTED), 0)
#endif

/* In the form that the scenario's argument names. */
#define COLLECTIVE(name, nonblocking, ...) \
    (void)(strcmp(*arguments, "blocking") == 0 ? MPI_##name(__VA_ARGS__) \
           : strcmp(*arguments, "persistent") == 0 \
               ? PERSISTENT(name, __VA_ARGS__) \
               : (MPI_##nonblocking(__VA_ARGS__, &request), MPI_Wait(&request, MPI_STATUS_IGNORE)))

static MPI_Request request;
static const int counts[] = {1, 2, 3}, places[] = {0, 64, 128};

SCENARIO(collectives, START_SINGLE)
{
    const int own[] = {rank + 1, rank + 1, rank + 1}, ones[] = {1, 1, 1};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
    const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};
    COLLECTIVE(Barrier, Ibarrier, WORLD);
    COLLECTIVE(Bcast, Ibcast, in, 5, MPI_INT, 1, WORLD);
    COLLECTIVE(Scatter, Iscatter, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    COLLECTIVE(Scatterv, Iscatterv, out, counts, places, MPI_INT, in, rank + 1, MPI_INT, 1, WORLD);
    COLLECTIVE(Reduce, Ireduce, out, in, 5, MPI_INT, MPI_SUM, 1, WORLD);
    COLLECTIVE(Gather, Igather, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    COLLECTIVE(Gatherv, Igatherv, out, rank + 1, MPI_INT, in, counts, places, MPI_INT, 1, WORLD);
    COLLECTIVE(Allreduce, Iallreduce, out, in, 5, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    COLLECTIVE(Allgatherv, Iallgatherv, out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    COLLECTIVE(Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    COLLECTIVE(Alltoallv, Ialltoallv, out, counts, places, MPI_INT, in, own, places, MPI_INT, WORLD);
    COLLECTIVE(Alltoallw, Ialltoallw, out, ones, places, types, in, ones, places, own_types, WORLD);
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Scan, Iscan, out, in, 5, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Exscan, Iexscan, out, in, 5, MPI_INT, MPI_SUM, WORLD);
}

/* What MPI ignores would crash a reader, or raise an error. */
SCENARIO(ignored_arguments, START_SINGLE)
{
    void *volatile wild = (void *)8;
    MPI_Datatype bad = (MPI_Datatype)0x7b7b7b78;
    const int twos[] = {2, 2, 2};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    if (rank == 1) {
        MPI_Scatter(out, 2, MPI_INT, MPI_IN_PLACE, 99, bad, 1, WORLD);
        MPI_Scatterv(out, counts, places, MPI_INT, MPI_IN_PLACE, 99, bad, 1, WORLD);
        MPI_Gather(MPI_IN_PLACE, 99, bad, in, 2, MPI_INT, 1, WORLD);
        MPI_Gatherv(MPI_IN_PLACE, 99, bad, in, counts, places, MPI_INT, 1, WORLD);
    } else {
        MPI_Scatter(wild, 99, bad, in, 2, MPI_INT, 1, WORLD);
        MPI_Scatterv(wild, wild, wild, bad, in, rank + 1, MPI_INT, 1, WORLD);
        MPI_Gather(out, 2, MPI_INT, wild, 99, bad, 1, WORLD);
        MPI_Gatherv(out, rank + 1, MPI_INT, wild, wild, wild, bad, 1, WORLD);
    }
    MPI_Allgather(MPI_IN_PLACE, 99, bad, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 99, bad, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 99, bad, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, wild, wild, bad, in, twos, places, MPI_INT, WORLD);
    MPI_Alltoallw(MPI_IN_PLACE, wild, wild, wild, in, twos, places, types, WORLD);
}

/* Ranks 0 and 1 against rank 2. */
SCENARIO(inter_collectives, START_SINGLE)
{
    MPI_Comm half, inter;
    MPI_Comm_split(WORLD, rank == 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 2 ? 0 : 2, 0, &inter);
    int root = rank == 0 ? MPI_PROC_NULL : rank == 1 ? MPI_ROOT : 1;
    MPI_Bcast(in, 5, MPI_INT, root, inter);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, root, inter);
    MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, inter);
}

/* An open line, a graph that is a star about rank 1, and a ring in one direction. */
SCENARIO(neighbours, START_SINGLE)
{
    MPI_Comm line, star, ring;
    int before = (rank + 2) % 3, after = (rank + 1) % 3, ones[] = {1, 1};
    MPI_Aint offsets[] = {0, 64};
    MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
    MPI_Graph_create(WORLD, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &star);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &before, ones, 1, &after, ones, MPI_INFO_NULL, 0, &ring);
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, line);
    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, star);
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, out, rank + 1, MPI_INT, in, counts + before, places,
               MPI_INT, ring);
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, out, counts + rank, places, MPI_INT, in,
               counts + before, places, MPI_INT, ring);
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, out, ones, offsets, types, in, ones, offsets, types,
               ring);
}

/* The window's ranks are the world's in reverse, and rank 0 works on the last. */
SCENARIO(one_sided, START_SINGLE)
{
    MPI_Comm reversed;
    MPI_Win window;
    int *memory, result;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Win_allocate(1024, sizeof(int), MPI_INFO_NULL, reversed, &memory, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Put(out, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
        MPI_Get(in, 2, MPI_INT, 0, 10, 2, MPI_INT, window);
        MPI_Accumulate(out, 3, MPI_INT, 0, 20, 3, MPI_INT, MPI_SUM, window);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Get_accumulate(out, 4, MPI_INT, in, 4, MPI_INT, 0, 30, 4, MPI_INT, MPI_SUM, window);
        MPI_Get_accumulate(NULL, 0, MPI_INT, in + 64, 5, MPI_INT, 0, 40, 5, MPI_INT, MPI_NO_OP, window);
        MPI_Fetch_and_op(out, &result, MPI_INT, 0, 50, MPI_SUM, window);
        MPI_Compare_and_swap(out, out + 4, in + 128, MPI_INT, 0, 60, window);
        MPI_Rput(out, 6, MPI_INT, 0, 70, 6, MPI_INT, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Rget(in + 256, 7, MPI_INT, 0, 80, 7, MPI_INT, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, window);
    }
    CHECK(MPI_Win_f2c(MPI_Win_c2f(window)) == window);
    MPI_Win_free(&window);
}

SCENARIO(files, START_SINGLE)
{
    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_write_at_all(file, 40 * rank, out, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 40 * rank, out, 2, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_read_at(file, 40 * size - 12, in, 10, MPI_INT, MPI_STATUS_IGNORE); /* past the end */
    MPI_File_read_all_begin(file, in, 5, MPI_INT);
    MPI_File_read_all_end(file, in, MPI_STATUS_IGNORE);
    CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file);
    MPI_File_close(&file);
}
