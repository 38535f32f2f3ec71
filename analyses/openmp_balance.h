/* How evenly the threads of one process shared a region: the same for a trace and for ompstat. */
#pragma once

#include <glib.h>

#include "collect/format/matched.h"

/* Start with a zeroed region, add each thread, and then finish. Until then `wait` and `imbalance` hold sums.
 */
static inline void balance_add(struct matched_openmp_region *region,
                               const struct matched_openmp_thread *thread)
{
    int64_t work = thread->time - thread->wait;
    if (!region->threads++ || work > region->work) {
        region->work = work;
        region->slowest_thread = thread->thread;
    }
    region->rank = thread->rank;
    region->site = thread->site;
    region->count = MAX(region->count, thread->count);
    region->time = MAX(region->time, thread->time);
    region->wait += thread->wait;
    region->imbalance += work;
}

static inline void balance_finish(struct matched_openmp_region *region)
{
    region->wait /= region->threads;
    region->imbalance = region->work - region->imbalance / region->threads;
}
