/* Saves the timeline or a sheet, with no display. The file's suffix chooses the format, and an earlier file
 * is replaced only by a whole new one. */
#pragma once

#include "viewer-gtk/data/sheet.h"
#include "viewer-gtk/draw/layout.h"

#define EXPORT_MOST_PIXELS 16384 /* of a side */

/* The timeline as .png, .svg or .pdf if `kind` is NULL. Otherwise that sheet of the view's interval: its rows
 * as .csv, or its chart as a picture. `note`, which the caller frees, may say what did not fit. */
bool export_view(const struct view *view, const struct sheet_kind *kind, const char *path, char **note,
                 GError **error);
