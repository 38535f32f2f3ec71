/* MASK.summary.csv: the result of a statistics-only run, merged from its ranks' files. */
#pragma once

#include <stddef.h>

#include "collect/format/error.h"

/* `paths` are the ranks' files in rank order; a null one is left out. Written whole, and then renamed. */
bool summary_write(const char *const *paths, size_t count, const char *path, struct format_error *error);
