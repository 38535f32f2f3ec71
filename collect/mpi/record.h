/* A recorded call from start to end. It is inline so that, for the commonest functions, the compiler can
 * fold the function's row of the table into a copy of its own. */
#pragma once

#include <stdlib.h>

#include "collect/core/stacks.h"
#include "collect/mpi/call.h"
#include "collect/mpi/callers.h"
#include "collect/mpi/filter.h"
#include "collect/mpi/members.h"

struct target {
    any_function real;
    word *arguments;
    enum function_id id;
    bool fortran;
};

ALWAYS_INLINE word target_invoke(struct target target)
{
    const struct function *function = &functions[target.id];
    if (unlikely(function->options & OPTION_RETURNS_DOUBLE)) {
        union {
            double value;
            word bits;
        } result = {((double (*)(void))target.real)()};
        return result.bits;
    }
    /* As a variadic call, which suits MPI_Pcontrol and harms no other. */
    word (*call)(word, ...) = (word(*)(word, ...))target.real;
    const word *a = target.arguments;
    if (function->arity <= 6 && !target.fortran)
        return call(a[0], a[1], a[2], a[3], a[4], a[5]);
    if (function->arity <= 8 && !target.fortran)
        return call(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
    return call(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
}

/* Either step may be null. */
ALWAYS_INLINE word record_call(struct thread *thread, struct target target, uintptr_t caller,
                               const struct cached_site *site, unsigned mode, family_step *before,
                               family_step *after)
{
    struct call_frame frame;
    struct mpi_call call = {.base = &frame.base,
                            .frame = &frame,
                            .function = frame.function = &functions[target.id],
                            .arguments = target.arguments,
                            .caller = caller_address(caller)};
    if (unlikely(mode & MODE_NESTED)) {
        frame.base.resume = thread->state;
        frame.base.outer = thread->call;
    }
    recorder_begin(&frame.base, thread, site->site, mode);
    if (unlikely(mode & MODE_STACK))
        frame.base.signature.site = stacks_site(thread, site, call.caller, filter_stack_depth);
    if (before)
        before(&call);
    recorder_enter(&frame.base);
    word result = target_invoke(target);
    frame.base.thread = thread; /* as they were, which the compiler cannot know */
    frame.base.mode = mode;
    recorder_leave(&frame.base);
    call.result = (int)result;
    if (after)
        after(&call);
    else
        call_commit(&call);
    if (unlikely(call.memory))
        free(call.memory);
    if (unlikely(call.peers))
        members_release(call.peers);
    if (unlikely(mode & MODE_COUNTED))
        filter_count_call(&frame.base);
    recorder_end(&frame.base);
    return result;
}

/* The call's site if the thread is idle and has made this call before, or else NULL. */
ALWAYS_INLINE const struct cached_site *known_site(struct thread *thread, enum function_id id,
                                                   uintptr_t caller)
{
    const struct cached_site *site =
        likely(thread->state == THREAD_IDLE) ? site_cache_find(thread, caller_key(id, caller)) : NULL;
    return likely(site && site->site != TRACE_NONE) ? site : NULL;
}
