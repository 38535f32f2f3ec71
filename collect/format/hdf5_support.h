/* What the HDF5 readers and writers of this folder share: start-up, types, attributes and error text. */
#pragma once

#include <hdf5.h>

#include "collect/format/error.h"
#include "collect/format/schema.h"

#define HDF5_MAX_COMPRESSION 1100 /* deflate cannot pass 1032 to 1, so a larger table is a false one */

/* Call before any other use of HDF5. */
void hdf5_start(void);

/* A file access list that takes no locks, which many cluster file systems lack. The caller closes it. */
hid_t hdf5_file_access(void);

/* The caller closes it. */
hid_t hdf5_value_type(enum value_type type, size_t size);

/* The compound type of a table's rows. It stays open for the life of the process. */
hid_t hdf5_row_type(enum trace_table table);

bool hdf5_read_rows(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *rows);

bool hdf5_write_attribute(hid_t object, const char *name, enum value_type type, size_t size,
                          const void *value);

/* Notes a failure beneath HDF5, by its errno if that names a fault of the disk. */
void hdf5_note_cause(int number, const char *otherwise);

/* Sets "PATH: ACTION: CAUSE", with the cause of the first HDF5 call that failed since the last use of this.
 */
void hdf5_error_set(struct format_error *error, const char *path, const char *action);
#define hdf5_fail(...) (hdf5_error_set(__VA_ARGS__), false)
