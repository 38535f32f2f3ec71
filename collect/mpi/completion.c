#include "collect/mpi/completion.h"

#include <stdlib.h>

void completion_record(struct mpi_call *call, const struct request *request, const MPI_Status *status)
{
    const struct trace_signature *posted = &request->posted;
    unsigned flags = RECORD_PART | (posted->flags & RECORD_UNTIMED) | (status ? 0 : RECORD_FREED);
    struct trace_signature part = signature_of(KIND_COMPLETION, posted->site, flags);
    request_link(request, call->base->thread, &part);
    if (unlikely(request->flags & REQUEST_ALSO_SENDS)) {
        struct trace_signature send = part;
        send.link += part.flags & RECORD_FOREIGN ? -1 : 1;
        call_part(call, &send);
    }
    /* Without a status it is not certain, but a program that frees a cancelled receive expects no message. */
    if (unlikely(request->flags & REQUEST_CANCELLING) &&
        (status ? status_is_cancelled(status) : request->flags & REQUEST_RECEIVES)) {
        part.flags |= RECORD_CANCELLED;
    } else if (status && unlikely(request->flags & REQUEST_AS_POSTED)) {
        part.flags |= RECORD_ARRIVED;
        part.peer = posted->peer;
        part.tag = posted->tag;
        part.bytes = posted->bytes;
    } else if (status && request->flags & REQUEST_RECEIVES && likely(!(request->flags & REQUEST_NO_STATUS))) {
        part.flags |= RECORD_ARRIVED;
        status_describe(status, posted->peer, request->peers, &part);
    }
    call_part(call, &part);
}

static MPI_Request *variables_of(const struct mpi_call *call)
{
    return ARGUMENT(call, MPI_Request *, ROLE_REQUEST);
}

static int count_of(const struct mpi_call *call)
{
    int count = call_has(call, ROLE_COUNT) ? ARGUMENT(call, int, ROLE_COUNT) : 1;
    return count > 0 && variables_of(call) ? count : 0;
}

/* The call is committed before its first part. */
static void commit_once(struct mpi_call *call, bool *committed)
{
    if (!*committed)
        call_commit(call);
    *committed = true;
}

/* Returns how many handles it looked up. */
static int note_awaited(struct mpi_call *call)
{
    int count = call->count < LIVE_PENDING - 1 ? call->count : LIVE_PENDING - 1;
    for (int i = 0; i < count; i++) {
        struct request *request = requests_find(call, KEY(call->handles[i]), &variables_of(call)[i]);
        bool is_certain = request && request_variable(request) == &variables_of(call)[i];
        call->frame->awaited[i] = is_certain ? request : NULL;
        if (request && request->flags & REQUEST_ACTIVE) {
            struct trace_signature part = call_new_part(call, KIND_AWAIT);
            request_link(request, call->base->thread, &part);
            recorder_pending_part(call->base, &part);
        }
    }
    return count;
}

/* Completion overwrites the handles, so they are copied first. */
static void keep_handles(struct mpi_call *call)
{
    size_t count = (size_t)count_of(call);
    call->handles = call->frame->handles;
    if (unlikely(count > INLINE_REQUESTS)) {
        call->memory = malloc(count * (sizeof(MPI_Status) + sizeof(MPI_Request)));
        if (call->memory) {
            call->handles = (MPI_Request *)((MPI_Status *)call->memory + count);
        } else {
            store_out_of_memory();
            count = 0;
        }
    }
    call->count = (int)count;
    for (size_t i = 0; i < count; i++)
        call->handles[i] = variables_of(call)[i];
    call->base->start = UINT64_MAX; /* it has not begun, so no request is newer */
}

void completion_before(struct mpi_call *call)
{
    keep_handles(call);
    call_need_status(call);
    if (call->count && call_has(call, ROLE_STATUSES) &&
        ARGUMENT(call, MPI_Status *, ROLE_STATUSES) == MPI_STATUSES_IGNORE)
        *call_argument(call, ROLE_STATUSES) = (word)(call->memory ? call->memory : call->frame->statuses);
    if (!call_has(call, ROLE_FLAG) && !(call->function->options & OPTION_POLLS))
        call->kept = (uint64_t)note_awaited(call);
}

static void end_request(struct mpi_call *call, int index, const MPI_Status *status, bool *committed)
{
    if ((unsigned)index >= (unsigned)call->count || call->handles[index] == MPI_REQUEST_NULL)
        return;
    /* Ending an earlier handle may have taken the request for its own, if the two share a handle. */
    const MPI_Request *variable = &variables_of(call)[index];
    struct request *found = (unsigned)index < call->kept ? call->frame->awaited[index] : NULL;
    if (!found || request_variable(found) != variable)
        found = requests_find(call, KEY(call->handles[index]), variable);
    if (!found)
        return;
    if (found->flags & REQUEST_ACTIVE) {
        commit_once(call, committed);
        completion_record(call, found, status);
    }
    if (found->flags & REQUEST_PERSISTENT && status) {
        found->flags &= ~(unsigned)(REQUEST_ACTIVE | REQUEST_CANCELLING);
        return;
    }
    if (unlikely(found->peers))
        members_release(found->peers);
    requests_remove(found);
}

void completion_after(struct mpi_call *call)
{
    bool several = call_has(call, ROLE_STATUSES), committed = false;
    bool in_status =
        several && call->result != MPI_SUCCESS && error_is_of_class(call->result, MPI_ERR_IN_STATUS);
    int ended = !(in_status || error_delivers(call->result)) || !call->count ? -1
                : call_has(call, ROLE_DONE) ? *ARGUMENT(call, int *, ROLE_DONE)
                : several                   ? call->count
                                            : 1;
    if (ended == 0 || call_found_nothing(call)) {
        recorder_commit_poll(call->base);
        return;
    }
    const MPI_Status *statuses = ARGUMENT(call, MPI_Status *, several ? ROLE_STATUSES : ROLE_STATUS);
    const int *indices = call_has(call, ROLE_INDEX) ? ARGUMENT(call, int *, ROLE_INDEX) : NULL;
    for (int i = 0; i < ended; i++)
        if (likely(!in_status) || !error_is_of_class(statuses[i].MPI_ERROR, MPI_ERR_PENDING))
            end_request(call, indices ? indices[i] : i, &statuses[i], &committed);
    if (!committed)
        call_commit_plain(call);
}

const struct family completion_family = {completion_before, completion_after, true};

static void request_free_after(struct mpi_call *call)
{
    bool committed = false;
    if (call->result == MPI_SUCCESS)
        end_request(call, 0, NULL, &committed);
    if (!committed)
        call_commit_plain(call);
}

const struct family request_free_family = {keep_handles, request_free_after, true};

/* Marked beforehand, since another thread may be waiting for the request. */
static void cancel_before(struct mpi_call *call)
{
    keep_handles(call);
    struct request *request =
        call->count ? requests_find(call, KEY(call->handles[0]), variables_of(call)) : NULL;
    if (request)
        request->flags |= REQUEST_CANCELLING;
}

const struct family cancel_family = {cancel_before, call_commit_plain, true};

/* Open MPI may give a persistent request a new handle when it is started. */
static struct request *follow_handle(struct mpi_call *call, struct request *request,
                                     const MPI_Request *variable)
{
    struct request moved = *request;
    requests_remove(request);
    requests_add(call, KEY(*variable), variable, &moved);
    return requests_find(call, KEY(*variable), variable);
}

static void start_after(struct mpi_call *call)
{
    bool committed = false;
    for (int i = 0; call->result == MPI_SUCCESS && i < call->count; i++) {
        const MPI_Request *variable = &variables_of(call)[i];
        struct request *request = requests_find(call, KEY(call->handles[i]), variable);
        if (request && unlikely(*variable != call->handles[i]))
            request = follow_handle(call, request, variable);
        if (!request || !(request->flags & REQUEST_PERSISTENT) || request->posted.kind == KIND_CALL)
            continue;
        struct trace_signature own = call_new_part(call, KIND_CALL);
        request->posted.site = own.site;
        request->posted.flags = own.flags | (request->posted.flags & ~RECORD_UNTIMED);
        request_activate(request, call);
        commit_once(call, &committed);
        call_part(call, &request->posted);
    }
    if (!committed)
        call_commit_plain(call);
}

const struct family start_family = {keep_handles, start_after, false};

static void poll_after(struct mpi_call *call)
{
    if (call_found_nothing(call))
        recorder_commit_poll(call->base);
    else
        call_commit_plain(call);
}

const struct family poll_family = {NULL, poll_after, false};
