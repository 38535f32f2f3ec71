/* Reads rows of the matched file, by hyperslab. Opening checks that each rank's rows exist. Reading
 * checks the lengths of the columns, and every value that names a row. Use it from one thread at a time. */
#pragma once

#include "collect/format/error.h"
#include "collect/format/matched.h"

struct matched_reader {
    const char *path;
    struct matched_summary summary;
    size_t counts[MATCHED_TABLES_COUNT]; /* 0 for a table that the file lacks */
    const struct matched_rank *ranks;
    uint64_t bytes_read;
};

struct matched_reader *matched_reader_open(const char *path, struct format_error *error);
void matched_reader_close(struct matched_reader *matched);

#define MATCHED_ALL_COLUMNS UINT32_MAX

/* The bit of a column, as in MATCHED_COLUMN(EVENT, event, start). */
#define MATCHED_COLUMN(ID, row, field) matched_column_bit(MATCHED_##ID, offsetof(struct matched_##row, field))
uint32_t matched_column_bit(enum matched_table table, size_t offset);

/* Fills in the chosen fields of `rows`. An optional column that the file lacks gives 0, or -1 if it names a
 * row. Text is the reader's until it is closed, and may not be valid UTF-8. */
bool matched_read(struct matched_reader *matched, enum matched_table table, uint32_t columns, size_t first,
                  size_t count, void *rows, struct format_error *error);

/* The columns of a table that are stored as they are in memory: the numbers of an uncompressed file. */
uint32_t matched_find_plain(struct matched_reader *matched, enum matched_table table);

/* After that, reads such columns past HDF5, whose cost for each call is most of a small read. Any number of
 * threads may do so beside the one. Returns the bytes read, or 0 on a failure, which matched_read then names.
 */
size_t matched_read_plain(const struct matched_reader *matched, enum matched_table table, uint32_t columns,
                          size_t first, size_t count, void *rows);

/* A whole table, which is the reader's until it is closed. NULL on failure. */
const void *matched_read_table(struct matched_reader *matched, enum matched_table table,
                               struct format_error *error);
