/* What re-timing needs to know of a trace, whatever the network: worked out once, and then used by every
 * replay. Every process calls each of these functions. */
#pragma once

#include "analyses/support/tally.h"
#include "analyses/trace.h"
#include "estimator/network/profile.h"

/* How an event gets its new duration. */
enum call_class {
    CALL_COMPUTES,     /* as computation does: a region, or a local MPI call */
    CALL_KEPT,         /* as recorded: start-up, file I/O, the tracer */
    CALL_MODELLED,     /* from the model, as are all below */
    CALL_PROGRESSES,   /* a wait or probe, inside which transfers advance */
    CALL_TESTS,        /* the same, and it never blocks */
    CALL_CLOSES_EPOCH, /* completes one-sided operations */
};

enum completion_kind { COMPLETES_SEND, COMPLETES_RECEIVE, COMPLETES_PART };

struct completion {
    uint32_t index : 29, kind : 3;
};

/* What all parts of a collective agree on. */
struct plan {
    int64_t bytes;                     /* as schedule_of takes them */
    uint32_t members;                  /* that recorded it */
    uint32_t root : 24, operation : 4; /* the root's position */
    bool creates : 1;                  /* a communicator or a window */
    bool stepwise : 1;                 /* blocking and whole, so it can be played message by message */
    bool has_root : 1, kept : 1;
};

/* A communicator's members, and how they lie on nodes. */
struct group {
    int32_t size;
    int32_t *ranks; /* by position; NULL unless all are known, and it is an intra-communicator */
    struct column fullest, shares; /* the positions on the node with most members; see group_share */
};

/* From `time` on, as recorded, computation takes `scale` times as long. */
struct change {
    int64_t time;
    double scale;
    int64_t span_end; /* if this is an end of a span, twice its row, plus 1 for its end; else -1 */
};

struct rank_model {
    const uint32_t *first_completions; /* for each event, and then their number */
    const struct completion *completions;
    struct plan *plans; /* for each part */
    struct column changes;
    struct span *times, *spans; /* of the last replay: for each event if they are noted, and for each span */
    uint32_t first_operation;   /* the first event that involves another rank, or TRACE_NONE */
    bool has_threads;           /* other than the first, that call MPI */
};

struct model {
    struct trace *trace;
    const int32_t *nodes; /* of each rank, on the target */
    int32_t node_count;
    bool shares_nodes; /* messages cross between nodes, of which some hold several ranks */
    uint8_t *site_classes;
    uint8_t *function_operations;
    struct rank_model *ranks;
    struct group *groups;   /* for each communicator */
    struct map out_degrees; /* by communicator and rank */
    struct column first_completions, completions, plans, times, spans;
};

struct model *model_new(struct trace *trace);
void model_free(struct model *model);

/* Borrows each rank's node. */
void model_place(struct model *model, const int32_t *nodes);

static inline struct rank_model *model_rank(const struct model *model, const struct rank_trace *rank)
{
    return &model->ranks[rank - model->trace->ranks];
}

/* What one call completes: its sends, then its receives, then its parts. */
static inline const struct completion *model_completions(const struct rank_model *rank, uint32_t event)
{
    return rank->completions + rank->first_completions[event];
}

static inline uint32_t model_completion_count(const struct rank_model *rank, uint32_t event)
{
    return rank->first_completions[event + 1] - rank->first_completions[event];
}

/* A matched and completed send whose protocol depends on its size alone. */
static inline bool send_is_standard(const struct end *send)
{
    return end_is_matched(send) && send->done != TRACE_NONE &&
           !(send->flags & (END_BUFFERED | END_SYNCHRONOUS));
}

static inline enum link_kind model_link(const struct model *model, int32_t rank, int32_t peer)
{
    return peer < 0 || model->nodes[rank] == model->nodes[peer] ? LINK_INSIDE : LINK_BETWEEN;
}
