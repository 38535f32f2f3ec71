/* Makes a rank's trace from events that were not recorded here: imported or synthetic ones. It takes
 * absolute times, does the encoding, and keeps long tables in unnamed files beside the result. */
#pragma once

#include "collect/format/source.h"

struct rank_builder;

/* Borrows `path`. NULL if memory is short. Any later failure is kept for rank_builder_finish. */
struct rank_builder *rank_builder_new(const char *path);

/* Appends a row to a table other than the header, blocks, signatures and records. Returns its number. */
uint32_t rank_builder_define(struct rank_builder *builder, enum trace_table table, const void *row);

/* A call or mark, in ticks. Threads are small numbers. A thread's clock never goes back: an earlier time is
 * moved up to it. With RECORD_OPENS only `start` counts, and RECORD_CLOSES needs the same `start` again. */
void rank_builder_event(struct rank_builder *builder, uint32_t thread,
                        const struct trace_signature *signature, uint64_t start, uint64_t end);

/* A part of the thread's latest event. Adds RECORD_PART. The two values are 0 but for polls and counters. */
void rank_builder_part(struct rank_builder *builder, uint32_t thread, const struct trace_signature *signature,
                       uint64_t gap, uint64_t duration);

struct builder_request {
    uint32_t thread, number;
};

/* The request that the thread's next record with RECORD_REQUEST will start. */
struct builder_request rank_builder_next_request(struct rank_builder *builder, uint32_t thread);

/* Makes a completion, which is to be the thread's next record, refer to the request. */
void rank_builder_link(struct rank_builder *builder, uint32_t thread, struct builder_request request,
                       struct trace_signature *signature);

/* Writes the file and frees the builder. The header's version and record count are filled in, and its
 * first and last anchors become the table of anchors if none was defined. */
bool rank_builder_finish(struct rank_builder *builder, const struct trace_header *header,
                         struct format_error *error);

/* Frees the builder, or NULL, without writing. */
void rank_builder_free(struct rank_builder *builder);
