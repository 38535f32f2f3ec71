/* The chosen ranks of a file, and their lanes. It holds no events, and never changes, so threads share it. */
#pragma once

#include <gio/gio.h>

#include "viewer-gtk/data/choice.h"

struct lane {
    int32_t thread;
    enum overview_layer layer;
    int depth;
    const char *device; /* the name of the queue that the thread stands for, or NULL */
};

/* A loaded rank. */
struct track {
    int32_t rank;
    enum pace pace;
    const struct matched_rank *row;
    int64_t first_bin;
    struct overview_shape shape;
    struct lane *lanes; /* at least one */
    int lane_count;
};

struct loaded {
    struct store *store;
    struct choice *choice;
    struct track *tracks; /* by node, then rank */
    int track_count;
    int32_t *track_of_rank; /* -1 if it is not loaded */
    int64_t begin, end;     /* the chosen part of the run */
    /* Made in memory, for these ranks, if the file lacks them. Otherwise the pointers are NULL. */
    struct overview *pyramid;
    struct column *arrivals;
};

typedef struct loaded Loaded;
struct loaded *loaded_new(struct store *store, const struct choice *choice, GCancellable *cancel,
                          GError **error);
struct loaded *loaded_ref(struct loaded *loaded);
void loaded_unref(struct loaded *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loaded, loaded_unref)

/* NULL if the rank is not loaded. */
const struct track *loaded_track(const struct loaded *loaded, int32_t rank);

/* The lane that shows these events, or -1. */
int loaded_lane(const struct loaded *loaded, const struct track *track, int32_t thread, int32_t function,
                int depth);

/* The lane that a thread's messages start from. */
int track_mpi_lane(const struct track *track, int32_t thread);

/* An interval of the loaded ranks, less what the legend hides. */
struct scope {
    struct loaded *loaded;
    int64_t from, to;
    unsigned hidden_categories, hidden_links;
};

static inline bool scope_shows(const struct scope *scope, int32_t function)
{
    const GByteArray *ignored = scope->loaded->choice->ignored;
    return !(scope->hidden_categories >> scope->loaded->store->functions[function].category & 1) &&
           !((guint)function < ignored->len && ignored->data[function]);
}

static inline bool scope_shows_link(const struct scope *scope, int type)
{
    return !((scope->hidden_links | scope->loaded->choice->ignored_links) >> CLAMP(type, 0, LINK_TYPES) & 1);
}

/* A time as typed: "1.5ms" from the start of the run, or "40%" of it. */
bool loaded_parse_time(const struct loaded *loaded, const char *text, int64_t *time, GError **error);
