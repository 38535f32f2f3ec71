/* Visits an interval of a rank through its pyramid: as summaries where the visitor is content with them, and
 * as events elsewhere. */
#pragma once

#include "viewer-gtk/data/loaded.h"

struct bin {
    int level;     /* -1 for a rank without events */
    int64_t index; /* within the level */
    struct matched_view_bin row;
};

/* Otherwise it is a leaf whose events must be read. */
static inline bool bin_has_shares(const struct bin *bin)
{
    return bin->level != 0 || bin->row.share_count > 0;
}

/* One thread's access to one track. */
struct walker {
    const struct loaded *loaded;
    const struct track *track;
    struct cursor bins, shares, open_calls, events;
    struct overview_stacks *stacks;
};

struct walker walker_new(const struct loaded *loaded, const struct track *track);
void walker_clear(struct walker *walker);
typedef struct walker Walker;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walker, walker_clear)

struct bin walker_top(struct walker *walker);
struct bin walker_bin(struct walker *walker, int level, int64_t index);

/* Their indexes in the level below. */
struct rows walker_children(const struct walker *walker, const struct bin *bin);

/* Its rows of /events. */
struct rows walker_events(const struct walker *walker, const struct bin *bin);

/* Those of the leaves that meet an interval. It reads no events. */
int64_t walker_count_events(struct walker *walker, int64_t from, int64_t to);

/* The row of the rank's first event that starts at `time` or later. */
int64_t walker_event_at(struct walker *walker, int64_t time);

/* An event of the rank, with its depth. */
struct matched_view_call walker_call(struct walker *walker, int64_t event);

struct visitor {
    int64_t from, to;
    /* Sees each bin that meets the interval, from the top. True if it has dealt with it; NULL is never. */
    bool (*summarise)(struct visitor *visitor, struct walker *walker, const struct bin *bin);
    /* Sees the calls that are open in a leaf that was not summarised: a long call, once in each leaf. */
    void (*call)(struct visitor *visitor, const struct bin *leaf, const struct matched_view_call *call,
                 bool starts_here);
};

void walker_walk(struct walker *walker, struct visitor *visitor);
void walker_visit_leaf(struct walker *walker, const struct bin *leaf, struct visitor *visitor);

uint32_t walk_event_columns(void);

static inline struct rows track_events(const struct track *track)
{
    return (struct rows){track->row->first_event, track->row->first_event + track->row->event_count};
}

static inline struct rows track_messages(const struct track *track)
{
    return (struct rows){track->row->first_message, track->row->first_message + track->row->message_count};
}
