/* The sheets of the Analyse menu, which show what pmat found in the whole run. */
#include "viewer-gtk/data/sheet.h"

// clang-format off
#define OPERATION_SHEET_COLUMNS(rank, peer) \
    {"Function", CELL_TEXT}, {"Line", CELL_TEXT}, {rank, CELL_NUMBER}, {peer, CELL_NUMBER}, \
    {"Start", CELL_TIME}, {"Time", CELL_DURATION}, {"Bytes", CELL_SIZE}
#define BANDWIDTH_SHEET_COLUMNS {"Bandwidth", CELL_BANDWIDTH}, {"Slowdown", CELL_RATIO}

static const struct sheet_column
    slow_message_columns[] = {OPERATION_SHEET_COLUMNS("Sender", "Receiver"), BANDWIDTH_SHEET_COLUMNS, {0}},
    slow_collective_columns[] = {OPERATION_SHEET_COLUMNS("Last rank", "First rank"), BANDWIDTH_SHEET_COLUMNS, {0}},
    uneven_message_columns[] = {OPERATION_SHEET_COLUMNS("Sender", "Receiver"), {0}},
    uneven_collective_columns[] = {OPERATION_SHEET_COLUMNS("Last rank", "First rank"), {0}};
// clang-format on

/* The two tables have the same columns, and a sheet's name starts with the kind of its rows. */
static void add_operation(void *context, const void *row, int64_t index G_GNUC_UNUSED)
{
    struct sheet *sheet = context;
    const struct matched_least_bandwidth *operation = row;
    if (!g_str_has_prefix(sheet->kind->name, operation->kind))
        return;
    struct matched_event event = {.function = -1, .site = -1};
    if (operation->event >= 0)
        store_get(sheet->store, MATCHED_EVENT, operation->event, &event);
    struct target target = {operation->event,
                            operation->peer_event,
                            -1,
                            operation->rank,
                            operation->peer,
                            operation->start,
                            operation->start + operation->time,
                            -1};
    SHEET_ADD(sheet, target, WORDS(sheet->store->functions[event.function].name),
              WORDS(store_place(sheet->store, event.site)), NUMBER(operation->rank), NUMBER(operation->peer),
              NUMBER(operation->start), NUMBER(operation->time), NUMBER(operation->bytes),
              NUMBER(operation->bandwidth), NUMBER(operation->slowdown));
}

static void fill_least_bandwidth(struct sheet *sheet, const struct scope *scope G_GNUC_UNUSED,
                                 GCancellable *cancel)
{
    store_scan_all(sheet->store, MATCHED_LEAST_BANDWIDTH, add_operation, sheet, cancel);
}

static void fill_most_imbalance(struct sheet *sheet, const struct scope *scope G_GNUC_UNUSED,
                                GCancellable *cancel)
{
    store_scan_all(sheet->store, MATCHED_MOST_IMBALANCE, add_operation, sheet, cancel);
}

static const struct sheet_column wait_columns[] = {
    {"State", CELL_TEXT},     {"Function", CELL_TEXT}, {"Line", CELL_TEXT},     {"Rank", CELL_NUMBER},
    {"Culprit", CELL_NUMBER}, {"Calls", CELL_COUNT},   {"Time", CELL_DURATION}, {0}};

static void add_wait(void *context, const void *row, int64_t index)
{
    struct sheet *sheet = context;
    struct store *store = sheet->store;
    const struct matched_wait *wait = row;
    struct target target = NO_TARGET;
    target.wait = index;
    SHEET_ADD(sheet, target, WORDS(store_text(store, wait->state)),
              WORDS(store->functions[store_site(store, wait->site).function].name),
              WORDS(store_place(store, wait->site)), NUMBER(wait->rank), NUMBER(wait->culprit),
              NUMBER(wait->count), NUMBER(wait->time));
}

static void fill_waits(struct sheet *sheet, const struct scope *scope G_GNUC_UNUSED, GCancellable *cancel)
{
    store_scan_all(sheet->store, MATCHED_WAIT, add_wait, sheet, cancel);
}

static const struct sheet_column segment_columns[] = {
    {"Rank", CELL_NUMBER}, {"Start", CELL_TIME}, {"Duration", CELL_DURATION}, {"Share", CELL_SHARE}, {0}};

static void add_segment(void *context, const void *row, int64_t index G_GNUC_UNUSED)
{
    struct sheet *sheet = context;
    const struct matched_critical_segment *segment = row;
    double time = (double)(segment->end - segment->start);
    struct target target = {-1, -1, -1, segment->rank, -1, segment->start, segment->end, -1};
    SHEET_ADD(sheet, target, NUMBER(segment->rank), NUMBER(segment->start), NUMBER(time),
              NUMBER(time / (double)MAX(sheet->store->summary->run_time, 1)));
}

static void fill_critical_path(struct sheet *sheet, const struct scope *scope G_GNUC_UNUSED,
                               GCancellable *cancel)
{
    store_scan_all(sheet->store, MATCHED_CRITICAL_SEGMENT, add_segment, sheet, cancel);
}

static const struct sheet_column finding_columns[] = {
    {"Time", CELL_DURATION}, {"Share", CELL_SHARE}, {"Ranks", CELL_TEXT}, {"Finding", CELL_TEXT}, {0}};

static void add_finding(void *context, const void *row, int64_t index G_GNUC_UNUSED)
{
    struct sheet *sheet = context;
    const struct matched_finding *finding = row;
    SHEET_ADD(sheet, target_of_events(finding->event, -1), NUMBER(finding->time), NUMBER(finding->share),
              WORDS(store_text(sheet->store, finding->ranks)),
              WORDS(store_text(sheet->store, finding->text)));
}

static void fill_findings(struct sheet *sheet, const struct scope *scope G_GNUC_UNUSED, GCancellable *cancel)
{
    store_scan_all(sheet->store, MATCHED_FINDING, add_finding, sheet, cancel);
}

static void add_pair(void *sheet, const void *row, int64_t index G_GNUC_UNUSED)
{
    const struct matched_matrix *pair = row;
    SHEET_ADD(sheet, NO_TARGET, NUMBER(pair->sender), NUMBER(pair->receiver), NUMBER(pair->count),
              NUMBER(pair->bytes), NUMBER(pair->time));
}

static void fill_matrix(struct sheet *sheet, const struct scope *scope G_GNUC_UNUSED, GCancellable *cancel)
{
    store_scan_all(sheet->store, MATCHED_MATRIX, add_pair, sheet, cancel);
}

const struct sheet_kind analysis_kinds[] = {
    {"p2p-least-bw", "Point to point: least bandwidth", slow_message_columns, fill_least_bandwidth, 8, false,
     CHART_NONE},
    {"p2p-most-imbalance", "Point to point: most imbalance", uneven_message_columns, fill_most_imbalance, 5,
     false, CHART_NONE},
    {"collective-least-bw", "Collectives: least bandwidth", slow_collective_columns, fill_least_bandwidth, 8,
     false, CHART_NONE},
    {"collective-most-imbalance", "Collectives: most imbalance", uneven_collective_columns,
     fill_most_imbalance, 5, false, CHART_NONE},
    {"waits", "Wait states", wait_columns, fill_waits, 6, false, CHART_NONE},
    {"critical-path", "Critical path", segment_columns, fill_critical_path, 2, false, CHART_NONE},
    {"findings", "Findings", finding_columns, fill_findings, 0, false, CHART_NONE},
    {"run-heat-map", "Heat map of all ranks", traffic_columns, fill_matrix, 3, false, CHART_HEAT_MAP},
    {0},
};
