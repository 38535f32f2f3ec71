#include "pmat/convert/otf2/import.h"

static const struct trace_function own_functions[] = {
    {.layer = LAYER_MPI, .name = "MPI outside a region"},
    {.layer = LAYER_TRACER, .name = "TRACE BUFFER FLUSH"},
    {.layer = LAYER_TRACER, .name = "MEASUREMENT SWITCH"},
    {.layer = LAYER_MPI, .name = "MPI_Init"},
    {.layer = LAYER_MPI, .name = "MPI_Finalize"},
};

/* Shortens the text at a whole character. */
static void copy_name(char *name, size_t size, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *end;
    g_strlcpy(name, valid, size);
    g_utf8_validate(name, -1, &end);
    name[end - name] = '\0';
}

static struct trace_function function_of(const struct catalogue *catalogue, uint64_t id)
{
    if (id >= REGION_BARE_MPI)
        return own_functions[id - REGION_BARE_MPI];
    const struct definition *region = catalogue_find(catalogue, DEFINED_REGION, id);
    const char *name = region ? catalogue_string(catalogue, region->name) : "";
    struct trace_function function = {.layer = LAYER_USER};
    if (!*name) {
        g_snprintf(function.name, sizeof function.name, "region %" PRIu64, id);
        return function;
    }
    copy_name(function.name, sizeof function.name, name);
    function.layer = otf2_layer_of_region(name, catalogue_string(catalogue, region->region.description),
                                          region->region.paradigm);
    return function;
}

static struct imported_region define_region(struct imported_rank *rank, uint64_t id)
{
    struct trace_function function = function_of(&rank->importer->catalogue, id);
    function.module = TRACE_NONE;
    struct trace_site site = {0, TRACE_NONE, TRACE_NONE,
                              rank_builder_define(rank->builder, TABLE_FUNCTION, &function), 0};
    struct imported_region region = {rank_builder_define(rank->builder, TABLE_SITE, &site), KIND_CALL, 0,
                                     function.layer == LAYER_MPI};
    g_autofree char *name = g_ascii_strdown(region.is_mpi ? function.name : "", -1);
    if (g_strv_contains((const char *const[]){"mpi_init", "mpi_init_thread", "mpi_session_init", NULL}, name))
        region.kind = KIND_INIT;
    if (g_strv_contains((const char *const[]){"mpi_finalize", "mpi_session_finalize", NULL}, name))
        region.kind = KIND_FINALIZE;
    region.send_flags = strstr(name, "bsend")   ? RECORD_BUFFERED
                        : strstr(name, "ssend") ? RECORD_SYNCHRONOUS
                                                : 0;
    return region;
}

struct imported_region import_region(struct imported_rank *rank, uint64_t id)
{
    uint64_t index = map_get(&rank->region_indices, id);
    if (!index) {
        struct imported_region region = define_region(rank, id);
        index = g_array_append_val(rank->regions, region)->len;
        map_put(&rank->region_indices, id, index);
    }
    return g_array_index(rank->regions, struct imported_region, index - 1);
}

/* The rank's position in the group, or -1. */
static int32_t position_in(const struct imported_rank *rank, const struct definition *group)
{
    struct map *positions = &rank->importer->positions;
    if (!group || group->group.is_self)
        return group ? 0 : -1;
    uint64_t key = group->id << 32;
    if (group->member_count && !map_get(positions, key | (uint32_t)group->members[0]))
        for (uint32_t i = 0; i < group->member_count; i++)
            map_put(positions, key | (uint32_t)group->members[i], i + 1);
    return (int32_t)map_get(positions, key | (uint32_t)rank->rank) - 1;
}

static int32_t size_of(const struct definition *group)
{
    return !group ? 0 : group->group.is_self ? 1 : (int32_t)group->member_count;
}

static struct imported_comm define_comm(struct imported_rank *rank, OTF2_CommRef id)
{
    const struct catalogue *catalogue = &rank->importer->catalogue;
    const struct definition *comm = catalogue_find(catalogue, DEFINED_COMM, id), *groups[2] = {NULL};
    for (int i = 0; comm && i < 2; i++)
        groups[i] = catalogue_find(catalogue, DEFINED_GROUP, comm->groups[i]);
    int own = position_in(rank, groups[0]) < 0;
    struct trace_communicator row = {hash_mix(hash_text(0, "OTF2"), id),
                                     size_of(groups[0]) + size_of(groups[1]),
                                     position_in(rank, groups[own]),
                                     groups[1] ? (uint32_t)own + 1 : 0,
                                     .owner = TRACE_NONE,
                                     .site = TRACE_NONE};
    if (!groups[0] || row.position < 0)
        return (struct imported_comm){TRACE_NONE, NULL};
    if (groups[0]->group.is_self && !groups[1])
        row.identity = hash_mix(row.identity, (uint64_t)rank->rank);
    struct trace_name name = {.comm = rank_builder_define(rank->builder, TABLE_COMMUNICATOR, &row)};
    copy_name(name.name, sizeof name.name, catalogue_string(catalogue, comm->name));
    if (!*name.name)
        g_snprintf(name.name, sizeof name.name, "Comm %" PRIu32, id);
    rank_builder_define(rank->builder, TABLE_NAME, &name);
    return (struct imported_comm){name.comm, groups[groups[1] && !own]};
}

const struct imported_comm *import_comm(struct imported_rank *rank, OTF2_CommRef id)
{
    uint64_t index = map_get(&rank->comm_indices, id);
    if (!index) {
        struct imported_comm comm = define_comm(rank, id);
        index = g_array_append_val(rank->comms, comm)->len;
        map_put(&rank->comm_indices, id, index);
    }
    const struct imported_comm *comm = &g_array_index(rank->comms, struct imported_comm, index - 1);
    rank->importer->unknown_communicators += !comm->peers;
    return comm->peers ? comm : NULL;
}

int32_t import_peer(const struct imported_rank *rank, const struct imported_comm *comm, uint32_t position)
{
    const struct definition *group = comm->peers;
    uint64_t peer = group->group.is_self             ? (uint64_t)rank->rank
                    : group->group.global            ? position
                    : position < group->member_count ? group->members[position]
                                                     : UINT64_MAX;
    return peer < rank->importer->catalogue.ranks->len ? (int32_t)peer : PEER_OUTSIDE;
}
