/* Whom each member of a collective waited for. */
#include "analyses/parallel/router.h"
#include "analyses/support/sort.h"
#include "analyses/support/tally.h"
#include "analyses/waits.h"

/* A member's answer: `time` and `other` are the latest entry that it depends on, and whose that is. */
enum { ANSWER_POSTS, ANSWER_WAITS, ANSWER_GIVES }; /* as in its dependence */

struct finder {
    struct trace *trace;
    struct rankings *rankings;
    struct dependences *dependences;
    struct column order;        /* of a scan's members */
    struct map neighbour_parts; /* by instance and rank, plus 1 */
};

struct latest {
    int64_t entry;
    int32_t rank;
};

static inline void keep_latest(struct latest *latest, const struct member *member)
{
    if (member->entry > latest->entry || (member->entry == latest->entry && member->rank < latest->rank))
        *latest = (struct latest){member->entry, member->rank};
}

/* Whether others depend on this member's entry, or it on theirs. In the root's group of an
 * inter-communicator, all but the root do neither. */
static inline bool has_role(const struct member *member, bool gives)
{
    if (member->kind != KIND_FROM_ROOT && member->kind != KIND_TO_ROOT)
        return true;
    return member->root >= 0 && (member->root == member->rank) == (gives == (member->kind == KIND_FROM_ROOT));
}

static inline unsigned awaited_side(const struct member *member)
{
    return member->side ? 3U - member->side : 0;
}

static void answer_together(struct member *const *members, size_t count)
{
    struct latest latest[3] = {{-1, -1}, {-1, -1}, {-1, -1}};
    uint32_t posts[3] = {0}, waits[3] = {0};
    for (size_t i = 0; i < count; i++) {
        if (has_role(members[i], true)) {
            keep_latest(&latest[members[i]->side], members[i]);
            posts[members[i]->side]++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct member *member = members[i];
        unsigned side = awaited_side(member);
        bool depends = has_role(member, false) && posts[side];
        member->time = latest[side].entry;
        member->other = depends ? latest[side].rank : -1;
        member->counts[ANSWER_POSTS] = depends && member->time <= member->exit ? posts[side] : 0;
        waits[side] += member->counts[ANSWER_POSTS] > 0;
    }
    for (size_t i = 0; i < count; i++) {
        members[i]->counts[ANSWER_WAITS] = waits[awaited_side(members[i])];
        members[i]->counts[ANSWER_GIVES] = has_role(members[i], true) && waits[members[i]->side];
    }
}

static void answer_scan(struct finder *finder, struct member *const *members, size_t count)
{
    struct sort_item *order = column_reset(&finder->order, count * sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct sort_item){members[i]->position, i};
    sort_items(&finder->order);
    struct latest latest = {-1, -1};
    uint32_t before = 0;
    COLUMN_EACH(const struct sort_item, item, &finder->order) {
        struct member *member = members[item->index];
        member->time = latest.entry;
        member->other = latest.rank;
        member->counts[ANSWER_POSTS] = latest.entry <= member->exit ? before : 0;
        member->counts[ANSWER_WAITS] = (uint32_t)count;
        member->counts[ANSWER_GIVES] = ++before;
        keep_latest(&latest, member);
    }
}

static void visit(void *context, struct member *const *members, size_t count)
{
    struct finder *finder = context;
    bool alike = true;
    for (size_t i = 0; i < count; i++) {
        members[i]->other = -1;
        alike &= members[i]->kind == members[0]->kind;
    }
    if (!alike) /* the program is wrong, and its members have no known roles */
        return;
    rankings_add_instance(finder->rankings, members, count);
    if (members[0]->kind == KIND_SCAN)
        answer_scan(finder, members, count);
    else if (members[0]->kind != KIND_NEIGHBOURS)
        answer_together(members, count);
}

static void add_edge(struct dependences *dependences, struct dependence *from, int32_t target)
{
    *COLUMN_ADD(&dependences->edges, struct dependence_edge) = (struct dependence_edge){target, from->edges};
    from->edges = (uint32_t)COLUMN_COUNT(&dependences->edges, struct dependence_edge);
}

static void take(void *context, struct rank_trace *rank, const struct member *member)
{
    static const enum wait_state states[] = {WAIT_AT_BARRIER,   WAIT_AT_NXN, WAIT_LATE_BROADCAST,
                                             WAIT_EARLY_REDUCE, WAIT_AT_NXN, WAIT_AT_NXN};
    struct finder *finder = context;
    const struct part *part = &rank->parts[member->part];
    struct dependence *dependence = dependence_of(finder->trace, finder->dependences, part);
    *dependence = (struct dependence){member->counts[ANSWER_POSTS], member->counts[ANSWER_WAITS], 0,
                                      member->counts[ANSWER_GIVES]};
    if (part->kind == KIND_NEIGHBOURS)
        map_entry_of(&finder->neighbour_parts, hash_mix((uint64_t)part->instance, (uint64_t)rank->rank))
            ->value = member->part + 1;
    if (part->done == TRACE_NONE || member->other < 0)
        return;
    wait_offer(rank, part->done, member->time, member->other, states[part->kind - KIND_BARRIER]);
    if (part->kind <= KIND_ALL_TO_ALL && dependence->posts == (uint32_t)finder->trace->size &&
        part->done == part->event)
        rank->events[part->done].flags |= EVENT_UNITES;
}

/* A member of a neighbourhood collective asks each of its sources when that entered. */
struct question {
    int64_t instance, time; /* the asker's exit, and then the source's entry or -1 */
    int32_t source, asker;
    uint32_t part;
};

static void answer_neighbours(void *context, struct column *questions)
{
    struct finder *finder = context;
    COLUMN_EACH(struct question, question, questions) {
        const struct rank_trace *rank = trace_rank(finder->trace, question->source);
        uint64_t number =
            map_get(&finder->neighbour_parts, hash_mix((uint64_t)question->instance, (uint64_t)rank->rank));
        int64_t exit = question->time;
        question->time = number ? rank->events[rank->parts[number - 1].event].start : -1;
        if (number && question->time <= exit)
            add_edge(finder->dependences,
                     dependence_of(finder->trace, finder->dependences, &rank->parts[number - 1]),
                     question->asker);
    }
}

static void take_neighbours(void *context, struct column *questions)
{
    struct finder *finder = context;
    COLUMN_EACH(const struct question, question, questions) {
        struct rank_trace *rank = trace_rank(finder->trace, question->asker);
        const struct part *part = &rank->parts[question->part];
        struct dependence *dependence = dependence_of(finder->trace, finder->dependences, part);
        if (question->time < 0)
            continue;
        wait_offer(rank, part->done, question->time, question->source, WAIT_AT_NXN);
        dependence->posts += question->time <= rank->events[part->done].end;
        dependence->waits = 1;
    }
}

static void ask_neighbours(const struct trace *trace, const struct rank_trace *rank, struct router *router)
{
    struct map firsts = {0};
    for (uint32_t i = rank->neighbour_count; i > 0; i--)
        map_entry_of(&firsts, rank->neighbours[i - 1].comm)->value = i;
    for (uint32_t i = 0; firsts.count && i < rank->part_count; i++) {
        const struct part *part = &rank->parts[i];
        if (part->kind != KIND_NEIGHBOURS || part->done == TRACE_NONE)
            continue;
        for (uint64_t next = map_get(&firsts, part->comm) - 1;
             next < rank->neighbour_count && rank->neighbours[next].comm == part->comm; next++) {
            int32_t source = rank->neighbours[next].source;
            *ROUTER_ADD(router, trace->owners[source], struct question) =
                (struct question){part->instance, rank->events[part->done].end, source, rank->rank, i};
        }
    }
    map_clear(&firsts);
}

void waits_offer_collectives(struct trace *trace, struct rankings *rankings, struct dependences *dependences)
{
    struct finder finder = {.trace = trace, .rankings = rankings, .dependences = dependences};
    column_reset(&dependences->parts,
                 COLUMN_COUNT(&trace->lists[LIST_PARTS], struct part) * sizeof(struct dependence));
    instances_visit(trace, &(struct instance_visitor){&finder, visit, take});
    struct router router = router_open(answer_neighbours, take_neighbours, &finder);
    EACH_RANK(rank, trace)
        ask_neighbours(trace, rank, &router);
    router_close(&router);
    column_free(&finder.order);
    map_clear(&finder.neighbour_parts);
}
