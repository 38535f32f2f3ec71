/* What did not finish: ranks that ended early, the cycles among them, unmatched messages and open requests.
 */
#include "analyses/report/digest.h"

/* A group's key is its site and two small numbers, such as the quarks of its kind and reason. */
static struct sum *count_row(GHashTable *groups, int32_t site, uint16_t first, uint16_t second, int32_t rank)
{
    struct sum *sum = sums_get(groups, (uint64_t)first << 48 | (uint64_t)second << 32 | (uint32_t)site);
    sum->count++;
    sum->site = site;
    sum_note_rank(&sum->ranks, rank);
    return sum;
}

static uint16_t first_part(const struct sum *sum)
{
    return (uint16_t)(sum->key >> 48);
}

static uint16_t second_part(const struct sum *sum)
{
    return (uint16_t)(sum->key >> 32);
}

static uint16_t word_number(const char *word)
{
    GQuark quark = g_quark_from_string(word);
    return quark <= UINT16_MAX ? (uint16_t)quark : 0;
}

static json_t *word_text(uint16_t number)
{
    return digest_text(number ? g_quark_to_string(number) : "");
}

typedef json_t *group_describer(const struct sum *sum);

static json_t *list_groups(struct digest *digest, GHashTable *groups, group_describer *describe)
{
    g_autoptr(GPtrArray) sorted = sums_sorted(groups);
    json_t *list = json_array();
    for (size_t i = 0; i < sorted->len; i++) {
        const struct sum *sum = sorted->pdata[i];
        json_t *entry = describe(sum);
        json_object_update_new(entry,
                               json_pack("{sI so so}", "count", (json_int_t)sum->count, "ranks",
                                         digest_ranks(sum->ranks), "site", digest_site(digest, sum->site)));
        json_array_append_new(list, entry);
    }
    return list;
}

static void visit_unmatched(const void *data, void *groups)
{
    const struct matched_unmatched *row = data;
    struct sum *sum =
        count_row(groups, row->site, word_number(row->kind), word_number(row->reason), row->rank);
    sum_note_rank(&sum->peers, row->peer);
    sum->tag = sum->count == 1 || sum->tag == row->tag ? row->tag : TAG_ANY;
}

static json_t *describe_unmatched(const struct sum *sum)
{
    return json_pack("{so so so so}", "tag", sum->tag < 0 ? json_null() : json_integer(sum->tag), "kind",
                     word_text(first_part(sum)), "reason", word_text(second_part(sum)), "peers",
                     digest_ranks(sum->peers));
}

static void visit_open_request(const void *data, void *groups)
{
    const struct matched_open_request *row = data;
    count_row(groups, row->site, word_number(row->kind), 0, row->rank);
}

static json_t *describe_open_request(const struct sum *sum)
{
    return json_pack("{so}", "kind", word_text(first_part(sum)));
}

struct unfinished {
    GHashTable *groups;
    int32_t *next; /* of each rank on a cycle, plus 1 */
};

static void visit_unfinished(const void *data, void *context)
{
    const struct matched_unfinished *row = data;
    struct unfinished *unfinished = context;
    if (row->rank < 0 || (row->thread != 0 && !row->inside)) /* such a thread may simply have ended */
        return;
    struct sum *sum =
        count_row(unfinished->groups, row->site, row->inside != 0, row->deadlocked != 0, row->rank);
    sum->time = row->deadlocked != 0; /* sorts them first */
    sum_note_rank(&sum->peers, row->waits_for);
    if (row->deadlocked && !unfinished->next[row->rank])
        unfinished->next[row->rank] = row->waits_for + 1;
}

static json_t *describe_unfinished(const struct sum *sum)
{
    return json_pack("{sb sb so}", "inside", first_part(sum), "deadlocked", second_part(sum), "waits_for",
                     digest_ranks(sum->peers));
}

/* Uses up `next`. */
static json_t *list_cycles(int32_t *next, size_t size)
{
    json_t *cycles = json_array();
    for (size_t first = 0; first < size; first++) {
        if (!next[first])
            continue;
        json_t *cycle = json_array();
        int32_t rank = (int32_t)first;
        for (int32_t following; (following = next[rank]); rank = following - 1) {
            json_array_append_new(cycle, json_integer(rank));
            next[rank] = 0;
        }
        if ((size_t)rank == first)
            json_array_append(cycles, cycle);
        json_decref(cycle);
    }
    return cycles;
}

void digest_add_loose_ends(struct digest *digest)
{
    size_t size = digest->reader->counts[MATCHED_RANK];
    g_autoptr(GHashTable) unmatched = sums_new();
    g_autoptr(GHashTable) requests = sums_new();
    g_autoptr(GHashTable) places = sums_new();
    g_autofree int32_t *next = g_new0(int32_t, size);
    digest_each(digest, MATCHED_UNMATCHED, visit_unmatched, unmatched);
    digest_each(digest, MATCHED_OPEN_REQUEST, visit_open_request, requests);
    digest_each(digest, MATCHED_UNFINISHED, visit_unfinished, &(struct unfinished){places, next});
    json_object_set_new(digest->root, "unfinished", list_groups(digest, places, describe_unfinished));
    json_object_set_new(digest->root, "cycles", list_cycles(next, size));
    json_object_set_new(digest->root, "unmatched", list_groups(digest, unmatched, describe_unmatched));
    json_object_set_new(digest->root, "open_requests", list_groups(digest, requests, describe_open_request));
}
