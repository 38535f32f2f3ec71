/* Only the Init thread waits. The other threads' operations start where they fall among its calls. */
#include "analyses/ideal.h"

#include "analyses/parallel/replay.h"
#include "analyses/steps.h"
#include "analyses/timing.h"
#include "collect/format/hash.h"

enum { GATE_SENT, GATE_POSTED, GATE_MEMBER, GATE_SIDE /* and the two after it */ };

struct walker {
    struct useful_clock useful;
    int64_t reached; /* on that clock, by the operations so far */
    int64_t clock;   /* of the replay, after the last window */
    bool ended;
};

struct ideal {
    const struct trace *trace;
    const struct dependences *dependences;
    struct steps steps;
    struct walker *walkers;
    struct column *waits;
};

struct writing {
    const struct ideal *ideal;
    const struct rank_trace *rank;
    struct walker *walker;
    struct column *tape;
    uint32_t event;
    enum replay_kind wait; /* for this event's thread */
};

static void rewind_ranks(void *context)
{
    struct ideal *ideal = context;
    steps_rewind(ideal->trace, &ideal->steps);
    for (int32_t i = 0; i < ideal->trace->rank_count; i++) {
        const struct rank_trace *rank = &ideal->trace->ranks[i];
        ideal->walkers[i] =
            (struct walker){useful_clock_of(rank), rank->span_count ? -rank->spans[0].start : 0, 0, false};
        if (ideal->waits)
            ideal->waits[i].size = 0;
    }
}

static inline int64_t advance_to(struct walker *walker, int64_t time)
{
    int64_t advance = MAX(useful_clock_at(&walker->useful, time) - walker->reached, 0);
    walker->reached += advance;
    return advance;
}

static inline struct replay_op *put(const struct writing *writing, enum replay_kind kind, uint64_t gate,
                                    int32_t home)
{
    int64_t advance = advance_to(writing->walker, writing->rank->events[writing->event].start);
    return replay_add(writing->tape, kind, advance, gate, home, writing->event);
}

static uint64_t member_gate(const struct part *part, int32_t rank)
{
    return replay_gate(GATE_MEMBER, 0, 0) | hash_mix((uint64_t)part->instance, (uint64_t)rank) >> 4;
}

/* The gates of a scan are a Fenwick tree: gate k gathers the `k & -k` entries up to the k-th. */
static void put_scan(const struct writing *writing, const struct part *part,
                     const struct dependence *dependence, bool done, int32_t home)
{
    uint32_t members = dependence->waits;
    for (uint32_t k = dependence->needed; !done && k && k < members; k += k & -k)
        put(writing, REPLAY_POST, member_gate(part, (int32_t)k), home);
    for (uint32_t k = dependence->posts; done && k; k -= k & -k) {
        struct replay_op *op = put(writing, writing->wait, member_gate(part, (int32_t)k), home);
        op->posts = k & -k;
        op->waits = MIN(k & -k, members - k);
    }
}

static void put_part(const struct writing *writing, const struct part *part, bool done)
{
    const struct ideal *ideal = writing->ideal;
    const struct dependence *dependence = dependence_of(ideal->trace, ideal->dependences, part);
    unsigned side = done && part->side ? 3U - part->side : part->side;
    uint64_t gate = replay_gate(GATE_SIDE + side, 0, 0) | (uint64_t)part->instance;
    int32_t own = writing->rank->rank,
            home = (int32_t)((uint32_t)part->instance % (uint32_t)ideal->trace->size);
    if (part->kind == KIND_SCAN) {
        put_scan(writing, part, dependence, done, home);
        return;
    }
    if (!done && dependence->needed)
        put(writing, REPLAY_POST, gate, home);
    if (done && dependence->posts) {
        struct replay_op *op = part->kind == KIND_NEIGHBOURS
                                   ? put(writing, writing->wait, member_gate(part, own), own)
                                   : put(writing, writing->wait, gate, home);
        op->posts = dependence->posts;
        op->waits = dependence->waits;
    }
    for (uint32_t next = done ? 0 : dependence->edges; next;) {
        const struct dependence_edge *edge =
            &COLUMN_ROWS(&ideal->dependences->edges, struct dependence_edge)[next - 1];
        put(writing, REPLAY_POST, member_gate(part, edge->target), edge->target);
        next = edge->next;
    }
}

static inline void put_step(struct writing *writing, struct step step)
{
    const struct rank_trace *rank = writing->rank;
    const struct event *event = &rank->events[writing->event = step_event(rank, step)];
    writing->wait = event->thread ? REPLAY_SKIP : REPLAY_WAIT;
    if (step.kind == STEP_PART || step.kind == STEP_PART_DONE) {
        put_part(writing, &rank->parts[step.index], step.kind == STEP_PART_DONE);
        return;
    }
    bool sends = step.kind == STEP_SEND || step.kind == STEP_SEND_DONE;
    const struct end *end = sends ? &rank->sends[step.index] : &rank->receives[step.index];
    if (step.kind == STEP_SEND)
        put(writing, REPLAY_POST, replay_gate(GATE_SENT, rank->rank, step.index), end->peer);
    else if (step.kind == STEP_RECEIVE)
        put(writing, REPLAY_POST, replay_gate(GATE_POSTED, end->peer, end->partner), end->peer);
    else if (step.kind == STEP_SEND_DONE)
        put(writing, writing->wait, replay_gate(GATE_POSTED, rank->rank, step.index), rank->rank);
    else if (!(end->flags & END_FILTERED))
        put(writing, rank->departures[step.index] <= event->end ? writing->wait : REPLAY_SKIP,
            replay_gate(GATE_SENT, end->peer, end->partner), rank->rank)
            ->waits = !(end->flags & END_PEEK);
}

static void fill(void *context, struct rank_trace *rank, struct column *tape, size_t wanted)
{
    const struct ideal *ideal = context;
    struct step_cursor *cursor = &ideal->steps.cursors[rank - ideal->trace->ranks];
    struct writing writing = {ideal, rank, &ideal->walkers[rank - ideal->trace->ranks], tape, 0, REPLAY_WAIT};
    while (cursor->next < cursor->end && tape->size < wanted * sizeof(struct replay_op))
        put_step(&writing, *cursor->next++);
    if (cursor->next == cursor->end && !writing.walker->ended) {
        replay_add(tape, REPLAY_ADVANCE, advance_to(writing.walker, INT64_MAX), 0, 0, 0);
        writing.walker->ended = true;
    }
}

static void take(void *context, struct rank_trace *rank, const struct replay_op *ops, const int64_t *clocks,
                 size_t count)
{
    const struct ideal *ideal = context;
    struct walker *walker = &ideal->walkers[rank - ideal->trace->ranks];
    for (size_t i = 0; ideal->waits && i < count; i++) {
        int64_t wait = clocks[i] - (i ? clocks[i - 1] : walker->clock) - ops[i].advance;
        if (wait > 0)
            *COLUMN_ADD(&ideal->waits[rank - ideal->trace->ranks], struct ideal_wait) =
                (struct ideal_wait){rank->events[ops[i].note].start, wait};
    }
    walker->clock = clocks[count - 1];
}

int64_t ideal_replay(const struct trace *trace, const struct dependences *dependences, struct column *waits)
{
    struct ideal ideal = {trace, dependences, steps_build(trace),
                          g_new(struct walker, (size_t)trace->rank_count + 1), waits};
    replay_run(trace, &(struct replay_client){
                          .context = &ideal, .rewind = rewind_ranks, .fill = fill, .take = take});
    int64_t start = INT64_MAX, end = 0;
    for (int32_t i = 0; i < trace->rank_count; i++) {
        if (trace->ranks[i].span_count)
            start = MIN(start, trace->ranks[i].spans[0].start);
        end = MAX(end, ideal.walkers[i].clock);
    }
    g_free(ideal.walkers);
    steps_free(&ideal.steps);
    end = exchange_value(end, REDUCE_MOST);
    return end - exchange_value(start, REDUCE_LEAST);
}
