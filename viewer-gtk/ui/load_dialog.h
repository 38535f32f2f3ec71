/* The dialog that chooses the ranks to load, and what to ignore. */
#pragma once

#include "viewer-gtk/ui/window.h"

/* It starts from the choice that is loaded. */
void load_dialog_show(struct window *window, const struct loaded *loaded);
