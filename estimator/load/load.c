#include "estimator/load/load.h"

#include <stdlib.h>

#include "analyses/parallel/router.h"
#include "analyses/support/tool.h"
#include "estimator/load/rows.h"

struct introduction {
    int32_t sender;
    uint32_t send, receive;
};

static void keep_text(struct trace *trace, const struct matched_schema *schema, void *row)
{
    for (const struct matched_column *column = schema->columns;
         column < schema->columns + schema->column_count; column++)
        if (column->type == VALUE_TEXT) {
            const char **text = &G_STRUCT_MEMBER(const char *, row, column->offset);
            *text = g_string_chunk_insert_const(trace->strings, *text);
        }
}

static bool copy_table(struct trace *trace, struct matched_reader *reader, enum matched_table table,
                       GError **error)
{
    const struct matched_schema *schema = &matched_schemas[table];
    char *rows = column_reset(&trace->tables[table], reader->counts[table] * schema->row_size);
    struct format_error cause;
    if (!matched_read(reader, table, MATCHED_ALL_COLUMNS, 0, reader->counts[table], rows, &cause))
        return tool_fail_format(error, &cause);
    for (size_t i = 0; i < reader->counts[table]; i++)
        keep_text(trace, schema, rows + i * schema->row_size);
    return true;
}

bool load_table(struct trace *trace, struct matched_reader *reader, enum matched_table table, GError **error)
{
    trace->tables[table].size = 0;
    return exchange_agree(process_self != 0 || copy_table(trace, reader, table, error), error);
}

static bool load_bins(struct trace *trace, struct matched_reader *reader, GError **error)
{
    struct format_error cause;
    const struct matched_size_bin *bins = matched_read_table(reader, MATCHED_SIZE_BIN, &cause);
    if (!bins)
        return tool_fail_format(error, &cause);
    for (size_t i = 0; i + 1 < MIN(reader->counts[MATCHED_SIZE_BIN], TRACE_MAX_BINS); i++)
        trace->bins.boundaries[trace->bins.count++] = bins[i].most;
    return true;
}

static bool load_names(struct trace *trace, struct matched_reader *reader, GError **error)
{
    static const enum matched_table tables[] = {MATCHED_NODE,     MATCHED_SETTING, MATCHED_COMMUNICATOR,
                                                MATCHED_FUNCTION, MATCHED_SITE,    MATCHED_COUNTER,
                                                MATCHED_STATISTIC};
    trace->summary = reader->summary;
    keep_text(trace, &matched_summary_schema, &trace->summary);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (!load_table(trace, reader, tables[i], error))
            return false;
    trace_share_names(trace);
    return exchange_agree(load_bins(trace, reader, error), error);
}

static void keep_receives(void *receives, struct column *records)
{
    column_append(receives, records->data, records->size);
}

static void deliver_receives(const struct trace *trace, struct loaded_ends *ends)
{
    const struct far_end *far = COLUMN_ROWS(&ends->far_ends, struct far_end);
    struct router router = router_open(keep_receives, NULL, &ends->receives);
    EACH_RANK(rank, trace)
        for (uint32_t i = 0; i < rank->send_count; i++, far++) {
            const struct end *send = &rank->sends[i];
            if (end_is_matched(send))
                *ROUTER_ADD(&router, trace->owners[send->peer], struct placed_end) =
                    (struct placed_end){{send->bytes, send->flags | END_ARRIVED, rank->rank, send->tag,
                                         send->comm, far->event, far->done, i},
                                        send->peer};
        }
    router_close(&router);
}

static int compare_origins(const void *one, const void *other)
{
    const struct end *first = one, *second = other;
    return first->peer != second->peer ? COMPARE(first->peer, second->peer)
                                       : COMPARE(first->partner, second->partner);
}

/* The receives that one call starts get an order that does not depend on the number of processes. */
static void order_ties(struct rank_trace *rank)
{
    for (uint32_t first = 0, next = 0; first < rank->receive_count; first = next) {
        while (next < rank->receive_count && rank->receives[next].event == rank->receives[first].event)
            next++;
        if (next - first > 1)
            qsort(rank->receives + first, next - first, sizeof *rank->receives, compare_origins);
    }
}

/* A counting sort by event. */
static void sort_receives(struct trace *trace, const struct column *receives)
{
    struct column column = {0};
    int64_t base = trace->first_events[trace->first_rank];
    uint32_t *places =
        column_zeros(&column, COLUMN_COUNT(&trace->lists[LIST_EVENTS], struct event) * sizeof *places);
    COLUMN_EACH(const struct placed_end, receive, receives)
        places[trace->first_events[receive->rank] - base + receive->end.event]++;
    EACH_RANK(rank, trace) {
        uint32_t *own = places + (trace->first_events[rank->rank] - base);
        for (uint32_t i = 0; i < rank->event_count; i++)
            own[i] = rank->receive_count += own[i];
    }
    column_reset(&trace->lists[LIST_RECEIVES],
                 COLUMN_COUNT(receives, struct placed_end) * sizeof(struct end));
    trace_index(trace);
    COLUMN_EACH(const struct placed_end, receive, receives)
        trace_rank(trace, receive->rank)
            ->receives[--places[trace->first_events[receive->rank] - base + receive->end.event]] =
            receive->end;
    column_free(&column);
    EACH_RANK(rank, trace)
        order_ties(rank);
}

static int compare_edges(const void *one, const void *other)
{
    const struct neighbour *first = one, *second = other;
    return first->comm != second->comm ? COMPARE(first->comm, second->comm)
                                       : COMPARE(first->source, second->source);
}

static void take_introductions(void *trace, struct column *records)
{
    COLUMN_EACH(const struct introduction, record, records)
        trace_rank(trace, record->sender)->sends[record->send].partner = record->receive;
}

static void introduce_receives(struct trace *trace)
{
    struct router router = router_open(take_introductions, NULL, trace);
    EACH_RANK(rank, trace)
        for (uint32_t i = 0; i < rank->receive_count; i++) {
            const struct end *receive = &rank->receives[i];
            if (end_is_matched(receive))
                *ROUTER_ADD(&router, trace->owners[receive->peer], struct introduction) =
                    (struct introduction){receive->peer, receive->partner, i};
        }
    router_close(&router);
}

static bool load_lists(struct trace *trace, struct matched_reader *reader, GError **error)
{
    struct loaded_ends ends = {0};
    bool good = exchange_agree(rows_load(trace, reader, &ends, error), error);
    if (good) {
        trace->instance_count = exchange_value(trace->instance_count, REDUCE_MOST);
        trace_index(trace);
        deliver_receives(trace, &ends);
        column_free(&ends.far_ends);
        sort_receives(trace, &ends.receives);
        introduce_receives(trace);
        EACH_RANK(rank, trace)
            qsort(rank->neighbours, rank->neighbour_count, sizeof *rank->neighbours, compare_edges);
    }
    column_free(&ends.far_ends);
    column_free(&ends.receives);
    return good;
}

static bool can_be_estimated(const struct matched_reader *reader, GError **error)
{
    if (*reader->summary.extract)
        return tool_fail(error, "%s: this is an extract, and an estimate needs the whole run", reader->path);
    if (!reader->counts[MATCHED_EVENT] || !reader->counts[MATCHED_SPAN])
        return tool_fail(error, "%s: it has no events to re-time; trace the run with more than statistics",
                         reader->path);
    for (size_t rank = 0; rank < reader->counts[MATCHED_RANK]; rank++) {
        const struct matched_rank *row = &reader->ranks[rank];
        if (MAX(row->event_count, MAX(row->message_count, row->collective_count)) >= MAX_RANK_ROWS)
            return tool_fail(error, "%s: rank %zu has more than %u rows", reader->path, rank, MAX_RANK_ROWS);
    }
    return true;
}

struct trace *load_matched(struct matched_reader *reader, GError **error)
{
    if (!can_be_estimated(reader, error))
        return NULL;
    int32_t size = (int32_t)reader->counts[MATCHED_RANK];
    g_autofree int64_t *weights = g_new(int64_t, size);
    for (int32_t rank = 0; rank < size; rank++)
        weights[rank] = reader->ranks[rank].event_count;
    struct trace *trace = trace_new(size, weights);
    /* The spans of an unfinished run are already cut, and must not be cut again at their new times. */
    for (int32_t rank = 0; rank < size; rank++) {
        trace->nodes[rank] = reader->ranks[rank].node;
        trace->endings[rank] = trace->nodes[rank] < 0 ? ENDING_MISSING : ENDING_FINALIZE;
    }
    EACH_RANK(rank, trace)
        rank->row = reader->ranks[rank->rank];
    if (load_names(trace, reader, error) && load_lists(trace, reader, error))
        return trace;
    trace_free(trace);
    return NULL;
}
