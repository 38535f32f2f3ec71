#include "pmat/convert/otf2/operations.h"

#include <string.h>

#define LEAST_BUCKET_EVENTS (1U << 14)
#define MOST_BUCKETS 4096
#define BUFFER_BYTES (24U << 20) /* for all buckets together */

struct bucket {
    struct operation *buffer;
    size_t used;
    GArray *offsets; /* of its full buffers in the scratch file */
};

struct operations {
    struct scratch scratch;
    uint64_t scratch_size;
    unsigned shift; /* from an event to its bucket */
    size_t bucket_count, buffer_rows;
    struct bucket *buckets;

    size_t loaded; /* the bucket that is sorted */
    GArray *unsorted, *sorted;
    size_t *firsts; /* of each of its events' rows in `sorted` */
};

struct operations *operations_new(const char *staging, size_t event_count)
{
    struct operations *operations = g_new0(struct operations, 1);
    operations->scratch.staging = staging;
    operations->shift = g_bit_storage(MAX(event_count / MOST_BUCKETS, LEAST_BUCKET_EVENTS - 1));
    operations->bucket_count = (event_count >> operations->shift) + 1;
    operations->buffer_rows = BUFFER_BYTES / sizeof(struct operation) / operations->bucket_count;
    operations->buckets = g_new0(struct bucket, operations->bucket_count);
    operations->loaded = SIZE_MAX;
    operations->unsorted = g_array_new(false, false, sizeof(struct operation));
    operations->sorted = g_array_new(false, false, sizeof(struct operation));
    operations->firsts = g_new(size_t, ((size_t)1 << operations->shift) + 2);
    return operations;
}

static void empty_bucket(struct bucket *bucket)
{
    g_clear_pointer(&bucket->buffer, g_free);
    g_clear_pointer(&bucket->offsets, g_array_unref);
}

void operations_free(struct operations *operations)
{
    for (size_t i = 0; i < operations->bucket_count; i++)
        empty_bucket(&operations->buckets[i]);
    scratch_close(&operations->scratch);
    g_array_unref(operations->unsorted);
    g_array_unref(operations->sorted);
    g_free(operations->buckets);
    g_free(operations->firsts);
    g_free(operations);
}

void operations_add(struct operations *operations, const struct operation *operation)
{
    if (operation->event < 0)
        return;
    struct bucket *bucket = &operations->buckets[operation->event >> operations->shift];
    if (!bucket->buffer) {
        bucket->buffer = g_new(struct operation, operations->buffer_rows);
        bucket->offsets = g_array_new(false, false, sizeof(uint64_t));
    }
    bucket->buffer[bucket->used++] = *operation;
    if (bucket->used < operations->buffer_rows)
        return;
    size_t size = bucket->used * sizeof *operation;
    scratch_write(&operations->scratch, operations->scratch_size, bucket->buffer, size);
    g_array_append_val(bucket->offsets, operations->scratch_size);
    operations->scratch_size += size;
    bucket->used = 0;
}

static void load(struct operations *operations, struct bucket *bucket)
{
    size_t rows = operations->buffer_rows, filed = bucket->offsets ? bucket->offsets->len : 0;
    g_array_set_size(operations->unsorted, (guint)(filed * rows));
    for (size_t i = 0; i < filed; i++)
        scratch_read(&operations->scratch, g_array_index(bucket->offsets, uint64_t, i),
                     &g_array_index(operations->unsorted, struct operation, i * rows),
                     rows * sizeof(struct operation));
    g_array_append_vals(operations->unsorted, bucket->buffer, (guint)bucket->used);
    empty_bucket(bucket);
}

static void sort(struct operations *operations)
{
    size_t events = (size_t)1 << operations->shift, count = operations->unsorted->len;
    size_t *firsts = memset(operations->firsts, 0, (events + 2) * sizeof *firsts);
    const struct operation *rows = (const struct operation *)operations->unsorted->data;
    struct operation *sorted = (struct operation *)g_array_set_size(operations->sorted, (guint)count)->data;
    for (size_t i = 0; i < count; i++)
        firsts[((size_t)rows[i].event & (events - 1)) + 2]++;
    for (size_t i = 2; i < events + 2; i++)
        firsts[i] += firsts[i - 1];
    for (size_t i = 0; i < count; i++)
        sorted[firsts[((size_t)rows[i].event & (events - 1)) + 1]++] = rows[i];
}

const struct operation *operations_of(struct operations *operations, int64_t event, size_t *count)
{
    size_t bucket = (size_t)event >> operations->shift, index = (size_t)event - (bucket << operations->shift);
    if (bucket != operations->loaded) {
        load(operations, &operations->buckets[bucket]);
        sort(operations);
        operations->loaded = bucket;
    }
    *count = operations->firsts[index + 1] - operations->firsts[index];
    return *count ? &g_array_index(operations->sorted, struct operation, operations->firsts[index]) : NULL;
}

bool operations_check(const struct operations *operations, GError **error)
{
    return scratch_check(&operations->scratch, error);
}
