#include "viewer-gtk/data/target.h"

#include <string.h>

#include "viewer-gtk/data/links.h"

struct longest {
    struct matched_wait kind;
    int8_t state;
    int64_t wait, event;
};

static void keep_longest(void *context, const void *row, int64_t index)
{
    struct longest *longest = context;
    const struct matched_event *event = row;
    if (event->wait > longest->wait && event->site == longest->kind.site &&
        event->culprit == longest->kind.culprit && event->wait_state == longest->state) {
        longest->wait = event->wait;
        longest->event = index;
    }
}

static void find_longest_wait(struct store *store, struct target *target, GCancellable *cancel)
{
    struct longest longest = {.event = -1};
    store_get(store, MATCHED_WAIT, target->wait, &longest.kind);
    if (longest.kind.rank < 0)
        return;
    while ((size_t)longest.state < MIN(store->counts[MATCHED_WAIT_STATE], INT8_MAX) &&
           g_strcmp0(store_name(store, MATCHED_WAIT_STATE, longest.state), longest.kind.state) != 0)
        longest.state++;
    const struct matched_rank *rank = &store->ranks[longest.kind.rank];
    uint32_t columns = MATCHED_COLUMN(EVENT, event, site) | MATCHED_COLUMN(EVENT, event, wait) |
                       MATCHED_COLUMN(EVENT, event, wait_state) | MATCHED_COLUMN(EVENT, event, culprit);
    store_scan(store, MATCHED_EVENT, columns,
               (struct rows){rank->first_event, rank->first_event + rank->event_count}, keep_longest,
               &longest, cancel);
    target->event = longest.event;
    target->other_rank = longest.event < 0 ? -1 : longest.kind.culprit;
}

static void include_event(struct store *store, struct target *target, int64_t row, int32_t *rank)
{
    if (row < 0)
        return;
    struct matched_event event;
    store_get(store, MATCHED_EVENT, row, &event);
    bool first = target->rank < 0;
    target->start = first ? event.start : MIN(target->start, event.start);
    target->end = first ? event.start + event.duration : MAX(target->end, event.start + event.duration);
    *rank = store_owner(store, MATCHED_EVENT, row);
}

void target_complete(struct store *store, struct target *target, GCancellable *cancel)
{
    if (target->wait >= 0)
        find_longest_wait(store, target, cancel);
    target->wait = -1;
    if (target->message >= 0 && target->event < 0) {
        struct matched_message message;
        store_get(store, MATCHED_MESSAGE, target->message, &message);
        *target = (struct target){message.send_event, links_receiving_event(&message),
                                  target->message,    message.sender,
                                  message.receiver,   message.start,
                                  message.end,        -1};
    }
    include_event(store, target, target->event, &target->rank);
    include_event(store, target, target->other_event, &target->other_rank);
}

struct picker {
    struct visitor visitor;
    const struct scope *scope;
    const struct track *track;
    int lane;
    int64_t time, event, distance;
    struct rows near; /* the events worth reading */
};

static bool is_far(struct visitor *visitor, struct walker *walker, const struct bin *bin)
{
    const struct picker *picker = (struct picker *)visitor;
    struct rows events = walker_events(walker, bin);
    return events.last <= picker->near.first || events.first >= picker->near.last;
}

static void keep_nearest(struct visitor *visitor, const struct bin *leaf G_GNUC_UNUSED,
                         const struct matched_view_call *call, bool starts_here G_GNUC_UNUSED)
{
    struct picker *picker = (struct picker *)visitor;
    int64_t distance = MAX(MAX(call->start - picker->time, picker->time - call->start - call->duration), 0);
    if (distance <= picker->distance && scope_shows(picker->scope, call->function) &&
        loaded_lane(picker->scope->loaded, picker->track, call->thread, call->function, call->depth) ==
            picker->lane) {
        picker->distance = distance;
        picker->event = call->event;
    }
}

int64_t target_pick(const struct scope *scope, const struct track *track, int lane, int64_t time)
{
    g_auto(Walker) walker = walker_new(scope->loaded, track);
    int64_t middle = walker_event_at(&walker, time), reach = 8L * OVERVIEW_LEAF;
    struct picker picker = {{scope->from, scope->to, is_far, keep_nearest},
                            scope,
                            track,
                            lane,
                            time,
                            -1,
                            INT64_MAX,
                            {middle - reach, middle + reach}};
    walker_walk(&walker, &picker.visitor);
    return picker.event;
}

/* A place in the order of a search. Both are negated in a search backwards. */
struct position {
    int64_t time, event;
};

struct finder {
    struct visitor visitor;
    const bool *wanted; /* by function, from -1 */
    int sign;
    struct position after, best;
};

static bool comes_before(struct position a, struct position b)
{
    return a.time != b.time ? a.time < b.time : a.event < b.event;
}

static void keep_next(struct visitor *visitor, const struct bin *leaf G_GNUC_UNUSED,
                      const struct matched_view_call *call, bool starts_here)
{
    struct finder *finder = (struct finder *)visitor;
    struct position position = {call->start * finder->sign, call->event * finder->sign};
    if (starts_here && finder->wanted[call->function] && comes_before(finder->after, position) &&
        comes_before(position, finder->best))
        finder->best = position;
}

static bool may_hold_next(const struct finder *finder, struct walker *walker, const struct bin *bin)
{
    int64_t start = bin->row.start * finder->sign, end = bin->row.end * finder->sign;
    if (MAX(start, end) < finder->after.time || MIN(start, end) > finder->best.time ||
        bin->row.start >= finder->visitor.to || bin->row.end < finder->visitor.from)
        return false;
    for (int32_t i = 0; i < bin->row.share_count; i++) {
        const struct matched_view_share *share = cursor_row(&walker->shares, bin->row.first_share + i);
        if (share->count > 0 && finder->wanted[share->function])
            return true;
    }
    return !bin_has_shares(bin);
}

static void search_bin(struct finder *finder, struct walker *walker, const struct bin *bin)
{
    if (!may_hold_next(finder, walker, bin))
        return;
    if (bin->level == 0)
        walker_visit_leaf(walker, bin, &finder->visitor);
    struct rows children = walker_children(walker, bin);
    for (int64_t i = 0; i < children.last - children.first; i++) {
        struct bin child =
            walker_bin(walker, bin->level - 1, finder->sign > 0 ? children.first + i : children.last - 1 - i);
        search_bin(finder, walker, &child);
    }
}

int64_t target_find(const struct scope *scope, const char *name, int64_t time, int64_t event, bool backwards)
{
    const struct store *store = scope->loaded->store;
    g_autofree bool *wanted = g_new0(bool, store->function_count + 2);
    g_autofree char *part = g_strstrip(g_utf8_casefold(name, -1));
    for (int32_t i = 0; i < store->function_count; i++) {
        g_autofree char *quoted = g_strconcat("\"", store->functions[i].name, "\"", NULL);
        g_autofree char *folded = g_utf8_casefold(quoted, -1);
        wanted[i + 1] = strstr(folded, part) && scope_shows(scope, i);
    }
    int sign = backwards ? -1 : 1;
    struct finder finder = {{scope->from, scope->to, NULL, keep_next},
                            wanted + 1,
                            sign,
                            {time * sign, event * sign},
                            {INT64_MAX, 0}};
    for (int i = 0; i < scope->loaded->track_count; i++) {
        g_auto(Walker) walker = walker_new(scope->loaded, &scope->loaded->tracks[i]);
        struct bin top = walker_top(&walker);
        search_bin(&finder, &walker, &top);
    }
    return finder.best.time == INT64_MAX ? -1 : finder.best.event * sign;
}
