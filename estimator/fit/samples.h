/* What the recorded calls say of the network that they ran on: sums by link, protocol and size, the same on
 * every process. All their fields are int64_t, so that they can be reduced as one array. */
#pragma once

#include "estimator/network/cost.h"
#include "estimator/timing/model.h"

#define SIZE_CLASSES 54 /* by the number of bits in the size */

#define LENGTH_CLASSES 32 /* by the number of bits in the time of one; the last takes all longer ones */

struct sums {
    int64_t count, time;
    int64_t handshakes; /* one-way trips before the transfers */
};

struct sample {
    struct sums lengths[LENGTH_CLASSES];
    int64_t count, time, handshakes; /* their sums, without the outliers */
};

struct size_class {
    int64_t count, bytes;
    struct sample send;    /* eager calls that only send */
    struct sample flight;  /* from when both ends were ready to the end of the receive */
    struct sample held;    /* rendezvous sends that ended before their receive was waited for */
    struct sample late;    /* eager receives that began after their send */
    struct sample arrived; /* those that began after the profile says that it had arrived */
    struct sample round;   /* the rounds of collectives */
};

struct samples {
    struct size_class classes[LINK_KINDS][2][SIZE_CLASSES]; /* eager, and then rendezvous */
    int64_t stalls;                                         /* the time of all the outliers */
    struct sample call;                                     /* those that only post a receive */
    struct sample test, poll;           /* tests that completed no receive, and failed ones */
    struct sample connection;           /* the first operation of each rank, which is in no other sample */
    struct sample collective, creation; /* the time beyond what the profile gives their rounds */
};

static inline double sample_mean(const struct sample *sample)
{
    return (double)sample->time / (double)MAX(sample->count, 1);
}

/* Moves each link's eager limit as far as the trace demands. The ends must be linked. */
void samples_find_eager_limits(const struct model *model, struct profile *profile);

/* For each part of this process, when the last rank that it depends on entered; -1 if it depends on none. */
void samples_find_readiness(const struct model *model, struct column *times);

void samples_gather(struct samples *samples, const struct model *model, const struct column *readiness,
                    const struct profile *profile);
