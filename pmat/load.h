/* Reads this process's ranks of a run into a trace. */
#pragma once

#include "analyses/trace.h"
#include "pmat/clocks.h"
#include "pmat/dictionary.h"

/* Finds the run, with the files' headers shared out among the processes. */
struct run *load_run(const char *folder, const char *mask, int which, GError **error);

/* The trace then has the dictionary's numbers, and each clock's own times. */
struct trace *load_trace(const struct run *run, const struct clocks *clocks, struct dictionary *dictionary,
                         GError **error);
