/* The pyramid that summarises a rank's events for a viewer. A bin of level 0 is OVERVIEW_LEAF events, a bin
 * above is OVERVIEW_FAN bins, and the top level is one bin. Bins follow the events and not the clock, so a
 * burst is resolved as well as a steady run, and the size is linear in the events. The bins and their
 * open calls are the *index*; the shares and counters, which make it a pyramid, may be left out. */
#pragma once

#include "analyses/support/column.h"
#include "collect/format/matched.h"

#define OVERVIEW_LEAF 256
#define OVERVIEW_FAN 4
#define OVERVIEW_MOST_LEAF_SHARES \
    128 /* a leaf below the top with more has none, since its events are as quick to read */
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

/* How far the messages of a leaf's events reach. */
struct overview_reach {
    int64_t earliest_send, latest_arrival;
};

/* Appends to a column the reaches of a rank's leaves, which have no messages yet. */
struct overview_reach *overview_add_reaches(struct column *reaches, int64_t event_count);

/* `event` counts from the rank's first. */
static inline void overview_reach_sent(struct overview_reach *leaves, size_t event, int64_t arrival)
{
    struct overview_reach *leaf = &leaves[event / OVERVIEW_LEAF];
    leaf->latest_arrival = MAX(leaf->latest_arrival, arrival);
}

static inline void overview_reach_received(struct overview_reach *leaves, size_t event, int64_t send)
{
    struct overview_reach *leaf = &leaves[event / OVERVIEW_LEAF];
    leaf->earliest_send = MIN(leaf->earliest_send, send);
}

/* The rows of the tables of matched_view.h, for the ranks added so far. */
struct overview {
    struct column bins, shares, open_calls, counters;
};

enum overview_extent { OVERVIEW_INDEX, OVERVIEW_PYRAMID };

struct overview *overview_new(enum overview_extent extent, const uint8_t *layers, size_t functions,
                              size_t counters);
void overview_free(struct overview *overview);

/* For each rank: begin, add its leaves in order, then its counters in any order, and end. */
void overview_begin_rank(struct overview *overview, int64_t first_event, int64_t event_count);
/* The rank's next OVERVIEW_LEAF events and the one after them, as far as it has any. */
void overview_add_leaf(struct overview *overview, const struct matched_event *events,
                       struct overview_reach reach);
/* One of another rank's event is ignored. */
void overview_add_counter(struct overview *overview, const struct matched_counter_value *value);
void overview_end_rank(struct overview *overview);
