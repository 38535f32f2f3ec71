/* The trace's folder: making it, telling whether mappings can live in it, and keeping earlier runs. */
#pragma once

#include <stddef.h>

/* Makes a folder and its parents, and gives its absolute path. Returns 0 or errno. */
int folder_make(char *absolute, size_t size, const char *path);

/* A node-local folder, or NULL if the mappings can go in the trace's own. */
const char *folder_for_mappings(const char *trace_folder);

/* Moves aside this rank's share of the files that an earlier run left under the plain names. */
void folder_retire_earlier_run(const char *stem, int rank, int size);
