#include "viewer-gtk/data/rebuild.h"

#include "viewer-gtk/data/links.h"
#include "viewer-gtk/data/walk.h"

static int compare_arrivals(gconstpointer first, gconstpointer second)
{
    const struct matched_arrival *a = first, *b = second;
    return (a->event > b->event) - (a->event < b->event);
}

static void add_arrival(void *context, const void *row, int64_t index)
{
    struct loaded *loaded = context;
    const struct matched_message *message = row;
    struct matched_arrival arrival = {links_receiving_event(message), index};
    if (loaded_track(loaded, message->receiver) && arrival.event >= 0)
        g_array_append_val(loaded->arrivals, arrival);
}

void rebuild_arrivals(struct loaded *loaded, GCancellable *cancel)
{
    loaded->arrivals = g_array_new(false, false, sizeof(struct matched_arrival));
    uint32_t columns = MATCHED_COLUMN(MESSAGE, message, receiver) |
                       MATCHED_COLUMN(MESSAGE, message, recv_event) |
                       MATCHED_COLUMN(MESSAGE, message, recv_done_event);
    store_scan(loaded->store, MATCHED_MESSAGE, columns,
               (struct rows){0, (int64_t)loaded->store->counts[MATCHED_MESSAGE]}, add_arrival, loaded,
               cancel);
    g_array_sort(loaded->arrivals, compare_arrivals);
}

static void add_event(void *overview, const void *row, int64_t index G_GNUC_UNUSED)
{
    overview_add_events(overview, row, 1);
}

static void add_sent(void *overview, const void *row, int64_t index G_GNUC_UNUSED)
{
    const struct matched_message *message = row;
    overview_add_sent(overview, message->send_event, message->end);
}

static void add_counter(void *overview, const void *row, int64_t index G_GNUC_UNUSED)
{
    overview_add_counter(overview, row);
}

static void add_received(struct loaded *loaded, const struct track *track, GCancellable *cancel)
{
    g_auto(Cursor) arrivals =
        cursor_new(loaded->store, MATCHED_ARRIVAL, MATCHED_ALL_COLUMNS, loaded->arrivals);
    g_auto(Cursor) starts =
        cursor_new(loaded->store, MATCHED_MESSAGE, MATCHED_COLUMN(MESSAGE, message, start), NULL);
    for (int64_t row = track->arrivals.first;
         row < track->arrivals.last && !g_cancellable_is_cancelled(cancel); row++) {
        const struct matched_arrival *arrival = cursor_row(&arrivals, row);
        const struct matched_message *message = cursor_row(&starts, arrival->message);
        overview_add_received(loaded->builder, arrival->event, message->start);
    }
}

void rebuild_pyramid(struct loaded *loaded, struct track *track, GCancellable *cancel)
{
    struct store *store = loaded->store;
    if (!loaded->builder) {
        loaded->builder = overview_new(store->layers, store->function_count, store->counts[MATCHED_COUNTER]);
        loaded->pyramid = *loaded->builder;
    }
    struct overview *overview = loaded->builder;
    struct rows events = track_events(track);
    track->first_bin = overview->bins->len;
    overview_begin_rank(overview, events.first, events.last - events.first);
    store_scan(store, MATCHED_EVENT, walk_event_columns(), events, add_event, overview, cancel);
    store_scan(store, MATCHED_MESSAGE,
               MATCHED_COLUMN(MESSAGE, message, send_event) | MATCHED_COLUMN(MESSAGE, message, end),
               track_messages(track), add_sent, overview, cancel);
    store_scan(
        store, MATCHED_COUNTER_VALUE, MATCHED_ALL_COLUMNS,
        store_find(store, MATCHED_COUNTER_VALUE, MATCHED_COLUMN(COUNTER_VALUE, counter_value, event), events),
        add_counter, overview, cancel);
    add_received(loaded, track, cancel);
    overview_end_rank(overview);
}
