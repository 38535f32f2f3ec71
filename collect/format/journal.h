/* The two files of a running rank, which are also what a kill leaves: the journal, which only grows,
 * and the live file, in which each thread maps a slot for its latest block. Both are in host byte order. */
#pragma once

#include <string.h>

#include "collect/format/schema.h"

#define JOURNAL_MAGIC "PEATJRNL"
#define LIVE_MAGIC "PEATLIVE"
#define MAGIC_SIZE 8

/* The journal is the magic and then entries, each followed by its rows. The first entry is the header,
 * which a later one replaces, and any SETTING_LIVE_FILE is the second. A block's entry has one journal_block,
 * and then its packed signatures and records (packing.h). An entry cut short by a kill ends the journal. */
struct journal_entry {
    uint32_t table, rows;
};

struct journal_block {
    struct trace_block block;
    uint32_t signature_bytes, record_bytes;
};
#define BLOCK_TABLE_BYTES (BLOCK_RECORDS * sizeof(struct trace_record)) /* the most, of either table */
_Static_assert(SIGNATURE_WINDOW * sizeof(struct trace_signature) <= BLOCK_TABLE_BYTES, "signatures fit too");

#define LIVE_PENDING 17
#define LIVE_RECORDS 2944U    /* so that a slot and its thread's caches take less than 128 KiB */
#define LIVE_ALIGNMENT 65536U /* of every part of the live file: the largest page size in use */
#define LIVE_SLOT_SIZE (2 * LIVE_ALIGNMENT) /* in the file; only the struct is mapped */
#define LIVE_MAX_TOTALS 1024U
#define JOURNAL_TAIL 65536U /* aligned writes of this size cost a third of what a block's own would */

/* A count is stored after the rows that it covers, so that a kill at any instruction leaves a true slot. */
struct live_slot {
    uint32_t owner;    /* the thread's number plus 1, or 0 for a free slot */
    uint32_t sequence; /* the thread's blocks before this one; raised last when the slot is emptied */
    uint64_t clock;
    uint32_t record_count;
    uint32_t signature_count, first_signature; /* since the thread began, and before this block */
    /* The call that the thread is inside, and its parts, while pending_at is record_count + 1. */
    uint32_t pending_at, pending_count;
    uint64_t pending_start;
    _Alignas(64) struct trace_signature ring[SIGNATURE_RING];
    struct trace_signature pending[LIVE_PENDING];
    struct trace_record records[LIVE_RECORDS];
};
_Static_assert(sizeof(struct live_slot) == 101504, "a stored slot keeps its size");

/* Copies the signatures that the slot's block defines, which are at most SIGNATURE_WINDOW. */
static inline void live_slot_signatures(const struct live_slot *slot, struct trace_signature *signatures)
{
    size_t count = slot->signature_count - slot->first_signature,
           first = slot->first_signature % SIGNATURE_RING;
    size_t before_wrap = count < SIGNATURE_RING - first ? count : SIGNATURE_RING - first;
    memcpy(signatures, &slot->ring[first], before_wrap * sizeof *signatures);
    memcpy(signatures + before_wrap, slot->ring, (count - before_wrap) * sizeof *signatures);
}

/* A statistics-only run folds each block into the other of two copies, and then switches. */
struct live_totals {
    uint32_t owner, sequence; /* of the last block folded in, whose slot may not be empty yet */
    uint64_t count;
    struct trace_total rows[LIVE_MAX_TOTALS];
};

struct live_head {
    char magic[MAGIC_SIZE];
    uint32_t flags; /* added to the header's: a full disk has no room for another journal entry */
    uint32_t current_totals;
    /* The journal's bytes from the last multiple of JOURNAL_TAIL, unless its file has them already. */
    uint64_t journal_size;
    char tail[JOURNAL_TAIL];
    struct live_totals totals[]; /* two, in a statistics-only run */
};

static inline size_t live_head_size(bool totals_only)
{
    size_t size = sizeof(struct live_head) + (totals_only ? 2 * sizeof(struct live_totals) : 0);
    return (size + LIVE_ALIGNMENT - 1) / LIVE_ALIGNMENT * LIVE_ALIGNMENT;
}
