/* What the pointer does on the timeline. */
#include <math.h>

#include "viewer-gtk/ui/actions.h"
#include "viewer-gtk/ui/navigate.h"
#include "viewer-gtk/ui/timeline.h"

#define CLICK_PIXELS 4
#define WHEEL_ZOOM 1.4

/* By the wanted view, which the picture may not show yet. */
static int64_t time_at(const struct timeline *timeline, double x)
{
    struct area lanes = timeline->scene->layout.lanes;
    const struct view *view = &timeline->view;
    return view->from + (int64_t)(CLAMP((x - lanes.x) / lanes.width, 0, 1) * (double)(view->to - view->from));
}

static void centre_on_strip(struct timeline *timeline, double x)
{
    const struct view *view = &timeline->view;
    struct area strip = timeline->scene->layout.strip;
    int64_t span = view->to - view->from;
    int64_t from = view->loaded->begin +
                   (int64_t)(CLAMP((x - strip.x) / strip.width, 0, 1) *
                             (double)(view->loaded->end - view->loaded->begin)) -
                   span / 2;
    timeline_go(timeline, from, from + span, true);
}

static void begin_drag(GtkGestureDrag *gesture, double x, double y, struct timeline *timeline)
{
    gtk_widget_grab_focus(timeline->widget);
    if (!timeline->scene)
        return;
    const struct layout *layout = &timeline->scene->layout;
    GdkModifierType keys = gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(gesture));
    guint button = gtk_gesture_single_get_current_button(GTK_GESTURE_SINGLE(gesture));
    timeline->drag_x = timeline->drag_end = x;
    timeline->drag_y = y;
    timeline->drag_interval = (struct interval){timeline->view.from, timeline->view.to};
    timeline->drag_scroll = timeline->view.scroll;
    if (button > GDK_BUTTON_SECONDARY) /* those on a mouse's side */
        timeline_retrace(timeline, button % 2 ? 1 : -1);
    else if (area_holds(layout->strip, x, y))
        timeline->drag = DRAG_STRIP;
    else if (button != GDK_BUTTON_PRIMARY || keys & GDK_CONTROL_MASK || area_holds(layout->axis, x, y))
        timeline->drag = DRAG_PAN;
    else
        timeline->drag = keys & GDK_SHIFT_MASK ? DRAG_SELECT : DRAG_ZOOM;
    if (timeline->drag == DRAG_STRIP)
        centre_on_strip(timeline, x);
}

static void continue_drag(GtkGestureDrag *gesture G_GNUC_UNUSED, double across, double down,
                          struct timeline *timeline)
{
    timeline->drag_end = timeline->drag_x + across;
    if (timeline->drag == DRAG_STRIP) {
        centre_on_strip(timeline, timeline->drag_end);
    } else if (timeline->drag == DRAG_PAN) {
        struct interval start = timeline->drag_interval;
        int64_t shift = (int64_t)(CLAMP(across / timeline->scene->layout.lanes.width, -2, 2) *
                                  (double)(start.to - start.from));
        gtk_adjustment_set_value(timeline->scroll, round(timeline->drag_scroll - down));
        timeline_go(timeline, start.from - shift, start.to - shift, true);
    } else {
        gtk_widget_queue_draw(timeline->widget);
    }
}

static void click(struct timeline *timeline, double x, double y)
{
    int toggle = scene_spot(timeline->scene, x, y).toggle;
    if (toggle >= 0)
        actions_flip_toggle(timeline->window, toggle);
    else
        navigate_pick(timeline->window, timeline->scene, x, y);
}

static void end_drag(GtkGestureDrag *gesture G_GNUC_UNUSED, double across, double down G_GNUC_UNUSED,
                     struct timeline *timeline)
{
    enum drag drag = timeline->drag;
    timeline->drag = DRAG_NONE;
    if (drag != DRAG_ZOOM && drag != DRAG_SELECT)
        return;
    gtk_widget_queue_draw(timeline->widget);
    int64_t from = time_at(timeline, timeline->drag_x + MIN(across, 0)),
            to = time_at(timeline, timeline->drag_x + MAX(across, 0));
    if (fabs(across) < CLICK_PIXELS)
        click(timeline, timeline->drag_x, timeline->drag_y);
    else if (drag == DRAG_SELECT)
        timeline_select(timeline, from, to);
    else if (from < to)
        timeline_go(timeline, from, to, false);
}

static void move(GtkEventControllerMotion *controller G_GNUC_UNUSED, double x, double y,
                 struct timeline *timeline)
{
    timeline->pointer_x = x;
    timeline->pointer_y = y;
}

static gboolean turn_wheel(GtkEventController *controller, double across, double down,
                           struct timeline *timeline)
{
    if (!timeline->scene)
        return false;
    GdkModifierType keys = gtk_event_controller_get_current_event_state(controller);
    if (keys & GDK_CONTROL_MASK || timeline->pointer_x < timeline->scene->layout.lanes.x)
        gtk_adjustment_set_value(timeline->scroll, round(timeline->view.scroll + down * 60));
    else if (keys & GDK_SHIFT_MASK || fabs(across) > fabs(down))
        timeline_pan(timeline, (across + down) * 0.1);
    else
        timeline_zoom(timeline, pow(WHEEL_ZOOM, -CLAMP(down, -3, 3)), time_at(timeline, timeline->pointer_x),
                      true);
    return true;
}

struct hover {
    struct timeline *timeline;
    struct scene *scene;
    double x, y;
    struct details *details;
};

static void look_up(void *request, GCancellable *cancel G_GNUC_UNUSED)
{
    struct hover *hover = request;
    hover->details =
        details_new(hover->scene->view.loaded, scene_pick(hover->scene, hover->x, hover->y), true);
}

static void offer_tooltip(void *request)
{
    struct hover *hover = request;
    struct timeline *timeline = hover->timeline;
    g_free(timeline->tooltip);
    timeline->tooltip = g_strdup(hover->details->markup->str);
    timeline->tooltip_x = hover->x;
    timeline->tooltip_y = hover->y;
    g_debug("hovered %s", g_strdelimit(hover->details->markup->str, "\n\t", ' '));
    gtk_widget_trigger_tooltip_query(timeline->widget);
}

static void free_hover(void *request)
{
    struct hover *hover = request;
    scene_unref(hover->scene);
    g_clear_pointer(&hover->details, details_free);
    g_free(hover);
}

/* The file is read off this thread, so the last answer stands until the next is there. */
static gboolean query_tooltip(GtkWidget *widget G_GNUC_UNUSED, int x, int y, gboolean keyboard,
                              GtkTooltip *tooltip, struct timeline *timeline)
{
    if (!timeline->scene || keyboard || timeline->drag != DRAG_NONE)
        return false;
    if (!timeline->tooltip || x != timeline->tooltip_x || y != timeline->tooltip_y)
        errand_start(timeline->hoverer,
                     g_memdup2(&(struct hover){timeline, scene_ref(timeline->scene), x, y, NULL},
                               sizeof(struct hover)));
    if (!timeline->tooltip || !*timeline->tooltip)
        return false;
    gtk_tooltip_set_custom(tooltip, window_part(timeline->window, "tooltip"));
    gtk_label_set_markup(window_part(timeline->window, "tooltip"), timeline->tooltip);
    gtk_tooltip_set_tip_area(tooltip, &(GdkRectangle){x - 12, y - 12, 24, 24});
    return true;
}

void timeline_add_gestures(struct timeline *timeline)
{
    static const struct errand_kind hovers = {look_up, offer_tooltip, free_hover, false};
    timeline->hoverer = errand_new(&hovers);
    GtkGesture *drag = gtk_gesture_drag_new();
    GtkEventController *motion = gtk_event_controller_motion_new(),
                       *wheel = gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES);
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(drag), 0);
    g_signal_connect(drag, "drag-begin", G_CALLBACK(begin_drag), timeline);
    g_signal_connect(drag, "drag-update", G_CALLBACK(continue_drag), timeline);
    g_signal_connect(drag, "drag-end", G_CALLBACK(end_drag), timeline);
    g_signal_connect(motion, "enter", G_CALLBACK(move), timeline);
    g_signal_connect(motion, "motion", G_CALLBACK(move), timeline);
    g_signal_connect(wheel, "scroll", G_CALLBACK(turn_wheel), timeline);
    g_signal_connect(timeline->widget, "query-tooltip", G_CALLBACK(query_tooltip), timeline);
    gtk_widget_set_has_tooltip(timeline->widget, true);
    gtk_widget_add_controller(timeline->widget, GTK_EVENT_CONTROLLER(drag));
    gtk_widget_add_controller(timeline->widget, motion);
    gtk_widget_add_controller(timeline->widget, wheel);
}
