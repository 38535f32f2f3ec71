/* Tells a deadlock from the ragged end of a killed run: ranks are deadlocked only if nothing that could still
 * move would free them. */
#pragma once

#include "analyses/trace.h"

enum node_kind {
    NODE_FREE,     /* what has happened already, or will by itself */
    NODE_RANK,     /* moves if any of its threads can */
    NODE_THREAD,   /* inside a call */
    NODE_ANY_RANK, /* moves if any rank can */
    NODE_INSTANCE, /* needs all its absent members */
    NODE_FINALIZE, /* needs all ranks that have not reached it */
};

static inline uint64_t node_key(enum node_kind kind, uint64_t number)
{
    return (uint64_t)kind << 60 | number;
}

static inline uint64_t thread_node(int32_t rank, uint32_t thread)
{
    return node_key(NODE_THREAD, (uint64_t)rank << 24 | thread);
}

struct need {
    uint64_t node, target;
};

/* On process 0, which has /unfinished: fills in waits_for and deadlocked. `needs` are those of the threads
 * and instances, in an order that does not depend on the processes. */
void deadlock_find(struct trace *trace, const struct column *needs);
