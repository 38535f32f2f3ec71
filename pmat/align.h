/* Puts all ranks on one clock that starts at 0, on which no receive ends before its send begins. */
#pragma once

#include "analyses/trace.h"
#include "pmat/clocks.h"

/* Needs matched ends, and leaves them linked. Notes the corrections in /nodes and the summary. */
void align_and_link(struct trace *trace, const struct clocks *clocks);
