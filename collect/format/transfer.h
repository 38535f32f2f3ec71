/* The envelope in the records of a transfer. Both ends compute the same one, without knowing each other's
 * world rank, and the tools pair the sends and arrivals of an envelope in order. */
#pragma once

#include "collect/format/hash.h"

#define OPERATION_BITS 22
#define OPERATION_SCHEDULED 1U /* its tag is of the range that MPI draws on for nonblocking collectives */

/* `operation` is equal for all the transfers of one such collective, and may have that bit. `route` is what
 * else tells this one from the others: its source and its destination. */
static inline uint64_t envelope_of(uint64_t operation, uint64_t route)
{
    return hash_mix(operation, route) << OPERATION_BITS |
           hash_mix(0, operation) >> (65 - OPERATION_BITS) << 1 | (operation & OPERATION_SCHEDULED);
}

static inline uint32_t envelope_operation(uint64_t envelope)
{
    return (uint32_t)envelope & ((1U << OPERATION_BITS) - 1);
}
