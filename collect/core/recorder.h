/* Per-thread recording. An adapter fills in a call's signature between recorder_begin and recorder_end.
 * The inline paths here take no lock, allocate nothing and make no system call. */
#pragma once

#include "collect/core/clock.h"
#include "collect/core/signature.h"
#include "collect/core/store.h"

#define SITE_CACHE_BITS 8
#define SIGNATURE_INDEX_BITS 11
#define HEADROOM 16U /* records and signatures that may follow the check for a full block */

enum thread_state {
    THREAD_IDLE,     /* in the program */
    THREAD_BUSY,     /* in the collector, where any call that arrives is passed on */
    THREAD_INSIDE,   /* in a traced call, which may call back into the program */
    THREAD_BINDING,  /* in another language's binding, on the way to the traced call */
    THREAD_DETACHED, /* has recorded nothing yet */
};

enum call_mode {
    MODE_OFF = 0,
    MODE_TIMED = 1 << 0,
    MODE_UNTIMED = 1 << 1, /* no event, but what matching needs is kept */
    MODE_COUNTERS = 1 << 2,
    MODE_NESTED = 1 << 3,
    MODE_ADAPTER = 1 << 4, /* this bit and those above are the adapter's */
};

struct call {
    struct trace_signature signature;
    struct thread *thread;
    uint64_t start, end;
    uintptr_t canary; /* still there as long as no exception or longjmp has left the call */
    uint32_t mode, level;
    enum thread_state resume;
    struct call *outer;
    long long counters[TRACE_MAX_COUNTERS], counters_before[TRACE_MAX_COUNTERS];
};

struct cached_site {
    uint64_t key;
    uint32_t site, function;
};

struct thread {
    enum thread_state state;
    uint32_t record_limit; /* 0 once the block has all the signatures that it can take */
    struct store_slot slot;
    uint64_t last; /* when the latest record ended */
    struct call *call;
    uint32_t number, requests;
    uint32_t level;                  /* open events */
    bool attention;                  /* there is work for the end of this call */
    uint32_t polls_first, polls_end; /* the records of the run of polls, while no other follows them */
    uint64_t polls_start;
    uint64_t flush_start, flush_ticks;
    struct open_event *open;
    uint32_t open_capacity;
    struct thread_counters *counters;
    /* Both have two ways, so that two hot entries cannot keep evicting each other. */
    struct cached_site sites[1 << SITE_CACHE_BITS][2];
    uint16_t signatures[1 << SIGNATURE_INDEX_BITS]
                       [2]; /* a place in the ring, and above it some bits of the hash */
};

extern THREAD_LOCAL struct thread *current_thread;
extern _Atomic uint32_t recorder_thread_count;

/* Reads the settings and starts the clock and the store, once. */
void recorder_start(void);

/* The calling thread, set up if need be, or NULL if nothing is recorded any more. */
OUT_OF_LINE struct thread *recorder_attach(void);

/* A thread of the trace that is none of the process: a queue of a device. NULL on failure. */
struct thread *recorder_new_lane(uint64_t start);

/* The rank is known: the trace moves to its files. */
void recorder_open(struct thread *thread, int rank, int size, const char *mask_suffix);

/* Ends the trace, and writes the rank's file. */
void recorder_finish(void);

/* A record of this instant that is no event, such as KIND_GATE_ON. */
void recorder_mark(struct thread *thread, enum record_kind kind, uint32_t site);

OUT_OF_LINE void recorder_flush(struct thread *thread);
OUT_OF_LINE void recorder_put_high_halves(struct thread *thread, uint64_t gap, uint64_t duration);
OUT_OF_LINE void recorder_enter_slow(struct call *call);
OUT_OF_LINE void recorder_commit_slow(struct call *call);
OUT_OF_LINE void recorder_end_slow(struct call *call);
OUT_OF_LINE void recorder_attend(struct thread *thread);

/* In place of recorder_commit, for a poll that found nothing, or a filtered call that needs no record. */
OUT_OF_LINE void recorder_commit_poll(struct call *call);

/* Adds a failed poll to the thread's latest run of them, or begins a run. */
void recorder_fold_poll(struct thread *thread, uint32_t site, uint64_t start, uint64_t end,
                        uint64_t longest_gap);

static inline bool recorder_can_fold(uint64_t start, uint64_t end)
{
    return !((end - start) >> 32);
}

ALWAYS_INLINE struct cached_site *site_cache_ways(struct thread *thread, uint64_t key)
{
    return thread->sites[key * HASH_MULTIPLIER >> (64 - SITE_CACHE_BITS)];
}

ALWAYS_INLINE const struct cached_site *site_cache_find(struct thread *thread, uint64_t key)
{
    const struct cached_site *ways = site_cache_ways(thread, key);
    return likely(ways[0].key == key) ? &ways[0] : ways[1].key == key ? &ways[1] : NULL;
}

static inline const struct cached_site *site_cache_put(struct thread *thread, struct cached_site entry)
{
    struct cached_site *ways = site_cache_ways(thread, entry.key);
    ways[1] = ways[0];
    ways[0] = entry;
    return ways;
}

/* Whether an entry of the index names a recent signature with these words. Gives its number. */
ALWAYS_INLINE bool recorder_knows(const struct live_slot *live, uint32_t entry, uint32_t check,
                                  struct signature_words words, uint32_t *number)
{
    uint32_t place = entry ^ check;
    if (place >= SIGNATURE_RING || !likely(signature_equals(&live->ring[place], words)))
        return false;
    uint32_t newest = live->signature_count - 1, age = (newest - place) % SIGNATURE_RING;
    *number = newest - age;
    return likely(age < SIGNATURE_WINDOW);
}

ALWAYS_INLINE uint32_t recorder_intern(struct thread *thread, struct live_slot *live,
                                       struct signature_words words)
{
    uint64_t hash = signature_hash(words);
    uint16_t *ways = thread->signatures[hash >> (64 - SIGNATURE_INDEX_BITS)];
    uint32_t check = (uint32_t)(hash >> 37) & UINT16_MAX & -SIGNATURE_RING, number;
    if (likely(recorder_knows(live, ways[0], check, words, &number)) ||
        recorder_knows(live, ways[1], check, words, &number))
        return number;
    number = live->signature_count;
    signature_store(&live->ring[number % SIGNATURE_RING], words);
    __atomic_store_n(&live->signature_count, number + 1, __ATOMIC_RELEASE);
    if (unlikely(number - live->first_signature >= SIGNATURE_WINDOW - HEADROOM))
        thread->record_limit = 0;
    ways[1] = ways[0];
    ways[0] = (uint16_t)(check | number % SIGNATURE_RING);
    return number;
}

/* Appends a record without checking for a full block. Returns the block's records. */
ALWAYS_INLINE uint32_t recorder_put(struct thread *thread, struct signature_words words, uint32_t gap,
                                    uint32_t duration)
{
    struct live_slot *live = thread->slot.live;
    uint32_t number = recorder_intern(thread, live, words), count = live->record_count;
    live->records[count] = (struct trace_record){gap, duration, number};
    __atomic_store_n(&live->record_count, count + 1, __ATOMIC_RELEASE);
    return count + 1;
}

ALWAYS_INLINE void recorder_append_short(struct thread *thread, struct signature_words words, uint32_t gap,
                                         uint32_t duration)
{
    if (unlikely(recorder_put(thread, words, gap, duration) >= thread->record_limit))
        recorder_flush(thread);
}

ALWAYS_INLINE void recorder_append(struct thread *thread, const struct trace_signature *signature,
                                   uint64_t gap, uint64_t duration)
{
    if (unlikely((gap | duration) >> 32))
        recorder_put_high_halves(thread, gap, duration);
    recorder_append_short(thread, signature_pack(signature), (uint32_t)gap, (uint32_t)duration);
}

/* Moves the thread's clock to `time`, though never backwards, and returns by how much. */
ALWAYS_INLINE uint64_t recorder_advance(struct thread *thread, uint64_t time)
{
    uint64_t step = likely(time >= thread->last) ? time - thread->last : 0;
    thread->last += step;
    return step;
}

/* 1. The thread is in the collector. */
ALWAYS_INLINE void recorder_begin(struct call *call, struct thread *thread, uint32_t site, unsigned mode)
{
    thread->state = THREAD_BUSY;
    signature_assign(&call->signature,
                     signature_of(KIND_CALL, site, mode & MODE_UNTIMED ? RECORD_UNTIMED : 0));
    call->thread = thread;
    call->mode = mode;
    call->level = thread->level;
    call->canary = ~(uintptr_t)call;
    thread->call = call;
    thread->slot.live->pending_count = 1;
}

/* A part of the call, kept only if the process ends inside it. Those past LIVE_PENDING are left out. */
ALWAYS_INLINE void recorder_pending_part(struct call *call, const struct trace_signature *part)
{
    struct live_slot *live = call->thread->slot.live;
    if (live->pending_count < LIVE_PENDING)
        signature_assign(&live->pending[live->pending_count++], *part);
}

/* 2. The signature says what is about to be done. The real function is next. */
ALWAYS_INLINE void recorder_enter(struct call *call)
{
    struct thread *thread = call->thread;
    struct live_slot *live = thread->slot.live;
    if (likely(call->mode == MODE_TIMED))
        call->start = clock_now();
    else
        recorder_enter_slow(call);
    signature_store(&live->pending[0], signature_load(&call->signature));
    live->pending_start = call->start;
    __atomic_store_n(&live->pending_at, live->record_count + 1, __ATOMIC_RELEASE);
    thread->state = THREAD_INSIDE;
}

/* 3. The real function has returned. An untimed call needs a time only to order it among threads. */
ALWAYS_INLINE void recorder_leave(struct call *call)
{
    call->end = likely(call->mode & MODE_TIMED) || recorder_thread_count > 1 ? clock_now() : call->start;
    call->thread->state = THREAD_BUSY;
}

/* 4. The signature is final. Parts may follow. */
ALWAYS_INLINE void recorder_commit(struct call *call)
{
    struct thread *thread = call->thread;
    uint64_t gap = call->start - thread->last, duration = call->end - call->start;
    if (unlikely(thread->level > call->level || (gap | duration) >> 32)) {
        recorder_commit_slow(call);
        return;
    }
    thread->last = call->end;
    recorder_append_short(thread, signature_load(&call->signature), (uint32_t)gap, (uint32_t)duration);
}

ALWAYS_INLINE void recorder_part(struct call *call, const struct trace_signature *part)
{
    recorder_append(call->thread, part, 0, 0);
}

/* 5. Back to the program. */
ALWAYS_INLINE void recorder_end(struct call *call)
{
    struct thread *thread = call->thread;
    if (unlikely(call->mode & (MODE_COUNTERS | MODE_NESTED) || thread->attention))
        recorder_end_slow(call);
    else
        thread->state = THREAD_IDLE;
}
