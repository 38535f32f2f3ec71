#include "analyses/overview_write.h"

#include "analyses/overview.h"
#include "analyses/parallel/router.h"
#include "analyses/support/sort.h"

#define ARRIVAL_STRIP 512

static uint32_t receiving_event(const struct end *receive)
{
    return receive->done != TRACE_NONE ? receive->done : receive->event;
}

static bool is_arrival(const struct end *receive)
{
    return end_is_matched(receive) && !(receive->flags & END_PEEK);
}

/* A receive knows its partner's number among the peer's sends. That gives the row of /messages, less the
 * unmatched sends before it, of which only the sender knows. So it sends a notice if there are any. */
struct notice {
    int32_t receiver;
    uint32_t receive, unmatched;
};

struct noticeboard {
    const struct trace *trace;
    int64_t *first_messages; /* by rank */
    struct column unmatched; /* for each receive of this process, as a uint32_t; empty without notices */
};

static size_t receive_number(const struct trace *trace, const struct end *receive)
{
    return receive - COLUMN_ROWS(&trace->lists[LIST_RECEIVES], struct end);
}

static void take_notices(void *context, struct column *records)
{
    struct noticeboard *board = context;
    const struct trace *trace = board->trace;
    if (records->size && !board->unmatched.size)
        column_zeros(&board->unmatched,
                     COLUMN_COUNT(&trace->lists[LIST_RECEIVES], struct end) * sizeof(uint32_t));
    COLUMN_EACH(const struct notice, notice, records) {
        const struct end *receive = &trace_rank(trace, notice->receiver)->receives[notice->receive];
        COLUMN_ROWS(&board->unmatched, uint32_t)[receive_number(trace, receive)] = notice->unmatched;
    }
}

static void notify_receivers(struct noticeboard *board)
{
    const struct trace *trace = board->trace;
    struct router router = router_open(take_notices, NULL, board);
    EACH_RANK(rank, trace) {
        board->first_messages[rank->rank] = rank->row.first_message;
        if (rank->row.message_count == rank->send_count)
            continue;
        uint32_t unmatched = 0;
        for (const struct end *send = rank->sends; send < rank->sends + rank->send_count; send++)
            if (!end_is_matched(send))
                unmatched++;
            else if (unmatched)
                *ROUTER_ADD(&router, trace->owners[send->peer], struct notice) =
                    (struct notice){send->peer, send->partner, unmatched};
    }
    router_close(&router);
    exchange_reduce(board->first_messages, (size_t)trace->size, REDUCE_SUM);
}

static struct matched_arrival arrival_of(const struct noticeboard *board, const struct rank_trace *rank,
                                         const struct end *receive)
{
    const uint32_t *unmatched = COLUMN_ROWS(&board->unmatched, uint32_t);
    return (struct matched_arrival){trace_event_row(board->trace, rank->rank, receiving_event(receive)),
                                    board->first_messages[receive->peer] + receive->partner -
                                        (unmatched ? unmatched[receive_number(board->trace, receive)] : 0)};
}

/* What the pass for the reaches learns of the receives. */
struct census {
    size_t arrivals;
    bool unsorted; /* some rank's are not in the order of their receiving events */
};

/* Rows that need no sorting are written a few at a time, from the cache. */
static void write_arrivals(const struct trace *trace, struct census census, struct matched_writer *writer)
{
    struct noticeboard board = {.trace = trace, .first_messages = g_new0(int64_t, trace->size)};
    struct column rows = {0};
    notify_receivers(&board);
    matched_begin(writer, MATCHED_ARRIVAL, census.arrivals, true);
    EACH_RANK(rank, trace)
        for (uint32_t first = 0, last; first < rank->receive_count; first = last) {
            last = census.unsorted ? rank->receive_count : MIN(first + ARRIVAL_STRIP, rank->receive_count);
            rows.size = 0;
            for (const struct end *receive = rank->receives + first; receive < rank->receives + last;
                 receive++)
                if (is_arrival(receive))
                    *COLUMN_ADD(&rows, struct matched_arrival) = arrival_of(&board, rank, receive);
            if (census.unsorted)
                SORT_BY(&rows, struct matched_arrival, event);
            matched_append(writer, rows.data, COLUMN_COUNT(&rows, struct matched_arrival));
        }
    matched_end(writer);
    column_free(&rows);
    column_free(&board.unmatched);
    g_free(board.first_messages);
}

static void add_reaches(struct column *reaches, const struct rank_trace *rank, struct census *census)
{
    struct overview_reach *leaves = overview_add_reaches(reaches, rank->event_count);
    for (uint32_t i = 0; i < rank->send_count; i++)
        if (end_is_matched(&rank->sends[i]))
            overview_reach_sent(leaves, rank->sends[i].event, rank->arrivals[i].end);
    for (uint32_t i = 0, previous = 0; i < rank->receive_count; i++) {
        if (!is_arrival(&rank->receives[i]))
            continue;
        uint32_t event = receiving_event(&rank->receives[i]);
        overview_reach_received(leaves, event, rank->departures[i]);
        census->arrivals++;
        census->unsorted |= event < previous;
        previous = event;
    }
}

struct column overview_write_arrivals(const struct trace *trace, struct matched_writer *writer)
{
    struct census census = {0};
    struct column reaches = {0};
    EACH_RANK(rank, trace)
        add_reaches(&reaches, rank, &census);
    write_arrivals(trace, census, writer);
    return reaches;
}

/* Moves `reach` past the rank's leaves. */
static void add_leaves(struct overview *overview, const struct trace *trace, const struct rank_trace *rank,
                       const struct overview_reach **reach)
{
    struct matched_event rows[OVERVIEW_LEAF + 1];
    for (uint32_t first = 0; first < rank->event_count; first += OVERVIEW_LEAF) {
        uint32_t count = MIN(OVERVIEW_LEAF + 1, rank->event_count - first);
        for (uint32_t i = 0; i < count; i++) {
            const struct event *event = &rank->events[first + i];
            __builtin_prefetch(&rank->events[MIN(first + i + OVERVIEW_LEAF, rank->event_count)]);
            rows[i] = (struct matched_event){.start = event->start,
                                             .duration = event->end - event->start,
                                             .function = (int32_t)trace->site_functions[event->site],
                                             .site = (int32_t)event->site,
                                             .thread = event->thread,
                                             .wait = rank->waits ? rank->waits[first + i] : 0};
        }
        overview_add_leaf(overview, rows, *(*reach)++);
    }
}

static void add_rank(struct overview *overview, const struct trace *trace, const struct rank_trace *rank,
                     const struct overview_reach **reach)
{
    int64_t first = trace->first_events[rank->rank];
    overview_begin_rank(overview, first, rank->event_count);
    add_leaves(overview, trace, rank, reach);
    for (uint32_t i = 0; i < rank->reading_count; i++) {
        const struct reading *reading = &rank->readings[i];
        overview_add_counter(overview, &(struct matched_counter_value){first + reading->event,
                                                                       (int32_t)reading->counter,
                                                                       reading->before, reading->inside});
    }
    overview_end_rank(overview);
}

static void write_rows(struct matched_writer *writer, enum matched_table table, struct column *rows)
{
    matched_write(writer, table, rows->data, rows->size / matched_schemas[table].row_size);
    column_free(rows);
}

void overview_write_bins(const struct trace *trace, struct column *reaches, bool pyramid,
                         struct matched_writer *writer)
{
    const struct overview_reach *reach = COLUMN_ROWS(reaches, struct overview_reach);
    g_autofree uint8_t *layers = g_malloc(trace->function_count + 1);
    for (uint32_t i = 0; i < trace->function_count; i++)
        layers[i] = overview_layer_named(trace_layer_names[trace->function_layers[i]]);
    struct overview *overview = overview_new(pyramid ? OVERVIEW_PYRAMID : OVERVIEW_INDEX, layers,
                                             trace->function_count, trace->counter_count);
    EACH_RANK(rank, trace)
        add_rank(overview, trace, rank, &reach);
    column_free(reaches);
    int64_t first_share =
        exchange_sum_before((int64_t)COLUMN_COUNT(&overview->shares, struct matched_view_share));
    int64_t first_open =
        exchange_sum_before((int64_t)COLUMN_COUNT(&overview->open_calls, struct matched_view_call));
    COLUMN_EACH(struct matched_view_bin, bin, &overview->bins) {
        bin->first_share += first_share;
        bin->first_open += first_open;
    }
    write_rows(writer, MATCHED_VIEW_BIN, &overview->bins);
    write_rows(writer, MATCHED_VIEW_CALL, &overview->open_calls);
    if (pyramid) {
        write_rows(writer, MATCHED_VIEW_SHARE, &overview->shares);
        write_rows(writer, MATCHED_VIEW_COUNTER, &overview->counters);
    }
    overview_free(overview);
}
