/* Where the time went, summed over ranks: by function, site and wait state, and on the critical path. */
#include "analyses/report/digest.h"
#include "analyses/run.h"

#define SITES_LISTED 20

struct costs {
    GHashTable *functions, *sites, *states, *path, *counters;
    const struct matched_site *site_rows;
    const struct matched_function *function_rows;
    int64_t path_time, path_mpi_time;
};

static void add_calls(struct sum *sum, int64_t count, int64_t time, int64_t bytes)
{
    sum->count += count;
    sum->time += time;
    sum->bytes += bytes;
}

static void visit_statistic(const void *data, void *context)
{
    const struct matched_statistic *row = data;
    if (row->function >= 0)
        add_calls(sums_get(((struct costs *)context)->functions, (uint64_t)row->function), row->count,
                  row->time, row->bytes);
}

static void visit_site_statistic(const void *data, void *context)
{
    const struct matched_site_statistic *row = data;
    if (row->site >= 0)
        add_calls(sums_get(((struct costs *)context)->sites, (uint64_t)row->site), row->count, row->time,
                  row->bytes);
}

static void visit_wait(const void *data, void *context)
{
    const struct matched_wait *row = data;
    struct costs *costs = context;
    add_calls(sums_get(costs->states, g_quark_from_string(row->state)), row->count, row->time, 0);
    if (row->site < 0)
        return;
    sums_get(costs->sites, (uint64_t)row->site)->wait += row->time;
    int32_t function = costs->site_rows[row->site].function;
    if (function >= 0)
        sums_get(costs->functions, (uint64_t)function)->wait += row->time;
}

static void visit_critical_site(const void *data, void *context)
{
    const struct matched_critical_site *row = data;
    struct costs *costs = context;
    costs->path_time += row->computation + row->mpi_time;
    costs->path_mpi_time += row->mpi_time;
    struct sum *sum = sums_get(costs->path, (uint64_t)row->site);
    sum->time += row->computation + row->mpi_time;
    sum->mpi_time += row->mpi_time;
    if (row->computation + row->mpi_time > sum->rank_time) {
        sum->rank_time = row->computation + row->mpi_time;
        sum->rank = row->rank;
    }
}

/* A counter has two sums: between the calls, and inside them. */
static void visit_counter(const void *data, void *context)
{
    const struct matched_counter_statistic *row = data;
    sums_get(((struct costs *)context)->counters, 2 * (uint64_t)row->counter)->count += row->before;
    sums_get(((struct costs *)context)->counters, 2 * (uint64_t)row->counter + 1)->count += row->inside;
}

static json_t *describe_calls(struct digest *digest, const struct sum *sum,
                              const struct matched_function *function)
{
    bool analysed = json_is_true(json_object_get(digest->root, "analysed"));
    return json_pack(
        "{so so sI sI so so sI}", "function", digest_text(function->name), "layer",
        digest_text(function->layer), "count", (json_int_t)sum->count, "time", (json_int_t)sum->time, "share",
        function_bounds_run(function->name) ? json_null() : digest_share(digest, sum->time), "wait",
        analysed ? json_integer(sum->wait) : json_null(), "bytes", (json_int_t)sum->bytes);
}

static void add_functions(struct digest *digest, const struct costs *costs)
{
    g_autoptr(GPtrArray) sorted = sums_sorted(costs->functions);
    json_t *list = json_array();
    int64_t calls = 0;
    for (size_t i = 0; i < sorted->len; i++) {
        const struct sum *sum = sorted->pdata[i];
        const struct matched_function *function = &costs->function_rows[sum->key];
        calls += trace_layer_named(function->layer) == LAYER_TRACER ? 0 : sum->count;
        json_array_append_new(list, describe_calls(digest, sum, function));
    }
    json_object_update_new(digest->root, json_pack("{sI so}", "calls", (json_int_t)calls, "functions", list));
}

static void add_sites(struct digest *digest, const struct costs *costs)
{
    g_autoptr(GPtrArray) sorted = sums_sorted(costs->sites);
    json_t *list = json_array();
    for (size_t i = 0; i < sorted->len && json_array_size(list) < SITES_LISTED; i++) {
        const struct sum *sum = sorted->pdata[i];
        int32_t number = costs->site_rows[sum->key].function;
        const struct matched_function *function = number < 0 ? NULL : &costs->function_rows[number];
        if (!function || trace_layer_named(function->layer) != LAYER_MPI ||
            function_bounds_run(function->name))
            continue;
        json_t *entry = describe_calls(digest, sum, function);
        json_object_set_new(entry, "site", digest_site(digest, (int64_t)sum->key));
        json_array_append_new(list, entry);
    }
    json_object_set_new(digest->root, "sites", list);
}

static void add_waits(struct digest *digest, const struct costs *costs)
{
    g_autoptr(GPtrArray) sorted = sums_sorted(costs->states);
    json_t *list = json_array();
    int64_t total = 0;
    for (size_t i = 0; i < sorted->len; i++) {
        const struct sum *sum = sorted->pdata[i];
        total += sum->time;
        json_array_append_new(list, json_pack("{so sI sI so}", "state",
                                              digest_text(g_quark_to_string((GQuark)sum->key)), "count",
                                              (json_int_t)sum->count, "time", (json_int_t)sum->time, "share",
                                              digest_share(digest, sum->time)));
    }
    json_object_update_new(digest->root, json_pack("{sI so so}", "wait_time", (json_int_t)total, "wait_share",
                                                   digest_share(digest, total), "waits", list));
}

static void add_critical_path(struct digest *digest, const struct costs *costs)
{
    g_autoptr(GPtrArray) sorted = sums_sorted(costs->path);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(sorted->len, SITES_LISTED); i++) {
        const struct sum *sum = sorted->pdata[i];
        json_array_append_new(
            list, json_pack("{so sI sI si sI}", "site", digest_site(digest, (int64_t)sum->key), "computation",
                            (json_int_t)(sum->time - sum->mpi_time), "mpi_time", (json_int_t)sum->mpi_time,
                            "rank", sum->rank, "rank_time", (json_int_t)sum->rank_time));
    }
    json_object_set_new(digest->root, "critical_path",
                        json_pack("{sI sI so}", "time", (json_int_t)costs->path_time, "mpi_time",
                                  (json_int_t)costs->path_mpi_time, "sites", list));
}

static void add_counters(struct digest *digest, const struct costs *costs)
{
    json_t *list = json_array();
    for (size_t i = 0; i < digest->reader->counts[MATCHED_COUNTER]; i++)
        json_array_append_new(list, json_pack("{so sI sI}", "name",
                                              digest_name(digest, MATCHED_COUNTER, (int64_t)i), "between",
                                              (json_int_t)sums_get(costs->counters, 2 * i)->count, "inside",
                                              (json_int_t)sums_get(costs->counters, 2 * i + 1)->count));
    json_object_set_new(digest->root, "counters", list);
}

void digest_add_costs(struct digest *digest)
{
    g_autoptr(GHashTable) functions = sums_new();
    g_autoptr(GHashTable) sites = sums_new();
    g_autoptr(GHashTable) states = sums_new();
    g_autoptr(GHashTable) path = sums_new();
    g_autoptr(GHashTable) counters = sums_new();
    struct costs costs = {
        .functions = functions, .sites = sites, .states = states, .path = path, .counters = counters};
    size_t count;
    costs.site_rows = digest_table(digest, MATCHED_SITE, &count);
    costs.function_rows = digest_table(digest, MATCHED_FUNCTION, &count);
    digest_each(digest, MATCHED_STATISTIC, visit_statistic, &costs);
    digest_each(digest, MATCHED_SITE_STATISTIC, visit_site_statistic, &costs);
    digest_each(digest, MATCHED_WAIT, visit_wait, &costs);
    digest_each(digest, MATCHED_CRITICAL_SITE, visit_critical_site, &costs);
    digest_each(digest, MATCHED_COUNTER_STATISTIC, visit_counter, &costs);
    if (digest->failed)
        return;
    add_functions(digest, &costs);
    add_sites(digest, &costs);
    add_waits(digest, &costs);
    add_critical_path(digest, &costs);
    add_counters(digest, &costs);
}
