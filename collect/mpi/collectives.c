/* Collectives. A rank's volume is the bytes that it gives in its send buffer, and those that it gets in its
 * receive buffer. An argument that MPI ignores is never read. */
#include "collect/mpi/communicators.h"
#include "collect/mpi/datatypes.h"
#include "collect/mpi/requests.h"

/* The bytes for, or from, one peer. */
static int64_t share_bytes(const struct mpi_call *call, enum side side, int peer)
{
    int64_t count;
    if (call_has(call, side + ROLE_COUNTS)) {
        const void *counts = ARGUMENT(call, void *, side + ROLE_COUNTS);
        count = !counts                                  ? 0
                : call->function->options & OPTION_LARGE ? ((const MPI_Count *)counts)[peer]
                                                         : ((const int *)counts)[peer];
    } else {
        count = call_count(call, side + ROLE_EACH);
    }
    if (!call_has(call, side + ROLE_TYPES))
        return datatype_bytes(ARGUMENT(call, MPI_Datatype, side + ROLE_TYPE), count);
    const MPI_Datatype *types = ARGUMENT(call, MPI_Datatype *, side + ROLE_TYPES);
    return types && count > 0 ? datatype_bytes(types[peer], count) : 0;
}

static int64_t side_bytes(const struct mpi_call *call, enum side side)
{
    if (call_has(call, side + ROLE_COUNT))
        return call_bytes(call, side);
    const struct comm *comm = call->comm;
    bool neighbours = call->function->kind == KIND_NEIGHBOURS, gaps = neighbours && comm->cartesian;
    int peers = neighbours ? (side == SIDE_SEND ? comm->out_degree : comm->in_degree)
                : call->function->options & OPTION_SCATTERS ? comm->local_size
                                                            : comm->peer_count;
    __int128 bytes = 0;
    if (call_has(call, side + ROLE_EACH) && !gaps)
        bytes = (__int128)share_bytes(call, side, 0) * peers;
    else if (call_has(call, side + ROLE_EACH) || call_has(call, side + ROLE_COUNTS))
        for (int peer = 0; peer < peers; peer++)
            bytes += gaps && comm->sources[peer] == MPI_PROC_NULL ? 0 : share_bytes(call, side, peer);
    return bytes < TRACE_MAX_BYTES ? (int64_t)bytes : TRACE_MAX_BYTES;
}

/* With MPI_IN_PLACE the other side's arguments describe this one too. */
static int64_t buffer_bytes(const struct mpi_call *call, enum side side)
{
    int own = call->comm->stored.position;
    if (side == SIDE_RECEIVE && call->function->options & OPTION_SCATTERS)
        return share_bytes(call, SIDE_SEND, own);
    if (!call_has(call, side + ROLE_BUFFER) || ARGUMENT(call, void *, side + ROLE_BUFFER) != MPI_IN_PLACE)
        return side_bytes(call, side);
    enum side other = side == SIDE_SEND ? SIDE_RECEIVE : SIDE_SEND;
    return call_has(call, side + ROLE_COUNT) ? share_bytes(call, other, own) : side_bytes(call, other);
}

void collective_before(struct mpi_call *call)
{
    struct comm *comm = call_find_comm(call);
    if (unlikely(!comm))
        return;
    struct trace_signature *signature = &call->base->signature;
    unsigned kind = call->function->kind;
    struct trace_signature described = signature_of(kind, signature->site, signature->flags);
    bool sends = true, receives = true;
    if (kind == KIND_NEIGHBOURS && !comm->has_topology)
        comm_load_topology(comm, ARGUMENT(call, MPI_Comm, ROLE_COMM));
    if (call_has(call, ROLE_ROOT)) {
        int root = ARGUMENT(call, int, ROLE_ROOT);
        bool inter = comm->stored.side, is_root = root == (inter ? MPI_ROOT : comm->stored.position);
        /* The root of a broadcast gets nothing; that of a scatter, gather or reduction has a share too. */
        bool is_leaf = inter ? root >= 0 : !is_root || kind == KIND_TO_ROOT || call_has(call, ROLE_RBUFFER);
        described.peer = is_root ? own_world_rank : members_world_rank(comm->peers, root);
        sends = kind == KIND_FROM_ROOT ? is_root : is_leaf;
        receives = kind == KIND_FROM_ROOT ? is_leaf : is_root;
    }
    described.comm = comm->row;
    signature_set_volume(&described, sends ? buffer_bytes(call, SIDE_SEND) : 0,
                         receives ? buffer_bytes(call, SIDE_RECEIVE) : 0);
    signature_assign(signature, described);
}

void collective_after(struct mpi_call *call)
{
    /* Ranks may start their persistent collectives in any order, so each is a channel of its own. */
    if (unlikely(call->function->options & OPTION_PERSISTENT) && call->comm && call->result == MPI_SUCCESS)
        call->base->signature.comm = comm_define_channel(call->comm, comm_next_child(call->comm));
    requests_commit_operation(call, 0);
}

const struct family collective_family = {collective_before, collective_after, false};
