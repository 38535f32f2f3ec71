/* Sends, receives and probes, in all their forms. */
#include "collect/mpi/communicators.h"
#include "collect/mpi/completion.h"
#include "collect/mpi/datatypes.h"

/* Fills in the signature, unless the peer is MPI_PROC_NULL or an argument is invalid. */
ALWAYS_INLINE void describe(struct mpi_call *call, enum side side, enum record_kind kind,
                            struct trace_signature *signature)
{
    int rank = ARGUMENT(call, int, side + ROLE_PEER), tag = ARGUMENT(call, int, side + ROLE_TAG);
    if (rank == MPI_PROC_NULL)
        return;
    struct comm *comm = call->comm = comm_find(KEY(ARGUMENT(call, MPI_Comm, ROLE_COMM)));
    if (unlikely(!comm))
        return;
    bool receives = side == SIDE_RECEIVE;
    int32_t peer = receives && rank == MPI_ANY_SOURCE ? PEER_ANY : members_world_rank(comm->peers, rank);
    if (unlikely(peer == PEER_NONE))
        return;
    if (peer == PEER_ANY)
        call->peers = members_share(comm->peers);
    int64_t bytes = kind == KIND_PROBE ? 0 : call_bytes(call, side);
    struct trace_signature described = signature_of(kind, signature->site, signature->flags);
    described.comm = comm->row;
    described.peer = peer;
    described.tag = receives && tag == MPI_ANY_TAG ? TAG_ANY : tag;
    described.bytes = bytes;
    signature_assign(signature, described);
}

static void take_status(const struct mpi_call *call, struct trace_signature *receive)
{
    struct trace_signature arrived = *receive;
    status_describe(ARGUMENT(call, MPI_Status *, ROLE_STATUS), receive->peer, call->peers, &arrived);
    signature_assign(receive, arrived);
}

void send_before(struct mpi_call *call)
{
    struct trace_signature *signature = &call->base->signature;
    describe(call, SIDE_SEND, KIND_SEND, signature);
    unsigned options = call->function->options;
    if (unlikely(options & (OPTION_BUFFERED | OPTION_SYNCHRONOUS)))
        signature_add_flags(signature, options & OPTION_BUFFERED ? RECORD_BUFFERED : RECORD_SYNCHRONOUS);
}

void send_after(struct mpi_call *call)
{
    requests_commit_operation(call, 0);
}

const struct family send_family = {send_before, send_after, false};

void receive_before(struct mpi_call *call)
{
    describe(call, SIDE_RECEIVE, KIND_RECEIVE, &call->base->signature);
    call_need_status(call);
}

void receive_after(struct mpi_call *call)
{
    struct trace_signature *signature = &call->base->signature;
    if (call_has(call, ROLE_REQUEST)) {
        requests_commit_operation(call, REQUEST_RECEIVES);
    } else if (signature->kind == KIND_RECEIVE && error_delivers(call->result)) {
        take_status(call, signature);
        call_commit(call);
    } else {
        call_commit_plain(call);
    }
}

const struct family receive_family = {receive_before, receive_after, false};

void exchange_before(struct mpi_call *call)
{
    describe(call, SIDE_SEND, KIND_SEND, &call->base->signature);
    call->frame->receive = call_new_part(call, KIND_CALL);
    describe(call, SIDE_RECEIVE, KIND_RECEIVE, &call->frame->receive);
    if (call->frame->receive.kind == KIND_RECEIVE)
        recorder_pending_part(call->base, &call->frame->receive);
    call_need_status(call);
}

void exchange_after(struct mpi_call *call)
{
    struct trace_signature *receive = &call->frame->receive;
    if (receive->kind != KIND_RECEIVE || !error_delivers(call->result)) {
        send_after(call);
        return;
    }
    if (call_has(call, ROLE_REQUEST)) {
        struct request request = {*receive, .flags = REQUEST_RECEIVES};
        if (call->base->signature.kind == KIND_SEND) {
            call->base->signature.flags |= RECORD_REQUEST;
            call->base->thread->requests++;
            request.flags |= REQUEST_ALSO_SENDS | (ISENDRECV_HAS_STATUS ? 0 : REQUEST_NO_STATUS);
        }
        request.peers = members_share(call->peers);
        request_activate(&request, call);
        *receive = request.posted;
        const MPI_Request *variable = ARGUMENT(call, MPI_Request *, ROLE_REQUEST);
        requests_add(call, KEY(*variable), variable, &request);
    } else {
        take_status(call, receive);
    }
    call_commit(call);
    call_part(call, receive);
}

const struct family exchange_family = {exchange_before, exchange_after, false};

void probe_before(struct mpi_call *call)
{
    describe(call, SIDE_RECEIVE, KIND_PROBE, &call->base->signature);
    call_need_status(call);
}

void probe_after(struct mpi_call *call)
{
    struct trace_signature *signature = &call->base->signature;
    if (call_found_nothing(call)) {
        recorder_commit_poll(call->base);
        return;
    }
    bool matches = call_has(call, ROLE_MESSAGE);
    if (call->result != MPI_SUCCESS || signature->kind != KIND_PROBE ||
        (!matches && call->base->mode & MODE_UNTIMED)) {
        call_commit_plain(call);
        return;
    }
    take_status(call, signature);
    if (matches) {
        signature->kind = KIND_RECEIVE;
        signature->flags |= RECORD_PROBED;
        struct request request = {*signature, .flags = REQUEST_RECEIVES};
        request_activate(&request, call);
        *signature = request.posted;
        const MPI_Message *variable = ARGUMENT(call, MPI_Message *, ROLE_MESSAGE);
        requests_add(call, KEY(*variable), variable, &request);
    }
    call_commit(call);
}

const struct family probe_family = {probe_before, probe_after, false};

static void claim_before(struct mpi_call *call)
{
    const MPI_Message *variable = ARGUMENT(call, MPI_Message *, ROLE_MESSAGE);
    call->kept = variable && *variable != MPI_MESSAGE_NO_PROC ? KEY(*variable) : 0;
    call_need_status(call);
}

static void claim_after(struct mpi_call *call)
{
    struct request *found = call->kept && error_delivers(call->result)
                                ? requests_find(call, call->kept, ARGUMENT(call, void *, ROLE_MESSAGE))
                                : NULL;
    if (!found) {
        requests_commit_operation(call, 0);
        return;
    }
    struct trace_signature *signature = &call->base->signature;
    struct request request = *found;
    requests_remove(found);
    request.posted.site = signature->site;
    request.posted.flags = signature->flags;
    signature->kind = KIND_CLAIM;
    request_link(&request, call->base->thread, signature);
    call_commit(call);
    if (call_has(call, ROLE_REQUEST)) {
        const MPI_Request *variable = ARGUMENT(call, MPI_Request *, ROLE_REQUEST);
        requests_add(call, KEY(*variable), variable, &request);
    } else {
        completion_record(call, &request, ARGUMENT(call, MPI_Status *, ROLE_STATUS));
    }
}

const struct family claim_family = {claim_before, claim_after, true};

/* The two ends pair up in the order of their creation, and then form a channel of their own. */
static void partitioned_after(struct mpi_call *call)
{
    struct trace_signature *signature = &call->base->signature;
    bool receives = call_has(call, ROLE_RPEER);
    enum side side = receives ? SIDE_RECEIVE : SIDE_SEND;
    if (call->result == MPI_SUCCESS)
        describe(call, side, receives ? KIND_RECEIVE : KIND_SEND, signature);
    if (signature->kind != KIND_CALL) {
        uint32_t own = (uint32_t)own_world_rank, peer = (uint32_t)signature->peer;
        uint64_t ends = receives ? (uint64_t)peer << 32 | own : (uint64_t)own << 32 | peer;
        uint64_t key = hash_mix(hash_mix(call->comm->stored.identity, ends), (uint32_t)signature->tag);
        signature->comm = comm_define_channel(call->comm, comm_count_key(key, receives));
        signature->bytes =
            datatype_bytes(ARGUMENT(call, MPI_Datatype, side + ROLE_TYPE),
                           call_count(call, side + ROLE_COUNT) * ARGUMENT(call, int, ROLE_PARTITIONS));
    }
    requests_commit_operation(call,
                              REQUEST_PERSISTENT | (receives ? REQUEST_RECEIVES | REQUEST_AS_POSTED : 0));
}

const struct family partitioned_family = {NULL, partitioned_after, false};
