/* The parallel regions whose threads were out of balance, summed over ranks. */
#include "analyses/report/digest.h"
#include "analyses/report/page.h"

#define REGIONS_LISTED 20
#define REGIONS_SHOWN 3

/* A tally's time is the imbalance, its bytes the slowest threads' work, and its site that thread's number on
 * the worst rank. */
static void visit_region(const void *data, void *context)
{
    const struct matched_openmp_region *row = data;
    struct tally *tally = tallies_get(context, (uint64_t)row->site);
    tally->count += row->count;
    tally->time += row->imbalance;
    tally->wait += row->wait;
    tally->bytes += row->work;
    if (row->imbalance >= tally->rank_time) {
        tally->rank_time = row->imbalance;
        tally->rank = row->rank;
        tally->site = row->slowest_thread;
    }
}

void digest_add_threads(struct digest *digest)
{
    g_autoptr(GHashTable) regions = tallies_new();
    digest_each(digest, MATCHED_OPENMP_REGION, visit_region, regions);
    g_autoptr(GPtrArray) sorted = tallies_sorted(regions);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(sorted->len, REGIONS_LISTED); i++) {
        const struct tally *tally = sorted->pdata[i];
        json_array_append_new(list, json_pack("{so sI sI sI so si si}", "site",
                                              digest_site(digest, (int64_t)tally->key), "count",
                                              (json_int_t)tally->count, "wait", (json_int_t)tally->wait,
                                              "imbalance", (json_int_t)tally->time, "imbalance_share",
                                              digest_real((double)tally->time / (double)tally->bytes), "rank",
                                              tally->rank, "thread", tally->site));
    }
    json_object_set_new(digest->root, "openmp_regions", list);
}

void page_put_threads(FILE *file, const json_t *root)
{
    for (size_t i = 0; i < MIN(page_length(root, "openmp_regions"), REGIONS_SHOWN); i++) {
        const json_t *region = page_item(root, "openmp_regions", i);
        page_put(file, i ? "" : "Threads",
                 "%s: imbalance %s (%s of the slowest thread's work), most on rank %d thread %d",
                 page_place(json_object_get(region, "site")).text, page_duration(region, "imbalance").text,
                 page_percent(region, "imbalance_share").text, (int)page_integer(region, "rank"),
                 (int)page_integer(region, "thread"));
    }
}
