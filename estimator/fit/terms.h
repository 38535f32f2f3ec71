/* Solves the samples of a trace for the terms of a profile, without a replay. */
#pragma once

#include "estimator/timing/model.h"

/* What the samples tell beside the profile. */
struct terms {
    bool sampled[LINK_KINDS]; /* a link without traffic stays as it was */
    bool has_rendezvous;
    int64_t most_stalls, stalls; /* the time of rare, very long calls: on one rank, and on all */
    double transfer_time;        /* roughly what a rank spends on transfers */
};

/* Changes a nominal profile, but for its eager limits. The ends must be linked. Every process calls it, and
 * gets the same. */
struct terms terms_fit(const struct model *model, struct profile *profile);
