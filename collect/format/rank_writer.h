/* Writes a rank's HDF5 file, under a temporary name and then renamed. An earlier file is moved aside. */
#pragma once

#include "collect/format/source.h"

bool rank_file_write(struct source *source, const char *path, struct format_error *error);

/* Replaces MASK.RANK.STAMP.journal, and its live file, by MASK.RANK.h5. Gives the rank's header. */
bool rank_file_from_journal(const char *journal, struct trace_header *header, struct format_error *error);
