#include "pmat/transfers.h"

#include "analyses/parallel/router.h"
#include "analyses/support/sort.h"
#include "analyses/support/tally.h"
#include "collect/format/transfer.h"

/* A send or an arrival. Those of one envelope meet on one process, since neither knows the other's rank. */
struct half {
    int64_t envelope, time, bytes; /* bytes: -1 if unknown */
    int64_t instance, event;
    int32_t rank, is_arrival;
};

/* Walks one rank's records in order of time, to tell the call and the collective of each. */
struct walk {
    const struct rank_trace *rank;
    uint32_t next_event, first_unbound;
    struct map calls;      /* a thread, to its latest outermost MPI event plus 1 */
    struct map starts;     /* an event, to the first part that it starts plus 1 */
    struct map operations; /* that of an envelope, to its nonblocking collective plus 1 */
    struct column bound;   /* for each part: whether it has an operation */
};

static uint32_t enclosing_call(const struct trace *trace, struct walk *walk, const struct extra *extra)
{
    const struct event *events = walk->rank->events;
    for (; walk->next_event < walk->rank->event_count && events[walk->next_event].start <= extra->start;
         walk->next_event++) {
        const struct event *event = &events[walk->next_event];
        if (trace->site_layers[event->site] != LAYER_MPI)
            continue;
        struct map_entry *latest = map_entry_of(&walk->calls, event->thread);
        if (!latest->value || events[latest->value - 1].end <= event->start)
            latest->value = walk->next_event + 1;
    }
    uint32_t call = (uint32_t)map_get(&walk->calls, extra->thread) - 1;
    return call != TRACE_NONE && extra->start <= events[call].end ? call : TRACE_NONE;
}

static bool is_over(const struct rank_trace *rank, const struct part *part, int64_t time)
{
    return part->event == TRACE_NONE || (part->done != TRACE_NONE && rank->events[part->done].end < time);
}

static bool is_blocking(const struct rank_trace *rank, const struct part *part)
{
    return part->done == part->event || rank->events[part->event].flags & EVENT_UNFINISHED;
}

/* The first part that `call` starts and that has no operation yet, or TRACE_NONE. */
static uint32_t part_of_call(const struct walk *walk, uint32_t call)
{
    const struct rank_trace *rank = walk->rank;
    uint32_t index = (uint32_t)map_get(&walk->starts, call) - 1;
    while (index < rank->part_count && rank->parts[index].event == call && walk->bound.data[index])
        index++;
    return index < rank->part_count && rank->parts[index].event == call ? index : TRACE_NONE;
}

static uint32_t oldest_unbound(struct walk *walk, uint32_t call, int64_t time)
{
    const struct rank_trace *rank = walk->rank;
    for (; walk->first_unbound < rank->part_count; walk->first_unbound++) {
        const struct part *part = &rank->parts[walk->first_unbound];
        if (!walk->bound.data[walk->first_unbound] && !is_over(rank, part, time) && !is_blocking(rank, part))
            return part->event < call ? walk->first_unbound : TRACE_NONE;
    }
    return TRACE_NONE;
}

/* A nonblocking collective goes on inside any later call, so it is known by its operation, which is first
 * seen in the call that starts it, or soon after. Anything else belongs to the call around it. */
static const struct part *find_part(struct walk *walk, uint32_t operation, uint32_t call, int64_t time)
{
    const struct rank_trace *rank = walk->rank;
    uint32_t index = (uint32_t)map_get(&walk->operations, operation) - 1;
    if (index != TRACE_NONE && !is_over(rank, &rank->parts[index], time))
        return &rank->parts[index];
    if (call == TRACE_NONE)
        return NULL;
    index = part_of_call(walk, call);
    if (operation & OPERATION_SCHEDULED && (index == TRACE_NONE || is_blocking(rank, &rank->parts[index]))) {
        uint32_t earlier = oldest_unbound(walk, call, time);
        index = earlier == TRACE_NONE ? index : earlier;
    }
    if (index == TRACE_NONE)
        return NULL;
    const struct part *part = &rank->parts[index];
    if (!is_blocking(rank, part)) {
        walk->bound.data[index] = true;
        map_entry_of(&walk->operations, operation)->value = index + 1;
    }
    return part;
}

static void add_shared(struct trace *trace, const struct rank_trace *rank, const struct part *part)
{
    struct matched_shared_collective row = {part->instance, rank->rank,
                                            trace_event_row(trace, rank->rank, part->event)};
    size_t count = COLUMN_COUNT(&trace->tables[MATCHED_SHARED_COLLECTIVE], struct matched_shared_collective);
    if (!count || TRACE_ROWS(trace, SHARED_COLLECTIVE, shared_collective)[count - 1].event != row.event)
        TRACE_ADD(trace, SHARED_COLLECTIVE, shared_collective) = row;
}

static void follow(struct trace *trace, struct walk *walk, const struct extra *extra, struct router *router)
{
    const struct trace_signature *signature = &extra->signature;
    int64_t envelope = signature_received(signature);
    uint32_t call = enclosing_call(trace, walk, extra);
    const struct part *part = find_part(walk, envelope_operation((uint64_t)envelope), call, extra->start);
    int32_t rank = walk->rank->rank;
    if (signature->kind == KIND_SHARED_MEMORY && part)
        add_shared(trace, walk->rank, part);
    if (signature->kind == KIND_TRANSFER_SEND || signature->kind == KIND_TRANSFER_ARRIVAL)
        *ROUTER_ADD(router, (int)(((uint64_t)envelope >> OPERATION_BITS) % (uint64_t)process_count),
                    struct half) = (struct half){envelope,
                                                 extra->start,
                                                 signature->flags & RECORD_SIZED ? signature->bytes : -1,
                                                 part ? part->instance : -1,
                                                 trace_event_row(trace, rank, call),
                                                 rank,
                                                 signature->kind == KIND_TRANSFER_ARRIVAL};
}

static void read_rank(struct trace *trace, const struct rank_trace *rank, struct router *router)
{
    struct column order = {0};
    for (uint32_t i = 0; i < rank->extra_count; i++) {
        const struct extra *extra = &rank->extras[i];
        const struct trace_signature *signature = &extra->signature;
        if (signature->kind >= KIND_TRANSFER_SEND && signature->kind <= KIND_SHARED_MEMORY)
            *COLUMN_ADD(&order, struct sort_item) = (struct sort_item){extra->start, i};
        else if (signature->kind == KIND_LANE)
            TRACE_ADD(trace, DEVICE_LANE, device_lane) = (struct matched_device_lane){
                rank->rank, (int32_t)extra->thread, (int32_t)trace->site_functions[signature->site]};
        else if (signature->flags & RECORD_SIZED && extra->event != TRACE_NONE)
            TRACE_ADD(trace, EVENT_SIZE, event_size) = (struct matched_event_size){
                trace_event_row(trace, rank->rank, extra->event), signature->bytes};
    }
    if (!order.size)
        return;
    struct walk walk = {.rank = rank};
    column_zeros(&walk.bound, rank->part_count);
    for (uint32_t i = rank->part_count; i; i--)
        map_entry_of(&walk.starts, rank->parts[i - 1].event)->value = i;
    sort_items(&order);
    COLUMN_EACH(struct sort_item, item, &order) {
        follow(trace, &walk, &rank->extras[item->index], router);
    }
    map_clear(&walk.calls);
    map_clear(&walk.starts);
    map_clear(&walk.operations);
    column_free(&walk.bound);
    column_free(&order);
}

static void keep(void *context, struct column *records)
{
    column_append(context, records->data, records->size);
}

/* A transfer outside any recorded collective, such as one of MPI_Finalize, is paired and then dropped. */
static void add_pair(const struct trace *trace, const struct half *send, const struct half *arrival,
                     struct router *router)
{
    int64_t instance = send->instance >= 0 ? send->instance : arrival->instance;
    int64_t bytes = arrival->bytes >= 0 ? arrival->bytes : MAX(send->bytes, 0);
    if (instance >= 0)
        *ROUTER_ADD(router, trace->owners[send->rank], struct matched_transfer) = (struct matched_transfer){
            instance,    send->rank,    arrival->rank, bytes, send->time, MAX(arrival->time, send->time),
            send->event, arrival->event};
}

static void pair_halves(const struct trace *trace, struct column *halves, struct router *router)
{
    SORT_BY(halves, struct half, rank);
    SORT_BY(halves, struct half, time);
    SORT_BY(halves, struct half, is_arrival);
    SORT_BY(halves, struct half, envelope);
    const struct half *all = COLUMN_ROWS(halves, struct half);
    for (size_t first = 0, count = COLUMN_COUNT(halves, struct half), end = 0; first < count; first = end) {
        size_t sends = 0;
        for (; end < count && all[end].envelope == all[first].envelope; end++)
            sends += !all[end].is_arrival;
        for (size_t i = first; i < first + sends && i + sends < end; i++)
            add_pair(trace, &all[i], &all[i + sends], router);
    }
}

void transfers_match(struct trace *trace)
{
    if (!exchange_value(trace->lists[LIST_EXTRAS].size != 0, REDUCE_MOST))
        return;
    struct column halves = {0}, *transfers = &trace->tables[MATCHED_TRANSFER];
    struct router router = router_open(keep, NULL, &halves);
    EACH_RANK(rank, trace) {
        read_rank(trace, rank, &router);
    }
    router_close(&router);
    router = router_open(keep, NULL, transfers);
    pair_halves(trace, &halves, &router);
    router_close(&router);
    column_free(&halves);
    SORT_BY(transfers, struct matched_transfer, end);
    SORT_BY(transfers, struct matched_transfer, receiver);
    SORT_BY(transfers, struct matched_transfer, start);
    SORT_BY(transfers, struct matched_transfer, sender);
    SORT_BY(&trace->tables[MATCHED_EVENT_SIZE], struct matched_event_size, event);
}
