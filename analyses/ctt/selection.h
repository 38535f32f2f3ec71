/* Which files ctt reads: those of the ranks asked for, of one run. */
#pragma once

#include "analyses/run.h"
#include "analyses/support/tool.h"

/* `ranks` is a list, "fs" for the fastest and the slowest, or "all" or NULL. The run has paths for those
 * ranks alone, and at least one. A list opens no other rank's file, except the lowest rank's where the folder
 * holds several runs, since only that tells which is the newest. */
struct run *selection_find(const struct tool_options *place, int which, const char *ranks, GError **error);
