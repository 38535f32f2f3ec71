/* Reads the files of this process's ranks into the trace's lists. It makes no exchange. */
#pragma once

#include "pmat/decode.h"

bool load_ranks(struct trace *trace, const struct run *run, const struct clocks *clocks,
                struct dictionary *dictionary, GError **error);
