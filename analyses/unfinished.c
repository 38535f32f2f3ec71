/* Where each thread of a killed or hung run was, and what its call still needed. */
#include "analyses/deadlock.h"
#include "analyses/questions.h"
#include "analyses/support/sort.h"
#include "analyses/support/tally.h"

#define ALWAYS_EAGER 256 /* bytes that every MPI sends without waiting for the receive */

struct stuck {
    int64_t instance;
    uint32_t comm;
    uint32_t next; /* of the same communicator, plus 1 */
};

struct scene {
    struct trace *trace;
    struct column rows, needs;
    struct map wildcards; /* the pending ones of all ranks, to their number in `fitted` plus 1 */
    struct column fitted; /* an int64_t: whether a message has been sent that it can take */
    struct tally stuck;   /* the instances that some rank is inside */
    struct map stuck_comms;
};

static bool is_pending(const struct end *end)
{
    return !end_is_matched(end) && !(end->flags & (END_FILTERED | END_CANCELLED));
}

static uint64_t wildcard_key(int32_t receiver, int32_t peer, int32_t tag, uint32_t comm)
{
    return key_of_four((uint32_t)receiver, (uint32_t)peer, (uint32_t)tag, comm);
}

/* Marks the pending wildcards that could take this send, and returns whether there are any. */
static bool fit_wildcards(const struct scene *scene, int32_t sender, const struct end *send)
{
    const struct wildcard patterns[] = WILDCARDS_FITTING(sender, send->tag);
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        uint64_t number = map_get(&scene->wildcards,
                                  wildcard_key(send->peer, patterns[i].peer, patterns[i].tag, send->comm));
        if (number)
            COLUMN_ROWS(&scene->fitted, int64_t)[number - 1] = any = true;
    }
    return any;
}

static void share_wildcards(struct scene *scene)
{
    struct column own = {0}, all = {0};
    EACH_RANK(rank, scene->trace)
        for (const struct end *end = rank->receives; end < rank->receives + rank->receive_count; end++)
            if (end->flags & (END_OPEN | END_AWAITED) && (end->peer == PEER_ANY || end->tag == TAG_ANY))
                *COLUMN_ADD(&own, uint64_t) = wildcard_key(rank->rank, end->peer, end->tag, end->comm);
    exchange_share(&own, &all);
    COLUMN_EACH(const uint64_t, key, &all) {
        struct map_entry *entry = map_entry_of(&scene->wildcards, *key);
        entry->value = entry->value ? entry->value : scene->wildcards.count;
    }
    int64_t *fitted = column_zeros(&scene->fitted, scene->wildcards.count * sizeof *fitted);
    EACH_RANK(rank, scene->trace)
        for (const struct end *send = rank->sends; send < rank->sends + rank->send_count; send++)
            if (is_pending(send))
                fit_wildcards(scene, rank->rank, send);
    exchange_reduce(fitted, scene->wildcards.count, REDUCE_MOST);
    column_free(&own);
    column_free(&all);
}

static void share_instances(struct scene *scene)
{
    struct column own = {0}, all = {0};
    COLUMN_EACH(const struct part, part, &scene->trace->lists[LIST_PARTS])
        if (part->flags & END_AWAITED)
            *COLUMN_ADD(&own, struct stuck) = (struct stuck){part->instance, part->comm, 0};
    exchange_share(&own, &all);
    COLUMN_EACH(const struct stuck, stuck, &all) {
        if (tally_find(&scene->stuck, (uint64_t)stuck->instance))
            continue;
        struct map_entry *first = map_entry_of(&scene->stuck_comms, stuck->comm);
        *TALLY_ROW(&scene->stuck, (uint64_t)stuck->instance, struct stuck) =
            (struct stuck){stuck->instance, stuck->comm, (uint32_t)first->value};
        first->value = scene->stuck.offsets.count;
    }
    column_free(&own);
    column_free(&all);
}

static void add_need(struct scene *scene, uint64_t node, uint64_t target)
{
    *COLUMN_ADD(&scene->needs, struct need) = (struct need){node, target};
}

/* Each instance that others are inside needs this rank, if it is a member and has not entered. */
static void add_absences(struct scene *scene, const struct rank_trace *rank)
{
    struct map entered = {0};
    for (const struct part *part = rank->parts; part < rank->parts + rank->part_count; part++)
        if (tally_find(&scene->stuck, (uint64_t)part->instance))
            map_entry_of(&entered, (uint64_t)part->instance)->value = 1;
    for (uint32_t i = 0; i < rank->membership_count; i++) {
        for (uint64_t next = map_get(&scene->stuck_comms, rank->memberships[i].comm); next;) {
            const struct stuck *stuck = &COLUMN_ROWS(&scene->stuck.rows, struct stuck)[next - 1];
            if (!map_get(&entered, (uint64_t)stuck->instance))
                add_need(scene, node_key(NODE_INSTANCE, (uint64_t)stuck->instance),
                         node_key(NODE_RANK, (uint64_t)rank->rank));
            next = stuck->next;
        }
    }
    map_clear(&entered);
}

/* The largest send that this rank is seen to have completed before its receive was posted. */
static int64_t eager_limit(const struct rank_trace *rank)
{
    int64_t limit = ALWAYS_EAGER;
    for (uint32_t i = 0; i < rank->send_count; i++) {
        const struct end *send = &rank->sends[i];
        if (send->done != TRACE_NONE && !(send->flags & END_BUFFERED) && end_is_matched(send) &&
            rank->events[send->done].end < rank->postings[i].posted)
            limit = MAX(limit, (int64_t)send->bytes);
    }
    return limit;
}

static uint64_t send_target(const struct scene *scene, const struct rank_trace *rank, const struct end *send,
                            int64_t eager)
{
    bool leaves = send->flags & (END_BUFFERED | END_AT_ONCE) ||
                  (!(send->flags & END_SYNCHRONOUS) && (int64_t)send->bytes <= eager);
    return !is_pending(send) || send->peer < 0 || leaves || fit_wildcards(scene, rank->rank, send)
               ? node_key(NODE_FREE, 0)
               : node_key(NODE_RANK, (uint64_t)send->peer);
}

static uint64_t receive_target(const struct scene *scene, const struct rank_trace *rank,
                               const struct end *receive)
{
    uint64_t wildcard =
        map_get(&scene->wildcards, wildcard_key(rank->rank, receive->peer, receive->tag, receive->comm));
    if (!is_pending(receive) || receive->peer == PEER_OUTSIDE ||
        (wildcard && COLUMN_ROWS(&scene->fitted, int64_t)[wildcard - 1]))
        return node_key(NODE_FREE, 0);
    return receive->peer < 0 ? node_key(NODE_ANY_RANK, 0) : node_key(NODE_RANK, (uint64_t)receive->peer);
}

/* The thread that started an operation, or else the first that is inside a call, waits for it. */
static void add_awaited(struct scene *scene, const struct rank_trace *rank, const struct tally *threads,
                        uint32_t event, uint64_t target)
{
    const struct matched_unfinished *row =
        event == TRACE_NONE ? NULL : tally_find(threads, rank->events[event].thread);
    COLUMN_EACH(const struct matched_unfinished, other, &threads->rows) {
        if (row && row->inside)
            break;
        row = other;
    }
    if (row && row->inside)
        add_need(scene, thread_node(rank->rank, (uint32_t)row->thread), target);
}

static void add_threads(struct scene *scene, const struct rank_trace *rank)
{
    const struct trace *trace = scene->trace;
    struct tally threads = {0};
    for (uint32_t i = 0; i < rank->event_count; i++) {
        const struct event *event = &rank->events[i];
        if (trace->site_layers[event->site] == LAYER_MPI)
            *TALLY_ROW(&threads, event->thread, struct matched_unfinished) =
                (struct matched_unfinished){rank->rank,
                                            event->thread,
                                            trace_event_row(trace, rank->rank, i),
                                            (int32_t)event->site,
                                            (int8_t)((event->flags & EVENT_UNFINISHED) != 0),
                                            -1,
                                            0};
    }
    int64_t eager = eager_limit(rank);
    for (const struct end *send = rank->sends; send < rank->sends + rank->send_count; send++)
        if (send->flags & END_AWAITED)
            add_awaited(scene, rank, &threads, send->event, send_target(scene, rank, send, eager));
    for (const struct end *receive = rank->receives; receive < rank->receives + rank->receive_count;
         receive++)
        if (receive->flags & END_AWAITED)
            add_awaited(scene, rank, &threads, receive->event, receive_target(scene, rank, receive));
    for (const struct part *part = rank->parts; part < rank->parts + rank->part_count; part++)
        if (part->flags & END_AWAITED)
            add_awaited(scene, rank, &threads, part->event,
                        node_key(NODE_INSTANCE, (uint64_t)part->instance));
    SORT_BY(&threads.rows, struct matched_unfinished, thread);
    tally_drain(&threads, &scene->rows);
}

void unfinished_explain(struct trace *trace)
{
    if (trace_is_finished(trace))
        return;
    struct scene scene = {.trace = trace};
    struct column needs = {0};
    share_wildcards(&scene);
    share_instances(&scene);
    EACH_RANK(rank, trace) {
        add_absences(&scene, rank);
        if (!rank->row.complete)
            add_threads(&scene, rank);
    }
    exchange_gather(&scene.rows, &trace->tables[MATCHED_UNFINISHED]);
    exchange_gather(&scene.needs, &needs);
    if (process_self == 0)
        deadlock_find(trace, &needs);
    column_free(&needs);
    column_free(&scene.rows);
    column_free(&scene.needs);
    column_free(&scene.fitted);
    map_clear(&scene.wildcards);
    map_clear(&scene.stuck_comms);
    tally_free(&scene.stuck);
}
