/* What the collector offers to the optional layers. A layer's adapter is a library of its own, preloaded only
 * when it is asked for, so this table is all that it knows of the collector. */
#pragma once

#include "collect/core/recorder.h"

/* In place of a size. An idle call is a poll that found nothing, and is folded. */
enum { CALL_UNSIZED = -1, CALL_IDLE = -2 };

struct layer_function {
    const char *name;
    enum trace_layer layer;
    _Atomic uint32_t site; /* the collector's: that of calls with no caller, plus 1 */
};

/* Times are ticks. Nothing is recorded before MPI_Init has returned. */
struct layer_host {
    bool uses_counter; /* for layer_now */
    double (*ticks_per_nanosecond)(void);
    int (*rank)(void);
    bool is_open_mpi;

    /* A call of the layer's API; `caller` may be 0. `leave` follows only if `enter` was true, which it is
     * not for a call that the library makes inside another. */
    bool (*enter)(struct layer_function *function, uintptr_t caller);
    void (*leave)(int64_t bytes);

    /* An event that encloses others, found again by its non-zero key. `open` returns its thread, or NULL.
     * `close_for` is for a thread that is known to be at rest. */
    struct thread *(*open)(struct layer_function *function, uintptr_t code, uint64_t key, uint64_t time);
    void (*close)(uint64_t key, uint64_t time);
    void (*close_for)(struct thread *thread, uint64_t key, uint64_t time);

    /* One end of a transfer. Like a filtered message, it is recorded whatever the gate says. */
    void (*mark)(enum record_kind kind, uint64_t envelope, int64_t bytes, uint64_t time);

    /* A lane takes a device's events, in order of time, under the adapter's own lock. `site` is TRACE_NONE
     * while nothing is recorded. */
    uint32_t (*site)(const char *name, uintptr_t caller);
    struct thread *(*new_lane)(const char *name, uint64_t start);
    void (*put)(struct thread *lane, uint32_t site, uint64_t start, uint64_t end, int64_t bytes);
};

static inline uint64_t layer_now(const struct layer_host *host)
{
    return clock_read(host->uses_counter);
}

/* An adapter exports one of these as tractor_layer_NAME. */
struct layer {
    /* Records what is outstanding, and returns the likely reason in case the layer saw nothing. */
    const char *(*finish)(void);
    const struct layer_host *_Atomic host; /* null unless the layer is on */
};

/* False once no later message is recorded either. */
extern _Atomic bool transfers_are_recorded;

/* For the MPI adapter. `is_poll` tells a call that is itself folded when it finds nothing. */
void layers_start(bool is_open_mpi, bool (*is_poll)(const struct call *call));
void layers_open(int rank);
void layers_finish(void);
void layers_forget_in_child(void);
