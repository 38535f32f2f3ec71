/* Something to zoom to and highlight, and the ways to find one: under the pointer, or by a function's name.
 */
#pragma once

#include "viewer-gtk/data/loaded.h"

/* Rows are -1 where it has none. */
struct target {
    int64_t event, other_event, message;
    int32_t rank, other_rank;
    int64_t start, end;
    int64_t wait; /* a row of /waits, which stands for its longest call */
};

#define NO_TARGET ((struct target){-1, -1, -1, -1, -1, 0, 0, -1})

static inline struct target target_of_events(int64_t event, int64_t other_event)
{
    struct target target = NO_TARGET;
    target.event = event;
    target.other_event = other_event;
    return target;
}

static inline struct target target_of_message(int64_t message)
{
    struct target target = NO_TARGET;
    target.message = message;
    return target;
}

/* Fills in the events, ranks and times from what is given. `rank` stays -1 if nothing is. */
void target_complete(struct store *store, struct target *target, GCancellable *cancel);

/* The call of a lane nearest to `time`, within the scope. -1 if there is none. */
int64_t target_pick(const struct scope *scope, const struct track *track, int lane, int64_t time);

/* The next shown call, or the previous one, whose function's name holds `name` in any case, or is it if it is
 * in double quotes. The order is by start, then row; the search begins after `time` and `event`, and stays in
 * the scope. -1 if there is none. */
int64_t target_find(const struct scope *scope, const char *name, int64_t time, int64_t event, bool backwards);
