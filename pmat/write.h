/* Writes a summarised trace as the matched file, under a temporary name and then renamed. */
#pragma once

#include "analyses/trace.h"

/* Makes the folder if need be. After a failure the caller must end by exchange_exit. */
bool trace_write(struct trace *trace, const char *path, bool compress, GError **error);
