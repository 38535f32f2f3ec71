/* The run replayed on a network that costs nothing: each rank starts when it did, keeps its useful time, and
 * waits only for what it depends on. */
#pragma once

#include "analyses/questions.h"

struct ideal_wait {
    int64_t start, time; /* the first is that of the call in the trace */
};

/* Returns the time from the first start to the last end. If `waits` is not NULL, it is a column for each of
 * this process's ranks, which gets their waits in order. */
int64_t ideal_replay(const struct trace *trace, const struct dependences *dependences, struct column *waits);
