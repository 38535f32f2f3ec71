/* Writes the matched file, alone or by parallel HDF5, in large aligned pieces. Every process makes the same
 * calls, except for matched_append, and a table's rows are in the order of the processes. Alone, the first
 * failure makes all later calls do nothing, and matched_writer_close reports it. In a team it removes the
 * file and ends all processes, since parallel HDF5 cannot go on after one. */
#pragma once

#include "collect/format/error.h"
#include "collect/format/matched.h"

struct matched_team {
    int self, count;
    const void *communicator; /* an MPI_Comm; unused by a team of one */
    /* Gives every process each process's value. */
    void (*gather)(int64_t value, int64_t *values);
    /* Prints the message and ends all processes, from one. */
    void (*abort)(const char *message);
};

struct matched_writer;

/* Writes to `temporary`, which the caller renames or removes. Errors name `path`. A null team is one process.
 */
struct matched_writer *matched_writer_open(const char *temporary, const char *path,
                                           const struct matched_team *team, bool compress);

/* Frees the writer. After a failure the file is left open: the process must exit without closing HDF5. */
bool matched_writer_close(struct matched_writer *writer, struct format_error *error);

/* A whole table. Text may be null, which is empty. */
void matched_write(struct matched_writer *writer, enum matched_table table, const void *rows, size_t count);

/* A table without text, in pieces that add up to `count`. Without `optional`, those columns are left out. */
void matched_begin(struct matched_writer *writer, enum matched_table table, size_t count, bool optional);
void matched_append(struct matched_writer *writer, const void *rows, size_t count);
void matched_end(struct matched_writer *writer);

/* The same values on every process. */
void matched_write_summary(struct matched_writer *writer, const struct matched_summary *summary);
