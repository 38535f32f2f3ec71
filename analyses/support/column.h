/* The one allocator of the analysis: a growable run of bytes. Large ones are mappings, which files back once
 * the memory limit is near. A zeroed struct is an empty column. Running out of room ends all processes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct column {
    char *data;
    size_t size, capacity; /* in bytes */
    int file;              /* its descriptor plus 1, if a file backs it */
};

/* `bytes` is for this process. Without a folder, the files go to the system's temporary one. */
void columns_set_limit(size_t bytes, const char *folder);

/* Ends all processes, with advice. */
G_NORETURN void columns_run_out(void);

/* The data may move. */
void column_grow(struct column *column, size_t capacity);
void column_free(struct column *column);

/* Gives up the memory of the bytes before `place`, which must not be read again. */
void column_release_before(struct column *column, const void *place);

/* Empties a column and gives it `size` bytes of zeros. */
void *column_zeros(struct column *column, size_t size);

static inline void column_reserve(struct column *column, size_t more)
{
    if (G_UNLIKELY(column->size + more >= column->capacity))
        column_grow(column, column->size + more + 1);
}

/* The new bytes are not cleared. */
static inline void *column_extend(struct column *column, size_t size)
{
    column_reserve(column, size);
    column->size += size;
    return column->data + column->size - size;
}

static inline void column_append(struct column *column, const void *data, size_t size)
{
    if (size)
        memcpy(column_extend(column, size), data, size);
}

/* Empties a column and gives it `size` bytes that are not cleared. */
static inline void *column_reset(struct column *column, size_t size)
{
    column->size = 0;
    return column_extend(column, size);
}

/* Asks for all these bytes at once, which is quicker than missing the cache on each line in turn. Inlined by
 * force, since gcc drops the calls to a function that only prefetches. */
__attribute__((always_inline)) static inline void prefetch_bytes(const void *data, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch((const char *)data + offset);
}

#define COLUMN_ADD(column, type) ((type *)column_extend(column, sizeof(type)))
#define COLUMN_COUNT(column, type) ((column)->size / sizeof(type))
#define COLUMN_ROWS(column, type) ((type *)(column)->data)

/* `row` and its type cannot be in parentheses, since they are declared. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define COLUMN_EACH(type, row, column) \
    for (type *row = COLUMN_ROWS(column, type); row && (char *)row < (column)->data + (column)->size; row++)
// NOLINTEND(bugprone-macro-parentheses)
