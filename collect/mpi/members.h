/* The world ranks of a group's members. Each is looked up when first needed, since Open MPI takes
 * quadratic time to translate a whole group. Objects with the same members share one of these. */
#pragma once

#include "collect/mpi/library.h"

struct members {
    _Atomic int references;
    int size;
    MPI_Group group;
    _Atomic int32_t known[]; /* a world rank plus MEMBERS_BIAS, or 0 */
};

#define MEMBERS_BIAS (1 - PEER_OUTSIDE)

/* Borrows the group of the whole job. */
void members_set_world(MPI_Group world);

/* Takes over the group. NULL if memory is short. */
struct members *members_new(MPI_Group group, int size);
struct members *members_share(struct members *members);
OUT_OF_LINE void members_release(struct members *members);

OUT_OF_LINE int32_t members_translate(struct members *members, int rank);

/* A hash of all the members of a group, in order. */
uint64_t members_hash(MPI_Group group);

/* PEER_NONE for a rank that the group does not have. Null members are the world's. */
extern int members_world_size;
ALWAYS_INLINE int32_t members_world_rank(struct members *members, int rank)
{
    if ((unsigned)rank >= (unsigned)(members ? members->size : members_world_size))
        return PEER_NONE;
    if (likely(!members))
        return rank;
    int32_t known = members->known[rank];
    return likely(known) ? known - MEMBERS_BIAS : members_translate(members, rank);
}
