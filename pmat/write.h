/* Writes a summarised trace as the matched file, under a temporary name and then renamed. */
#pragma once

#include "analyses/trace.h"

/* Makes the folder if need be. It uses up the ranks' events, sends and receives, and leaves the tables. After
 * a failure the caller must end by exchange_exit. */
bool trace_write(struct trace *trace, const char *path, bool compress, GError **error);
