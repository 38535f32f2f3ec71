/* Adds the tables of collect/format/matched_view.h to the matched file. */
#pragma once

#include "analyses/trace.h"

/* Every process calls it, after links_exchange. Without `pyramid` it writes only /arrivals. */
void overview_write(const struct trace *trace, struct matched_writer *writer, bool pyramid);
