/* The imbalance between the threads of each parallel region: /openmp_threads and /openmp_regions. */
#pragma once

#include "analyses/trace.h"

void openmp_analyse(struct trace *trace);
