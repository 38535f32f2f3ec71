/* The run as a whole: its size, findings, ranks, clocks and settings. */
#include <string.h>

#include "analyses/report/digest.h"
#include "analyses/support/tool.h"

#define RANKS_LISTED 3
#define ROWS_LISTED 20
#define OPERATIONS_LISTED 3 /* of each kind */

static void add_totals(struct digest *digest)
{
    const struct matched_reader *reader = digest->reader;
    g_autoptr(GArray) missing = NULL;
    g_autoptr(GArray) incomplete = NULL;
    int64_t mpi_time = 0;
    for (int32_t rank = 0; (size_t)rank < reader->counts[MATCHED_RANK]; rank++) {
        const struct matched_rank *row = &reader->ranks[rank];
        digest->wall_time += row->wall_time;
        mpi_time += row->mpi_time;
        if (row->node < 0 || !row->complete)
            sum_note_rank(row->node < 0 ? &missing : &incomplete, rank);
    }
    json_object_update_new(digest->root, digest_row(digest, &matched_summary_schema, &reader->summary));
    static const enum matched_table counted[] = {MATCHED_RANK, MATCHED_NODE, MATCHED_EVENT, MATCHED_MESSAGE,
                                                 MATCHED_TRANSFER};
    json_t *root = digest->root;
    for (size_t i = 0; i < G_N_ELEMENTS(counted); i++)
        json_object_set_new(root, matched_schemas[counted[i]].name,
                            json_integer((json_int_t)reader->counts[counted[i]]));
    json_object_set_new(root, "wall_time", json_integer(digest->wall_time));
    json_object_set_new(root, "mpi_time", json_integer(mpi_time));
    json_object_set_new(root, "mpi_share", digest_share(digest, mpi_time));
    json_object_set_new(root, "overhead_share", digest_share(digest, reader->summary.overhead));
    json_object_set_new(root, "ranks_missing", digest_ranks(missing));
    json_object_set_new(root, "ranks_incomplete", digest_ranks(incomplete));
    json_object_set_new(
        root, "statistics_only",
        json_boolean(reader->counts[MATCHED_EVENT] == 0 && reader->counts[MATCHED_STATISTIC] > 0));
}

static void add_findings(struct digest *digest)
{
    size_t count;
    const struct matched_finding *rows = digest_table(digest, MATCHED_FINDING, &count);
    json_t *findings = json_array();
    for (size_t i = 0; i < MIN(count, ROWS_LISTED); i++)
        json_array_append_new(findings, digest_row(digest, &matched_schemas[MATCHED_FINDING], &rows[i]));
    const size_t *counts = digest->reader->counts;
    bool analysed = counts[MATCHED_EVENT] > 0 &&
                    (digest->reader->summary.ideal_time > 0 || counts[MATCHED_WAIT_STATE] > 0);
    bool whole = json_array_size(json_object_get(digest->root, "ranks_missing")) == 0 &&
                 json_array_size(json_object_get(digest->root, "ranks_incomplete")) == 0;
    json_object_update_new(digest->root, json_pack("{sb sb so}", "analysed", analysed, "healthy",
                                                   analysed && whole && count == 0, "findings", findings));
}

static int compare_regions(const void *left, const void *right)
{
    return COMPARE(((const struct matched_region *)right)->run_time,
                   ((const struct matched_region *)left)->run_time);
}

static void add_regions(struct digest *digest)
{
    size_t count;
    const void *rows = digest_table(digest, MATCHED_REGION, &count);
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(struct matched_region));
    g_array_sort(g_array_append_vals(sorted, rows, (guint)count), compare_regions);
    json_t *regions = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(regions, digest_row(digest, &matched_schemas[MATCHED_REGION],
                                                  &g_array_index(sorted, struct matched_region, i)));
    json_object_set_new(digest->root, "regions", regions);
}

/* Both tables are by kind, worst first, and have the kind as their first column. */
static void add_operations(struct digest *digest, enum matched_table table)
{
    const struct matched_schema *schema = &matched_schemas[table];
    size_t count, listed = 0;
    const char *rows = digest_table(digest, table, &count), *kind = "";
    json_t *operations = json_array();
    for (size_t i = 0; i < count; i++) {
        const char *row = rows + i * schema->row_size, *own = *(const char *const *)row;
        listed = strcmp(own, kind) == 0 ? listed + 1 : 0;
        kind = own;
        if (listed < OPERATIONS_LISTED)
            json_array_append_new(operations, digest_row(digest, schema, row));
    }
    json_object_set_new(digest->root, schema->name, operations);
}

static json_t *describe_rank(struct digest *digest, const struct sum *sum)
{
    const struct matched_rank *row = &digest->reader->ranks[sum->rank];
    return json_pack("{si so sI sI}", "rank", sum->rank, "node", digest_name(digest, MATCHED_NODE, row->node),
                     "useful_time", (json_int_t)row->useful_time, "mpi_time", (json_int_t)row->mpi_time);
}

/* Ranks, or nodes by their slowest rank. Ties go to the lowest number. */
static json_t *list_extremes(struct digest *digest, bool of_nodes, bool slowest)
{
    g_autoptr(GHashTable) sums = sums_new();
    for (int32_t rank = 0; (size_t)rank < digest->reader->counts[MATCHED_RANK]; rank++) {
        const struct matched_rank *row = &digest->reader->ranks[rank];
        struct sum *sum = row->node < 0 ? NULL : sums_get(sums, (uint64_t)(of_nodes ? row->node : rank));
        if (sum && (sum->rank < 0 || row->useful_time > sum->rank_time)) {
            sum->rank = rank;
            sum->rank_time = row->useful_time;
            sum->time = slowest ? row->useful_time : -row->useful_time;
        }
    }
    g_autoptr(GPtrArray) sorted = sums_sorted(sums);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN((sorted->len + 1) / 2, RANKS_LISTED); i++)
        json_array_append_new(list, describe_rank(digest, sorted->pdata[i]));
    return list;
}

static void add_clocks(struct digest *digest)
{
    size_t count;
    const struct matched_node *nodes = digest_table(digest, MATCHED_NODE, &count);
    json_t *clocks = json_array();
    for (size_t i = 0; count > 1 && i < count; i++)
        json_array_append_new(clocks, digest_row(digest, &matched_schemas[MATCHED_NODE], &nodes[i]));
    json_object_set_new(digest->root, "clocks", clocks);
}

static void add_settings(struct digest *digest)
{
    static const char *const filtering[] = {
        "PCONTROL",       "PC_LEVELS",   "PCONTROL_FUNCS", "INCLUDE_EVENTS",
        "EXCLUDE_EVENTS", "CALLS_LIMIT", "WRITE_TRACE",    NULL};
    size_t count;
    const struct matched_setting *rows = digest_table(digest, MATCHED_SETTING, &count);
    json_t *filters = json_object(), *others = json_object();
    for (size_t i = 0; i < count; i++)
        if (g_ascii_isupper(rows[i].name[0])) /* the rest are the collector's own notes */
            json_object_set_new(g_strv_contains(filtering, rows[i].name) ? filters : others, rows[i].name,
                                digest_text(rows[i].value));
    json_object_update_new(digest->root, json_pack("{so so}", "filters", filters, "settings", others));
}

void digest_add_run(struct digest *digest)
{
    add_totals(digest);
    add_findings(digest);
    add_regions(digest);
    json_object_set_new(digest->root, "slowest_ranks", list_extremes(digest, false, true));
    json_object_set_new(digest->root, "fastest_ranks", list_extremes(digest, false, false));
    json_object_set_new(digest->root, "slowest_nodes", list_extremes(digest, true, true));
    json_object_set_new(digest->root, "fastest_nodes", list_extremes(digest, true, false));
    add_operations(digest, MATCHED_LEAST_BANDWIDTH);
    add_operations(digest, MATCHED_MOST_IMBALANCE);
    add_clocks(digest);
    add_settings(digest);
}
