#include "pmat/convert/selection.h"

#include <string.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"

#define BLOCK_ROWS 16384

struct event_run {
    int64_t first, end, before; /* rows of /events, and the chosen events before the first */
};

/* The columns that decide whether a table's row is chosen. */
struct filter {
    const struct matched_column *ranks[2], *start, *end, *duration, *event;
    uint32_t columns;
};

bool table_read_rows(struct matched_reader *reader, enum matched_table table, uint32_t columns, size_t first,
                     size_t count, void *rows, GError **error)
{
    struct format_error cause;
    return matched_read(reader, table, columns, first, count, rows, &cause) ||
           tool_fail_format(error, &cause);
}

const void *table_read(struct matched_reader *reader, enum matched_table table, GError **error)
{
    struct format_error cause;
    const void *rows = matched_read_table(reader, table, &cause);
    if (!rows)
        tool_error_set(error, "%s", cause.text);
    return rows;
}

static int compare_useful_times(gconstpointer left, gconstpointer right, gpointer data)
{
    const struct matched_rank *ranks = data;
    return COMPARE(ranks[*(const int32_t *)left].useful_time, ranks[*(const int32_t *)right].useful_time);
}

static void choose_extremes(struct selection *selection, guint fastest, guint slowest)
{
    const struct matched_reader *reader = selection->reader;
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(int32_t));
    for (int32_t rank = 0; rank < (int32_t)reader->counts[MATCHED_RANK]; rank++)
        if (reader->ranks[rank].node >= 0)
            g_array_append_val(order, rank);
    g_array_sort_with_data(order, compare_useful_times, (gpointer)reader->ranks);
    for (guint i = 0; i < order->len; i++)
        if (i < fastest || order->len - i <= slowest)
            selection->ranks[g_array_index(order, int32_t, i)] = true;
}

static bool choose_ranks(struct selection *selection, const struct choices *choices, GError **error)
{
    size_t size = selection->reader->counts[MATCHED_RANK];
    selection->ranks = g_new0(bool, size);
    selection->all_ranks = !choices->ranks && !choices->fastest && !choices->slowest;
    memset(selection->ranks, selection->all_ranks, size);
    if (choices->ranks) {
        g_autoptr(GArray) listed = text_parse_ranks(choices->ranks, (int32_t)size, error);
        if (!listed) {
            g_prefix_error(error, "--ranks: ");
            return false;
        }
        for (guint i = 0; i < listed->len; i++)
            selection->ranks[g_array_index(listed, int32_t, i)] = true;
    }
    if (choices->fastest || choices->slowest)
        choose_extremes(selection, (guint)choices->fastest, (guint)choices->slowest);
    return true;
}

static bool parse_time(const char *option, const char *text, int64_t *time, GError **error)
{
    double nanoseconds;
    if (!text)
        return true;
    if (!text_parse_duration(text, &nanoseconds, error)) {
        g_prefix_error(error, "%s: ", option);
        return false;
    }
    *time = (int64_t)(nanoseconds + 0.5);
    return true;
}

static bool choose_window(struct selection *selection, const struct choices *choices, GError **error)
{
    int64_t end = selection->reader->summary.end_time;
    selection->all_times = !choices->from && !choices->to;
    selection->from = INT64_MIN;
    selection->to = INT64_MAX;
    if (!parse_time("--from", choices->from, &selection->from, error) ||
        !parse_time("--to", choices->to, &selection->to, error))
        return false;
    if (selection->from > selection->to)
        return tool_fail(error, "--from %s is later than --to %s", choices->from, choices->to);
    if (choices->from && selection->from > end)
        return tool_fail(error, "--from %s: the run in %s ends at %s", choices->from, selection->reader->path,
                         text_duration((double)end).text);
    return true;
}

static void add_events(struct selection *selection, int64_t first, int64_t count)
{
    GArray *runs = selection->runs;
    struct event_run *last = runs->len ? &g_array_index(runs, struct event_run, runs->len - 1) : NULL;
    struct event_run run = {first, first + count, selection->event_count};
    if (last && last->end == first)
        last->end = run.end;
    else if (count)
        g_array_append_val(runs, run);
    selection->event_count += count;
}

/* An event may be open since any earlier time, so the scan starts at the rank's first. */
static bool add_window(struct selection *selection, const struct matched_rank *rank,
                       struct matched_event *rows, GError **error)
{
    uint32_t columns = MATCHED_COLUMN(EVENT, event, start) | MATCHED_COLUMN(EVENT, event, duration);
    for (int64_t done = 0; done < rank->event_count; done += BLOCK_ROWS) {
        int64_t first = rank->first_event + done, count = MIN(BLOCK_ROWS, rank->event_count - done);
        if (!table_read_rows(selection->reader, MATCHED_EVENT, columns, (size_t)first, (size_t)count, rows,
                             error))
            return false;
        for (int64_t i = 0; i < count; i++) {
            if (rows[i].start > selection->to)
                return true;
            if (rows[i].start + rows[i].duration >= selection->from)
                add_events(selection, first + i, 1);
        }
    }
    return true;
}

static bool choose_events(struct selection *selection, GError **error)
{
    g_autofree struct matched_event *rows = g_new(struct matched_event, BLOCK_ROWS);
    for (size_t i = 0; i < selection->reader->counts[MATCHED_RANK]; i++) {
        const struct matched_rank *rank = &selection->reader->ranks[i];
        if (selection->ranks[i] && selection->all_times)
            add_events(selection, rank->first_event, rank->event_count);
        else if (selection->ranks[i] && !add_window(selection, rank, rows, error))
            return false;
    }
    return true; // NOLINT(clang-analyzer-unix.Malloc): it does not know g_auto
}

struct selection *selection_new(struct matched_reader *reader, const struct choices *choices, GError **error)
{
    g_autoptr(Selection) selection = g_new0(struct selection, 1);
    selection->reader = reader;
    selection->runs = g_array_new(false, false, sizeof(struct event_run));
    if (!choose_ranks(selection, choices, error) || !choose_window(selection, choices, error) ||
        !choose_events(selection, error))
        return NULL; // NOLINT(clang-analyzer-unix.Malloc): it does not know g_auto
    return g_steal_pointer(&selection);
}

void selection_free(struct selection *selection)
{
    g_array_unref(selection->runs);
    g_free(selection->ranks);
    g_free(selection);
}

/* The first run that ends after the event, or NULL. */
static const struct event_run *find_run(const struct selection *selection, int64_t event)
{
    const struct event_run *runs = (const struct event_run *)selection->runs->data;
    size_t low = 0, high = selection->runs->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (runs[middle].end <= event)
            low = middle + 1;
        else
            high = middle;
    }
    return low < selection->runs->len ? &runs[low] : NULL;
}

int64_t selection_events_before(const struct selection *selection, int64_t event)
{
    const struct event_run *run = find_run(selection, event);
    return run ? run->before + MAX(event - run->first, 0) : selection->event_count;
}

int64_t selection_event(const struct selection *selection, int64_t event)
{
    const struct event_run *run = find_run(selection, event);
    return run && event >= run->first ? run->before + event - run->first : -1;
}

static const struct matched_column *use_column(struct filter *filter, enum matched_table table,
                                               const char *name, enum matched_table target)
{
    const struct matched_schema *schema = &matched_schemas[table];
    for (size_t i = 0; i < schema->column_count; i++) {
        if (strcmp(schema->columns[i].name, name) == 0 && schema->columns[i].target == target) {
            filter->columns |= UINT32_C(1) << i;
            return &schema->columns[i];
        }
    }
    return NULL;
}

static struct filter filter_of(enum matched_table table, bool by_rank, bool by_time)
{
    struct filter filter = {0};
    if (by_rank && !(filter.ranks[0] = use_column(&filter, table, "rank", MATCHED_RANK))) {
        filter.ranks[0] = use_column(&filter, table, "sender", MATCHED_RANK);
        filter.ranks[1] = use_column(&filter, table, "receiver", MATCHED_RANK);
    }
    if (by_time && (filter.start = use_column(&filter, table, "start", MATCHED_TABLES_COUNT))) {
        filter.end = use_column(&filter, table, "end", MATCHED_TABLES_COUNT);
        filter.duration = use_column(&filter, table, "duration", MATCHED_TABLES_COUNT);
    }
    if (!filter.end && !filter.duration)
        filter.start = NULL;
    if (!filter.start && (by_time || (by_rank && !filter.ranks[0])))
        filter.event = use_column(&filter, table, "event", MATCHED_EVENT);
    return filter;
}

bool table_is_timed(enum matched_table table)
{
    struct filter filter = filter_of(table, false, true);
    return filter.start || filter.event;
}

static bool has_chosen_rank(const struct selection *selection, const struct matched_column *column,
                            const void *row)
{
    int64_t rank = column ? matched_integer(column, row) : -1;
    return rank >= 0 && selection->ranks[rank];
}

static bool passes(const struct selection *selection, const struct filter *filter, const void *row)
{
    if (filter->ranks[0] && !has_chosen_rank(selection, filter->ranks[0], row) &&
        !has_chosen_rank(selection, filter->ranks[1], row))
        return false;
    if (!filter->start)
        return !filter->event || selection_event(selection, matched_integer(filter->event, row)) >= 0;
    int64_t start = matched_integer(filter->start, row);
    int64_t end =
        filter->end ? matched_integer(filter->end, row) : start + matched_integer(filter->duration, row);
    return start <= selection->to && end >= selection->from;
}

struct scan {
    const struct selection *selection;
    enum matched_table table;
    uint32_t columns;
    struct filter filter;
    row_visitor visit;
    void *context;
};

/* Reads the other columns only from the first row that passes to the last. */
static bool scan_block(const struct scan *scan, size_t first, size_t count, char *rows, GError **error)
{
    const struct selection *selection = scan->selection;
    size_t size = matched_schemas[scan->table].row_size, low = 0, kept = 0;
    if (!table_read_rows(selection->reader, scan->table, scan->filter.columns, first, count, rows, error))
        return false;
    while (count && !passes(selection, &scan->filter, rows + (count - 1) * size))
        count--;
    while (low < count && !passes(selection, &scan->filter, rows + low * size))
        low++;
    if (!table_read_rows(selection->reader, scan->table, scan->columns & ~scan->filter.columns, first + low,
                         count - low, rows + low * size, error))
        return false;
    if (!scan->filter.columns)
        kept = count;
    for (size_t i = low; scan->filter.columns && i < count; i++)
        if (passes(selection, &scan->filter, rows + i * size))
            memmove(rows + kept++ * size, rows + i * size, size);
    return !kept || scan->visit(scan->context, rows, kept, error);
}

static bool scan_range(const struct scan *scan, size_t first, size_t end, GError **error)
{
    g_autofree char *rows = g_malloc0_n(MIN(end - first, BLOCK_ROWS), matched_schemas[scan->table].row_size);
    for (; first < end; first += BLOCK_ROWS)
        if (!scan_block(scan, first, MIN(end - first, BLOCK_ROWS), rows, error))
            return false;
    return true; // NOLINT(clang-analyzer-unix.Malloc): it does not know g_auto
}

bool table_scan(struct matched_reader *reader, enum matched_table table, uint32_t columns, row_visitor visit,
                void *context, GError **error)
{
    struct selection all = {.reader = reader};
    struct scan scan = {&all, table, columns, .visit = visit, .context = context};
    return scan_range(&scan, 0, reader->counts[table], error);
}

bool selection_scan(const struct selection *selection, enum matched_table table, uint32_t columns,
                    row_visitor visit, void *context, GError **error)
{
    struct scan scan = {selection, table, columns, .visit = visit, .context = context};
    if (table != MATCHED_EVENT) {
        scan.filter = filter_of(table, !selection->all_ranks, !selection->all_times);
        return scan_range(&scan, 0, selection->reader->counts[table], error);
    }
    for (guint i = 0; i < selection->runs->len; i++) {
        const struct event_run *run = &g_array_index(selection->runs, struct event_run, i);
        if (!scan_range(&scan, (size_t)run->first, (size_t)run->end, error))
            return false;
    }
    return true;
}
