/* Fits each clock's offset and drift to the bounds that traffic puts on pairs of clocks. */
#pragma once

#include "analyses/support/column.h"

/* Of the run. In each, a pair of clocks keeps its tightest bound of each kind. */
#define SKEW_BINS 16

/* Something that left one clock's ranks and reached the other's. Or else a meeting: a collective that ranks
 * of both left at about the same time. That proves nothing, but unlike the others it holds however early one
 * of them came. */
enum bound_kind { BOUND_DOWNWARDS, BOUND_UPWARDS /* from low to high */, BOUND_MEETING, BOUND_KINDS };

struct bound {
    int32_t low, high; /* the clocks */
    int32_t bin, kind;
    int64_t time;  /* on the low clock */
    int64_t delay; /* the arrival on one clock, less the departure on the other; of a meeting, both ranks'
                      time in it */
    int64_t ahead,
        cost; /* of a meeting: the high clock's exit less the low one's, and any member's least time */
};

/* What to add to a clock's times. */
struct skew {
    int64_t offset, at; /* the offset holds at this time */
    double drift;
    int64_t uncertainty; /* -1 if traffic does not bound it from both sides */
};

/* Makes a struct skew for each clock. Clock 0 is the reference. Sorts the bounds. */
void skew_fit(struct column *bounds, int32_t clocks, int64_t run_time, struct column *skews);

static inline int64_t skew_at(const struct skew *skew, int64_t time)
{
    return skew->offset + (skew->drift == 0 ? 0 : (int64_t)(skew->drift * (double)(time - skew->at)));
}
