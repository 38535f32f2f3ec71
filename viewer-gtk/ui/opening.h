/* Opens a file and loads ranks, off the UI thread. It explains a failure in a dialog, and offers to run mat
 * where there are only per-rank files. */
#pragma once

#include "viewer-gtk/ui/window.h"

struct errand *opening_new(void);

/* The matched file that the options name. Their strings must last. */
void opening_open(struct window *window, const struct tool_options *options);
void opening_open_path(struct window *window, const char *path);

/* Another choice from a file that is open. */
void opening_load(struct window *window, struct store *store, const struct choice *choice);
