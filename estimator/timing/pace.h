/* How fast each stretch of a rank's recorded time computes on the target: the cores' scale, and the speed-ups
 * of the regions that it is in. Every process calls these. */
#pragma once

#include "estimator/regions/regions.h"
#include "estimator/timing/model.h"

/* The regions of a file, found among the sites of a trace. */
struct pace {
    const GArray *regions; /* borrowed; NULL for none */
    size_t words;          /* in each set */
    struct column sets; /* for each site, the set of regions that begin there, and of those that end there */
};

/* Fails if a region is not in the trace. `path` is for that message. */
bool pace_init(struct pace *pace, const struct trace *trace, const GArray *regions, const char *path,
               GError **error);
void pace_free(struct pace *pace);

/* Fills in each rank's changes. With a null `pace`, no region is sped up. */
void pace_apply(const struct pace *pace, struct model *model, double scale);

/* Each region's time in the trace as it now is, summed over ranks. The caller frees them. */
int64_t *pace_times(const struct pace *pace, const struct trace *trace);
