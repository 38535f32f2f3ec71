/* An MPI call in progress, as the families see it: its arguments by role, and its records. */
#pragma once

#include "collect/mpi/library.h"

#define INLINE_REQUESTS 32

/* The part of a call whose address leaves the collector's own code. */
struct call_frame {
    struct call base;
    const struct function *function;
    struct trace_signature receive; /* as posted */
    MPI_Request handles[INLINE_REQUESTS];
    struct request *awaited[LIVE_PENDING - 1]; /* what the first handles name for certain, or NULL */
    MPI_Status statuses[INLINE_REQUESTS];      /* in place of those that the program ignores */
};

/* The rest, which can thus stay in registers. */
struct mpi_call {
    struct call *base;
    struct call_frame *frame;
    const struct function *function;
    word *arguments;
    uintptr_t caller;
    int result;
    struct comm *comm;
    struct members *peers; /* held for a wildcard source, since another thread may free the communicator */
    uint64_t kept;         /* a family's own, from before the call */
    void *memory;          /* freed after the call */
    int count;
    MPI_Request *handles; /* as they were before the call */
};

/* Whether several threads may be in MPI at once. */
extern bool mpi_is_threaded;

ALWAYS_INLINE bool call_has(const struct mpi_call *call, int role)
{
    return call->function->places[role];
}

ALWAYS_INLINE word *call_argument(const struct mpi_call *call, int role)
{
    return &call->arguments[call->function->places[role] - 1];
}

#define ARGUMENT(call, type, role) ((type)*call_argument(call, role))

ALWAYS_INLINE int64_t call_count(const struct mpi_call *call, int role)
{
    return call->function->options & OPTION_LARGE ? ARGUMENT(call, MPI_Count, role)
                                                  : ARGUMENT(call, int, role);
}

/* Makes sure that MPI fills in a status, and gives it. */
ALWAYS_INLINE void call_need_status(struct mpi_call *call)
{
    if (call_has(call, ROLE_STATUS) && ARGUMENT(call, MPI_Status *, ROLE_STATUS) == MPI_STATUS_IGNORE)
        *call_argument(call, ROLE_STATUS) = (word)call->frame->statuses;
}

/* A signature for a part of this call. */
ALWAYS_INLINE struct trace_signature call_new_part(const struct mpi_call *call, enum record_kind kind)
{
    const struct trace_signature *whole = &call->base->signature;
    return signature_of(kind, whole->site, RECORD_PART | (whole->flags & RECORD_UNTIMED));
}

void call_commit(struct mpi_call *call);
void call_part(struct mpi_call *call, const struct trace_signature *part);

/* For a call without meaning or parts: if it is filtered out, it leaves no record. */
void call_commit_plain(struct mpi_call *call);

OUT_OF_LINE bool error_is_of_class(int code, int class);

/* A receive that was truncated has still taken its message. */
static inline bool error_delivers(int code)
{
    return likely(code == MPI_SUCCESS) || error_is_of_class(code, MPI_ERR_TRUNCATE);
}
