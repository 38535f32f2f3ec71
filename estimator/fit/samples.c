#include "estimator/fit/samples.h"

#include "analyses/instances.h"
#include "estimator/timing/plans.h"

#define OUTLIER_BITS 5        /* an outlier takes about 32 times the median, */
#define LEAST_OUTLIER_BITS 17 /* and at least 131 us */
#define CLEARLY_HELD 20000    /* ns: no eager send takes so long without cause */

static bool is_standard(const struct end *end)
{
    return end_is_matched(end) && end->done != TRACE_NONE && !(end->flags & (END_BUFFERED | END_SYNCHRONOUS));
}

static uint32_t completion_count(const struct rank_model *model, uint32_t event)
{
    return model->first_completions[event + 1] - model->first_completions[event];
}

/* For each link. */
struct evidence {
    int64_t largest_free[LINK_KINDS], smallest_held[LINK_KINDS];
    int64_t held[LINK_KINDS], larger[LINK_KINDS]; /* sends above the largest free one */
};

/* A send that ended before its receive was posted was eager. One that waited for the post, and then soon
 * ended, was not. */
static void weigh_sends(const struct model *model, const struct rank_trace *rank, struct evidence *evidence,
                        bool free_are_known)
{
    for (uint32_t i = 0; i < rank->send_count; i++) {
        const struct end *send = &rank->sends[i];
        if (!is_standard(send))
            continue;
        const struct event *done = &rank->events[send->done];
        enum link_kind link = model_link(model, rank->rank, send->peer);
        int64_t posted = rank->arrivals[i].posted, bytes = send->bytes;
        if (done->end <= posted)
            evidence->largest_free[link] = MAX(evidence->largest_free[link], bytes);
        if (!free_are_known || bytes <= evidence->largest_free[link] ||
            completion_count(model_rank(model, rank), send->done) > 1)
            continue;
        evidence->larger[link]++;
        if (posted - done->start > MAX(CLEARLY_HELD, 2 * (done->end - posted))) {
            evidence->held[link]++;
            evidence->smallest_held[link] = MIN(evidence->smallest_held[link], bytes);
        }
    }
}

void samples_find_eager_limits(const struct model *model, struct profile *profile)
{
    struct evidence evidence = {.smallest_held = {INT64_MAX, INT64_MAX}};
    for (int pass = 0; pass < 2; pass++) {
        EACH_RANK(rank, model->trace)
            weigh_sends(model, rank, &evidence, pass);
        exchange_reduce(evidence.largest_free, LINK_KINDS, REDUCE_MOST);
    }
    exchange_reduce(evidence.smallest_held, LINK_KINDS, REDUCE_LEAST);
    exchange_reduce(evidence.held, LINK_KINDS, REDUCE_SUM);
    exchange_reduce(evidence.larger, LINK_KINDS, REDUCE_SUM);
    for (int link = 0; link < LINK_KINDS; link++) {
        int64_t *limit = &profile->links[link].eager_limit;
        while (*limit < evidence.largest_free[link])
            *limit *= 2;
        /* A stall makes a rare eager send look held. */
        if (50 * evidence.held[link] > evidence.larger[link])
            *limit = MIN(*limit, evidence.smallest_held[link] - 1);
    }
}

struct readiness {
    const struct trace *trace;
    struct column *times;
};

static void find_latest(G_GNUC_UNUSED void *context, struct member *const *members, size_t count)
{
    int64_t latest = -1;
    for (size_t i = 0; i < count; i++)
        if (members[i]->kind != KIND_FROM_ROOT || members[i]->rank == members[i]->root)
            latest = MAX(latest, members[i]->entry);
    for (size_t i = 0; i < count; i++) {
        const struct member *member = members[i];
        bool depends = member->kind == KIND_FROM_ROOT ? member->rank != member->root
                       : member->kind == KIND_TO_ROOT ? member->rank == member->root
                       : member->kind == KIND_SCAN    ? member->position == (int32_t)count - 1
                                                      : member->kind != KIND_NEIGHBOURS;
        members[i]->time = depends ? latest : -1;
    }
}

static size_t first_part(const struct trace *trace, const struct rank_trace *rank)
{
    return (size_t)(rank->parts - COLUMN_ROWS(&trace->lists[LIST_PARTS], struct part));
}

static void take_latest(void *context, struct rank_trace *rank, const struct member *member)
{
    const struct readiness *readiness = context;
    COLUMN_ROWS(readiness->times, int64_t)[first_part(readiness->trace, rank) + member->part] = member->time;
}

void samples_find_readiness(const struct model *model, struct column *times)
{
    struct readiness readiness = {model->trace, times};
    column_zeros(times, COLUMN_COUNT(&model->trace->lists[LIST_PARTS], struct part) * sizeof(int64_t));
    instances_visit(model->trace, &(struct instance_visitor){&readiness, find_latest, take_latest});
}

struct gathering {
    struct samples *samples;
    const struct model *model;
    struct costs costs;
};

static void add(struct sample *sample, int64_t count, int64_t time, int64_t handshakes)
{
    int length = 63 - __builtin_clzll((uint64_t)MAX(count == 1 ? time : time / count, 1));
    struct sums *sums = &sample->lengths[MIN(length, LENGTH_CLASSES - 1)];
    sums->count += count;
    sums->time += time;
    sums->handshakes += handshakes;
}

/* One call in which a rank lost its core would otherwise set the cost of all like it. Returns the outliers'
 * time. */
static int64_t sum_without_outliers(struct sample *sample)
{
    int64_t count = 0, time = 0;
    for (int length = 0; length < LENGTH_CLASSES; length++) {
        count += sample->lengths[length].count;
        time += sample->lengths[length].time;
    }
    for (int length = 0, median = 0; length < LENGTH_CLASSES; length++) {
        if (2 * sample->count < count)
            median = length;
        else if (length >= MAX(median + OUTLIER_BITS, LEAST_OUTLIER_BITS))
            break;
        sample->count += sample->lengths[length].count;
        sample->time += sample->lengths[length].time;
        sample->handshakes += sample->lengths[length].handshakes;
    }
    return time - sample->time;
}

static void sum_all(struct samples *samples)
{
    for (int link = 0; link < LINK_KINDS; link++)
        for (int i = 0; i < 2 * SIZE_CLASSES; i++) {
            struct size_class *class = &samples->classes[link][i / SIZE_CLASSES][i % SIZE_CLASSES];
            struct sample *all[] = {&class->send, &class->flight,  &class->held,
                                    &class->late, &class->arrived, &class->round};
            for (size_t k = 0; k < G_N_ELEMENTS(all); k++)
                samples->stalls += sum_without_outliers(all[k]);
        }
    struct sample *all[] = {&samples->call,       &samples->test,       &samples->poll,
                            &samples->connection, &samples->collective, &samples->creation};
    for (size_t k = 0; k < G_N_ELEMENTS(all); k++)
        samples->stalls += sum_without_outliers(all[k]);
}

static struct size_class *class_of(struct gathering *gathering, enum link_kind link, int64_t bytes)
{
    bool rendezvous = bytes > gathering->costs.network.profile->links[link].eager_limit;
    int bits = bytes ? 64 - __builtin_clzll((uint64_t)bytes) : 0;
    struct size_class *class = &gathering->samples->classes[link][rendezvous][MIN(bits, SIZE_CLASSES - 1)];
    class->count++;
    class->bytes += bytes;
    return class;
}

/* The data moved during another call of the receiver, so only the sender saw how long that took. */
static void sample_held(struct gathering *gathering, const struct rank_trace *rank, const struct end *send,
                        enum link_kind link)
{
    const struct arrival *arrival = &rank->arrivals[send - rank->sends];
    const struct event *call = &rank->events[send->event];
    int64_t time = call->end - MAX(call->start, arrival->posted);
    if (is_standard(send) && send->done == send->event && time > 0 && arrival->awaited > call->end - time / 2)
        add(&class_of(gathering, link, send->bytes)->held, 1, time, 2);
}

static void sample_starts(struct gathering *gathering, const struct rank_trace *rank)
{
    const struct rank_model *own = model_rank(gathering->model, rank);
    for (const struct end *send = rank->sends, *end = send + rank->send_count; send < end; send++) {
        const struct event *call = &rank->events[send->event];
        enum link_kind link = model_link(gathering->model, rank->rank, send->peer);
        bool alone = (send == rank->sends || send[-1].event != send->event) &&
                     (send + 1 == end || send[1].event != send->event) &&
                     completion_count(own, send->event) == (send->done == send->event);
        if (!alone || send == rank->sends || send->flags & END_SYNCHRONOUS)
            continue;
        if (costs_find(&gathering->costs, link, send->bytes)->rendezvous)
            sample_held(gathering, rank, send, link);
        else
            add(&class_of(gathering, link, send->bytes)->send, 1, call->end - call->start, 0);
    }
    for (const struct end *receive = rank->receives; receive < rank->receives + rank->receive_count;
         receive++) {
        const struct event *call = &rank->events[receive->event];
        if (receive->done != TRACE_NONE && !completion_count(own, receive->event))
            add(&gathering->samples->call, 1, call->end - call->start, 0);
    }
}

/* The call that completes the rank's first receive, unless a collective came before. */
static uint32_t first_completed(const struct rank_trace *rank, const struct rank_model *own)
{
    bool after_part = rank->part_count && rank->parts[0].event == own->first_operation;
    return after_part || rank->receive_count < 2 ? TRACE_NONE : rank->receives[0].done;
}

/* Of the receives that one call completes, the last to be sent ended it. */
static void sample_completion(struct gathering *gathering, const struct rank_trace *rank, uint32_t event)
{
    const struct rank_model *own = model_rank(gathering->model, rank);
    uint32_t last = TRACE_NONE, count = 0;
    for (uint32_t i = own->first_completions[event]; i < own->first_completions[event + 1]; i++) {
        uint32_t index = own->completions[i].index;
        if (own->completions[i].kind == COMPLETES_RECEIVE && end_is_matched(&rank->receives[index]))
            last = !count++ || rank->departures[index] > rank->departures[last] ? index : last;
    }
    const struct event *call = &rank->events[event];
    if (!count && gathering->model->site_classes[call->site] == CALL_TESTS && !(call->flags & EVENT_POLLS))
        add(&gathering->samples->test, 1, call->end - call->start, 0);
    if (!count)
        return;
    const struct end *receive = &rank->receives[last];
    enum link_kind link = model_link(gathering->model, rank->rank, receive->peer);
    const struct cost *cost = costs_find(&gathering->costs, link, receive->bytes);
    /* The wait of a spin began with its failed polls. */
    uint32_t first = event;
    while (first && rank->events[first - 1].flags & EVENT_POLLS)
        first--;
    int64_t awaited = rank->events[first].start, departure = rank->departures[last];
    int64_t time = MAX(call->end - MAX(awaited, departure), 0);
    if (event == first_completed(rank, own)) {
        add(&gathering->samples->connection, 1, time - cost->latency - cost->transfer, 0);
        return;
    }
    struct size_class *class = class_of(gathering, link, receive->bytes);
    if (cost->rendezvous || receive->flags & END_SYNCHRONOUS) {
        add(&class->flight, link == LINK_INSIDE ? count : 1, time, awaited <= departure ? 2 : 1);
    } else if (awaited <= departure) {
        add(&class->flight, 1, time, 0);
    } else {
        add(&class->late, count, time, 0);
        if (awaited - departure >= cost->latency + cost->transfer - cost->receive)
            add(&class->arrived, count, time, 0);
    }
}

static void sample_parts(struct gathering *gathering, const struct rank_trace *rank, const int64_t *readiness,
                         struct tally *locksteps)
{
    for (uint32_t i = 0; i < rank->part_count; i++) {
        const struct part *part = &rank->parts[i];
        const struct plan *plan = &model_rank(gathering->model, rank)->plans[i];
        const struct event *call = &rank->events[part->event];
        if (part->done != part->event || readiness[i] < call->start || plan->kept ||
            plan->operation == OPERATION_NEIGHBOURS)
            continue;
        struct lockstep lockstep =
            plan_find_lockstep(locksteps, gathering->model, &gathering->costs, part->comm, plan);
        int64_t time = MAX(call->end - readiness[i], 0);
        if (part->event == model_rank(gathering->model, rank)->first_operation) {
            add(&gathering->samples->connection, 1, time - lockstep.time, 0);
            continue;
        }
        add(plan->creates ? &gathering->samples->creation : &gathering->samples->collective, 1,
            time - lockstep.time, 0);
        if (lockstep.rounds && !plan->creates)
            add(&class_of(gathering, lockstep.crosses_nodes, lockstep.bytes)->round, lockstep.rounds, time,
                lockstep.rendezvous ? 2 * (int64_t)lockstep.rounds : 0);
    }
}

void samples_gather(struct samples *samples, const struct model *model, const struct column *readiness,
                    const struct profile *profile)
{
    g_autofree struct gathering *gathering = g_new(struct gathering, 1);
    struct tally locksteps = {0};
    memset(samples, 0, sizeof *samples);
    gathering->samples = samples;
    gathering->model = model;
    costs_init(&gathering->costs, &(struct network){.profile = profile, .bandwidth_factor = 1});
    EACH_RANK(rank, model->trace) {
        sample_starts(gathering, rank);
        for (const struct poll *poll = rank->polls; poll < rank->polls + rank->poll_count; poll++)
            add(&samples->poll, poll->count, poll->time, 0);
        for (uint32_t event = 0; event < rank->event_count; event++)
            sample_completion(gathering, rank, event);
        sample_parts(gathering, rank, COLUMN_ROWS(readiness, int64_t) + first_part(model->trace, rank),
                     &locksteps);
    }
    tally_free(&locksteps);
    exchange_reduce((int64_t *)samples, sizeof *samples / sizeof(int64_t), REDUCE_SUM);
    sum_all(samples);
}
