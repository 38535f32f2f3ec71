/* Finds the per-rank files of one run among all those in a folder. The three steps are apart so that pmat
 * can share out the headers among its processes; run_find does them all. */
#pragma once

#include <glib.h>

#include "collect/format/schema.h"

/* The paths of all ranks' files and journals under this mask, sorted. Having none is an error. */
GPtrArray *run_list(const char *folder, const char *mask, GError **error);

/* A damaged file that a later run has moved aside is no error. It gives zeros, which run_choose passes over.
 */
bool run_read_header(const char *path, struct trace_header *header, GError **error);

struct run {
    int32_t size;                 /* of the world */
    char **paths;                 /* by rank; NULL if its file is missing */
    struct trace_header *headers; /* by rank; zeros if its file is missing */
    int32_t missing;
    char *note; /* names this run and the others, or is NULL if the folder holds only one */
};

/* Groups the files into runs, and takes number `which`, counted back from the newest, which is 0. */
struct run *run_choose(const GPtrArray *paths, const struct trace_header *headers, int which, GError **error);

struct run *run_from_paths(const GPtrArray *paths, int which, GError **error); /* the last two steps */
struct run *run_find(const char *folder, const char *mask, int which, GError **error);
void run_free(struct run *run);

/* Whether it is MPI_Init, MPI_Finalize or the like, which have no share in the wall time. */
bool function_bounds_run(const char *name);

/* The GOptionEntry that sets `which`. */
#define RUN_OPTION(which) \
    { \
        "run", 0, 0, G_OPTION_ARG_INT, which, \
            "Take an earlier run in the folder: 0 is the newest, 1 the one before", "N" \
    }

typedef struct run Run;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)
