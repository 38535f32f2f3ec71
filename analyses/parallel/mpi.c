/* The exchange over MPI. */
#include <mpi.h>
#include <stdlib.h>

#include "analyses/parallel/backend.h"
#include "analyses/support/tool.h"

#define PIECE ((size_t)1 << 30)        /* MPI's counts are int */
#define LAST_WORDS_MICROSECONDS 200000 /* a launcher drops the output that it has not read at an abort */

#ifdef OPEN_MPI
#define LAUNCHERS "the mpiexec of Open MPI, or srun --mpi=pmix"
#else
#define LAUNCHERS "the mpiexec of MPICH (mpiexec.mpich), or srun --mpi=pmi2"
#endif

/* How many processes the launcher says it started. A shell under `srun --pty` only inherits Slurm's count. */
static int64_t launched_processes(void)
{
    const char *count = g_getenv("OMPI_COMM_WORLD_SIZE");
    count = count ? count : g_getenv("PMI_SIZE");
    if (!count && !g_getenv("SLURM_PTY_PORT"))
        count = g_getenv("SLURM_STEP_NUM_TASKS");
    return count ? g_ascii_strtoll(count, NULL, 10) : 1;
}

bool exchange_start(int *argc, char ***argv, GError **error)
{
    MPI_Comm node;
    int64_t launched = launched_processes();
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &process_self);
    MPI_Comm_size(MPI_COMM_WORLD, &process_count);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &processes_on_node);
    MPI_Comm_free(&node);
    return process_count > 1 || launched <= 1 ||
           tool_fail(error,
                     "the launcher of another MPI started %d copies that cannot reach each other; this build "
                     "needs " LAUNCHERS,
                     (int)launched);
}

void backend_stop(void)
{
    MPI_Finalize();
}

void backend_abort(void)
{
    g_usleep(LAST_WORDS_MICROSECONDS);
    MPI_Abort(MPI_COMM_WORLD, 1);
    _Exit(1);
}

static void start_pieces(const struct column *column, int process, bool sends, struct column *requests)
{
    for (size_t done = 0; done < column->size; done += PIECE) {
        int size = (int)MIN(PIECE, column->size - done);
        MPI_Request *request = COLUMN_ADD(requests, MPI_Request);
        if (sends)
            MPI_Isend(column->data + done, size, MPI_BYTE, process, 0, MPI_COMM_WORLD, request);
        else
            MPI_Irecv(column->data + done, size, MPI_BYTE, process, 0, MPI_COMM_WORLD, request);
    }
}

int64_t backend_deliver(const struct column *out, struct column *in, int64_t work)
{
    struct envelope {
        int64_t size, work;
    } *sent = g_new(struct envelope, 2 * (size_t)process_count), *got = sent + process_count;
    for (int process = 0; process < process_count; process++)
        sent[process] = (struct envelope){(int64_t)out[process].size, work};
    MPI_Alltoall(sent, 2, MPI_INT64_T, got, 2, MPI_INT64_T, MPI_COMM_WORLD);
    struct column requests = {0};
    for (int step = 1; step < process_count; step++) {
        int from = (process_self + process_count - step) % process_count;
        int to = (process_self + step) % process_count;
        work += got[from].work;
        column_reset(&in[from], (size_t)got[from].size);
        start_pieces(&in[from], from, false, &requests);
        start_pieces(&out[to], to, true, &requests);
    }
    COLUMN_EACH(MPI_Request, request, &requests)
        MPI_Wait(request, MPI_STATUS_IGNORE);
    column_free(&requests);
    g_free(sent);
    return work;
}

void exchange_reduce(int64_t *values, size_t count, enum reduction reduction)
{
    const MPI_Op operations[] = {MPI_SUM, MPI_MIN, MPI_MAX};
    for (size_t done = 0; done < count; done += PIECE / sizeof *values)
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)MIN(PIECE / sizeof *values, count - done),
                      MPI_INT64_T, operations[reduction], MPI_COMM_WORLD);
}

void exchange_broadcast(struct column *column, int from)
{
    uint64_t size = column->size;
    MPI_Bcast(&size, 1, MPI_UINT64_T, from, MPI_COMM_WORLD);
    if (process_self != from)
        column_reset(column, size);
    for (size_t done = 0; done < size; done += PIECE)
        MPI_Bcast(column->data + done, (int)MIN(PIECE, size - done), MPI_BYTE, from, MPI_COMM_WORLD);
}

static void gather_values(int64_t value, int64_t *values)
{
    MPI_Allgather(&value, 1, MPI_INT64_T, values, 1, MPI_INT64_T, MPI_COMM_WORLD);
}

static void abort_with(const char *message)
{
    exchange_abort("%s", message);
}

struct matched_team exchange_team(void)
{
    static MPI_Comm world;
    world = MPI_COMM_WORLD;
    return (struct matched_team){process_self, process_count, &world, gather_values, abort_with};
}
