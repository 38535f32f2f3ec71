#include "analyses/trace.h"

#include <math.h>

static void deal_ranks(struct trace *trace, const int64_t *weights)
{
    double total = 0, before = 0;
    for (int32_t rank = 0; rank < trace->size; rank++)
        total += (double)weights[rank] + 1;
    for (int32_t rank = 0; rank < trace->size; rank++) {
        double weight = (double)weights[rank] + 1;
        int32_t owner = MIN((int32_t)((before + weight / 2) / total * process_count), process_count - 1);
        trace->owners[rank] = owner;
        trace->first_rank += owner < process_self;
        trace->rank_count += owner == process_self;
        before += weight;
    }
}

struct trace *trace_new(int32_t size, const int64_t *weights)
{
    struct trace *trace = g_new0(struct trace, 1);
    trace->size = size;
    trace->owners = g_new0(int32_t, size);
    trace->nodes = g_new0(int32_t, size);
    trace->endings = g_new0(uint8_t, size);
    trace->first_events = g_new0(int64_t, (size_t)size + 1);
    trace->strings = g_string_chunk_new(4096);
    struct matched_summary *summary = &trace->summary;
    summary->format_version = MATCHED_FORMAT_VERSION;
    summary->load_balance = summary->communication_efficiency = NAN;
    summary->serialisation_efficiency = summary->transfer_efficiency = NAN;
    deal_ranks(trace, weights);
    trace->ranks = g_new0(struct rank_trace, (size_t)trace->rank_count + 1);
    for (int32_t i = 0; i < trace->rank_count; i++)
        trace->ranks[i].rank = trace->first_rank + i;
    return trace;
}

void trace_free(struct trace *trace)
{
    if (!trace)
        return;
    for (int list = 0; list < LIST_COUNT; list++)
        column_free(&trace->lists[list]);
    for (int table = 0; table < MATCHED_TABLES_COUNT; table++)
        column_free(&trace->tables[table]);
    column_free(&trace->arrivals);
    column_free(&trace->postings);
    column_free(&trace->departures);
    column_free(&trace->waits);
    column_free(&trace->causes);
    column_free(&trace->path);
    g_string_chunk_free(trace->strings);
    void *arrays[] = {trace->owners,          trace->nodes,          trace->endings,
                      trace->first_events,    trace->site_functions, trace->site_layers,
                      trace->function_layers, trace->comm_sizes,     trace->ranks};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_free(arrays[i]);
    g_free(trace);
}

void trace_index(struct trace *trace)
{
    size_t used[LIST_COUNT] = {0};
    for (int list = 0; list < LIST_COUNT; list++)
        column_reserve(&trace->lists[list], 0);
    memset(trace->first_events, 0, ((size_t)trace->size + 1) * sizeof *trace->first_events);
    EACH_RANK(rank, trace) {
#define POINT(ID, type, name, count) \
    rank->name = COLUMN_ROWS(&trace->lists[LIST_##ID], struct type) + used[LIST_##ID]; \
    used[LIST_##ID] += rank->count;
        RANK_LISTS(POINT)
        trace->first_events[rank->rank + 1] = rank->event_count;
    }
    exchange_reduce(trace->first_events, (size_t)trace->size + 1, REDUCE_SUM);
    for (int32_t rank = 0; rank < trace->size; rank++)
        trace->first_events[rank + 1] += trace->first_events[rank];
}

/* Gives all processes the values of process 0, as an array that the caller frees. */
static void *share(struct column *values, size_t size, uint32_t *count)
{
    exchange_broadcast(values, 0);
    *count = (uint32_t)(values->size / size);
    column_reserve(values, 0);
    void *array = g_memdup2(values->data, values->size + 1);
    column_free(values);
    return array;
}

void trace_share_names(struct trace *trace)
{
    struct column values = {0};
    COLUMN_EACH(const struct matched_function, function, &trace->tables[MATCHED_FUNCTION])
        *COLUMN_ADD(&values, uint8_t) = (uint8_t)trace_layer_named(function->layer);
    trace->function_layers = share(&values, sizeof(uint8_t), &trace->function_count);
    COLUMN_EACH(const struct matched_site, site, &trace->tables[MATCHED_SITE])
        *COLUMN_ADD(&values, uint32_t) = (uint32_t)site->function;
    trace->site_functions = share(&values, sizeof(uint32_t), &trace->site_count);
    COLUMN_EACH(const struct matched_communicator, comm, &trace->tables[MATCHED_COMMUNICATOR])
        *COLUMN_ADD(&values, int32_t) = comm->size;
    trace->comm_sizes = share(&values, sizeof(int32_t), &trace->comm_count);
    size_t counters = COLUMN_COUNT(&trace->tables[MATCHED_COUNTER], struct matched_counter);
    trace->counter_count = (uint32_t)exchange_value((int64_t)counters, REDUCE_SUM);

    trace->site_layers = g_new(uint8_t, (size_t)trace->site_count + 1);
    for (uint32_t site = 0; site < trace->site_count; site++) {
        uint32_t function = trace->site_functions[site];
        trace->site_layers[site] = function == TRACE_NONE ? LAYER_USER : trace->function_layers[function];
    }
}

bool trace_is_finished(const struct trace *trace)
{
    bool finished = true;
    EACH_RANK(rank, trace)
        finished &= !rank->event_count || rank->row.complete;
    return exchange_value(finished, REDUCE_LEAST);
}

uint32_t rank_events_before(const struct rank_trace *rank, int64_t time)
{
    uint32_t low = 0, high = rank->event_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (rank->events[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
