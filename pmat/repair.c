#include "pmat/repair.h"

#include "analyses/parallel/replay.h"
#include "analyses/steps.h"

/* A rank's times from `from` on are raised to at least `floor`. */
struct lift {
    int64_t from, floor;
};

struct repair {
    struct trace *trace;
    struct steps steps;
    struct column *lifts; /* for each rank, ascending in both */
};

static void rewind_ranks(void *context)
{
    struct repair *repair = context;
    steps_rewind(repair->trace, &repair->steps);
    for (int32_t i = 0; i < repair->trace->rank_count; i++)
        repair->lifts[i].size = 0;
}

static void fill(void *context, struct rank_trace *rank, struct column *tape, size_t wanted)
{
    struct repair *repair = context;
    struct step_cursor *cursor = &repair->steps.cursors[rank - repair->trace->ranks];
    for (; cursor->next < cursor->end && COLUMN_COUNT(tape, struct replay_op) < wanted; cursor->next++) {
        uint32_t index = cursor->next->index;
        const struct event *event = &rank->events[step_event(rank, *cursor->next)];
        if (cursor->next->kind == STEP_SEND && rank->arrivals[index].done != TRACE_NONE) {
            const struct end *send = &rank->sends[index];
            replay_add(tape, REPLAY_POST, event->start, replay_gate(0, send->peer, send->partner), send->peer,
                       0);
        } else if (cursor->next->kind == STEP_RECEIVE_DONE && !(rank->receives[index].flags & END_PEEK)) {
            replay_add(tape, REPLAY_WAIT, event->end, replay_gate(0, rank->rank, index), rank->rank, 0);
        }
    }
}

static void take(void *context, struct rank_trace *rank, const struct replay_op *ops, const int64_t *clocks,
                 size_t count)
{
    struct repair *repair = context;
    struct column *lifts = &repair->lifts[rank - repair->trace->ranks];
    for (size_t i = 0; i < count; i++) {
        struct lift last = lifts->size ? ((struct lift *)(lifts->data + lifts->size))[-1] : (struct lift){0};
        if (ops[i].kind != REPLAY_WAIT || clocks[i] <= MAX(ops[i].advance, last.floor))
            continue;
        /* Completions on different threads may come out of order. The earlier then decides for both. */
        while (lifts->size && ((struct lift *)(lifts->data + lifts->size))[-1].from >= ops[i].advance)
            lifts->size -= sizeof last;
        *COLUMN_ADD(lifts, struct lift) = (struct lift){ops[i].advance, clocks[i]};
    }
}

static int64_t lifted(const void *context, int64_t time)
{
    const struct column *column = context;
    const struct lift *lifts = COLUMN_ROWS(column, struct lift);
    size_t low = 0, high = COLUMN_COUNT(column, struct lift);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lifts[middle].from <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? MAX(time, lifts[low - 1].floor) : time;
}

static void apply_lifts(struct trace *trace, struct rank_trace *rank, const struct column *lifts)
{
    for (const struct event *event = rank->events; event < rank->events + rank->event_count; event++)
        trace->summary.repaired_events +=
            lifted(lifts, event->start) > event->start || lifted(lifts, event->end) > event->end;
    COLUMN_EACH(const struct lift, lift, lifts)
        trace->summary.largest_repair = MAX(trace->summary.largest_repair, lift->floor - lift->from);
    rank_map_times(rank, lifted, lifts);
}

static bool any_out_of_order(const struct trace *trace)
{
    bool any = false;
    EACH_RANK(rank, trace)
        for (uint32_t i = 0; !any && i < rank->send_count; i++)
            any = end_is_matched(&rank->sends[i]) &&
                  rank->arrivals[i].end < rank->events[rank->sends[i].event].start;
    return exchange_value(any, REDUCE_MOST);
}

bool repair_order(struct trace *trace)
{
    if (!any_out_of_order(trace))
        return false;
    struct repair repair = {trace, steps_build(trace), g_new0(struct column, (size_t)trace->rank_count + 1)};
    replay_run(trace, &(struct replay_client){&repair, rewind_ranks, fill, take, .absolute = true});
    for (int32_t i = 0; i < trace->rank_count; i++) {
        if (repair.lifts[i].size)
            apply_lifts(trace, &trace->ranks[i], &repair.lifts[i]);
        column_free(&repair.lifts[i]);
    }
    trace->summary.repaired_events = exchange_value(trace->summary.repaired_events, REDUCE_SUM);
    trace->summary.largest_repair = exchange_value(trace->summary.largest_repair, REDUCE_MOST);
    g_free(repair.lifts);
    steps_free(&repair.steps);
    return true;
}
