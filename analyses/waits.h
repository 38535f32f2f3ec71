/* Between the files that find the waits. Until they are settled, an event's `waits` holds the instant that
 * it waited for, or else the entry that its wait would count from. */
#pragma once

#include "analyses/questions.h"

/* Keeps the largest candidate, and of equals the lowest culprit and then the lowest state. */
static inline void wait_offer(struct rank_trace *rank, uint32_t event, int64_t ready, int32_t culprit,
                              enum wait_state state)
{
    struct cause *cause = &rank->causes[event];
    ready = MIN(ready, rank->events[event].end);
    bool lower = culprit < cause->culprit || (culprit == cause->culprit && state < cause->state);
    if (ready > rank->waits[event] || (ready == rank->waits[event] && cause->state && lower)) {
        rank->waits[event] = ready;
        *cause = (struct cause){(uint32_t)culprit, state};
    }
}

void waits_offer_collectives(struct trace *trace, struct rankings *rankings, struct dependences *dependences);
