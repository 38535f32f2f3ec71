/* The one replay engine. Each rank plays a tape of operations, which a client writes a window at a time.
 * Operations meet at gates: a wait passes once its gate has had all its posts. The clocks are the same for
 * any number of processes. Ranks so tightly coupled that each step would take an exchange are played on
 * process 0. */
#pragma once

#include "analyses/trace.h"

enum replay_kind {
    REPLAY_ADVANCE, /* only moves the clock */
    REPLAY_POST,    /* the gate's time becomes at least the clock plus `delay` */
    REPLAY_WAIT,    /* the clock becomes at least the gate's time plus `delay` */
    REPLAY_SKIP,    /* counts as a wait, so that the gate can be forgotten, but does not wait */
    /* A post through the rank's port, which takes one at a time: it starts when the port is free, and holds
     * it for `work`. The rank's clock goes on. */
    REPLAY_SEND,
    /* Waits for a gate without moving the clock. The job can begin `delay` after the gate's time, and takes
     * `advance`. Its clock is the gate's time. */
    REPLAY_JOB,
    REPLAY_SERVE, /* does the `work` jobs just before it, in the order in which they can begin */
};

struct replay_op {
    int64_t advance; /* is first added to the clock, which starts at 0 */
    int64_t delay;
    uint64_t gate;      /* any key; see replay_gate */
    uint32_t home : 24; /* a rank, the same in all operations on the gate; best the one that waits */
    uint32_t kind : 8;  /* a replay_kind */
    union {
        struct {
            /* Of a wait: how many of each the gate gets in all, after which it is forgotten. A wait with
             * `waits` of 0 only looks, and is not counted. */
            uint32_t posts, waits;
        };
        int64_t work;
    };
    uint32_t note; /* the client's own */
};

struct replay_client {
    void *context;
    /* Puts all of this process's ranks at the start of their tapes. It is called again if the engine starts
     * over, and must then forget all that `take` was given. */
    void (*rewind)(void *context);
    /* Appends about `wanted` operations to the empty tape, and none only if the rank has ended. */
    void (*fill)(void *context, struct rank_trace *rank, struct column *tape, size_t wanted);
    /* Gets that window back before the next is asked for, with the clock after each operation. */
    void (*take)(void *context, struct rank_trace *rank, const struct replay_op *ops, const int64_t *clocks,
                 size_t count);
    bool absolute; /* `advance` is instead a time that the clock is first raised to */
    bool stops;    /* at a deadlock; otherwise the earliest of the waiting ranks goes on without its gate */
};

struct replay_result {
    int64_t deadlocks;
    int32_t rank;  /* the earliest of those that waited in the first deadlock */
    uint32_t note; /* of its operation */
};

struct replay_result replay_run(const struct trace *trace, const struct replay_client *client);

/* A key from a family of gates below 16, such as "data" or "receive posted", and a rank's row. */
static inline uint64_t replay_gate(unsigned family, int32_t rank, uint32_t index)
{
    return (uint64_t)family << 60 | (uint64_t)rank << 32 | index;
}

static inline struct replay_op *replay_add(struct column *tape, enum replay_kind kind, int64_t advance,
                                           uint64_t gate, int32_t home, uint32_t note)
{
    struct replay_op *op = COLUMN_ADD(tape, struct replay_op);
    *op = (struct replay_op){advance, 0, gate, (uint32_t)home, kind, {{1, 1}}, note};
    return op;
}
