/* The sortable table below the timeline, with its chart. It shows one kind of sheet at a time. */
#pragma once

#include "viewer-gtk/data/sheet.h"
#include "viewer-gtk/ui/window.h"

struct pane *pane_new(struct window *window);
void pane_show(struct pane *pane, const struct sheet_kind *kind);
const struct sheet_kind *pane_kind(const struct pane *pane);

/* By the column that many further right, or with 0 in the opposite order. GTK's headings take no keys. */
void pane_sort(struct pane *pane, int columns);

/* Brings it up to date once the timeline has been still for a moment, so that it never slows a gesture.
 * Newly loaded ranks do not wait. */
void pane_follow(struct pane *pane);
void pane_hold(struct pane *pane);
