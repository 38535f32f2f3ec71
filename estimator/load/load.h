/* Reads a matched file into memory, each process its own ranks. Every process calls these. */
#pragma once

#include "analyses/trace.h"
#include "collect/format/matched_reader.h"

/* The trace also has the ranks' rows and, on process 0, the recorded /statistics. NULL on failure. */
struct trace *load_matched(struct matched_reader *reader, GError **error);

/* Replaces a table of the trace by the file's, on process 0. */
bool load_table(struct trace *trace, struct matched_reader *reader, enum matched_table table, GError **error);
