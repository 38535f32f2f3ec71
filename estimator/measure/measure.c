#include "estimator/measure/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyses/support/tool.h"
#include "estimator/measure/experiments.h"

#define BATCHES 11
#define BATCH_TIME 5e5 /* ns */
#define WARM_UP_RUNS 4
#define LEAST_RUNS 8
#define LONGEST_BATCH 1e7 /* ns: after which it does without either */
#define LARGEST_PIECE 256
#define LEAST_BATCHES 3
#define ENOUGH_TIME 4e9 /* after which there are no further batches */
#define DISTURBED 1.5   /* times the lower quartile */
#define LIMITED 1.1     /* times the time of one message, past which an exchange is not mere noise */
#define REDUCED_SIZE (1 << 18)

struct series {
    experiment *run;
    int bytes, batches;
    double times[BATCHES];
};

/* What is measured for each size. The last two only for eager messages. */
enum { ONE_WAY, EXCHANGE, SEND, LATE_RECEIVE, OF_A_SIZE };

/* What is measured once. */
enum { TWO_ONE_WAY, BURSTS, ALLREDUCE, TEST, POLL, EMPTY_CALL, CREATION, REDUCTION, OF_A_LINK };

struct campaign {
    struct series link[OF_A_LINK], sizes[CURVE_POINTS][OF_A_SIZE];
    int size_count;
};

/* The first process decides for both. */
static bool is_before(const struct pair *pair, double deadline)
{
    int before = now() < deadline;
    MPI_Bcast(&before, 1, MPI_INT, 0, pair->comm);
    return before;
}

/* Large messages take several runs to reach their pace. The batch goes in growing pieces, so that a slow
 * network or a busy machine cannot make it long. */
static void run_batch(struct pair *pair, struct series *series)
{
    if (!series->run)
        return;
    double start = now(), time = 0;
    for (int i = 0; i < WARM_UP_RUNS && is_before(pair, start + LONGEST_BATCH / 2); i++)
        series->run(pair, series->bytes, 1);
    start = now();
    int count = 0;
    do {
        int piece = CLAMP(count, 2, LARGEST_PIECE);
        series->run(pair, series->bytes, 1); /* brings the two into its rhythm */
        time += series->run(pair, series->bytes, piece);
        count += piece;
    } while (is_before(pair, start + (count < LEAST_RUNS ? LONGEST_BATCH : BATCH_TIME)));
    series->times[series->batches++] = MAX(time / count, 0);
}

/* The mean, so that regular costs count, of the batches that nothing disturbed. */
static double result_of(struct pair *pair, struct series *series)
{
    qsort(series->times, (size_t)series->batches, sizeof *series->times, compare_double);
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

static int64_t find_eager_limit(struct pair *pair)
{
    int eager = 0, waits = 1;
    for (; is_eager(pair, waits); waits *= 2)
        if ((eager = waits) == LARGEST_SIZE)
            return INT64_MAX;
    while (waits - eager > 1) {
        int middle = (eager + waits) / 2;
        *(is_eager(pair, middle) ? &eager : &waits) = middle;
    }
    return eager;
}

static void find_protocols(struct pair *pair, struct link *link)
{
    link->eager_limit = find_eager_limit(pair);
    if (link->eager_limit >= LARGEST_SIZE / 4)
        return;
    int bytes = (int)MAX(4 * link->eager_limit, 1 << 18);
    link->pull = is_pulled(pair, bytes, measure(pair, time_one_way, bytes));
}

/* The sizes are the powers of two, and both sides of the eager limit. */
static void plan_campaign(struct campaign *campaign, int64_t limit)
{
    experiment *const experiments[OF_A_SIZE] = {time_one_way, time_exchange, time_send, time_late_receive};
    *campaign = (struct campaign){.link = {[TWO_ONE_WAY] = {.run = time_two_one_way},
                                           [BURSTS] = {.run = time_burst},
                                           [ALLREDUCE] = {.run = time_allreduce, .bytes = 8},
                                           [TEST] = {.run = time_test},
                                           [POLL] = {.run = time_poll},
                                           [EMPTY_CALL] = {.run = time_empty_call},
                                           [CREATION] = {.run = time_creation},
                                           [REDUCTION] = {.run = time_reduction, .bytes = REDUCED_SIZE}}};
    for (int bytes = 0; bytes <= LARGEST_SIZE; campaign->size_count++) {
        for (int i = 0; i < OF_A_SIZE; i++)
            campaign->sizes[campaign->size_count][i] =
                (struct series){.run = i < SEND || bytes <= limit ? experiments[i] : NULL, .bytes = bytes};
        int next = bytes < 8 ? 8 : 1 << g_bit_storage((gulong)bytes);
        bytes = bytes == limit ? bytes + 1 : bytes < limit && limit < next ? (int)limit : next;
    }
}

/* The series take turns, so that a disturbance spoils one batch of many and not all batches of one. Those
 * whose difference is wanted run next to each other. */
static void run_campaign(struct pair *pair, struct campaign *campaign)
{
    double deadline = now() + ENOUGH_TIME;
    for (int batch = 0; batch < BATCHES && (batch < LEAST_BATCHES || is_before(pair, deadline)); batch++)
        for (int size = 0; size < campaign->size_count; size++) {
            for (int i = 0; i < OF_A_SIZE; i++) {
                run_batch(pair, &campaign->sizes[size][i]);
                pair->delay = 3 * campaign->sizes[size][ONE_WAY].times[batch];
            }
            for (int i = 0; size == 0 && i < OF_A_LINK; i++)
                run_batch(pair, &campaign->link[i]);
        }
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
    bool limited = busy > LIMITED * (flight + (!eager && link->pull ? latency : 0));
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

/* Each of these terms is what an experiment takes beyond what the terms of its messages predict. */
static void solve_rest(struct pair *pair, struct profile *profile, struct link *link,
                       struct campaign *campaign)
{
    double times[OF_A_LINK], call = profile->call_overhead;
    for (int i = 0; i < OF_A_LINK; i++)
        times[i] = result_of(pair, &campaign->link[i]);
    double exchange = result_of(pair, &campaign->sizes[0][EXCHANGE]);
    double sending = link->send_overhead.points[0].value, receiving = link->receive_overhead.points[0].value;
    double further = (times[BURSTS] - exchange) / (BURST - 1);
    link->wake_up = fmin(fdim(call + sending + receiving, further), receiving);
    link->acknowledgement = fdim(times[TWO_ONE_WAY], link->latency.points[0].value + MAX(sending, receiving));
    profile->test_overhead = fdim(times[TEST], call);
    profile->poll_overhead = fdim(times[POLL], call);
    profile->collective_overhead = fdim(times[ALLREDUCE] + call, exchange);
    profile->creation_overhead = fdim(times[CREATION], exchange);
    profile->reduction_bandwidth = REDUCED_SIZE / MAX(times[REDUCTION], 1);
}

static void measure_link(MPI_Comm comm, struct profile *profile, enum link_kind kind)
{
    g_autofree struct campaign *campaign = g_new(struct campaign, 1);
    struct pair pair = pair_open(comm);
    struct link *link = &profile->links[kind];
    *link = (struct link){0};
    profile->has_link[kind] = true;
    find_protocols(&pair, link);
    plan_campaign(campaign, link->eager_limit);
    run_campaign(&pair, campaign);
    profile->call_overhead = result_of(&pair, &campaign->link[EMPTY_CALL]);
    curve_add(&link->latency, 0, result_of(&pair, &campaign->sizes[0][ONE_WAY]));
    for (int size = 0; size < campaign->size_count; size++)
        solve_size(&pair, link, kind == LINK_INSIDE, profile->call_overhead, campaign->sizes[size]);
    solve_rest(&pair, profile, link, campaign);
    pair_close(&pair);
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
            measure_link(pair, profile, kind);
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
               partners[LINK_INSIDE] < size ? "" : "; [inside] is from shared-memory");
    return true;
}
