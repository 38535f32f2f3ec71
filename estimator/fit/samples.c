#include "estimator/fit/samples.h"

#include "analyses/instances.h"
#include "estimator/timing/plans.h"

#define STALL_BITS 5        /* a stall takes about 32 times the median, */
#define LEAST_STALL_BITS 17 /* and at least 131 us */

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
    int64_t stalls; /* of this rank */
};

/* Returns whether it is a stall. */
static inline bool sample_add(struct sample *sample, int64_t count, int64_t time, int64_t handshakes)
{
    int length = 63 - __builtin_clzll((uint64_t)MAX(count == 1 ? time : time / count, 1));
    struct sums *sums = &sample->lengths[MIN(length, LENGTH_CLASSES - 1)];
    sums->count += count;
    sums->time += time;
    sums->handshakes += handshakes;
    return sample->stall_length && length >= sample->stall_length;
}

static inline void add(struct gathering *gathering, struct sample *sample, int64_t count, int64_t time,
                       int64_t handshakes)
{
    if (sample_add(sample, count, time, handshakes))
        gathering->stalls += time;
}

static void clear_sample(G_GNUC_UNUSED struct samples *samples, struct sample *sample)
{
    *sample = (struct sample){.stall_length = sample->stall_length};
}

/* One call in which a rank lost its core would otherwise set the cost of all like it. */
static void sum_without_stalls(struct samples *samples, struct sample *sample)
{
    int64_t count = 0;
    for (int length = 0; length < LENGTH_CLASSES; length++)
        count += sample->lengths[length].count;
    sample->stall_length = 0;
    for (int length = 0; length < LENGTH_CLASSES; length++) {
        const struct sums *sums = &sample->lengths[length];
        if (2 * sample->count < count) {
            sample->stall_length = MAX(length + STALL_BITS, LEAST_STALL_BITS);
        } else if (length >= sample->stall_length) {
            samples->stalls += sums->time;
            continue;
        }
        sample->count += sums->count;
        sample->time += sums->time;
        sample->handshakes += sums->handshakes;
    }
}

static void visit_samples(struct samples *samples, void (*visit)(struct samples *, struct sample *))
{
    for (int link = 0; link < LINK_KINDS; link++)
        for (int i = 0; i < 2 * SIZE_CLASSES; i++) {
            struct size_class *class = &samples->classes[link][i / SIZE_CLASSES][i % SIZE_CLASSES];
            struct sample *all[] = {&class->send,    &class->flight, &class->held, &class->late,
                                    &class->arrived, &class->age,    &class->round};
            for (size_t k = 0; k < G_N_ELEMENTS(all); k++)
                visit(samples, all[k]);
        }
    for (int link = 0; link < LINK_KINDS; link++)
        visit(samples, &samples->confirmations[link]);
    struct sample *all[] = {&samples->call,       &samples->test,       &samples->poll,
                            &samples->connection, &samples->collective, &samples->creation};
    for (size_t k = 0; k < G_N_ELEMENTS(all); k++)
        visit(samples, all[k]);
}

static void clear_samples(struct samples *samples)
{
    visit_samples(samples, clear_sample);
    samples->stalls = 0;
    for (int link = 0; link < LINK_KINDS; link++)
        for (int i = 0; i < 2 * SIZE_CLASSES; i++) {
            struct size_class *class = &samples->classes[link][i / SIZE_CLASSES][i % SIZE_CLASSES];
            class->count = class->bytes = 0;
        }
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

/* A blocking rendezvous send. If the data moved during another call of the receiver, only the sender saw how
 * long that took. */
static void sample_rendezvous(struct gathering *gathering, const struct rank_trace *rank,
                              const struct end *send, enum link_kind link)
{
    const struct arrival *arrival = &rank->arrivals[send - rank->sends];
    const struct posting *posting = &rank->postings[send - rank->sends];
    const struct event *call = &rank->events[send->event];
    int64_t time = call->end - MAX(call->start, posting->posted);
    if (!send_is_standard(send) || send->done != send->event || time <= 0)
        return;
    if (posting->awaited > call->end - time / 2)
        add(gathering, &class_of(gathering, link, send->bytes)->held, 1, time, 3);
    else
        add(gathering, &gathering->samples->confirmations[link], 1, MAX(call->end - arrival->end, 0), 0);
}

static void sample_starts(struct gathering *gathering, const struct rank_trace *rank)
{
    const struct rank_model *own = model_rank(gathering->model, rank);
    for (const struct end *send = rank->sends, *end = send + rank->send_count; send < end; send++) {
        const struct event *call = &rank->events[send->event];
        enum link_kind link = model_link(gathering->model, rank->rank, send->peer);
        bool alone = (send == rank->sends || send[-1].event != send->event) &&
                     (send + 1 == end || send[1].event != send->event) &&
                     model_completion_count(own, send->event) == (send->done == send->event);
        if (!alone || send == rank->sends || send->flags & END_SYNCHRONOUS)
            continue;
        if (costs_find(&gathering->costs, link, send->bytes)->rendezvous)
            sample_rendezvous(gathering, rank, send, link);
        else
            add(gathering, &class_of(gathering, link, send->bytes)->send, 1, call->end - call->start, 0);
    }
    for (const struct end *receive = rank->receives; receive < rank->receives + rank->receive_count;
         receive++) {
        const struct event *call = &rank->events[receive->event];
        if (receive->done != TRACE_NONE && !model_completion_count(own, receive->event))
            add(gathering, &gathering->samples->call, 1, call->end - call->start, 0);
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
        add(gathering, &gathering->samples->test, 1, call->end - call->start, 0);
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
        add(gathering, &gathering->samples->connection, 1, time - cost->latency - cost->transfer, 0);
        return;
    }
    struct size_class *class = class_of(gathering, link, receive->bytes);
    if (cost->rendezvous || receive->flags & END_SYNCHRONOUS) {
        add(gathering, &class->flight, link == LINK_INSIDE ? count : 1, time, awaited <= departure ? 2 : 1);
        return;
    }
    sample_add(&class->age, 1, MAX(call->end - departure, 0), 0);
    if (awaited <= departure) {
        add(gathering, &class->flight, 1, time, 0);
    } else {
        add(gathering, &class->late, count, time, 0);
        if (awaited - departure >= cost->latency + cost->transfer - cost->receive)
            sample_add(&class->arrived, count, time, 0);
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
            add(gathering, &gathering->samples->connection, 1, time - lockstep.time, 0);
            continue;
        }
        add(gathering, plan->creates ? &gathering->samples->creation : &gathering->samples->collective, 1,
            time - lockstep.time, 0);
        if (lockstep.rounds && !plan->creates)
            sample_add(&class_of(gathering, lockstep.crosses_nodes, lockstep.bytes)->round, lockstep.rounds,
                       time, lockstep.rendezvous ? 3 * (int64_t)lockstep.rounds : 0);
    }
}

void samples_gather(struct samples *samples, const struct model *model, const struct column *readiness,
                    const struct profile *profile)
{
    g_autofree struct gathering *gathering = g_new(struct gathering, 1);
    struct tally locksteps = {0};
    int64_t most_stalls = 0;
    clear_samples(samples);
    gathering->samples = samples;
    gathering->model = model;
    costs_init(&gathering->costs, &(struct network){.profile = profile, .bandwidth_factor = 1});
    EACH_RANK(rank, model->trace) {
        gathering->stalls = 0;
        sample_starts(gathering, rank);
        for (const struct poll *poll = rank->polls; poll < rank->polls + rank->poll_count; poll++)
            add(gathering, &samples->poll, poll->count, poll->time, 0);
        for (uint32_t event = 0; event < rank->event_count; event++)
            sample_completion(gathering, rank, event);
        sample_parts(gathering, rank, COLUMN_ROWS(readiness, int64_t) + first_part(model->trace, rank),
                     &locksteps);
        most_stalls = MAX(most_stalls, gathering->stalls);
    }
    tally_free(&locksteps);
    exchange_reduce((int64_t *)samples, sizeof *samples / sizeof(int64_t), REDUCE_SUM);
    visit_samples(samples, sum_without_stalls);
    samples->most_stalls = exchange_value(most_stalls, REDUCE_MOST);
}
