/* Writes the definitions, each after those that it names and in the order of their numbers. */
#include "pmat/convert/otf2/export.h"

struct definer {
    struct exporter *exporter;
    struct matched_reader *reader;
    OTF2_GlobalDefWriter *writer;
    GHashTable *strings; /* to their numbers plus 1 */
    OTF2_GroupRef groups;
};

static OTF2_StringRef string(struct definer *definer, const char *text)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(definer->strings, text));
    if (!number) {
        number = g_hash_table_size(definer->strings) + 1;
        g_hash_table_insert(definer->strings, g_strdup(text), GUINT_TO_POINTER(number));
        OTF2_GlobalDefWriter_WriteString(definer->writer, number - 1, text);
    }
    return number - 1;
}

static OTF2_StringRef numbered(struct definer *definer, const char *name, uint64_t number)
{
    g_autofree char *text = g_strdup_printf("%s %" PRIu64, name, number);
    return string(definer, text);
}

/* The machine is node 0 of the tree, and the hosts follow. */
static void define_system(struct definer *definer, const struct matched_node *nodes)
{
    const struct matched_reader *reader = definer->reader;
    OTF2_StringRef machine = string(definer, "machine"), node = string(definer, "node");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(definer->writer, 0, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t i = 0; i < reader->counts[MATCHED_NODE]; i++) {
        OTF2_GlobalDefWriter_WriteSystemTreeNode(definer->writer, i + 1, string(definer, nodes[i].name), node,
                                                 0);
        OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(definer->writer, i + 1,
                                                       OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    }
    for (uint32_t rank = 0; rank < reader->counts[MATCHED_RANK]; rank++)
        OTF2_GlobalDefWriter_WriteLocationGroup(
            definer->writer, rank, numbered(definer, "MPI Rank", rank), OTF2_LOCATION_GROUP_TYPE_PROCESS,
            (uint32_t)(reader->ranks[rank].node + 1), OTF2_UNDEFINED_LOCATION_GROUP);
}

/* Readers expect a file of local definitions for each location, even an empty one. */
static void define_locations(struct definer *definer)
{
    OTF2_Archive *archive = definer->exporter->archive;
    const GArray *locations = definer->exporter->locations;
    OTF2_Archive_OpenDefFiles(archive);
    for (guint i = 0; i < locations->len; i++) {
        const struct exported_location *location = &g_array_index(locations, struct exported_location, i);
        uint64_t thread = location->id >> 32;
        OTF2_StringRef name = thread ? numbered(definer, "Thread", thread) : string(definer, "Master thread");
        OTF2_GlobalDefWriter_WriteLocation(definer->writer, location->id, name, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           location->records, (uint32_t)location->id);
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, location->id));
    }
    OTF2_Archive_CloseDefFiles(archive);
}

static OTF2_RegionRole role_of(const char *name, enum trace_layer layer)
{
    static const OTF2_RegionRole roles[KIND_COUNT] = {[KIND_BARRIER] = OTF2_REGION_ROLE_BARRIER,
                                                      [KIND_ALL_TO_ALL] = OTF2_REGION_ROLE_COLL_ALL2ALL,
                                                      [KIND_FROM_ROOT] = OTF2_REGION_ROLE_COLL_ONE2ALL,
                                                      [KIND_TO_ROOT] = OTF2_REGION_ROLE_COLL_ALL2ONE,
                                                      [KIND_SCAN] = OTF2_REGION_ROLE_COLL_OTHER};
    OTF2_CollectiveOp operation = otf2_operation_of_name(name);
    if (layer != LAYER_MPI)
        return layer == LAYER_TRACER ? OTF2_REGION_ROLE_ARTIFICIAL : OTF2_REGION_ROLE_FUNCTION;
    if (operation != OTF2_NO_OPERATION)
        return roles[otf2_kind_of_operation(operation)];
    if (g_regex_match_simple("send|recv|probe", name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return OTF2_REGION_ROLE_POINT2POINT;
    return g_str_has_prefix(name, "MPI_File_") ? OTF2_REGION_ROLE_FILE_IO : OTF2_REGION_ROLE_FUNCTION;
}

static void define_code(struct definer *definer)
{
    for (uint32_t i = 0; i < definer->reader->counts[MATCHED_FUNCTION]; i++) {
        const struct matched_function *function = &definer->exporter->functions[i];
        enum trace_layer layer = trace_layer_named(function->layer);
        OTF2_StringRef name = string(definer, function->name), about = string(definer, function->layer);
        OTF2_GlobalDefWriter_WriteRegion(definer->writer, i, name, name, about,
                                         role_of(function->name, layer), otf2_paradigm_of_layer(layer),
                                         OTF2_REGION_FLAG_NONE,
                                         string(definer, layer == LAYER_MPI ? "MPI" : ""), 0, 0);
    }
    for (uint32_t i = 0; i < definer->reader->counts[MATCHED_SITE]; i++) {
        const struct matched_site *site = &definer->exporter->sites[i];
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(definer->writer, i, string(definer, site->file),
                                                     (uint32_t)site->line);
    }
}

static OTF2_GroupRef define_group(struct definer *definer, OTF2_GroupType type, const GArray *members)
{
    OTF2_GlobalDefWriter_WriteGroup(definer->writer, definer->groups, string(definer, ""), type,
                                    OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, members->len,
                                    (const uint64_t *)members->data);
    return definer->groups++;
}

/* Defines the members from `next` on that are of this communicator and of one side. */
static OTF2_GroupRef define_side(struct definer *definer, int32_t comm, guint *next)
{
    const GArray *list = definer->exporter->members.list;
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(uint64_t));
    for (; *next < list->len; ++*next) {
        const struct member *member = &g_array_index(list, struct member, *next);
        uint64_t rank = (uint64_t)member->rank;
        if (member->comm != comm || (ranks->len && member->position == 0))
            break;
        g_array_append_val(ranks, rank);
    }
    return define_group(definer, OTF2_GROUP_TYPE_COMM_GROUP, ranks);
}

static void define_communicators(struct definer *definer, const struct matched_communicator *communicators)
{
    const GArray *list = definer->exporter->members.list;
    g_autoptr(GArray) world = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t rank = 0; rank < definer->reader->counts[MATCHED_RANK]; rank++)
        g_array_append_val(world, rank);
    define_group(definer, OTF2_GROUP_TYPE_COMM_LOCATIONS, world);
    for (guint next = 0; next < list->len;) {
        const struct member *first = &g_array_index(list, struct member, next);
        OTF2_StringRef name = string(definer, communicators[first->comm].name);
        OTF2_GroupRef group = define_side(definer, first->comm, &next);
        if (first->side)
            OTF2_GlobalDefWriter_WriteInterComm(definer->writer, first->number, name, group,
                                                define_side(definer, first->comm, &next), OTF2_UNDEFINED_COMM,
                                                OTF2_COMM_FLAG_NONE);
        else
            OTF2_GlobalDefWriter_WriteComm(definer->writer, first->number, name, group, OTF2_UNDEFINED_COMM,
                                           OTF2_COMM_FLAG_NONE);
        while (next < list->len && g_array_index(list, struct member, next).comm == first->comm)
            next++;
    }
}

static void define_counters(struct definer *definer, const struct matched_counter *counters)
{
    OTF2_MetricMemberRef members[TRACE_MAX_COUNTERS];
    uint8_t count = (uint8_t)MIN(definer->reader->counts[MATCHED_COUNTER], TRACE_MAX_COUNTERS);
    for (uint8_t i = 0; i < count; i++) {
        OTF2_StringRef name = string(definer, counters[i].name);
        OTF2_GlobalDefWriter_WriteMetricMember(definer->writer, members[i] = i, name, name,
                                               OTF2_METRIC_TYPE_PAPI, OTF2_METRIC_ACCUMULATED_START,
                                               OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, string(definer, "#"));
    }
    if (count)
        OTF2_GlobalDefWriter_WriteMetricClass(definer->writer, 0, count, members, OTF2_METRIC_SYNCHRONOUS,
                                              OTF2_RECORDER_KIND_CPU);
}

static void define_attributes(struct definer *definer)
{
    OTF2_StringRef about = string(definer, "Of the message of a receive that was never completed");
    for (OTF2_AttributeRef i = 0; i < POSTED_COUNT; i++)
        OTF2_GlobalDefWriter_WriteAttribute(definer->writer, i, string(definer, otf2_posted_names[i]), about,
                                            OTF2_TYPE_UINT64);
    about = string(definer, "Source code location");
    OTF2_GlobalDefWriter_WriteAttribute(definer->writer, ATTRIBUTE_SITE,
                                        string(definer, "SOURCE_CODE_LOCATION"), about,
                                        OTF2_TYPE_SOURCE_CODE_LOCATION);
}

bool export_definitions(struct exporter *exporter, GError **error)
{
    struct matched_reader *reader = exporter->reader;
    const struct matched_node *nodes = table_read(reader, MATCHED_NODE, error);
    const struct matched_counter *counters = nodes ? table_read(reader, MATCHED_COUNTER, error) : NULL;
    const struct matched_communicator *comms =
        counters ? table_read(reader, MATCHED_COMMUNICATOR, error) : NULL;
    if (!comms)
        return false;
    OTF2_GlobalDefWriter *writer = OTF2_Archive_GetGlobalDefWriter(exporter->archive);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct definer definer = {exporter, reader, writer, strings, 0};
    OTF2_GlobalDefWriter_WriteClockProperties(writer, 1000000000, 0, (uint64_t)exporter->end_time,
                                              (uint64_t)reader->summary.start_date);
    OTF2_GlobalDefWriter_WriteParadigm(writer, OTF2_PARADIGM_MPI, string(&definer, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    define_system(&definer, nodes);
    define_locations(&definer);
    define_code(&definer);
    define_communicators(&definer, comms);
    define_counters(&definer, counters);
    define_attributes(&definer);
    OTF2_Archive_SetDescription(exporter->archive, reader->summary.program);
    return true;
}
