#include "estimator/timing/plans.h"

#include "analyses/instances.h"
#include "estimator/timing/classes.h"

#define EXCHANGE_DISTANCES 32
#define MOST_LOCKSTEPS (1 << 16)

struct planning {
    struct model *model;
    bool has_threads;
};

struct seat {
    uint32_t comm;
    int32_t position, rank;
    int32_t source; /* of an edge of its topology, which has no position */
};

static enum operation infer_operation(unsigned kind, bool uneven)
{
    switch (kind) {
    case KIND_BARRIER:
        return OPERATION_BARRIER;
    case KIND_FROM_ROOT:
        return uneven ? OPERATION_SCATTER : OPERATION_BCAST;
    case KIND_TO_ROOT:
        return uneven ? OPERATION_GATHER : OPERATION_REDUCE;
    case KIND_SCAN:
        return OPERATION_SCAN;
    default:
        return kind == KIND_NEIGHBOURS ? OPERATION_NEIGHBOURS : OPERATION_ALLREDUCE;
    }
}

/* Each position once, the same communicator and root, and all completed. */
static bool is_whole(struct member *const *members, size_t count, int32_t size)
{
    uint64_t positions = 0;
    for (size_t i = 0; i < count; i++) {
        const struct member *member = members[i];
        if (member->side || member->exit < 0 || member->comm != members[0]->comm ||
            member->root != members[0]->root)
            return false;
        positions += hash_mix(0, (uint64_t)member->position) - hash_mix(0, i);
    }
    return count == (size_t)size && positions == 0;
}

static void plan_instance(void *context, struct member *const *members, size_t count)
{
    const struct planning *planning = context;
    const struct model *model = planning->model;
    const struct member *first = members[0];
    int32_t size = MAX(model->groups[first->comm].size, 1);
    struct plan plan = {.members = (uint32_t)count};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        plan.bytes = MAX(plan.bytes, members[i]->bytes);
        least = members[i]->bytes ? MIN(least, members[i]->bytes) : least;
        if (members[i]->rank == members[i]->root) {
            plan.has_root = true;
            plan.root = (uint32_t)members[i]->position;
        }
    }
    unsigned operation = model->function_operations[first->function];
    plan.creates = operation == OPERATION_CREATION;
    plan.stepwise = operation != OPERATION_UNNAMED && !planning->has_threads &&
                    model->groups[first->comm].ranks && is_whole(members, count, size);
    plan.operation = plan.creates                     ? OPERATION_BARRIER
                     : operation == OPERATION_UNNAMED ? infer_operation(first->kind, least < plan.bytes)
                                                      : operation;
    if (plan.operation != OPERATION_BCAST && plan.operation != OPERATION_REDUCE &&
        plan.operation != OPERATION_ALLREDUCE && plan.operation != OPERATION_SCAN)
        plan.bytes = (plan.bytes + size - 1) / size;
    for (size_t i = 0; i < count; i++) {
        members[i]->time = plan.bytes;
        members[i]->other = plan.root;
        members[i]->counts[0] = plan.members;
        members[i]->counts[1] = plan.operation;
        members[i]->counts[2] = (uint32_t)(plan.creates | plan.stepwise << 1 | plan.has_root << 2);
    }
}

static void take_plan(void *context, struct rank_trace *rank, const struct member *member)
{
    const struct model *model = ((const struct planning *)context)->model;
    const struct part *part = &rank->parts[member->part];
    model_rank(model, rank)->plans[member->part] = (struct plan){
        .bytes = member->time,
        .members = member->counts[0],
        .root = (uint32_t)member->other,
        .operation = member->counts[1],
        .creates = member->counts[2] & 1,
        .stepwise = member->counts[2] >> 1 & 1 && part->done == part->event,
        .has_root = member->counts[2] >> 2 & 1,
        .kept = model->site_classes[rank->events[part->event].site] == CALL_KEPT,
    };
}

static void list_seats(const struct trace *trace, struct column *seats)
{
    g_autofree int32_t *last_seated = g_new0(int32_t, (size_t)trace->comm_count + 1);
    EACH_RANK(rank, trace) {
        for (const struct part *part = rank->parts; part < rank->parts + rank->part_count; part++)
            if (last_seated[part->comm] != rank->rank + 1) {
                last_seated[part->comm] = rank->rank + 1;
                *COLUMN_ADD(seats, struct seat) =
                    (struct seat){part->comm, part->side ? -1 : part->position, rank->rank, -1};
            }
        for (const struct neighbour *edge = rank->neighbours; edge < rank->neighbours + rank->neighbour_count;
             edge++)
            *COLUMN_ADD(seats, struct seat) = (struct seat){edge->comm, -1, rank->rank, edge->source};
    }
}

static void make_groups(struct model *model)
{
    const struct trace *trace = model->trace;
    struct column own = {0}, seats = {0};
    list_seats(trace, &own);
    exchange_share(&own, &seats);
    g_autofree int32_t *seated = g_new0(int32_t, (size_t)trace->comm_count + 1);
    model->groups = g_new0(struct group, (size_t)trace->comm_count + 1);
    for (uint32_t comm = 0; comm < trace->comm_count; comm++)
        model->groups[comm].size = CLAMP(trace->comm_sizes[comm], 1, trace->size);
    COLUMN_EACH(const struct seat, seat, &seats) {
        if (seat->source >= 0)
            map_entry_of(&model->out_degrees, key_pair(seat->comm, (uint32_t)seat->source))->value++;
        seated[seat->comm] += seat->position >= 0 && seat->position < model->groups[seat->comm].size;
    }
    COLUMN_EACH(const struct seat, seat, &seats) {
        struct group *group = &model->groups[seat->comm];
        if (seated[seat->comm] != group->size || seat->position < 0 || seat->position >= group->size)
            continue;
        group->ranks = group->ranks ? group->ranks : g_new0(int32_t, group->size);
        group->ranks[seat->position] = seat->rank;
    }
    column_free(&own);
    column_free(&seats);
}

void plans_make(struct model *model)
{
    const struct trace *trace = model->trace;
    struct planning planning = {model, false};
    struct plan *plans =
        column_zeros(&model->plans, COLUMN_COUNT(&trace->lists[LIST_PARTS], struct part) * sizeof *plans);
    EACH_RANK(rank, trace) {
        model_rank(model, rank)->plans = plans;
        plans += rank->part_count;
        planning.has_threads |= model_rank(model, rank)->has_threads;
    }
    planning.has_threads = exchange_value(planning.has_threads, REDUCE_MOST);
    make_groups(model);
    instances_visit(trace, &(struct instance_visitor){&planning, plan_instance, take_plan});
}

/* Members that are not known are taken for the first ranks of the world. */
static int32_t node_at(const struct model *model, const struct group *group, int32_t position)
{
    return model->nodes[group->ranks ? group->ranks[position] : position];
}

static void find_fullest(const struct model *model, struct group *group)
{
    struct map counts = {0};
    int32_t fullest = 0;
    uint64_t most = 0;
    for (int32_t position = 0; position < group->size; position++) {
        uint64_t count = ++map_entry_of(&counts, (uint64_t)node_at(model, group, position))->value;
        fullest = count > most ? node_at(model, group, position) : fullest;
        most = MAX(most, count);
    }
    map_clear(&counts);
    for (int32_t position = 0; position < group->size; position++)
        if (node_at(model, group, position) == fullest)
            *COLUMN_ADD(&group->fullest, int32_t) = position;
    column_zeros(&group->shares, ((size_t)group->size + EXCHANGE_DISTANCES) * sizeof(int32_t));
}

int32_t group_share(const struct model *model, struct group *group, const struct phase *phase, int32_t round)
{
    if (!group->fullest.size)
        find_fullest(model, group);
    int32_t distance = phase_distance(phase, round);
    bool aligned = phase_exchanges(phase) || phase->shape <= SHAPE_UP;
    int32_t *known = COLUMN_ROWS(&group->shares, int32_t) +
                     (aligned ? group->size + __builtin_ctz((unsigned)distance) : distance);
    if (!*known) {
        *known = 1;
        COLUMN_EACH(const int32_t, position, &group->fullest) {
            int32_t partner = aligned ? *position ^ distance : (*position + distance) % group->size;
            *known +=
                partner < group->size && node_at(model, group, partner) != node_at(model, group, *position);
        }
    }
    return phase_is_symmetric(phase) ? *known - 1 : *known > 1;
}

int64_t shared_transfer(const struct costs *costs, const struct cost *cost, int32_t share)
{
    return share < 2 ? cost->transfer
                     : MAX(cost->transfer, cost_round((double)cost->bytes * share / costs->injection));
}

int64_t reduction_time(const struct costs *costs, const struct phase *phase, int64_t bytes)
{
    return phase->reduces ? cost_round((double)bytes / costs->network.profile->reduction_bandwidth) : 0;
}

int64_t plan_overhead(const struct costs *costs, const struct plan *plan)
{
    const struct profile *profile = costs->network.profile;
    return cost_round(plan->creates ? profile->creation_overhead : profile->collective_overhead);
}

/* The root of a fan does not wait for one eager message to arrive before it handles the next. */
static void add_round(struct lockstep *lockstep, struct costs *costs, const struct phase *phase,
                      int32_t round, int32_t share)
{
    int64_t bytes = phase_turn(phase, round, 0).bytes;
    const struct cost *cost = costs_find(costs, share ? LINK_BETWEEN : LINK_INSIDE, bytes);
    int64_t transfer = shared_transfer(costs, cost, share);
    int64_t work = phase_is_symmetric(phase) ? cost->send + cost->receive : MAX(cost->send, cost->receive);
    int64_t handshake = cost->rendezvous ? cost->handshake + costs->added_latency : 0;
    int64_t flight =
        MAX(cost->latency + transfer, cost->receive) + costs->added_latency + (cost->pull ? handshake : 0);
    bool overlaps = phase_is_fan(phase) && round > 0 && !cost->rendezvous;
    lockstep->time +=
        MAX(overlaps ? transfer : flight, work) + reduction_time(costs, phase, bytes) + 2 * handshake;
    lockstep->time = cost_round((double)lockstep->time);
    if (!lockstep->rounds++) {
        lockstep->work = cost->rendezvous ? cost->request : cost->send;
        lockstep->bytes = bytes;
    }
    lockstep->rendezvous |= cost->rendezvous;
    lockstep->crosses_nodes |= share > 0;
}

static struct lockstep add_rounds(const struct model *model, struct costs *costs, uint32_t comm,
                                  const struct plan *plan)
{
    struct group *group = &model->groups[comm];
    struct schedule schedule = schedule_of(costs->network.profile, plan->operation, group->size, plan->bytes);
    struct lockstep lockstep = {0};
    for (const struct phase *phase = schedule.phases; phase < schedule.phases + schedule.count; phase++)
        for (int32_t round = 0; round < phase->rounds; round++)
            add_round(&lockstep, costs, phase, round, group_share(model, group, phase, round));
    return lockstep;
}

struct lockstep plan_find_lockstep(struct tally *known, const struct model *model, struct costs *costs,
                                   uint32_t comm, const struct plan *plan)
{
    if (known->offsets.count > MOST_LOCKSTEPS)
        tally_free(known);
    uint64_t key = hash_mix(hash_mix(0, key_pair(comm, plan->operation)), (uint64_t)plan->bytes);
    struct lockstep *lockstep = TALLY_ROW(known, key, struct lockstep);
    if (!lockstep->rounds)
        *lockstep = add_rounds(model, costs, comm, plan);
    return *lockstep;
}
