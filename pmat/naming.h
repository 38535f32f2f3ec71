/* Makes the tables /functions, /sites, /communicators and /counters from the processes' dictionaries, and
 * renumbers the trace to match. One source line is one site, whatever its addresses. */
#pragma once

#include "analyses/trace.h"
#include "pmat/dictionary.h"

/* Sends and receives then name a channel, which is a row of /communicators or else comm_count plus its place
 * in `hidden`, a column of uint32_t that gives the row to show. */
void naming_apply(struct trace *trace, const struct dictionary *own, const char *const *symbol_folders,
                  struct column *hidden);

/* After matching: gives every send and receive its row of /communicators. */
void naming_hide_channels(struct trace *trace, const struct column *hidden);
