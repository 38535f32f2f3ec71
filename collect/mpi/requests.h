/* The requests, and matched messages, that the program holds. A handle does not name one for certain:
 * sends that complete at once share a handle, and another thread may be given a handle that is not yet
 * retired here. So a handle has a list, and the variable that held it helps to choose. */
#pragma once

#include "collect/mpi/call.h"
#include "collect/mpi/members.h"

enum request_flag {
    REQUEST_ACTIVE = 1 << 0, /* it has a number, and its end is to be recorded */
    REQUEST_PERSISTENT = 1 << 1,
    REQUEST_RECEIVES = 1 << 2,
    REQUEST_ALSO_SENDS = 1 << 3, /* the number before its own is the send of an MPI_Isendrecv */
    REQUEST_CANCELLING = 1 << 4,
    REQUEST_AS_POSTED = 1 << 5, /* partitioned: what arrives is what was posted */
    REQUEST_NO_STATUS = 1 << 6, /* its status says nothing of it */
};

struct request {
    struct trace_signature posted; /* its site and RECORD_UNTIMED are of the call that started it */
    uint32_t thread, number;
    unsigned flags;
    struct members *peers; /* held for a wildcard source */
};

/* The request is started by the next record of the call's thread that has RECORD_REQUEST. */
ALWAYS_INLINE void request_activate(struct request *request, struct mpi_call *call)
{
    request->posted.flags |= RECORD_REQUEST;
    request->flags |= REQUEST_ACTIVE;
    request->thread = call->base->thread->number;
    request->number = call->base->thread->requests++;
}

/* Makes a signature refer to the request. */
ALWAYS_INLINE void request_link(const struct request *request, const struct thread *thread,
                                struct trace_signature *signature)
{
    signature->link = thread->requests - request->number;
    if (unlikely(request->thread != thread->number)) {
        signature->flags |= RECORD_FOREIGN;
        signature->link = request->number;
        signature->comm = request->thread;
    }
}

/* Before any other. */
void requests_start(void);

/* `variable` is where the program has the handle. Takes over the request's hold on its peers. */
void requests_add(const struct mpi_call *call, uint64_t handle, const void *variable,
                  const struct request *request);

/* Stays valid until it is removed. NULL if there is none. */
struct request *requests_find(const struct mpi_call *call, uint64_t handle, const void *variable);

/* Where the program had the handle, or NULL once the request is removed. */
const void *request_variable(const struct request *request);

/* Leaves the hold on the peers to the caller. */
void requests_remove(struct request *request);

/* Ends any call that has a signature and may make a request: starts it or keeps it for MPI_Start, as the
 * function's form says, and commits the call. A call that failed loses its meaning. */
void requests_commit_operation(struct mpi_call *call, unsigned flags);
