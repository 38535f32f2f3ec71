#include "analyses/instances.h"

#include "analyses/parallel/router.h"

#define BATCH_MEMBERS 4096 /* for each process, so that a batch stays within the cache */
#define BATCH_INSTANCES 32 /* so that a rank's parts are read in runs, however many the ranks */

struct reference {
    uint32_t rank, part; /* the first among this process's ranks */
};

/* A batch is a range of instances, whose number is a power of 2. */
struct batches {
    unsigned shift;
    size_t count;
    struct column references, ends; /* the second is of size_t */
};

static struct batches sort_into_batches(const struct trace *trace)
{
    size_t own = COLUMN_COUNT(&trace->lists[LIST_PARTS], struct part);
    int64_t members = exchange_value((int64_t)own, REDUCE_SUM);
    int64_t wanted = members / ((int64_t)MAX(BATCH_MEMBERS, 64 * process_count) * process_count) + 1;
    wanted = MIN(wanted, MAX(trace->instance_count / BATCH_INSTANCES,
                             members / ((int64_t)64 * BATCH_MEMBERS * process_count)) +
                             1);
    struct batches batches = {0};
    while (trace->instance_count >> batches.shift > wanted)
        batches.shift++;
    batches.count = members ? (size_t)(trace->instance_count >> batches.shift) + 1 : 0;
    size_t *ends = column_zeros(&batches.ends, (batches.count + 1) * sizeof *ends);
    COLUMN_EACH(const struct part, part, &trace->lists[LIST_PARTS])
        ends[(part->instance >> batches.shift) + 1]++;
    for (size_t batch = 0; batch < batches.count; batch++)
        ends[batch + 1] += ends[batch];
    struct reference *references = column_reset(&batches.references, own * sizeof *references);
    EACH_RANK(rank, trace)
        for (uint32_t i = 0; i < rank->part_count; i++)
            references[ends[rank->parts[i].instance >> batches.shift]++] =
                (struct reference){(uint32_t)(rank - trace->ranks), i};
    return batches;
}

ROUTER_PREFETCHER fetch_ahead(const struct trace *trace, const struct reference *reference)
{
    struct reference far = reference[2 * ROUTER_LOOKAHEAD], near = reference[ROUTER_LOOKAHEAD];
    const struct rank_trace *rank = &trace->ranks[near.rank];
    __builtin_prefetch(&trace->ranks[far.rank].parts[far.part].event);
    __builtin_prefetch(&rank->events[rank->parts[near.part].event]);
}

static void send_member(const struct trace *trace, struct reference reference, struct mailbox *mailbox)
{
    const struct rank_trace *rank = &trace->ranks[reference.rank];
    const struct part *part = &rank->parts[reference.part];
    const struct event *event = &rank->events[part->event];
    int home = process_count > 1 ? (int)(part->instance % process_count) : 0;
    *COLUMN_ADD(&mailbox->out[home], struct member) =
        (struct member){.instance = part->instance,
                        .entry = event->start,
                        .exit = part->done == TRACE_NONE ? -1 : rank->events[part->done].end,
                        .bytes = volume_size(part->sent, part->received),
                        .rank = rank->rank,
                        .root = part->root,
                        .position = part->position,
                        .part = reference.part,
                        .event = part->event,
                        .comm = part->comm,
                        .kind = part->kind,
                        .side = part->side,
                        .flags = part->flags,
                        .function = trace->site_functions[event->site]};
}

static void visit_batch(const struct mailbox *mailbox, unsigned shift, const struct instance_visitor *visitor,
                        struct column *counts, struct column *pointers)
{
    size_t instances = (size_t)1 << shift, size = (instances + 1) * sizeof(size_t);
    size_t *ends = memset(column_reset(counts, size), 0, size);
    for (int process = 0; process < process_count; process++)
        COLUMN_EACH(const struct member, member, &mailbox->in[process])
            ends[((size_t)member->instance & (instances - 1)) + 1]++;
    for (size_t i = 0; i < instances; i++)
        ends[i + 1] += ends[i];
    struct member **members = column_reset(pointers, ends[instances] * sizeof(struct member *));
    for (int process = 0; process < process_count; process++)
        COLUMN_EACH(struct member, member, &mailbox->in[process])
            members[ends[(size_t)member->instance & (instances - 1)]++] = member;
    for (size_t i = 0, first = 0; i < instances; first = ends[i++])
        if (ends[i] > first)
            visitor->visit(visitor->context, members + first, ends[i] - first);
}

void instances_visit(const struct trace *trace, const struct instance_visitor *visitor)
{
    struct batches batches = sort_into_batches(trace);
    struct mailbox mailbox = mailbox_new();
    struct column counts = {0}, pointers = {0};
    size_t next = 0;
    for (size_t batch = 0; batch < batches.count; batch++) {
        for (; next < COLUMN_ROWS(&batches.ends, size_t)[batch]; next++) {
            if (next + 2 * ROUTER_LOOKAHEAD < COLUMN_COUNT(&batches.references, struct reference))
                fetch_ahead(trace, &COLUMN_ROWS(&batches.references, struct reference)[next]);
            send_member(trace, COLUMN_ROWS(&batches.references, struct reference)[next], &mailbox);
        }
        mailbox_deliver(&mailbox, 0);
        visit_batch(&mailbox, batches.shift, visitor, &counts, &pointers);
        if (!visitor->take)
            continue;
        mailbox_return(&mailbox);
        for (int process = 0; process < process_count; process++)
            COLUMN_EACH(const struct member, member, &mailbox.in[process])
                visitor->take(visitor->context, trace_rank(trace, member->rank), member);
    }
    mailbox_free(&mailbox);
    column_free(&counts);
    column_free(&pointers);
    column_free(&batches.references);
    column_free(&batches.ends);
}
