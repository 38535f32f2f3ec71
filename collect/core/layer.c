#include "collect/core/layer.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "collect/core/nesting.h"
#include "collect/core/regions.h"
#include "collect/core/settings.h"
#include "collect/core/sites.h"
#include "collect/core/warn.h"

#define CALL_KEY UINT64_C(0x6c617965) /* of a layer's call, once something is recorded inside it */

/* The outermost call of any layer that this thread is in, and its latest run of idle polls. */
static THREAD_LOCAL struct {
    uint64_t start;
    uint32_t site;
    bool active, opened;
    uint32_t polls_end, polls_block;
} call;

_Atomic bool transfers_are_recorded;

static struct layer *adapters[OPTIONAL_COUNT];
static bool (*call_is_poll)(const struct call *call);
static struct trace_anchor first_anchor;
static _Atomic int own_rank = -1;
static _Atomic bool layer_was_seen[LAYER_COUNT], transfer_was_seen;

static int rank(void)
{
    return own_rank;
}

static double ticks_per_nanosecond(void)
{
    struct trace_anchor anchor = clock_anchor();
    return (double)(anchor.ticks - first_anchor.ticks) / (double)((anchor.steady - first_anchor.steady) | 1);
}

/* The calling thread, or NULL if it is in the collector or nothing is recorded. */
ALWAYS_INLINE struct thread *available_thread(void)
{
    struct thread *thread = own_rank >= 0 ? current_thread : NULL;
    if (thread && unlikely(thread->state == THREAD_DETACHED))
        thread = recorder_attach();
    return nesting_if_available(thread);
}

static uint32_t define_site(const char *name, enum trace_layer layer, uintptr_t caller)
{
    int saved = errno;
    uint32_t site = sites_define(sites_function(name, layer), &caller, caller != 0);
    errno = saved;
    return site;
}

OUT_OF_LINE static uint32_t learn_site(struct thread *thread, struct layer_function *function,
                                       uintptr_t caller, uint64_t key)
{
    enum thread_state state = thread->state;
    thread->state = THREAD_BUSY;
    uint32_t site = define_site(function->name, function->layer, caller);
    thread->state = state;
    if (caller)
        site_cache_put(thread, (struct cached_site){key, site, 0});
    else
        function->site = site + 1;
    return site;
}

ALWAYS_INLINE uint32_t find_site(struct thread *thread, struct layer_function *function, uintptr_t caller)
{
    if (!caller)
        return likely(function->site) ? function->site - 1 : learn_site(thread, function, 0, 0);
    uint64_t key = (uintptr_t)function * HASH_MULTIPLIER + caller;
    const struct cached_site *cached = site_cache_find(thread, key);
    return likely(cached) ? cached->site : learn_site(thread, function, caller, key);
}

/* Like find_site, but TRACE_NONE behind the gate and inside a filtered MPI call. */
ALWAYS_INLINE uint32_t event_site(struct thread *thread, struct layer_function *function, uintptr_t caller)
{
    if (unlikely(!layer_was_seen[function->layer]))
        layer_was_seen[function->layer] = true;
    if (!regions_are_recorded || (thread->state == THREAD_INSIDE && !(thread->call->mode & MODE_TIMED)))
        return TRACE_NONE;
    return find_site(thread, function, caller);
}

/* Opens the calls that the thread is in, so that records can follow. Returns the state to go back to. */
ALWAYS_INLINE enum thread_state begin_records(struct thread *thread)
{
    enum thread_state state = thread->state;
    thread->state = THREAD_BUSY;
    if (state == THREAD_INSIDE && thread->level == thread->call->level && thread->call->mode & MODE_TIMED)
        nesting_open_call(thread);
    if (unlikely(call.active && !call.opened)) {
        call.opened = true;
        nesting_open_at(thread, CALL_KEY, call.site, call.start);
    }
    return state;
}

ALWAYS_INLINE void end_records(struct thread *thread, enum thread_state state)
{
    if (unlikely(thread->attention))
        recorder_attend(thread);
    if (state == THREAD_INSIDE)
        nesting_keep_pending(thread);
    thread->state = state;
}

ALWAYS_INLINE struct trace_signature sized_signature(uint32_t site, int64_t bytes)
{
    struct trace_signature signature = signature_of(KIND_CALL, site, bytes >= 0 ? RECORD_SIZED : 0);
    signature.bytes = bytes >= 0 && bytes < LAYER_MAX_BYTES ? bytes : 0;
    return signature;
}

ALWAYS_INLINE void append_event(struct thread *thread, uint32_t site, uint64_t start, uint64_t end,
                                int64_t bytes)
{
    struct trace_signature signature = sized_signature(site, bytes);
    uint64_t gap = recorder_advance(thread, start);
    recorder_append(thread, &signature, gap, recorder_advance(thread, end));
}

static bool enter(struct layer_function *function, uintptr_t caller)
{
    struct thread *thread = call.active ? NULL : available_thread();
    if (!thread || (call.site = event_site(thread, function, caller)) == TRACE_NONE)
        return false;
    call.active = true;
    call.opened = false;
    call.start = clock_now();
    return true;
}

/* These runs are kept apart from those of MPI's polls. Inside an MPI call no gap is the program's
 * computation, so none ends a run. */
OUT_OF_LINE static void fold_poll(struct thread *thread, uint64_t end, bool inside)
{
    if (inside)
        thread->slot.live->pending_start = end; /* the MPI call stays pending while the run grows */
    thread->polls_end = call.polls_block == thread->slot.live->sequence ? call.polls_end : 0;
    recorder_fold_poll(thread, call.site, call.start, end, inside ? UINT32_MAX : clock_ticks_per_microsecond);
    call.polls_block = thread->slot.live->sequence;
    call.polls_end = thread->polls_end;
    thread->polls_end = 0;
}

FLATTEN static void leave(int64_t bytes)
{
    uint64_t end = clock_now();
    struct thread *thread = current_thread;
    call.active = false;
    if (bytes == CALL_IDLE && thread->state == THREAD_INSIDE && thread->level == thread->call->level &&
        call_is_poll(thread->call))
        return; /* a record here would keep a loop of MPI_Test from folding */
    enum thread_state state = begin_records(thread);
    if (unlikely(call.opened)) {
        struct trace_signature signature = sized_signature(call.site, bytes);
        nesting_close_at(thread, CALL_KEY, &signature, end);
    } else if (bytes == CALL_IDLE && recorder_can_fold(call.start, end)) {
        fold_poll(thread, end, state == THREAD_INSIDE);
    } else {
        append_event(thread, call.site, call.start, end, bytes);
    }
    end_records(thread, state);
}

FLATTEN static struct thread *open_event(struct layer_function *function, uintptr_t code, uint64_t key,
                                         uint64_t time)
{
    struct thread *thread = available_thread();
    uint32_t site = thread ? event_site(thread, function, code) : TRACE_NONE;
    if (site == TRACE_NONE)
        return NULL;
    enum thread_state state = begin_records(thread);
    nesting_open_at(thread, key, site, time);
    end_records(thread, state);
    return thread;
}

static void close_for(struct thread *thread, uint64_t key, uint64_t time)
{
    enum thread_state state = thread->state;
    thread->state = THREAD_BUSY;
    nesting_close_at(thread, key, NULL, time);
    end_records(thread, state);
}

FLATTEN static void close_event(uint64_t key, uint64_t time)
{
    struct thread *thread = available_thread();
    if (thread)
        close_for(thread, key, time);
}

static void mark(enum record_kind kind, uint64_t envelope, int64_t bytes, uint64_t time)
{
    static struct layer_function function = {"transfer", LAYER_TRANSPORT, 0};
    struct thread *thread = available_thread();
    if (!thread || !transfers_are_recorded)
        return;
    if (unlikely(!transfer_was_seen))
        transfer_was_seen = true;
    struct trace_signature signature = sized_signature(find_site(thread, &function, 0), bytes);
    if (signature.site == TRACE_NONE || !settings[SET_WRITE_TRACE].number)
        return;
    signature.kind = (uint16_t)kind;
    signature.flags |= RECORD_UNTIMED;
    signature_set_volume(&signature, signature.bytes, (int64_t)envelope);
    enum thread_state state = begin_records(thread);
    recorder_append(thread, &signature, recorder_advance(thread, time), 0);
    end_records(thread, state);
}

static uint32_t device_site(const char *name, uintptr_t caller)
{
    return own_rank >= 0 && regions_are_recorded ? define_site(name, LAYER_GPU, caller) : TRACE_NONE;
}

static struct thread *new_lane(const char *name, uint64_t start)
{
    uint32_t site = define_site(name, LAYER_GPU, 0);
    struct thread *lane = site == TRACE_NONE ? NULL : recorder_new_lane(start);
    if (lane) {
        struct trace_signature signature = signature_of(KIND_LANE, site, RECORD_UNTIMED);
        recorder_append(lane, &signature, 0, 0);
    }
    return lane;
}

static void put(struct thread *lane, uint32_t site, uint64_t start, uint64_t end, int64_t bytes)
{
    if (own_rank < 0 || site == TRACE_NONE)
        return;
    append_event(lane, site, start, end, bytes);
    lane->flush_ticks = 0; /* the time was a host thread's, and not the device's */
}

void layers_start(bool is_open_mpi, bool (*is_poll)(const struct call *call))
{
    static struct layer_host host;
    host = (struct layer_host){.uses_counter = clock_uses_counter,
                               .ticks_per_nanosecond = ticks_per_nanosecond,
                               .rank = rank,
                               .is_open_mpi = is_open_mpi,
                               .enter = enter,
                               .leave = leave,
                               .open = open_event,
                               .close = close_event,
                               .close_for = close_for,
                               .mark = mark,
                               .site = device_site,
                               .new_lane = new_lane,
                               .put = put};
    call_is_poll = is_poll;
    first_anchor = clock_anchor();
    for (int layer = 0; layer < OPTIONAL_COUNT; layer++) {
        if (!(settings[SET_LAYERS].number >> layer & 1))
            continue;
        char symbol[64];
        snprintf(symbol, sizeof symbol, "tractor_layer_%s", optional_layers[layer].name);
        if ((adapters[layer] = dlsym(RTLD_DEFAULT, symbol)))
            adapters[layer]->host = &host;
        else
            warn("the %s layer is off: lib/peat/" LAYER_LIBRARY " is not loaded; start the program with "
                 "tractor, from a PEAT that was built with this part",
                 optional_layers[layer].name, optional_layers[layer].library);
        dlerror();
    }
}

void layers_open(int rank)
{
    own_rank = rank;
}

void layers_finish(void)
{
    static const _Atomic bool *const seen[OPTIONAL_COUNT] = {
        [OPTIONAL_COLLECTIVES] = &transfer_was_seen,
        [OPTIONAL_TRANSPORT] = &layer_was_seen[LAYER_TRANSPORT],
        [OPTIONAL_OPENMP] = &layer_was_seen[LAYER_OPENMP],
        [OPTIONAL_GPU] = &layer_was_seen[LAYER_GPU]};
    for (int layer = 0; own_rank >= 0 && layer < OPTIONAL_COUNT; layer++) {
        const char *reason = adapters[layer] ? adapters[layer]->finish() : NULL;
        if (reason && !*seen[layer] && own_rank == 0)
            say("the %s layer saw nothing on rank 0: %s", optional_layers[layer].name, reason);
    }
    own_rank = -1;
}

void layers_forget_in_child(void)
{
    own_rank = -1;
}
