/* mat --recover: turns the journals that a killed run left into per-rank HDF5 files. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Refuses a run that is still going. Writes the summary of a statistics-only run. Prints what it did. */
bool recover_run(const char *folder, const char *mask, int which, GError **error);
