/* The pyramid that summarises a rank's events for a viewer. A bin of level 0 is OVERVIEW_LEAF events, a bin
 * above is OVERVIEW_FAN bins, and the top level is one bin. Bins follow the events and not the clock, so a
 * burst is resolved as well as a steady run, and the size is linear in the events. The bins and their
 * open calls are the *index*; the shares and counters, which make it a pyramid, may be left out. */
#pragma once

#include "analyses/support/column.h"
#include "collect/format/matched.h"

#define OVERVIEW_LEAF 256
#define OVERVIEW_FAN 4
#define OVERVIEW_MAX_LEVELS 30
#define OVERVIEW_MAX_DEPTH 32 /* a deeper event has this depth, and its time counts only in its first bin */

/* In the order of their lanes. */
enum overview_layer {
    OVERVIEW_USER,
    OVERVIEW_OPENMP,
    OVERVIEW_MPI,
    OVERVIEW_TRACER,
    OVERVIEW_TRANSPORT,
    OVERVIEW_GPU,
    OVERVIEW_LAYERS
};

enum overview_layer overview_layer_named(const char *name);

/* Where the levels lie among a rank's bins. */
struct overview_shape {
    int levels; /* 0 without events */
    int64_t first[OVERVIEW_MAX_LEVELS + 1];
};

struct overview_shape overview_shape(int64_t events);

static inline int64_t overview_bin_count(int64_t events)
{
    struct overview_shape shape = overview_shape(events);
    return shape.first[shape.levels];
}

/* Gives each event of a leaf the lowest depth that is free at its start. */
struct overview_stacks;

/* `layers` is by function, and must outlive the stacks. */
struct overview_stacks *overview_stacks_new(const uint8_t *layers, size_t functions);
void overview_stacks_free(struct overview_stacks *stacks);
void overview_stacks_clear(struct overview_stacks *stacks);
void overview_stacks_reopen(struct overview_stacks *stacks, const struct matched_view_call *call);
struct matched_view_call overview_stacks_enter(struct overview_stacks *stacks,
                                               const struct matched_event *event, int64_t row);

/* What a call adds to the interval [from, to). */
static inline struct matched_view_share overview_clip(const struct matched_view_call *call, int64_t from,
                                                      int64_t to)
{
    int64_t start = MAX(call->start, from), time = MAX(MIN(call->start + call->duration, to) - start, 0);
    return (struct matched_view_share){.function = call->function,
                                       .site = call->site,
                                       .thread = call->thread,
                                       .depth = call->depth,
                                       .time = time,
                                       .wait = CLAMP(call->start + call->wait - start, 0, time)};
}

/* The rows of the tables of matched_view.h, for the ranks added so far. */
struct overview {
    struct column bins, shares, open_calls, counters;
    struct matched_view_bin *leaves; /* of the rank in progress, as are the next two */
    int64_t first_event, event_count;
};

enum overview_extent { OVERVIEW_INDEX, OVERVIEW_PYRAMID };

struct overview *overview_new(enum overview_extent extent, const uint8_t *layers, size_t functions,
                              size_t counters);
void overview_free(struct overview *overview);

/* For each rank: begin, add its leaves in order, then its messages and counters in any order, and end.
 * `event` is a row of /events, and one outside the rank is ignored. */
void overview_begin_rank(struct overview *overview, int64_t first_event, int64_t event_count);
/* The rank's next OVERVIEW_LEAF events and the one after them, as far as it has any. */
void overview_add_leaf(struct overview *overview, const struct matched_event *events);
void overview_add_counter(struct overview *overview, const struct matched_counter_value *value);
void overview_end_rank(struct overview *overview);

/* NULL for an event of another rank. */
static inline struct matched_view_bin *overview_leaf_of(const struct overview *overview, int64_t event)
{
    uint64_t offset = (uint64_t)(event - overview->first_event);
    return offset < (uint64_t)overview->event_count ? &overview->leaves[offset / OVERVIEW_LEAF] : NULL;
}

static inline void overview_add_sent(struct overview *overview, int64_t event, int64_t arrival)
{
    struct matched_view_bin *leaf = overview_leaf_of(overview, event);
    if (leaf)
        leaf->latest_arrival = MAX(leaf->latest_arrival, arrival);
}

static inline void overview_add_received(struct overview *overview, int64_t event, int64_t send)
{
    struct matched_view_bin *leaf = overview_leaf_of(overview, event);
    if (leaf)
        leaf->earliest_send = MIN(leaf->earliest_send, send);
}
