/* Plays a trace on another network. Every process calls these. */
#pragma once

#include "estimator/network/cost.h"
#include "estimator/timing/model.h"

/* Gives the run time, as the matched file defines it. Fails if the program would deadlock. The trace does not
 * change. */
bool retime_run_time(struct model *model, const struct network *network, int64_t *run_time, GError **error);

/* Replaces the times of the trace. The model is of no further use. */
bool retime_trace(struct model *model, const struct network *network, GError **error);
