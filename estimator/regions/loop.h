/* Finds a rank's main loop from how often each call site, and each step from one site to the next, ran. */
#pragma once

#include "estimator/regions/survey.h"

struct site_use {
    const char *text, *symbol;
    int64_t count;
    uint64_t first, last; /* ticks: the entry of its first call, and the exit of its last */
};

struct step {
    uint32_t from, to; /* among the site_use */
    int64_t count;
    uint64_t time, first, last; /* ticks: the computation in it, and when it first began and last ended */
};

/* Fills in the sites, count, outer loops and time, in ticks. False if nothing repeats. */
bool loop_find(const GArray *sites, const GArray *steps, struct finding *loop);
