#include "viewer-gtk/draw/scene.h"

#include <math.h>

#include "analyses/support/tool.h"
#include "viewer-gtk/draw/band.h"

#define PICK_PIXELS 3
#define ARROW_SPACING 7

struct crew {
    struct scene *scene;
    int next;
};

static gpointer fill_bands(gpointer data)
{
    struct crew *crew = data;
    for (int job; (job = g_atomic_int_add(&crew->next, 1)) < 2 * crew->scene->band_count;)
        (job % 2 ? band_fill_links : band_fill_lanes)(crew->scene, &crew->scene->bands[job / 2]);
    return NULL;
}

static void fill_all_bands(struct scene *scene)
{
    struct crew crew = {scene, 0};
    GThread *helpers[CHOICE_MAX_THREADS];
    int count = MIN(MIN(scene->view.loaded->choice->threads, CHOICE_MAX_THREADS), 2 * scene->band_count) - 1;
    for (int i = 0; i < count; i++)
        helpers[i] = g_thread_new("band", fill_bands, &crew);
    fill_bands(&crew);
    for (int i = 0; i < count; i++)
        g_thread_join(helpers[i]);
}

/* NULL unless the rank is in sight. */
static const struct band *band_of(const struct scene *scene, int32_t rank)
{
    int64_t band = rank < 0 ? -1 : scene->view.loaded->track_of_rank[rank] - scene->layout.drawn.first;
    return band >= 0 && band < scene->band_count ? &scene->bands[band] : NULL;
}

static struct area mpi_lane(const struct scene *scene, const struct band *band, int32_t thread)
{
    return band->lanes[track_mpi_lane(&scene->view.loaded->tracks[band->track], thread)].area;
}

/* Whether it runs close beside an arrow from `first` on. */
static bool is_crowding(const struct scene *scene, guint first, const struct arrow *arrow)
{
    for (guint i = first; i < scene->arrows->len; i++) {
        const struct arrow *other = &g_array_index(scene->arrows, struct arrow, i);
        if (other->y0 == arrow->y0 && other->y1 == arrow->y1 &&
            fabs(other->x0 - arrow->x0) + fabs(other->x1 - arrow->x1) < 2 * ARROW_SPACING)
            return true;
    }
    return false;
}

/* An end that is out of sight lies in the gap beside the other, on the side where its rank would be. */
static void add_arrow(struct scene *scene, const struct link *link, guint first_neighbour)
{
    const struct layout *layout = &scene->layout;
    const struct band *sender = band_of(scene, link->sender), *receiver = band_of(scene, link->receiver);
    if (!sender && !receiver)
        return;
    struct area from =
        sender ? mpi_lane(scene, sender, link->send_thread) : mpi_lane(scene, receiver, link->receive_thread);
    struct area to = receiver ? mpi_lane(scene, receiver, link->receive_thread) : from;
    struct arrow arrow = {.message = link->message,
                          .x0 = layout_x(layout, &scene->view, link->start),
                          .x1 = layout_x(layout, &scene->view, link->end),
                          .y0 = from.y + from.height / 2,
                          .y1 = to.y + to.height / 2,
                          .far_rank = -1,
                          .from_far = !sender,
                          .highlighted =
                              link->message >= 0 && link->message == scene->view.highlight.message};
    /* From the half of a lane that faces the other end, which leaves the labels clear. */
    double down = from.y != to.y ? (to.y > from.y ? 1 : -1) : link->receiver > link->sender ? 1 : -1;
    double reach = from.height / 2 + layout->gap * 0.4;
    if (!sender || !receiver)
        arrow.far_rank = sender ? link->receiver : link->sender;
    arrow.y0 += sender ? down * from.height * 0.3 : -down * reach;
    arrow.y1 += receiver ? -down * to.height * 0.3 : down * reach;
    if (is_crowding(scene, first_neighbour, &arrow))
        scene->thinned = true;
    else
        g_array_append_val(scene->arrows, arrow);
}

static void mark_interval(struct scene *scene, struct area lane, int64_t start, int64_t end)
{
    double most = scene->view.width + 8;
    double left = layout_x(&scene->layout, &scene->view, start),
           right = layout_x(&scene->layout, &scene->view, end);
    left = round(CLAMP(left, -8, most));
    struct area mark = {left, lane.y, round(CLAMP(right, left + 1, most + 1)) - left, lane.height};
    g_array_append_val(scene->marks, mark);
}

/* Returns the event's thread. */
static int32_t mark_event(struct scene *scene, int32_t rank, int64_t event)
{
    const struct band *band = band_of(scene, rank);
    if (!band || event < 0)
        return 0;
    const struct loaded *loaded = scene->view.loaded;
    const struct track *track = &loaded->tracks[band->track];
    g_auto(Walker) walker = walker_new(loaded, track);
    struct matched_view_call call = walker_call(&walker, event);
    int lane = loaded_lane(loaded, track, call.thread, call.function, call.depth);
    if (lane >= 0)
        mark_interval(scene, band->lanes[lane].area, call.start, call.start + call.duration);
    return call.thread;
}

static void add_highlight(struct scene *scene)
{
    const struct target *target = &scene->view.highlight;
    int32_t thread = mark_event(scene, target->rank, target->event),
            other_thread = mark_event(scene, target->other_rank, target->other_event);
    if (target->event < 0 && target->message < 0 && band_of(scene, target->rank))
        mark_interval(scene, mpi_lane(scene, band_of(scene, target->rank), 0), target->start, target->end);
    if (target->message < 0)
        return;
    struct matched_message message;
    store_get(scene->view.loaded->store, MATCHED_MESSAGE, target->message, &message);
    bool sends = message.sender == target->rank;
    add_arrow(scene,
              &(struct link){target->message, message.start, message.end, message.sender, message.receiver,
                             sends ? thread : other_thread, sends ? other_thread : thread},
              G_MAXUINT);
}

static int compare_members(gconstpointer first, gconstpointer second)
{
    const struct member *a = first, *b = second;
    return a->instance != b->instance ? COMPARE(a->instance, b->instance) : COMPARE(a->y, b->y);
}

static void join_bands(struct scene *scene)
{
    scene->arrows = g_array_new(false, false, sizeof(struct arrow));
    scene->members = g_array_new(false, false, sizeof(struct member));
    scene->marks = g_array_new(false, false, sizeof(struct area));
    for (const struct band *band = scene->bands; band < scene->bands + scene->band_count; band++) {
        for (guint i = 0, first = scene->arrows->len; i < band->links->len; i++)
            add_arrow(scene, &g_array_index(band->links, struct link, i), first);
        g_array_append_vals(scene->members, band->members->data, band->members->len);
        scene->dense = scene->dense || band->sample != SAMPLE_ALL;
        scene->coarse = scene->coarse || band->coarse || band->sample == SAMPLE_UNFINISHED;
    }
    g_array_sort(scene->members, compare_members);
    add_highlight(scene);
}

static bool same_strip(const struct view *a, const struct view *b)
{
    return a->loaded == b->loaded && a->width == b->width && a->hidden == b->hidden && a->dark == b->dark;
}

struct scene *scene_new(const struct view *view, struct patience patience, const struct scene *earlier)
{
    const struct store *store = view->loaded->store;
    struct scene *scene = g_atomic_rc_box_new0(struct scene);
    scene->view = *view;
    loaded_ref(view->loaded);
    scene->layout = layout_new(view);
    scene->paints = g_malloc0(store->function_count + 2);
    for (int32_t i = -1; i < store->function_count; i++)
        scene->paints[i + 1] = (uint8_t)palette_paint_of(&store->functions[i]);
    scene->band_count = (int)(scene->layout.drawn.last - scene->layout.drawn.first);
    scene->bands = g_new0(struct band, scene->band_count);
    for (int i = 0; i < scene->band_count; i++) {
        scene->bands[i].track = (int)scene->layout.drawn.first + i;
        band_open(scene, &scene->bands[i]);
    }
    scene->patience = patience;
    fill_all_bands(scene);
    join_bands(scene);
    scene->strip = earlier && same_strip(view, &earlier->view) ? cairo_surface_reference(earlier->strip)
                                                               : band_overview_strip(scene);
    return scene;
}

struct scene *scene_ref(struct scene *scene)
{
    return g_atomic_rc_box_acquire(scene);
}

static void clear_scene(gpointer data)
{
    struct scene *scene = data;
    for (int i = 0; i < scene->band_count; i++)
        band_clear(&scene->bands[i]);
    g_free(scene->bands);
    g_free(scene->paints);
    g_array_unref(scene->arrows);
    g_array_unref(scene->members);
    g_array_unref(scene->marks);
    cairo_surface_destroy(scene->strip);
    layout_clear(&scene->layout);
    loaded_unref(scene->view.loaded);
}

void scene_unref(struct scene *scene)
{
    g_atomic_rc_box_release_full(scene, clear_scene);
}

static double distance_to(const struct arrow *arrow, double x, double y)
{
    double across = arrow->x1 - arrow->x0, down = arrow->y1 - arrow->y0;
    double along =
        ((x - arrow->x0) * across + (y - arrow->y0) * down) / MAX(across * across + down * down, 1e-9);
    along = CLAMP(along, 0, 1);
    return hypot(arrow->x0 + along * across - x, arrow->y0 + along * down - y);
}

struct spot scene_spot(const struct scene *scene, double x, double y)
{
    struct spot spot = {-1, -1, -1, -1};
    for (int toggle = 0; toggle < TOGGLE_COUNT; toggle++)
        spot.toggle = area_holds(scene->legend_items[toggle], x, y) ? toggle : spot.toggle;
    if (!area_holds(scene->layout.lanes, x, y))
        return spot;
    for (const struct band *band = scene->bands; band < scene->bands + scene->band_count; band++)
        for (int lane = 0; lane < band->lane_count; lane++)
            if (area_holds(band->lanes[lane].area, x, y) && !band->lanes[lane].rates)
                spot = (struct spot){band->track, lane, -1, -1};
    double nearest = PICK_PIXELS;
    for (guint i = 0; i < scene->arrows->len; i++) {
        const struct arrow *arrow = &g_array_index(scene->arrows, struct arrow, i);
        double distance = distance_to(arrow, x, y);
        if (arrow->message >= 0 && distance <= nearest) {
            nearest = distance;
            spot.message = arrow->message;
        }
    }
    return spot;
}

struct target scene_pick(const struct scene *scene, double x, double y)
{
    struct spot spot = scene_spot(scene, x, y);
    struct scope scope = view_scope(&scene->view);
    scope.from = layout_time(&scene->layout, &scene->view, x - PICK_PIXELS);
    scope.to = layout_time(&scene->layout, &scene->view, x + PICK_PIXELS) + 1;
    int64_t event = spot.lane < 0 ? -1
                                  : target_pick(&scope, &scope.loaded->tracks[spot.track], spot.lane,
                                                layout_time(&scene->layout, &scene->view, x));
    return event >= 0 ? target_of_events(event, -1) : target_of_message(spot.message);
}
