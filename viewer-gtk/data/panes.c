/* The sheets that follow an interval of the loaded ranks. */
#include "analyses/support/tally.h"
#include "viewer-gtk/data/links.h"
#include "viewer-gtk/data/sheet.h"

/* Sums under a pair of rows: a function and site, or a sender and receiver. */
struct sum {
    int32_t first, second;
    double count, time, amount;
    int64_t example;
};

/* `sum` may be zeros. Its example is that of its first part. */
static void add_to(struct sum *sum, struct sum part)
{
    *sum = (struct sum){part.first,
                        part.second,
                        sum->count + part.count,
                        sum->time + part.time,
                        sum->amount + part.amount,
                        sum->count > 0 ? sum->example : part.example};
}

static void add_sum(struct tally *sums, struct sum part)
{
    add_to(TALLY_ROW(sums, key_pair(part.first, part.second), struct sum), part);
}

struct profiler {
    struct visitor visitor;
    const struct scope *scope;
    bool by_site;
    struct tally sums;
};

static void add_share(struct profiler *profiler, const struct matched_view_share *share)
{
    if (scope_shows(profiler->scope, share->function) && (share->count || share->time))
        add_sum(&profiler->sums,
                (struct sum){share->function, profiler->by_site ? share->site : -1, (double)share->count,
                             (double)share->time, (double)share->wait, -1});
}

static bool profile_bin(struct visitor *visitor, struct walker *walker, const struct bin *bin)
{
    if (!bin_has_shares(bin) || bin->row.start < visitor->from || bin->row.end >= visitor->to)
        return false;
    for (int32_t i = 0; i < bin->row.share_count; i++)
        add_share((struct profiler *)visitor, cursor_row(&walker->shares, bin->row.first_share + i));
    return true;
}

static void profile_call(struct visitor *visitor, const struct bin *leaf,
                         const struct matched_view_call *call, bool starts_here)
{
    struct matched_view_share share =
        overview_clip(call, MAX(visitor->from, leaf->row.start), MIN(visitor->to, leaf->row.end));
    share.count = starts_here && call->start >= visitor->from;
    add_share((struct profiler *)visitor, &share);
}

/* Exact, from the largest bins that fit and the events at the two edges. */
static struct tally profile(const struct scope *scope, bool by_site, GCancellable *cancel)
{
    struct profiler profiler = {
        .visitor = {scope->from, scope->to, profile_bin, profile_call}, .scope = scope, .by_site = by_site};
    for (int i = 0; i < scope->loaded->track_count && !g_cancellable_is_cancelled(cancel); i++) {
        g_auto(Walker) walker = walker_new(scope->loaded, &scope->loaded->tracks[i]);
        walker_walk(&walker, &profiler.visitor);
    }
    return profiler.sums;
}

static const struct sheet_column site_columns[] = {
    {"Function", CELL_TEXT}, {"Caller", CELL_TEXT},   {"Line", CELL_TEXT},     {"Address", CELL_ADDRESS},
    {"Events", CELL_COUNT},  {"Time", CELL_DURATION}, {"Wait", CELL_DURATION}, {0}};

static void add_site_row(struct sheet *sheet, const struct sum *sum)
{
    struct store *store = sheet->store;
    struct matched_site site = store_site(store, sum->second);
    g_autofree char *module = g_path_get_basename(site.module);
    const char *line = *site.file     ? store_place(store, sum->second)
                       : *site.module ? store_text(store, module)
                                      : "";
    SHEET_ADD(sheet, NO_TARGET, WORDS(store->functions[sum->first].name),
              WORDS(store_text(store, site.symbol)), WORDS(line), NUMBER(site.address), NUMBER(sum->count),
              NUMBER(sum->time), NUMBER(sum->amount));
}

static void fill_sites(struct sheet *sheet, const struct scope *scope, GCancellable *cancel)
{
    struct tally sums = profile(scope, true, cancel);
    COLUMN_EACH(const struct sum, sum, &sums.rows)
        add_site_row(sheet, sum);
    tally_free(&sums);
}

static const struct sheet_column profile_columns[] = {
    {"Function", CELL_TEXT}, {"Kind", CELL_TEXT},     {"Events", CELL_COUNT},  {"Time", CELL_DURATION},
    {"Share", CELL_SHARE},   {"Mean", CELL_DURATION}, {"Wait", CELL_DURATION}, {0}};

/* Of each layer, the threads that have a lane for it. A rank without any counts as one. */
static void count_threads(const struct loaded *loaded, double threads[OVERVIEW_LAYERS])
{
    for (const struct track *track = loaded->tracks; track < loaded->tracks + loaded->track_count; track++) {
        int own[OVERVIEW_LAYERS] = {0};
        for (const struct lane *lane = track->lanes; lane < track->lanes + track->lane_count; lane++)
            own[lane->layer] +=
                lane == track->lanes || lane[-1].thread != lane->thread || lane[-1].layer != lane->layer;
        own[OVERVIEW_TRACER] = track->row->threads;
        for (int layer = 0; layer < OVERVIEW_LAYERS; layer++)
            threads[layer] += MAX(own[layer], 1);
    }
}

static void fill_profile(struct sheet *sheet, const struct scope *scope, GCancellable *cancel)
{
    struct tally sums = profile(scope, false, cancel);
    double threads[OVERVIEW_LAYERS] = {0}, span = (double)MAX(scope->to - scope->from, 1);
    count_threads(scope->loaded, threads);
    COLUMN_EACH(const struct sum, sum, &sums.rows) {
        const struct function *function = &sheet->store->functions[sum->first];
        SHEET_ADD(sheet, NO_TARGET, WORDS(function->name), WORDS(category_names[function->category]),
                  NUMBER(sum->count), NUMBER(sum->time),
                  NUMBER(sum->time / (span * threads[function->layer])),
                  NUMBER(sum->time / MAX(sum->count, 1)), NUMBER(sum->amount));
    }
    tally_free(&sums);
}

static const struct sheet_column message_columns[] = {
    {"Start", CELL_TIME},          {"Sender", CELL_NUMBER},     {"Receiver", CELL_NUMBER},
    {"Tag", CELL_NUMBER},          {"Bytes", CELL_SIZE},        {"Duration", CELL_DURATION},
    {"Bandwidth", CELL_BANDWIDTH}, {"Communicator", CELL_TEXT}, {0}};

struct lister {
    struct sheet *sheet;
    int32_t comm;
    const char *comm_name;
};

static void list_message(void *context, const void *row, int64_t index)
{
    struct lister *lister = context;
    const struct matched_message *message = row;
    if (message->comm != lister->comm)
        lister->comm_name =
            store_name(lister->sheet->store, MATCHED_COMMUNICATOR, lister->comm = message->comm);
    double time = (double)(message->end - message->start);
    SHEET_ADD(lister->sheet, target_of_message(index), NUMBER(message->start), NUMBER(message->sender),
              NUMBER(message->receiver), NUMBER(message->tag), NUMBER(message->bytes), NUMBER(time),
              NUMBER((double)message->bytes * 1e9 / MAX(time, 1)), WORDS(lister->comm_name));
}

static uint32_t size_and_time_columns(void)
{
    return MATCHED_COLUMN(MESSAGE, message, bytes) | MATCHED_COLUMN(MESSAGE, message, start) |
           MATCHED_COLUMN(MESSAGE, message, end);
}

static uint32_t pair_columns(void)
{
    return size_and_time_columns() | MATCHED_COLUMN(MESSAGE, message, sender) |
           MATCHED_COLUMN(MESSAGE, message, receiver);
}

static void fill_messages(struct sheet *sheet, const struct scope *scope, GCancellable *cancel)
{
    uint32_t columns =
        pair_columns() | MATCHED_COLUMN(MESSAGE, message, tag) | MATCHED_COLUMN(MESSAGE, message, comm);
    links_scan(scope, columns, sheet->limit + 1, list_message, &(struct lister){sheet, -1, ""}, cancel);
}

static const struct sheet_column size_columns[] = {{"From", CELL_SIZE},
                                                   {"Below", CELL_SIZE},
                                                   {"Messages", CELL_COUNT},
                                                   {"Bytes", CELL_SIZE},
                                                   {"Mean duration", CELL_DURATION},
                                                   {0}};

static struct sum sum_of_message(const struct matched_message *message, int64_t index)
{
    return (struct sum){message->sender,
                        message->receiver,
                        1,
                        (double)(message->end - message->start),
                        (double)message->bytes,
                        index};
}

static void count_size(void *context, const void *row, int64_t index)
{
    const struct matched_message *message = row;
    add_to((struct sum *)context + (message->bytes > 0 ? g_bit_storage(message->bytes) : 0),
           sum_of_message(message, index));
}

static void fill_sizes(struct sheet *sheet, const struct scope *scope, GCancellable *cancel)
{
    struct sum sums[64] = {0};
    links_scan(scope, size_and_time_columns(), 0, count_size, sums, cancel);
    for (int bits = 0; bits < 64; bits++)
        if (sums[bits].count > 0)
            SHEET_ADD(sheet, target_of_message(sums[bits].example), NUMBER(UINT64_C(1) << bits >> 1),
                      NUMBER(UINT64_C(1) << bits), NUMBER(sums[bits].count), NUMBER(sums[bits].amount),
                      NUMBER(sums[bits].time / sums[bits].count));
}

const struct sheet_column traffic_columns[] = {{"Sender", CELL_NUMBER},  {"Receiver", CELL_NUMBER},
                                               {"Messages", CELL_COUNT}, {"Bytes", CELL_SIZE},
                                               {"Time", CELL_DURATION},  {0}};

static void count_pair(void *sums, const void *row, int64_t index)
{
    add_sum(sums, sum_of_message(row, index));
}

static void fill_pairs(struct sheet *sheet, const struct scope *scope, GCancellable *cancel)
{
    struct tally sums = {0};
    links_scan(scope, pair_columns(), 0, count_pair, &sums, cancel);
    COLUMN_EACH(const struct sum, sum, &sums.rows)
        SHEET_ADD(sheet, target_of_message(sum->example), NUMBER(sum->first), NUMBER(sum->second),
                  NUMBER(sum->count), NUMBER(sum->amount), NUMBER(sum->time));
    tally_free(&sums);
}

const struct sheet_kind pane_kinds[] = {
    {"profile", "Profile", profile_columns, fill_profile, 3, false, CHART_NONE},
    {"functions", "Functions", site_columns, fill_sites, 5, false, CHART_NONE},
    {"messages", "Messages", message_columns, fill_messages, 0, true, CHART_NONE},
    {"sizes", "Sizes", size_columns, fill_sizes, 0, true, CHART_HISTOGRAM},
    {"heat-map", "Heat map", traffic_columns, fill_pairs, 3, false, CHART_HEAT_MAP},
    {0},
};
