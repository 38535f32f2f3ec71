/* What the optional layers left in the ranks' extra records: the transfers inside collectives, which are
 * matched here, and the sizes and lanes of events. Every process calls it, once the times are final. */
#pragma once

#include "analyses/trace.h"

void transfers_match(struct trace *trace);
