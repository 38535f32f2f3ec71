/* Turns the OpenMP runtime's OMPT callbacks into properly nested constructs on each thread, and hands them to
 * a sink: the collector's layer, or the statistics of libompstat.so. */
#pragma once

#include <stdint.h>

#include "collect/format/openmp.h"

#define MAX_FRAMES 128 /* constructs nested deeper count as part of the one around them */

struct frame {
    enum construct construct;
    uintptr_t code;   /* a return address in the program */
    const void *task; /* of a task or a parallel region */
    uint64_t start;
    uint64_t kept; /* the sink's */
};

/* Never freed, since a team's primary thread may still write to it. A later thread takes it over. */
struct team_thread {
    struct frame frames[MAX_FRAMES];
    uint32_t depth, hidden;
    uint32_t number; /* in the order of their first constructs */
    void *sink;
    uintptr_t lock_code;
    uint64_t lock_start;
    const void *parallel; /* the runtime's data of its latest region */
    struct team *teams;   /* that it leads, from the outermost */
    struct team *next_team;
    struct team_thread *next;
    _Atomic bool vacant;
    /* When the last region that it worked in ended. It still seems to be inside until that time is taken.
     * Only the primary thread writes the second, so that its cache line travels one way. */
    _Atomic uint64_t team_end_taken;
    _Alignas(64) _Atomic uint64_t team_end;
};

/* The sink defines these. A construct is the thread's top frame in both calls. `own` is false when another
 * thread ends it. */
uint64_t sink_now(void);
void sink_begin(struct team_thread *thread, struct frame *frame);
void sink_end(struct team_thread *thread, struct frame *frame, uint64_t time, bool own);
void sink_finalize(void);

/* Ends what idle workers still have open, and stops. Returns the list of all threads. */
struct team_thread *team_threads_finish(void);

#define GCC_ADVICE "GCC's OpenMP runtime has no OMPT; add LLVM's libomp.so.5 to LD_PRELOAD"
bool runtime_has_started(void);
bool runtime_is_gcc(void);
