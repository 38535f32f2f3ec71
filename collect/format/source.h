/* The rows of a rank's tables, read in order from either form of the trace: a journal or an HDF5 file.
 * Nothing here checks what the rows mean; reader.h does. */
#pragma once

#include "collect/format/error.h"
#include "collect/format/schema.h"

struct source {
    struct trace_header header;
    /* Opens a table. Call it once, before reading the table. */
    bool (*count)(struct source *source, enum trace_table table, uint64_t *rows, struct format_error *error);
    /* Copies the table's next rows. Asking for more than are left is an error. */
    bool (*read)(struct source *source, enum trace_table table, void *rows, size_t count,
                 struct format_error *error);
    void (*close)(struct source *source);
    uint64_t bytes; /* on disk */
};

/* These borrow `path` until the source is closed. */
struct source *journal_source_open(const char *path, struct format_error *error);
struct source *hdf5_source_open(const char *path, struct format_error *error);
struct source *source_open(const char *path, struct format_error *error);

/* Whether the rank still runs, as far as the file system's locks tell. */
bool journal_is_in_use(const char *path);

/* Removes a journal and its live files, once the HDF5 file has replaced them. */
void journal_source_remove(struct source *source);

/* A whole table, with its text terminated. The caller frees `*rows`. */
bool source_read_table(struct source *source, enum trace_table table, void **rows, size_t *count,
                       struct format_error *error);

/* For the two forms: refuses a header of a later version, or one that cannot be true. */
bool source_check_header(struct trace_header *header, const char *path, struct format_error *error);
