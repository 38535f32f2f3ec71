/* Plays a trace on another network. Every process calls these. */
#pragma once

#include "estimator/network/cost.h"
#include "estimator/timing/model.h"

/* Gives the run time, as the matched file defines it. Fails if the program would deadlock. The trace does not
 * change. */
bool retime_play(struct model *model, const struct network *network, int64_t *run_time, GError **error);

/* From now on a replay also notes the times of the events, which takes a little longer. */
void retime_note_events(struct model *model);

/* Replaces the times of the trace by those that the last replay noted. The model is of no further use. */
void retime_store(struct model *model);
