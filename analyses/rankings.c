/* The operations with the least bandwidth among their like, and those that their ranks reached furthest
 * apart. */
#include <stdlib.h>

#include "analyses/questions.h"
#include "analyses/support/tally.h"
#include "analyses/support/tool.h"

#define RANKED 50   /* operations of each kind in a table */
#define FINE_BINS 8 /* of bandwidth in a factor of 2 */
#define OCTAVES 64  /* centred on 1 B/ns */

struct candidate {
    double score; /* the worst has the most */
    uint64_t group;
    bool collective;
    struct matched_least_bandwidth row;
};

/* The best RANKED, and up to as many again that have not been weeded out yet. */
struct shortlist {
    struct column candidates;
    double threshold;
    int64_t threshold_event;
};

/* Like operations: within a factor of 2 in size, and of one function and communicator size, or else all
 * within nodes or all between them. */
struct group {
    uint64_t key;
    struct shortlist slowest;
    int64_t counts[OCTAVES * FINE_BINS];
};

struct rankings {
    struct trace *trace;
    struct tally groups;
    struct shortlist imbalance[2];
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->score != b->score                     ? COMPARE(b->score, a->score)
           : a->row.event != b->row.event           ? COMPARE(a->row.event, b->row.event)
           : a->row.peer_event != b->row.peer_event ? COMPARE(a->row.peer_event, b->row.peer_event)
                                                    : COMPARE(a->row.bytes, b->row.bytes);
}

static void weed(struct shortlist *list)
{
    size_t count = COLUMN_COUNT(&list->candidates, struct candidate);
    if (count)
        qsort(list->candidates.data, count, sizeof(struct candidate), compare_candidates);
    if (count < RANKED)
        return;
    const struct candidate *last = &COLUMN_ROWS(&list->candidates, struct candidate)[RANKED - 1];
    list->threshold = last->score;
    list->threshold_event = last->row.event;
    list->candidates.size = RANKED * sizeof *last;
}

static inline bool qualifies(const struct shortlist *list, double score, int64_t event)
{
    return score > list->threshold ||
           (score == list->threshold && score > 0 && event <= list->threshold_event);
}

static void shortlist_add(struct shortlist *list, struct candidate candidate)
{
    *COLUMN_ADD(&list->candidates, struct candidate) = candidate;
    if (COLUMN_COUNT(&list->candidates, struct candidate) == 2 * (size_t)RANKED)
        weed(list);
}

/* The bits of a float are a logarithm, with straight lines between the powers of 2. */
#define FIRST_BIN ((127 - OCTAVES / 2) * FINE_BINS)
#define BIN_SHIFT 20

static inline int bin_of(float pace)
{
    int32_t bits;
    memcpy(&bits, &pace, sizeof bits);
    return CLAMP((bits >> BIN_SHIFT) - FIRST_BIN, 0, OCTAVES * FINE_BINS - 1);
}

static double median_pace(const struct group *group)
{
    int64_t total = 0;
    int bin = 0;
    for (int i = 0; i < OCTAVES * FINE_BINS; i++)
        total += group->counts[i];
    for (int64_t below = group->counts[0]; 2 * below < total; below += group->counts[bin])
        bin++;
    int32_t bits = (bin + FIRST_BIN) << BIN_SHIFT | 1 << (BIN_SHIFT - 1);
    float pace;
    memcpy(&pace, &bits, sizeof pace);
    return pace;
}

/* `row` has the transfer's start and time. The imbalance ends at `ready`. */
static inline void consider(struct rankings *rankings, bool collective, uint64_t like,
                            struct matched_least_bandwidth *row, int64_t ready, int64_t imbalance)
{
    double pace = row->bytes && row->time > 0 ? (double)row->time / (double)row->bytes : 0;
    if (pace > 0) {
        uint64_t key =
            like << 7 | (uint64_t)collective << 6 | (uint64_t)__builtin_clzll((uint64_t)row->bytes);
        struct group *group = TALLY_ROW(&rankings->groups, key, struct group);
        group->key = key;
        group->counts[bin_of((float)pace)]++;
        if (G_UNLIKELY(qualifies(&group->slowest, pace, row->event))) {
            row->bandwidth = 1e9 / pace;
            shortlist_add(&group->slowest, (struct candidate){pace, key, collective, *row});
        }
    }
    if (G_UNLIKELY(qualifies(&rankings->imbalance[collective], (double)imbalance, row->event))) {
        row->bandwidth = pace > 0 ? 1e9 / pace : 0;
        row->start = ready - imbalance;
        row->time = imbalance;
        shortlist_add(&rankings->imbalance[collective],
                      (struct candidate){(double)imbalance, 0, collective, *row});
    }
}

struct rankings *rankings_new(struct trace *trace)
{
    struct rankings *rankings = g_new0(struct rankings, 1);
    rankings->trace = trace;
    return rankings;
}

void rankings_add_instance(struct rankings *rankings, struct member *const *members, size_t count)
{
    const struct member *first = members[0], *last = first;
    int64_t bytes = 0, exit = -1;
    for (size_t i = 0; i < count; i++) {
        first = members[i]->entry < first->entry ? members[i] : first;
        last = members[i]->entry > last->entry ? members[i] : last;
        bytes = MAX(bytes, members[i]->bytes);
        exit = MAX(exit, members[i]->exit);
    }
    struct matched_least_bandwidth row = {.rank = last->rank,
                                          .event = trace_event_row(rankings->trace, last->rank, last->event),
                                          .peer = first->rank,
                                          .peer_event =
                                              trace_event_row(rankings->trace, first->rank, first->event),
                                          .bytes = bytes,
                                          .start = last->entry,
                                          .time = exit - last->entry};
    if (count > 1)
        consider(rankings, true, (uint64_t)last->function << 25 | count, &row, last->entry,
                 last->entry - first->entry);
}

static void add_messages(struct rankings *rankings, const struct rank_trace *rank)
{
    const struct trace *trace = rankings->trace;
    for (uint32_t i = 0; i < rank->send_count; i++) {
        const struct end *send = &rank->sends[i];
        const struct arrival *arrival = &rank->arrivals[i];
        const struct posting *posting = &rank->postings[i];
        if (!end_is_matched(send) || arrival->done == TRACE_NONE)
            continue;
        int64_t start = rank->events[send->event].start, ready = MAX(start, posting->awaited);
        struct matched_least_bandwidth row = {.rank = rank->rank,
                                              .event = trace_event_row(trace, rank->rank, send->event),
                                              .peer = send->peer,
                                              .peer_event = trace_event_row(trace, send->peer, arrival->done),
                                              .bytes = send->bytes,
                                              .start = ready,
                                              .time = arrival->end - ready};
        bool held = send->flags & END_HOLDS && posting->posted > start; /* else only the receiver can wait */
        consider(rankings, false, trace->nodes[rank->rank] != trace->nodes[send->peer], &row,
                 held ? posting->posted : start,
                 held ? posting->posted - rank->events[send->done].start : start - posting->awaited);
    }
}

/* Joins the processes' candidates on process 0. With `groups`, they compete by their slowdown. */
static void make_table(struct column *own, const struct tally *groups, struct column *table)
{
    struct column all = {0};
    struct shortlist lists[2] = {0};
    exchange_gather(own, &all);
    COLUMN_EACH(struct candidate, candidate, &all) {
        if (groups)
            candidate->row.slowdown = candidate->score /= median_pace(tally_find(groups, candidate->group));
        candidate->row.kind = candidate->collective ? "collective" : "p2p";
        shortlist_add(&lists[candidate->collective], *candidate);
    }
    for (int kind = 0; kind < 2; kind++) {
        weed(&lists[kind]);
        COLUMN_EACH(const struct candidate, candidate, &lists[kind].candidates)
            column_append(table, &candidate->row, sizeof candidate->row); /* both tables have these columns */
        column_free(&lists[kind].candidates);
    }
    column_free(&all);
    column_free(own);
}

static void hand_in(struct shortlist *list, struct column *own)
{
    weed(list);
    column_append(own, list->candidates.data, list->candidates.size);
    column_free(&list->candidates);
}

void rankings_finish(struct rankings *rankings)
{
    struct trace *trace = rankings->trace;
    struct column own = {0}, all = {0};
    struct tally groups = {0};
    EACH_RANK(rank, trace)
        add_messages(rankings, rank);
    COLUMN_EACH(struct group, group, &rankings->groups.rows)
        hand_in(&group->slowest, &own);
    exchange_gather(&rankings->groups.rows, &all);
    COLUMN_EACH(const struct group, more, &all) {
        struct group *group = TALLY_ROW(&groups, more->key, struct group);
        for (int bin = 0; bin < OCTAVES * FINE_BINS; bin++)
            group->counts[bin] += more->counts[bin];
    }
    make_table(&own, &groups, &trace->tables[MATCHED_LEAST_BANDWIDTH]);
    hand_in(&rankings->imbalance[0], &own);
    hand_in(&rankings->imbalance[1], &own);
    make_table(&own, NULL, &trace->tables[MATCHED_MOST_IMBALANCE]);
    column_free(&all);
    tally_free(&groups);
    tally_free(&rankings->groups);
    g_free(rankings);
}
