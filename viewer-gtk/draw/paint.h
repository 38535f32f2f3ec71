/* Paints a scene with cairo: the same code for the window, PNG, SVG and PDF. */
#pragma once

#include "viewer-gtk/draw/scene.h"

void paint_scene(struct scene *scene, cairo_t *cairo);

/* The parts around the lanes: the overview strip, the time axis, the names and the legend. */
void paint_frame(struct scene *scene, struct pen *pen);

/* Arrows, and the links between the members of collectives. */
void paint_links(const struct scene *scene, struct pen *pen);

/* The ticks of the time axis are the multiples of this. */
int64_t paint_tick_step(const struct scene *scene);
