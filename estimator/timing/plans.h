/* Collectives as wholes: their operation, size and members, and their time when all members start together.
 */
#pragma once

#include "estimator/network/cost.h"
#include "estimator/network/schedule.h"
#include "estimator/timing/model.h"

/* Fills in plans, groups and out_degrees. Every process calls it. */
void plans_make(struct model *model);

/* How many members of one node send to other nodes in a round; 0 if no message of the round leaves its node.
 */
int32_t group_share(const struct model *model, struct group *group, const struct phase *phase, int32_t round);

/* The transfer time of a message when `share` like it leave the node at once. */
int64_t shared_transfer(const struct costs *costs, const struct cost *cost, int32_t share);

/* The time to combine a received message with one's own, if the phase does. */
int64_t reduction_time(const struct costs *costs, const struct phase *phase, int64_t bytes);

/* The cores' time on entering a collective. */
int64_t plan_overhead(const struct costs *costs, const struct plan *plan);

struct lockstep {
    int64_t time;  /* of all the rounds, one after another */
    int64_t work;  /* the cores' part of one round */
    int64_t bytes; /* of a message of the first round */
    int32_t rounds;
    bool rendezvous, crosses_nodes;
};

/* `known` caches the answers for these costs. */
struct lockstep plan_find_lockstep(struct tally *known, const struct model *model, struct costs *costs,
                                   uint32_t comm, const struct plan *plan);
