/* One rank's tape while it is being written, and the protocols that put a message on it. Messages of the
 * program and those inside collectives both go through here. */
#pragma once

#include "analyses/parallel/replay.h"
#include "estimator/network/cost.h"
#include "estimator/network/schedule.h"
#include "estimator/timing/model.h"

enum gate_family { GATE_MESSAGE, GATE_COLLECTIVE, GATE_ROUND, GATE_PREFIX, GATE_NEIGHBOUR, GATE_EPOCH };

/* A time to note once the engine has played the tape: the clock after `ops` operations, plus `offset`. */
struct mark {
    int64_t *target;
    int64_t offset;
    size_t ops;
};

/* One way of the engine to wait: when a gate and `delay` allow, the core works for `work`. */
struct job {
    uint64_t gate;
    int32_t home;
    uint32_t posts, waits;
    int64_t delay, work;
    int64_t floor;  /* if not negative, the call also lasts until so long after the gate */
    int64_t *start; /* where to note the gate's time, or NULL */
};

/* A post that must wait for a call in which MPI makes progress. */
struct deferred {
    uint64_t gate;
    int32_t home;
    int64_t delay;
    int64_t port;   /* how long it takes the rank's port, or -1 */
    int64_t useful; /* the value of `elapsed` before which a mere poll finds nothing to do */
};

/* The schedule of the last collective, which the next one is likely to share. */
struct itinerary {
    int32_t size; /* 0 before the first */
    enum operation operation;
    int64_t bytes;
    struct schedule schedule;
    bool is_short; /* enough to be played message by message */
};

/* What all lanes of one replay share. */
struct passage {
    struct model *model;
    struct costs costs;
    struct tally locksteps;
    struct column jobs; /* of the call that is being written */
    int64_t wake_up;    /* which that call pays before them */
    struct itinerary itinerary;
};

struct lane {
    struct passage *passage;
    struct rank_trace *rank;
    const struct rank_model *model;
    struct column *tape;
    struct column marks, deferred;
    uint32_t event;
    int64_t advance; /* not yet on the tape */
    int64_t elapsed; /* all the advances so far: the least that the clock can be */
    int64_t clock;   /* at the end of the last window */
    uint32_t epoch, epoch_operations;
    int32_t
        unanswered; /* the sender of the last eager message, until it is answered or acknowledged; else -1 */

    /* For each send and receive; NULL unless nodes are shared. See sharing.h. */
    int64_t *starts;
    const int64_t *send_transfers, *receive_transfers;
};

/* Both of its ends must describe a message alike. */
struct message {
    uint64_t gate;
    int32_t sender, receiver;
    bool rendezvous;
    int64_t transfer, added_latency;
    const struct cost *cost;
    int64_t *start; /* where the sender notes when the transfer starts, or NULL */
};

static inline void lane_advance(struct lane *lane, int64_t time)
{
    lane->advance += time;
    lane->elapsed += time;
}

static inline struct replay_op *lane_add(struct lane *lane, enum replay_kind kind, uint64_t gate,
                                         int32_t home, int64_t delay)
{
    struct replay_op *op = replay_add(lane->tape, kind, lane->advance, gate, home, lane->event);
    op->delay = delay;
    lane->advance = 0;
    return op;
}

static inline void lane_mark(struct lane *lane, int64_t *target)
{
    *COLUMN_ADD(&lane->marks, struct mark) =
        (struct mark){target, lane->advance, COLUMN_COUNT(lane->tape, struct replay_op)};
}

/* The post is made at once under parallel progress. */
void lane_defer(struct lane *lane, struct deferred deferred);

/* Makes the deferred posts: all in a call that `waits`, and otherwise those that are useful by now. */
void lane_progress(struct lane *lane, bool waits);

static inline void lane_add_job(struct lane *lane, struct job job)
{
    *COLUMN_ADD(&lane->passage->jobs, struct job) = job;
}

/* Puts the jobs on the tape, to be served in the order in which they become ready. False if there were none.
 */
bool lane_serve(struct lane *lane);

void message_start_send(struct lane *lane, const struct message *message);
void message_start_receive(struct lane *lane, const struct message *message);

/* From the start of a rendezvous's transfer until its send is complete, if the sender's core is no limit. */
int64_t message_hold_time(const struct message *message);

/* These add jobs. */
void message_finish_send(struct lane *lane, const struct message *message);

/* `done` is how much of the receiver's work an earlier call has done. */
void message_finish_receive(struct lane *lane, const struct message *message, int64_t done);

/* A put or get, and the call that completes all of them so far. */
void lane_one_sided(struct lane *lane, const struct volume *volume);
bool lane_close_epoch(struct lane *lane);
