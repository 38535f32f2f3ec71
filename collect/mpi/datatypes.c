#include "collect/mpi/datatypes.h"

THREAD_LOCAL struct cached_datatype datatype_cache[1 << DATATYPE_CACHE_BITS];
_Atomic uint64_t datatype_epoch = 1;

int64_t datatype_measure(MPI_Datatype type, struct cached_datatype *entry)
{
    /* Asking about a null type would raise the program's error in our call, and under another handler. */
    MPI_Count size;
    uint64_t epoch = datatype_epoch;
    if (!type || type == MPI_DATATYPE_NULL || !store_is_open() ||
        PMPI(Type_size_x)(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    *entry = (struct cached_datatype){type, epoch, size};
    return size;
}
