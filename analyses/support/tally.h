/* Rows that are found by a key, in the order in which they were first met: for sums by rank, site and the
 * like. A zeroed struct is empty. */
#pragma once

#include "analyses/support/column.h"
#include "collect/format/map.h"

struct tally {
    struct map offsets; /* plus 1 */
    struct column rows;
};

/* The key's entry in a map, which has the value 0 if it is new. Ends all processes if memory is short. */
static inline struct map_entry *map_entry_of(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_reserve(map, key);
    if (G_UNLIKELY(!entry))
        columns_run_out();
    return entry;
}

/* The key's row, which starts as zeros. It moves when another is added. */
static inline void *tally_row(struct tally *tally, uint64_t key, size_t size)
{
    struct map_entry *entry = map_entry_of(&tally->offsets, key);
    if (G_UNLIKELY(!entry->value)) {
        entry->value = tally->rows.size + 1;
        memset(column_extend(&tally->rows, size), 0, size);
    }
    return tally->rows.data + entry->value - 1;
}

#define TALLY_ROW(tally, key, type) ((type *)tally_row(tally, key, sizeof(type)))

static inline void *tally_find(const struct tally *tally, uint64_t key)
{
    uint64_t offset = map_get(&tally->offsets, key);
    return offset ? tally->rows.data + offset - 1 : NULL;
}

static inline void tally_free(struct tally *tally)
{
    map_clear(&tally->offsets);
    column_free(&tally->rows);
}

/* Appends the rows to a table, and empties the tally. */
static inline void tally_drain(struct tally *tally, struct column *table)
{
    column_append(table, tally->rows.data, tally->rows.size);
    tally_free(tally);
}

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t key_of_four(uint32_t first, uint32_t second, uint32_t third, uint32_t fourth)
{
    return hash_mix(hash_mix(0, key_pair(first, second)), key_pair(third, fourth));
}
