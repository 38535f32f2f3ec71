#include "viewer-gtk/data/walk.h"

uint32_t walk_event_columns(void)
{
    return MATCHED_COLUMN(EVENT, event, start) | MATCHED_COLUMN(EVENT, event, duration) |
           MATCHED_COLUMN(EVENT, event, function) | MATCHED_COLUMN(EVENT, event, site) |
           MATCHED_COLUMN(EVENT, event, thread) | MATCHED_COLUMN(EVENT, event, wait);
}

struct walker walker_new(const struct loaded *loaded, const struct track *track)
{
    struct store *store = loaded->store;
    return (struct walker){loaded,
                           track,
                           cursor_new(store, MATCHED_VIEW_BIN, MATCHED_ALL_COLUMNS,
                                      loaded->pyramid ? &loaded->pyramid->bins : NULL),
                           cursor_new(store, MATCHED_VIEW_SHARE, MATCHED_ALL_COLUMNS,
                                      loaded->pyramid ? &loaded->pyramid->shares : NULL),
                           cursor_new(store, MATCHED_VIEW_CALL, MATCHED_ALL_COLUMNS,
                                      loaded->pyramid ? &loaded->pyramid->open_calls : NULL),
                           cursor_new(store, MATCHED_EVENT, walk_event_columns(), NULL),
                           overview_stacks_new(store->layers, store->function_count)};
}

void walker_clear(struct walker *walker)
{
    cursor_clear(&walker->bins);
    cursor_clear(&walker->shares);
    cursor_clear(&walker->open_calls);
    cursor_clear(&walker->events);
    overview_stacks_free(walker->stacks);
}

static bool rows_exist(const struct cursor *cursor, int64_t first, int64_t count)
{
    int64_t total = cursor->in_memory ? cursor->count : (int64_t)cursor->store->counts[cursor->table];
    return first >= 0 && count >= 0 && first <= total - count;
}

struct bin walker_bin(struct walker *walker, int level, int64_t index)
{
    const struct track *track = walker->track;
    const struct matched_view_bin *row =
        cursor_row(&walker->bins, track->first_bin + track->shape.first[level] + index);
    if (rows_exist(&walker->shares, row->first_share, row->share_count) &&
        rows_exist(&walker->open_calls, row->first_open, row->open_count))
        return (struct bin){level, index, *row};
    store_report_damage(walker->loaded->store, MATCHED_VIEW_BIN);
    return (struct bin){.level = level, .index = index};
}

struct bin walker_top(struct walker *walker)
{
    int levels = walker->track->shape.levels;
    return levels ? walker_bin(walker, levels - 1, 0) : (struct bin){.level = -1};
}

struct rows walker_children(const struct walker *walker, const struct bin *bin)
{
    if (bin->level <= 0)
        return (struct rows){0, 0};
    const int64_t *first = walker->track->shape.first;
    return (struct rows){bin->index * OVERVIEW_FAN,
                         MIN((bin->index + 1) * OVERVIEW_FAN, first[bin->level] - first[bin->level - 1])};
}

struct rows walker_events(const struct walker *walker, const struct bin *bin)
{
    int64_t size = OVERVIEW_LEAF;
    for (int level = 0; level < bin->level; level++)
        size *= OVERVIEW_FAN;
    struct rows all = track_events(walker->track);
    return (struct rows){all.first + bin->index * size, MIN(all.first + (bin->index + 1) * size, all.last)};
}

/* Those of the leaf in which a time lies. */
static struct rows events_around(struct walker *walker, int64_t time)
{
    struct bin bin = walker_top(walker);
    while (bin.level > 0) {
        struct rows children = walker_children(walker, &bin);
        int level = bin.level - 1;
        do
            bin = walker_bin(walker, level, --children.last);
        while (children.last > children.first && bin.row.start >= time);
    }
    return walker_events(walker, &bin);
}

int64_t walker_count_events(struct walker *walker, int64_t from, int64_t to)
{
    return events_around(walker, to).last - events_around(walker, from).first;
}

int64_t walker_event_at(struct walker *walker, int64_t time)
{
    return store_search(walker->loaded->store, MATCHED_EVENT, MATCHED_COLUMN(EVENT, event, start), NULL,
                        events_around(walker, time), time);
}

void walker_visit_leaf(struct walker *walker, const struct bin *leaf, struct visitor *visitor)
{
    overview_stacks_clear(walker->stacks);
    for (int32_t i = 0; i < leaf->row.open_count; i++) {
        const struct matched_view_call *call = cursor_row(&walker->open_calls, leaf->row.first_open + i);
        overview_stacks_reopen(walker->stacks, call);
        if (call->start + call->duration >= visitor->from)
            visitor->call(visitor, leaf, call, false);
    }
    struct rows rows = walker_events(walker, leaf);
    for (int64_t row = rows.first; row < rows.last; row++) {
        const struct matched_event *event = cursor_row(&walker->events, row);
        if (event->start >= visitor->to)
            break;
        struct matched_view_call call = overview_stacks_enter(walker->stacks, event, row);
        if (call.start + call.duration >= visitor->from)
            visitor->call(visitor, leaf, &call, true);
    }
}

static void walk_bin(struct walker *walker, const struct bin *bin, struct visitor *visitor)
{
    if (bin->level < 0 || bin->row.start >= visitor->to || bin->row.end < visitor->from ||
        (visitor->summarise && visitor->summarise(visitor, walker, bin)))
        return;
    if (bin->level == 0)
        walker_visit_leaf(walker, bin, visitor);
    for (struct rows children = walker_children(walker, bin); children.first < children.last;
         children.first++) {
        struct bin child = walker_bin(walker, bin->level - 1, children.first);
        walk_bin(walker, &child, visitor);
    }
}

void walker_walk(struct walker *walker, struct visitor *visitor)
{
    struct bin top = walker_top(walker);
    walk_bin(walker, &top, visitor);
}

struct seeker {
    struct visitor visitor;
    struct matched_view_call call;
};

static void seek_call(struct visitor *visitor, const struct bin *leaf G_GNUC_UNUSED,
                      const struct matched_view_call *call, bool starts_here G_GNUC_UNUSED)
{
    struct seeker *seeker = (struct seeker *)visitor;
    if (call->event == seeker->call.event)
        seeker->call = *call;
}

struct matched_view_call walker_call(struct walker *walker, int64_t event)
{
    struct seeker seeker = {{INT64_MIN, INT64_MAX, NULL, seek_call}, {.event = event}};
    struct bin leaf = walker_bin(walker, 0, (event - walker->track->row->first_event) / OVERVIEW_LEAF);
    walker_visit_leaf(walker, &leaf, &seeker.visitor);
    return seeker.call;
}
