#include "analyses/overview_write.h"

#include "analyses/overview.h"
#include "analyses/parallel/router.h"
#include "analyses/support/sort.h"

static uint32_t receiving_event(const struct end *receive)
{
    return receive->done != TRACE_NONE ? receive->done : receive->event;
}

struct notice {
    int32_t receiver;
    uint32_t receive;
    int64_t message;
};

struct noticeboard {
    const struct trace *trace;
    struct column messages; /* for each receive of this process, its row of /messages plus 1, or 0 */
    size_t count;
};

static int64_t *messages_of(const struct noticeboard *board, const struct rank_trace *rank)
{
    return COLUMN_ROWS(&board->messages, int64_t) +
           (rank->receives - COLUMN_ROWS(&board->trace->lists[LIST_RECEIVES], struct end));
}

static void take_notices(void *context, struct column *records)
{
    struct noticeboard *board = context;
    COLUMN_EACH(const struct notice, notice, records)
        messages_of(board, trace_rank(board->trace, notice->receiver))[notice->receive] = notice->message + 1;
    board->count += COLUMN_COUNT(records, struct notice);
}

/* Only a sender knows the row of its message. */
static void notify_receivers(struct noticeboard *board)
{
    const struct trace *trace = board->trace;
    int64_t row = trace->rank_count ? trace->ranks[0].row.first_message : 0;
    column_zeros(&board->messages, COLUMN_COUNT(&trace->lists[LIST_RECEIVES], struct end) * sizeof(int64_t));
    struct router router = router_open(take_notices, NULL, board);
    EACH_RANK(rank, trace)
        for (const struct end *send = rank->sends; send < rank->sends + rank->send_count; send++)
            if (end_is_matched(send))
                *ROUTER_ADD(&router, trace->owners[send->peer], struct notice) =
                    (struct notice){send->peer, send->partner, row++};
    router_close(&router);
}

static void list_arrivals(const struct noticeboard *board, const struct rank_trace *rank, struct column *rows)
{
    bool sorted = true;
    int64_t previous = -1;
    rows->size = 0;
    for (uint32_t i = 0; i < rank->receive_count; i++) {
        int64_t message = messages_of(board, rank)[i] - 1;
        if (message < 0)
            continue;
        int64_t event = trace_event_row(board->trace, rank->rank, receiving_event(&rank->receives[i]));
        *COLUMN_ADD(rows, struct matched_arrival) = (struct matched_arrival){event, message};
        sorted = sorted && event >= previous;
        previous = event;
    }
    if (!sorted)
        SORT_BY(rows, struct matched_arrival, event);
}

static void write_arrivals(const struct trace *trace, struct matched_writer *writer)
{
    struct noticeboard board = {.trace = trace};
    struct column rows = {0};
    notify_receivers(&board);
    matched_begin(writer, MATCHED_ARRIVAL, board.count, true);
    EACH_RANK(rank, trace) {
        list_arrivals(&board, rank, &rows);
        matched_append(writer, rows.data, COLUMN_COUNT(&rows, struct matched_arrival));
    }
    matched_end(writer);
    column_free(&rows);
    column_free(&board.messages);
}

static void add_events(struct overview *overview, const struct trace *trace, const struct rank_trace *rank)
{
    struct matched_event rows[OVERVIEW_LEAF + 1];
    for (uint32_t first = 0; first < rank->event_count; first += OVERVIEW_LEAF) {
        uint32_t count = MIN(OVERVIEW_LEAF + 1, rank->event_count - first);
        for (uint32_t i = 0; i < count; i++) {
            const struct event *event = &rank->events[first + i];
            rows[i] = (struct matched_event){.start = event->start,
                                             .duration = event->end - event->start,
                                             .function = (int32_t)trace->site_functions[event->site],
                                             .site = (int32_t)event->site,
                                             .thread = event->thread,
                                             .wait = rank->waits ? rank->waits[first + i] : 0};
        }
        overview_add_leaf(overview, rows);
    }
}

static void add_rank(struct overview *overview, const struct trace *trace, const struct rank_trace *rank)
{
    int64_t first = trace->first_events[rank->rank];
    overview_begin_rank(overview, first, rank->event_count);
    add_events(overview, trace, rank);
    for (uint32_t i = 0; i < rank->send_count; i++)
        if (end_is_matched(&rank->sends[i]))
            overview_add_sent(overview, first + rank->sends[i].event, rank->arrivals[i].end);
    for (uint32_t i = 0; i < rank->receive_count; i++)
        if (end_is_matched(&rank->receives[i]) && !(rank->receives[i].flags & END_PEEK))
            overview_add_received(overview, first + receiving_event(&rank->receives[i]), rank->departures[i]);
    for (uint32_t i = 0; i < rank->reading_count; i++) {
        const struct reading *reading = &rank->readings[i];
        overview_add_counter(overview, &(struct matched_counter_value){first + reading->event,
                                                                       (int32_t)reading->counter,
                                                                       reading->before, reading->inside});
    }
    overview_end_rank(overview);
}

static void write_rows(struct matched_writer *writer, enum matched_table table, const struct column *rows)
{
    matched_write(writer, table, rows->data, rows->size / matched_schemas[table].row_size);
}

static void write_pyramid(const struct trace *trace, struct matched_writer *writer)
{
    g_autofree uint8_t *layers = g_malloc(trace->function_count + 1);
    for (uint32_t i = 0; i < trace->function_count; i++)
        layers[i] = overview_layer_named(trace_layer_names[trace->function_layers[i]]);
    struct overview *overview = overview_new(layers, trace->function_count, trace->counter_count);
    EACH_RANK(rank, trace)
        add_rank(overview, trace, rank);
    int64_t first_share =
        exchange_sum_before((int64_t)COLUMN_COUNT(&overview->shares, struct matched_view_share));
    int64_t first_open =
        exchange_sum_before((int64_t)COLUMN_COUNT(&overview->open_calls, struct matched_view_call));
    COLUMN_EACH(struct matched_view_bin, bin, &overview->bins) {
        bin->first_share += first_share;
        bin->first_open += first_open;
    }
    write_rows(writer, MATCHED_VIEW_BIN, &overview->bins);
    write_rows(writer, MATCHED_VIEW_SHARE, &overview->shares);
    write_rows(writer, MATCHED_VIEW_CALL, &overview->open_calls);
    write_rows(writer, MATCHED_VIEW_COUNTER, &overview->counters);
    overview_free(overview);
}

void overview_write(const struct trace *trace, struct matched_writer *writer, bool pyramid)
{
    write_arrivals(trace, writer);
    if (pyramid)
        write_pyramid(trace, writer);
}
