/* The timeline in the window. It shows the last picture that was finished, and asks for another whenever its
 * view changes. */
#pragma once

#include "viewer-gtk/draw/scene.h"
#include "viewer-gtk/ui/window.h"

struct interval {
    int64_t from, to;
};

enum drag { DRAG_NONE, DRAG_ZOOM, DRAG_SELECT, DRAG_PAN, DRAG_STRIP };

struct timeline {
    struct window *window;
    GtkWidget *widget;
    GtkAdjustment *scroll;
    struct view view;          /* what is wanted; it holds a reference to `loaded`, which may be NULL */
    struct interval selection; /* empty if there is none */

    struct scene *scene; /* what is shown */
    cairo_surface_t *picture;
    struct errand *drawer, *refiner, *hoverer;
    guint generation;            /* of the view */
    bool is_current;             /* the scene is of that generation */
    int64_t asked, drawing_time; /* microseconds, of the picture that is yet to be on the screen */

    GArray *history; /* of intervals */
    guint history_place;
    int64_t last_gesture;

    double pointer_x, pointer_y, drag_x, drag_y, drag_end, drag_scroll;
    enum drag drag;
    struct interval drag_interval;
    char *tooltip;
    double tooltip_x, tooltip_y;
};

struct timeline *timeline_new(struct window *window, GtkAdjustment *scroll);
void timeline_set_loaded(struct timeline *timeline, struct loaded *loaded);

/* After any change of `view`. */
void timeline_redraw(struct timeline *timeline);

/* The steps of a gesture, which follow each other closely, are one entry of the history. */
void timeline_go(struct timeline *timeline, int64_t from, int64_t to, bool gesture);
void timeline_zoom(struct timeline *timeline, double factor, int64_t centre, bool gesture);
void timeline_pan(struct timeline *timeline, double widths);
void timeline_retrace(struct timeline *timeline, int steps);
void timeline_scroll_to_rank(struct timeline *timeline, int32_t rank);
void timeline_select(struct timeline *timeline, int64_t from, int64_t to);

/* The selection, or else what is in sight. */
struct view timeline_pane_view(const struct timeline *timeline);

/* The pointer: drags, the wheel, clicks and tooltips. */
void timeline_add_gestures(struct timeline *timeline);
