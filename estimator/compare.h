/* The table of measured beside estimated times. */
#pragma once

#include "estimator/timing/pace.h"

/* Sums over all ranks. */
struct outline {
    int64_t run_time;
    int64_t mpi_time, useful_time;
    int64_t *calls, *function_times; /* for each function */
    int64_t *region_times;
};

/* From the ranks' rows and /statistics, as the trace now has them. Every process calls it. */
struct outline outline_take(const struct trace *trace, const struct pace *pace);
void outline_free(struct outline *outline);

/* On process 0. */
void compare_print(const struct trace *trace, const struct pace *pace, const struct outline *measured,
                   const struct outline *estimated);
