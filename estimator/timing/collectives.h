/* Puts a rank's part in a collective on its tape: message by message where that is cheap and safe, and
 * otherwise as one wait for the members that it depends on, plus the time of the rounds. */
#pragma once

#include "estimator/timing/lane.h"

/* `index` is among the parts of the rank. */
void collective_start(struct lane *lane, uint32_t index);

/* May leave jobs to be served. */
void collective_finish(struct lane *lane, uint32_t index);
