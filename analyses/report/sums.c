#include "analyses/report/sums.h"

#include "analyses/support/tool.h"
#include "collect/format/hash.h"

static void free_sum(void *data)
{
    struct sum *sum = data;
    g_clear_pointer(&sum->ranks, g_array_unref);
    g_clear_pointer(&sum->peers, g_array_unref);
    g_free(sum);
}

static guint hash_key(const void *key)
{
    return (guint)(*(const uint64_t *)key * HASH_MULTIPLIER >> 32);
}

GHashTable *sums_new(void)
{
    return g_hash_table_new_full(hash_key, g_int64_equal, free_sum, NULL);
}

struct sum *sums_get(GHashTable *sums, uint64_t key)
{
    struct sum *sum = g_hash_table_lookup(sums, &key);
    if (!sum) {
        sum = g_new(struct sum, 1);
        *sum = (struct sum){.key = key, .site = -1, .rank = -1};
        g_hash_table_add(sums, sum);
    }
    return sum;
}

void sum_note_rank(GArray **ranks, int32_t rank)
{
    if (!*ranks)
        *ranks = g_array_new(FALSE, FALSE, sizeof rank);
    if (rank >= 0 && ((*ranks)->len == 0 || g_array_index(*ranks, int32_t, (*ranks)->len - 1) != rank))
        g_array_append_val(*ranks, rank);
}

static int compare_sums(const void *left_pointer, const void *right_pointer)
{
    const struct sum *left = *(struct sum *const *)left_pointer, *right = *(struct sum *const *)right_pointer;
    int order =
        left->time != right->time ? COMPARE(right->time, left->time) : COMPARE(right->count, left->count);
    return order ? order : COMPARE(left->key, right->key);
}

GPtrArray *sums_sorted(GHashTable *sums)
{
    GPtrArray *sorted = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sums);
    for (void *sum; g_hash_table_iter_next(&iterator, &sum, NULL);)
        g_ptr_array_add(sorted, sum);
    g_ptr_array_sort(sorted, compare_sums);
    return sorted;
}
