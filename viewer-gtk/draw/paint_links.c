#include <math.h>

#include "viewer-gtk/draw/paint.h"

#define MOST_NAMED_ARROWS 80
#define COLLECTIVE_SPACING 12

/* Cuts a line off just outside the picture, since cairo's coordinates have 24 bits. False if none is left. */
static bool add_line(cairo_t *cairo, double width, double x0, double y0, double x1, double y1)
{
    double left = CLAMP(x0, 0, width), right = CLAMP(x1, 0, width);
    if (left == right && left != x0)
        return false;
    double slope = x0 == x1 ? 0 : (y1 - y0) / (x1 - x0);
    cairo_move_to(cairo, left, y0 + (left - x0) * slope);
    cairo_line_to(cairo, right, y1 + (right - x1) * slope);
    return true;
}

static void add_head(cairo_t *cairo, const struct arrow *arrow, double size)
{
    double angle = atan2(arrow->y1 - arrow->y0, arrow->x1 - arrow->x0);
    cairo_move_to(cairo, arrow->x1, arrow->y1);
    cairo_line_to(cairo, arrow->x1 - size * cos(angle - 0.42), arrow->y1 - size * sin(angle - 0.42));
    cairo_line_to(cairo, arrow->x1 - size * cos(angle + 0.42), arrow->y1 - size * sin(angle + 0.42));
    cairo_close_path(cairo);
}

/* A ring marks the end that is out of sight. Its rank is written beside it where that covers no other. */
static void paint_far_end(const struct scene *scene, struct pen *pen, const struct arrow *arrow,
                          GArray *names)
{
    double x = arrow->from_far ? arrow->x0 : arrow->x1, y = arrow->from_far ? arrow->y0 : arrow->y1;
    if (x < 0 || x > scene->view.width)
        return;
    cairo_arc(pen->cairo, x, y, 2.5, 0, 2 * G_PI);
    cairo_stroke(pen->cairo);
    if (scene->layout.gap < 14 || (!arrow->highlighted && (scene->dense || names->len >= MOST_NAMED_ARROWS)))
        return;
    struct text name = text_format("r%d", arrow->far_rank);
    double width = pen_measure(pen, name.text, 0);
    struct area area = {arrow->from_far ? x - 5 - width : x + 5, y, width, 12};
    for (guint i = 0; i < names->len; i++) {
        struct area other = g_array_index(names, struct area, i);
        if (fabs(other.y - y) < 11 && area.x < other.x + other.width + 6 && other.x < area.x + width + 6)
            return;
    }
    g_array_append_val(names, area);
    pen_write(pen, area.x, y, name.text, TEXT_LEFT, pen->theme->faint_text);
}

static void paint_arrow(const struct scene *scene, struct pen *pen, const struct arrow *arrow, GArray *names)
{
    cairo_t *cairo = pen->cairo;
    double alpha = arrow->highlighted ? 1 : scene->dense ? 0.3 : arrow->far_rank >= 0 ? 0.5 : 0.7;
    colour_set(cairo, arrow->highlighted ? pen->theme->accent : pen->theme->arrow, alpha);
    cairo_set_line_width(cairo, arrow->highlighted ? 2.5 : 1);
    cairo_set_dash(cairo, (double[]){4, 2}, arrow->message < 0 ? 2 : 0, 0);
    if (!add_line(cairo, scene->view.width, arrow->x0, arrow->y0, arrow->x1, arrow->y1))
        return;
    cairo_stroke(cairo);
    cairo_set_dash(cairo, NULL, 0, 0);
    if (arrow->x1 < scene->view.width && (arrow->far_rank < 0 || arrow->from_far)) {
        add_head(cairo, arrow, arrow->highlighted ? 11 : scene->dense ? 5 : 7);
        cairo_fill(cairo);
    }
    if (arrow->far_rank >= 0)
        paint_far_end(scene, pen, arrow, names);
}

static void add_diamond(cairo_t *cairo, double x, double y, double size)
{
    cairo_move_to(cairo, x - size, y);
    cairo_line_to(cairo, x, y - size);
    cairo_line_to(cairo, x + size, y);
    cairo_line_to(cairo, x, y + size);
    cairo_close_path(cairo);
}

/* False if a collective has been drawn too near. */
static bool claim_column(bool *taken, double x, int width)
{
    if (x < 0 || x >= width)
        return true;
    if (taken[(int)x])
        return false;
    for (int column = MAX((int)x - COLLECTIVE_SPACING, 0); column < MIN((int)x + COLLECTIVE_SPACING, width);
         column++)
        taken[column] = true;
    return true;
}

/* The line joins the members' entries, so its slant shows who came late. */
static void paint_members(const struct scene *scene, struct pen *pen)
{
    cairo_t *cairo = pen->cairo;
    const struct member *members = (struct member *)scene->members->data;
    colour_set(cairo, colour_mix(palette_colour(pen->theme, CATEGORY_COLLECTIVE), pen->theme->text, 0.35),
               0.9);
    cairo_set_line_width(cairo, 1.2);
    g_autofree bool *taken = g_new0(bool, scene->view.width);
    bool crowded = false;
    for (guint i = 1; i < scene->members->len; i++) {
        const struct member *above = &members[i - 1], *below = &members[i];
        if (i == 1 || members[i - 2].instance != above->instance)
            crowded = above->instance == below->instance && !claim_column(taken, above->x, scene->view.width);
        if (above->instance != below->instance || crowded ||
            !add_line(cairo, scene->view.width, above->x, above->y, below->x, below->y))
            continue;
        cairo_stroke(cairo);
        for (const struct member *end = above; end <= below; end++)
            if (end->x > 0 && end->x < scene->view.width)
                add_diamond(cairo, end->x, end->y, scene->layout.lane_height < 20 ? 2.5 : 3.5);
        cairo_fill(cairo);
    }
}

void paint_links(const struct scene *scene, struct pen *pen)
{
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(struct area));
    paint_members(scene, pen);
    for (guint i = 0; i < scene->arrows->len; i++)
        paint_arrow(scene, pen, &g_array_index(scene->arrows, struct arrow, i), names);
}
