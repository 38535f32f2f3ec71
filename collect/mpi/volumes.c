/* One-sided and file operations: bytes that move without a partner's call. */
#include "collect/mpi/communicators.h"
#include "collect/mpi/datatypes.h"
#include "collect/mpi/requests.h"

static int64_t side_bytes(const struct mpi_call *call, enum side side)
{
    if (!call_has(call, side + ROLE_TYPE))
        return 0;
    return call_has(call, side + ROLE_COUNT)
               ? call_bytes(call, side)
               : datatype_bytes(ARGUMENT(call, MPI_Datatype, side + ROLE_TYPE), 1);
}

static void one_sided_before(struct mpi_call *call)
{
    const struct comm *window = call_find_comm(call);
    int32_t target = window ? members_world_rank(window->peers, ARGUMENT(call, int, ROLE_PEER)) : PEER_NONE;
    if (target == PEER_NONE)
        return;
    struct trace_signature *signature = &call->base->signature;
    bool sends = !call_has(call, ROLE_OPERATION) || ARGUMENT(call, MPI_Op, ROLE_OPERATION) != MPI_NO_OP;
    signature->kind = KIND_ONE_SIDED;
    signature->comm = window->row;
    signature->peer = target;
    signature_set_volume(signature, sends ? side_bytes(call, SIDE_SEND) : 0, side_bytes(call, SIDE_RECEIVE));
}

static void volume_after(struct mpi_call *call)
{
    if (call->base->mode & MODE_UNTIMED)
        signature_make_plain(&call->base->signature); /* matching has no use for it */
    requests_commit_operation(call, 0);
}

const struct family one_sided_family = {one_sided_before, volume_after, false};

static void file_before(struct mpi_call *call)
{
    const struct comm *file = call_find_comm(call);
    struct trace_signature *signature = &call->base->signature;
    signature->kind = KIND_FILE;
    signature->comm = file ? file->row : TRACE_NONE;
    signature_set_volume(signature, side_bytes(call, SIDE_SEND), side_bytes(call, SIDE_RECEIVE));
    call_need_status(call);
}

static void file_after(struct mpi_call *call)
{
    /* A read stops at the end of the file. */
    struct trace_signature *signature = &call->base->signature;
    if (call_has(call, ROLE_STATUS) && call->result == MPI_SUCCESS) {
        int64_t read = status_bytes(ARGUMENT(call, MPI_Status *, ROLE_STATUS));
        if (read >= 0 && read < signature_received(signature))
            signature_set_volume(signature, 0, read);
    }
    volume_after(call);
}

const struct family file_family = {file_before, file_after, false};
