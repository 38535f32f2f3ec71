#include "viewer-gtk/draw/layout.h"

#include <math.h>
#include <string.h>

#define GUTTER_WIDTH 136
#define MARGIN 12
#define STRIP_HEIGHT 30
#define AXIS_HEIGHT 30
#define LEAST_FITTED_HEIGHT 12
#define MOST_FITTED_HEIGHT 56
#define NATURAL_HEIGHT 36
#define NATURAL_LANES_HEIGHT 600 /* of all MPI lanes together */
#define MOST_COUNTERS 8

const char *toggle_name(int toggle)
{
    static const char *const names[] = {"Waiting",   "Messages",      "Collective links",
                                        "Transfers", "Critical path", "Counters"};
    return toggle < CATEGORY_COUNT ? category_names[toggle] : names[toggle - CATEGORY_COUNT];
}

unsigned toggles_of(const struct store *store)
{
    static const enum matched_table tables[] = {
        MATCHED_WAIT,     MATCHED_MESSAGE,          MATCHED_COLLECTIVE,
        MATCHED_TRANSFER, MATCHED_CRITICAL_SEGMENT, MATCHED_COUNTER_VALUE};
    unsigned toggles = 0;
    for (int32_t i = 0; i < store->function_count; i++)
        toggles |= 1U << store->functions[i].category;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        toggles |= (unsigned)(store->counts[tables[i]] > 0) << (CATEGORY_COUNT + i);
    return toggles;
}

struct view view_new(struct loaded *loaded, int width, int height)
{
    return (struct view){.loaded = loaded,
                         .from = loaded->begin,
                         .to = loaded->end,
                         .width = width,
                         .height = height,
                         .hidden = 1U << TOGGLE_CRITICAL_PATH,
                         .highlight = NO_TARGET};
}

void view_set_interval(struct view *view, int64_t from, int64_t to)
{
    const struct loaded *loaded = view->loaded;
    int64_t span = MIN(MAX(to - from, VIEW_LEAST_SPAN), loaded->end - loaded->begin);
    view->from = CLAMP(from + (to - from - span) / 2, loaded->begin, loaded->end - span);
    view->to = view->from + span;
}

struct scope view_scope(const struct view *view)
{
    unsigned links = (view_shows(view, TOGGLE_MESSAGES) ? 0 : (1U << LINK_COLLECTIVE) - 1) |
                     (unsigned)!view_shows(view, TOGGLE_COLLECTIVES) << LINK_COLLECTIVE |
                     (unsigned)!view_shows(view, TOGGLE_TRANSFERS) << LINK_TRANSFER;
    /* The last instant of the run belongs to it. */
    return (struct scope){view->loaded, view->from, view->to + (view->to == view->loaded->end),
                          view->hidden & ((1U << CATEGORY_COUNT) - 1), links};
}

/* By a generous guess at the letters' width, so that a layout needs no fonts. */
static int legend_lines(const struct view *view)
{
    unsigned toggles = toggles_of(view->loaded->store);
    int lines = 1;
    size_t x = 120;
    for (int toggle = 0; toggle < TOGGLE_COUNT; toggle++) {
        size_t width = toggles >> toggle & 1 ? 38 + 7 * strlen(toggle_name(toggle)) : 0;
        x += width;
        if ((int)x > view->width - MARGIN) {
            lines++;
            x = width;
        }
    }
    return lines;
}

static void set_lane_height(struct layout *layout, int height)
{
    layout->lane_height = height;
    layout->minor_height = MIN(height, CLAMP(height * 2 / 3, 15, 22));
    layout->counter_height = CLAMP(height, 18, 30);
    layout->gap = height < 20 ? height / 3 : height * 3 / 5;
}

static int height_of_lane(const struct layout *layout, const struct track *track, int lane)
{
    if (lane >= track->lane_count)
        return layout->counter_height;
    return track->lanes[lane].layer == OVERVIEW_MPI && track->lanes[lane].depth == 0 ? layout->lane_height
                                                                                     : layout->minor_height;
}

struct area layout_next_lane(const struct layout *layout, const struct track *track, int lane,
                             struct area area)
{
    bool apart = lane + 1 >= track->lane_count || track->lanes[lane + 1].thread != track->lanes[lane].thread;
    return (struct area){area.x,
                         area.y + area.height +
                             (!apart                     ? 1
                              : layout->lane_height < 20 ? 2
                                                         : 4),
                         area.width, height_of_lane(layout, track, lane + 1)};
}

static struct area lane_from(const struct layout *layout, const struct track *track, double top, int lane)
{
    struct area area = {layout->lanes.x, top, layout->lanes.width, height_of_lane(layout, track, 0)};
    for (int before = 0; before < lane; before++)
        area = layout_next_lane(layout, track, before, area);
    return area;
}

struct area layout_lane(const struct layout *layout, const struct view *view, int track, int lane)
{
    return lane_from(layout, &view->loaded->tracks[track], layout->tops[track], lane);
}

double layout_track_height(const struct layout *layout, const struct track *track)
{
    struct area last = lane_from(layout, track, 0, track->lane_count + layout->counters - 1);
    return last.y + last.height;
}

bool layout_starts_node(const struct loaded *loaded, int track)
{
    return track == 0 || loaded->tracks[track].row->node != loaded->tracks[track - 1].row->node;
}

static void stack_tracks(struct layout *layout, const struct loaded *loaded, int lane_height)
{
    set_lane_height(layout, lane_height);
    for (int i = 0; i < loaded->track_count; i++)
        if (loaded->tracks[i].lane_count > 1)
            layout->gap = MAX(layout->gap, MIN(lane_height, 14));
    double y = 0;
    for (int i = 0; i < loaded->track_count; i++) {
        layout->tops[i] = y += layout_starts_node(loaded, i) ? NODE_HEADING_HEIGHT + 4 : 0;
        y += layout_track_height(layout, &loaded->tracks[i]) + layout->gap;
    }
    layout->total_height = y;
}

static void fit_tracks(struct layout *layout, const struct loaded *loaded)
{
    int height =
        (int)CLAMP(layout->lanes.height / loaded->track_count, LEAST_FITTED_HEIGHT, MOST_FITTED_HEIGHT);
    do
        stack_tracks(layout, loaded, height);
    while (layout->total_height > layout->lanes.height && height-- > LEAST_FITTED_HEIGHT);
}

struct layout layout_new(const struct view *view)
{
    const struct loaded *loaded = view->loaded;
    double width = MAX(view->width - GUTTER_WIDTH - MARGIN, 1),
           legend = legend_lines(view) * LEGEND_LINE_HEIGHT + 8;
    struct layout layout = {.strip = {GUTTER_WIDTH, 8, width, STRIP_HEIGHT},
                            .axis = {GUTTER_WIDTH, 8 + STRIP_HEIGHT, width, AXIS_HEIGHT},
                            .legend = {0, view->height - legend, view->width, legend},
                            .tops = g_new(double, loaded->track_count),
                            .pixels_per_nanosecond = width / (double)(view->to - view->from)};
    double top = layout.axis.y + AXIS_HEIGHT;
    layout.lanes = (struct area){GUTTER_WIDTH, top, width, MAX(layout.legend.y - top, 1)};
    if (view_shows(view, TOGGLE_COUNTERS) && loaded->store->counts[MATCHED_COUNTER_VALUE])
        layout.counters = (int)MIN(loaded->store->counts[MATCHED_COUNTER], MOST_COUNTERS);
    if (view->lane_height)
        stack_tracks(&layout, loaded, view->lane_height);
    else
        fit_tracks(&layout, loaded);
    layout.scroll = round(CLAMP(view->scroll, 0, MAX(layout.total_height - layout.lanes.height, 0)));
    for (int i = 0; i < loaded->track_count; i++) {
        layout.tops[i] += top - layout.scroll;
        layout.drawn.first = layout.tops[i] <= top ? i : layout.drawn.first;
        layout.drawn.last =
            layout.tops[i] - NODE_HEADING_HEIGHT < layout.legend.y || i == 0 ? i + 1 : layout.drawn.last;
    }
    return layout;
}

void layout_clear(struct layout *layout)
{
    g_clear_pointer(&layout->tops, g_free);
}

int layout_natural_height(const struct view *view)
{
    struct view tall = *view;
    tall.height = 1000;
    int64_t threads = 0;
    for (int i = 0; i < view->loaded->track_count; i++)
        threads += MAX(view->loaded->tracks[i].row->threads, 1);
    if (!tall.lane_height)
        tall.lane_height =
            (int)CLAMP(NATURAL_LANES_HEIGHT / MAX(threads, 1), LEAST_FITTED_HEIGHT, NATURAL_HEIGHT);
    g_auto(Layout) layout = layout_new(&tall);
    return (int)MIN(tall.height - layout.lanes.height + layout.total_height, INT_MAX);
}
