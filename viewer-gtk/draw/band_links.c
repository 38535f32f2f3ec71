/* The parts of a band that join it to others: its messages, and its entries to collectives. */
#include "viewer-gtk/draw/band.h"

#define SCENE_ARROWS 400
#define MOST_LINKED_COLLECTIVES 40
#define SCATTERED_EVENTS 200000

static void add_members(const struct scene *scene, struct band *band, const struct scope *scope,
                        struct walker *walker)
{
    struct store *store = scope->loaded->store;
    const struct matched_rank *rank = walker->track->row;
    uint32_t column = MATCHED_COLUMN(COLLECTIVE, collective, event);
    struct rows all = {rank->first_collective, rank->first_collective + rank->collective_count};
    int64_t first =
        store_search(store, MATCHED_COLLECTIVE, column, NULL, all, walker_event_at(walker, scope->from));
    int64_t last =
        store_search(store, MATCHED_COLLECTIVE, column, NULL, all, walker_event_at(walker, scope->to));
    if (last - first > MIN(MOST_LINKED_COLLECTIVES, SCENE_ARROWS / 2 / scene->band_count))
        return;
    g_auto(Cursor) parts = cursor_new(store, MATCHED_COLLECTIVE,
                                      column | MATCHED_COLUMN(COLLECTIVE, collective, instance), NULL);
    for (int64_t row = MAX(all.first, first - 1); row < MIN(all.last, last + 1); row++) {
        const struct matched_collective *part = cursor_row(&parts, row);
        if (part->event < 0)
            continue;
        const struct matched_event *event = cursor_row(&walker->events, part->event);
        struct area lane = band->lanes[track_mpi_lane(walker->track, event->thread)].area;
        struct member member = {part->instance, layout_x(&scene->layout, &scene->view, event->start),
                                lane.y + lane.height / 2};
        if (scope_shows(scope, event->function))
            g_array_append_val(band->members, member);
    }
}

void band_fill_links(const struct scene *scene, struct band *band)
{
    struct scope scope = view_scope(&scene->view);
    g_auto(Walker) walker = walker_new(scope.loaded, &scope.loaded->tracks[band->track]);
    /* A sample of so many rows lies all over the disk, so it is given up when patience is spent. */
    bool scattered = walker_count_events(&walker, scope.from, scope.to) > SCATTERED_EVENTS;
    struct patience patience = scattered ? scene->patience : ENDLESS_PATIENCE;
    int quota = CLAMP(SCENE_ARROWS / scene->band_count, 2, MAX((int)scene->layout.lanes.width / 16, 2));
    if (patience_is_spent(patience))
        band->sample = SAMPLE_UNFINISHED;
    else if (view_shows(&scene->view, TOGGLE_MESSAGES) || view_shows(&scene->view, TOGGLE_TRANSFERS))
        band->sample = links_sample(&walker, &scope, scene->layout.drawn, quota, patience, band->links);
    if (band->sample != SAMPLE_UNFINISHED && scope_shows_link(&scope, LINK_COLLECTIVE))
        add_members(scene, band, &scope, &walker);
}
