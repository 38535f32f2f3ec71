/* What the adapters of the transport libraries share: the two layers that they feed. Their events have no
 * call site, since the caller is MPI. */
#pragma once

#include "collect/core/interpose.h"
#include "collect/format/transfer.h"

#define LAYER tractor_layer_transport
#define LAYER_KIND LAYER_TRANSPORT
#define CALLER 0
#define OPEN_MPI_FIRST_SCHEDULED (-27)
#define MPICH_FIRST_SCHEDULED 287 /* MPIR_FIRST_NBC_TAG */

extern struct layer tractor_layer_transport, tractor_layer_collectives;

/* Set once a patched MPICH has reported a transfer: the transport need not. */
extern _Atomic bool mpich_is_patched;

/* The operation of an envelope. MPICH runs parts of a collective on hidden communicators, whose contexts
 * differ from the user's in bits 1 to 3. */
static inline uint64_t mpich_operation(uint32_t context, uint32_t tag)
{
    return ((uint64_t)(context >> 4) << 32 | tag) << 1 |
           (tag >= MPICH_FIRST_SCHEDULED ? OPERATION_SCHEDULED : 0);
}

static inline uint64_t open_mpi_operation(uint32_t context, int32_t tag)
{
    return ((uint64_t)context << 32 | (uint32_t)tag) << 1 |
           (tag <= OPEN_MPI_FIRST_SCHEDULED ? OPERATION_SCHEDULED : 0);
}
