/* Reads one rank's part of a scene. Bands are independent, so threads share them out. */
#pragma once

#include "viewer-gtk/draw/scene.h"

/* Places its lanes. Then two threads may fill it at once, one with each of the next two. */
void band_open(const struct scene *scene, struct band *band);
void band_fill_lanes(const struct scene *scene, struct band *band);
void band_fill_links(const struct scene *scene, struct band *band);
void band_clear(struct band *band);

/* The mean of the loaded ranks' MPI lanes, over all of the chosen run. */
cairo_surface_t *band_overview_strip(const struct scene *scene);
