#include "estimator/timing/pace.h"

#include "analyses/support/sort.h"
#include "analyses/support/tool.h"
#include "estimator/key_file.h"

/* One run of a region. */
struct interval {
    int64_t start, end;
    int64_t tracer_time; /* inside it, and not counted as a stretch's */
    uint32_t region;
};

static const struct region *region_at(const struct pace *pace, size_t index)
{
    return &g_array_index(pace->regions, struct region, index);
}

static uint64_t *set_of(const struct pace *pace, uint32_t site, bool ends)
{
    return COLUMN_ROWS(&pace->sets, uint64_t) + (2 * (size_t)site + ends) * pace->words;
}

/* A name may differ in case and spaces, unless a function has exactly that name. */
static bool mark_sites(struct pace *pace, const struct trace *trace, char **texts, size_t index, bool ends,
                       bool exact)
{
    const struct region *region = region_at(pace, index);
    bool found = false, named = region->kind == REGION_NAMED;
    for (uint32_t site = 0; site < trace->site_count; site++) {
        if (!texts[site] || named == (trace->site_layers[site] == LAYER_MPI))
            continue;
        if (!named  ? regions_site_matches(ends ? region->to : region->from, texts[site])
            : exact ? strcmp(region->name, texts[site]) == 0
                    : key_equal(region->name, texts[site])) {
            set_of(pace, site, ends)[index / 64] |= UINT64_C(1) << index % 64;
            found = true;
        }
    }
    return found;
}

static bool find_regions(struct pace *pace, const struct trace *trace, char **texts, const char *path,
                         GError **error)
{
    for (size_t i = 0; i < pace->regions->len; i++) {
        const struct region *region = region_at(pace, i);
        if (region->kind == REGION_NAMED && !mark_sites(pace, trace, texts, i, false, true) &&
            !mark_sites(pace, trace, texts, i, false, false))
            return tool_fail(error, "%s:%d: the trace has no region \"%.200s\"; urpu lists those that it has",
                             path, region->line, region->name);
        for (int ends = 0; region->kind != REGION_NAMED && ends < 2; ends++)
            if (!mark_sites(pace, trace, texts, i, ends, false))
                return tool_fail(error, "%s:%d: the trace has no MPI call \"%.200s\"; run urpu on this trace",
                                 path, region->line, ends ? region->to : region->from);
    }
    return true;
}

static bool resolve(struct pace *pace, const struct trace *trace, const char *path, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    COLUMN_EACH(const struct matched_site, site, &trace->tables[MATCHED_SITE]) {
        const char *name =
            site->function < 0 ? NULL : TRACE_ROWS(trace, FUNCTION, function)[site->function].name;
        bool is_mpi = trace->site_layers[texts->len] == LAYER_MPI;
        g_ptr_array_add(
            texts, !name    ? NULL
                   : is_mpi ? regions_site_text(name, site->file, site->line, site->module, site->address)
                            : regions_name_text(name));
    }
    column_zeros(&pace->sets, 2 * (size_t)trace->site_count * pace->words * sizeof(uint64_t));
    return find_regions(pace, trace, (char **)texts->pdata, path, error);
}

bool pace_init(struct pace *pace, const struct trace *trace, const GArray *regions, const char *path,
               GError **error)
{
    *pace = (struct pace){.regions = regions, .words = regions ? (regions->len + 63) / 64 : 0};
    if (!regions)
        return true;
    if (!exchange_agree(process_self != 0 || resolve(pace, trace, path, error), error))
        return false;
    exchange_broadcast(&pace->sets, 0);
    return true;
}

void pace_free(struct pace *pace)
{
    column_free(&pace->sets);
}

#define EACH_MEMBER(region, pace, expression) \
    for (size_t word = 0; word < (pace)->words; word++) \
        for (uint64_t bits = (expression), region; \
             bits && (region = 64 * word + (size_t)__builtin_ctzll(bits), true); bits &= bits - 1)

/* `latest` and `threads` hold the last run of each region. */
static void note_named(const struct pace *pace, const struct event *event, struct interval *latest,
                       uint32_t *threads, struct column *intervals)
{
    EACH_MEMBER(region, pace, set_of(pace, event->site, false)[word])
    {
        if (threads[region] == event->thread && event->start < latest[region].end)
            continue; /* within itself */
        threads[region] = event->thread;
        latest[region] = *COLUMN_ADD(intervals, struct interval) =
            (struct interval){event->start, event->end, 0, (uint32_t)region};
    }
}

/* In `loops`, the field `region` only says whether the loop has begun. */
static void note_loops(const struct pace *pace, const struct event *call, struct interval *loops)
{
    EACH_MEMBER(region, pace, set_of(pace, call->site, false)[word])
    if (region_at(pace, region)->kind == REGION_LOOP && !loops[region].region)
        loops[region] = (struct interval){call->start, call->start, 0, 1};
    EACH_MEMBER(region, pace, set_of(pace, call->site, true)[word])
    if (loops[region].region)
        loops[region].end = call->end;
}

static void list_intervals(const struct pace *pace, const struct trace *trace, const struct rank_trace *rank,
                           struct column *intervals)
{
    g_autofree struct interval *latest = g_new0(struct interval, pace->regions->len);
    g_autofree struct interval *loops = g_new0(struct interval, pace->regions->len);
    g_autofree uint32_t *threads = g_new0(uint32_t, pace->regions->len);
    const struct event *previous = NULL;
    const struct span *span = rank->spans, *last_span = span + rank->span_count;
    int64_t tracer_time = 0;
    for (const struct event *event = rank->events; event < rank->events + rank->event_count; event++) {
        bool is_mpi = trace->site_layers[event->site] == LAYER_MPI,
             outermost = event->flags & EVENT_OUTERMOST;
        if (!is_mpi)
            note_named(pace, event, latest, threads, intervals);
        tracer_time += outermost && !is_mpi ? event->end - event->start : 0;
        if (!is_mpi || !outermost)
            continue;
        note_loops(pace, event, loops);
        while (span < last_span && span->end < event->start)
            span++;
        if (previous && span < last_span && span->start <= previous->end)
            EACH_MEMBER(region, pace,
                        set_of(pace, previous->site, false)[word] & set_of(pace, event->site, true)[word])
        if (region_at(pace, region)->kind == REGION_STRETCH)
            *COLUMN_ADD(intervals, struct interval) =
                (struct interval){previous->end, event->start, tracer_time, (uint32_t)region};
        previous = event;
        tracer_time = 0;
    }
    for (uint32_t region = 0; region < pace->regions->len; region++)
        if (loops[region].region)
            *COLUMN_ADD(intervals, struct interval) =
                (struct interval){loops[region].start, loops[region].end, 0, region};
}

int64_t *pace_times(const struct pace *pace, const struct trace *trace)
{
    if (!pace->regions)
        return NULL;
    int64_t *times = g_new0(int64_t, pace->regions->len);
    struct column intervals = {0};
    EACH_RANK(rank, trace) {
        intervals.size = 0;
        list_intervals(pace, trace, rank, &intervals);
        COLUMN_EACH(const struct interval, interval, &intervals)
            times[interval->region] += interval->end - interval->start - interval->tracer_time;
    }
    column_free(&intervals);
    exchange_reduce(times, pace->regions->len, REDUCE_SUM);
    return times;
}

static void add_ends(struct column *ends, int64_t start, int64_t end, size_t index)
{
    *COLUMN_ADD(ends, struct sort_item) = (struct sort_item){start, 2 * index};
    *COLUMN_ADD(ends, struct sort_item) = (struct sort_item){end, 2 * index + 1};
}

/* The ends of the spans, numbered first, and of the runs of the regions that have a speed-up, by time. */
static void list_ends(const struct pace *pace, const struct trace *trace, const struct rank_trace *rank,
                      struct column *ends)
{
    struct column intervals = {0};
    for (uint32_t i = 0; i < rank->span_count; i++)
        add_ends(ends, rank->spans[i].start, rank->spans[i].end, i);
    if (pace && pace->regions)
        list_intervals(pace, trace, rank, &intervals);
    COLUMN_EACH(const struct interval, interval, &intervals)
        if (region_at(pace, interval->region)->speed_up != 1 && interval->end > interval->start)
            add_ends(ends, interval->start, interval->end, (size_t)rank->span_count + interval->region);
    column_free(&intervals);
    sort_items(ends);
}

/* Time outside the spans, which is start-up or was gated off, stays as recorded. */
static void make_changes(const struct pace *pace, const struct rank_trace *rank, const struct column *ends,
                         double scale, struct column *changes)
{
    g_autofree uint32_t *depths = g_new0(uint32_t, pace && pace->regions ? pace->regions->len : 1);
    double speed_up = 1;
    int open_regions = 0, open_spans = 0;
    COLUMN_EACH(const struct sort_item, end, ends) {
        bool begins = end->index % 2 == 0, of_span = end->index / 2 < rank->span_count;
        size_t region = end->index / 2 - rank->span_count;
        if (of_span) {
            open_spans += begins ? 1 : -1;
        } else if (begins ? depths[region]++ == 0 : --depths[region] == 0) {
            double factor = region_at(pace, region)->speed_up;
            open_regions += begins ? 1 : -1;
            speed_up = !open_regions ? 1 : begins ? speed_up * factor : speed_up / factor;
        }
        *COLUMN_ADD(changes, struct change) =
            (struct change){end->key, open_spans ? scale / speed_up : 1, of_span ? (int64_t)end->index : -1};
    }
    *COLUMN_ADD(changes, struct change) = (struct change){INT64_MAX, 1, -1};
}

void pace_apply(const struct pace *pace, struct model *model, double scale)
{
    struct column ends = {0};
    EACH_RANK(rank, model->trace) {
        struct column *changes = &model_rank(model, rank)->changes;
        ends.size = changes->size = 0;
        list_ends(pace, model->trace, rank, &ends);
        make_changes(pace, rank, &ends, scale, changes);
    }
    column_free(&ends);
}
