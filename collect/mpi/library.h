/* The real MPI library, found at run time: the collector has no undefined MPI symbol, so it can be loaded
 * into any process. */
#pragma once

#include <mpi.h>

#include "collect/core/recorder.h"
#include "collect/mpi/functions.h"

typedef void (*any_function)(void);

struct function_name {
    const char *name, *group;
};
extern const struct function_name function_names[FUNCTION_COUNT];

enum library_state { LIBRARY_ABSENT, LIBRARY_OURS, LIBRARY_FOREIGN };

/* Looks at what is loaded now. For a foreign MPI, `advice` says what to do. */
enum library_state library_identify(const char **advice);

/* The definition that the program would have reached without the collector, or NULL. */
any_function library_find(const char *symbol);

extern _Atomic any_function library_functions[2][FUNCTION_COUNT];
OUT_OF_LINE any_function library_resolve(enum function_id id, bool pmpi);

/* Never null: a function that the library lacks gives an error code. */
ALWAYS_INLINE any_function library_function(enum function_id id, bool pmpi)
{
    any_function function = library_functions[pmpi][id];
    return likely(function) ? function : library_resolve(id, pmpi);
}

/* The collector's own calls, such as PMPI(Comm_rank)(comm, &rank). */
#define PMPI(name) ((__typeof__(PMPI_##name) *)library_function(FN_##name, true))

#ifdef OPEN_MPI
#define FLAVOUR "openmpi"
#define ISENDRECV_HAS_STATUS true

/* Its predefined handles are the addresses of variables. */
// clang-format off
#define PREDEFINED(F) F(ompi_mpi_comm_world) F(ompi_mpi_comm_self) F(ompi_mpi_comm_null) F(ompi_request_null) \
    F(ompi_mpi_datatype_null) F(ompi_message_no_proc) F(ompi_mpi_op_no_op) F(ompi_mpi_group_null) \
    F(ompi_request_empty)
#define PREDEFINED_FIELD(name) void *name;
extern struct predefined { PREDEFINED(PREDEFINED_FIELD) } predefined;
// clang-format on
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)predefined.global)

/* The layout of a status is part of each MPI's binary interface. */
static inline int64_t status_bytes(const MPI_Status *status)
{
    return (int64_t)status->_ucount;
}

static inline bool status_is_cancelled(const MPI_Status *status)
{
    return status->_cancelled;
}

/* All sends that complete at once share a handle. */
static inline bool request_is_shared(MPI_Request request)
{
    return request == predefined.ompi_request_empty;
}
#else
#define FLAVOUR "mpich"
#define ISENDRECV_HAS_STATUS false /* 4.0 to 5.0 give that of an earlier request, unless it only receives */

static inline int64_t status_bytes(const MPI_Status *status)
{
    return (int64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 | (uint32_t)status->count_lo;
}

static inline bool status_is_cancelled(const MPI_Status *status)
{
    return status->count_hi_and_cancelled & 1;
}

static inline bool request_is_shared(MPI_Request request)
{
    return (uint32_t)request >> 30 == 1; /* HANDLE_KIND_BUILTIN */
}
#endif

/* A handle of any type, as a key. */
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))
