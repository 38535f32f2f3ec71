/* A node's injection bandwidth, shared by its ranks. A first replay gives each rank all of it. Each transfer
 * is then stretched by how far the transfers that it overlapped there exceeded that bandwidth together. */
#pragma once

#include "estimator/network/cost.h"
#include "estimator/timing/model.h"

/* Each column has an int64_t for each send or receive of this process, in the order of the trace's lists. */
struct sharing {
    struct column starts;                            /* of the transfers in the first replay */
    struct column send_transfers, receive_transfers; /* their new durations, or 0 */
};

/* From `starts`, fills in the others. Returns whether any transfer was stretched. Every process calls it. */
bool sharing_stretch(struct sharing *sharing, const struct model *model, struct costs *costs);
void sharing_free(struct sharing *sharing);

static inline int64_t *sharing_sends(const struct column *values, const struct trace *trace,
                                     const struct rank_trace *rank)
{
    return COLUMN_ROWS(values, int64_t) + (rank->sends - COLUMN_ROWS(&trace->lists[LIST_SENDS], struct end));
}

static inline int64_t *sharing_receives(const struct column *values, const struct trace *trace,
                                        const struct rank_trace *rank)
{
    return COLUMN_ROWS(values, int64_t) +
           (rank->receives - COLUMN_ROWS(&trace->lists[LIST_RECEIVES], struct end));
}
