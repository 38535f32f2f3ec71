#include "viewer-gtk/data/links.h"

#define NEAR_MESSAGES 2048
#define FAR_LEAVES 4 /* that are searched for messages which begin or end outside the scope */

static struct rows sent_between(const struct walker *walker, int64_t from, int64_t to)
{
    uint32_t column = MATCHED_COLUMN(MESSAGE, message, start);
    struct rows all = track_messages(walker->track);
    int64_t first = store_search(walker->loaded->store, MATCHED_MESSAGE, column, NULL, all, from);
    return (struct rows){
        first, MAX(first, store_search(walker->loaded->store, MATCHED_MESSAGE, column, NULL, all, to))};
}

struct rows links_received(const struct loaded *loaded, struct rows events)
{
    struct rows all = {0, (int64_t)(loaded->arrivals ? COLUMN_COUNT(loaded->arrivals, struct matched_arrival)
                                                     : loaded->store->counts[MATCHED_ARRIVAL])};
    uint32_t column = MATCHED_COLUMN(ARRIVAL, arrival, event);
    int64_t first = store_search(loaded->store, MATCHED_ARRIVAL, column, loaded->arrivals, all, events.first);
    return (struct rows){first, MAX(first, store_search(loaded->store, MATCHED_ARRIVAL, column,
                                                        loaded->arrivals, all, events.last))};
}

static struct rows received_between(struct walker *walker, int64_t from, int64_t to)
{
    return links_received(walker->loaded,
                          (struct rows){walker_event_at(walker, from), walker_event_at(walker, to)});
}

static struct cursor arrivals_cursor(const struct loaded *loaded)
{
    return cursor_new(loaded->store, MATCHED_ARRIVAL, MATCHED_COLUMN(ARRIVAL, arrival, message),
                      loaded->arrivals);
}

static int64_t arrival_message(struct cursor *arrivals, int64_t row)
{
    return ((const struct matched_arrival *)cursor_row(arrivals, row))->message;
}

struct scan {
    const struct scope *scope;
    row_visitor *visit;
    void *context;
};

static void pass_shown(void *context, const void *row, int64_t index)
{
    const struct scan *scan = context;
    if (scope_shows_link(scan->scope, ((const struct matched_message *)row)->mode))
        scan->visit(scan->context, row, index);
}

void links_scan(const struct scope *scope, uint32_t columns, int64_t limit, row_visitor *visit, void *context,
                GCancellable *cancel)
{
    const struct loaded *loaded = scope->loaded;
    struct scan scan = {scope, visit, context};
    columns |= MATCHED_COLUMN(MESSAGE, message, mode);
    limit = limit ? limit : INT32_MAX;
    g_auto(Cursor) arrivals = arrivals_cursor(loaded);
    g_auto(Cursor) messages = cursor_new(loaded->store, MATCHED_MESSAGE, columns, NULL);
    for (int i = 0; i < loaded->track_count && !g_cancellable_is_cancelled(cancel); i++) {
        g_auto(Walker) walker = walker_new(loaded, &loaded->tracks[i]);
        struct rows rows = sent_between(&walker, scope->from, scope->to);
        rows.last = MIN(rows.last, rows.first + limit);
        store_scan(loaded->store, MATCHED_MESSAGE, columns, rows, pass_shown, &scan, cancel);
        if (loaded->track_count == loaded->store->rank_count)
            continue;
        rows = received_between(&walker, scope->from, scope->to);
        for (int64_t taken = 0;
             rows.first < rows.last && taken < limit && !g_cancellable_is_cancelled(cancel); rows.first++) {
            int64_t message = arrival_message(&arrivals, rows.first);
            if (loaded_track(loaded, store_owner(loaded->store, MATCHED_MESSAGE, message)))
                continue;
            pass_shown(&scan, cursor_row(&messages, message), message);
            taken++;
        }
    }
}

struct sampler {
    struct visitor visitor;
    struct walker *walker;
    const struct scope *scope;
    struct rows drawn;
    struct cursor messages, message_events, arrivals, threads;
    GArray *links;
    int quota, room, leaves_left;
    int64_t left_out;
    struct patience patience;
    bool gave_up;
};

static int32_t thread_of(struct sampler *sampler, int32_t rank, int64_t event)
{
    const struct track *track = loaded_track(sampler->scope->loaded, rank);
    if (!track || track->row->threads <= 1 || event < 0)
        return 0;
    return ((const struct matched_event *)cursor_row(&sampler->threads, event))->thread;
}

static void take_message(struct sampler *sampler, int64_t row)
{
    const struct scope *scope = sampler->scope;
    const struct store *store = scope->loaded->store;
    const struct matched_message *message = cursor_row(&sampler->messages, row);
    if (message->start >= scope->to || message->end < scope->from || message->receiver < 0 ||
        !scope_shows_link(scope, message->mode))
        return;
    if (sampler->room-- <= 0) {
        sampler->left_out++;
        return;
    }
    struct link link = {
        row, message->start, message->end, store_owner(store, MATCHED_MESSAGE, row), message->receiver, 0, 0};
    if (store->ranks[link.sender].threads > 1 || store->ranks[link.receiver].threads > 1) {
        message = cursor_row(&sampler->message_events, row);
        link.send_thread = thread_of(sampler, link.sender, message->send_event);
        link.receive_thread = thread_of(sampler, link.receiver, links_receiving_event(message));
    }
    g_array_append_val(sampler->links, link);
}

/* The others are drawn from their sender. */
static bool is_from_elsewhere(const struct sampler *sampler, int64_t message)
{
    const struct loaded *loaded = sampler->scope->loaded;
    int32_t track = loaded->track_of_rank[store_owner(loaded->store, MATCHED_MESSAGE, message)];
    return track < sampler->drawn.first || track >= sampler->drawn.last;
}

static void take_arrival(struct sampler *sampler, int64_t row)
{
    int64_t message = arrival_message(&sampler->arrivals, row);
    if (is_from_elsewhere(sampler, message))
        take_message(sampler, message);
}

/* One row from each aligned run of 2^n. Which one is hashed, so as not to beat with the program's loop. */
static void take_spread(struct sampler *sampler, struct rows rows, void (*take)(struct sampler *, int64_t))
{
    /* Far more than can be told apart get only a few, which leaves the lanes to be seen. */
    int64_t stride = 1, count = rows.last - rows.first,
            wanted = count > 16L * sampler->quota ? sampler->quota / 3 + 1 : sampler->quota;
    while (count / stride > wanted)
        stride *= 2;
    sampler->room = sampler->quota + 2;
    sampler->left_out += stride > 1;
    for (int64_t cell = rows.first / stride; cell * stride < rows.last; cell++) {
        uint64_t hash = (uint64_t)cell * 0x9e3779b97f4a7c15U;
        int64_t row = cell * stride + (int64_t)((hash ^ hash >> 32) * 0x9e3779b97f4a7c15U >> 32) % stride;
        if ((sampler->gave_up = sampler->gave_up || patience_is_spent(sampler->patience)))
            return;
        if (row >= rows.first && row < rows.last)
            take(sampler, row);
    }
}

/* Messages sent before the scope that arrive in it or later, the nearest first. */
static void take_earlier(struct sampler *sampler, const struct bin *bin)
{
    int64_t from = sampler->scope->from;
    if (bin->level < 0 || bin->row.start >= from || bin->row.latest_arrival < from ||
        sampler->leaves_left <= 0)
        return;
    for (struct rows children = walker_children(sampler->walker, bin); children.last-- > children.first;) {
        struct bin child = walker_bin(sampler->walker, bin->level - 1, children.last);
        take_earlier(sampler, &child);
    }
    if (bin->level > 0)
        return;
    sampler->leaves_left--;
    struct rows rows = sent_between(sampler->walker, bin->row.start, MIN(bin->row.end + 1, from));
    for (int64_t row = MAX(rows.first, rows.last - NEAR_MESSAGES); row < rows.last; row++)
        take_message(sampler, row);
}

/* Messages sent before the end of the scope to calls that start after it. */
static void take_later(struct sampler *sampler, const struct bin *bin, int64_t first_event)
{
    struct rows events = walker_events(sampler->walker, bin);
    if (bin->level < 0 || events.last <= first_event || bin->row.earliest_send >= sampler->scope->to ||
        sampler->leaves_left <= 0)
        return;
    for (struct rows children = walker_children(sampler->walker, bin); children.first < children.last;
         children.first++) {
        struct bin child = walker_bin(sampler->walker, bin->level - 1, children.first);
        take_later(sampler, &child, first_event);
    }
    if (bin->level > 0)
        return;
    sampler->leaves_left--;
    struct rows rows =
        links_received(sampler->walker->loaded, (struct rows){MAX(events.first, first_event), events.last});
    for (int64_t row = rows.first; row < MIN(rows.last, rows.first + sampler->quota); row++)
        take_arrival(sampler, row);
}

static void take_open_call(struct visitor *visitor, const struct bin *leaf G_GNUC_UNUSED,
                           const struct matched_view_call *call, bool starts_here G_GNUC_UNUSED)
{
    struct sampler *sampler = (struct sampler *)visitor;
    if (sampler->scope->loaded->store->functions[call->function].layer == OVERVIEW_MPI)
        take_spread(sampler,
                    links_received(sampler->walker->loaded, (struct rows){call->event, call->event + 1}),
                    take_arrival);
}

/* Transfers are by sender, then start. */
static void take_transfer(struct sampler *sampler, int64_t row)
{
    struct matched_transfer transfer;
    store_get(sampler->scope->loaded->store, MATCHED_TRANSFER, row, &transfer);
    struct link link = {-1, transfer.start, transfer.end, transfer.sender, transfer.receiver, 0, 0};
    if (link.end >= sampler->scope->from && link.sender >= 0 && link.receiver >= 0)
        g_array_append_val(sampler->links, link);
}

static void take_transfers(struct sampler *sampler)
{
    struct store *store = sampler->scope->loaded->store;
    int32_t rank = sampler->walker->track->rank;
    uint32_t start = MATCHED_COLUMN(TRANSFER, transfer, start);
    struct rows all = store_find(store, MATCHED_TRANSFER, MATCHED_COLUMN(TRANSFER, transfer, sender),
                                 (struct rows){rank, rank + 1});
    int64_t first = store_search(store, MATCHED_TRANSFER, start, NULL, all, sampler->scope->from);
    take_spread(sampler,
                (struct rows){MAX(all.first, first - 4),
                              store_search(store, MATCHED_TRANSFER, start, NULL, all, sampler->scope->to)},
                take_transfer);
}

static void take_received(struct sampler *sampler, const struct bin *top)
{
    struct walker *walker = sampler->walker;
    const struct scope *scope = sampler->scope;
    take_spread(sampler, received_between(walker, scope->from, scope->to), take_arrival);
    if (sampler->left_out || sampler->gave_up)
        return;
    sampler->visitor = (struct visitor){scope->from, scope->from, NULL, take_open_call};
    walker_walk(walker, &sampler->visitor);
    sampler->room = sampler->quota;
    sampler->leaves_left = FAR_LEAVES;
    take_later(sampler, top, walker_event_at(walker, scope->to));
}

static uint32_t event_columns(void)
{
    return MATCHED_COLUMN(MESSAGE, message, send_event) | MATCHED_COLUMN(MESSAGE, message, send_done_event) |
           MATCHED_COLUMN(MESSAGE, message, recv_event) | MATCHED_COLUMN(MESSAGE, message, recv_done_event);
}

enum sample links_sample(struct walker *walker, const struct scope *scope, struct rows drawn, int quota,
                         struct patience patience, GArray *links)
{
    struct store *store = scope->loaded->store;
    uint32_t columns = MATCHED_COLUMN(MESSAGE, message, receiver) | MATCHED_COLUMN(MESSAGE, message, start) |
                       MATCHED_COLUMN(MESSAGE, message, end) | MATCHED_COLUMN(MESSAGE, message, mode);
    struct sampler sampler = {
        .walker = walker,
        .scope = scope,
        .drawn = drawn,
        .links = links,
        .quota = quota,
        .patience = patience,
        .leaves_left = FAR_LEAVES,
        .messages = cursor_new(store, MATCHED_MESSAGE, columns, NULL),
        .message_events = cursor_new(store, MATCHED_MESSAGE, event_columns(), NULL),
        .arrivals = arrivals_cursor(scope->loaded),
        .threads = cursor_new(store, MATCHED_EVENT, MATCHED_COLUMN(EVENT, event, thread), NULL)};
    struct bin top = walker_top(walker);
    take_spread(&sampler, sent_between(walker, scope->from, scope->to), take_message);
    sampler.room = quota;
    if (!sampler.gave_up)
        take_earlier(&sampler, &top);
    if (!sampler.gave_up && drawn.last - drawn.first < store->rank_count)
        take_received(&sampler, &top);
    if (!sampler.gave_up && scope_shows_link(scope, LINK_TRANSFER))
        take_transfers(&sampler);
    cursor_clear(&sampler.messages);
    cursor_clear(&sampler.message_events);
    cursor_clear(&sampler.arrivals);
    cursor_clear(&sampler.threads);
    return sampler.gave_up ? SAMPLE_UNFINISHED : sampler.left_out ? SAMPLE_THINNED : SAMPLE_ALL;
}

GArray *links_of_event(const struct walker *walker, int64_t event, int64_t start)
{
    GArray *found = g_array_new(false, false, sizeof(int64_t));
    g_auto(Cursor) messages = cursor_new(walker->loaded->store, MATCHED_MESSAGE, event_columns(), NULL);
    g_auto(Cursor) arrivals = arrivals_cursor(walker->loaded);
    struct rows rows = sent_between(walker, start, start + 1);
    for (int64_t row = MAX(walker->track->row->first_message, rows.first - NEAR_MESSAGES); row < rows.last;
         row++) {
        const struct matched_message *message = cursor_row(&messages, row);
        if (message->send_event == event || message->send_done_event == event)
            g_array_append_val(found, row);
    }
    rows = links_received(walker->loaded, (struct rows){event, event + 1});
    int64_t last = rows.first < rows.last
                       ? rows.last
                       : MIN(links_received(walker->loaded, track_events(walker->track)).last,
                             rows.last + NEAR_MESSAGES);
    for (; rows.first < last; rows.first++) {
        int64_t row = arrival_message(&arrivals, rows.first);
        const struct matched_message *message = cursor_row(&messages, row);
        bool listed = message->send_event == event || message->send_done_event == event;
        if (!listed && (message->recv_event == event || message->recv_done_event == event))
            g_array_append_val(found, row);
    }
    return found;
}
