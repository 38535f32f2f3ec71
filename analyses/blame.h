/* One step back from a wait: what the culprit was doing since the two ranks were last in step. */
#pragma once

#include "analyses/trace.h"

/* For waits of one rank, site and culprit. */
struct blame {
    int32_t rank, site, culprit;
    int32_t from_site, to_site;        /* the culprit's stretch that ran longest beyond its usual time */
    int32_t prior_site, prior_culprit; /* the culprit's own longest wait, or -1 */
    int64_t direct, indirect;          /* the time that each of the two explains */
};

/* Needs the waits and /stretches. Gives process 0 blames, in a fixed order, that add up to all waiting time.
 */
void blame_waits(const struct trace *trace, struct column *blames);
