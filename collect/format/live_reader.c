#include "collect/format/live_reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool live_copy_read(struct live_copy *copy, const char *path)
{
    *copy = (struct live_copy){0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    size_t size = (size_t)status.st_size / LIVE_ALIGNMENT * LIVE_ALIGNMENT;
    char *data = size >= live_head_size(false) ? aligned_alloc(_Alignof(struct live_slot), size) : NULL;
    /* If the rank still runs, a tail that is read after the slots has all that they refer to. */
    if (data && fread(data, 1, size, file) == size &&
        pread(fileno(file), data, sizeof(struct live_head), 0) == sizeof(struct live_head) &&
        memcmp(data, LIVE_MAGIC, MAGIC_SIZE) == 0)
        *copy = (struct live_copy){data, size};
    else
        free(data);
    fclose(file);
    return copy->data != NULL;
}

static bool append(struct row_buffer *tails, enum trace_table table, const void *rows, size_t count)
{
    struct row_buffer *tail = &tails[table];
    size_t size = trace_schemas[table].row_size;
    char *grown = realloc(tail->rows, (tail->count + count + 1) * size);
    if (!grown)
        return false;
    memcpy(grown + tail->count * size, rows, count * size);
    *tail = (struct row_buffer){grown, tail->count + count};
    return true;
}

static bool take_block(const struct live_slot *slot, struct row_buffer *tails)
{
    uint32_t count = slot->signature_count - slot->first_signature;
    if (count > SIGNATURE_WINDOW)
        return false;
    struct trace_block block = {slot->clock, slot->owner - 1, (uint16_t)count, (uint16_t)slot->record_count};
    struct trace_signature signatures[SIGNATURE_WINDOW];
    live_slot_signatures(slot, signatures);
    return append(tails, TABLE_BLOCK, &block, 1) && append(tails, TABLE_SIGNATURE, signatures, count) &&
           append(tails, TABLE_RECORD, slot->records, slot->record_count);
}

/* The call that the thread was inside becomes a block of its own. */
static bool take_pending(const struct live_slot *slot, struct row_buffer *tails)
{
    if (slot->pending_at != slot->record_count + 1)
        return true;
    uint16_t count = (uint16_t)slot->pending_count;
    struct trace_block block = {slot->pending_start, slot->owner - 1, count, count};
    bool good = slot->pending_count <= LIVE_PENDING && append(tails, TABLE_BLOCK, &block, 1);
    for (uint32_t i = 0; good && i < count; i++) {
        struct trace_signature signature = slot->pending[i];
        struct trace_record record = {.signature = slot->signature_count + i};
        signature.flags |= RECORD_UNFINISHED;
        good = append(tails, TABLE_SIGNATURE, &signature, 1) && append(tails, TABLE_RECORD, &record, 1);
    }
    return good;
}

static const struct live_slot *slot_at(const struct live_copy *copy, bool totals_only, size_t index)
{
    size_t offset = live_head_size(totals_only) + index * LIVE_SLOT_SIZE;
    return offset + LIVE_SLOT_SIZE <= copy->size ? (const struct live_slot *)(copy->data + offset) : NULL;
}

bool live_copy_take_blocks(const struct live_copy *copy, const uint32_t *blocks, size_t threads,
                           struct row_buffer *tails)
{
    const struct live_slot *slot;
    for (size_t i = 0; (slot = slot_at(copy, false, i)); i++) {
        /* Any other sequence means that the journal has this block already. */
        if (!slot->owner || slot->sequence != (slot->owner <= threads ? blocks[slot->owner - 1] : 0))
            continue;
        if (slot->record_count > LIVE_RECORDS || !take_block(slot, tails) || !take_pending(slot, tails))
            return false;
    }
    return true;
}

bool live_copy_take_totals(const struct live_copy *copy, const struct totals_context *context,
                           struct row_buffer *tails)
{
    if (copy->size < live_head_size(true))
        return false;
    struct live_head *head = (struct live_head *)copy->data;
    struct live_totals *totals = &head->totals[head->current_totals & 1];
    if (totals->count > LIVE_MAX_TOTALS)
        return false;
    uint32_t owner = totals->owner, sequence = totals->sequence;
    const struct live_slot *slot;
    for (size_t i = 0; (slot = slot_at(copy, true, i)); i++) {
        if (slot->record_count > LIVE_RECORDS)
            return false;
        if (slot->owner && (slot->owner != owner || slot->sequence != sequence))
            totals_fold(totals, slot, context);
    }
    return append(tails, TABLE_TOTAL, totals->rows, totals->count);
}
