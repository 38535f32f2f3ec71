#include "collect/core/nesting.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_DEPTH (1U << 20)

OUT_OF_LINE static bool grow(struct thread *thread)
{
    int saved = errno;
    uint32_t capacity = 2 * thread->open_capacity + 16;
    struct open_event *open = capacity < MAX_DEPTH ? realloc(thread->open, capacity * sizeof *open) : NULL;
    errno = saved;
    if (open) {
        thread->open = open;
        thread->open_capacity = capacity;
    }
    return open != NULL;
}

void nesting_open_at(struct thread *thread, uint64_t key, uint32_t site, uint64_t start)
{
    if (unlikely(thread->level == thread->open_capacity) && !grow(thread))
        return; /* its end will find nothing to close */
    if (site != TRACE_NONE) {
        struct trace_signature signature = signature_of(KIND_CALL, site, RECORD_OPENS);
        uint64_t gap = recorder_advance(thread, start);
        start = thread->last;
        recorder_append(thread, &signature, gap, 0);
    }
    thread->open[thread->level++] = (struct open_event){start, key, site};
}

static void pop(struct thread *thread, struct trace_signature *signature, uint64_t end)
{
    const struct open_event *event = &thread->open[--thread->level];
    if (event->site == TRACE_NONE)
        return;
    signature->flags |= RECORD_CLOSES;
    uint64_t gap = recorder_advance(thread, end);
    recorder_append(thread, signature, gap, thread->last - event->start);
}

static void close_down_to(struct thread *thread, uint32_t level, uint64_t end)
{
    while (thread->level > level) {
        struct trace_signature signature = signature_of(KIND_CALL, thread->open[thread->level - 1].site, 0);
        pop(thread, &signature, end);
    }
}

void nesting_open_call(struct thread *thread)
{
    struct live_slot *live = thread->slot.live;
    if (live->pending_at != live->record_count + 1)
        return;
    const struct trace_signature *pending = &live->pending[0];
    if (!(pending->flags & RECORD_CLOSES))
        nesting_open_at(thread, 0, pending->flags & RECORD_UNTIMED ? TRACE_NONE : pending->site,
                        live->pending_start);
    live->pending_at = 0;
}

void nesting_close_call(struct call *call)
{
    struct thread *thread = call->thread;
    close_down_to(thread, call->level + 1, call->end);
    pop(thread, &call->signature, call->end);
    if (call->mode & MODE_UNTIMED)
        recorder_append(thread, &call->signature, recorder_advance(thread, call->end), 0);
}

/* When the call was left is not known, so it ends at the last thing recorded. */
static void abandon_calls(struct thread *thread)
{
    thread->state = THREAD_BUSY;
    nesting_open_call(thread);
    uint32_t outermost = 0;
    while (outermost < thread->level && thread->open[outermost].key)
        outermost++;
    close_down_to(thread, outermost, thread->last);
    thread->state = THREAD_IDLE;
}

__attribute__((no_sanitize("address"))) void nesting_check(struct thread *thread, const void *frame)
{
    const struct call *call = thread->call;
    if ((uintptr_t)frame >= (uintptr_t)call || call->canary != ~(uintptr_t)call)
        abandon_calls(thread);
}

void nesting_open_region(struct thread *thread, uint64_t key, uint32_t site)
{
    nesting_open_at(thread, key, site, site == TRACE_NONE ? 0 : clock_now());
}

/* The level just above the region, or above the innermost call if the region is not inside that. */
static uint32_t find_region(const struct thread *thread, uint64_t key)
{
    uint32_t level = thread->level;
    while (level && thread->open[level - 1].key && thread->open[level - 1].key != key)
        level--;
    return level;
}

bool nesting_has_region(const struct thread *thread, uint64_t key)
{
    uint32_t level = find_region(thread, key);
    return level && thread->open[level - 1].key == key;
}

void nesting_close_region(struct thread *thread, uint64_t key)
{
    if (nesting_has_region(thread, key))
        close_down_to(thread, find_region(thread, key) - 1, clock_now());
}

void nesting_close_at(struct thread *thread, uint64_t key, struct trace_signature *signature, uint64_t time)
{
    uint32_t level = find_region(thread, key);
    if (!level || thread->open[level - 1].key != key)
        return;
    close_down_to(thread, level - !signature, time);
    if (signature)
        pop(thread, signature, time);
}

void nesting_keep_pending(struct thread *thread)
{
    const struct call *call = thread->call;
    struct live_slot *live = thread->slot.live;
    if (thread->level > call->level + (call->mode & MODE_TIMED ? 1 : 0))
        return;
    struct trace_signature pending = call->signature;
    pending.flags |= thread->level > call->level ? RECORD_CLOSES : 0;
    signature_assign(&live->pending[0], pending); /* it may be pending already, so never without its flag */
    live->pending_start = thread->last;
    __atomic_store_n(&live->pending_at, live->record_count + 1, __ATOMIC_RELEASE);
}

void nesting_close_regions(struct thread *thread)
{
    close_down_to(thread, find_region(thread, 0), clock_now());
}

void nesting_abandon_all(struct thread *thread)
{
    if (thread->state == THREAD_INSIDE)
        abandon_calls(thread);
    thread->state = THREAD_BUSY;
    nesting_close_regions(thread);
}
