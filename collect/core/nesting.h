/* Events that enclose others: regions, and calls that call back into the program. Each is recorded as an
 * opening and a closing record, and waits between the two on its thread's stack. */
#pragma once

#include "collect/core/recorder.h"

struct open_event {
    uint64_t start;
    uint64_t key;  /* by which a region's end finds it; 0 for a call */
    uint32_t site; /* TRACE_NONE if it is not recorded */
};

/* For a thread that is inside a call: checks that the call is still on the stack above `frame`. If an
 * exception or longjmp has left it, closes it and makes the thread idle. */
OUT_OF_LINE void nesting_check(struct thread *thread, const void *frame);

/* The same thread, or NULL if it is null or in the collector. */
ALWAYS_INLINE struct thread *nesting_if_available(struct thread *thread)
{
    if (thread && thread->state == THREAD_INSIDE)
        nesting_check(thread, __builtin_frame_address(0));
    return thread && thread->state != THREAD_BUSY ? thread : NULL;
}

/* The program has been called back: the call in progress becomes an open event, unless it is one already. */
void nesting_open_call(struct thread *thread);

/* Commits a call that has become one. */
void nesting_close_call(struct call *call);

void nesting_open_region(struct thread *thread, uint64_t key, uint32_t site);

/* Closes the innermost region with this key, and any inside it. An unknown key does nothing. */
void nesting_close_region(struct thread *thread, uint64_t key);
bool nesting_has_region(const struct thread *thread, uint64_t key);

/* The same at a given time. `signature` is the closing record's, or NULL for a plain one. */
void nesting_open_at(struct thread *thread, uint64_t key, uint32_t site, uint64_t start);
void nesting_close_at(struct thread *thread, uint64_t key, struct trace_signature *signature, uint64_t time);

/* After records inside a call: should the process end now, the trace still says what the call was doing. */
void nesting_keep_pending(struct thread *thread);

/* Closes all that is open above the innermost open call. */
void nesting_close_regions(struct thread *thread);

/* The thread is ending. */
void nesting_abandon_all(struct thread *thread);
