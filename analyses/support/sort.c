#include "analyses/support/sort.h"

#define MOST_BITS 11
#define FEW_BITS 5 /* for few items, where clearing the counts would cost more than the passes */

static void distribute(const struct column *from, struct column *to, int64_t least, unsigned shift,
                       unsigned bits)
{
    size_t starts[(1 << MOST_BITS) + 1], mask = ((size_t)1 << bits) - 1;
    memset(starts, 0, (mask + 2) * sizeof *starts);
    COLUMN_EACH(const struct sort_item, item, from)
        starts[((uint64_t)(item->key - least) >> shift & mask) + 1]++;
    for (size_t digit = 0; digit < mask; digit++)
        starts[digit + 1] += starts[digit];
    struct sort_item *sorted = column_reset(to, from->size);
    COLUMN_EACH(const struct sort_item, item, from)
        sorted[starts[(uint64_t)(item->key - least) >> shift & mask]++] = *item;
}

bool sort_items(struct column *items)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    bool sorted = true;
    COLUMN_EACH(const struct sort_item, item, items) {
        sorted &= item->key >= most;
        least = MIN(least, item->key);
        most = MAX(most, item->key);
    }
    struct column spare = {0};
    unsigned bits = COLUMN_COUNT(items, struct sort_item) < 512 ? FEW_BITS : MOST_BITS;
    for (unsigned shift = 0; !sorted && shift < 64 && (uint64_t)(most - least) >> shift; shift += bits) {
        distribute(items, &spare, least, shift, bits);
        struct column filled = spare;
        spare = *items;
        *items = filled;
    }
    column_free(&spare);
    return !sorted;
}

/* Inlined for the usual sizes, so that copying a row is no call. */
__attribute__((always_inline)) static inline void fetch_rows(char *to, const char *from, size_t size,
                                                             const struct column *items)
{
    COLUMN_EACH(const struct sort_item, item, items) {
        memcpy(to, from + item->index * size, size);
        to += size;
    }
}

void sort_arrange(void *rows, size_t size, const struct column *items)
{
    struct column copy = {0};
    column_reserve(&copy, 0);
    column_append(&copy, rows, COLUMN_COUNT(items, struct sort_item) * size);
    if (size == 24)
        fetch_rows(rows, copy.data, 24, items);
    else if (size == 32)
        fetch_rows(rows, copy.data, 32, items);
    else
        fetch_rows(rows, copy.data, size, items);
    column_free(&copy);
}

void sort_by_field(struct column *rows, size_t size, size_t offset, size_t width)
{
    struct column items = {0};
    column_reserve(&items, rows->size / size * sizeof(struct sort_item));
    for (size_t i = 0; i * size < rows->size; i++) {
        const void *field = rows->data + i * size + offset;
        int64_t key = width == sizeof(int64_t) ? *(const int64_t *)field : *(const int32_t *)field;
        *COLUMN_ADD(&items, struct sort_item) = (struct sort_item){key, i};
    }
    if (sort_items(&items))
        sort_arrange(rows->data, size, &items);
    column_free(&items);
}
