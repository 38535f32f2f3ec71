#include "collect/mpi/members.h"

#include <stdlib.h>

#define BATCH 256

int members_world_size;
static MPI_Group world_group;

void members_set_world(MPI_Group world)
{
    world_group = world;
    PMPI(Group_size)(world, &members_world_size);
}

struct members *members_new(MPI_Group group, int size)
{
    struct members *members = calloc(1, sizeof *members + (size_t)size * sizeof *members->known);
    if (!members) {
        PMPI(Group_free)(&group);
        store_out_of_memory();
        return NULL;
    }
    members->references = 1;
    members->size = size;
    members->group = group;
    return members;
}

struct members *members_share(struct members *members)
{
    if (members)
        members->references++;
    return members;
}

void members_release(struct members *members)
{
    if (!members || --members->references > 0)
        return;
    PMPI(Group_free)(&members->group);
    free(members);
}

int32_t members_translate(struct members *members, int rank)
{
    int world = MPI_UNDEFINED;
    PMPI(Group_translate_ranks)(members->group, 1, &rank, world_group, &world);
    world = world >= 0 && world < members_world_size ? world : PEER_OUTSIDE;
    members->known[rank] = world + MEMBERS_BIAS;
    return world;
}

uint64_t members_hash(MPI_Group group)
{
    int size = 0, ranks[BATCH], world[BATCH];
    PMPI(Group_size)(group, &size);
    uint64_t hash = 0;
    for (int first = 0; first < size; first += BATCH) {
        int count = size - first < BATCH ? size - first : BATCH;
        for (int i = 0; i < count; i++)
            ranks[i] = first + i;
        PMPI(Group_translate_ranks)(group, count, ranks, world_group, world);
        hash = hash_bytes(hash, world, (size_t)count * sizeof *world);
    }
    return hash;
}
