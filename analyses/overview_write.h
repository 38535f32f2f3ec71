/* Adds the tables of collect/format/matched_view.h to the matched file. */
#pragma once

#include "analyses/trace.h"

/* Every process calls both, after links_exchange. They are apart so that the sends and receives, which only
 * the first needs, can make room for the second: with many threads, the pyramid is as large as they are. */

/* Writes /arrivals, and returns how far the messages of each leaf reach. */
struct column overview_write_arrivals(const struct trace *trace, struct matched_writer *writer);

/* Writes the rest, and frees `reaches`. Without `pyramid` it leaves out /view_shares and /view_counters. */
void overview_write_bins(const struct trace *trace, struct column *reaches, bool pyramid,
                         struct matched_writer *writer);
