/* Nothing is received before it is sent, so each message bounds the difference of two clocks from one side.
 * This collects the tightest bounds; skew.c fits the corrections to them. */
#include "pmat/align.h"

#include "analyses/analyses.h"
#include "analyses/instances.h"
#include "analyses/parallel/router.h"
#include "analyses/support/tally.h"
#include "pmat/repair.h"
#include "pmat/skew.h"

enum synchrony { SYNCHRONY_NONE, SYNCHRONY_BOUNDS, SYNCHRONY_MEETS /* as well, since it blocks */ };

struct sampler {
    const struct trace *trace;
    const struct clocks *clocks;
    int64_t *starts, *ends; /* of each clock's ranks, in its own time */
    double *bins_a_ns;
    struct column synchronising; /* a uint8_t synchrony for each function */
    struct tally bounds;
};

static inline void keep_bound(struct tally *bounds, struct bound bound)
{
    uint64_t key = key_pair((uint32_t)bound.low * BOUND_KINDS + (uint32_t)bound.kind,
                            (uint32_t)bound.high * SKEW_BINS + (uint32_t)bound.bin);
    struct bound *kept = TALLY_ROW(bounds, key, struct bound);
    if (!kept->high || bound.delay < kept->delay ||
        (bound.delay == kept->delay &&
         memcmp(&bound.time, &kept->time, sizeof bound - offsetof(struct bound, time)) < 0))
        *kept = bound; /* ties must not depend on the order */
}

/* Of an instant on each of two ranks. Its delay is the second less the first. */
static inline struct bound bound_between(const struct sampler *sampler, int32_t sender, int64_t start,
                                         int32_t receiver, int64_t end)
{
    int32_t from = sampler->clocks->of_rank[sender], to = sampler->clocks->of_rank[receiver];
    struct bound bound = {.low = MIN(from, to),
                          .high = MAX(from, to),
                          .kind = from < to ? BOUND_UPWARDS : BOUND_DOWNWARDS,
                          .time = from < to ? start : end,
                          .delay = end - start};
    double bin = (double)(bound.time - sampler->starts[bound.low]) * sampler->bins_a_ns[bound.low];
    bound.bin = (int32_t)CLAMP(bin, 0, SKEW_BINS - 1);
    return bound;
}

static inline void sample(struct sampler *sampler, int32_t sender, int64_t start, int32_t receiver,
                          int64_t end)
{
    keep_bound(&sampler->bounds, bound_between(sampler, sender, start, receiver, end));
}

static void sample_meeting(struct sampler *sampler, const struct member *first, const struct member *other,
                           int64_t cost)
{
    struct bound bound = bound_between(sampler, first->rank, first->exit, other->rank, other->exit);
    bound.ahead = bound.kind == BOUND_UPWARDS ? bound.delay : -bound.delay;
    bound.delay = first->exit - first->entry + other->exit - other->entry;
    bound.cost = cost;
    bound.kind = BOUND_MEETING;
    keep_bound(&sampler->bounds, bound);
}

/* No member leaves a barrier, or an all-to-all that carries data to it, before another has entered. */
static void sample_instance(void *context, struct member *const *members, size_t count)
{
    const struct member *first = members[0];
    struct sampler *sampler = context;
    uint8_t synchrony = COLUMN_ROWS(&sampler->synchronising, uint8_t)[first->function];
    if (first->side || synchrony == SYNCHRONY_NONE || (first->kind != KIND_BARRIER && !first->bytes))
        return;
    int64_t cost = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        cost = MIN(cost, members[i]->exit >= 0 ? members[i]->exit - members[i]->entry : -1);
    for (size_t i = 1; i < count; i++) {
        const struct member *other = members[i];
        if (sampler->clocks->of_rank[other->rank] == sampler->clocks->of_rank[first->rank])
            continue;
        if (other->exit >= 0)
            sample(sampler, first->rank, first->entry, other->rank, other->exit);
        if (first->exit >= 0)
            sample(sampler, other->rank, other->entry, first->rank, first->exit);
        if (synchrony == SYNCHRONY_MEETS && cost >= 0)
            sample_meeting(sampler, first, other, cost);
    }
}

/* What a receive tells a sender on another clock. */
struct receipt {
    int64_t end;
    int32_t sender, receiver;
    uint32_t send;
};

ROUTER_PREFETCHER fetch_ahead(const struct trace *trace, const struct receipt *receipt)
{
    const struct receipt *far = receipt + 2 * ROUTER_LOOKAHEAD, *near = receipt + ROUTER_LOOKAHEAD;
    const struct rank_trace *rank = trace_rank(trace, near->sender);
    __builtin_prefetch(&trace_rank(trace, far->sender)->sends[far->send].event);
    __builtin_prefetch(&rank->events[rank->sends[near->send].event]);
}

static void sample_receipts(void *context, struct column *receipts)
{
    struct sampler *sampler = context;
    size_t left = COLUMN_COUNT(receipts, struct receipt);
    COLUMN_EACH(const struct receipt, receipt, receipts) {
        if (left-- > 2 * ROUTER_LOOKAHEAD)
            fetch_ahead(sampler->trace, receipt);
        const struct rank_trace *rank = trace_rank(sampler->trace, receipt->sender);
        sample(sampler, receipt->sender, rank->events[rank->sends[receipt->send].event].start,
               receipt->receiver, receipt->end);
    }
}

static void sample_messages(const struct trace *trace, struct sampler *sampler)
{
    const int32_t *clocks = sampler->clocks->of_rank;
    struct router router = router_open(sample_receipts, NULL, sampler);
    EACH_RANK(rank, trace)
        for (const struct end *end = rank->receives; end < rank->receives + rank->receive_count; end++)
            if (end_is_matched(end) && clocks[end->peer] != clocks[rank->rank] && end->done != TRACE_NONE &&
                !(end->flags & END_AMBIGUOUS))
                *ROUTER_ADD(&router, trace->owners[end->peer], struct receipt) =
                    (struct receipt){rank->events[end->done].end, end->peer, rank->rank, end->partner};
    router_close(&router);
}

static void measure_extents(const struct trace *trace, struct sampler *sampler)
{
    size_t count = (size_t)sampler->clocks->count;
    for (size_t clock = 0; clock < count; clock++) {
        sampler->starts[clock] = INT64_MAX;
        sampler->ends[clock] = INT64_MIN;
    }
    EACH_RANK(rank, trace) {
        int32_t clock = sampler->clocks->of_rank[rank->rank];
        if (rank->event_count && rank->span_count) {
            sampler->starts[clock] = MIN(sampler->starts[clock], rank->spans[0].start);
            sampler->ends[clock] = MAX(sampler->ends[clock], rank->spans[rank->span_count - 1].end);
        }
    }
    exchange_reduce(sampler->starts, count, REDUCE_LEAST);
    exchange_reduce(sampler->ends, count, REDUCE_MOST);
    for (size_t clock = 0; clock < count; clock++)
        sampler->bins_a_ns[clock] =
            SKEW_BINS / MAX((double)sampler->ends[clock] - (double)sampler->starts[clock], 1);
}

/* Gives process 0 the bounds of all processes. */
static void collect_bounds(struct trace *trace, struct sampler *sampler)
{
    measure_extents(trace, sampler);
    sample_messages(trace, sampler);
    instances_visit(trace, &(struct instance_visitor){sampler, sample_instance, NULL});
    struct column all = {0};
    exchange_gather(&sampler->bounds.rows, &all);
    tally_free(&sampler->bounds);
    COLUMN_EACH(const struct bound, bound, &all)
        keep_bound(&sampler->bounds, *bound);
    column_free(&all);
}

static int64_t correct(const void *correction, int64_t time)
{
    return time + skew_at(correction, time);
}

/* Applies each clock's skew, and makes the run start at 0. */
static void move_times(struct trace *trace, const struct clocks *clocks, const struct skew *skews)
{
    int64_t first = INT64_MAX;
    EACH_RANK(rank, trace)
        if (rank->event_count || rank->span_count)
            first = MIN(first, correct(&skews[clocks->of_rank[rank->rank]],
                                       rank->event_count ? rank->events[0].start : rank->spans[0].start));
    first = exchange_value(first, REDUCE_LEAST);
    first = first == INT64_MAX ? 0 : first;
    EACH_RANK(rank, trace) {
        struct skew skew = skews[MAX(clocks->of_rank[rank->rank], 0)];
        skew.offset -= first;
        rank_map_times(rank, correct, &skew);
    }
    trace->summary.start_date += first;
}

/* Adds one fit to /nodes. A node is shown with the clock of its lowest rank. */
static void note_corrections(struct trace *trace, const struct sampler *sampler, const struct skew *skews)
{
    int32_t nodes = 0;
    for (int32_t rank = 0; rank < trace->size; rank++) {
        if (trace->nodes[rank] != nodes)
            continue;
        int32_t clock = sampler->clocks->of_rank[rank];
        struct matched_node *node = &TRACE_ROWS(trace, NODE, node)[nodes++];
        node->clock_offset += skew_at(&skews[clock], sampler->starts[clock] / 2 + sampler->ends[clock] / 2);
        node->clock_drift += skews[clock].drift * 1e6;
        node->clock_uncertainty = skews[clock].uncertainty;
    }
}

/* Returns whether another fit would find tighter bounds: it does if drift decided which was least in a bin.
 */
static bool fit_clocks(struct trace *trace, struct sampler *sampler)
{
    struct column skews = {0};
    collect_bounds(trace, sampler);
    if (process_self == 0) {
        skew_fit(&sampler->bounds.rows, sampler->clocks->count, (int64_t)(SKEW_BINS / sampler->bins_a_ns[0]),
                 &skews);
        note_corrections(trace, sampler, COLUMN_ROWS(&skews, struct skew));
    }
    exchange_broadcast(&skews, 0);
    const struct skew *fitted = COLUMN_ROWS(&skews, struct skew);
    bool drifts = false;
    for (int32_t clock = 0; clock < sampler->clocks->count; clock++)
        drifts |= ABS(fitted[clock].drift) / sampler->bins_a_ns[clock] >
                  (double)MAX(fitted[clock].uncertainty, 0) / 2;
    move_times(trace, sampler->clocks, fitted);
    tally_free(&sampler->bounds);
    column_free(&skews);
    return drifts;
}

/* Only for these does the standard make every member depend on every other. */
static void find_synchronising(const struct trace *trace, struct column *functions)
{
    static const char *const blocking[] = {"MPI_Barrier", "MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall",
                                           NULL};
    static const char *const others[] = {"MPI_Ibarrier", "MPI_Iallreduce", NULL};
    COLUMN_EACH(const struct matched_function, function, &trace->tables[MATCHED_FUNCTION])
        *COLUMN_ADD(functions, uint8_t) = g_strv_contains(blocking, function->name) ? SYNCHRONY_MEETS
                                          : g_strv_contains(others, function->name) ? SYNCHRONY_BOUNDS
                                                                                    : SYNCHRONY_NONE;
    exchange_broadcast(functions, 0);
}

static void align_clocks(struct trace *trace, const struct clocks *clocks)
{
    g_autofree int64_t *starts = g_new(int64_t, clocks->count), *ends = g_new(int64_t, clocks->count);
    g_autofree double *bins_a_ns = g_new(double, clocks->count);
    struct sampler sampler = {
        .trace = trace, .clocks = clocks, .starts = starts, .ends = ends, .bins_a_ns = bins_a_ns};
    find_synchronising(trace, &sampler.synchronising);
    if (fit_clocks(trace, &sampler))
        fit_clocks(trace, &sampler);
    column_free(&sampler.synchronising);
}

void align_and_link(struct trace *trace, const struct clocks *clocks)
{
    if (clocks->count > 1)
        align_clocks(trace, clocks);
    else
        move_times(trace, clocks, &(struct skew){0});
    links_exchange(trace);
    if ((clocks->count > 1 || clocks->precise) && repair_order(trace))
        links_exchange(trace);
}
