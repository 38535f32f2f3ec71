/* Who made a call: the program, one of MPI's language bindings, or MPI itself. The answer and the call's
 * site are kept in the thread's cache. */
#pragma once

#include "collect/mpi/dispatch.h"

enum origin { ORIGIN_PROGRAM, ORIGIN_BINDING, ORIGIN_LIBRARY };

/* Added to an address that is to have a site, whoever owns it. */
#define AS_PROGRAM ((uintptr_t)1 << 62)

ALWAYS_INLINE uint64_t caller_key(enum function_id id, uintptr_t caller)
{
    return caller ^ (uint64_t)(id + 1) << 48;
}

ALWAYS_INLINE uintptr_t caller_address(uintptr_t caller)
{
    return caller & ~(VIA_PMPI | AS_PROGRAM);
}

/* For another caller than the program, the site is TRACE_NONE and `function` holds the origin. */
struct cached_site caller_site(struct thread *thread, enum function_id id, uintptr_t caller);

static inline enum origin site_origin(struct cached_site site)
{
    return site.site != TRACE_NONE ? ORIGIN_PROGRAM : (enum origin)site.function;
}
