#include "viewer-gtk/draw/paint.h"

#include <math.h>

#define LEAST_LABEL_HEIGHT 12
#define LABEL_MARGIN 5

/* An MPI call drops its prefix to fit. Other names are shortened. */
static void paint_label(struct pen *pen, struct area area, const struct function *function, colour ink)
{
    double room = area.width - LABEL_MARGIN - 2, middle = area.y + area.height / 2;
    if (room < 20 || area.height < LEAST_LABEL_HEIGHT)
        return;
    const char *name = function->name;
    if (pen_measure(pen, name, 0) > room && g_str_has_prefix(name, "MPI_"))
        name += 4;
    if (pen_measure(pen, name, 0) <= room || (function->layer != OVERVIEW_MPI && room > 48))
        pen_write_within(pen, area.x + LABEL_MARGIN, middle, room, name, TEXT_LEFT, ink);
}

static void paint_box(const struct scene *scene, struct pen *pen, struct area lane, const struct box *box)
{
    int paint = scene->paints[box->function + 1];
    colour solid = palette_colour(pen->theme, paint);
    double width = box->right - box->left;
    /* A gap of a pixel parts a call from the next. */
    struct area whole = {lane.x + box->left, lane.y, width > 3 ? width - 1 : width, lane.height},
                waiting = whole;
    waiting.width = MIN(box->waited - box->left, whole.width);
    if (waiting.width > 0)
        pen_hatch(pen, waiting, paint);
    struct area working = {whole.x + waiting.width, lane.y, whole.width - waiting.width, lane.height};
    if (working.width > 0)
        pen_fill(pen, working, solid, 1);
    struct area label = waiting.width > working.width ? waiting : working;
    double left = MAX(label.x, lane.x);
    label =
        (struct area){left, label.y, MIN(label.x + label.width, lane.x + lane.width) - left, label.height};
    paint_label(pen, label, &scene->view.loaded->store->functions[box->function],
                waiting.width > working.width ? pen->theme->text : palette_ink(solid));
}

/* The heights are by column, and `full` fills the area. */
static void paint_columns(struct pen *pen, struct area area, const float *heights, double full, colour fill,
                          double alpha)
{
    for (int column = 0, first = 0, last_height = 0; column <= (int)area.width; column++) {
        double share = column < (int)area.width ? heights[column] / full : 0;
        int height = share > 0 ? (int)ceil(MIN(share, 1) * area.height - 0.01) : 0;
        if (height == last_height)
            continue;
        if (last_height)
            cairo_rectangle(pen->cairo, area.x + first, area.y + area.height - last_height, column - first,
                            last_height);
        first = column;
        last_height = height;
    }
    colour_set(pen->cairo, fill, alpha);
    cairo_fill(pen->cairo);
}

static void paint_counter(struct pen *pen, const struct scene_lane *lane)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    pen_fill(pen, lane->area, pen->theme->panel, 1);
    if (!(lane->peak > 0))
        return;
    paint_columns(pen, lane->area, lane->rates, lane->peak, pen->theme->accent, 0.35);
    int power = (int)CLAMP(log10(lane->peak) / 3, 0, 4);
    pen_write(pen, lane->area.x + LABEL_MARGIN, lane->area.y + 8,
              text_format("peak %.3g %s/s", lane->peak / pow(1000, power), prefixes[power]).text, TEXT_LEFT,
              pen->theme->text);
}

static void paint_lane(const struct scene *scene, struct pen *pen, const struct scene_lane *lane)
{
    if (lane->rates)
        paint_counter(pen, lane);
    else if (lane->folded)
        pen_image(pen, lane->folded, lane->area.x, lane->area.y);
    else
        pen_fill(pen, lane->area, pen->theme->lane, 1);
    for (guint i = 0; i < lane->boxes->len; i++)
        paint_box(scene, pen, lane->area, &g_array_index(lane->boxes, struct box, i));
}

static void paint_band(const struct scene *scene, struct pen *pen, const struct band *band)
{
    for (int i = 0; i < band->lane_count; i++)
        if (band->lanes[i].in_sight)
            paint_lane(scene, pen, &band->lanes[i]);
    struct area line = band->lanes[0].area;
    line.height = CLAMP(scene->layout.gap - 2, 2, 5);
    line.y -= line.height + (scene->layout.gap > 3);
    if (band->critical)
        paint_columns(pen, line, band->critical, 1, pen->theme->critical, 1);
}

static void paint_grid(const struct scene *scene, struct pen *pen)
{
    const struct view *view = &scene->view;
    struct area lanes = scene->layout.lanes;
    int64_t step = paint_tick_step(scene);
    for (int64_t time = view->from / step * step; time <= view->to; time += step)
        pen_fill(pen, (struct area){round(layout_x(&scene->layout, view, time)), lanes.y, 1, lanes.height},
                 colour_mix(pen->theme->rule, pen->theme->page, 0.55), 1);
}

void paint_scene(struct scene *scene, cairo_t *cairo)
{
    g_auto(Pen) pen = pen_new(cairo, scene->view.dark);
    pen_fill(&pen, (struct area){0, 0, scene->view.width, scene->view.height}, pen.theme->page, 1);
    pen_clip(&pen, scene->layout.lanes);
    paint_grid(scene, &pen);
    for (int i = 0; i < scene->band_count; i++)
        paint_band(scene, &pen, &scene->bands[i]);
    cairo_restore(cairo);
    paint_frame(scene, &pen);
    pen_clip(&pen, scene->layout.lanes);
    for (guint i = 0; i < scene->marks->len; i++) {
        pen_outline(&pen, g_array_index(scene->marks, struct area, i), pen.theme->text, 3);
        pen_outline(&pen, g_array_index(scene->marks, struct area, i), pen.theme->page, 1);
    }
    paint_links(scene, &pen);
    cairo_restore(cairo);
}
