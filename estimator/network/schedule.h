/* The collective algorithms, as rounds in each of which a member sends at most one message and receives at
 * most one. Members are counted from the root. */
#pragma once

#include "estimator/network/profile.h"

enum shape {
    SHAPE_DOWN,     /* a binomial tree from the root, farthest child first */
    SHAPE_UP,       /* the same to the root */
    SHAPE_DOUBLING, /* exchanges at distances 1, 2, 4...; shifts, if the size is no power of two */
    SHAPE_PREFIX,   /* the same shifts, but not around the end */
    SHAPE_RING,
    SHAPE_PAIRWISE, /* shifts by 1, 2, 3... */
    SHAPE_FAN_OUT,  /* the root to each in turn */
    SHAPE_FAN_IN,
};

enum load {
    LOAD_ONE,     /* each message is one block */
    LOAD_GROWING, /* it holds the blocks of all the members that it stands for */
    LOAD_HALF,    /* half of all blocks, as in Bruck's all-to-all */
};

struct phase {
    enum shape shape;
    enum load load;
    bool reduces;
    int32_t size, rounds;
    int64_t block;
};

struct schedule {
    int count;
    struct phase phases[2];
};

/* One member's part in a round. A partner is -1 if there is none. */
struct turn {
    int32_t to, from;
    int64_t bytes; /* of either message */
};

/* `bytes` is the whole vector of a broadcast, reduction or scan, and otherwise one member's block. */
struct schedule schedule_of(const struct profile *profile, enum operation operation, int32_t size,
                            int64_t bytes);

int32_t phase_distance(const struct phase *phase, int32_t round);
struct turn phase_turn(const struct phase *phase, int32_t round, int32_t member);

static inline bool phase_exchanges(const struct phase *phase)
{
    return phase->shape == SHAPE_DOUBLING && (phase->size & (phase->size - 1)) == 0;
}

static inline bool phase_is_fan(const struct phase *phase)
{
    return phase->shape >= SHAPE_FAN_OUT;
}

/* Whether all members send in each round. */
static inline bool phase_is_symmetric(const struct phase *phase)
{
    return phase->shape >= SHAPE_DOUBLING && phase->shape <= SHAPE_PAIRWISE;
}
