/* The parts of a band that are plotted by column: the counters, and the critical path. */
#pragma once

#include "viewer-gtk/draw/scene.h"

#define KNOWN_PLACES 512

/* Where the events of a thread, function and depth go. */
struct place {
    int32_t thread, function;
    int depth;               /* plus 1, so that zeros are no place */
    struct scene_lane *lane; /* NULL unless it is shown and in sight */
};

/* The state of the walk that fills a band. */
struct filler {
    struct visitor visitor;
    const struct scene *scene;
    struct scope scope;
    const struct track *track;
    struct band *band; /* NULL for the overview strip, which has one fold for all */
    struct fold *strip;
    double scale, weight;
    double pixels_per_row,
        hurried_pixels_per_row; /* that a bin must have to be looked into; 0 for full detail */
    int64_t last_boxed;
    struct place places[KNOWN_PLACES]; /* those met lately, by hash */
};

static inline double column_of(const struct filler *filler, int64_t time)
{
    return (double)(time - filler->scope.from) * filler->scale;
}

void plot_bin_counters(struct filler *filler, const struct bin *bin);
void plot_leaf_counters(struct filler *filler, struct walker *walker, const struct bin *leaf);
void plot_critical_path(const struct filler *filler);
