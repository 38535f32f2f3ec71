/* What the recorded calls say of the network that they ran on: sums by link, protocol and size, the same on
 * every process. All their fields are int64_t, so that they can be reduced as one array. */
#pragma once

#include "estimator/network/cost.h"
#include "estimator/timing/model.h"

#define SIZE_CLASSES 54 /* by the number of bits in the size */

#define LENGTH_CLASSES 32 /* by the number of bits in the time of one; the last takes all longer ones */

struct sums {
    int64_t count, time;
    int64_t handshakes; /* one-way trips around the transfers */
};

struct sample {
    struct sums lengths[LENGTH_CLASSES];
    int64_t count, time, handshakes; /* their sums, without the stalls */
    int64_t stall_length; /* the first class of stalls, or 0. It lasts through the next gathering. */
};

struct size_class {
    int64_t count, bytes;
    struct sample send;    /* eager calls that only send */
    struct sample flight;  /* from when both ends were ready to the end of the receive */
    struct sample held;    /* rendezvous sends that ended before their receive was waited for */
    struct sample late;    /* eager receives that began after their send */
    struct sample arrived; /* those that began after the profile says that it had arrived */
    struct sample age;     /* of any eager message, when its receive ended */
    struct sample round;   /* the rounds of collectives */
};

struct samples {
    struct size_class classes[LINK_KINDS][2][SIZE_CLASSES]; /* eager, and then rendezvous */
    struct sample confirmations[LINK_KINDS]; /* by how much rendezvous sends outlasted their receives */
    int64_t stalls;                          /* their time on all ranks */
    int64_t most_stalls;                     /* on one rank, by the stall_length of the gathering before */
    struct sample call;                      /* those that only post a receive */
    struct sample test, poll;                /* tests that completed no receive, and failed ones */
    struct sample connection;           /* the first operation of each rank, which is in no other sample */
    struct sample collective, creation; /* the time beyond what the profile gives their rounds */
};

static inline double sample_mean(const struct sample *sample)
{
    return (double)sample->time / (double)MAX(sample->count, 1);
}

/* For each part of this process, when the last rank that it depends on entered; -1 if it depends on none. */
void samples_find_readiness(const struct model *model, struct column *times);

/* `samples` is zeroed before the first. */
void samples_gather(struct samples *samples, const struct model *model, const struct column *readiness,
                    const struct profile *profile);
