#include "analyses/timing.h"

#include "analyses/run.h"

static void cut_spans(struct trace *trace)
{
    int64_t cut = INT64_MAX;
    EACH_RANK(rank, trace)
        if (trace->endings[rank->rank] == ENDING_CUT && rank->span_count && rank->event_count)
            cut = MIN(cut, rank->spans[rank->span_count - 1].end);
    cut = exchange_value(cut, REDUCE_LEAST);
    COLUMN_EACH(struct span, span, &trace->lists[LIST_SPANS]) {
        span->start = MIN(span->start, cut);
        span->end = MIN(span->end, cut);
    }
}

/* Returns the end of the rank's last event. */
static int64_t measure_rank(const struct trace *trace, struct rank_trace *rank)
{
    struct wall_clock clock = wall_clock_of(rank);
    const uint8_t *layers = trace->site_layers;
    int64_t busy_until = INT64_MIN, last = 0, lost = 0, tracer_time = 0;
    for (struct event *event = rank->events, *end = event + rank->event_count; event < end; event++) {
        unsigned layer = layers[event->site];
        bool outermost =
            !event->thread && (layer == LAYER_MPI || layer == LAYER_TRACER) && event->start >= busy_until;
        last = MAX(last, event->end);
        if (outermost) {
            int64_t entry = wall_clock_at(&clock, event->start),
                    time = wall_clock_at(&clock, event->end) - entry;
            busy_until = event->end;
            lost += time;
            tracer_time += layer == LAYER_TRACER ? time : 0;
        }
        event->flags = (event->flags & ~(unsigned)EVENT_OUTERMOST) | (outermost ? EVENT_OUTERMOST : 0);
    }
    rank->row.wall_time = wall_clock_at(&clock, INT64_MAX);
    rank->row.mpi_time = lost - tracer_time;
    rank->row.tracer_time = tracer_time;
    return last;
}

/* A statistics-only run has only sums, which include the calls that start and end MPI. */
static void measure_totals(struct trace *trace)
{
    enum { INSIDE, STARTS_RUN, ENDS_RUN };
    struct column places = {0}; /* one of those for each function */
    COLUMN_EACH(const struct matched_function, function, &trace->tables[MATCHED_FUNCTION])
        *COLUMN_ADD(&places, uint8_t) = !function_bounds_run(function->name)          ? INSIDE
                                        : g_str_has_suffix(function->name, "inalize") ? ENDS_RUN
                                                                                      : STARTS_RUN;
    exchange_broadcast(&places, 0);
    EACH_RANK(rank, trace) {
        struct matched_rank *row = &rank->row;
        for (const struct function_total *total = rank->totals; total < rank->totals + rank->total_count;
             total++) {
            uint8_t place = COLUMN_ROWS(&places, uint8_t)[total->function];
            if (place == ENDS_RUN)
                row->wall_time = MAX(row->wall_time - total->total.time, 0);
            else if (place == INSIDE && trace->function_layers[total->function] == LAYER_MPI)
                row->mpi_time += total->total.time;
        }
        row->mpi_time = MIN(row->mpi_time, row->wall_time);
    }
    column_free(&places);
}

int64_t timing_run_time(const struct trace *trace, const struct span *spans)
{
    enum { START, END, GATED, COUNT }; /* all as greatest values */
    int64_t most[COUNT] = {-INT64_MAX, 0, -INT64_MAX};
    EACH_RANK(rank, trace) {
        if (!rank->span_count)
            continue;
        int64_t start = spans[0].start, end = spans[rank->span_count - 1].end, wall_time = 0;
        for (uint32_t i = 0; i < rank->span_count; i++, spans++)
            wall_time += spans->end - spans->start;
        most[START] = MAX(most[START], -start);
        most[END] = MAX(most[END], end);
        most[GATED] = MAX(most[GATED], wall_time - (end - start));
    }
    exchange_reduce(most, COUNT, REDUCE_MOST);
    return most[START] == -INT64_MAX ? 0 : most[END] + most[START] + most[GATED];
}

static void measure_run(struct trace *trace, int64_t last)
{
    COLUMN_EACH(const struct span, span, &trace->lists[LIST_SPANS])
        last = MAX(last, span->end);
    trace->summary.end_time = exchange_value(last, REDUCE_MOST);
    trace->summary.run_time = timing_run_time(trace, COLUMN_ROWS(&trace->lists[LIST_SPANS], struct span));
}

static void add_rank_rows(struct trace *trace)
{
    int64_t messages = 0, collectives = 0;
    EACH_RANK(rank, trace) {
        rank->row.message_count = 0;
        for (uint32_t i = 0; i < rank->send_count; i++)
            rank->row.message_count += end_is_matched(&rank->sends[i]);
        messages += rank->row.message_count;
        collectives += rank->part_count;
    }
    messages = exchange_sum_before(messages);
    collectives = exchange_sum_before(collectives);
    EACH_RANK(rank, trace) {
        struct matched_rank *row = &rank->row;
        row->first_event = trace->first_events[rank->rank];
        row->event_count = rank->event_count;
        row->first_message = messages;
        row->first_collective = collectives;
        row->collective_count = rank->part_count;
        row->useful_time = row->wall_time - row->mpi_time - row->tracer_time;
        messages += row->message_count;
        collectives += row->collective_count;
        TRACE_ADD(trace, RANK, rank) = *row;
    }
}

void timing_measure(struct trace *trace)
{
    cut_spans(trace);
    int64_t last = 0;
    EACH_RANK(rank, trace) {
        int64_t own = measure_rank(trace, rank);
        last = MAX(last, own);
    }
    measure_totals(trace);
    measure_run(trace, last);
    add_rank_rows(trace);
}
