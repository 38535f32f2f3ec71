/* Brings the parts of each collective together on one process, a bounded number at a time. */
#pragma once

#include "analyses/trace.h"

struct member {
    int64_t instance;
    int64_t entry, exit; /* of the calls that start and complete it; without the second, exit is -1 */
    int64_t bytes;       /* the larger of sent and received */
    int32_t rank, root, position;
    uint32_t part, event, comm;
    uint8_t kind, side;
    uint16_t flags;
    uint32_t function;
    /* The visitor's answer to the member. */
    int64_t time;
    int32_t other;
    uint32_t counts[3];
};

struct instance_visitor {
    void *context;
    /* Gets the recorded members of one instance, by rank, on any process. */
    void (*visit)(void *context, struct member *const *members, size_t count);
    /* If not NULL, gets each member back on the process of its rank. */
    void (*take)(void *context, struct rank_trace *rank, const struct member *member);
};

void instances_visit(const struct trace *trace, const struct instance_visitor *visitor);
