/* Fits each clock's offset and drift to the bounds that traffic puts on pairs of clocks. */
#pragma once

#include "analyses/support/column.h"

/* Something that left one clock's ranks and reached the other's. */
struct bound {
    int32_t low, high;    /* the clocks */
    int32_t bin, upwards; /* the second is 1 if it went from low to high */
    int64_t time;         /* on the low clock */
    int64_t delay;        /* the arrival on one clock, less the departure on the other */
};

/* What to add to a clock's times. */
struct skew {
    int64_t offset, at; /* the offset holds at this time */
    double drift;
    int64_t uncertainty; /* -1 if traffic does not bound it from both sides */
};

/* Makes a struct skew for each clock. Clock 0 is the reference. Sorts the bounds. */
void skew_fit(struct column *bounds, int32_t clocks, struct column *skews);

static inline int64_t skew_at(const struct skew *skew, int64_t time)
{
    return skew->offset + (skew->drift == 0 ? 0 : (int64_t)(skew->drift * (double)(time - skew->at)));
}
