/* A rank's wall time, and the part of it that is useful: neither MPI nor the tracer. */
#pragma once

#include "analyses/trace.h"

/* Ends the spans of an unfinished run at the last instant that all ranks recorded, marks the outermost calls,
 * and makes /ranks. */
void timing_measure(struct trace *trace);

/* The run time if this process's ranks had these spans, one rank's after another's. */
int64_t timing_run_time(const struct trace *trace, const struct span *spans);

/* Reads how much of a rank's wall time lies before an instant. The instants must not go back. */
struct wall_clock {
    const struct span *span, *end;
    int64_t before;
};

static inline struct wall_clock wall_clock_of(const struct rank_trace *rank)
{
    return (struct wall_clock){rank->spans, rank->spans + rank->span_count, 0};
}

static inline int64_t wall_clock_at(struct wall_clock *clock, int64_t time)
{
    for (; clock->span < clock->end; clock->span++) {
        if (G_LIKELY(time < clock->span->end))
            return clock->before + MAX(time - clock->span->start, 0);
        clock->before += clock->span->end - clock->span->start;
    }
    return clock->before;
}

/* The same for useful time. */
struct useful_clock {
    struct wall_clock wall;
    const struct event *next, *end;
    int64_t lost;   /* to the outermost calls before `next` */
    int64_t until;  /* the end of the last of those */
    int64_t frozen; /* the reading during it */
};

static inline struct useful_clock useful_clock_of(const struct rank_trace *rank)
{
    return (struct useful_clock){
        wall_clock_of(rank), rank->events, rank->events + rank->event_count, 0, INT64_MIN, 0};
}

static inline int64_t useful_clock_at(struct useful_clock *clock, int64_t time)
{
    for (; clock->next < clock->end && clock->next->start <= time; clock->next++) {
        if (clock->next->flags & EVENT_OUTERMOST) {
            clock->frozen = wall_clock_at(&clock->wall, clock->next->start) - clock->lost;
            clock->lost = wall_clock_at(&clock->wall, clock->next->end) - clock->frozen;
            clock->until = clock->next->end;
        }
    }
    return time <= clock->until ? clock->frozen : wall_clock_at(&clock->wall, time) - clock->lost;
}

/* An outermost call into MPI on the Init thread. Computation lies between two of these. */
static inline bool event_is_boundary(const struct trace *trace, const struct event *event)
{
    return event->flags & EVENT_OUTERMOST && trace->site_layers[event->site] == LAYER_MPI;
}
