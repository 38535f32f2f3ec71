/* Turns ticks into nanoseconds. Ranks that read one counter share one clock, and so need no aligning. */
#pragma once

#include "analyses/run.h"
#include "collect/format/reader.h"

#define LONGEST_RUN 0x1p55 /* ns, about a year: keeps the sums of a damaged trace's times meaningful */

struct clock_line {
    uint64_t ticks;
    int64_t time;
    double rate; /* ns a tick */
};

struct clocks {
    int32_t count;
    int32_t *of_rank;         /* -1 for a missing rank */
    struct clock_line *lines; /* for each clock */
    int64_t origin;           /* time 0, in ns since 1970 */
    bool precise;             /* some ranks follow their own PTP anchors */
};

struct clocks clocks_new(const struct run *run);
void clocks_free(struct clocks *clocks);

/* The line for a block of this rank that starts at `ticks`. */
struct clock_line clocks_line(const struct clocks *clocks, const struct rank_reader *reader, uint64_t ticks);

static inline int64_t clock_span(const struct clock_line *line, int64_t ticks)
{
    double span = (double)ticks * line->rate;
    span = span < LONGEST_RUN ? span : LONGEST_RUN;
    return (int64_t)(span > -LONGEST_RUN ? span : -LONGEST_RUN);
}

static inline int64_t clock_time(const struct clock_line *line, uint64_t ticks)
{
    return line->time + clock_span(line, (int64_t)(ticks - line->ticks));
}
