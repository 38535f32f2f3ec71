#include "collect/mpi/requests.h"

#include <pthread.h>
#include <stdlib.h>

#define SHARDS 16
#define SEARCH_DEPTH 32 /* from each end of a list; past it, only sends long complete can be confused */

struct entry {
    struct request request;
    uint64_t handle, time;
    const void *variable;
    struct entry *next, *previous; /* a ring of those with this handle, oldest first */
    struct entry *chain;           /* from the oldest of a ring to the next ring in its bucket */
    struct shard *shard;           /* for good, since a spare entry stays with it */
};

static struct shard {
    _Alignas(64) pthread_mutex_t lock;
    struct entry **buckets, *first_bucket; /* which is all the buckets until they have grown */
    size_t mask, rings;
    struct entry *spare;
} shards[SHARDS]; /* a zeroed mutex is a valid one */

void requests_start(void)
{
    for (struct shard *shard = shards; shard < shards + SHARDS; shard++)
        shard->buckets = &shard->first_bucket;
}

/* MPI hands out neighbouring handles, and this keeps them near each other: with 100,000 requests open, a
 * hash that scatters them misses the cache every time. */
ALWAYS_INLINE uint64_t spread(uint64_t handle)
{
    handle >>= sizeof(MPI_Request) == sizeof(void *) ? 7 : 0;
    return handle + (handle >> 20);
}

ALWAYS_INLINE struct entry **find_link(struct shard *shard, uint64_t handle)
{
    struct entry **link = &shard->buckets[spread(handle) / SHARDS & shard->mask];
    while (*link && unlikely((*link)->handle != handle))
        link = &(*link)->chain;
    return link;
}

/* Without memory, the chains only get longer. */
OUT_OF_LINE static void grow(struct shard *shard)
{
    struct entry **old = shard->buckets;
    size_t count = shard->mask + 1;
    struct entry **buckets = calloc(4 * count, sizeof *buckets);
    if (!buckets)
        return;
    shard->buckets = buckets;
    shard->mask = 4 * count - 1;
    for (size_t i = 0; i < count; i++) {
        for (struct entry *entry = old[i], *rest; entry; entry = rest) {
            rest = entry->chain;
            entry->chain = NULL;
            *find_link(shard, entry->handle) = entry;
        }
    }
    if (old != &shard->first_bucket)
        free(old);
}

ALWAYS_INLINE struct shard *shard_of(uint64_t handle)
{
    struct shard *shard = &shards[spread(handle) % SHARDS];
    __asm__("" : "+r"(shard)); /* or the compiler works it out again for each field */
    return shard;
}

ALWAYS_INLINE struct shard *lock_shard(struct shard *shard)
{
    if (unlikely(mpi_is_threaded))
        pthread_mutex_lock(&shard->lock);
    return shard;
}

ALWAYS_INLINE void unlock_shard(struct shard *shard)
{
    if (unlikely(mpi_is_threaded))
        pthread_mutex_unlock(&shard->lock);
}

/* The caller fills in the request, which no other thread looks at before this call has returned. */
ALWAYS_INLINE struct request *add(const struct mpi_call *call, uint64_t handle, const void *variable)
{
    struct shard *shard = lock_shard(shard_of(handle));
    struct entry *entry = shard->spare;
    if (likely(entry))
        shard->spare = entry->next;
    else if ((entry = malloc(sizeof *entry)))
        entry->shard = shard;
    if (likely(entry)) {
        struct entry **link = find_link(shard, handle), *oldest = *link;
        entry->handle = handle;
        entry->time = call->base->end;
        entry->variable = variable;
        entry->chain = NULL;
        entry->next = oldest ? oldest : entry;
        entry->previous = oldest ? oldest->previous : entry;
        entry->previous->next = entry;
        entry->next->previous = entry;
        if (!oldest) {
            *link = entry;
            if (unlikely(shard->rings++ > shard->mask))
                grow(shard);
        }
    }
    unlock_shard(shard);
    if (likely(entry))
        return &entry->request;
    static THREAD_LOCAL struct request nowhere;
    store_out_of_memory();
    return &nowhere;
}

void requests_add(const struct mpi_call *call, uint64_t handle, const void *variable,
                  const struct request *request)
{
    *add(call, handle, variable) = *request;
}

OUT_OF_LINE static struct entry *choose(struct entry *oldest, const void *variable, uint64_t before)
{
    struct entry *forward = oldest, *backward = oldest->previous;
    for (int depth = 0; depth < SEARCH_DEPTH; depth++) {
        if (forward->variable == variable)
            return forward;
        if (backward->variable == variable)
            return backward;
        if (forward == backward || forward->next == backward)
            break;
        forward = forward->next;
        backward = backward->previous;
    }
    /* An older one may have ended in another thread, and a newer one begun since our call did. */
    struct entry *newest = oldest->previous;
    while (mpi_is_threaded && newest != oldest && newest->time > before)
        newest = newest->previous;
    return mpi_is_threaded ? newest : oldest;
}

struct request *requests_find(const struct mpi_call *call, uint64_t handle, const void *variable)
{
    struct shard *shard = lock_shard(shard_of(handle));
    struct entry *entry = *find_link(shard, handle);
    if (entry && entry->variable != variable && entry->next != entry)
        entry = choose(entry, variable, call->base->start);
    unlock_shard(shard);
    return entry ? &entry->request : NULL;
}

const void *request_variable(const struct request *request)
{
    return ((const struct entry *)request)->variable;
}

void requests_remove(struct request *request)
{
    struct entry *entry = (struct entry *)request;
    struct shard *shard = lock_shard(entry->shard);
    struct entry **link = find_link(shard, entry->handle);
    if (likely(entry->next == entry)) {
        *link = entry->chain;
        shard->rings--;
    } else {
        entry->previous->next = entry->next;
        entry->next->previous = entry->previous;
        if (*link == entry) {
            entry->next->chain = entry->chain;
            *link = entry->next;
        }
    }
    entry->variable = NULL;
    entry->next = shard->spare;
    shard->spare = entry;
    unlock_shard(shard);
}

void requests_commit_operation(struct mpi_call *call, unsigned flags)
{
    struct trace_signature *signature = &call->base->signature;
    if (unlikely(call->result != MPI_SUCCESS)) {
        call_commit_plain(call);
        return;
    }
    if (call_has(call, ROLE_REQUEST)) {
        const MPI_Request *variable = ARGUMENT(call, MPI_Request *, ROLE_REQUEST);
        /* One without meaning is kept too, lest its handle be taken for that of a send. */
        bool tracked = signature->kind != KIND_CALL && signature->kind <= KIND_NEIGHBOURS;
        struct request *request = add(call, KEY(*variable), variable);
        signature_store(&request->posted, signature_load(signature));
        request->flags = flags;
        request->peers = call->peers;
        call->peers = NULL;
        if (flags & REQUEST_PERSISTENT || call->function->options & OPTION_PERSISTENT) {
            request->flags |= REQUEST_PERSISTENT;
            signature_make_plain(&call->base->signature);
        } else if (tracked) {
            request_activate(request, call);
            signature_add_flags(signature,
                                RECORD_REQUEST | (request_is_shared(*variable) ? RECORD_AT_ONCE : 0));
        }
    }
    if (unlikely(signature->kind == KIND_CALL))
        call_commit_plain(call);
    else
        call_commit(call);
}
