/* The one reader of a rank's trace, finished or killed. It holds the small tables, and streams the records
 * block by block in bounded memory. Every index that it hands out has been checked. */
#pragma once

#include "collect/format/source.h"

struct rank_reader {
    const char *path;
    struct trace_header header;
    uint64_t bytes; /* on disk */
    size_t counts[TABLE_COUNT];
    const struct trace_setting *settings;
    const struct trace_anchor *anchors;
    const struct trace_module *modules;
    const struct trace_function *functions;
    const struct trace_site *sites;
    const struct trace_communicator *communicators;
    const struct trace_name *names;
    const struct trace_neighbour *neighbours;
    const struct trace_total *totals;
    size_t thread_count;
};

/* One thread's next records. Valid until the next call of the reader. */
struct record_block {
    uint32_t thread; /* numbered in the order met; the thread that initialised MPI is 0 */
    const struct trace_signature *ring;
    const struct trace_record *next, *end;
    uint64_t clock;
};

/* A record with its time worked out. A part has the raw gap and duration in `start` and `end`. */
struct decoded_record {
    const struct trace_signature *signature;
    uint64_t start, end; /* ticks */
};

/* Borrows `path` until the reader is closed. */
struct rank_reader *rank_reader_open(const char *path, struct format_error *error);
void rank_reader_close(struct rank_reader *reader);

/* The value of a setting, or NULL. `skip` passes over earlier rows of the same name. */
const char *rank_reader_setting(const struct rank_reader *reader, const char *name, size_t skip);

/* Returns 1 for a block, 0 at the end, and -1 for an error. */
int rank_reader_next(struct rank_reader *reader, struct record_block *block, struct format_error *error);

/* The reader's number for the thread that a RECORD_FOREIGN signature names, or TRACE_NONE. */
uint32_t rank_reader_thread(const struct rank_reader *reader, uint32_t stored);

static inline bool record_block_next(struct record_block *block, struct decoded_record *decoded)
{
    if (block->next == block->end)
        return false;
    const struct trace_record *record = block->next++;
    const struct trace_signature *signature = &block->ring[record->signature % SIGNATURE_RING];
    uint64_t gap = record->gap, duration = record->duration;
    if (__builtin_expect(signature->kind == KIND_LONG, 0)) {
        if (block->next == block->end)
            return false;
        record = block->next++;
        signature = &block->ring[record->signature % SIGNATURE_RING];
        if (signature->kind == KIND_LONG)
            return false;
        gap = gap << 32 | record->gap;
        duration = duration << 32 | record->duration;
    }
    if (signature->flags & RECORD_PART) {
        *decoded = (struct decoded_record){signature, gap, duration};
    } else {
        block->clock += gap + (signature->flags & RECORD_CLOSES ? 0 : duration);
        *decoded = (struct decoded_record){signature, block->clock - duration, block->clock};
    }
    return true;
}
