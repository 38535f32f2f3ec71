#include <math.h>

#include "viewer-gtk/data/sheet.h"
#include "viewer-gtk/draw/paint.h"

#define TICK_PIXELS 90
#define INDENT 12

int64_t paint_tick_step(const struct scene *scene)
{
    double least = MIN(TICK_PIXELS / scene->layout.pixels_per_nanosecond, 1e18);
    int64_t power = 1;
    while ((double)power * 5 < least)
        power *= 10;
    return (double)power >= least ? power : (double)power * 2 >= least ? power * 2 : power * 5;
}

static struct text tick_text(const char *sign, int64_t time, int64_t step, int64_t largest)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    int64_t unit = 1;
    int power = 0, decimals = 0;
    for (; power < 3 && largest >= unit * 1000; power++)
        unit *= 1000;
    for (int64_t fine = unit; fine > step; fine /= 10)
        decimals++;
    return text_format("%s%.*f %s", sign, decimals, (double)time / (double)unit, units[power]);
}

/* Far into a run, the ticks count from a round instant that is written before them. */
static void paint_axis(const struct scene *scene, struct pen *pen)
{
    const struct view *view = &scene->view;
    struct area axis = scene->layout.axis;
    int64_t step = paint_tick_step(scene), base = 0;
    double bottom = axis.y + axis.height, middle = bottom - 13;
    if (view->to / step > 2000) {
        int64_t round = 1;
        while (round < view->to - view->from)
            round *= 10;
        base = view->from / round * round;
        pen_write(pen, axis.x - 14, middle, sheet_time_text((double)base).text, TEXT_RIGHT | TEXT_BOLD,
                  pen->theme->text);
    }
    pen_fill(pen, (struct area){0, bottom - 1, view->width, 1}, pen->theme->rule, 1);
    for (int64_t time = (view->from + step - 1) / step * step; time <= view->to; time += step) {
        double x = round(layout_x(&scene->layout, view, time));
        struct text text = tick_text(base ? "+" : "", time - base, step, view->to - base);
        double half = pen_measure(pen, text.text, 0) / 2;
        pen_fill(pen, (struct area){x, bottom - 5, 1, 5}, pen->theme->faint_text, 1);
        pen_write(pen, CLAMP(x, axis.x + half - 4, view->width - half - 2), middle, text.text, TEXT_CENTRED,
                  pen->theme->faint_text);
    }
}

static void paint_strip(const struct scene *scene, struct pen *pen)
{
    const struct view *view = &scene->view;
    struct area strip = scene->layout.strip, window = strip;
    double span = (double)(view->loaded->end - view->loaded->begin);
    window.x = strip.x + floor((double)(view->from - view->loaded->begin) / span * strip.width);
    window.width = MAX(round((double)(view->to - view->from) / span * strip.width), 1);
    double right = window.x + window.width;
    pen_image(pen, scene->strip, strip.x, strip.y);
    pen_fill(pen, (struct area){strip.x, strip.y, window.x - strip.x, strip.height}, pen->theme->page, 0.45);
    pen_fill(pen, (struct area){right, strip.y, MAX(strip.x + strip.width - right, 0), strip.height},
             pen->theme->page, 0.45);
    pen_outline(pen, window, pen->theme->accent, window.width < strip.width ? 2 : 1);
    pen_write_within(pen, INDENT, strip.y + 7, strip.x - INDENT - 6,
                     store_text(view->loaded->store, view->loaded->store->summary->program), TEXT_BOLD,
                     pen->theme->text);
    pen_write_within(pen, INDENT, strip.y + 23, strip.x - INDENT - 6,
                     text_format("%d of %s ranks", view->loaded->track_count,
                                 text_count(view->loaded->store->rank_count).text)
                         .text,
                     TEXT_LEFT, pen->theme->faint_text);
}

static struct text lane_name(const struct track *track, int index)
{
    static const char *const layers[OVERVIEW_LAYERS] = {"regions", "OpenMP", "MPI", "", "transport", "GPU"};
    const struct lane *lane = &track->lanes[index];
    bool new_thread = index == 0 || lane[-1].thread != lane->thread;
    if (track->lane_count == 1 || (!new_thread && lane[-1].layer == lane->layer))
        return (struct text){""};
    if (lane->device)
        return text_printable(lane->device);
    if (new_thread && lane->layer == OVERVIEW_MPI && (index > 0 || lane[1].thread != lane->thread))
        return text_format("thread %d", lane->thread);
    return new_thread && index > 0 ? text_format("thread %d, %s", lane->thread, layers[lane->layer])
                                   : text_format("%s", layers[lane->layer]);
}

/* Beside the first of its lanes that is wholly in sight. */
static void paint_rank_name(const struct scene *scene, struct pen *pen, const struct band *band, int lane)
{
    const struct track *track = &scene->view.loaded->tracks[band->track];
    struct area area = band->lanes[lane].area;
    double y = area.y + area.height / 2, right = area.x - 8;
    int every = (int)ceil(13 / (layout_track_height(&scene->layout, track) + scene->layout.gap));
    if (band->track % every != 0)
        return;
    double end = INDENT + pen_write(pen, INDENT, y, text_format("Rank %d", track->rank).text, TEXT_LEFT,
                                    pen->theme->text);
    struct text note = track->pace == PACE_SLOWEST   ? (struct text){"slowest"}
                       : track->pace == PACE_FASTEST ? (struct text){"fastest"}
                                                     : lane_name(track, lane);
    if (end + 4 + pen_measure(pen, note.text, 0) < right)
        pen_write(pen, right, y, note.text, TEXT_RIGHT,
                  track->pace == PACE_SLOWEST ? pen->theme->critical : pen->theme->faint_text);
}

static void paint_names(const struct scene *scene, struct pen *pen, const struct band *band)
{
    struct store *store = scene->view.loaded->store;
    const struct track *track = &scene->view.loaded->tracks[band->track];
    if (layout_starts_node(scene->view.loaded, band->track)) {
        double y = band->lanes[0].area.y - 6 - NODE_HEADING_HEIGHT / 2.0;
        if (band->track > 0)
            pen_fill(pen, (struct area){0, y - NODE_HEADING_HEIGHT / 2.0 + 2, scene->view.width, 1},
                     pen->theme->rule, 1);
        pen_write_within(pen, INDENT, y + 3, scene->layout.lanes.x - INDENT - 4,
                         track->row->node < 0 ? "no file" : store_name(store, MATCHED_NODE, track->row->node),
                         TEXT_BOLD, pen->theme->faint_text);
    }
    int first = 0;
    while (first < track->lane_count - 1 && band->lanes[first].area.y < scene->layout.lanes.y)
        first++;
    paint_rank_name(scene, pen, band, first);
    for (int i = first + 1; i < band->lane_count; i++) {
        struct area area = band->lanes[i].area;
        if (!band->lanes[i].in_sight || area.height < 11)
            continue;
        struct text name = i < track->lane_count
                               ? lane_name(track, i)
                               : text_printable(store_name(store, MATCHED_COUNTER, i - track->lane_count));
        double width = MIN(pen_measure(pen, name.text, 0), area.x - 8 - INDENT);
        pen_write_within(pen, area.x - 8 - width, area.y + area.height / 2, width, name.text, TEXT_LEFT,
                         pen->theme->faint_text);
    }
}

static void paint_swatch(struct pen *pen, struct area area, int toggle)
{
    const struct theme *theme = pen->theme;
    struct area line = {area.x, area.y + area.height / 2 - 1, area.width, 2};
    if (toggle < CATEGORY_COUNT)
        pen_fill(pen, area, palette_colour(theme, palette_first_paint(toggle)), 1);
    else if (toggle == TOGGLE_WAITS)
        pen_hatch(pen, area, CATEGORY_OTHER_MPI);
    else if (toggle == TOGGLE_COUNTERS)
        pen_fill(pen, area, theme->accent, 0.35);
    else
        pen_fill(pen, line,
                 toggle == TOGGLE_CRITICAL_PATH ? theme->critical
                 : toggle == TOGGLE_COLLECTIVES ? palette_colour(theme, CATEGORY_COLLECTIVE)
                                                : theme->arrow,
                 1);
    if (toggle == TOGGLE_TRANSFERS)
        pen_fill(pen, (struct area){line.x + 5, line.y, 4, 2}, theme->panel, 1);
}

static void paint_legend(struct scene *scene, struct pen *pen)
{
    const struct theme *theme = pen->theme;
    struct area legend = scene->layout.legend;
    unsigned toggles = toggles_of(scene->view.loaded->store);
    double y = legend.y + 4, x = INDENT, middle = LEGEND_LINE_HEIGHT / 2.0;
    pen_fill(pen, legend, theme->panel, 1);
    pen_fill(pen, (struct area){0, legend.y, legend.width, 1}, theme->rule, 1);
    pen_fill(pen, (struct area){x, y + 5, 14, 12}, theme->lane, 1);
    x += 34 + pen_write(pen, x + 19, y + middle, "Computing", TEXT_LEFT, theme->text);
    for (int toggle = 0; toggle < TOGGLE_COUNT; toggle++) {
        if (!(toggles >> toggle & 1))
            continue;
        double width = 19 + pen_measure(pen, toggle_name(toggle), 0);
        if (x + width > legend.width) {
            x = INDENT;
            y += LEGEND_LINE_HEIGHT;
        }
        scene->legend_items[toggle] = (struct area){x, y, width, LEGEND_LINE_HEIGHT};
        paint_swatch(pen, (struct area){x, y + 5, 14, 12}, toggle);
        pen_write(pen, x + 19, y + middle, toggle_name(toggle), TEXT_LEFT, theme->text);
        if (!view_shows(&scene->view, toggle))
            pen_fill(pen, scene->legend_items[toggle], theme->panel, 0.65);
        x += width + 15;
    }
    const char *note = "arrows are thinned";
    if ((scene->thinned || scene->dense) && x + pen_measure(pen, note, 0) < legend.width - INDENT)
        pen_write(pen, legend.width - INDENT, y + middle, note, TEXT_RIGHT, theme->faint_text);
}

void paint_frame(struct scene *scene, struct pen *pen)
{
    struct area lanes = scene->layout.lanes;
    pen_clip(pen, (struct area){0, lanes.y, scene->view.width, lanes.height});
    for (int i = 0; i < scene->band_count; i++)
        paint_names(scene, pen, &scene->bands[i]);
    cairo_restore(pen->cairo);
    paint_strip(scene, pen);
    paint_axis(scene, pen);
    paint_legend(scene, pen);
}
