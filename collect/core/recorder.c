#include "collect/core/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "collect/core/counters.h"
#include "collect/core/drain.h"
#include "collect/core/finish.h"
#include "collect/core/layer.h"
#include "collect/core/nesting.h"
#include "collect/core/settings.h"
#include "collect/core/sites.h"
#include "collect/core/warn.h"

#define RECORD_LIMIT (LIVE_RECORDS - HEADROOM)
#define MAX_POLL_SITES 8U
#define COST_BATCHES 4
#define COST_CALLS 128

/* Stand-ins, so that the fast path never meets a null thread. Only their state is read. */
static struct thread detached = {.state = THREAD_DETACHED}, starting = {.state = THREAD_BUSY};

THREAD_LOCAL struct thread *current_thread = &detached;
_Atomic uint32_t recorder_thread_count;

static pthread_key_t exit_key;
static int own_rank = -1, world_size;

static bool has_slot(const struct thread *thread)
{
    return thread->slot.live != NULL;
}

static void free_thread(struct thread *thread)
{
    store_slot_free(&thread->slot);
    free(thread->open);
    free(thread);
}

static void on_thread_exit(void *data)
{
    struct thread *thread = data;
    nesting_abandon_all(thread);
    thread->state = THREAD_BUSY;
    store_slot_flush(&thread->slot, thread->last);
    counters_end_thread(thread);
    current_thread = &detached;
    free_thread(thread);
}

static void on_fork_in_child(void)
{
    store_forget_in_child();
    layers_forget_in_child();
    if (store_has_ended() && has_slot(current_thread))
        store_slot_forget(&current_thread->slot);
}

static void report_setting(const char *problem)
{
    warn("%s", problem);
}

static void start_once(void)
{
    settings_load(report_setting);
    clock_start();
    store_start();
    if (pthread_key_create(&exit_key, on_thread_exit) != 0 ||
        pthread_atfork(NULL, NULL, on_fork_in_child) != 0)
        store_out_of_memory();
    counters_start();
}

void recorder_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct thread *thread = current_thread;
    current_thread = &starting;
    pthread_once(&once, start_once);
    current_thread = thread;
}

static struct thread *new_thread(uint32_t number)
{
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread || !store_slot_new(&thread->slot, number)) {
        free(thread);
        return NULL;
    }
    thread->number = number;
    thread->record_limit = RECORD_LIMIT;
    thread->last = thread->slot.live->clock = clock_now();
    return thread;
}

struct thread *recorder_attach(void)
{
    if (has_slot(current_thread) || current_thread == &starting)
        return has_slot(current_thread) && !store_has_ended() ? current_thread : NULL;
    int saved = errno;
    recorder_start();
    current_thread = &starting; /* the program's own malloc may be instrumented */
    struct thread *thread = NULL;
    if (!store_has_ended() && !(thread = new_thread(recorder_thread_count++)))
        store_out_of_memory();
    if (thread) {
        pthread_setspecific(exit_key, thread);
        recorder_attend(thread);
    }
    current_thread = thread ? thread : &detached;
    errno = saved;
    return thread;
}

struct thread *recorder_new_lane(uint64_t start)
{
    struct thread *lane = store_has_ended() ? NULL : new_thread(recorder_thread_count++);
    if (lane) {
        lane->last = lane->slot.live->clock = start;
        recorder_attend(lane);
    }
    return lane;
}

void recorder_flush(struct thread *thread)
{
    int saved = errno;
    uint64_t start = clock_now();
    store_slot_flush(&thread->slot, thread->last);
    thread->record_limit = RECORD_LIMIT;
    thread->polls_end = 0;
    if (!thread->flush_ticks)
        thread->flush_start = start;
    thread->flush_ticks += clock_now() - start;
    thread->attention = true;
    errno = saved;
}

void recorder_put_high_halves(struct thread *thread, uint64_t gap, uint64_t duration)
{
    struct trace_signature signature = signature_of(KIND_LONG, TRACE_NONE, RECORD_PART);
    recorder_put(thread, signature_pack(&signature), (uint32_t)(gap >> 32), (uint32_t)(duration >> 32));
}

void recorder_mark(struct thread *thread, enum record_kind kind, uint32_t site)
{
    struct trace_signature signature = signature_of(kind, site, RECORD_UNTIMED);
    recorder_append(thread, &signature, recorder_advance(thread, clock_now()), 0);
}

static void record_flush_event(struct thread *thread)
{
    static _Atomic uint32_t site = TRACE_NONE;
    if (site == TRACE_NONE)
        site = sites_define(sites_function("tractor_flush", LAYER_TRACER), NULL, 0);
    uint64_t ticks = thread->flush_ticks;
    thread->flush_ticks = 0;
    if (site == TRACE_NONE)
        return;
    struct trace_signature signature = signature_of(KIND_CALL, site, 0);
    uint64_t gap = recorder_advance(thread, thread->flush_start);
    recorder_append(thread, &signature, gap, recorder_advance(thread, thread->flush_start + ticks));
}

void recorder_attend(struct thread *thread)
{
    int saved = errno;
    if (!thread->slot.place && store_is_open())
        store_slot_move_to_file(&thread->slot);
    while (thread->flush_ticks)
        record_flush_event(thread);
    thread->attention = !thread->slot.place && !store_has_ended();
    errno = saved;
}

void recorder_enter_slow(struct call *call)
{
    if (call->mode & MODE_COUNTERS)
        counters_enter(call);
    call->start = call->mode & MODE_TIMED || recorder_thread_count > 1 ? clock_now() : call->thread->last;
}

void recorder_commit_slow(struct call *call)
{
    struct thread *thread = call->thread;
    if (thread->level > call->level) {
        nesting_close_call(call);
        return;
    }
    uint64_t gap = recorder_advance(thread, call->start);
    recorder_append(thread, &call->signature, gap, recorder_advance(thread, call->end));
}

void recorder_end_slow(struct call *call)
{
    struct thread *thread = call->thread;
    if (call->mode & MODE_COUNTERS)
        counters_record(call);
    if (thread->attention)
        recorder_attend(thread);
    if (call->mode & MODE_NESTED)
        thread->call = call->outer;
    thread->state = call->mode & MODE_NESTED ? call->resume : THREAD_IDLE;
}

/* Adds a failed poll to the run that the block ends with, in place. */
static bool extend_polls(struct thread *thread, uint32_t site, uint64_t start, uint64_t end,
                         uint64_t longest_gap)
{
    struct live_slot *live = thread->slot.live;
    if (thread->polls_end != live->record_count || !thread->polls_end ||
        start - thread->last >= longest_gap || !recorder_can_fold(thread->polls_start, end))
        return false;
    uint32_t member = thread->polls_first + 1;
    while (member < thread->polls_end &&
           live->ring[live->records[member].signature % SIGNATURE_RING].site != site)
        member++;
    if (member - thread->polls_first > MAX_POLL_SITES)
        return false;
    live->records[thread->polls_first].duration = (uint32_t)(end - thread->polls_start);
    thread->last = end;
    if (member == thread->polls_end) {
        struct trace_signature part = signature_of(KIND_POLL, site, RECORD_PART);
        thread->polls_end = recorder_put(thread, signature_pack(&part), 1, (uint32_t)(end - start));
    } else {
        live->records[member].gap++;
        live->records[member].duration += (uint32_t)(end - start);
    }
    return true;
}

void recorder_fold_poll(struct thread *thread, uint32_t site, uint64_t start, uint64_t end,
                        uint64_t longest_gap)
{
    if (extend_polls(thread, site, start, end, longest_gap))
        return;
    if (thread->slot.live->record_count >= thread->record_limit)
        recorder_flush(thread);
    struct trace_signature run = signature_of(KIND_POLL_RUN, site, 0);
    struct trace_signature part = signature_of(KIND_POLL, site, RECORD_PART);
    uint64_t gap = recorder_advance(thread, start);
    thread->polls_start = thread->last;
    uint32_t duration = (uint32_t)recorder_advance(thread, end);
    if (gap >> 32)
        recorder_put_high_halves(thread, gap, 0);
    thread->polls_first = recorder_put(thread, signature_pack(&run), (uint32_t)gap, duration) - 1;
    thread->polls_end = recorder_put(thread, signature_pack(&part), 1, duration);
}

void recorder_commit_poll(struct call *call)
{
    struct thread *thread = call->thread;
    struct trace_signature *signature = &call->signature;
    if (thread->level > call->level || call->mode & MODE_COUNTERS ||
        !recorder_can_fold(call->start, call->end)) {
        signature_make_plain(signature);
        recorder_commit(call);
        return;
    }
    thread->slot.live->pending_at = 0;
    if (!(call->mode & MODE_UNTIMED))
        recorder_fold_poll(thread, signature->site, call->start, call->end, clock_ticks_per_microsecond);
}

/* Picoseconds for a call that does nothing, on a scratch thread: the quickest of a few batches. */
static uint64_t measure_call_cost(void)
{
    struct thread *scratch = new_thread(0);
    uint64_t least = UINT64_MAX;
    for (int batch = 0; scratch && batch < COST_BATCHES; batch++) {
        uint64_t start = clock_now();
        for (int i = 0; i < COST_CALLS; i++) {
            struct call call;
            recorder_begin(&call, scratch, 0, MODE_TIMED);
            recorder_enter(&call);
            recorder_leave(&call);
            recorder_commit(&call);
        }
        uint64_t ticks = clock_now() - start;
        least = ticks < least ? ticks : least;
    }
    if (!scratch)
        return 0;
    free_thread(scratch);
    return least * 1000000 / COST_CALLS / (clock_ticks_per_microsecond | 1) + counters_cost();
}

void recorder_open(struct thread *thread, int rank, int size, const char *mask_suffix)
{
    int saved = errno;
    own_rank = rank;
    world_size = size;
    struct trace_header header = {
        .rank = rank, .size = size, .main_thread = thread->number, .call_cost = measure_call_cost()};
    store_open(&header, mask_suffix);
    layers_open(rank);
    recorder_attend(thread);
    errno = saved;
}

void recorder_finish(void)
{
    int saved = errno;
    struct thread *thread = current_thread;
    current_thread = &starting;
    layers_finish();
    const struct store_paths *paths = store_close();
    drain_stop();
    if (paths && finish_convert(paths) && own_rank == 0)
        finish_announce(paths, world_size);
    store_release_files();
    current_thread = thread;
    errno = saved;
}
