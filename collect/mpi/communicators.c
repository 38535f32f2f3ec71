#include "collect/mpi/communicators.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect/format/map.h"

enum { SEED_WORLD = 1, SEED_SELF, SEED_PARENT };

int own_world_rank;
THREAD_LOCAL struct cached_comm comm_cache[1 << COMM_CACHE_BITS];
_Atomic uint64_t comm_epoch = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map objects, key_counts;
static bool has_world;

static struct comm *lookup(uint64_t key)
{
    pthread_mutex_lock(&lock);
    struct comm *comm = (struct comm *)map_get(&objects, key);
    pthread_mutex_unlock(&lock);
    return comm;
}

struct comm *comm_find_slowly(uint64_t key, struct cached_comm *entry)
{
    uint64_t epoch = comm_epoch;
    struct comm *comm = lookup(key);
    /* On first use, or every run would have as many of these as ranks. */
    if (!comm && has_world && key == KEY(MPI_COMM_SELF)) {
        static pthread_mutex_t once = PTHREAD_MUTEX_INITIALIZER;
        pthread_mutex_lock(&once);
        if (!(comm = lookup(key)) && (comm = comm_add(MPI_COMM_SELF, SEED_SELF, TRACE_NONE)))
            comm_set_name(comm, "MPI_COMM_SELF");
        pthread_mutex_unlock(&once);
    }
    if (comm)
        *entry = (struct cached_comm){key, epoch, comm};
    return comm;
}

static struct comm *publish(uint64_t key, const struct comm *value)
{
    struct comm *comm = malloc(sizeof *comm);
    if (comm) {
        *comm = *value;
        comm->row = store_define(TABLE_COMMUNICATOR, &comm->stored);
    }
    pthread_mutex_lock(&lock);
    bool replaces = map_get(&objects, key), good = comm && map_set(&objects, key, (uint64_t)comm);
    pthread_mutex_unlock(&lock);
    comm_epoch += replaces;
    if (good)
        return comm;
    store_out_of_memory();
    free(comm);
    return NULL;
}

static struct members *members_of(MPI_Comm handle, bool remote)
{
    MPI_Group group;
    int size = 0; /* MPICH 5 gives a graph that leaves out ranks the whole of its parent's group */
    (remote ? PMPI(Comm_remote_size) : PMPI(Comm_size))(handle, &size);
    int result = remote ? PMPI(Comm_remote_group)(handle, &group) : PMPI(Comm_group)(handle, &group);
    return result == MPI_SUCCESS ? members_new(group, size) : NULL;
}

static bool is_inter(MPI_Comm handle)
{
    int inter = 0;
    PMPI(Comm_test_inter)(handle, &inter);
    return inter;
}

struct comm *comm_add(MPI_Comm handle, uint64_t seed, uint32_t site)
{
    bool inter = is_inter(handle);
    struct members *local = members_of(handle, false), *remote = inter ? members_of(handle, true) : NULL;
    if (!local || (inter && !remote)) {
        members_release(local);
        members_release(remote);
        return NULL;
    }
    uint32_t leader = (uint32_t)members_world_rank(local, 0);
    uint32_t other = inter ? (uint32_t)members_world_rank(remote, 0) : leader;
    struct comm comm = {.peers = inter ? remote : local, .local_size = local->size};
    comm.peer_count = comm.peers->size;
    comm.stored = (struct trace_communicator){
        .identity = hash_mix(seed, leader < other ? leader : other),
        .size = local->size + (inter ? remote->size : 0),
        .side = !inter            ? 0
                : leader <= other ? 1
                                  : 2,
        .owner = TRACE_NONE,
        .site = site,
    };
    PMPI(Comm_rank)(handle, &comm.stored.position);
    if (inter)
        members_release(local);
    return publish(KEY(handle), &comm);
}

void comm_add_predefined(void)
{
    int size = members_world_size;
    struct comm world = {.local_size = size, .peer_count = size};
    world.stored =
        (struct trace_communicator){SEED_WORLD, size, own_world_rank, 0, TRACE_NONE, TRACE_NONE, 0};
    comm_set_name(publish(KEY(MPI_COMM_WORLD), &world), "MPI_COMM_WORLD");
    has_world = true;
    MPI_Comm parent;
    if (PMPI(Comm_get_parent)(&parent) == MPI_SUCCESS && parent != MPI_COMM_NULL)
        comm_set_name(comm_add(parent, SEED_PARENT, TRACE_NONE), "MPI_COMM_PARENT");
}

uint64_t comm_next_child(struct comm *parent)
{
    return hash_mix(parent->stored.identity, parent->children++);
}

uint64_t comm_count_key(uint64_t key, unsigned series)
{
    pthread_mutex_lock(&lock);
    struct map_entry *entry = map_reserve(&key_counts, key + series);
    uint64_t count = entry ? ++entry->value : 0;
    pthread_mutex_unlock(&lock);
    if (!entry)
        store_out_of_memory();
    return hash_mix(key, count);
}

uint64_t comm_members_key(MPI_Comm handle)
{
    uint64_t key = 0;
    for (int remote = 0; remote <= is_inter(handle); remote++) {
        struct members *members = members_of(handle, remote);
        key += members ? members_hash(members->group) : 0;
        members_release(members);
    }
    return key;
}

static struct trace_communicator child_row(const struct comm *parent, uint64_t identity, uint32_t site,
                                           bool hidden)
{
    struct trace_communicator row = parent->stored;
    row.identity = identity;
    row.site = site;
    row.owner = hidden ? parent->row : TRACE_NONE;
    return row;
}

void comm_add_copy(uint64_t key, const struct comm *parent, uint64_t identity, uint32_t site, bool hidden)
{
    publish(key, &(struct comm){.peers = members_share(parent->peers),
                                .stored = child_row(parent, identity, site, hidden),
                                .local_size = parent->local_size,
                                .peer_count = parent->peer_count});
}

uint32_t comm_define_channel(const struct comm *owner, uint64_t identity)
{
    struct trace_communicator row = child_row(owner, identity, TRACE_NONE, true);
    return store_define(TABLE_COMMUNICATOR, &row);
}

void comm_set_name(const struct comm *comm, const char *name)
{
    struct trace_name row = {comm ? comm->row : TRACE_NONE, ""};
    snprintf(row.name, sizeof row.name, "%s", name);
    if (row.comm != TRACE_NONE)
        store_define(TABLE_NAME, &row);
}

void comm_load_topology(struct comm *comm, MPI_Comm handle)
{
    int topology = MPI_UNDEFINED, in = 0, out = 0, weighted, rank = comm->stored.position;
    comm->has_topology = true;
    PMPI(Topo_test)(handle, &topology);
    if (topology == MPI_CART && PMPI(Cartdim_get)(handle, &in) == MPI_SUCCESS)
        out = in *= 2;
    else if (topology == MPI_GRAPH && PMPI(Graph_neighbors_count)(handle, rank, &in) == MPI_SUCCESS)
        out = in;
    else if (topology == MPI_DIST_GRAPH)
        PMPI(Dist_graph_neighbors_count)(handle, &in, &out, &weighted);
    int *sources = comm->sources = calloc(2 * ((size_t)in + (size_t)out) + 1, sizeof *sources);
    if (!sources) {
        store_out_of_memory();
        return;
    }
    comm->in_degree = in;
    comm->out_degree = out;
    comm->cartesian = topology == MPI_CART;
    for (int i = 0; topology == MPI_CART && i < in; i += 2)
        PMPI(Cart_shift)(handle, i / 2, 1, &sources[i], &sources[i + 1]);
    int *rest = sources + in;
    if (topology == MPI_GRAPH)
        PMPI(Graph_neighbors)(handle, rank, in, sources);
    if (topology == MPI_DIST_GRAPH)
        PMPI(Dist_graph_neighbors)(handle, in, sources, rest, out, rest + in, rest + in + out);
    for (int i = 0; i < in; i++) {
        struct trace_neighbour row = {comm->row, members_world_rank(comm->peers, sources[i])};
        if (row.source >= 0)
            store_define(TABLE_NEIGHBOUR, &row);
    }
}

void comm_remove(uint64_t key, struct comm *comm)
{
    pthread_mutex_lock(&lock);
    struct map_entry *entry = map_find(&objects, key);
    if (entry && entry->value == (uint64_t)comm)
        map_erase(&objects, entry);
    pthread_mutex_unlock(&lock);
    comm_epoch++;
    members_release(comm->peers);
    free(comm->sources);
    free(comm);
}
