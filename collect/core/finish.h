/* The end of a rank's trace: tractor-write turns the journal into the HDF5 file. It is a process of its
 * own, so its libraries never meet the program's, and its failure leaves the journal and harms nothing. */
#pragma once

#include "collect/core/store.h"

/* Returns false after a warning. */
bool finish_convert(const struct store_paths *paths);

/* Rank 0's closing line. */
void finish_announce(const struct store_paths *paths, int size);

/* The path of a file of this installation, given from its prefix, such as "bin/tractor". */
bool installed_path(char *path, size_t size, const char *relative);
