/* The transport and collectives layers, and the hook that patches/ adds to MPICH. */
#include "collect/transport/transport.h"

_Atomic bool mpich_is_patched;

static const char *finish_transport(void)
{
    return "MPI made no call to " TRANSPORTS "; within a node it may use shared memory of its own, and "
           "Intel MPI needs I_MPI_OFI_LIBRARY; see docs/layers.md";
}

static const char *finish_collectives(void)
{
    return "no collective sent a message through UCX or libfabric, and this is no MPICH with PEAT's patch; "
           "see "
           "docs/layers.md";
}

EXPORTED struct layer tractor_layer_transport = {finish_transport, NULL};
EXPORTED struct layer tractor_layer_collectives = {finish_collectives, NULL};

EXPORTED void MPIX_Coll_trace_hook(int what, int context, int source, int tag, int destination,
                                   long long bytes)
{
    static const enum record_kind kinds[] = {KIND_TRANSFER_SEND, KIND_TRANSFER_POST, KIND_TRANSFER_ARRIVAL,
                                             KIND_SHARED_MEMORY};
    const struct layer_host *host = tractor_layer_collectives.host;
    if (!host || (unsigned)what >= sizeof kinds / sizeof *kinds)
        return;
    if (unlikely(!mpich_is_patched))
        mpich_is_patched = true;
    uint32_t receiver = (uint32_t)(kinds[what] == KIND_TRANSFER_SEND ? destination : host->rank());
    uint64_t route = hash_mix((uint32_t)context, (uint64_t)(uint32_t)source << 32 | receiver);
    host->mark(kinds[what], envelope_of(mpich_operation((uint32_t)context, (uint32_t)tag), route), bytes,
               layer_now(host));
}
