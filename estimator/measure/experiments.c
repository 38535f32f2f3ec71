#include "estimator/measure/experiments.h"

#include <glib.h>
#include <string.h>

#define CLOCK_READINGS 1000
#define EAGER_TRIPS 8 /* round trips, within which an eager send has completed */
#define LEAST_ABSENCE 2e6
#define PULL_ATTEMPTS 8

enum { TAG_DATA, TAG_CONTROL };

struct pair pair_open(MPI_Comm comm)
{
    struct pair pair = {.comm = comm};
    MPI_Comm_rank(comm, &pair.self);
    pair.other = !pair.self;
    for (int i = 0; i < 2; i++)
        pair.buffers[i] = memset(g_malloc(LARGEST_SIZE), 0, LARGEST_SIZE);
    double start = now();
    for (int i = 0; i < CLOCK_READINGS; i++)
        pair.clock_cost = (now() - start) / CLOCK_READINGS;
    return pair;
}

void pair_close(struct pair *pair)
{
    g_free(pair->buffers[0]);
    g_free(pair->buffers[1]);
}

static void spin(double time)
{
    for (double end = now() + time; now() < end;)
        continue;
}

static void send(struct pair *pair, int bytes)
{
    MPI_Send(pair->buffers[0], bytes, MPI_BYTE, pair->other, TAG_DATA, pair->comm);
}

/* Into the buffer that is sent next: a program sends data that it has just written. */
static void receive(struct pair *pair, int bytes)
{
    MPI_Recv(pair->buffers[0], bytes, MPI_BYTE, pair->other, TAG_DATA, pair->comm, MPI_STATUS_IGNORE);
}

static double time_turns(struct pair *pair, int bytes, int count, int messages)
{
    double start = now();
    for (int turn = 0; turn < 2 * count; turn++)
        for (int i = 0; i < messages; i++)
            (turn % 2 == pair->self ? send : receive)(pair, bytes);
    return (now() - start) / 2;
}

double time_one_way(struct pair *pair, int bytes, int count)
{
    return time_turns(pair, bytes, count, 1);
}

double time_two_one_way(struct pair *pair, int bytes, int count)
{
    return time_turns(pair, bytes, count, 2);
}

static double time_call(struct pair *pair, void (*call)(struct pair *, int), int bytes)
{
    double start = now();
    call(pair, bytes);
    return now() - start - pair->clock_cost;
}

double time_send(struct pair *pair, int bytes, int count)
{
    double time = 0;
    for (int turn = 0; turn < 2 * count; turn++)
        if (turn % 2 == pair->self)
            time += time_call(pair, send, bytes);
        else
            receive(pair, bytes);
    return time;
}

double time_late_receive(struct pair *pair, int bytes, int count)
{
    double time = 0;
    for (int turn = 0; turn < 2 * count; turn++)
        if (turn % 2 == pair->self) {
            send(pair, bytes);
        } else {
            spin(pair->self == 0 ? pair->delay : 0);
            time += time_call(pair, receive, bytes);
        }
    return time;
}

static double time_exchanges(struct pair *pair, int bytes, int count, int messages)
{
    double start = now();
    for (int i = 0; i < count; i++) {
        MPI_Request requests[2 * BURST];
        MPI_Status statuses[2 * BURST];
        for (int k = 0; k < messages; k++)
            MPI_Irecv(pair->buffers[!(i % 2)] + (size_t)k * (size_t)bytes, bytes, MPI_BYTE, pair->other,
                      TAG_DATA, pair->comm, &requests[k]);
        for (int k = 0; k < messages; k++)
            MPI_Isend(pair->buffers[i % 2], bytes, MPI_BYTE, pair->other, TAG_DATA, pair->comm,
                      &requests[messages + k]);
        MPI_Waitall(2 * messages, requests, statuses);
    }
    return now() - start;
}

double time_exchange(struct pair *pair, int bytes, int count)
{
    return time_exchanges(pair, bytes, count, 1);
}

double time_burst(struct pair *pair, int bytes, int count)
{
    return time_exchanges(pair, bytes, count, BURST);
}

/* The mean of posting a receive and completing it. */
double time_empty_call(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0; i < count; i++) {
        MPI_Request request;
        MPI_Irecv(pair->buffers[0], bytes, MPI_BYTE, MPI_PROC_NULL, TAG_DATA, pair->comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return (now() - start) / 2;
}

static double time_sent_test(struct pair *pair, int bytes)
{
    MPI_Request request;
    MPI_Status status;
    int done;
    MPI_Isend(pair->buffers[0], bytes, MPI_BYTE, pair->other, TAG_DATA, pair->comm, &request);
    double start = now();
    MPI_Testall(1, &request, &done, &status);
    double time = now() - start - pair->clock_cost;
    MPI_Wait(&request, &status);
    return time;
}

/* The answer waits for the test, which would otherwise do the work of receiving it. */
double time_test(struct pair *pair, int bytes, int count)
{
    double time = 0;
    for (int i = 0; i < count; i++)
        if (pair->self == 0) {
            time += time_sent_test(pair, bytes);
            receive(pair, bytes);
        } else {
            receive(pair, bytes);
            spin(pair->delay);
            send(pair, bytes);
        }
    return time;
}

double time_poll(struct pair *pair, G_GNUC_UNUSED int bytes, int count)
{
    double start = now();
    for (int i = 0, found; i < count; i++)
        MPI_Iprobe(pair->other, TAG_CONTROL, pair->comm, &found, MPI_STATUS_IGNORE);
    return now() - start;
}

double time_allreduce(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0; i < count; i++)
        MPI_Allreduce(pair->buffers[0], pair->buffers[1], bytes / 8, MPI_DOUBLE, MPI_SUM, pair->comm);
    return now() - start;
}

double time_reduction(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0; i < count; i++)
        MPI_Reduce_local(pair->buffers[0], pair->buffers[1], bytes / 8, MPI_DOUBLE, MPI_SUM);
    return now() - start;
}

double time_creation(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0; i < count; i++) {
        MPI_Comm made;
        MPI_Comm_split(pair->comm, bytes, 0, &made);
        MPI_Comm_free(&made);
    }
    return now() - start;
}

/* Round trips, and not the clock, show that the receiver has had its chance, so load cannot change the
 * answer. */
bool is_eager(struct pair *pair, int bytes)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;
    if (pair->self == 0)
        MPI_Isend(pair->buffers[0], bytes, MPI_BYTE, pair->other, TAG_DATA, pair->comm, &request);
    for (int turn = 0; turn < 2 * EAGER_TRIPS; turn++)
        if (turn % 2 == pair->self) {
            if (pair->self == 0)
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            MPI_Send(&done, 1, MPI_INT, pair->other, TAG_CONTROL, pair->comm);
        } else {
            MPI_Recv(&done, 1, MPI_INT, pair->other, TAG_CONTROL, pair->comm, MPI_STATUS_IGNORE);
        }
    if (pair->self == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else
        receive(pair, bytes);
    return done;
}

/* The receiver's time runs from before the sender can leave, so a disturbance can only turn a yes into a no.
 */
bool is_pulled(struct pair *pair, int bytes, double one_way)
{
    double absence = LEAST_ABSENCE + 10 * one_way;
    int pulled = 0;
    for (int attempt = 0; !pulled && attempt < PULL_ATTEMPTS; attempt++) {
        double start = now();
        MPI_Barrier(pair->comm);
        if (pair->self == 0) {
            receive(pair, bytes);
            pulled = now() - start < absence;
        } else {
            MPI_Request request;
            MPI_Isend(pair->buffers[0], bytes, MPI_BYTE, pair->other, TAG_DATA, pair->comm, &request);
            spin(absence);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Bcast(&pulled, 1, MPI_INT, 0, pair->comm);
    }
    return pulled;
}
