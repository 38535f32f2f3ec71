/* An open matched file: its small tables, and a bounded cache of blocks of the large ones. Any thread may
 * use it. A failed read gives rows of zeros and is remembered, so callers ask store_check once, at the end.
 */
#pragma once

#include <gio/gio.h>

#include "analyses/overview.h"
#include "analyses/support/text.h"
#include "collect/format/matched_reader.h"

/* What a function is coloured and filtered by. */
enum category {
    CATEGORY_SEND,
    CATEGORY_RECEIVE,
    CATEGORY_COMPLETION,
    CATEGORY_COLLECTIVE,
    CATEGORY_ONE_SIDED,
    CATEGORY_IO,
    CATEGORY_OTHER_MPI,
    CATEGORY_TRACER,
    CATEGORY_OPENMP,
    CATEGORY_GPU,
    CATEGORY_TRANSPORT,
    CATEGORY_REGION,
    CATEGORY_COUNT
};

extern const char *const category_names[CATEGORY_COUNT];

struct function {
    const char *name; /* printable */
    enum overview_layer layer;
    enum category category;
    int ordinal;  /* among those of its category */
    bool is_wait; /* all of it, as an OpenMP barrier */
};

struct store {
    const char *path;
    const struct matched_summary *summary;
    const size_t *counts; /* by table */
    const struct matched_rank *ranks;
    int32_t rank_count, function_count;
    const struct function *functions; /* from -1, which is an unknown one */
    const uint8_t *layers;            /* by function */
    int64_t *first_bins;              /* by rank; NULL if the file has no index */
};

/* One picture reads most rows once, and new memory costs more than a second read. */
enum { STORE_CACHE_OF_WINDOW = 48 << 20, STORE_CACHE_OF_EXPORT = 8 << 20 };

typedef struct store Store;
struct store *store_open(const char *path, size_t cache_bytes, GError **error);
struct store *store_ref(struct store *store);
void store_unref(struct store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_unref)

/* Around any other use of HDF5, which need not be thread-safe. */
void store_lock(void);
void store_unlock(void);

/* False, with the first failure, if any read has failed. */
bool store_check(struct store *store, GError **error);
void store_report_damage(struct store *store, enum matched_table table);
uint64_t store_bytes_read(struct store *store);

/* Printable names, which last as long as the store. */
const char *store_text(struct store *store, const char *text);
const char *store_name(struct store *store, enum matched_table table, int64_t row);
const char *store_place(struct store *store, int32_t site);
struct matched_site store_site(struct store *store, int32_t site);

/* The rank that owns a row of /events or /messages. */
int32_t store_owner(const struct store *store, enum matched_table table, int64_t row);

/* Whether so many rows of a table are worth keeping, which they are not if they would push each other out. */
bool store_can_cache(const struct store *store, enum matched_table table, int64_t rows);

/* One thread's place in a table. A row lasts until the cursor's next use. */
struct cursor {
    struct store *store;
    enum matched_table table;
    uint32_t columns;
    size_t row_size;
    const char *rows;
    int64_t first, count;
    struct block *block;
    bool in_memory;
    bool streams; /* it reads past the cache, into a block of its own; set this before the first row */
};

/* With `memory`, it reads those rows and not the file's. */
struct cursor cursor_new(struct store *store, enum matched_table table, uint32_t columns,
                         const struct column *memory);
void cursor_clear(struct cursor *cursor);
typedef struct cursor Cursor;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cursor, cursor_clear)

const void *cursor_fetch(struct cursor *cursor, int64_t row);

static inline const void *cursor_row(struct cursor *cursor, int64_t row)
{
    uint64_t offset = (uint64_t)row - (uint64_t)cursor->first;
    return offset < (uint64_t)cursor->count ? cursor->rows + offset * cursor->row_size
                                            : cursor_fetch(cursor, row);
}

/* A range of rows, without `last`. */
struct rows {
    int64_t first, last;
};

static inline struct rows store_all_rows(const struct store *store, enum matched_table table)
{
    return (struct rows){0, (int64_t)store->counts[table]};
}

/* The first of the rows whose value, in the one ascending column named by `column`, is at least `value`. */
int64_t store_search(struct store *store, enum matched_table table, uint32_t column,
                     const struct column *memory, struct rows rows, int64_t value);

/* The rows of a whole table whose value in that column lies in `values`. */
struct rows store_find(struct store *store, enum matched_table table, uint32_t column, struct rows values);

/* Copies one row. */
void store_get(struct store *store, enum matched_table table, int64_t row, void *copy);

/* One pass over many rows, past the cache. It stops at a failed read, or once cancelled. */
typedef void row_visitor(void *context, const void *row, int64_t index);
void store_scan(struct store *store, enum matched_table table, uint32_t columns, struct rows rows,
                row_visitor *visit, void *context, GCancellable *cancel);
void store_scan_all(struct store *store, enum matched_table table, row_visitor *visit, void *context,
                    GCancellable *cancel);
