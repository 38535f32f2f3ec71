/* Walks a rank's events in their recorded order, and writes its tape: recorded time where it computes, and
 * the model's operations where it communicates. */
#pragma once

#include "estimator/timing/lane.h"

struct walk {
    struct lane lane;
    struct span *times; /* gets those of the events, unless it is NULL */

    struct column open; /* the events that have begun and not ended, the next to end last */
    const struct change *change;
    int64_t recorded; /* how far the recorded time has been turned into tape */
    double scale;
    uint32_t modelled, kept; /* open calls that stop the recorded time, and that stop its scaling */
    uint32_t event, send, receive, part, volume, poll; /* the next of each list */
    int64_t idle;        /* what is left of the time for which the last blocking send only waited */
    uint32_t idle_event; /* that send */
    uint32_t next_main, spin_end;
    bool spins, ended;
};

void walk_rewind(struct walk *walk);

/* Appends about `wanted` operations, and none once the rank has ended. */
void walk_fill(struct walk *walk, struct column *tape, size_t wanted);
void walk_take(struct walk *walk, const int64_t *clocks, size_t count);
void walk_free(struct walk *walk);
