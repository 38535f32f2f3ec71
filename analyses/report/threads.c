/* The parallel regions whose threads were out of balance, summed over ranks. */
#include "analyses/report/digest.h"

#define REGIONS_LISTED 20

/* A sum's time is the imbalance. */
static void visit_region(const void *data, void *context)
{
    const struct matched_openmp_region *row = data;
    struct sum *sum = sums_get(context, (uint64_t)row->site);
    sum->count += row->count;
    sum->time += row->imbalance;
    sum->wait += row->wait;
    sum->work += row->work;
    if (row->imbalance >= sum->rank_time) {
        sum->rank_time = row->imbalance;
        sum->rank = row->rank;
        sum->thread = row->slowest_thread;
    }
}

void digest_add_threads(struct digest *digest)
{
    g_autoptr(GHashTable) regions = sums_new();
    digest_each(digest, MATCHED_OPENMP_REGION, visit_region, regions);
    g_autoptr(GPtrArray) sorted = sums_sorted(regions);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(sorted->len, REGIONS_LISTED); i++) {
        const struct sum *sum = sorted->pdata[i];
        json_array_append_new(list, json_pack("{so sI sI sI so si si}", "site",
                                              digest_site(digest, (int64_t)sum->key), "count",
                                              (json_int_t)sum->count, "wait", (json_int_t)sum->wait,
                                              "imbalance", (json_int_t)sum->time, "imbalance_share",
                                              digest_real((double)sum->time / (double)sum->work), "rank",
                                              sum->rank, "thread", sum->thread));
    }
    json_object_set_new(digest->root, "openmp_regions", list);
}
