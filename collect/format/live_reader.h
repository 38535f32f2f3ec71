/* What a live file adds to its journal: each thread's last block and unfinished call, or the totals. */
#pragma once

#include "collect/format/totals.h"

struct row_buffer {
    char *rows;
    size_t count;
};

struct live_copy {
    char *data; /* the whole file; null if there is none */
    size_t size;
};

/* Reads the file. A missing or foreign one gives false and an empty copy. */
bool live_copy_read(struct live_copy *copy, const char *path);

/* Appends to `tails`, which has a buffer for each table. `blocks` is the number of blocks that the journal
 * holds of each of its `threads`. Returns false if the copy is damaged or memory is short. */
bool live_copy_take_blocks(const struct live_copy *copy, const uint32_t *blocks, size_t threads,
                           struct row_buffer *tails);
bool live_copy_take_totals(const struct live_copy *copy, const struct totals_context *context,
                           struct row_buffer *tails);
