#include "pmat/load.h"

#include "analyses/support/tool.h"
#include "pmat/load_rank.h"

static GPtrArray *share_paths(const char *folder, const char *mask, GError **error)
{
    g_autoptr(GPtrArray) listed = process_self == 0 ? run_list(folder, mask, error) : NULL;
    if (!exchange_agree(process_self != 0 || listed, error))
        return NULL;
    struct column text = {0};
    for (guint i = 0; listed && i < listed->len; i++)
        column_append(&text, listed->pdata[i], strlen(listed->pdata[i]) + 1);
    exchange_broadcast(&text, 0);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t offset = 0; offset < text.size; offset += strlen(text.data + offset) + 1)
        g_ptr_array_add(paths, g_strdup(text.data + offset));
    column_free(&text);
    return paths;
}

struct run *load_run(const char *folder, const char *mask, int which, GError **error)
{
    g_autoptr(GPtrArray) paths = share_paths(folder, mask, error);
    if (!paths)
        return NULL;
    struct column own = {0}, all = {0};
    bool good = true;
    size_t end = (size_t)paths->len * (size_t)(process_self + 1) / (size_t)process_count;
    for (size_t i = (size_t)paths->len * (size_t)process_self / (size_t)process_count; good && i < end; i++)
        good = run_read_header(paths->pdata[i], COLUMN_ADD(&own, struct trace_header), error);
    struct run *run = NULL;
    if (exchange_agree(good, error)) {
        exchange_share(&own, &all);
        run = run_choose(paths, COLUMN_ROWS(&all, struct trace_header), which, error);
    }
    column_free(&own);
    column_free(&all);
    return run;
}

static void name_nodes(struct trace *trace, const struct run *run)
{
    struct map numbers = {0};
    for (int32_t rank = 0; rank < run->size; rank++) {
        const char *host = run->headers[rank].host;
        trace->nodes[rank] = -1;
        if (!run->paths[rank])
            continue;
        struct map_entry *entry = map_entry_of(&numbers, hash_text(0, host));
        if (!entry->value && process_self == 0)
            TRACE_ADD(trace, NODE, node) =
                (struct matched_node){.name = g_string_chunk_insert(trace->strings, host)};
        entry->value = entry->value ? entry->value : numbers.count;
        trace->nodes[rank] = (int32_t)entry->value - 1;
    }
    map_clear(&numbers);
}

/* The bins of a statistics-only run are fixed. Otherwise the setting may be given to pmat instead. */
static bool choose_bins(struct trace *trace, const struct rank_reader *reader, GError **error)
{
    struct format_error cause;
    const char *given = g_getenv("PEAT_TRACTOR_" SETTING_BOUNDARIES);
    if (given && *given && !(reader->header.flags & HEADER_TOTALS_ONLY))
        return size_bins_parse(&trace->bins, given, &cause) ||
               tool_fail(error, "PEAT_TRACTOR_" SETTING_BOUNDARIES ": %s", cause.text);
    size_bins_parse(&trace->bins, rank_reader_setting(reader, SETTING_BOUNDARIES, 0), &cause);
    return true;
}

static bool read_settings(struct trace *trace, const struct run *run, GError **error)
{
    int32_t lowest = 0;
    while (!run->paths[lowest])
        lowest++;
    struct format_error cause;
    struct rank_reader *reader = rank_reader_open(run->paths[lowest], &cause);
    if (!reader)
        return tool_fail_format(error, &cause);
    for (size_t i = 0; i < reader->counts[TABLE_SETTING]; i++) {
        const char *name = reader->settings[i].name;
        const char *value = g_string_chunk_insert(trace->strings, reader->settings[i].value);
        if (strcmp(name, SETTING_PROGRAM) == 0)
            trace->summary.program = value;
        else if (strcmp(name, SETTING_COUNTER) != 0 && strcmp(name, SETTING_LIVE_FILE) != 0)
            TRACE_ADD(trace, SETTING, setting) =
                (struct matched_setting){g_string_chunk_insert(trace->strings, name), value};
    }
    bool good = choose_bins(trace, reader, error);
    rank_reader_close(reader);
    return good;
}

static void share_facts(struct trace *trace)
{
    struct column own = {0}, all = {0};
    column_append(&all, &trace->bins, sizeof trace->bins);
    exchange_broadcast(&all, 0);
    memcpy(&trace->bins, all.data, sizeof trace->bins);
    column_append(&own, trace->endings + trace->first_rank, (size_t)trace->rank_count);
    exchange_share(&own, &all);
    memcpy(trace->endings, all.data, all.size);
    trace->summary.trace_bytes = exchange_value(trace->summary.trace_bytes, REDUCE_SUM);
    trace->summary.overhead = exchange_value(trace->summary.overhead, REDUCE_SUM);
    column_free(&own);
    column_free(&all);
}

struct trace *load_trace(const struct run *run, const struct clocks *clocks, struct dictionary *dictionary,
                         GError **error)
{
    g_autofree int64_t *weights = g_new(int64_t, run->size);
    for (int32_t rank = 0; rank < run->size; rank++)
        weights[rank] = (int64_t)MIN(run->headers[rank].record_count, UINT32_MAX);
    struct trace *trace = trace_new(run->size, weights);
    trace->summary.missing_ranks = run->missing;
    trace->summary.start_date = clocks->origin;
    trace->summary.tick_rate = 1 / clocks->lines[0].rate;
    name_nodes(trace, run);
    bool good = (process_self != 0 || read_settings(trace, run, error)) &&
                load_ranks(trace, run, clocks, dictionary, error);
    if (!exchange_agree(good, error)) {
        trace_free(trace);
        return NULL;
    }
    share_facts(trace);
    trace_index(trace);
    return trace;
}
