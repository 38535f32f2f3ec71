/* The communicators, windows and files that the rank has. Each has an identity that is the same on all its
 * members, made without communication, and a row in the trace. */
#pragma once

#include "collect/mpi/call.h"
#include "collect/mpi/members.h"

#define COMM_CACHE_BITS 3

struct comm {
    uint32_t row;
    struct members *peers; /* the remote group of an inter-communicator; null for the world */
    struct trace_communicator stored;
    int local_size, peer_count;
    uint64_t children; /* made by all members together, so each counts alike */
    /* Of a topology, once a neighbourhood collective has been seen. */
    bool has_topology, cartesian;
    int in_degree, out_degree;
    int *sources;
};

extern int own_world_rank;

struct cached_comm {
    uint64_t key, epoch;
    struct comm *comm;
};

extern THREAD_LOCAL struct cached_comm comm_cache[1 << COMM_CACHE_BITS];
extern _Atomic uint64_t comm_epoch;
OUT_OF_LINE struct comm *comm_find_slowly(uint64_t key, struct cached_comm *entry);

/* NULL for a handle that is not known, such as an invalid one. */
ALWAYS_INLINE struct comm *comm_find(uint64_t key)
{
    struct cached_comm *entry = &comm_cache[key * HASH_MULTIPLIER >> (64 - COMM_CACHE_BITS)];
    return likely(entry->key == key && entry->epoch == comm_epoch) ? entry->comm
                                                                   : comm_find_slowly(key, entry);
}

/* The object of the call, also kept in call->comm. */
ALWAYS_INLINE struct comm *call_find_comm(struct mpi_call *call)
{
    return call->comm = comm_find(likely(call_has(call, ROLE_COMM)) ? KEY(ARGUMENT(call, MPI_Comm, ROLE_COMM))
                                  : call_has(call, ROLE_WINDOW) ? KEY(ARGUMENT(call, MPI_Win, ROLE_WINDOW))
                                                                : KEY(ARGUMENT(call, MPI_File, ROLE_FILE)));
}

/* The world, and the parent of a spawned job. */
void comm_add_predefined(void);

/* The next identity for something that all members of `parent` make together. */
uint64_t comm_next_child(struct comm *parent);

/* Mixes a key with the number of earlier calls that had it and the same `series`. */
uint64_t comm_count_key(uint64_t key, unsigned series);

/* A key of the members of both groups, the same on either side. */
uint64_t comm_members_key(MPI_Comm handle);

/* Adds a communicator whose identity is `seed` and its leaders, which tell apart the results of a split. */
struct comm *comm_add(MPI_Comm handle, uint64_t seed, uint32_t site);

/* Adds an object with the members of `parent`. A hidden one is shown as its parent. */
void comm_add_copy(uint64_t key, const struct comm *parent, uint64_t identity, uint32_t site, bool hidden);

/* A row for a channel that has its own order of operations, and is shown as `owner`. */
OUT_OF_LINE uint32_t comm_define_channel(const struct comm *owner, uint64_t identity);

void comm_set_name(const struct comm *comm, const char *name);
OUT_OF_LINE void comm_load_topology(struct comm *comm, MPI_Comm handle);

/* Frees the object. Another thread may have been given its handle already. */
void comm_remove(uint64_t key, struct comm *comm);
