/* The cost of one message, in whole nanoseconds, from a profile and the what-ifs that change it.
 * docs/estimator.md states the equations. */
#pragma once

#include "collect/format/hash.h"
#include "estimator/network/profile.h"

#define COST_CACHE_BITS 8

struct network {
    const struct profile *profile;
    double added_latency;    /* on every message between two ranks */
    double bandwidth_factor; /* on the links and on injection */
    bool parallel_progress;
};

struct cost {
    int64_t bytes;
    int64_t latency, transfer; /* the message ends their sum after it starts */
    int64_t send, receive;     /* the cores' time */
    int64_t wake_up;           /* the part of `receive` that the messages of one call share */
    int64_t acknowledgement;   /* added to `receive`, for a second message that comes unanswered */
    int64_t request;           /* the sender's time to ask for a rendezvous */
    int64_t handshake;         /* one way */
    bool rendezvous;
    bool push;      /* a rendezvous needs the sender to make progress */
    bool pull;      /* its sender waits to hear that the receiver has it all */
    bool uses_port; /* a rank's transfers go out one after another */
};

struct costs {
    struct network network;
    int64_t added_latency, connection;
    int64_t call, test, poll; /* the whole time of each */
    int64_t always_eager;     /* the lower of the two eager limits */
    double injection;         /* of a node; infinite if it is no limit */
    struct cost cache[LINK_KINDS][1 << COST_CACHE_BITS];
};

void costs_init(struct costs *costs, const struct network *network);
struct cost costs_compute(const struct costs *costs, enum link_kind kind, int64_t bytes);

/* Ends all processes if a time is so long that sums of it could overflow. */
int64_t cost_round(double nanoseconds);

/* Valid until the next call. */
static inline const struct cost *costs_find(struct costs *costs, enum link_kind link, int64_t bytes)
{
    struct cost *cost = &costs->cache[link][(uint64_t)bytes * HASH_MULTIPLIER >> (64 - COST_CACHE_BITS)];
    if (G_UNLIKELY(cost->bytes != bytes))
        *cost = costs_compute(costs, link, bytes);
    return cost;
}
