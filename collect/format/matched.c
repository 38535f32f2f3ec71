#include "collect/format/matched.h"

#include <string.h>

// clang-format off
#define TYPE_OF(type) _Generic((type)0, double: VALUE_REAL, default: VALUE_SIGNED)
#define NO_TARGET MATCHED_TABLES_COUNT
#define VALUE(type, name, unit, about) {#name, unit, about, TYPE_OF(type), 0, sizeof(type), NO_TARGET},
#define REFERENCE(type, name, TARGET, about) {#name, "row", about, VALUE_SIGNED, 0, sizeof(type), MATCHED_##TARGET},
#define TEXT(name, about) {#name, "", about, VALUE_TEXT, 0, sizeof(char *), NO_TARGET},
#define COLUMNS(ID, row, name, optional, about) static struct matched_column ID##_columns[] = {ID##_COLUMNS(VALUE, REFERENCE, TEXT)};
#define COUNT(ID) (sizeof ID##_columns / sizeof *ID##_columns)
#define SCHEMA(ID, row, name, optional, about) {name, about, sizeof(struct matched_##row), COUNT(ID), optional, ID##_columns},
#define SUMMARY_COLUMNS SUMMARY_ATTRIBUTES

MATCHED_TABLES(COLUMNS)
COLUMNS(SUMMARY, summary, "", 0, "")
const struct matched_schema matched_schemas[MATCHED_TABLES_COUNT] = {MATCHED_TABLES(SCHEMA)};
const struct matched_schema matched_summary_schema = {"/", "the run", sizeof(struct matched_summary), COUNT(SUMMARY), 0, SUMMARY_columns};

/* A macro cannot pass a table's struct down to its columns, but a typedef in a block can. */
#define OFFSET(type, name, unit, about) (column++)->offset = offsetof(row_type, name);
#define TEXT_OFFSET(name, about) OFFSET(, name, , )
#define OFFSETS(ID, row, name, optional, about) { \
        typedef struct matched_##row row_type; \
        _Static_assert(COUNT(ID) <= MATCHED_MAX_COLUMNS, "a column has a bit in a mask"); \
        struct matched_column *column = ID##_columns; \
        ID##_COLUMNS(OFFSET, OFFSET, TEXT_OFFSET) \
    }

__attribute__((constructor)) static void set_offsets(void)
{
    MATCHED_TABLES(OFFSETS)
    OFFSETS(SUMMARY, summary, "", 0, "")
}
// clang-format on

static inline void copy_each(char *to, size_t to_stride, const char *from, size_t from_stride, size_t size,
                             size_t count)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

void matched_copy(void *to, size_t to_stride, const void *from, size_t from_stride, size_t size, size_t count)
{
    if (size == 8)
        copy_each(to, to_stride, from, from_stride, 8, count);
    else if (size == 4)
        copy_each(to, to_stride, from, from_stride, 4, count);
    else
        copy_each(to, to_stride, from, from_stride, 1, count);
}
