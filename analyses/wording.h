/* The sentences of the findings. Only process 0 has the names that they need. */
#pragma once

#include "analyses/trace.h"

/* Each fills in the finding's text, and its ranks. */

/* The waiting at a site, or the rest of its time. */
struct cost {
    int64_t time;
    double share;
};

/* These two add to the text that is there, so that one finding can tell of both costs of its site.
 * `stretches` are the rows of /stretches for the finding's from_site and to_site. */
void word_wait(struct trace *trace, struct matched_finding *finding, struct cost cost,
               const struct column *stretches);
void word_communication(struct trace *trace, struct matched_finding *finding, struct cost cost, int64_t calls,
                        int64_t bytes);

/* These return false if there is nothing to say. `lost` has rows of /unmatched, by rank. */
bool word_deadlock(struct trace *trace, struct matched_finding *finding);
bool word_lost(struct trace *trace, struct matched_finding *finding, const struct column *lost, int64_t sends,
               int64_t receives);
