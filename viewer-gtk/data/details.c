#include "viewer-gtk/data/details.h"

#include <string.h>

#include "viewer-gtk/data/links.h"
#include "viewer-gtk/data/sheet.h"

struct describer {
    struct details *details;
    struct loaded *loaded;
    struct store *store;
    guint most; /* lines of one kind */
};

G_GNUC_PRINTF(3, 4)
static void add_line(struct describer *describer, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_autofree char *escaped = g_markup_escape_text(label, -1);
    g_string_append_printf(describer->details->markup, "\n<span alpha='65%%'>%s</span>\t%s", escaped, value);
}

static void add_title(struct describer *describer, const char *title)
{
    g_autofree char *markup = g_markup_printf_escaped("<b>%s</b>", title);
    g_string_append(describer->details->markup, markup);
}

/* `event` is the end that is being described, or -1 for the sender's. */
static bool is_sending(const struct matched_message *message, int64_t event)
{
    return event < 0 || message->send_event == event || message->send_done_event == event;
}

static void add_message(struct describer *describer, int64_t row, int64_t event)
{
    struct matched_message message;
    store_get(describer->store, MATCHED_MESSAGE, row, &message);
    bool sends = is_sending(&message, event);
    add_line(describer, sends ? "To" : "From", "rank %d, tag %d, %s, %s%s",
             sends ? message.receiver : message.sender, message.tag, text_size((double)message.bytes).text,
             store_name(describer->store, MATCHED_COMMUNICATOR, message.comm),
             message.ambiguous ? " (ambiguous pairing)" : "");
    /* A call keeps to the message that led to it, so that a second jump goes back. */
    if (describer->details->target.message < 0)
        describer->details->target.message = row;
}

/* Of a message that is picked by itself, it is the end that cannot be seen, or else the receiver's. */
static void find_other_end(struct describer *describer, int64_t event)
{
    struct details *details = describer->details;
    struct matched_message message;
    store_get(describer->store, MATCHED_MESSAGE, details->target.message, &message);
    bool sends = is_sending(&message, event) && loaded_track(describer->loaded, message.sender);
    struct target other = target_of_events(sends ? links_receiving_event(&message) : message.send_event, -1);
    if (other.event < 0)
        return;
    other.message = details->target.message;
    target_complete(describer->store, &other, NULL);
    details->other_end = other;
}

/* So that a jump from a Waitall leads to the rank that held it up. */
static void put_culprit_first(struct store *store, GArray *messages, int64_t row,
                              const struct matched_event *event)
{
    bool late_receiver =
        strcmp(store_name(store, MATCHED_WAIT_STATE, event->wait_state), "late_receiver") == 0;
    for (guint i = 0; i < messages->len; i++) {
        int64_t index = g_array_index(messages, int64_t, i);
        struct matched_message message;
        store_get(store, MATCHED_MESSAGE, index, &message);
        bool sends = is_sending(&message, row);
        if ((sends ? message.receiver : message.sender) != event->culprit || sends != late_receiver)
            continue;
        g_array_remove_index(messages, i);
        g_array_prepend_val(messages, index);
        return;
    }
}

static void add_messages(struct describer *describer, const struct track *track, int64_t row,
                         const struct matched_event *event)
{
    g_auto(Walker) walker = walker_new(describer->loaded, track);
    g_autoptr(GArray) messages = links_of_event(&walker, row, event->start);
    if (event->wait > 0)
        put_culprit_first(describer->store, messages, row, event);
    for (guint i = 0; i < MIN(messages->len, describer->most); i++)
        add_message(describer, g_array_index(messages, int64_t, i), row);
    if (messages->len > describer->most)
        add_line(describer, "", "and %u more", messages->len - describer->most);
}

static struct rows rows_of_event(struct store *store, enum matched_table table, uint32_t column,
                                 int64_t event)
{
    return store_find(store, table, column, (struct rows){event, event + 1});
}

static void add_collectives(struct describer *describer, const struct matched_rank *rank, int64_t event)
{
    struct store *store = describer->store;
    struct rows rows = {rank->first_collective, rank->first_collective + rank->collective_count};
    rows.last = store_search(store, MATCHED_COLLECTIVE, MATCHED_COLUMN(COLLECTIVE, collective, event), NULL,
                             rows, event + 1);
    for (int64_t row = MAX(rows.first, rows.last - describer->most); row < rows.last; row++) {
        struct matched_collective part;
        store_get(store, MATCHED_COLLECTIVE, row, &part);
        if (part.event != event && part.done_event != event)
            continue;
        add_line(describer, "Comm", "%s", store_name(store, MATCHED_COMMUNICATOR, part.comm));
        if (part.root >= 0)
            add_line(describer, "Root", "rank %d", part.root);
        add_line(describer, "Bytes", "%s sent, %s received", text_size((double)part.bytes_sent).text,
                 text_size((double)part.bytes_received).text);
    }
}

static void add_volumes(struct describer *describer, enum matched_table table, int64_t event)
{
    struct rows rows = rows_of_event(describer->store, table, MATCHED_COLUMN(IO, io, event), event);
    if (rows.first == rows.last)
        return;
    struct matched_io volume; /* /one_sided has the same columns */
    store_get(describer->store, table, rows.first, &volume);
    if (volume.target >= 0)
        add_line(describer, "Target", "rank %d", volume.target);
    add_line(describer, "Bytes", "%s out, %s in", text_size((double)volume.bytes_sent).text,
             text_size((double)volume.bytes_received).text);
}

static void add_layers(struct describer *describer, int64_t event)
{
    struct store *store = describer->store;
    struct rows rows =
        rows_of_event(store, MATCHED_EVENT_SIZE, MATCHED_COLUMN(EVENT_SIZE, event_size, event), event);
    if (rows.first < rows.last) {
        struct matched_event_size size;
        store_get(store, MATCHED_EVENT_SIZE, rows.first, &size);
        add_line(describer, "Bytes", "%s", text_size((double)size.bytes).text);
    }
    rows = rows_of_event(store, MATCHED_SHARED_COLLECTIVE,
                         MATCHED_COLUMN(SHARED_COLLECTIVE, shared_collective, event), event);
    if (rows.first < rows.last)
        add_line(describer, "Path", "shared memory, without transfers");
}

static void add_polls_and_counters(struct describer *describer, int64_t event)
{
    struct store *store = describer->store;
    for (struct rows rows = rows_of_event(store, MATCHED_POLL, MATCHED_COLUMN(POLL, poll, event), event);
         rows.first < rows.last; rows.first++) {
        struct matched_poll poll;
        store_get(store, MATCHED_POLL, rows.first, &poll);
        add_line(describer, "Polls", "%s failed, %s inside them", text_count(poll.count).text,
                 text_duration((double)poll.time).text);
    }
    for (struct rows rows = rows_of_event(store, MATCHED_COUNTER_VALUE,
                                          MATCHED_COLUMN(COUNTER_VALUE, counter_value, event), event);
         rows.first < rows.last; rows.first++) {
        struct matched_counter_value value;
        store_get(store, MATCHED_COUNTER_VALUE, rows.first, &value);
        add_line(describer, "Counter", "%s: %s before, %s inside",
                 store_name(store, MATCHED_COUNTER, value.counter), text_count(value.before).text,
                 text_count(value.inside).text);
    }
}

static void add_stack(struct describer *describer, int32_t site)
{
    for (guint depth = 0; site >= 0 && depth < describer->most; depth++) {
        struct matched_site frame = store_site(describer->store, site);
        bool both = *frame.symbol && *frame.file;
        add_line(describer, depth ? "" : "Stack", "%s%s%s",
                 both ? store_text(describer->store, frame.symbol) : "", both ? " at " : "",
                 store_place(describer->store, site));
        site = frame.caller;
    }
}

static void add_wait(struct describer *describer, const struct matched_event *event)
{
    add_line(describer, "Wait", "%s, %s, for rank %d", text_duration((double)event->wait).text,
             store_name(describer->store, MATCHED_WAIT_STATE, event->wait_state), event->culprit);
    describer->details->other_end =
        (struct target){-1, -1, -1, event->culprit, -1, event->start, event->start + event->wait, -1};
}

static void describe_event(struct describer *describer, const struct target *target)
{
    struct store *store = describer->store;
    struct matched_event event;
    store_get(store, MATCHED_EVENT, target->event, &event);
    add_title(describer, store->functions[event.function].name);
    const struct matched_rank *rank = &store->ranks[target->rank];
    add_line(describer, "Rank", "%d on %s, thread %d", target->rank,
             store_name(store, MATCHED_NODE, rank->node), event.thread);
    add_line(describer, "Start", "%s", sheet_time_text((double)event.start).text);
    add_line(describer, "Duration", "%s", text_duration((double)event.duration).text);
    if (event.wait > 0)
        add_wait(describer, &event);
    const struct track *track = loaded_track(describer->loaded, target->rank);
    if (track && store->functions[event.function].layer == OVERVIEW_MPI)
        add_messages(describer, track, target->event, &event);
    add_collectives(describer, rank, target->event);
    add_volumes(describer, MATCHED_ONE_SIDED, target->event);
    add_volumes(describer, MATCHED_IO, target->event);
    add_layers(describer, target->event);
    add_polls_and_counters(describer, target->event);
    add_stack(describer, event.site);
}

static void describe_message(struct describer *describer, int64_t row)
{
    struct matched_message message;
    store_get(describer->store, MATCHED_MESSAGE, row, &message);
    add_title(describer, "Message");
    add_line(describer, "From", "rank %d", message.sender);
    add_message(describer, row, -1);
    add_line(describer, "Start", "%s", sheet_time_text((double)message.start).text);
    add_line(describer, "Duration", "%s", text_duration((double)(message.end - message.start)).text);
}

struct details *details_new(struct loaded *loaded, struct target target, bool brief)
{
    struct details *details = g_new(struct details, 1);
    *details = (struct details){target, NO_TARGET, g_string_new(NULL)};
    struct describer describer = {details, loaded, loaded->store, brief ? 4 : 64};
    target_complete(loaded->store, &details->target, NULL);
    if (target.event >= 0)
        describe_event(&describer, &details->target);
    else if (target.message >= 0)
        describe_message(&describer, target.message);
    if (details->target.message >= 0)
        find_other_end(&describer, target.event);
    return details;
}

void details_free(struct details *details)
{
    g_string_free(details->markup, true);
    g_free(details);
}
