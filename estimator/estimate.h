/* What pet does with a matched trace: calibrate, apply the what-ifs, re-time, write and compare. */
#pragma once

#include "estimator/request.h"

/* Every process calls it, and all fail together. */
bool estimate_run(const struct request *request, GError **error);
