/* Finds a call or a message off the UI thread, loads its ranks if need be, and then highlights and describes
 * it. */
#pragma once

#include "viewer-gtk/draw/scene.h"
#include "viewer-gtk/ui/window.h"

struct errand *navigate_new(void);

/* What is at a point of the picture. */
void navigate_pick(struct window *window, struct scene *scene, double x, double y);

/* With `fit` it always zooms to the target; without, only if it could not be seen. */
void navigate_to(struct window *window, struct target target, bool fit);

/* From the highlighted call, or else from the edge of the picture, and round the end of the run. */
void navigate_find(struct window *window, const char *name, bool backwards);
