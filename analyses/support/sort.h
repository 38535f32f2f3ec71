/* Stable sorting of rows by an integer key, in linear time. */
#pragma once

#include "analyses/support/column.h"

struct sort_item {
    int64_t key;
    size_t index;
};

/* Sorts a column of sort_item. Returns whether any moved. */
bool sort_items(struct column *items);

/* Row i becomes the row that had the index of item i. */
void sort_arrange(void *rows, size_t size, const struct column *items);

/* Sorts rows by their signed field of 4 or 8 bytes. Call it for each field, the least significant first. */
void sort_by_field(struct column *rows, size_t size, size_t offset, size_t width);
#define SORT_BY(rows, type, field) \
    sort_by_field(rows, sizeof(type), offsetof(type, field), sizeof(((type *)0)->field))
