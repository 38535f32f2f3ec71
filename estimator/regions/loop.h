/* Finds a rank's main loop from how often each call site, and each step from one site to the next, ran. */
#pragma once

#include "estimator/regions/survey.h"

struct site_use {
    const char *text, *symbol;
    int64_t count;
    uint64_t first, last; /* ticks: the entry of its first call, and the exit of its last */
};

#define STEP_LENGTHS 40

static inline int step_length(uint64_t ticks)
{
    return MIN(63 - __builtin_clzll(ticks | 1), STEP_LENGTHS - 1);
}

struct step {
    uint32_t from, to; /* among the site_use */
    int64_t count;
    uint64_t time, first, last;    /* ticks: the computation in it, and when it first began and last ended */
    int64_t lengths[STEP_LENGTHS]; /* its runs, by step_length */
};

/* Fills in the sites, count, outer loops and time, in ticks. False if nothing repeats. */
bool loop_find(const GArray *sites, const GArray *steps, struct finding *loop);
