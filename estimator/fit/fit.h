/* Fits a profile to the trace itself: first from the times of its calls, and then by one factor on the
 * transfer times, so that the replay reproduces the run. */
#pragma once

#include "estimator/timing/model.h"

struct calibration {
    int64_t first_time, time; /* of the replay, before and after the stalls and the factor were adjusted */
    double factor;
    bool was_last;  /* the model's last replay was of the fitted profile */
    int64_t stalls; /* the time of rare, very long calls, which is part of the connection time */
};

/* The model must have the recorded placement and pace. Every process calls it, and gets the same. */
bool fit_profile(struct model *model, struct profile *profile, struct calibration *calibration,
                 GError **error);
