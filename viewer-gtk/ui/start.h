/* What the command line asks for, and the export that needs no window. */
#pragma once

#include "analyses/support/tool.h"
#include "viewer-gtk/draw/layout.h"

struct start {
    struct choice_flags choice;
    char *from, *to, *table;
    int width, height;
    gboolean dark, critical_path;
};

/* Applies --from, --to and --critical-path. */
bool start_apply(const struct start *start, struct view *view, GError **error);

bool start_export(const struct tool_options *options, const struct start *start, const char *target,
                  GError **error);
