/* The questions asked of a trace in memory, one file each. Every process calls each of them. */
#pragma once

#include "analyses/trace.h"

/* Tells each matched end the times of its other end. Call it again when the times have changed. */
void links_exchange(struct trace *trace);

/* What `mat -m` gives, from linked ends: the ranks' times, statistics, and what is unmatched or unfinished.
 */
void analyses_summarise(struct trace *trace);

/* All the rest, after that. */
void analyses_explain(struct trace *trace);
