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
void nesting_check(struct thread *thread, const void *frame);

/* The program has been called back: the call in progress becomes an open event, unless it is one already. */
void nesting_open_call(struct thread *thread);

void nesting_open_region(struct thread *thread, uint64_t key, uint32_t site);

/* Closes the innermost region with this key, and any inside it. An unknown key does nothing. */
void nesting_close_region(struct thread *thread, uint64_t key);
bool nesting_has_region(const struct thread *thread, uint64_t key);

/* Closes all that is open above the innermost open call. */
void nesting_close_regions(struct thread *thread);

/* The thread is ending. */
void nesting_abandon_all(struct thread *thread);
