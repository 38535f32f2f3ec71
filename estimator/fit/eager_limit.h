/* Finds from the recorded sends which sizes waited for their receive. */
#pragma once

#include "estimator/timing/model.h"

/* Moves each link's eager limit as far as the trace demands. The ends must be linked. Every process calls it.
 */
void eager_limit_fit(const struct model *model, struct profile *profile);
