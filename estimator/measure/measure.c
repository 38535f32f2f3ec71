#include "estimator/measure/measure.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "analyses/support/tool.h"

#define LARGEST (8 << 20)
#define BURST 4 /* small messages that one call completes */
#define BATCHES 11
#define BATCH_TIME 5e5 /* ns */
#define LARGEST_PIECE 256
#define LEAST_BATCHES 3
#define ENOUGH_TIME 4e9 /* after which the sizes get no further batches */
#define DISTURBED 1.5   /* times the lower quartile */
#define PATIENCE 2e6    /* how long a send that needs no receive may take */

enum { TAG_DATA, TAG_GO };

struct pair {
    MPI_Comm comm;
    int self, other;
    char *buffers[2];
    double clock_cost;
    double delay; /* after which a message has surely arrived */
};

/* Runs `count` times, and returns the nanoseconds that it timed. Those of the first process count. */
typedef double experiment(struct pair *pair, int bytes, int count);

struct series {
    experiment *run;
    int bytes, batches;
    double times[BATCHES];
};

/* What is measured for each size. The last two only for eager messages. */
enum { ONE_WAY, EXCHANGE, SEND, LATE_RECEIVE, EXPERIMENTS };

static double now(void)
{
    return MPI_Wtime() * 1e9;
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

static double time_one_way(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int turn = 0; turn < 2 * count; turn++)
        (turn % 2 == pair->self ? send : receive)(pair, bytes);
    return (now() - start) / 2;
}

static double time_call(struct pair *pair, void (*call)(struct pair *, int), int bytes)
{
    double start = now();
    call(pair, bytes);
    return now() - start - pair->clock_cost;
}

static double time_send(struct pair *pair, int bytes, int count)
{
    double time = 0;
    for (int turn = 0; turn < 2 * count; turn++)
        if (turn % 2 == pair->self)
            time += time_call(pair, send, bytes);
        else
            receive(pair, bytes);
    return time;
}

static double time_late_receive(struct pair *pair, int bytes, int count)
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

static double time_exchange(struct pair *pair, int bytes, int count)
{
    return time_exchanges(pair, bytes, count, 1);
}

static double time_burst(struct pair *pair, int bytes, int count)
{
    return time_exchanges(pair, bytes, count, BURST);
}

/* A call that moves nothing: the mean of posting a receive and completing it. */
static double time_empty_call(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0; i < count; i++) {
        MPI_Request request;
        MPI_Irecv(pair->buffers[0], bytes, MPI_BYTE, MPI_PROC_NULL, TAG_DATA, pair->comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return (now() - start) / 2;
}

/* The same with a test for the wait. */
static double time_test(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0, done; i < count; i++) {
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv(pair->buffers[0], bytes, MPI_BYTE, MPI_PROC_NULL, TAG_DATA, pair->comm, &request);
        MPI_Testall(1, &request, &done, &status); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    }
    return now() - start;
}

static double time_poll(struct pair *pair, G_GNUC_UNUSED int bytes, int count)
{
    double start = now();
    for (int i = 0, found; i < count; i++)
        MPI_Iprobe(pair->other, TAG_GO, pair->comm, &found, MPI_STATUS_IGNORE);
    return now() - start;
}

static double time_allreduce(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0; i < count; i++)
        MPI_Allreduce(pair->buffers[0], pair->buffers[1], bytes / 8, MPI_DOUBLE, MPI_SUM, pair->comm);
    return now() - start;
}

static double time_reduction(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0; i < count; i++)
        MPI_Reduce_local(pair->buffers[0], pair->buffers[1], bytes / 8, MPI_DOUBLE, MPI_SUM);
    return now() - start;
}

static double time_creation(struct pair *pair, int bytes, int count)
{
    double start = now();
    for (int i = 0; i < count; i++) {
        MPI_Comm made;
        MPI_Comm_split(pair->comm, bytes, 0, &made);
        MPI_Comm_free(&made);
    }
    return now() - start;
}

static int compare_times(const void *first, const void *second)
{
    return (*(const double *)first > *(const double *)second) -
           (*(const double *)first < *(const double *)second);
}

/* The first process decides for both. */
static bool is_before(const struct pair *pair, double deadline)
{
    int before = now() < deadline;
    MPI_Bcast(&before, 1, MPI_INT, 0, pair->comm);
    return before;
}

/* After a warm-up it runs in growing pieces, so that a slow network or a busy machine cannot make it long. */
static void run_batch(struct pair *pair, struct series *series)
{
    if (!series->run)
        return;
    series->run(pair, series->bytes, 1);
    double time = 0, deadline = now() + BATCH_TIME;
    int count = 0;
    do {
        int piece = CLAMP(count, 2, LARGEST_PIECE);
        series->run(pair, series->bytes, 1); /* brings the two into its rhythm */
        time += series->run(pair, series->bytes, piece);
        count += piece;
    } while (is_before(pair, deadline));
    series->times[series->batches++] = MAX(time / count, 0);
}

/* The mean, so that regular costs count, of the batches that nothing disturbed. */
static double result_of(struct pair *pair, struct series *series)
{
    qsort(series->times, (size_t)series->batches, sizeof *series->times, compare_times);
    double sum = 0;
    int count = 0;
    while (count < series->batches && series->times[count] <= DISTURBED * series->times[series->batches / 4])
        sum += series->times[count++];
    double mean = sum / MAX(count, 1);
    MPI_Bcast(&mean, 1, MPI_DOUBLE, 0, pair->comm);
    return mean;
}

static double measure(struct pair *pair, experiment *run, int bytes)
{
    struct series series = {.run = run, .bytes = bytes};
    for (int batch = 0; batch < BATCHES; batch++)
        run_batch(pair, &series);
    return result_of(pair, &series);
}

/* Whether a send completes while its receiver is inside MPI, but has not posted the receive. */
static bool completes_alone(struct pair *pair, int bytes)
{
    int done = 0;
    if (pair->self == 0) {
        MPI_Request request;
        MPI_Isend(pair->buffers[0], bytes, MPI_BYTE, pair->other, TAG_DATA, pair->comm, &request);
        for (double end = now() + PATIENCE + 10 * pair->delay + bytes; !done && now() < end;)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Send(&done, 1, MPI_INT, pair->other, TAG_GO, pair->comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&done, 1, MPI_INT, pair->other, TAG_GO, pair->comm, MPI_STATUS_IGNORE);
        receive(pair, bytes);
    }
    return done;
}

/* Whether a receive completes while its sender stays outside MPI. */
static bool is_pulled(struct pair *pair, int bytes)
{
    double absence = PATIENCE + 10 * measure(pair, time_one_way, bytes);
    int pulled = 0;
    MPI_Barrier(pair->comm);
    if (pair->self == 0) {
        pulled = time_call(pair, receive, bytes) < absence / 2;
    } else {
        MPI_Request request;
        MPI_Isend(pair->buffers[0], bytes, MPI_BYTE, pair->other, TAG_DATA, pair->comm, &request);
        spin(absence);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Bcast(&pulled, 1, MPI_INT, 0, pair->comm);
    return pulled;
}

/* A disturbance can only turn a yes into a no. */
static bool ever(bool (*question)(struct pair *, int), struct pair *pair, int bytes)
{
    for (int attempt = 0; attempt < 4; attempt++)
        if (question(pair, bytes))
            return true;
    return false;
}

static int64_t find_eager_limit(struct pair *pair)
{
    int eager = 0, waits = 1;
    for (; ever(completes_alone, pair, waits); waits *= 2)
        if ((eager = waits) == LARGEST)
            return INT64_MAX;
    while (waits - eager > 1) {
        int middle = (eager + waits) / 2;
        *(ever(completes_alone, pair, middle) ? &eager : &waits) = middle;
    }
    return eager;
}

/* Solves the equations of docs/estimator.md for ping-pong and for an exchange of this size. */
static void solve_size(struct pair *pair, struct link *link, bool shares_cores, double call,
                       struct series *series)
{
    int bytes = series->bytes;
    bool eager = bytes <= link->eager_limit;
    double latency = link->latency.points[0].value, handshake = eager ? 0 : 2 * latency;
    double flight = MAX(result_of(pair, &series[ONE_WAY]) - handshake, latency);
    double busy = MAX(result_of(pair, &series[EXCHANGE]) - handshake - call, 0);
    /* An exchange that takes longer than one message is limited by the cores. */
    bool limited = busy > 1.1 * flight;
    double sending = 0, receiving = 0;
    if (eager) {
        sending = result_of(pair, &series[SEND]);
        receiving = limited ? busy - sending : result_of(pair, &series[LATE_RECEIVE]);
        receiving = CLAMP(receiving, 0, flight);
        sending = limited ? busy - receiving : sending;
    } else if (limited || shares_cores) {
        receiving = MIN(flight, link->pull ? busy : busy / 2);
        sending = busy - receiving;
    }
    curve_add(&link->send_overhead, bytes, sending);
    curve_add(&link->receive_overhead, bytes, receiving);
    if (bytes)
        curve_add(&link->bandwidth, bytes, bytes / MAX(flight - latency, 1));
}

/* Powers of two, and both sides of the eager limit. */
static int plan_sizes(int64_t limit, struct series (*sizes)[EXPERIMENTS])
{
    experiment *const experiments[EXPERIMENTS] = {time_one_way, time_exchange, time_send, time_late_receive};
    int count = 0;
    for (int bytes = 0; bytes <= LARGEST; count++) {
        for (int i = 0; i < EXPERIMENTS; i++)
            sizes[count][i] =
                (struct series){.run = i < SEND || bytes <= limit ? experiments[i] : NULL, .bytes = bytes};
        int next = bytes < 8 ? 8 : 1 << g_bit_storage((gulong)bytes);
        bytes = bytes == limit ? bytes + 1 : bytes < limit && limit < next ? (int)limit : next;
    }
    return count;
}

static void measure_link(struct pair *pair, struct profile *profile, enum link_kind kind)
{
    struct link *link = &profile->links[kind];
    *link = (struct link){0};
    profile->has_link[kind] = true;
    profile->call_overhead = measure(pair, time_empty_call, 0);
    profile->test_overhead = fdim(measure(pair, time_test, 0), 2 * profile->call_overhead);
    profile->poll_overhead = fdim(measure(pair, time_poll, 0), profile->call_overhead);
    pair->delay = measure(pair, time_exchange, 0);
    link->eager_limit = find_eager_limit(pair);
    link->pull =
        link->eager_limit < LARGEST / 4 && ever(is_pulled, pair, (int)MAX(4 * link->eager_limit, 1 << 18));
    struct series sizes[CURVE_POINTS][EXPERIMENTS];
    int count = plan_sizes(link->eager_limit, sizes);
    /* The sizes take turns, so that a disturbance spoils one batch of many and not all batches of one. */
    double deadline = now() + ENOUGH_TIME;
    for (int batch = 0; batch < BATCHES && (batch < LEAST_BATCHES || is_before(pair, deadline)); batch++)
        for (int size = 0; size < count; size++)
            for (int i = 0; i < EXPERIMENTS; i++) {
                run_batch(pair, &sizes[size][i]);
                pair->delay = 3 * sizes[size][ONE_WAY].times[batch];
            }
    curve_add(&link->latency, 0, result_of(pair, &sizes[0][ONE_WAY]));
    for (int size = 0; size < count; size++)
        solve_size(pair, link, kind == LINK_INSIDE, profile->call_overhead, sizes[size]);
    /* What each further message of a burst costs less than the first. */
    double further = (measure(pair, time_burst, 0) - measure(pair, time_exchange, 0)) / (BURST - 1);
    double receiving = link->receive_overhead.points[0].value;
    link->wake_up = fmin(
        fdim(profile->call_overhead + link->send_overhead.points[0].value + receiving, further), receiving);
}

static void measure_collectives(struct pair *pair, struct profile *profile)
{
    const int bytes = 1 << 18;
    double exchange = measure(pair, time_exchange, 8);
    profile->collective_overhead = fdim(measure(pair, time_allreduce, 8) + profile->call_overhead, exchange);
    profile->creation_overhead = fdim(measure(pair, time_creation, 0), exchange);
    profile->reduction_bandwidth = bytes / MAX(measure(pair, time_reduction, bytes), 1);
}

static void measure_pair(MPI_Comm comm, struct profile *profile, enum link_kind kind)
{
    struct pair pair = {.comm = comm, .buffers = {g_malloc(LARGEST), g_malloc(LARGEST)}};
    MPI_Comm_rank(comm, &pair.self);
    pair.other = !pair.self;
    for (int i = 0; i < 2; i++)
        memset(pair.buffers[i], 0, LARGEST);
    double start = now();
    for (int i = 0; i < 1000; i++)
        pair.clock_cost = (now() - start) / 1000;
    measure_link(&pair, profile, kind);
    measure_collectives(&pair, profile);
    g_free(pair.buffers[0]);
    g_free(pair.buffers[1]);
}

/* The processes that take no part must not spin beside those that do. */
static void sleep_in_barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        g_usleep(5000);
}

/* The first operation of the job, as long as it takes the last process to begin it. */
static double measure_connection(void)
{
    double start = now(), least;
    MPI_Barrier(MPI_COMM_WORLD);
    double first = now() - start;
    MPI_Allreduce(&first, &least, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    return least;
}

bool measure_profile(struct profile *profile, GError **error)
{
    int self, size, length;
    MPI_Comm_rank(MPI_COMM_WORLD, &self);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size < 2)
        return tool_fail(error, "--measure needs two processes: mpiexec -n 2 pet --measure FILE");
    profile_load_shipped(profile, "shared-memory");
    profile->connection_time = measure_connection();
    char host[MPI_MAX_PROCESSOR_NAME] = "", first_host[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(host, &length);
    memcpy(first_host, host, sizeof host);
    MPI_Bcast(first_host, sizeof first_host, MPI_CHAR, 0, MPI_COMM_WORLD);
    int own[LINK_KINDS] = {size, size}, partners[LINK_KINDS];
    own[strcmp(host, first_host) == 0 ? LINK_INSIDE : LINK_BETWEEN] = self ? self : size;
    MPI_Allreduce(own, partners, LINK_KINDS, MPI_INT, MPI_MIN, MPI_COMM_WORLD);

    for (int kind = 0; kind < LINK_KINDS; kind++) {
        MPI_Comm pair;
        bool takes_part = partners[kind] < size && (self == 0 || self == partners[kind]);
        MPI_Comm_split(MPI_COMM_WORLD, takes_part ? 0 : MPI_UNDEFINED, self, &pair);
        if (takes_part) {
            measure_pair(pair, profile, kind);
            MPI_Comm_free(&pair);
        }
        sleep_in_barrier();
    }
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &length);
    library[strcspn(library, ",\n")] = '\0';
    profile->origin = ORIGIN_MEASURED;
    g_snprintf(profile->description, sizeof profile->description, "%.60s on %.60s%s",
               g_strdelimit(library, "\t", ' '), host,
               partners[LINK_INSIDE] < size ? "" : "; [inside] is nominal");
    return true;
}
