#include "analyses/steps.h"

/* The last event that began before this one ended. */
static inline uint32_t exit_slot(const struct rank_trace *rank, uint32_t event)
{
    int64_t end = rank->events[event].end;
    if (G_LIKELY(event + 1 == rank->event_count || rank->events[event + 1].start >= end))
        return event;
    uint32_t low = event + 1, stride = 1;
    while (low + stride < rank->event_count && rank->events[low + stride].start < end) {
        low += stride;
        stride *= 2;
    }
    while ((stride /= 2))
        if (low + stride < rank->event_count && rank->events[low + stride].start < end)
            low += stride;
    return low;
}

/* A counting sort by event, in two passes: the first counts in `places`, and the second fills `sorted`. */
struct sorting {
    const struct rank_trace *rank;
    bool overlaps; /* some event begins during another */
    uint32_t *places;
    struct step *sorted;
};

static inline void place(const struct sorting *sorting, struct step step, uint32_t event)
{
    if (event == TRACE_NONE)
        return;
    uint32_t slot =
        step.kind >= STEP_SEND_DONE && sorting->overlaps ? exit_slot(sorting->rank, event) : event;
    if (sorting->sorted)
        sorting->sorted[sorting->places[slot]++] = step;
    else
        sorting->places[slot + 1]++;
}

/* Only the matched ends that have all these flags. */
static inline void place_ends(const struct sorting *sorting, const struct end *ends, uint32_t count,
                              enum step_kind kind, unsigned flags)
{
    for (uint32_t i = 0; i < count; i++)
        if (end_is_matched(&ends[i]) && (ends[i].flags & flags) == flags)
            place(sorting, (struct step){i, kind}, kind >= STEP_SEND_DONE ? ends[i].done : ends[i].event);
}

__attribute__((always_inline)) static inline void place_all(struct sorting sorting)
{
    const struct rank_trace *rank = sorting.rank;
    place_ends(&sorting, rank->receives, rank->receive_count, STEP_RECEIVE, END_HOLDS);
    place_ends(&sorting, rank->sends, rank->send_count, STEP_SEND, 0);
    for (uint32_t i = 0; i < rank->part_count; i++)
        place(&sorting, (struct step){i, STEP_PART}, rank->parts[i].event);
    place_ends(&sorting, rank->sends, rank->send_count, STEP_SEND_DONE, END_HOLDS);
    place_ends(&sorting, rank->receives, rank->receive_count, STEP_RECEIVE_DONE, 0);
    for (uint32_t i = 0; i < rank->part_count; i++)
        place(&sorting, (struct step){i, STEP_PART_DONE}, rank->parts[i].done);
}

static bool has_overlaps(const struct rank_trace *rank)
{
    for (uint32_t i = 1; i < rank->event_count; i++)
        if (rank->events[i].start < rank->events[i - 1].end)
            return true;
    return false;
}

struct steps steps_build(const struct trace *trace)
{
    struct steps steps = {.cursors = g_new(struct step_cursor, (size_t)trace->rank_count + 1)};
    struct column counts = {0};
    size_t most = 0;
    EACH_RANK(rank, trace)
        most += 2 * ((size_t)rank->send_count + rank->receive_count + rank->part_count);
    struct step *next = column_reset(&steps.all, most * sizeof *next);
    EACH_RANK(rank, trace) {
        size_t size = ((size_t)rank->event_count + 1) * sizeof(uint32_t);
        uint32_t *places = memset(column_reset(&counts, size), 0, size);
        bool overlaps = has_overlaps(rank);
        place_all((struct sorting){rank, overlaps, places, NULL});
        for (uint32_t event = 0; event < rank->event_count; event++)
            places[event + 1] += places[event];
        struct step *end = next + places[rank->event_count];
        place_all((struct sorting){rank, overlaps, places, next});
        steps.cursors[rank - trace->ranks] = (struct step_cursor){next, next, end};
        next = end;
    }
    column_free(&counts);
    return steps;
}

void steps_rewind(const struct trace *trace, struct steps *steps)
{
    for (int32_t i = 0; i < trace->rank_count; i++)
        steps->cursors[i].next = steps->cursors[i].first;
}

void steps_free(struct steps *steps)
{
    column_free(&steps->all);
    g_free(steps->cursors);
}
