/* The regions file, which urpu writes, people edit and pet reads. A call site is written as text that the
 * per-rank files and the matched file both give: "MPI_Send at solver.c:88". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_REGIONS 4096 /* in one file */

enum region_kind {
    REGION_NAMED,   /* a user or Pcontrol region, or an instrumented function: `name` */
    REGION_STRETCH, /* the computation between a call at `from` and the next call, if that is at `to` */
    REGION_LOOP,    /* all from the first call at `from` to the last call at `to` */
};

struct region {
    enum region_kind kind;
    char *title, *name, *from, *to;
    char *comment; /* written, and not read */
    double speed_up;
    int line;
};

/* An empty array of struct region, which owns their strings. */
GArray *regions_new(void);
GArray *regions_read(const char *path, GError **error);
bool regions_write(const GArray *regions, const char *path, GError **error);

/* The caller frees these. Both are safe to print. */
char *regions_name_text(const char *name);
char *regions_site_text(const char *function, const char *file, int line, const char *module,
                        int64_t address);

/* The part of a site's text after its function. */
const char *regions_site_place(const char *site);

/* Whether `typed` is that site, or its place alone. */
bool regions_site_matches(const char *typed, const char *site);
