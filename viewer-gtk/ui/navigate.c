#include "viewer-gtk/ui/navigate.h"

#include "viewer-gtk/ui/timeline.h"

struct journey {
    struct window *window;
    struct view view;     /* holds a reference to `loaded` */
    struct loaded *wider; /* if the target lies outside that */
    struct target target;
    bool fit;
    struct scene *scene;
    double x, y;
    char *name;
    bool backwards;
    struct details *details;
};

static int64_t find_call(const struct journey *journey)
{
    const struct view *view = &journey->view;
    const struct target *last = &view->highlight;
    struct scope scope = view_scope(view);
    scope.from = view->loaded->begin;
    scope.to = view->loaded->end + 1;
    int64_t time = journey->backwards ? view->to : view->from, event = -1;
    if (last->event >= 0 && last->end >= view->from && last->start <= view->to) {
        struct matched_event row;
        store_get(view->loaded->store, MATCHED_EVENT, event = last->event, &row);
        time = row.start;
    }
    event = target_find(&scope, journey->name, time, event, journey->backwards);
    return event >= 0 ? event
                      : target_find(&scope, journey->name, journey->backwards ? scope.to : scope.from, -1,
                                    journey->backwards);
}

static void load_missing(struct journey *journey, GCancellable *cancel)
{
    const struct loaded *loaded = journey->view.loaded;
    const struct target *target = &journey->target;
    g_autoptr(Choice) choice = choice_copy(loaded->choice);
    bool missing = target->start > loaded->end || target->end < loaded->begin;
    if (missing) {
        choice->first_percent = 0;
        choice->last_percent = 100;
    }
    const int32_t ranks[] = {target->rank, target->other_rank};
    for (int i = 0; i < 2; i++)
        if (ranks[i] >= 0 && !loaded_track(loaded, ranks[i]) &&
            loaded->store->ranks[ranks[i]].event_count > 0) {
            choice->ticked->data[ranks[i]] = true;
            missing = true;
        }
    journey->wider = missing ? loaded_new(loaded->store, choice, cancel, NULL) : NULL;
}

static void travel(void *request, GCancellable *cancel)
{
    struct journey *journey = request;
    if (journey->scene)
        journey->target = scene_pick(journey->scene, journey->x, journey->y);
    else if (journey->name)
        journey->target = target_of_events(find_call(journey), -1);
    struct target given = journey->target;
    target_complete(journey->view.loaded->store, &journey->target, cancel);
    if (!journey->scene && journey->target.rank >= 0)
        load_missing(journey, cancel);
    journey->details = details_new(journey->wider ? journey->wider : journey->view.loaded,
                                   given.message >= 0 ? given : journey->target, false);
}

static void bring_into_sight(struct timeline *timeline, const struct target *target, bool fit)
{
    const struct view *view = &timeline->view;
    int64_t length = target->end - target->start, span = view->to - view->from;
    if (fit || length < span / 400 || length > span)
        span = MAX(length, 50) * (fit ? 2 : 8);
    else if (target->start >= view->from && target->end <= view->to)
        return;
    timeline_go(timeline, target->start - (span - length) / 2, target->end + (span - length) / 2, false);
}

static void arrive(void *request)
{
    struct journey *journey = request;
    struct window *window = journey->window;
    struct timeline *timeline = window->timeline;
    if (journey->view.loaded != timeline->view.loaded || !window_check(window, journey->view.loaded->store))
        return;
    struct target target = journey->details->target;
    if (target.rank < 0 && !journey->scene) {
        window_set_status(window, journey->name ? text_format("No call of \"%s\" in the loaded ranks",
                                                              text_shortened(journey->name, 40).text)
                                                      .text
                                                : "This row has no call in the file");
        return;
    }
    if (journey->wider)
        window_show_loaded(window, journey->wider);
    timeline->view.highlight = target;
    window_show_details(window, g_steal_pointer(&journey->details));
    if (!journey->scene) {
        timeline_scroll_to_rank(timeline, target.rank);
        bring_into_sight(timeline, &target, journey->fit);
    }
    timeline_redraw(timeline);
}

static void free_journey(void *request)
{
    struct journey *journey = request;
    loaded_unref(journey->view.loaded);
    g_clear_pointer(&journey->wider, loaded_unref);
    g_clear_pointer(&journey->scene, scene_unref);
    g_clear_pointer(&journey->details, details_free);
    g_free(journey->name);
    g_free(journey);
}

struct errand *navigate_new(void)
{
    static const struct errand_kind journeys = {travel, arrive, free_journey, true};
    return errand_new(&journeys);
}

static void set_out(struct window *window, struct journey journey)
{
    journey.window = window;
    journey.view = journey.scene ? journey.scene->view : window->timeline->view;
    loaded_ref(journey.view.loaded);
    window_set_status(window, "");
    errand_start(window->navigator, g_memdup2(&journey, sizeof journey));
}

void navigate_pick(struct window *window, struct scene *scene, double x, double y)
{
    set_out(window, (struct journey){.scene = scene_ref(scene), .x = x, .y = y});
}

void navigate_to(struct window *window, struct target target, bool fit)
{
    set_out(window, (struct journey){.target = target, .fit = fit});
}

void navigate_find(struct window *window, const char *name, bool backwards)
{
    set_out(window, (struct journey){.name = g_strdup(name), .backwards = backwards});
}
