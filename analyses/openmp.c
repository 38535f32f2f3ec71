#include "analyses/openmp.h"

#include "analyses/openmp_balance.h"
#include "analyses/support/sort.h"
#include "analyses/support/tally.h"
#include "collect/format/openmp.h"

struct open_construct {
    const struct event *event;
    enum construct construct;
    int64_t wait; /* of what has ended inside it, and for a wait its own time */
};

/* The construct of each function, or OPENMP_COUNT. Only process 0 has the names. */
static struct column find_constructs(const struct trace *trace)
{
    struct column constructs = {0};
    COLUMN_EACH(struct matched_function, function, &trace->tables[MATCHED_FUNCTION]) {
        bool is_openmp = trace_layer_named(function->layer) == LAYER_OPENMP;
        uint8_t construct = is_openmp ? 0 : OPENMP_COUNT;
        while (construct < OPENMP_COUNT && strcmp(function->name, construct_name(construct)) != 0)
            construct++;
        *COLUMN_ADD(&constructs, uint8_t) = construct;
    }
    exchange_broadcast(&constructs, 0);
    return constructs;
}

/* Ends the constructs that are over at `time`. A task that a thread runs while it waits is work. */
static void close_until(struct column *stack, int64_t time, int32_t rank, struct tally *threads)
{
    struct open_construct *open = COLUMN_ROWS(stack, struct open_construct);
    for (size_t depth;
         (depth = COLUMN_COUNT(stack, struct open_construct)) && open[depth - 1].event->end <= time;) {
        const struct open_construct *inner = &open[depth - 1];
        const struct event *event = inner->event;
        int64_t duration = event->end - event->start;
        stack->size -= sizeof *open;
        if (depth > 1)
            open[depth - 2].wait +=
                inner->wait - (construct_is_wait(open[depth - 2].construct) ? duration : 0);
        if (inner->construct != OPENMP_PARALLEL)
            continue;
        struct matched_openmp_thread *row =
            TALLY_ROW(threads, key_pair(event->site, event->thread), struct matched_openmp_thread);
        *row = (struct matched_openmp_thread){rank,           (int32_t)event->site, (int32_t)event->thread,
                                              row->count + 1, row->time + duration, row->wait + inner->wait};
    }
}

static void add_rows(struct trace *trace, struct tally *threads)
{
    struct tally regions = {0};
    SORT_BY(&threads->rows, struct matched_openmp_thread, thread);
    SORT_BY(&threads->rows, struct matched_openmp_thread, site);
    COLUMN_EACH(struct matched_openmp_thread, row, &threads->rows) {
        balance_add(TALLY_ROW(&regions, (uint64_t)row->site, struct matched_openmp_region), row);
    }
    COLUMN_EACH(struct matched_openmp_region, region, &regions.rows) {
        balance_finish(region);
    }
    tally_drain(threads, &trace->tables[MATCHED_OPENMP_THREAD]);
    tally_drain(&regions, &trace->tables[MATCHED_OPENMP_REGION]);
}

static void analyse_rank(struct trace *trace, const struct rank_trace *rank, const uint8_t *constructs)
{
    struct tally stacks = {0}, threads = {0};
    for (const struct event *event = rank->events; event < rank->events + rank->event_count; event++) {
        if (trace->site_layers[event->site] != LAYER_OPENMP)
            continue;
        enum construct construct = constructs[trace->site_functions[event->site]];
        struct column *stack = TALLY_ROW(&stacks, event->thread, struct column);
        close_until(stack, event->start, rank->rank, &threads);
        *COLUMN_ADD(stack, struct open_construct) = (struct open_construct){
            event, construct, construct_is_wait(construct) ? event->end - event->start : 0};
    }
    COLUMN_EACH(struct column, stack, &stacks.rows) {
        close_until(stack, INT64_MAX, rank->rank, &threads);
        column_free(stack);
    }
    tally_free(&stacks);
    add_rows(trace, &threads);
}

void openmp_analyse(struct trace *trace)
{
    if (!trace->function_count || !memchr(trace->function_layers, LAYER_OPENMP, trace->function_count))
        return;
    struct column constructs = find_constructs(trace);
    EACH_RANK(rank, trace) {
        if (rank->event_count)
            analyse_rank(trace, rank, COLUMN_ROWS(&constructs, uint8_t));
    }
    column_free(&constructs);
}
