/* A network profile: what messages cost inside a node and between nodes. Times are nanoseconds, and
 * bandwidths bytes a nanosecond. docs/estimator.md describes the file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CURVE_POINTS 64

/* A value that depends on the size of a message. The sizes ascend. With no points, it costs nothing. */
struct curve {
    int count;
    struct curve_point {
        int64_t bytes;
        double value;
    } points[CURVE_POINTS];
};

enum link_kind { LINK_INSIDE, LINK_BETWEEN, LINK_KINDS };

struct link {
    struct curve latency, bandwidth, send_overhead, receive_overhead;
    double wake_up;         /* the part of the receive overhead that a call pays once for all its messages */
    double acknowledgement; /* added to it, for the second of two messages with no answer between them */
    int64_t eager_limit;    /* the largest message that is sent without a handshake */
    bool pull;              /* the receiver fetches a larger one, with no help from the sender */
};

enum origin { ORIGIN_NOMINAL, ORIGIN_MEASURED, ORIGIN_FITTED };
extern const char *const origin_names[];

enum operation {
    OPERATION_BARRIER,
    OPERATION_BCAST,
    OPERATION_SCATTER,
    OPERATION_REDUCE,
    OPERATION_GATHER,
    OPERATION_ALLREDUCE,
    OPERATION_ALLGATHER,
    OPERATION_ALLTOALL,
    OPERATION_REDUCE_SCATTER,
    OPERATION_SCAN,
    OPERATION_NEIGHBOURS, /* has no choice of algorithm */
};

enum algorithm { ALGORITHM_TREE, ALGORITHM_RECURSIVE_DOUBLING, ALGORITHM_RING, ALGORITHM_PAIRWISE };

struct profile {
    char description[200];
    enum origin origin;
    bool has_link[LINK_KINDS]; /* one that the file lacks is a copy of the other */
    struct link links[LINK_KINDS];
    double call_overhead;                /* of a call that moves nothing */
    double test_overhead, poll_overhead; /* added to that, for a test that succeeds and one that fails */
    double connection_time;              /* of a rank's first operation */
    double injection_bandwidth;          /* 0 for that of the link between nodes */
    double collective_overhead, creation_overhead, reduction_bandwidth;
    struct curve algorithms[OPERATION_NEIGHBOURS]; /* each point holds from its size on */
};

/* A network that costs nothing, with the default algorithms. */
void profile_init(struct profile *profile);

/* `name` is a file, or else a shipped profile. */
bool profile_load(struct profile *profile, const char *name, GError **error);
bool profile_save(const struct profile *profile, const char *path, GError **error);

void profile_load_shipped(struct profile *profile, const char *name);

/* A line for each shipped profile. */
void profile_print_shipped(void);

static inline void curve_add(struct curve *curve, int64_t bytes, double value)
{
    if (curve->count < CURVE_POINTS)
        curve->points[curve->count++] = (struct curve_point){bytes, value};
}
