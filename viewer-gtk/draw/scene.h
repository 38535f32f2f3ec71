/* All that one picture of the timeline holds, read from the file and placed. Its size follows the pixels, not
 * the events. Any thread may build one, and then any one thread at a time may paint it or look into it. */
#pragma once

#include "viewer-gtk/data/links.h"
#include "viewer-gtk/draw/fold.h"
#include "viewer-gtk/draw/layout.h"

/* A call that is drawn by itself. The edges are whole pixels, at most a few outside the lanes. */
struct box {
    int32_t function;
    float left, waited, right;
};

struct scene_lane {
    struct area area;
    bool in_sight, crowded;
    struct fold fold;
    cairo_surface_t *folded; /* NULL if all its calls are boxes */
    GArray *boxes, *slivers; /* the second become boxes unless the lane is crowded */
    float *rates;            /* of a counter's lane: by column, per second */
    double peak;
};

/* A rank's entry to a collective. */
struct member {
    int64_t instance;
    double x, y;
};

struct band {
    int track;
    struct scene_lane *lanes;
    int lane_count;
    GArray *links, *members;
    float *critical;    /* by column: its share on the critical path; or NULL */
    enum sample sample; /* of its links */
    bool coarse;        /* its lanes lack detail */
};

struct arrow {
    int64_t message; /* -1 for a transfer */
    double x0, y0, x1, y1;
    int32_t far_rank; /* the end that is not in sight, or -1 */
    bool from_far, highlighted;
};

struct scene {
    struct view view; /* holds a reference to its `loaded` */
    struct layout layout;
    uint8_t *paints;          /* by function, from -1 */
    struct patience patience; /* while it is being built */
    struct band *bands;
    int band_count;
    GArray *arrows, *members, *marks; /* the last are the areas of what is highlighted */
    cairo_surface_t *strip;
    bool thinned, dense;                    /* some arrows are left out; most are */
    bool coarse;                            /* patience ran out, and detail is missing */
    struct area legend_items[TOGGLE_COUNT]; /* set by painting */
};

/* Once patience is spent, it finishes from a bounded number of rows, however many ranks are in sight.
 * `earlier`, which may be NULL, saves making the overview strip again. */
struct scene *scene_new(const struct view *view, struct patience patience, const struct scene *earlier);
struct scene *scene_ref(struct scene *scene);
void scene_unref(struct scene *scene);
typedef struct scene Scene;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_unref)

/* What lies at a point of the picture. Each is -1 if there is none. */
struct spot {
    int track, lane;
    int64_t message;
    int toggle;
};

struct spot scene_spot(const struct scene *scene, double x, double y);

/* The message or call at a point; this reads the file. */
struct target scene_pick(const struct scene *scene, double x, double y);
