#include "viewer-gtk/ui/timeline.h"

#include <inttypes.h>
#include <math.h>

#include "viewer-gtk/draw/paint.h"
#include "viewer-gtk/ui/pane.h"

#define PATIENCE_MICROSECONDS 20000 /* for a step's first picture, which leaves time to paint and show it */
#define GESTURE_MICROSECONDS 500000

G_DECLARE_FINAL_TYPE(TimelineWidget, timeline_widget, TIMELINE, WIDGET, GtkWidget)

struct _TimelineWidget { // NOLINT: the name is GObject's
    GtkWidget parent;
    struct timeline timeline;
};

G_DEFINE_TYPE(TimelineWidget, timeline_widget, GTK_TYPE_WIDGET)

struct drawing {
    struct timeline *timeline;
    struct view view;
    bool refines; /* a coarse picture of the same view */
    int scale;
    guint generation;
    int64_t asked, time;
    struct scene *earlier, *scene;
    cairo_surface_t *picture;
};

static void draw(void *request, GCancellable *cancel)
{
    struct drawing *drawing = request;
    int64_t start = g_get_monotonic_time();
    struct patience patience = {drawing->refines ? 0 : start + PATIENCE_MICROSECONDS, cancel};
    drawing->scene = scene_new(&drawing->view, patience, drawing->earlier);
    if (g_cancellable_is_cancelled(cancel))
        return;
    drawing->picture = cairo_image_surface_create(CAIRO_FORMAT_RGB24, drawing->view.width * drawing->scale,
                                                  drawing->view.height * drawing->scale);
    cairo_surface_set_device_scale(drawing->picture, drawing->scale, drawing->scale);
    cairo_t *cairo = cairo_create(drawing->picture);
    paint_scene(drawing->scene, cairo);
    cairo_destroy(cairo);
    drawing->time = g_get_monotonic_time() - start;
}

static void free_drawing(void *request)
{
    struct drawing *drawing = request;
    loaded_unref(drawing->view.loaded);
    g_clear_pointer(&drawing->earlier, scene_unref);
    g_clear_pointer(&drawing->scene, scene_unref);
    cairo_surface_destroy(drawing->picture);
    g_free(drawing);
}

/* `asked` is when the view changed. */
static void ask_for_picture(struct timeline *timeline, bool refines, int64_t asked)
{
    struct drawing drawing = {.timeline = timeline,
                              .view = timeline->view,
                              .refines = refines,
                              .scale = gtk_widget_get_scale_factor(timeline->widget),
                              .generation = timeline->generation,
                              .asked = asked,
                              .earlier = timeline->scene ? scene_ref(timeline->scene) : NULL};
    loaded_ref(drawing.view.loaded);
    errand_start(refines ? timeline->refiner : timeline->drawer, g_memdup2(&drawing, sizeof drawing));
}

static void show_drawing(void *request)
{
    struct drawing *drawing = request;
    struct timeline *timeline = drawing->timeline;
    if (!window_check(timeline->window, drawing->view.loaded->store))
        return;
    g_clear_pointer(&timeline->scene, scene_unref);
    timeline->scene = scene_ref(drawing->scene);
    cairo_surface_destroy(timeline->picture);
    timeline->picture = g_steal_pointer(&drawing->picture);
    timeline->asked = drawing->asked;
    timeline->drawing_time = drawing->time;
    gtk_widget_queue_draw(timeline->widget);
    timeline->is_current = drawing->generation == timeline->generation;
    if (!timeline->is_current || drawing->refines)
        return;
    const struct layout *layout = &drawing->scene->layout;
    timeline->view.scroll = layout->scroll;
    gtk_adjustment_configure(timeline->scroll, layout->scroll, 0,
                             MAX(layout->total_height, layout->lanes.height), 40, layout->lanes.height * 0.9,
                             layout->lanes.height);
    gtk_widget_set_visible(window_part(timeline->window, "scrollbar"),
                           layout->total_height > layout->lanes.height);
    if (drawing->scene->coarse)
        ask_for_picture(timeline, true, drawing->asked);
}

void timeline_redraw(struct timeline *timeline)
{
    timeline->generation++;
    timeline->is_current = false;
    g_clear_pointer(&timeline->tooltip, g_free);
    errand_cancel(timeline->refiner);
    pane_hold(timeline->window->pane);
    if (timeline->view.loaded && timeline->view.width > 0 && timeline->view.height > 0)
        ask_for_picture(timeline, false, g_get_monotonic_time());
}

static void log_picture(const struct timeline *timeline)
{
    const struct scene *scene = timeline->scene;
    const struct view *view = &scene->view;
    graphene_rect_t bounds;
    if (gtk_widget_compute_bounds(timeline->widget, GTK_WIDGET(timeline->window->top), &bounds))
        g_debug("drawn from=%" PRId64 " to=%" PRId64 " ranks=%d hidden=%u dark=%d arrows=%u full=%d "
                "x=%.0f y=%.0f width=%.0f lane_y=%.0f legend_y=%.0f "
                "scroll=%.0f drawing_us=%" PRId64 " latency_us=%" PRId64 " bytes=%" PRIu64,
                view->from, view->to, view->loaded->track_count, view->hidden, view->dark, scene->arrows->len,
                !scene->coarse, bounds.origin.x + scene->layout.lanes.x, bounds.origin.y,
                scene->layout.lanes.width, bounds.origin.y + scene->bands->lanes->area.y,
                bounds.origin.y + scene->layout.legend.y, scene->layout.scroll, timeline->drawing_time,
                g_get_monotonic_time() - timeline->asked, store_bytes_read(view->loaded->store));
}

static void after_frame(GdkFrameClock *clock G_GNUC_UNUSED, struct timeline *timeline)
{
    if (!timeline->asked)
        return;
    log_picture(timeline);
    timeline->asked = 0;
    if (timeline->is_current)
        pane_follow(timeline->window->pane);
}

static void shade(GtkSnapshot *snapshot, struct area within, double left, double right, colour fill,
                  float alpha)
{
    left = round(MAX(left, within.x));
    right = round(MIN(right, within.x + within.width));
    GdkRGBA rgba = {(float)(fill >> 16) / 255, (float)(fill >> 8 & 0xff) / 255, (float)(fill & 0xff) / 255,
                    alpha};
    if (left < right)
        gtk_snapshot_append_color(snapshot, &rgba,
                                  &GRAPHENE_RECT_INIT(left, within.y, right - left, within.height));
}

static void snapshot_timeline(GtkWidget *widget, GtkSnapshot *snapshot)
{
    const struct timeline *timeline = &TIMELINE_WIDGET(widget)->timeline;
    if (!timeline->scene)
        return;
    const struct view *view = &timeline->scene->view;
    const struct layout *layout = &timeline->scene->layout;
    const struct theme *theme = palette_theme(view->dark);
    /* Not as a texture, which GTK 4.8 converts through floats for every frame, in about 7 ms. */
    cairo_t *cairo =
        gtk_snapshot_append_cairo(snapshot, &GRAPHENE_RECT_INIT(0, 0, view->width, view->height));
    cairo_set_source_surface(cairo, timeline->picture, 0, 0);
    cairo_paint(cairo);
    cairo_destroy(cairo);
    if (timeline->selection.from < timeline->selection.to) {
        double left = layout_x(layout, view, timeline->selection.from),
               right = layout_x(layout, view, timeline->selection.to);
        shade(snapshot, layout->lanes, 0, left, theme->page, 0.55F);
        shade(snapshot, layout->lanes, right, view->width, theme->page, 0.55F);
        shade(snapshot, (struct area){layout->lanes.x, layout->lanes.y - 3, layout->lanes.width, 3}, left,
              MAX(right, left + 1), theme->accent, 1);
    }
    if (timeline->drag == DRAG_ZOOM || timeline->drag == DRAG_SELECT)
        shade(snapshot, layout->lanes, MIN(timeline->drag_x, timeline->drag_end),
              MAX(timeline->drag_x, timeline->drag_end), theme->accent, 0.25F);
}

static void resize(GtkWidget *widget, int width, int height, int baseline G_GNUC_UNUSED)
{
    struct timeline *timeline = &TIMELINE_WIDGET(widget)->timeline;
    if (timeline->view.width == width && timeline->view.height == height)
        return;
    timeline->view.width = width;
    timeline->view.height = height;
    timeline_redraw(timeline);
}

static void realize(GtkWidget *widget)
{
    GTK_WIDGET_CLASS(timeline_widget_parent_class)->realize(widget);
    g_signal_connect_after(gtk_widget_get_frame_clock(widget), "after-paint", G_CALLBACK(after_frame),
                           &TIMELINE_WIDGET(widget)->timeline);
}

static void timeline_widget_class_init(TimelineWidgetClass *class)
{
    GTK_WIDGET_CLASS(class)->snapshot = snapshot_timeline;
    GTK_WIDGET_CLASS(class)->size_allocate = resize;
    GTK_WIDGET_CLASS(class)->realize = realize;
}

static void timeline_widget_init(TimelineWidget *widget)
{
    g_object_set(widget, "focusable", true, "hexpand", true, "vexpand", true, "overflow", GTK_OVERFLOW_HIDDEN,
                 "width-request", 320, "height-request", 180, NULL);
    gtk_accessible_update_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_LABEL, "Timeline", -1);
}

static void follow_scrollbar(GtkAdjustment *scroll, struct timeline *timeline)
{
    if (gtk_adjustment_get_value(scroll) == timeline->view.scroll)
        return;
    timeline->view.scroll = gtk_adjustment_get_value(scroll);
    timeline_redraw(timeline);
}

struct timeline *timeline_new(struct window *window, GtkAdjustment *scroll)
{
    static const struct errand_kind drawings = {draw, show_drawing, free_drawing, false};
    TimelineWidget *widget = g_object_new(timeline_widget_get_type(), NULL);
    widget->timeline = (struct timeline){.window = window,
                                         .widget = GTK_WIDGET(widget),
                                         .scroll = scroll,
                                         .view = {.hidden = 1U << TOGGLE_CRITICAL_PATH},
                                         .drawer = errand_new(&drawings),
                                         .refiner = errand_new(&drawings),
                                         .history = g_array_new(false, false, sizeof(struct interval))};
    g_signal_connect(scroll, "value-changed", G_CALLBACK(follow_scrollbar), &widget->timeline);
    g_signal_connect_swapped(widget, "notify::scale-factor", G_CALLBACK(timeline_redraw), &widget->timeline);
    timeline_add_gestures(&widget->timeline);
    return &widget->timeline;
}

static void remember(struct timeline *timeline, bool replace)
{
    g_array_set_size(timeline->history, timeline->history->len ? timeline->history_place + !replace : 0);
    timeline->history_place = timeline->history->len;
    g_array_append_vals(timeline->history, &(struct interval){timeline->view.from, timeline->view.to}, 1);
}

void timeline_set_loaded(struct timeline *timeline, struct loaded *loaded)
{
    struct view *view = &timeline->view;
    g_autoptr(Loaded) earlier = view->loaded;
    view->loaded = loaded_ref(loaded);
    if (!earlier || earlier->store != loaded->store || earlier->begin != loaded->begin ||
        earlier->end != loaded->end) {
        view_set_interval(view, loaded->begin, loaded->end);
        view->highlight = NO_TARGET;
        timeline->selection = (struct interval){0, 0};
        g_array_set_size(timeline->history, 0);
        remember(timeline, false);
    }
    timeline_redraw(timeline);
}

void timeline_go(struct timeline *timeline, int64_t from, int64_t to, bool gesture)
{
    struct view *view = &timeline->view;
    struct interval before = {view->from, view->to};
    view_set_interval(view, from, to);
    if (view->from == before.from && view->to == before.to)
        return;
    int64_t now = g_get_monotonic_time();
    remember(timeline, gesture && now - timeline->last_gesture < GESTURE_MICROSECONDS);
    timeline->last_gesture = gesture ? now : 0;
    timeline_redraw(timeline);
}

void timeline_zoom(struct timeline *timeline, double factor, int64_t centre, bool gesture)
{
    const struct view *view = &timeline->view;
    double span = (double)(view->to - view->from), wanted = CLAMP(span / factor, VIEW_LEAST_SPAN, 0x1p61);
    int64_t from = centre - (int64_t)((double)(centre - view->from) * wanted / span);
    timeline_go(timeline, from, from + (int64_t)round(wanted), gesture);
}

void timeline_pan(struct timeline *timeline, double widths)
{
    const struct view *view = &timeline->view;
    int64_t shift = (int64_t)round((double)(view->to - view->from) * CLAMP(widths, -1, 1));
    timeline_go(timeline, view->from + shift, view->to + shift, true);
}

void timeline_retrace(struct timeline *timeline, int steps)
{
    guint place = timeline->history_place + steps;
    if (place >= timeline->history->len)
        return;
    struct interval interval =
        g_array_index(timeline->history, struct interval, timeline->history_place = place);
    view_set_interval(&timeline->view, interval.from, interval.to);
    timeline->last_gesture = 0;
    timeline_redraw(timeline);
}

void timeline_scroll_to_rank(struct timeline *timeline, int32_t rank)
{
    const struct track *track = loaded_track(timeline->view.loaded, rank);
    if (!track)
        return;
    g_auto(Layout) layout = layout_new(&timeline->view);
    double top = layout.tops[track - timeline->view.loaded->tracks] - layout.lanes.y;
    if (top < 0 || top + layout_track_height(&layout, track) > layout.lanes.height)
        timeline->view.scroll = layout.scroll + top - layout.lanes.height / 3;
}

void timeline_select(struct timeline *timeline, int64_t from, int64_t to)
{
    timeline->selection = (struct interval){from, to};
    gtk_widget_queue_draw(timeline->widget);
    pane_follow(timeline->window->pane);
}

struct view timeline_pane_view(const struct timeline *timeline)
{
    struct view view = timeline->view;
    if (timeline->selection.from < timeline->selection.to)
        view_set_interval(&view, timeline->selection.from, timeline->selection.to);
    return view;
}
