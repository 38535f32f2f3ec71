#include "viewer-gtk/data/store.h"

#include <stdatomic.h>
#include <string.h>

#include "analyses/support/tool.h"
#include "collect/format/openmp.h"

#define SCAN_ROWS 4096
#define PLAIN_KNOWN (UINT64_C(1) << 32)

const char *const category_names[CATEGORY_COUNT] = {"Send",      "Receive", "Wait, test", "Collective",
                                                    "One-sided", "MPI-IO",  "Other MPI",  "Tracer",
                                                    "OpenMP",    "GPU",     "Transport",  "Region"};

struct block {
    int64_t first;
    enum matched_table table;
    uint32_t columns;
    size_t size;
    GList use;
    _Alignas(8) char rows[];
};

struct private_store {
    struct store public;
    struct matched_reader *reader;
    struct function *functions;
    uint8_t *layers;
    GStringChunk *texts;
    GMutex cache_lock; /* of the blocks and their uses; never held during a read */
    GHashTable *blocks;
    GQueue uses; /* the most recent first */
    size_t cached, cache_bytes;
    _Atomic uint64_t plain[MATCHED_TABLES_COUNT]; /* 0 until known; then its plain columns, and PLAIN_KNOWN */
    /* Read without the lock, which the UI thread must not wait for. `error` never changes once `failed`. */
    atomic_bool failed;
    _Atomic uint64_t bytes_read;
    struct format_error error;
};

/* One for all stores, since HDF5 need not be thread-safe. */
static GRecMutex lock;
#define LOCKED g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&lock)

void store_lock(void)
{
    g_rec_mutex_lock(&lock);
}

void store_unlock(void)
{
    g_rec_mutex_unlock(&lock);
}

static enum category mpi_category(const char *name)
{
    static const struct {
        enum category category;
        const char *pattern;
    } rules[] = {
        {CATEGORY_IO, "^MPI_File_"},
        {CATEGORY_ONE_SIDED,
         "^MPI_(Win_|r?(put|get|accumulate|get_accumulate)(_c)?$|Fetch_and_op|Compare_and_swap)"},
        {CATEGORY_COLLECTIVE,
         "^MPI_i?(neighbor_)?(barrier|bcast|(all)?(gather|reduce(?!_local))|scatter|alltoall|(ex)?scan)"},
        {CATEGORY_SEND, "^MPI_(i?[bsrp]?send|start|pready)"},
        {CATEGORY_RECEIVE, "^MPI_(i?[mp]?(recv|probe)|parrived)"},
        {CATEGORY_COMPLETION, "^MPI_(wait|test)(all|any|some)?$"},
    };
    static GRegex *expressions[G_N_ELEMENTS(rules)]; /* under the lock */
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (!expressions[i])
            expressions[i] = g_regex_new(rules[i].pattern, G_REGEX_CASELESS, 0, NULL);
        if (g_regex_match(expressions[i], name, 0, NULL))
            return rules[i].category;
    }
    return CATEGORY_OTHER_MPI;
}

static bool is_openmp_wait(const char *name)
{
    for (int construct = 0; construct < OPENMP_COUNT; construct++)
        if (strcmp(name, construct_name(construct)) == 0)
            return construct_is_wait(construct);
    return false;
}

static void classify_functions(struct private_store *store, const struct matched_function *rows)
{
    static const enum category by_layer[] = {CATEGORY_REGION, CATEGORY_OPENMP,    CATEGORY_OTHER_MPI,
                                             CATEGORY_TRACER, CATEGORY_TRANSPORT, CATEGORY_GPU};
    int32_t count = store->public.function_count = (int32_t)store->public.counts[MATCHED_FUNCTION];
    store->functions = g_new(struct function, count + 2);
    store->public.functions = store->functions + 1;
    store->public.layers = store->layers = g_malloc(count + 1);
    /* The second stands in for function 0, which the zeros of a failed read name. */
    store->functions[0] = store->functions[1] =
        (struct function){"?", OVERVIEW_USER, CATEGORY_REGION, 0, false};
    int counts[CATEGORY_COUNT] = {0};
    for (int32_t i = 0; i < count; i++) {
        enum overview_layer layer = store->layers[i] = overview_layer_named(rows[i].layer);
        const char *name = store_text(&store->public, rows[i].name);
        enum category category = layer == OVERVIEW_MPI ? mpi_category(name) : by_layer[layer];
        store->functions[i + 1] = (struct function){name, layer, category, counts[category]++,
                                                    layer == OVERVIEW_OPENMP && is_openmp_wait(name)};
    }
}

static void locate_bins(struct store *store)
{
    if (store->counts[MATCHED_VIEW_BIN] == 0)
        return;
    store->first_bins = g_new0(int64_t, store->rank_count + 1);
    for (int32_t rank = 0; rank < store->rank_count; rank++)
        store->first_bins[rank + 1] =
            store->first_bins[rank] + overview_bin_count(store->ranks[rank].event_count);
    if ((size_t)store->first_bins[store->rank_count] != store->counts[MATCHED_VIEW_BIN])
        store_report_damage(store, MATCHED_VIEW_BIN);
}

static guint hash_block(gconstpointer key)
{
    const struct block *block = key;
    return (guint)(block->first / 64) * 31 + block->table * 1009 + block->columns;
}

static gboolean same_block(gconstpointer first, gconstpointer second)
{
    const struct block *a = first, *b = second;
    return a->first == b->first && a->table == b->table && a->columns == b->columns;
}

struct store *store_open(const char *path, size_t cache_bytes, GError **error)
{
    LOCKED;
    struct format_error cause;
    struct matched_reader *reader = matched_reader_open(path, &cause);
    if (!reader) {
        tool_error_set(error, "%s", cause.text);
        return NULL;
    }
    struct private_store *store = g_atomic_rc_box_new0(struct private_store);
    store->public = (struct store){.path = reader->path,
                                   .summary = &reader->summary,
                                   .counts = reader->counts,
                                   .ranks = reader->ranks,
                                   .rank_count = (int32_t)reader->counts[MATCHED_RANK]};
    store->reader = reader;
    store->cache_bytes = cache_bytes;
    g_mutex_init(&store->cache_lock);
    store->texts = g_string_chunk_new(4096);
    store->blocks = g_hash_table_new_full(hash_block, same_block, g_atomic_rc_box_release, NULL);
    const struct matched_function *functions = matched_read_table(reader, MATCHED_FUNCTION, &store->error);
    store->failed = !functions;
    if (functions)
        classify_functions(store, functions);
    store->bytes_read = reader->bytes_read;
    locate_bins(&store->public);
    if (store_check(&store->public, error))
        return &store->public;
    store_unref(&store->public);
    return NULL;
}

struct store *store_ref(struct store *store)
{
    return g_atomic_rc_box_acquire(store);
}

static void close_store(gpointer data)
{
    LOCKED;
    struct private_store *store = data;
    matched_reader_close(store->reader);
    g_hash_table_unref(store->blocks);
    g_mutex_clear(&store->cache_lock);
    g_string_chunk_free(store->texts);
    g_free(store->functions);
    g_free(store->layers);
    g_free(store->public.first_bins);
}

void store_unref(struct store *store)
{
    g_atomic_rc_box_release_full(store, close_store);
}

bool store_check(struct store *store, GError **error)
{
    struct private_store *own = (struct private_store *)store;
    return !own->failed || tool_fail_format(error, &own->error);
}

void store_report_damage(struct store *store, enum matched_table table)
{
    LOCKED;
    struct private_store *own = (struct private_store *)store;
    if (!own->failed)
        format_error_set(&own->error, "%s: the file is damaged: /%s disagrees with the other tables",
                         store->path, matched_schemas[table].name);
    own->failed = true;
}

uint64_t store_bytes_read(struct store *store)
{
    return ((struct private_store *)store)->bytes_read;
}

static bool is_plain(struct private_store *store, enum matched_table table, uint32_t columns)
{
    if (!store->plain[table]) {
        LOCKED;
        if (!store->plain[table])
            store->plain[table] = PLAIN_KNOWN | matched_find_plain(store->reader, table);
    }
    return !(columns & ~store->plain[table] & ((UINT64_C(1) << matched_schemas[table].column_count) - 1));
}

static void read_through_hdf5(struct private_store *store, enum matched_table table, uint32_t columns,
                              int64_t first, int64_t count, void *rows)
{
    LOCKED;
    uint64_t before = store->reader->bytes_read;
    store->failed =
        store->failed || !matched_read(store->reader, table, columns, first, count, rows, &store->error);
    store->bytes_read += store->reader->bytes_read - before;
}

static bool read_rows(struct store *public, enum matched_table table, uint32_t columns, int64_t first,
                      int64_t count, void *rows)
{
    struct private_store *store = (struct private_store *)public;
    size_t bytes = !store->failed && is_plain(store, table, columns)
                       ? matched_read_plain(store->reader, table, columns, first, count, rows)
                       : 0;
    store->bytes_read += bytes;
    if (bytes)
        return true;
    read_through_hdf5(store, table, columns, first, count, rows);
    if (!store->failed)
        return true;
    memset(rows, 0, count * matched_schemas[table].row_size);
    return false;
}

void store_scan(struct store *store, enum matched_table table, uint32_t columns, struct rows rows,
                row_visitor *visit, void *context, GCancellable *cancel)
{
    size_t size = matched_schemas[table].row_size;
    g_autofree char *buffer = g_malloc0(CLAMP(rows.last - rows.first, 1, SCAN_ROWS) * size);
    for (int64_t first = rows.first; first < rows.last && !g_cancellable_is_cancelled(cancel);
         first += SCAN_ROWS) {
        int64_t count = MIN(SCAN_ROWS, rows.last - first);
        if (!read_rows(store, table, columns, first, count, buffer))
            return;
        for (int64_t i = 0; i < count; i++)
            visit(context, buffer + i * size, first + i);
    }
}

const char *store_text(struct store *store, const char *text)
{
    LOCKED;
    g_autofree char *printable = text_printable_copy(text ? text : "");
    return g_string_chunk_insert_const(((struct private_store *)store)->texts, printable);
}

const char *store_name(struct store *store, enum matched_table table, int64_t row)
{
    if (row < 0)
        return "";
    g_auto(Cursor) names = cursor_new(store, table, 1, NULL); /* the name is the first column */
    return store_text(store, *(const char *const *)cursor_row(&names, row));
}

struct matched_site store_site(struct store *store, int32_t site)
{
    struct matched_site row = {0};
    if (site >= 0)
        store_get(store, MATCHED_SITE, site, &row);
    return row.symbol
               ? row
               : (struct matched_site){.symbol = "", .file = "", .module = "", .caller = -1, .function = -1};
}

const char *store_place(struct store *store, int32_t site)
{
    struct matched_site row = store_site(store, site);
    return site < 0
               ? ""
               : store_text(store, text_place(row.symbol, row.file, row.line, row.module, row.address).text);
}

int32_t store_owner(const struct store *store, enum matched_table table, int64_t row)
{
    int32_t low = 0, high = store->rank_count - 1;
    while (low < high) {
        int32_t middle = low + (high - low + 1) / 2;
        const struct matched_rank *rank = &store->ranks[middle];
        if ((table == MATCHED_EVENT ? rank->first_event : rank->first_message) <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* Large where rows are read in runs, since a read costs a system call for each column. */
static int64_t block_rows(const struct store *store, enum matched_table table)
{
    if (table != MATCHED_VIEW_SHARE && table != MATCHED_VIEW_CALL)
        return table == MATCHED_EVENT ? 2048 : 256;
    size_t of_a_bin = store->counts[table] / MAX(store->counts[MATCHED_VIEW_BIN], 1);
    return of_a_bin < 16 ? 512 : 2048;
}

/* Takes over `fresh`, which is dropped if another thread was quicker. Without it, a miss gives NULL. */
static struct block *use_block(struct private_store *store, const struct block *key, struct block *fresh)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&store->cache_lock);
    struct block *block = g_hash_table_lookup(store->blocks, key);
    if (block) {
        g_clear_pointer(&fresh, g_atomic_rc_box_release);
        g_queue_unlink(&store->uses, &block->use);
    } else if ((block = fresh)) {
        g_hash_table_add(store->blocks, block);
        store->cached += block->size;
    } else {
        return NULL;
    }
    g_queue_push_head_link(&store->uses, &block->use);
    while (store->cached > store->cache_bytes) {
        struct block *oldest = g_queue_pop_tail_link(&store->uses)->data;
        store->cached -= oldest->size;
        g_hash_table_remove(store->blocks, oldest);
    }
    return g_atomic_rc_box_acquire(block);
}

static struct block *acquire_block(struct private_store *store, const struct block *key, int64_t count)
{
    struct block *block = use_block(store, key, NULL);
    if (block)
        return block;
    size_t size = sizeof *block + count * matched_schemas[key->table].row_size;
    block = g_atomic_rc_box_alloc0(size);
    *block = (struct block){key->first, key->table, key->columns, size, {.data = block}};
    read_rows(&store->public, key->table, key->columns, key->first, count, block->rows);
    return use_block(store, key, block);
}

bool store_can_cache(const struct store *store, enum matched_table table, int64_t rows)
{
    return (size_t)rows <=
           ((const struct private_store *)store)->cache_bytes / 2 / matched_schemas[table].row_size;
}

struct cursor cursor_new(struct store *store, enum matched_table table, uint32_t columns,
                         const struct column *memory)
{
    return (struct cursor){.store = store,
                           .table = table,
                           .columns = columns,
                           .row_size = matched_schemas[table].row_size,
                           .rows = memory ? memory->data : NULL,
                           .count = memory ? (int64_t)(memory->size / matched_schemas[table].row_size) : 0,
                           .in_memory = memory != NULL};
}

void cursor_clear(struct cursor *cursor)
{
    g_clear_pointer(&cursor->block, g_atomic_rc_box_release);
}

const void *cursor_fetch(struct cursor *cursor, int64_t row)
{
    static const int64_t zeros[MATCHED_MAX_COLUMNS];
    int64_t total = (int64_t)cursor->store->counts[cursor->table],
            size = block_rows(cursor->store, cursor->table);
    if (cursor->in_memory || row < 0 || row >= total) {
        store_report_damage(cursor->store, cursor->table);
        return zeros;
    }
    cursor->first = row / size * size;
    cursor->count = MIN(size, total - cursor->first);
    if (cursor->streams) {
        if (!cursor->block)
            cursor->block = g_atomic_rc_box_alloc0(sizeof *cursor->block + size * cursor->row_size);
        read_rows(cursor->store, cursor->table, cursor->columns, cursor->first, cursor->count,
                  cursor->block->rows);
    } else {
        const struct block key = {.first = cursor->first, .table = cursor->table, .columns = cursor->columns};
        cursor_clear(cursor);
        cursor->block = acquire_block((struct private_store *)cursor->store, &key, cursor->count);
    }
    cursor->rows = cursor->block->rows;
    return cursor->rows + (row - cursor->first) * cursor->row_size;
}

int64_t store_search(struct store *store, enum matched_table table, uint32_t column,
                     const struct column *memory, struct rows rows, int64_t value)
{
    const struct matched_column *about = &matched_schemas[table].columns[g_bit_nth_lsf(column, -1)];
    g_auto(Cursor) cursor = cursor_new(store, table, column, memory);
    while (rows.first < rows.last) {
        int64_t middle = rows.first + (rows.last - rows.first) / 2;
        if (matched_integer(about, cursor_row(&cursor, middle)) < value)
            rows.first = middle + 1;
        else
            rows.last = middle;
    }
    return rows.first;
}

struct rows store_find(struct store *store, enum matched_table table, uint32_t column, struct rows values)
{
    struct rows all = store_all_rows(store, table);
    int64_t first = store_search(store, table, column, NULL, all, values.first);
    return (struct rows){first, MAX(first, store_search(store, table, column, NULL, all, values.last))};
}

void store_scan_all(struct store *store, enum matched_table table, row_visitor *visit, void *context,
                    GCancellable *cancel)
{
    store_scan(store, table, MATCHED_ALL_COLUMNS, store_all_rows(store, table), visit, context, cancel);
}

void store_get(struct store *store, enum matched_table table, int64_t row, void *copy)
{
    g_auto(Cursor) cursor = cursor_new(store, table, MATCHED_ALL_COLUMNS, NULL);
    memcpy(copy, cursor_row(&cursor, row), cursor.row_size);
}
