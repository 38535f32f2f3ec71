#include "estimator/load/rows.h"

#include "analyses/support/sort.h"
#include "analyses/support/tool.h"

#define STRIP_ROWS 8192
#define MAX_BYTES (INT64_C(1) << 52)
#define MAX_THREADS (1 << 24)

struct loader {
    struct trace *trace;
    struct matched_reader *reader;
    struct loaded_ends *ends;
    struct rank_trace *rank; /* of the last row */
    int64_t last_key;        /* what the rows are sorted by */
    int64_t instance_limit;
    struct column lost_sends; /* placed_end */
    size_t next_lost;
};

/* Returns false if the row is out of order or of range. */
typedef bool row_handler(struct loader *loader, const void *row);

/* A row of /events as one of that rank's, or TRACE_NONE if it is not. */
static uint32_t event_of(const struct loader *loader, int32_t rank, int64_t row)
{
    const struct matched_rank *owner = &loader->reader->ranks[rank];
    return (uint64_t)(row - owner->first_event) < (uint64_t)owner->event_count
               ? (uint32_t)(row - owner->first_event)
               : TRACE_NONE;
}

static bool take_calls(const struct loader *loader, int32_t rank, int64_t row, int64_t done_row,
                       struct far_end *calls)
{
    *calls = (struct far_end){event_of(loader, rank, row), event_of(loader, rank, done_row)};
    return calls->event != TRACE_NONE && (calls->done != TRACE_NONE || done_row < 0);
}

static bool is_size(int64_t bytes)
{
    return bytes >= 0 && bytes < MAX_BYTES;
}

static bool ascends(struct loader *loader, int64_t key)
{
    bool good = key >= loader->last_key;
    loader->last_key = key;
    return good;
}

static bool move_to_rank(struct loader *loader, int32_t rank)
{
    const struct trace *trace = loader->trace;
    if (rank < loader->rank->rank || rank >= trace->first_rank + trace->rank_count)
        return false;
    loader->last_key = rank == loader->rank->rank ? loader->last_key : 0;
    loader->rank = trace_rank(trace, rank);
    return true;
}

/* The event within the rank that it belongs to, or TRACE_NONE. */
static uint32_t move_to_event(struct loader *loader, int64_t row)
{
    while (row >= loader->rank->row.first_event + loader->rank->row.event_count)
        if (!move_to_rank(loader, loader->rank->rank + 1))
            return TRACE_NONE;
    return ascends(loader, row) ? event_of(loader, loader->rank->rank, row) : TRACE_NONE;
}

#define ADD(LIST, type, count) \
    (loader->rank->count++, COLUMN_ADD(&loader->trace->lists[LIST_##LIST], struct type))

static inline bool take_event(struct loader *loader, const void *data)
{
    const struct matched_event *row = data;
    while (loader->rank->event_count == loader->rank->row.event_count)
        move_to_rank(loader, loader->rank->rank + 1);
    *ADD(EVENTS, event, event_count) =
        (struct event){row->start, row->start + row->duration, (uint32_t)row->site, (uint32_t)row->thread, 0};
    return ascends(loader, row->start) && row->duration >= 0 && (uint32_t)row->thread < MAX_THREADS &&
           row->site >= 0 && loader->trace->site_functions[row->site] != TRACE_NONE;
}

/* Puts in the unmatched sends up to this event. */
static void merge_lost_sends(struct loader *loader, int64_t event_row)
{
    const struct placed_end *lost = COLUMN_ROWS(&loader->lost_sends, struct placed_end);
    for (; loader->next_lost < COLUMN_COUNT(&loader->lost_sends, struct placed_end); loader->next_lost++) {
        const struct placed_end *send = &lost[loader->next_lost];
        if (loader->reader->ranks[send->rank].first_event + send->end.event > event_row)
            return;
        trace_rank(loader->trace, send->rank)->send_count++;
        *COLUMN_ADD(&loader->trace->lists[LIST_SENDS], struct end) = send->end;
        *COLUMN_ADD(&loader->ends->far_ends, struct far_end) = (struct far_end){TRACE_NONE, TRACE_NONE};
    }
}

static inline bool take_message(struct loader *loader, const void *data)
{
    const struct matched_message *row = data;
    struct far_end near, far;
    if (move_to_event(loader, row->send_event) == TRACE_NONE || row->receiver < 0 || row->comm < 0 ||
        !is_size(row->bytes) ||
        !take_calls(loader, loader->rank->rank, row->send_event, row->send_done_event, &near) ||
        !take_calls(loader, row->receiver, row->recv_event, row->recv_done_event, &far))
        return false;
    merge_lost_sends(loader, row->send_event);
    unsigned flags = (row->mode & (END_BUFFERED | END_SYNCHRONOUS)) | (row->ambiguous ? END_AMBIGUOUS : 0);
    *ADD(SENDS, end, send_count) = (struct end){(uint64_t)row->bytes, flags,      row->receiver, row->tag,
                                                (uint32_t)row->comm,  near.event, near.done,     0};
    *COLUMN_ADD(&loader->ends->far_ends, struct far_end) = far;
    return true;
}

/* The file does not say which call completed an unmatched end. */
static bool take_unmatched(struct loader *loader, const void *data)
{
    const struct matched_unmatched *row = data;
    if (!move_to_rank(loader, row->rank))
        return false;
    bool sends = strcmp(row->kind, "send") == 0;
    bool arrived = !sends && (strcmp(row->reason, "filtered") == 0 || strcmp(row->reason, "untraced") == 0);
    struct end end = {(uint64_t)row->bytes,
                      arrived ? END_ARRIVED : 0,
                      row->peer,
                      row->tag,
                      (uint32_t)MAX(row->comm, 0),
                      event_of(loader, row->rank, row->event),
                      TRACE_NONE,
                      TRACE_NONE};
    *COLUMN_ADD(sends ? &loader->lost_sends : &loader->ends->receives, struct placed_end) =
        (struct placed_end){end, row->rank};
    return end.event != TRACE_NONE && is_size(row->bytes) && (!sends || ascends(loader, row->event));
}

static bool take_part(struct loader *loader, const void *data)
{
    const struct matched_collective *row = data;
    struct far_end calls;
    if (move_to_event(loader, row->event) == TRACE_NONE ||
        !take_calls(loader, loader->rank->rank, row->event, row->done_event, &calls))
        return false;
    loader->trace->instance_count = MAX(loader->trace->instance_count, row->instance + 1);
    *ADD(PARTS, part, part_count) = (struct part){row->bytes_sent,
                                                  row->bytes_received,
                                                  row->instance,
                                                  (uint32_t)row->comm,
                                                  calls.event,
                                                  calls.done,
                                                  row->root,
                                                  row->position,
                                                  (uint8_t)(KIND_BARRIER + row->pattern),
                                                  (uint8_t)row->side,
                                                  0};
    return row->instance >= 0 && row->instance < loader->instance_limit && row->comm >= 0 &&
           is_size(row->bytes_sent) && is_size(row->bytes_received) && row->position >= 0 &&
           row->position < TRACE_MAX_RANKS && row->pattern >= 0 &&
           row->pattern <= KIND_NEIGHBOURS - KIND_BARRIER && row->side >= 0 && row->side <= 2;
}

static bool take_poll(struct loader *loader, const void *data)
{
    const struct matched_poll *row = data;
    uint32_t event = move_to_event(loader, row->event);
    if (event == TRACE_NONE || row->site < 0)
        return false;
    int64_t first = loader->trace->ranks[0].row.first_event;
    COLUMN_ROWS(&loader->trace->lists[LIST_EVENTS], struct event)[row->event - first].flags |= EVENT_POLLS;
    *ADD(POLLS, poll, poll_count) = (struct poll){event, (uint32_t)row->site, row->count, row->time};
    return row->count > 0 && row->time >= 0 && loader->trace->site_functions[row->site] != TRACE_NONE;
}

static bool take_reading(struct loader *loader, const void *data)
{
    const struct matched_counter_value *row = data;
    uint32_t event = move_to_event(loader, row->event);
    *ADD(READINGS, reading, reading_count) =
        (struct reading){event, (uint32_t)row->counter, row->before, row->inside};
    return event != TRACE_NONE && row->counter >= 0;
}

static bool take_volume(struct loader *loader, const struct matched_one_sided *row, enum record_kind kind)
{
    uint32_t event = move_to_event(loader, row->event);
    *ADD(VOLUMES, volume, volume_count) =
        (struct volume){event, (uint32_t)row->comm, row->target, kind, row->bytes_sent, row->bytes_received};
    return event != TRACE_NONE && is_size(row->bytes_sent) && is_size(row->bytes_received);
}

static bool take_one_sided(struct loader *loader, const void *row)
{
    return take_volume(loader, row, KIND_ONE_SIDED);
}

static bool take_io(struct loader *loader, const void *data)
{
    struct matched_one_sided row; /* the two have the same columns */
    memcpy(&row, data, sizeof row);
    return take_volume(loader, &row, KIND_FILE);
}

static bool take_span(struct loader *loader, const void *data)
{
    const struct matched_span *row = data;
    if (!move_to_rank(loader, row->rank))
        return false;
    *ADD(SPANS, span, span_count) = (struct span){row->start, row->end};
    return ascends(loader, row->start) && ascends(loader, row->end);
}

static bool take_neighbour(struct loader *loader, const void *data)
{
    const struct matched_neighbour *row = data;
    if (!move_to_rank(loader, row->rank))
        return false;
    if (row->source >= 0)
        *ADD(NEIGHBOURS, neighbour, neighbour_count) = (struct neighbour){(uint32_t)row->comm, row->source};
    return row->comm >= 0;
}

struct range {
    int64_t first, end;
};

/* Inlined, so that the handlers of the large tables are too. */
__attribute__((always_inline)) static inline bool read_range(struct loader *loader, enum matched_table table,
                                                             uint32_t columns, struct range range,
                                                             row_handler *handle, GError **error)
{
    size_t size = matched_schemas[table].row_size;
    g_autofree char *rows = g_malloc(STRIP_ROWS * size);
    struct format_error cause;
    loader->rank = loader->trace->ranks;
    loader->last_key = 0;
    for (int64_t first = range.first; first < range.end; first += STRIP_ROWS) {
        size_t count = (size_t)MIN(range.end - first, STRIP_ROWS);
        if (!matched_read(loader->reader, table, columns, (size_t)first, count, rows, &cause))
            return tool_fail_format(error, &cause);
        for (size_t i = 0; i < count; i++)
            if (!handle(loader, rows + i * size))
                return tool_fail(error, "%s: the file is damaged: row %zu of /%s is out of order or of range",
                                 loader->reader->path, (size_t)first + i, matched_schemas[table].name);
    }
    return true;
}

/* The first row whose column is at least `key`. The file's first and last ranks take all before and after. */
static bool find_row(const struct loader *loader, enum matched_table table, size_t offset, int32_t rank,
                     int64_t *found, GError **error)
{
    const struct matched_reader *reader = loader->reader;
    uint32_t bit = matched_column_bit(table, offset);
    const struct matched_column *column = &matched_schemas[table].columns[g_bit_nth_lsf(bit, -1)];
    int64_t end = rank ? (int64_t)reader->counts[table] : 0, first = rank < loader->trace->size ? 0 : end;
    g_autofree void *row = g_malloc(matched_schemas[table].row_size);
    struct format_error cause;
    while (first < end) {
        int64_t middle = first + (end - first) / 2;
        if (!matched_read(loader->reader, table, bit, (size_t)middle, 1, row, &cause))
            return tool_fail_format(error, &cause);
        if (matched_integer(column, row) <
            (column->target == MATCHED_RANK ? rank : reader->ranks[rank].first_event))
            first = middle + 1;
        else
            end = middle;
    }
    *found = first;
    return true;
}

/* A table that is sorted by the column at `offset`, which names a rank or an event. */
static bool read_sorted(struct loader *loader, enum matched_table table, size_t offset, row_handler *handle,
                        GError **error)
{
    const struct trace *trace = loader->trace;
    struct range range;
    return find_row(loader, table, offset, trace->first_rank, &range.first, error) &&
           find_row(loader, table, offset, trace->first_rank + trace->rank_count, &range.end, error) &&
           read_range(loader, table, MATCHED_ALL_COLUMNS, range, handle, error);
}

#define READ_SORTED(ID, row, key, handle) \
    read_sorted(loader, MATCHED_##ID, offsetof(struct matched_##row, key), handle, error)

/* The one-sided rows and the file rows are one list. */
static bool read_volumes(struct loader *loader, GError **error)
{
    struct trace *trace = loader->trace;
    struct column order = {0};
    bool good = true;
    for (int pass = 0; good && pass < 2; pass++) {
        g_autofree uint32_t *before = g_new(uint32_t, trace->rank_count);
        EACH_RANK(rank, trace)
            before[rank - trace->ranks] = rank->volume_count;
        good = pass ? READ_SORTED(IO, io, event, take_io)
                    : READ_SORTED(ONE_SIDED, one_sided, event, take_one_sided);
        EACH_RANK(rank, trace)
            for (uint32_t i = before[rank - trace->ranks]; i < rank->volume_count; i++) {
                size_t index = COLUMN_COUNT(&order, struct sort_item);
                uint32_t event = COLUMN_ROWS(&trace->lists[LIST_VOLUMES], struct volume)[index].event;
                *COLUMN_ADD(&order, struct sort_item) =
                    (struct sort_item){rank->row.first_event + event, index};
            }
    }
    sort_items(&order);
    sort_arrange(trace->lists[LIST_VOLUMES].data, sizeof(struct volume), &order);
    column_free(&order);
    return good;
}

static bool read_large_tables(struct loader *loader, GError **error)
{
    struct trace *trace = loader->trace;
    const struct matched_rank *first = &trace->ranks[0].row, *last = &trace->ranks[trace->rank_count - 1].row;
    struct range events = {first->first_event, last->first_event + last->event_count};
    struct range messages = {first->first_message, last->first_message + last->message_count};
    struct range parts = {first->first_collective, last->first_collective + last->collective_count};
    size_t sends =
        (size_t)(messages.end - messages.first) + COLUMN_COUNT(&loader->lost_sends, struct placed_end);
    column_reserve(&trace->lists[LIST_EVENTS], (size_t)(events.end - events.first) * sizeof(struct event));
    column_reserve(&trace->lists[LIST_SENDS], sends * sizeof(struct end));
    column_reserve(&loader->ends->far_ends, sends * sizeof(struct far_end));
    uint32_t event_columns = MATCHED_COLUMN(EVENT, event, start) | MATCHED_COLUMN(EVENT, event, duration) |
                             MATCHED_COLUMN(EVENT, event, site) | MATCHED_COLUMN(EVENT, event, thread);
    uint32_t derived = MATCHED_COLUMN(MESSAGE, message, sender) | MATCHED_COLUMN(MESSAGE, message, start) |
                       MATCHED_COLUMN(MESSAGE, message, end);
    bool good = read_range(loader, MATCHED_EVENT, event_columns, events, take_event, error) &&
                read_range(loader, MATCHED_MESSAGE, ~derived, messages, take_message, error);
    merge_lost_sends(loader, INT64_MAX);
    return good && read_range(loader, MATCHED_COLLECTIVE, MATCHED_ALL_COLUMNS, parts, take_part, error);
}

static bool read_all(struct loader *loader, GError **error)
{
    return READ_SORTED(UNMATCHED, unmatched, rank, take_unmatched) && read_large_tables(loader, error) &&
           READ_SORTED(POLL, poll, event, take_poll) &&
           READ_SORTED(COUNTER_VALUE, counter_value, event, take_reading) && read_volumes(loader, error) &&
           READ_SORTED(SPAN, span, rank, take_span) &&
           READ_SORTED(NEIGHBOUR, neighbour, rank, take_neighbour);
}

bool rows_load(struct trace *trace, struct matched_reader *reader, struct loaded_ends *ends, GError **error)
{
    /* Collectives that were filtered out leave gaps in the numbers, but a number sizes a table. */
    struct loader loader = {trace, reader, ends,
                            .instance_limit = (int64_t)reader->counts[MATCHED_COLLECTIVE] * 1024 + (1 << 26)};
    bool good = !trace->rank_count || read_all(&loader, error);
    column_free(&loader.lost_sends);
    return good;
}
