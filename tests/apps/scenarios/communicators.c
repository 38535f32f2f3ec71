/* Every way to make a communicator, on four ranks, and MPI's other ways to start. */
#include <signal.h>

#include "scenario.h"

/* Each member sends its world rank to the next, and reports: tag, sender, receiver, members. */
static void use(MPI_Comm comm, int tag)
{
    int inter, own, count, remote = 0, sender;
    if (comm == MPI_COMM_NULL)
        return;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &count);
    if (inter)
        MPI_Comm_remote_size(comm, &remote);
    MPI_Sendrecv(&rank, 1, MPI_INT, (own + 1) % count, tag, &sender, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm,
                 MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
    REPORT("%d %d %d %d\n", tag, sender, rank, count + remote);
}

#define MAKE(call) (call, use(made, ++tag), made != MPI_COMM_NULL ? MPI_Comm_free(&made) : 0)

SCENARIO(communicators, START_SINGLE)
{
    MPI_Comm made, half, inter, grid;
    MPI_Group world, some;
    MPI_Request request;
    int tag = 0, next = (rank + 1) % 4, one = 1;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 3, (int[]){3, 0, 2}, &some);
    use(MPI_COMM_SELF, ++tag);
    MAKE(MPI_Comm_dup(WORLD, &made));
    MAKE((MPI_Comm_dup(WORLD, &made), MPI_Comm_set_name(made, "solver")));
    MAKE(MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &made));
    MAKE((MPI_Comm_idup(WORLD, &made, &request), MPI_Wait(&request, MPI_STATUS_IGNORE)));
    MAKE(MPI_Comm_create(WORLD, some, &made));
    MAKE(MPI_Comm_split(WORLD, rank == 1 ? MPI_UNDEFINED : 0, -rank, &made));
    MAKE(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made));
    for (int again = 0; again < 2; again++)
        MAKE(rank != 1 ? MPI_Comm_create_group(WORLD, some, 5, &made) : 0);
    MAKE(MPI_Graph_create(WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &made));
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    if (!strstr(version, "MVAPICH")) /* 4.1 hangs in it, traced or not */
        MAKE(MPI_Dist_graph_create(WORLD, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, &made));
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){1, 1}, 1, &grid);
    use(grid, ++tag);
    MAKE(MPI_Cart_sub(grid, (int[]){1, 0}, &made));
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    use(half, ++tag);
    MPI_Intercomm_create(half, 0, WORLD, 3 - rank % 2, 7, &inter);
    use(inter, ++tag);
    MAKE(MPI_Comm_dup(inter, &made));
    MAKE(MPI_Comm_split(inter, rank / 2, 0, &made));
    MAKE(MPI_Intercomm_merge(inter, rank % 2, &made));
}

/* The receive ends after its communicator was freed, and its handle perhaps used again. */
SCENARIO(freed_communicator, START_SINGLE)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    MPI_Irecv(in, 8, MPI_BYTE, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    MPI_Isend(out, 1, MPI_BYTE, rank, 1, comm, &requests[1]);
    MPI_Comm_free(&comm);
    MPI_Comm_split(WORLD, 0, rank, &comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* As many as the argument says, and then a kill. */
SCENARIO(many_communicators, START_SINGLE)
{
    for (int tag = 0; tag < atoi(*arguments); tag++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        if (tag % 500 == 1)
            MPI_Sendrecv(out, 1, MPI_BYTE, 0, tag, in, 1, MPI_BYTE, 0, tag, comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
    raise(SIGKILL);
}

SCENARIO(spawn, START_SINGLE)
{
    MPI_Comm children;
    char *words[] = {"spawned", NULL};
    MPI_Comm_spawn(program, words, 2, MPI_INFO_NULL, 0, WORLD, &children, MPI_ERRCODES_IGNORE);
    MPI_Send(out, 3, MPI_BYTE, rank, 3, children);
    use(WORLD, 1);
    MPI_Comm_disconnect(&children);
}

SCENARIO(spawned, START_SINGLE)
{
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    MPI_Recv(in, 3, MPI_BYTE, rank, 3, parent, MPI_STATUS_IGNORE);
    use(WORLD, 2);
    MPI_Comm_disconnect(&parent);
}

#ifdef MPI_SESSION_NULL
static void use_session(MPI_Session session, int tag)
{
    MPI_Group group;
    MPI_Comm comm, reversed;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Group_rank(group, &rank);
    MPI_Comm_create_from_group(group, "peat", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_split(comm, 0, -rank, &reversed);
    use(reversed, tag);
    MPI_Comm_free(&reversed);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
}

/* Its argument is a sequence of steps: a and b begin a session, A and B end it, w and W the world model. */
SCENARIO(sessions, START_ITSELF)
{
    MPI_Session sessions[2];
    int tag = 0;
    for (const char *step = *arguments; *step; step++) {
        if (*step == 'w') {
            MPI_Init(NULL, NULL);
            MPI_Comm_rank(WORLD, &rank);
            use(WORLD, ++tag);
        } else if (*step == 'W') {
            MPI_Finalize();
        } else if (*step >= 'a') {
            MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &sessions[*step - 'a']);
            use_session(sessions[*step - 'a'], ++tag);
        } else {
            MPI_Session_finalize(&sessions[*step - 'A']);
        }
    }
}
#endif
