#include "estimator/timing/collectives.h"

#include "estimator/timing/plans.h"

/* Where all members depend on all, the sum of the rounds differs from their replay by at most one
 * collective's time. Past these sizes that is not worth a message for each member and round. */
#define MOST_STEPWISE_RING 8
#define MOST_STEPWISE_DOUBLING 32

static int32_t most_stepwise(enum shape shape)
{
    if (shape == SHAPE_RING || shape == SHAPE_PAIRWISE)
        return MOST_STEPWISE_RING;
    return shape == SHAPE_DOUBLING ? MOST_STEPWISE_DOUBLING : INT32_MAX;
}

/* The schedule of a collective that is played message by message, or else NULL. Valid until the next call. */
static const struct schedule *find_steps(struct passage *passage, const struct part *part,
                                         const struct plan *plan)
{
    if (!plan->stepwise)
        return NULL;
    struct itinerary *known = &passage->itinerary;
    int32_t size = passage->model->groups[part->comm].size;
    if (known->size != size || known->operation != plan->operation || known->bytes != plan->bytes) {
        *known = (struct itinerary){
            size, plan->operation, plan->bytes,
            schedule_of(passage->costs.network.profile, plan->operation, size, plan->bytes), true};
        for (int i = 0; i < known->schedule.count; i++)
            known->is_short &= size <= most_stepwise(known->schedule.phases[i].shape);
    }
    return known->is_short ? &known->schedule : NULL;
}

/* Instances that are 2^29 apart are never open at the same time. */
static uint64_t instance_gate(enum gate_family family, const struct part *part, uint32_t round,
                              int32_t member)
{
    return (uint64_t)family << 60 | ((uint64_t)part->instance % (1 << 29)) << 31 | round << 24 |
           (uint32_t)member;
}

struct play {
    struct lane *lane;
    const struct part *part;
    struct group *group;
    int32_t root, member; /* a position, and this rank counted from it */
    uint32_t rounds;      /* of the earlier phases */
};

static int32_t rank_of(const struct play *play, int32_t member)
{
    int32_t position = member + play->root;
    return play->group->ranks[position < play->group->size ? position : position - play->group->size];
}

static inline struct message describe(const struct play *play, const struct phase *phase, int32_t round,
                                      int32_t from, int32_t to, int64_t bytes)
{
    struct passage *passage = play->lane->passage;
    int32_t sender = rank_of(play, from), receiver = rank_of(play, to);
    enum link_kind link = model_link(passage->model, sender, receiver);
    const struct cost *cost = costs_find(&passage->costs, link, bytes);
    return (struct message){
        .gate = phase_is_fan(phase)
                    ? instance_gate(GATE_ROUND, play->part, 0, from + to)
                    : instance_gate(GATE_ROUND, play->part, play->rounds + (uint32_t)round, to),
        .sender = sender,
        .receiver = receiver,
        .rendezvous = cost->rendezvous,
        .transfer = link == LINK_INSIDE
                        ? cost->transfer
                        : shared_transfer(&passage->costs, cost,
                                          group_share(passage->model, play->group, phase, round)),
        .added_latency = passage->costs.added_latency,
        .cost = cost};
}

/* The two messages have one size, so finding the cost of the second does not displace that of the first. */
static void play_round(const struct play *play, const struct phase *phase, int32_t round)
{
    struct lane *lane = play->lane;
    struct turn turn = phase_turn(phase, round, play->member);
    struct message in;
    if (turn.from >= 0) {
        in = describe(play, phase, round, turn.from, play->member, turn.bytes);
        message_start_receive(lane, &in);
    }
    if (turn.to >= 0) {
        struct message out = describe(play, phase, round, play->member, turn.to, turn.bytes);
        message_start_send(lane, &out);
        message_finish_send(lane, &out);
    }
    if (turn.from >= 0)
        message_finish_receive(lane, &in, 0);
    lane_serve(lane);
    if (turn.from >= 0)
        lane_advance(lane, reduction_time(&lane->passage->costs, phase, turn.bytes));
}

static void play_stepwise(struct lane *lane, const struct part *part, const struct plan *plan,
                          const struct schedule *schedule)
{
    struct model *model = lane->passage->model;
    struct play play = {.lane = lane, .part = part, .group = &model->groups[part->comm], .root = plan->root};
    play.member = part->position - play.root + (part->position < play.root ? play.group->size : 0);
    for (const struct phase *phase = schedule->phases; phase < schedule->phases + schedule->count; phase++) {
        if (phase_is_fan(phase) && play.member > 0)
            play_round(&play, phase, play.member - 1);
        else
            for (int32_t round = 0; round < phase->rounds; round++)
                play_round(&play, phase, round);
        play.rounds += (uint32_t)phase->rounds;
    }
}

static struct lockstep find_lockstep(struct passage *passage, const struct part *part,
                                     const struct plan *plan)
{
    return plan_find_lockstep(&passage->locksteps, passage->model, &passage->costs, part->comm, plan);
}

/* Whose entry the gate of a collective counts, and who waits for it. */
struct role {
    bool posts, waits;
    struct job job;
};

static struct role role_of(const struct lane *lane, const struct part *part, const struct plan *plan,
                           const struct lockstep *lockstep)
{
    int32_t size = lane->passage->model->trace->size;
    bool is_root = part->root == lane->rank->rank, one_way = plan->has_root && !lockstep->rendezvous;
    struct role role = {true,
                        true,
                        {.gate = (uint64_t)GATE_COLLECTIVE << 60 | (uint64_t)part->instance,
                         .home = (int32_t)(part->instance % size),
                         .posts = plan->members,
                         .waits = plan->members,
                         .floor = -1}};
    if (one_way && (plan->operation == OPERATION_BCAST || plan->operation == OPERATION_SCATTER)) {
        role.posts = is_root;
        role.waits = !is_root;
        role.job.posts = 1;
        role.job.waits = plan->members - 1;
    } else if (one_way) {
        role.waits = is_root;
        role.job.waits = 1;
    }
    role.job.delay = lockstep->time;
    return role;
}

/* A member of an eager scan depends only on those before it. The gates are then a Fenwick tree: gate i has
 * the `i & -i` positions below i, so that a member posts to few and waits for few. */
static bool has_prefix_gates(const struct lane *lane, const struct part *part, const struct plan *plan,
                             const struct lockstep *lockstep)
{
    const struct group *group = &lane->passage->model->groups[part->comm];
    return plan->operation == OPERATION_SCAN && !lockstep->rendezvous && group->ranks &&
           plan->members == (uint32_t)group->size && part->position < group->size;
}

static void add_prefix_jobs(struct lane *lane, const struct part *part, struct job job)
{
    int32_t size = (int32_t)job.posts;
    for (int32_t i = part->position + 1; i > 0; i -= i & -i) {
        job.gate = instance_gate(GATE_PREFIX, part, 0, i - 1);
        job.posts = (uint32_t)(i & -i);
        job.waits = (uint32_t)MIN(i & -i, size - i + 1);
        lane_add_job(lane, job);
    }
}

static void enter_gate(struct lane *lane, uint64_t gate, int32_t home, bool needs_progress)
{
    if (needs_progress)
        lane_defer(lane, (struct deferred){gate, home, 0, -1, 0});
    else
        lane_add(lane, REPLAY_POST, gate, home, 0);
}

/* The sources of this rank in a communicator. */
static const struct neighbour *find_sources(const struct rank_trace *rank, uint32_t comm, uint32_t *count)
{
    const struct neighbour *first = rank->neighbours, *end = first + rank->neighbour_count;
    while (first < end && first->comm != comm)
        first++;
    for (*count = 0; first + *count < end && first[*count].comm == comm;)
        ++*count;
    return first;
}

static uint32_t out_degree(const struct lane *lane, uint32_t comm, int32_t rank)
{
    return (uint32_t)map_get(&lane->passage->model->out_degrees, key_pair(comm, (uint32_t)rank));
}

static void start_neighbours(struct lane *lane, const struct part *part)
{
    int32_t rank = lane->rank->rank;
    uint32_t degree = out_degree(lane, part->comm, rank), count;
    const struct neighbour *sources = find_sources(lane->rank, part->comm, &count);
    if (degree)
        lane_add(lane, REPLAY_POST, instance_gate(GATE_NEIGHBOUR, part, 0, rank), rank, 0);
    /* The ranks that it sends to are not known here, and its sources stand for them. */
    for (uint32_t i = 0; i < degree; i++) {
        enum link_kind link =
            model_link(lane->passage->model, rank, count ? sources[i % count].source : rank);
        lane_advance(lane, costs_find(&lane->passage->costs, link, part->sent / degree)->send);
    }
}

static void finish_neighbours(struct lane *lane, const struct part *part, const struct plan *plan)
{
    struct passage *passage = lane->passage;
    uint32_t count;
    const struct neighbour *sources = find_sources(lane->rank, part->comm, &count);
    if (plan->members < (uint32_t)passage->model->groups[part->comm].size)
        return;
    int64_t queued = 0;
    for (const struct neighbour *edge = sources; edge < sources + count; edge++) {
        const struct cost *cost =
            costs_find(&passage->costs, model_link(passage->model, lane->rank->rank, edge->source),
                       part->received / count);
        int64_t delay = MAX(cost->latency + queued + cost->transfer - cost->receive, 0) +
                        (edge->source == lane->rank->rank ? 0 : passage->costs.added_latency);
        queued = cost_round((double)(queued + (cost->uses_port ? cost->transfer : 0)));
        lane_add_job(lane, (struct job){instance_gate(GATE_NEIGHBOUR, part, 0, edge->source), edge->source, 1,
                                        out_degree(lane, part->comm, edge->source), delay, cost->receive, -1,
                                        NULL});
    }
}

void collective_start(struct lane *lane, uint32_t index)
{
    const struct part *part = &lane->rank->parts[index];
    const struct plan *plan = &lane->model->plans[index];
    if (plan->kept)
        return;
    lane_advance(lane, plan_overhead(&lane->passage->costs, plan));
    if (plan->operation == OPERATION_NEIGHBOURS) {
        start_neighbours(lane, part);
        return;
    }
    const struct schedule *steps = find_steps(lane->passage, part, plan);
    if (steps) {
        play_stepwise(lane, part, plan, steps);
        return;
    }
    struct lockstep lockstep = find_lockstep(lane->passage, part, plan);
    struct role role = role_of(lane, part, plan, &lockstep);
    if (!role.posts)
        return;
    /* The call itself sends the first round's eager message. Anything more needs progress. */
    bool needs_progress =
        part->done != part->event && role.waits && (lockstep.rounds > 1 || lockstep.rendezvous);
    if (has_prefix_gates(lane, part, plan, &lockstep))
        for (int32_t i = part->position + 1; i <= (int32_t)plan->members; i += i & -i)
            enter_gate(lane, instance_gate(GATE_PREFIX, part, 0, i - 1), role.job.home, needs_progress);
    else
        enter_gate(lane, role.job.gate, role.job.home, needs_progress);
    lane_advance(lane, lockstep.work);
}

void collective_finish(struct lane *lane, uint32_t index)
{
    const struct part *part = &lane->rank->parts[index];
    const struct plan *plan = &lane->model->plans[index];
    if (plan->kept)
        return;
    if (plan->operation == OPERATION_NEIGHBOURS) {
        finish_neighbours(lane, part, plan);
        return;
    }
    if (find_steps(lane->passage, part, plan))
        return;
    struct lockstep lockstep = find_lockstep(lane->passage, part, plan);
    struct role role = role_of(lane, part, plan, &lockstep);
    if (has_prefix_gates(lane, part, plan, &lockstep))
        add_prefix_jobs(lane, part, role.job);
    else if (role.waits)
        lane_add_job(lane, role.job);
}
