/* The sizes of datatypes, cached for each thread. Handles are reused, so freeing any type empties the caches.
 */
#pragma once

#include "collect/mpi/call.h"

#define DATATYPE_CACHE_BITS 4

struct cached_datatype {
    MPI_Datatype type;
    uint64_t epoch;
    int64_t size;
};

extern THREAD_LOCAL struct cached_datatype datatype_cache[1 << DATATYPE_CACHE_BITS];
extern _Atomic uint64_t datatype_epoch;

OUT_OF_LINE int64_t datatype_measure(MPI_Datatype type, struct cached_datatype *entry);

static inline void datatypes_forget(void)
{
    datatype_epoch++;
}

/* With no elements the type is not looked at. */
ALWAYS_INLINE int64_t datatype_bytes(MPI_Datatype type, int64_t count)
{
    if (count <= 0)
        return 0;
    struct cached_datatype *entry =
        &datatype_cache[KEY(type) * HASH_MULTIPLIER >> (64 - DATATYPE_CACHE_BITS)];
    int64_t size = likely(entry->type == type && entry->epoch == datatype_epoch)
                       ? entry->size
                       : datatype_measure(type, entry);
    int64_t bytes;
    return __builtin_mul_overflow(size, count, &bytes) || bytes > TRACE_MAX_BYTES ? TRACE_MAX_BYTES : bytes;
}

/* The bytes of a side that has a count and a type. */
ALWAYS_INLINE int64_t call_bytes(const struct mpi_call *call, enum side side)
{
    return datatype_bytes(ARGUMENT(call, MPI_Datatype, side + ROLE_TYPE),
                          call_count(call, side + ROLE_COUNT));
}
