/* The work of pmat and mat: from the per-rank files to the matched file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct pipeline_options {
    const char *folder, *mask, *path; /* the last is that of the matched file */
    char **symbol_folders;
    int run;
    gboolean matching_only, compress;
};

bool pipeline_run(const struct pipeline_options *options, GError **error);
