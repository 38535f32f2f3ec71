#include "collect/format/map.h"

#include <stdlib.h>

#define FIRST_BITS 6

bool map_grow(struct map *map)
{
    unsigned shift = map->entries ? map->shift - 1 : 64 - FIRST_BITS;
    size_t size = (size_t)1 << (64 - shift);
    struct map grown = {calloc(size, sizeof *grown.entries), size - 1, map->count, shift};
    if (!grown.entries)
        return false;
    for (size_t i = 0; map->entries && i <= map->mask; i++)
        if (map->entries[i].value)
            *map_probe(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

void map_clear(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
