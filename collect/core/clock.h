/* The collector's clock: the cycle counter where the kernel trusts it on all cores, else the system's.
 * Anchors tie its ticks to real time, which the tools do afterwards. */
#pragma once

#include <time.h>

#include "collect/core/attributes.h"
#include "collect/format/schema.h"

extern bool clock_uses_counter;
extern uint64_t clock_ticks_per_microsecond; /* rough */

void clock_start(void);
struct trace_anchor clock_anchor(void);

/* Equal for processes whose ticks can be compared. */
uint64_t clock_identity(void);

bool clock_follows_ptp(void);

OUT_OF_LINE __attribute__((unused)) static uint64_t clock_system_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_read(bool uses_counter)
{
#if defined(__x86_64__)
    if (likely(uses_counter))
        return __builtin_ia32_rdtsc();
#endif
    (void)uses_counter;
    return clock_system_now();
}

static inline uint64_t clock_now(void)
{
    return clock_read(clock_uses_counter);
}
