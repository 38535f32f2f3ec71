#include "analyses/ctt/profile.h"

#include <string.h>

#include "analyses/ctt/scan.h"
#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "collect/format/hash.h"
#include "collect/format/totals.h"

/* What one rank's row numbers mean in the profile. */
struct rank_view {
    struct profile *profile;
    struct scan scan;
    struct function **functions;
    const struct frame **frames;
    int counters[TRACE_MAX_COUNTERS]; /* or -1 */
};

static const char *keep(struct profile *profile, const char *text)
{
    return g_string_chunk_insert_const(profile->strings, text);
}

/* In any case, with globs, with or without "MPI_"; or the name of a layer. */
static bool is_wanted(struct profile *profile, const char *name, const char *layer)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1), *lower = g_ascii_strdown(valid, -1);
    const char *bare = g_str_has_prefix(lower, "mpi_") ? lower + strlen("mpi_") : lower;
    bool wanted = !profile->patterns;
    for (size_t i = 0; profile->patterns && profile->patterns[i]; i++) {
        const char *pattern = profile->patterns[i];
        if (g_pattern_match_simple(pattern, lower) || g_pattern_match_simple(pattern, bare) ||
            strcmp(pattern, layer) == 0)
            wanted = profile->patterns_used[i] = true;
    }
    return wanted;
}

static void free_function(void *data)
{
    struct function *function = data;
    g_ptr_array_unref(function->entries);
    g_hash_table_unref(function->by_stack);
    g_array_unref(function->calls);
    g_free(function);
}

static struct function *find_function(struct profile *profile, const struct rank_reader *reader,
                                      size_t number)
{
    const struct trace_function *row = &reader->functions[number];
    const char *name = row->name, *layer = trace_layer_names[row->layer];
    if (row->module != TRACE_NONE)
        name = symbols_function(profile->query->symbols, &reader->modules[row->module], row->offset);
    g_autofree char *key = g_strconcat(layer, " ", name, NULL);
    struct function *function = g_hash_table_lookup(profile->by_name, key);
    if (!function) {
        function = g_new(struct function, 1);
        *function = (struct function){.name = keep(profile, name),
                                      .layer = layer,
                                      .wanted = is_wanted(profile, name, layer),
                                      .entries = g_ptr_array_new_with_free_func(g_free),
                                      .by_stack = g_hash_table_new(NULL, NULL),
                                      .calls = g_array_new(FALSE, FALSE, sizeof(struct long_call)),
                                      .threshold = -1};
        g_hash_table_insert(profile->by_name, g_steal_pointer(&key), function);
    }
    return function;
}

/* Copies of one line of source, as inlining and unrolling make, are one frame. All text here is interned. */
static guint hash_frame(const void *data)
{
    const struct frame *frame = data;
    uint64_t place =
        frame->place.line ? (uintptr_t)frame->place.file + (uint64_t)frame->place.line : frame->offset;
    return (guint)((place + 31 * (uintptr_t)frame->caller) * HASH_MULTIPLIER >> 32);
}

static gboolean frames_are_equal(const void *left_frame, const void *right_frame)
{
    const struct frame *left = left_frame, *right = right_frame;
    if (left->caller != right->caller || left->place.line != right->place.line)
        return FALSE;
    return left->place.line
               ? left->place.file == right->place.file && left->place.symbol == right->place.symbol
               : left->module == right->module && left->offset == right->offset;
}

static const struct frame *find_frame(struct rank_view *view, const struct trace_site *site)
{
    struct profile *profile = view->profile;
    const struct trace_module *module =
        site->module == TRACE_NONE ? NULL : &view->scan.reader->modules[site->module];
    struct frame frame = {
        symbols_place(profile->query->symbols, module, site->offset),
        keep(profile, module ? module->path : ""), site->offset,
        site->caller == TRACE_NONE || !profile->query->whole_stacks ? NULL : view->frames[site->caller]};
    if (!module && !frame.offset && !frame.caller)
        return NULL;
    struct frame *known = g_hash_table_lookup(profile->frames, &frame);
    if (!known)
        g_hash_table_add(profile->frames, known = g_memdup2(&frame, sizeof frame));
    return known;
}

static struct function *wanted_function(const struct rank_view *view, size_t site)
{
    uint32_t number = scan_function(&view->scan, site);
    return number != TRACE_NONE && view->functions[number]->wanted ? view->functions[number] : NULL;
}

/* Only the stacks of wanted functions, since opening a library's debug data can take long. */
static void find_frames(struct rank_view *view)
{
    const struct trace_site *sites = view->scan.reader->sites;
    size_t count = scan_has_sites(&view->scan) ? view->scan.site_count : 0;
    g_autofree bool *needed = g_new0(bool, count + 1);
    for (size_t site = count; site-- > 0;) {
        needed[site] |= wanted_function(view, site) != NULL;
        if (needed[site] && sites[site].caller != TRACE_NONE && view->profile->query->whole_stacks)
            needed[sites[site].caller] = true;
    }
    for (size_t site = 0; site < count; site++)
        view->frames[site] = needed[site] ? find_frame(view, &sites[site]) : NULL;
}

static void find_counters(struct rank_view *view)
{
    GPtrArray *names = view->profile->counters;
    for (size_t i = 0; i < TRACE_MAX_COUNTERS; i++) {
        const char *name = rank_reader_setting(view->scan.reader, SETTING_COUNTER, i);
        guint place = names->len;
        if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, &place) &&
            place < TRACE_MAX_COUNTERS)
            g_ptr_array_add(names, (void *)keep(view->profile, name));
        view->counters[i] = place < names->len ? (int)place : -1;
    }
}

int long_call_compare(const void *left_call, const void *right_call)
{
    const struct long_call *left = left_call, *right = right_call;
    int order = COMPARE(right->duration, left->duration);
    order = order ? order : COMPARE(left->rank, right->rank);
    return order ? order : COMPARE(left->start, right->start);
}

static void trim_calls(struct function *function, size_t most)
{
    g_array_sort(function->calls, long_call_compare);
    if (most && function->calls->len >= most) {
        g_array_set_size(function->calls, (guint)most);
        function->threshold = g_array_index(function->calls, struct long_call, most - 1).duration;
    }
}

static void take_call(const struct scan *scan, const struct scanned_call *call)
{
    const struct rank_view *view = scan->context;
    const struct trace_signature *signature = call->signature;
    const struct trace_header *header = &scan->reader->header;
    struct function *function = wanted_function(view, signature->site);
    struct trace_total own = {0};
    total_add_record(&own, signature, 0, 0, &(struct size_bins){.count = 0});
    bool has_peer = signature->kind == KIND_SEND || signature->kind == KIND_RECEIVE ||
                    signature->kind == KIND_PROBE || signature->kind == KIND_ONE_SIDED;
    struct long_call entry = {.function = function,
                              .stack = view->frames[signature->site],
                              .rank = header->rank,
                              .peer = has_peer ? MAX(signature->peer, -1) : -1,
                              .thread = call->thread,
                              .unfinished = signature->flags & RECORD_UNFINISHED,
                              .start = header->first_wall - view->profile->origin +
                                       scan_nanoseconds(scan, (int64_t)(call->start - header->first_ticks)),
                              .duration = scan_nanoseconds(scan, (int64_t)(call->end - call->start)),
                              .bytes = own.bytes};
    g_array_append_val(function->calls, entry);
    if (function->calls->len >= 2 * view->profile->query->longest)
        trim_calls(function, view->profile->query->longest);
}

static void add_figures(struct figures *sum, const struct figures *part)
{
    sum->rank = part->rank;
    sum->wall_time = part->wall_time;
    if (part->count && (sum->count == 0 || part->least < sum->least))
        sum->least = part->least;
    sum->most = MAX(sum->most, part->most);
    sum->count += part->count;
    sum->time += part->time;
    sum->bytes += part->bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(sum->counters); i++)
        sum->counters[i] += part->counters[i];
}

static struct figures figures_of(const struct rank_view *view, const struct site_scan *site)
{
    const struct scan *scan = &view->scan;
    struct figures figures = {.rank = scan->reader->header.rank,
                              .count = site->total.count,
                              .time = scan_nanoseconds(scan, site->total.time),
                              .least = scan_nanoseconds(scan, site->total.least),
                              .most = scan_nanoseconds(scan, site->total.most),
                              .bytes = site->total.bytes,
                              .wall_time = scan_nanoseconds(scan, scan->wall_time)};
    for (size_t i = 0; i < TRACE_MAX_COUNTERS; i++) {
        if (view->counters[i] >= 0) {
            figures.counters[2 * view->counters[i]] = site->total.counters[i];
            figures.counters[2 * view->counters[i] + 1] = site->before[i];
        }
    }
    return figures;
}

static size_t row_size(size_t counters)
{
    return offsetof(struct figures, counters) + 2 * counters * sizeof(int64_t);
}

static bool add_sites(struct rank_view *view, GError **error)
{
    struct profile *profile = view->profile;
    for (size_t site = 0; site < view->scan.site_count; site++) {
        struct function *function = wanted_function(view, site);
        struct figures figures = figures_of(view, &view->scan.sites[site]);
        if (!function || (figures.count == 0 && figures.bytes == 0))
            continue;
        if (function->entries->len == 0)
            g_ptr_array_add(profile->functions, function);
        struct entry *entry = g_hash_table_lookup(function->by_stack, view->frames[site]);
        if (!entry) {
            entry = g_new0(struct entry, 1);
            entry->stack = view->frames[site];
            g_hash_table_insert(function->by_stack, (void *)entry->stack, entry);
            g_ptr_array_add(function->entries, entry);
        }
        add_figures(&function->sum, &figures);
        add_figures(&entry->sum, &figures);
        figures.stored_counters = profile->counters->len;
        if (profile->query->by_rank &&
            !spool_add(&profile->spool, &entry->rows, &figures, row_size(profile->counters->len), error))
            return false;
    }
    return true;
}

static bool add_rank(struct profile *profile, const char *path, GError **error)
{
    struct rank_view view = {.profile = profile};
    struct scan *scan = &view.scan;
    if (!scan_open(scan, path, error))
        return false;
    const struct rank_reader *reader = scan->reader;
    g_autofree struct function **functions = view.functions =
        g_new(struct function *, reader->counts[TABLE_FUNCTION]);
    g_autofree const struct frame **frames = g_new0(const struct frame *, scan->site_count);
    view.frames = frames;
    for (size_t i = 0; i < reader->counts[TABLE_FUNCTION]; i++)
        functions[i] = find_function(profile, reader, i);
    find_frames(&view);
    find_counters(&view);
    for (size_t site = 0; profile->query->longest && site < scan->site_count; site++)
        scan->sites[site].threshold =
            wanted_function(&view, site) ? &wanted_function(&view, site)->threshold : NULL;
    scan->offer = take_call;
    scan->context = &view;
    bool good = scan_read(scan, error) && add_sites(&view, error);

    const char *program = rank_reader_setting(reader, SETTING_PROGRAM, 0);
    if (!profile->program)
        profile->program = keep(profile, program ? program : "");
    profile->wall_time += scan_nanoseconds(scan, scan->wall_time);
    profile->statistics_only |= !scan_has_sites(scan);
    profile->unfinished |= !(reader->header.flags & HEADER_FINISHED);
    g_array_append_val(profile->ranks, reader->header.rank);
    scan_close(scan);
    return good;
}

static int compare_figures(const void *left, const void *right)
{
    return COMPARE(((const struct figures *)right)->time, ((const struct figures *)left)->time);
}

static int compare_entries(const void *left, const void *right)
{
    return compare_figures(&(*(struct entry *const *)left)->sum, &(*(struct entry *const *)right)->sum);
}

static int compare_functions(const void *left, const void *right)
{
    return compare_figures(&(*(struct function *const *)left)->sum, &(*(struct function *const *)right)->sum);
}

static void split_patterns(struct profile *profile, const char *list)
{
    g_autofree char *valid = g_utf8_make_valid(list, -1), *lower = g_ascii_strdown(valid, -1);
    profile->patterns = g_strsplit(lower, ",", -1);
    profile->patterns_used = g_new0(bool, g_strv_length(profile->patterns) + 1);
    for (size_t i = 0; profile->patterns[i]; i++)
        profile->patterns_used[i] = !*g_strstrip(profile->patterns[i]);
}

static void finish(struct profile *profile)
{
    g_ptr_array_sort(profile->functions, compare_functions);
    for (size_t i = 0; i < profile->functions->len; i++) {
        struct function *function = profile->functions->pdata[i];
        g_ptr_array_sort(function->entries, compare_entries);
        trim_calls(function, profile->query->longest);
    }
    for (size_t i = 0; profile->patterns && profile->patterns[i]; i++)
        if (!profile->patterns_used[i])
            tool_note(
                text_format("-f: no function matches '%s'", text_shortened(profile->patterns[i], 100).text)
                    .text);
}

struct profile *profile_read(const struct run *run, const struct query *query, GError **error)
{
    g_autoptr(Profile) profile = g_new(struct profile, 1);
    *profile =
        (struct profile){.query = query,
                         .size = run->size,
                         .origin = INT64_MAX,
                         .ranks = g_array_new(FALSE, FALSE, sizeof(int32_t)),
                         .functions = g_ptr_array_new(),
                         .counters = g_ptr_array_new(),
                         .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_function),
                         .frames = g_hash_table_new_full(hash_frame, frames_are_equal, g_free, NULL),
                         .strings = g_string_chunk_new(4096)};
    if (query->functions)
        split_patterns(profile, query->functions);
    for (int32_t rank = 0; rank < run->size; rank++)
        if (run->paths[rank])
            profile->origin = MIN(profile->origin, run->headers[rank].first_wall);
    for (int32_t rank = 0; rank < run->size; rank++)
        if (run->paths[rank] && !add_rank(profile, run->paths[rank], error))
            return NULL;
    finish(profile);
    return g_steal_pointer(&profile);
}

void profile_free(struct profile *profile)
{
    spool_clear(&profile->spool);
    g_array_unref(profile->ranks);
    g_ptr_array_unref(profile->functions);
    g_ptr_array_unref(profile->counters);
    g_hash_table_unref(profile->by_name);
    g_hash_table_unref(profile->frames);
    g_string_chunk_free(profile->strings);
    g_strfreev(profile->patterns);
    g_free(profile->patterns_used);
    g_free(profile);
}

GArray *profile_rows(struct profile *profile, const struct entry *entry, GError **error)
{
    g_autoptr(GByteArray) stored = spool_read(&profile->spool, &entry->rows, error);
    if (!stored)
        return NULL;
    GArray *rows = g_array_new(FALSE, TRUE, sizeof(struct figures));
    for (size_t done = 0; done < stored->len;) {
        struct figures row = {0};
        memcpy(&row, stored->data + done, row_size(0));
        memcpy(&row, stored->data + done, row_size(row.stored_counters));
        done += row_size(row.stored_counters);
        if (rows->len == 0 || g_array_index(rows, struct figures, rows->len - 1).rank != row.rank)
            g_array_set_size(rows, rows->len + 1);
        add_figures(&g_array_index(rows, struct figures, rows->len - 1), &row);
    }
    g_array_sort(rows, compare_figures);
    return rows;
}
