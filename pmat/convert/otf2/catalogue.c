#include "pmat/convert/otf2/catalogue.h"

#include "analyses/support/tool.h"

/* The library fixes the parameters of its callbacks, and most are of no use here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void free_definition(gpointer data)
{
    struct definition *definition = data;
    g_free(definition->members);
    g_free(definition);
}

static void free_string(gpointer data)
{
    g_free(((struct definition *)data)->text);
    g_free(data);
}

static OTF2_CallbackCode add(struct catalogue *catalogue, enum definition_kind kind,
                             struct definition definition)
{
    g_ptr_array_add(catalogue->definitions[kind], g_memdup2(&definition, sizeof definition));
    map_put(&catalogue->indices[kind], definition.id, catalogue->definitions[kind]->len);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_clock(void *data, uint64_t resolution, uint64_t offset, uint64_t length,
                                  uint64_t date)
{
    struct catalogue *catalogue = data;
    catalogue->resolution = resolution;
    catalogue->offset = offset;
    catalogue->date = date;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef id, const char *text)
{
    return add(data, DEFINED_STRING, (struct definition){id, .text = g_strdup(text)});
}

static OTF2_CallbackCode on_node(void *data, OTF2_SystemTreeNodeRef id, OTF2_StringRef name,
                                 OTF2_StringRef class, OTF2_SystemTreeNodeRef parent)
{
    return add(data, DEFINED_NODE, (struct definition){id, .name = name});
}

static OTF2_CallbackCode on_process(void *data, OTF2_LocationGroupRef id, OTF2_StringRef name,
                                    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node,
                                    OTF2_LocationGroupRef creator)
{
    return add(data, DEFINED_PROCESS, (struct definition){id, .process = {node, creator, 0}});
}

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events, OTF2_LocationGroupRef process)
{
    return add(data, DEFINED_LOCATION, (struct definition){id, .location = {process, type, events}});
}

static OTF2_CallbackCode on_region(void *data, OTF2_RegionRef id, OTF2_StringRef name,
                                   OTF2_StringRef canonical, OTF2_StringRef description, OTF2_RegionRole role,
                                   OTF2_Paradigm paradigm, OTF2_RegionFlag flags, OTF2_StringRef file,
                                   uint32_t first, uint32_t last)
{
    return add(data, DEFINED_REGION, (struct definition){id, name, .region = {description, paradigm}});
}

/* EZTrace gives the world's locations and the world's group the same number. */
static OTF2_CallbackCode on_group(void *data, OTF2_GroupRef id, OTF2_StringRef name, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t count,
                                  const uint64_t *members)
{
    struct catalogue *catalogue = data;
    bool is_self = type == OTF2_GROUP_TYPE_COMM_SELF, is_world = type == OTF2_GROUP_TYPE_COMM_LOCATIONS;
    if (paradigm != OTF2_PARADIGM_MPI || (is_world && catalogue->world) ||
        !(is_self || is_world || type == OTF2_GROUP_TYPE_COMM_GROUP))
        return OTF2_CALLBACK_SUCCESS;
    struct definition group = {id, .group = {is_self, flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS},
                               .members = g_memdup2(members, count * sizeof *members), .member_count = count};
    if (!is_world)
        return add(data, DEFINED_GROUP, group);
    catalogue->world = g_memdup2(&group, sizeof group);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_inter_comm(void *data, OTF2_CommRef id, OTF2_StringRef name, OTF2_GroupRef first,
                                       OTF2_GroupRef second, OTF2_CommRef common, OTF2_CommFlag flags)
{
    return add(data, DEFINED_COMM, (struct definition){id, name, .groups = {first, second}});
}

static OTF2_CallbackCode on_comm(void *data, OTF2_CommRef id, OTF2_StringRef name, OTF2_GroupRef group,
                                 OTF2_CommRef parent, OTF2_CommFlag flags)
{
    return on_inter_comm(data, id, name, group, OTF2_UNDEFINED_GROUP, parent, flags);
}

static OTF2_CallbackCode on_metric_member(void *data, OTF2_MetricMemberRef id, OTF2_StringRef name,
                                          OTF2_StringRef description, OTF2_MetricType type,
                                          OTF2_MetricMode mode, OTF2_Type value, OTF2_Base base,
                                          int64_t exponent, OTF2_StringRef unit)
{
    struct catalogue *catalogue = data;
    bool counts = mode == OTF2_METRIC_ACCUMULATED_START && value != OTF2_TYPE_DOUBLE &&
                  catalogue->counter_count < TRACE_MAX_COUNTERS;
    if (counts)
        catalogue->counters[catalogue->counter_count++] = name;
    catalogue->other_metrics += !counts;
    return add(data, DEFINED_METRIC_MEMBER,
               (struct definition){id, .counter = counts ? catalogue->counter_count : 0});
}

static OTF2_CallbackCode on_metric(void *data, OTF2_MetricRef id, uint8_t count,
                                   const OTF2_MetricMemberRef *members, OTF2_MetricOccurrence occurrence,
                                   OTF2_RecorderKind recorder)
{
    struct definition metric = {id, .members = g_new(uint64_t, count), .member_count = count};
    for (uint8_t i = 0; i < count; i++)
        metric.members[i] = members[i];
    return add(data, DEFINED_METRIC, metric);
}

static OTF2_CallbackCode on_attribute(void *data, OTF2_AttributeRef id, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type)
{
    return add(data, DEFINED_ATTRIBUTE, (struct definition){id, .name = name});
}

const char *catalogue_string(const struct catalogue *catalogue, OTF2_StringRef id)
{
    const struct definition *string = catalogue_find(catalogue, DEFINED_STRING, id);
    return string && string->text ? string->text : "";
}

static struct definition *process_of(const struct catalogue *catalogue, const struct definition *location)
{
    return location ? catalogue_find(catalogue, DEFINED_PROCESS, location->location.process) : NULL;
}

const char *catalogue_host(const struct catalogue *catalogue, const struct definition *location)
{
    const struct definition *node =
        catalogue_find(catalogue, DEFINED_NODE, process_of(catalogue, location)->process.node);
    return node ? catalogue_string(catalogue, node->name) : "";
}

static void add_rank(struct catalogue *catalogue, struct definition *process, struct definition *location)
{
    GPtrArray *locations = g_ptr_array_new();
    g_ptr_array_add(locations, location);
    g_ptr_array_add(catalogue->ranks, locations);
    process->process.rank = (int32_t)catalogue->ranks->len;
}

/* Without MPI, each process is a rank. An accelerator's streams are threads of the process that used it. */
static bool find_ranks(struct catalogue *catalogue, const char *anchor, GError **error)
{
    for (uint32_t i = 0; catalogue->world && i < catalogue->world->member_count; i++) {
        struct definition *location =
            catalogue_find(catalogue, DEFINED_LOCATION, catalogue->world->members[i]);
        struct definition *process = process_of(catalogue, location);
        if (!process || process->process.rank)
            return tool_fail(error, "%s: the trace is damaged: rank %u has no process of its own", anchor, i);
        add_rank(catalogue, process, location);
    }
    for (guint i = 0; i < catalogue->definitions[DEFINED_LOCATION]->len; i++) {
        struct definition *location = catalogue->definitions[DEFINED_LOCATION]->pdata[i];
        struct definition *process = process_of(catalogue, location);
        if (!process || location->location.type == OTF2_LOCATION_TYPE_METRIC ||
            location != catalogue_find(catalogue, DEFINED_LOCATION, location->id))
            continue;
        if (!catalogue->world && !process->process.rank &&
            location->location.type == OTF2_LOCATION_TYPE_CPU_THREAD)
            add_rank(catalogue, process, location);
        if (!process->process.rank)
            process = catalogue_find(catalogue, DEFINED_PROCESS, process->process.creator);
        GPtrArray *locations =
            process && process->process.rank ? catalogue->ranks->pdata[process->process.rank - 1] : NULL;
        if (locations && locations->pdata[0] != location)
            g_ptr_array_add(locations, location);
    }
    return catalogue->ranks->len || tool_fail(error, "%s: the trace has no process", anchor);
}

static void find_attributes(struct catalogue *catalogue)
{
    const GPtrArray *attributes = catalogue->definitions[DEFINED_ATTRIBUTE];
    for (int posted = 0; posted < POSTED_COUNT; posted++) {
        catalogue->posted[posted] = OTF2_UNDEFINED_ATTRIBUTE;
        for (guint i = 0; i < attributes->len; i++) {
            const struct definition *attribute = attributes->pdata[i];
            if (strcmp(catalogue_string(catalogue, attribute->name), otf2_posted_names[posted]) == 0)
                catalogue->posted[posted] = (OTF2_AttributeRef)attribute->id;
        }
    }
}

static OTF2_GlobalDefReaderCallbacks *callbacks_new(void)
{
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, on_clock);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, on_string);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(callbacks, on_node);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(callbacks, on_process);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, on_group);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, on_comm);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, on_inter_comm);
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(callbacks, on_metric_member);
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(callbacks, on_metric);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(callbacks, on_attribute);
    return callbacks;
}

bool catalogue_read(struct catalogue *catalogue, OTF2_Reader *reader, const char *anchor, GError **error)
{
    *catalogue =
        (struct catalogue){.ranks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref)};
    for (int kind = 0; kind < DEFINED_COUNT; kind++)
        catalogue->definitions[kind] =
            g_ptr_array_new_with_free_func(kind == DEFINED_STRING ? free_string : free_definition);
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    if (!otf2_check(definitions, anchor, "cannot read the definitions", error))
        return false;
    uint64_t expected = 0, count = 0;
    OTF2_GlobalDefReaderCallbacks *callbacks = callbacks_new();
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, catalogue);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    OTF2_Reader_GetNumberOfGlobalDefinitions(reader, &expected);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count);
    OTF2_Reader_CloseGlobalDefReader(reader, definitions);
    if (!otf2_check(count >= expected, anchor, "cannot read all the definitions", error))
        return false;
    if (!catalogue->resolution)
        return tool_fail(error, "%s: the trace does not give the rate of its clock", anchor);
    find_attributes(catalogue);
    return find_ranks(catalogue, anchor, error);
}

void catalogue_clear(struct catalogue *catalogue)
{
    for (int kind = 0; kind < DEFINED_COUNT; kind++) {
        g_ptr_array_unref(catalogue->definitions[kind]);
        map_clear(&catalogue->indices[kind]);
    }
    g_clear_pointer(&catalogue->world, free_definition);
    g_ptr_array_unref(catalogue->ranks);
}
