/* pet --sweep: the run time against added latency or bandwidth. */
#pragma once

#include "estimator/network/cost.h"
#include "estimator/timing/model.h"

enum sweep { SWEEP_NONE, SWEEP_LATENCY, SWEEP_BANDWIDTH };

/* Every process calls it, and the first prints. */
bool sweep_print(struct model *model, const struct network *network, enum sweep sweep, GError **error);
