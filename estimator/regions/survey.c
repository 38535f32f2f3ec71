#include "estimator/regions/survey.h"

#include "analyses/support/tool.h"
#include "collect/format/map.h"
#include "collect/format/reader.h"
#include "estimator/regions/loop.h"

struct named_use {
    int64_t count;
    uint64_t time;
    uint32_t site;
};

/* One rank's scan. Times are ticks. */
struct scan {
    struct survey *survey;
    struct rank_reader *reader;
    uint32_t *use_of_site;   /* plus one; sites that differ only in their stack or address share a use */
    struct named_use *named; /* by function */
    GArray *sites, *steps;
    struct map use_of_text, step_of_pair, depths; /* each value plus one */
    uint32_t previous;                            /* the use of the last call */
    uint64_t previous_end, tracer_time, resumed, wall_time, clock;
    int open_calls;
    bool running;
};

static guint hash_finding(const void *data)
{
    const struct finding *finding = data;
    return (guint)hash_mix((uintptr_t)finding->from,
                           finding->kind == REGION_NAMED ? 0 : (uintptr_t)finding->to);
}

static gboolean are_one_finding(const void *one, const void *other)
{
    const struct finding *first = one, *second = other;
    return first->kind == second->kind && first->from == second->from &&
           (first->kind == REGION_NAMED || first->to == second->to);
}

void survey_init(struct survey *survey, struct symbols *symbols)
{
    *survey = (struct survey){.symbols = symbols,
                              .strings = g_string_chunk_new(4096),
                              .findings = g_hash_table_new_full(hash_finding, are_one_finding, g_free, NULL)};
}

void survey_clear(struct survey *survey)
{
    g_string_chunk_free(survey->strings);
    g_hash_table_destroy(survey->findings);
}

static const char *keep(struct scan *scan, char *text)
{
    const char *kept = g_string_chunk_insert_const(scan->survey->strings, text);
    g_free(text);
    return kept;
}

static uint64_t *slot_of(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_reserve(map, key);
    if (!entry)
        g_error("out of memory");
    return &entry->value;
}

static const char *function_name(const struct scan *scan, uint32_t row)
{
    const struct trace_function *function = &scan->reader->functions[row];
    if (*function->name || function->module == TRACE_NONE)
        return function->name;
    return symbols_function(scan->survey->symbols, &scan->reader->modules[function->module],
                            function->offset);
}

static struct site_use describe_site(struct scan *scan, uint32_t row)
{
    const struct trace_site *site = &scan->reader->sites[row];
    const struct trace_module *module =
        site->module == TRACE_NONE ? NULL : &scan->reader->modules[site->module];
    struct place place =
        module ? symbols_place(scan->survey->symbols, module, site->offset) : (struct place){"", "", 0};
    char *text = regions_site_text(function_name(scan, site->function), place.file, place.line,
                                   module ? module->path : "", (int64_t)site->offset);
    return (struct site_use){.text = keep(scan, text),
                             .symbol = *place.symbol ? keep(scan, regions_name_text(place.symbol)) : ""};
}

static uint32_t find_use(struct scan *scan, uint32_t site)
{
    if (!scan->use_of_site[site]) {
        struct site_use use = describe_site(scan, site);
        uint64_t *slot = slot_of(&scan->use_of_text, (uintptr_t)use.text);
        if (!*slot)
            *slot = g_array_append_val(scan->sites, use)->len;
        scan->use_of_site[site] = (uint32_t)*slot;
    }
    return scan->use_of_site[site] - 1;
}

static void add_step(struct scan *scan, uint32_t to, uint64_t end)
{
    uint64_t *slot = slot_of(&scan->step_of_pair, (uint64_t)scan->previous << 32 | to);
    if (!*slot) {
        struct step step = {.from = scan->previous, .to = to, .first = scan->previous_end};
        *slot = g_array_append_val(scan->steps, step)->len;
    }
    struct step *step = &g_array_index(scan->steps, struct step, *slot - 1);
    step->count++;
    uint64_t time = end - MIN(end, scan->previous_end + scan->tracer_time);
    step->time += time;
    step->lengths[step_length(time)]++;
    step->last = end;
}

static void add_call(struct scan *scan, const struct decoded_record *record)
{
    uint32_t index = find_use(scan, record->signature->site);
    struct site_use *use = &g_array_index(scan->sites, struct site_use, index);
    if (!use->count++)
        use->first = record->start;
    use->last = record->end;
    if (scan->previous != TRACE_NONE && scan->running)
        add_step(scan, index, record->start);
    scan->previous = index;
    scan->previous_end = record->end;
    scan->tracer_time = 0;
}

/* A region that is entered again within itself is timed once. */
static void add_named(struct scan *scan, uint32_t thread, uint32_t function,
                      const struct decoded_record *record)
{
    uint64_t *depth = slot_of(&scan->depths, (uint64_t)thread << 32 | function);
    unsigned flags = record->signature->flags;
    *depth = MAX(*depth, 1);
    if (flags & RECORD_OPENS) {
        ++*depth;
        return;
    }
    *depth -= flags & RECORD_CLOSES && *depth > 1;
    struct named_use *use = &scan->named[function];
    if (!use->count++)
        use->site = record->signature->site;
    use->time += *depth == 1 ? record->end - record->start : 0;
}

static void set_running(struct scan *scan, bool running, uint64_t time)
{
    if (scan->running && time > scan->resumed)
        scan->wall_time += time - scan->resumed;
    scan->running = running;
    scan->resumed = time;
}

static void add_record(struct scan *scan, uint32_t thread, const struct decoded_record *record)
{
    const struct trace_signature *signature = record->signature;
    if (signature->kind == KIND_GATE_OFF || signature->kind == KIND_GATE_ON) {
        set_running(scan, signature->kind == KIND_GATE_ON, record->end);
        scan->previous = TRACE_NONE;
        return;
    }
    uint32_t function =
        signature->site == TRACE_NONE ? TRACE_NONE : scan->reader->sites[signature->site].function;
    if (signature->flags & (RECORD_PART | RECORD_UNTIMED) || function == TRACE_NONE)
        return;
    uint32_t layer = scan->reader->functions[function].layer;
    scan->clock = MAX(scan->clock, record->end);
    if (layer == LAYER_USER)
        add_named(scan, thread, function, record);
    if (thread == 0 && layer == LAYER_TRACER)
        scan->tracer_time += record->end - record->start;
    if (thread != 0 || layer != LAYER_MPI)
        return;
    scan->open_calls += signature->flags & RECORD_OPENS ? 1 : signature->flags & RECORD_CLOSES ? -1 : 0;
    if (scan->open_calls <= 0)
        add_call(scan, record);
    if (signature->kind == KIND_INIT || signature->kind == KIND_FINALIZE)
        set_running(scan, signature->kind == KIND_INIT,
                    signature->kind == KIND_INIT ? record->end : record->start);
}

static void add_finding(struct survey *survey, struct finding own, double tick)
{
    own.time *= tick;
    struct finding *finding = g_hash_table_lookup(survey->findings, &own);
    if (finding)
        finding->time += own.time;
    else
        g_hash_table_add(survey->findings, finding = g_memdup2(&own, sizeof own));
    finding->ranks++;
    finding->count = MAX(finding->count, own.count);
    finding->most = MAX(finding->most, own.time);
}

static void add_findings(struct scan *scan)
{
    const struct trace_header *header = &scan->reader->header;
    double ticks = (double)header->last_ticks - (double)header->first_ticks;
    double tick = ticks > 0 ? ((double)header->last_steady - (double)header->first_steady) / ticks : 1;
    struct survey *survey = scan->survey;
    set_running(scan, false, scan->clock);
    survey->ranks++;
    survey->wall_time += (double)scan->wall_time * tick;
    for (guint i = 0; i < scan->steps->len; i++) {
        const struct step *step = &g_array_index(scan->steps, struct step, i);
        const struct site_use *uses = &g_array_index(scan->sites, struct site_use, 0);
        add_finding(survey,
                    (struct finding){REGION_STRETCH, uses[step->from].text, uses[step->to].text,
                                     uses[step->to].symbol, .count = step->count, .time = (double)step->time},
                    tick);
    }
    for (uint32_t function = 0; function < scan->reader->counts[TABLE_FUNCTION]; function++) {
        const struct named_use *use = &scan->named[function];
        if (!use->count)
            continue;
        struct site_use site = describe_site(scan, use->site);
        const char *name = keep(scan, regions_name_text(function_name(scan, function)));
        add_finding(survey,
                    (struct finding){REGION_NAMED, name, regions_site_place(site.text), site.symbol,
                                     .count = use->count, .time = (double)use->time},
                    tick);
    }
    struct finding loop = {.kind = REGION_LOOP};
    if (loop_find(scan->sites, scan->steps, &loop))
        add_finding(survey, loop, tick);
}

static bool scan_rank(struct scan *scan, GError **error)
{
    if (scan->reader->header.flags & HEADER_TOTALS_ONLY)
        return tool_fail(error, "%s: this run recorded statistics only; trace it again with events",
                         scan->reader->path);
    struct format_error cause;
    struct record_block block;
    int status;
    while ((status = rank_reader_next(scan->reader, &block, &cause)) > 0)
        for (struct decoded_record record; record_block_next(&block, &record);)
            add_record(scan, block.thread, &record);
    if (status < 0)
        return tool_fail_format(error, &cause);
    add_findings(scan);
    return true;
}

bool survey_add_rank(struct survey *survey, const char *path, GError **error)
{
    struct format_error cause;
    struct rank_reader *reader = rank_reader_open(path, &cause);
    if (!reader)
        return tool_fail_format(error, &cause);
    g_autofree uint32_t *use_of_site = g_new0(uint32_t, reader->counts[TABLE_SITE] + 1);
    g_autofree struct named_use *named = g_new0(struct named_use, reader->counts[TABLE_FUNCTION] + 1);
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct site_use));
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    struct scan scan = {survey, reader, use_of_site, named, sites, steps, .previous = TRACE_NONE};
    bool good = scan_rank(&scan, error);
    map_clear(&scan.use_of_text);
    map_clear(&scan.step_of_pair);
    map_clear(&scan.depths);
    rank_reader_close(reader);
    return good;
}

static int compare_findings(const void *one, const void *other)
{
    const struct finding *first = *(struct finding *const *)one, *second = *(struct finding *const *)other;
    if (first->time != second->time)
        return first->time < second->time ? 1 : -1;
    return g_strcmp0(first->from, second->from) ?: g_strcmp0(first->to, second->to);
}

GPtrArray *survey_list(const struct survey *survey, enum region_kind kind)
{
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, survey->findings);
    for (void *finding; g_hash_table_iter_next(&iterator, &finding, NULL);)
        if (((struct finding *)finding)->kind == kind)
            g_ptr_array_add(list, finding);
    g_ptr_array_sort(list, compare_findings);
    return list;
}
