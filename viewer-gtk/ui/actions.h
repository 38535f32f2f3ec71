/* All that the menus, the toolbar and the keys can do. The keys are those that menus.ui shows. */
#pragma once

#include "viewer-gtk/ui/window.h"

void actions_add(struct window *window);

/* After a file is loaded: enables the actions, and makes their states and the Show menu agree with the view.
 */
void actions_update(struct window *window);

/* Hides or shows what an item of the legend stands for. */
void actions_flip_toggle(struct window *window, int toggle);
