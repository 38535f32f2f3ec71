/* Adds the tables of collect/format/matched_view.h to the matched file. */
#pragma once

#include "analyses/trace.h"

/* Every process calls it, after links_exchange. Without `pyramid` it leaves out /view_shares and
 * /view_counters. */
void overview_write(const struct trace *trace, struct matched_writer *writer, bool pyramid);
