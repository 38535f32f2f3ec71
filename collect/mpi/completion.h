/* The ends of requests: the Wait and Test family, and what else is done to a request. */
#pragma once

#include "collect/mpi/requests.h"

/* Puts what arrived in a signature. `peers` is needed only if the posted peer is a wildcard. */
ALWAYS_INLINE void status_describe(const MPI_Status *status, int32_t posted_peer, struct members *peers,
                                   struct trace_signature *signature)
{
    signature->peer = posted_peer == PEER_ANY ? members_world_rank(peers, status->MPI_SOURCE) : posted_peer;
    signature->tag = status->MPI_TAG;
    signature->bytes = status_bytes(status) & TRACE_MAX_BYTES;
}

static inline bool call_found_nothing(const struct mpi_call *call)
{
    return call_has(call, ROLE_FLAG) && call->result == MPI_SUCCESS && !*ARGUMENT(call, int *, ROLE_FLAG);
}

/* Appends the part that ends an active request. A null status says that it was freed. */
void completion_record(struct mpi_call *call, const struct request *request, const MPI_Status *status);
