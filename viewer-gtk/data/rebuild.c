#include "viewer-gtk/data/rebuild.h"

#include "analyses/support/sort.h"
#include "viewer-gtk/data/links.h"
#include "viewer-gtk/data/walk.h"

static void add_arrival(void *context, const void *row, int64_t index)
{
    struct loaded *loaded = context;
    const struct matched_message *message = row;
    struct matched_arrival arrival = {links_receiving_event(message), index};
    if (loaded_track(loaded, message->receiver) && arrival.event >= 0)
        *COLUMN_ADD(loaded->arrivals, struct matched_arrival) = arrival;
}

void rebuild_arrivals(struct loaded *loaded, GCancellable *cancel)
{
    loaded->arrivals = g_new0(struct column, 1);
    uint32_t columns = MATCHED_COLUMN(MESSAGE, message, receiver) |
                       MATCHED_COLUMN(MESSAGE, message, recv_event) |
                       MATCHED_COLUMN(MESSAGE, message, recv_done_event);
    store_scan(loaded->store, MATCHED_MESSAGE, columns, store_all_rows(loaded->store, MATCHED_MESSAGE),
               add_arrival, loaded, cancel);
    SORT_BY(loaded->arrivals, struct matched_arrival, event);
}

struct reacher {
    struct rows events;
    struct overview_reach *leaves;
    int64_t first_bin;
};

static bool is_among(struct rows rows, int64_t row)
{
    return row >= rows.first && row < rows.last;
}

static void copy_reach(void *context, const void *row, int64_t index)
{
    const struct reacher *reacher = context;
    const struct matched_view_bin *leaf = row;
    reacher->leaves[index - reacher->first_bin] =
        (struct overview_reach){leaf->earliest_send, leaf->latest_arrival};
}

static void add_sent(void *context, const void *row, int64_t index G_GNUC_UNUSED)
{
    const struct reacher *reacher = context;
    const struct matched_message *message = row;
    if (is_among(reacher->events, message->send_event))
        overview_reach_sent(reacher->leaves, message->send_event - reacher->events.first, message->end);
}

static void add_received(const struct loaded *loaded, const struct reacher *reacher, GCancellable *cancel)
{
    g_auto(Cursor) arrivals =
        cursor_new(loaded->store, MATCHED_ARRIVAL, MATCHED_ALL_COLUMNS, loaded->arrivals);
    g_auto(Cursor) starts =
        cursor_new(loaded->store, MATCHED_MESSAGE, MATCHED_COLUMN(MESSAGE, message, start), NULL);
    struct rows rows = links_received(loaded, reacher->events);
    for (int64_t row = rows.first; row < rows.last && !g_cancellable_is_cancelled(cancel); row++) {
        const struct matched_arrival *arrival = cursor_row(&arrivals, row);
        const struct matched_message *message = cursor_row(&starts, arrival->message);
        if (is_among(reacher->events, arrival->event))
            overview_reach_received(reacher->leaves, arrival->event - reacher->events.first, message->start);
    }
}

/* The file's index spares reading the messages, of which those received lie all over the file. */
static struct column find_reaches(const struct loaded *loaded, const struct track *track,
                                  GCancellable *cancel)
{
    struct store *store = loaded->store;
    struct column reaches = {0};
    struct reacher reacher = {track_events(track), overview_add_reaches(&reaches, track->row->event_count),
                              store->first_bins ? store->first_bins[track->rank] : 0};
    if (store->first_bins) {
        store_scan(store, MATCHED_VIEW_BIN, MATCHED_ALL_COLUMNS,
                   (struct rows){reacher.first_bin, reacher.first_bin + track->shape.first[1]}, copy_reach,
                   &reacher, cancel);
    } else {
        store_scan(store, MATCHED_MESSAGE,
                   MATCHED_COLUMN(MESSAGE, message, send_event) | MATCHED_COLUMN(MESSAGE, message, end),
                   track_messages(track), add_sent, &reacher, cancel);
        add_received(loaded, &reacher, cancel);
    }
    return reaches;
}

struct leaf {
    struct overview *overview;
    const struct overview_reach *reach;
    int64_t last_event;
    int count;
    struct matched_event events[OVERVIEW_LEAF + 1];
};

static void add_event(void *context, const void *row, int64_t index)
{
    struct leaf *leaf = context;
    leaf->events[leaf->count++] = *(const struct matched_event *)row;
    if (leaf->count > OVERVIEW_LEAF) {
        overview_add_leaf(leaf->overview, leaf->events, *leaf->reach++);
        leaf->events[0] = leaf->events[OVERVIEW_LEAF];
        leaf->count = 1;
    }
    if (index == leaf->last_event)
        overview_add_leaf(leaf->overview, leaf->events, *leaf->reach);
}

static void add_counter(void *overview, const void *row, int64_t index G_GNUC_UNUSED)
{
    overview_add_counter(overview, row);
}

void rebuild_pyramid(struct loaded *loaded, struct track *track, GCancellable *cancel)
{
    struct store *store = loaded->store;
    if (!loaded->pyramid)
        loaded->pyramid = overview_new(OVERVIEW_PYRAMID, store->layers, store->function_count,
                                       store->counts[MATCHED_COUNTER]);
    struct overview *overview = loaded->pyramid;
    struct rows events = track_events(track);
    struct column reaches = find_reaches(loaded, track, cancel);
    track->first_bin = (int64_t)COLUMN_COUNT(&overview->bins, struct matched_view_bin);
    overview_begin_rank(overview, events.first, events.last - events.first);
    struct leaf leaf = {.overview = overview,
                        .reach = COLUMN_ROWS(&reaches, struct overview_reach),
                        .last_event = events.last - 1};
    store_scan(store, MATCHED_EVENT, walk_event_columns(), events, add_event, &leaf, cancel);
    store_scan(
        store, MATCHED_COUNTER_VALUE, MATCHED_ALL_COLUMNS,
        store_find(store, MATCHED_COUNTER_VALUE, MATCHED_COLUMN(COUNTER_VALUE, counter_value, event), events),
        add_counter, overview, cancel);
    overview_end_rank(overview);
    column_free(&reaches);
}
