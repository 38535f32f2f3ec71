/* What a picture of the timeline shows, and where its parts lie. It reads nothing from the file. */
#pragma once

#include "viewer-gtk/data/target.h"
#include "viewer-gtk/draw/pen.h"

/* What the legend switches: the categories, and then these. */
enum toggle {
    TOGGLE_WAITS = CATEGORY_COUNT,
    TOGGLE_MESSAGES,
    TOGGLE_COLLECTIVES,
    TOGGLE_TRANSFERS,
    TOGGLE_CRITICAL_PATH,
    TOGGLE_COUNTERS,
    TOGGLE_COUNT
};

const char *toggle_name(int toggle);

/* The bits of those that the file has anything for. */
unsigned toggles_of(const struct store *store);

struct view {
    struct loaded *loaded;
    int64_t from, to;
    int width, height;
    double scroll;   /* pixels of the lanes that lie above the picture */
    int lane_height; /* of an MPI lane; 0 to fill the picture */
    unsigned hidden; /* bits, by toggle */
    bool dark;
    struct target highlight;
};

#define VIEW_LEAST_SPAN 10
#define LEAST_LANE_HEIGHT 4
#define MOST_LANE_HEIGHT 96

/* Of the whole chosen part of the run. */
struct view view_new(struct loaded *loaded, int width, int height);

/* Keeps the interval's length if it can, and moves it into the chosen part of the run. */
void view_set_interval(struct view *view, int64_t from, int64_t to);
struct scope view_scope(const struct view *view);

static inline bool view_shows(const struct view *view, int toggle)
{
    return !(view->hidden >> toggle & 1);
}

#define NODE_HEADING_HEIGHT 20
#define LEGEND_LINE_HEIGHT 22

struct layout {
    struct area strip, axis, lanes, legend;
    int lane_height, minor_height, counter_height, gap;
    int counters;
    double *tops; /* of each track, in the picture */
    double total_height, scroll;
    struct rows drawn; /* the tracks in sight */
    double pixels_per_nanosecond;
};

struct layout layout_new(const struct view *view);
void layout_clear(struct layout *layout);
typedef struct layout Layout;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

/* The height of a picture that shows every lane. */
int layout_natural_height(const struct view *view);

/* Lanes from the track's lane_count on are its counters'. */
struct area layout_lane(const struct layout *layout, const struct view *view, int track, int lane);

/* The lane after this one, whose area is given. */
struct area layout_next_lane(const struct layout *layout, const struct track *track, int lane,
                             struct area area);
double layout_track_height(const struct layout *layout, const struct track *track);
bool layout_starts_node(const struct loaded *loaded, int track);

static inline double layout_x(const struct layout *layout, const struct view *view, int64_t time)
{
    return layout->lanes.x + (double)(time - view->from) * layout->pixels_per_nanosecond;
}

static inline int64_t layout_time(const struct layout *layout, const struct view *view, double x)
{
    return view->from + (int64_t)((x - layout->lanes.x) / layout->pixels_per_nanosecond);
}
