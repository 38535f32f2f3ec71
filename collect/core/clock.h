/* The collector's clock: the cycle counter where the kernel trusts it on all cores, else the system's.
 * Anchors tie its ticks to real time, which the tools do afterwards. */
#pragma once

#include "collect/format/schema.h"

extern bool clock_uses_counter;
extern uint64_t clock_ticks_per_microsecond; /* rough */

void clock_start(void);
uint64_t clock_system_now(void);
struct trace_anchor clock_anchor(void);

/* Equal for processes whose ticks can be compared. */
uint64_t clock_identity(void);

bool clock_follows_ptp(void);

static inline uint64_t clock_now(void)
{
#if defined(__x86_64__)
    if (__builtin_expect(clock_uses_counter, 1))
        return __builtin_ia32_rdtsc();
#endif
    return clock_system_now();
}
