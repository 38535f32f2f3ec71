#include "estimator/timing/walk.h"

#include "estimator/timing/collectives.h"

#define LATEST_CLOCK (INT64_C(1) << 59)

struct open_event {
    int64_t end;
    uint32_t event;
    uint8_t class;
    bool stops_time, has_cost; /* the second: it has paid more than an empty call does */
};

void walk_rewind(struct walk *walk)
{
    struct lane *lane = &walk->lane;
    lane->marks.size = lane->deferred.size = walk->open.size = 0;
    lane->advance = lane->elapsed = lane->clock = lane->epoch = lane->epoch_operations = 0;
    lane->unanswered = -1;
    *walk = (struct walk){*lane, walk->times, walk->open, COLUMN_ROWS(&lane->model->changes, struct change),
                          .scale = 1};
}

void walk_free(struct walk *walk)
{
    column_free(&walk->lane.marks);
    column_free(&walk->lane.deferred);
    column_free(&walk->open);
}

static int64_t scaled(const struct walk *walk, int64_t time)
{
    return walk->scale == 1 || walk->kept ? time : cost_round((double)time * walk->scale);
}

static inline void compute_until(struct walk *walk, int64_t time)
{
    if (time <= walk->recorded)
        return;
    if (!walk->modelled)
        lane_advance(&walk->lane, scaled(walk, time - walk->recorded));
    walk->recorded = time;
}

/* A change comes after the calls that end at its time, and before those that begin then. The last is never
 * reached. */
static inline void pass_time(struct walk *walk, int64_t time, bool begins)
{
    for (; G_UNLIKELY(walk->change->time < time + begins); walk->change++) {
        compute_until(walk, walk->change->time);
        walk->scale = walk->change->scale;
        struct span *spans = walk->lane.model->spans;
        int64_t index = walk->change->span_end;
        if (index >= 0)
            lane_mark(&walk->lane, index % 2 ? &spans[index / 2].end : &spans[index / 2].start);
    }
    compute_until(walk, time);
}

static inline struct message describe(struct lane *lane, const struct end *end, uint32_t index, bool sends)
{
    struct passage *passage = lane->passage;
    int32_t rank = lane->rank->rank;
    const struct cost *cost =
        costs_find(&passage->costs, model_link(passage->model, rank, end->peer), end->bytes);
    const int64_t *transfers = sends ? lane->send_transfers : lane->receive_transfers;
    return (struct message){.gate = sends ? replay_gate(GATE_MESSAGE, rank, index)
                                          : replay_gate(GATE_MESSAGE, end->peer, end->partner),
                            .sender = sends ? rank : end->peer,
                            .receiver = sends ? end->peer : rank,
                            .rendezvous = !(end->flags & END_BUFFERED) &&
                                          (cost->rendezvous || end->flags & END_SYNCHRONOUS),
                            .transfer = transfers ? MAX(transfers[index], cost->transfer) : cost->transfer,
                            .added_latency = end->peer == rank ? 0 : passage->costs.added_latency,
                            .cost = cost,
                            .start = sends && lane->starts ? &lane->starts[index] : NULL};
}

/* The quick test for most ends. An eager receive has no start, and an eager send no finish. */
static inline bool may_rendezvous(const struct lane *lane, const struct end *end)
{
    return ((int64_t)end->bytes > lane->passage->costs.always_eager || end->flags & END_SYNCHRONOUS) &&
           end_is_matched(end);
}

/* Returns whether the call has a cost of its own. An unmatched end never blocks. */
static bool start_operations(struct walk *walk, uint32_t event, uint8_t class)
{
    struct lane *lane = &walk->lane;
    const struct rank_trace *rank = lane->rank;
    bool has_cost = class == CALL_CLOSES_EPOCH && lane_close_epoch(lane);
    for (; walk->receive < rank->receive_count && rank->receives[walk->receive].event == event;
         walk->receive++) {
        if (!may_rendezvous(lane, &rank->receives[walk->receive]))
            continue;
        struct message message = describe(lane, &rank->receives[walk->receive], walk->receive, false);
        message_start_receive(lane, &message);
    }
    for (; walk->send < rank->send_count && rank->sends[walk->send].event == event;
         walk->send++, has_cost = true) {
        struct message message = describe(lane, &rank->sends[walk->send], walk->send, true);
        if (end_is_matched(&rank->sends[walk->send]))
            message_start_send(lane, &message);
        else
            lane_advance(lane, message.cost->send);
    }
    for (; walk->part < rank->part_count && rank->parts[walk->part].event == event;
         walk->part++, has_cost = true)
        collective_start(lane, walk->part);
    for (; walk->volume < rank->volume_count && rank->volumes[walk->volume].event == event; walk->volume++)
        if (rank->volumes[walk->volume].kind == KIND_ONE_SIDED) {
            lane_one_sided(lane, &rank->volumes[walk->volume]);
            has_cost = true;
        }
    return has_cost;
}

/* While a blocking send waits for its transfer, its core is free for the receives that were posted before. */
static void finish_send(struct walk *walk, uint32_t index, bool alone)
{
    const struct end *send = &walk->lane.rank->sends[index];
    if (!may_rendezvous(&walk->lane, send))
        return;
    struct message message = describe(&walk->lane, send, index, true);
    message_finish_send(&walk->lane, &message);
    if (message.rendezvous && alone && send->done == send->event) {
        walk->idle = MAX(message_hold_time(&message) - message.cost->send, 0);
        walk->idle_event = send->event;
    }
}

static void finish_receive(struct walk *walk, uint32_t index)
{
    const struct end *receive = &walk->lane.rank->receives[index];
    if (!end_is_matched(receive))
        return;
    struct message message = describe(&walk->lane, receive, index, false);
    int64_t done = receive->event < walk->idle_event ? MIN(walk->idle, message.cost->receive) : 0;
    walk->idle -= done;
    message_finish_receive(&walk->lane, &message, done);
}

/* Returns whether the call waits for anything. */
static bool finish_operations(struct walk *walk, uint32_t event)
{
    const struct rank_model *model = walk->lane.model;
    const struct completion *completions = model_completions(model, event);
    uint32_t count = model_completion_count(model, event);
    for (uint32_t i = 0; i < count; i++)
        if (completions[i].kind == COMPLETES_RECEIVE)
            finish_receive(walk, completions[i].index);
        else if (completions[i].kind == COMPLETES_SEND)
            finish_send(walk, completions[i].index, count == 1);
        else
            collective_finish(&walk->lane, completions[i].index);
    return count && lane_serve(&walk->lane);
}

static uint8_t class_of(const struct walk *walk, uint32_t event)
{
    return walk->lane.passage->model->site_classes[walk->lane.rank->events[event].site];
}

static bool is_mpi(const struct walk *walk, uint32_t event)
{
    return walk->lane.passage->model->trace->site_layers[walk->lane.rank->events[event].site] == LAYER_MPI;
}

/* Failed polls are a spin if the thread's next other MPI call is a wait or a poll that succeeds. That call
 * then waits for as long as the model says. */
static bool is_spin(struct walk *walk, uint32_t event)
{
    const struct rank_trace *rank = walk->lane.rank;
    if (event >= walk->spin_end) {
        uint32_t next = event;
        while (next < rank->event_count && (rank->events[next].flags & EVENT_POLLS || !is_mpi(walk, next)))
            next++;
        walk->spin_end = next;
        walk->spins = next < rank->event_count &&
                      (class_of(walk, next) == CALL_PROGRESSES || class_of(walk, next) == CALL_TESTS);
    }
    return walk->spins || walk->lane.model->has_threads;
}

/* Outside a spin, the little computation between folded polls is kept too. */
static void pay_for_polls(struct walk *walk, uint32_t event)
{
    const struct rank_trace *rank = walk->lane.rank;
    int64_t count = 0, between = rank->events[event].end - rank->events[event].start;
    for (; walk->poll < rank->poll_count && rank->polls[walk->poll].event <= event; walk->poll++) {
        count += rank->polls[walk->poll].count;
        between -= rank->polls[walk->poll].time;
    }
    if (!is_spin(walk, event))
        lane_advance(&walk->lane, cost_round((double)count * (double)walk->lane.passage->costs.poll) +
                                      scaled(walk, MAX(between, 0)));
}

/* The threads of a rank share one clock. A call of another thread stops it only while the first thread is
 * away from MPI, so that a thread which listens all the time does not cancel the others' computation. */
static bool stops_time(struct walk *walk, uint32_t event)
{
    const struct rank_trace *rank = walk->lane.rank;
    if (rank->events[event].thread == 0)
        return true;
    walk->next_main = MAX(walk->next_main, event);
    while (walk->next_main < rank->event_count &&
           (rank->events[walk->next_main].thread || !is_mpi(walk, walk->next_main)))
        walk->next_main++;
    return walk->next_main == rank->event_count ||
           rank->events[walk->next_main].start >= rank->events[event].end;
}

static void push_open(struct walk *walk, struct open_event open)
{
    struct open_event *slot = COLUMN_ADD(&walk->open, struct open_event);
    for (; slot > COLUMN_ROWS(&walk->open, struct open_event) && slot[-1].end < open.end; slot--)
        *slot = slot[-1];
    *slot = open;
    walk->modelled += open.stops_time;
    walk->kept += open.class == CALL_KEPT;
}

static void begin_event(struct walk *walk)
{
    struct lane *lane = &walk->lane;
    uint32_t index = lane->event = walk->event++;
    const struct event *event = &lane->rank->events[index];
    pass_time(walk, event->start, true);
    if (walk->times)
        lane_mark(lane, &walk->times[index].start);
    struct open_event open = {.end = event->end, .event = index, .class = class_of(walk, index)};
    if (G_UNLIKELY(index == lane->model->first_operation))
        lane_advance(lane, lane->passage->costs.connection);
    open.has_cost = start_operations(walk, index, open.class);
    if (open.class == CALL_COMPUTES && (open.has_cost || model_completion_count(lane->model, index)))
        open.class = CALL_MODELLED;
    if (open.class >= CALL_PROGRESSES && lane->deferred.size)
        lane_progress(lane, false);
    if (event->flags & EVENT_POLLS) {
        pay_for_polls(walk, index);
        open.has_cost = true;
    }
    open.stops_time = open.class >= CALL_MODELLED && stops_time(walk, index);
    push_open(walk, open);
}

static void end_event(struct walk *walk, struct open_event open)
{
    struct lane *lane = &walk->lane;
    walk->open.size -= sizeof open;
    lane->event = open.event;
    pass_time(walk, open.end, false);
    if (!finish_operations(walk, open.event) && !open.has_cost && open.stops_time)
        lane_advance(lane, open.class == CALL_TESTS ? lane->passage->costs.test : lane->passage->costs.call);
    walk->modelled -= open.stops_time;
    walk->kept -= open.class == CALL_KEPT;
    if (walk->times)
        lane_mark(lane, &walk->times[open.event].end);
}

static void take_step(struct walk *walk)
{
    const struct rank_trace *rank = walk->lane.rank;
    const struct open_event *open =
        walk->open.size ? (const struct open_event *)(walk->open.data + walk->open.size) - 1 : NULL;
    if (open && (walk->event == rank->event_count || open->end <= rank->events[walk->event].start)) {
        end_event(walk, *open);
    } else if (walk->event < rank->event_count) {
        begin_event(walk);
    } else {
        pass_time(walk, rank->span_count ? rank->spans[rank->span_count - 1].end : 0, true);
        lane_progress(&walk->lane, true);
        walk->ended = true;
    }
}

void walk_fill(struct walk *walk, struct column *tape, size_t wanted)
{
    if (walk->ended)
        return;
    walk->lane.tape = tape;
    for (size_t steps = 0;
         !walk->ended && steps < 4 * wanted && tape->size < wanted * sizeof(struct replay_op); steps++)
        take_step(walk);
    lane_add(&walk->lane, REPLAY_ADVANCE, 0, 0, 0);
}

void walk_take(struct walk *walk, const int64_t *clocks, size_t count)
{
    struct lane *lane = &walk->lane;
    COLUMN_EACH(const struct mark, mark, &lane->marks)
        *mark->target = (mark->ops ? clocks[mark->ops - 1] : lane->clock) + mark->offset;
    lane->marks.size = 0;
    lane->clock = count ? clocks[count - 1] : lane->clock;
    if (lane->clock > LATEST_CLOCK || lane->clock < 0)
        exchange_abort("the estimate is longer than 18 years; check the profile and the factors");
}
