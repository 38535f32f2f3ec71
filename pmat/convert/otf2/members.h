/* The members of each communicator, which OTF2 lists and the matched file does not. They are the ranks that
 * used it: in MPI's order if it had a collective, which all take part in, and else in world order. */
#pragma once

#include "pmat/convert/otf2/support.h"

struct member {
    int32_t comm, side, position, rank; /* the position is INT32_MAX while it is unknown */
    OTF2_CommRef number;                /* among the communicators that were used */
};

struct members {
    GArray *list;      /* after members_sort, by communicator, side and position */
    struct map places; /* from communicator and rank, to an index of the list plus 1 */
};

void members_add(struct members *members, struct member member);

/* Numbers the communicators, and each group's members, from 0. */
void members_sort(struct members *members);

static inline struct member *members_find(const struct members *members, int32_t comm, int32_t rank)
{
    uint64_t place = map_get(&members->places, (uint64_t)comm << 32 | (uint32_t)rank);
    return place ? &g_array_index(members->list, struct member, place - 1) : NULL;
}
