/* Creates a file that several processes write by parallel HDF5, and watches their writes. A process whose
 * write fails skips the collective calls that the others then wait in, inside HDF5 and inside MPI's
 * collective I/O. So each process writes its own bytes, and a failure is caught before HDF5 sees it. */
#pragma once

#include "collect/format/hdf5_support.h"

/* `communicator` points to an MPI_Comm. If `filters` are used, `transfer` is made collective, as they need.
 * When a write fails its cause is noted, and `failed` must end all processes. One file at a time. */
hid_t parallel_file_create(const char *path, const void *communicator, hid_t access, hid_t transfer,
                           bool filters, void (*failed)(void *context), void *context);
