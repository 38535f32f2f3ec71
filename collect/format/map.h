/* A hash map from 64-bit keys to non-zero 64-bit values, for the collector, which cannot use GLib, and for
 * the matcher's inner loops. A zeroed struct is an empty map. It takes no lock. */
#pragma once

#include <stdbool.h>

#include "collect/format/hash.h"

struct map_entry {
    uint64_t key, value;
};

struct map {
    struct map_entry *entries;
    size_t mask, count;
    unsigned shift;
};

__attribute__((noinline)) bool map_grow(struct map *map);
void map_clear(struct map *map);

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return key * HASH_MULTIPLIER >> map->shift;
}

/* The entry with this key, or the free one where it belongs. The map must have entries. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t i = map_home(map, key);
    while (map->entries[i].value && map->entries[i].key != key)
        i = (i + 1) & map->mask;
    return &map->entries[i];
}

static inline struct map_entry *map_find(const struct map *map, uint64_t key)
{
    struct map_entry *entry = map->count ? map_probe(map, key) : NULL;
    return entry && entry->value ? entry : NULL;
}

/* 0 if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->value : 0;
}

/* The key's entry. If its value is 0 it is new, and the caller must set it. NULL if memory is short. */
static inline struct map_entry *map_reserve(struct map *map, uint64_t key)
{
    if (__builtin_expect(2 * map->count >= map->mask, 0) && !map_grow(map))
        return NULL;
    struct map_entry *entry = map_probe(map, key);
    map->count += !entry->value;
    entry->key = key;
    return entry;
}

static inline bool map_set(struct map *map, uint64_t key, uint64_t value)
{
    struct map_entry *entry = map_reserve(map, key);
    if (entry)
        entry->value = value;
    return entry != NULL;
}

/* Other entries may move. */
static inline void map_erase(struct map *map, struct map_entry *entry)
{
    size_t hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & map->mask; map->entries[i].value; i = (i + 1) & map->mask) {
        if (((i - map_home(map, map->entries[i].key)) & map->mask) >= ((i - hole) & map->mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}
