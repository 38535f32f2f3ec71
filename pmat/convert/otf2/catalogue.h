/* The global definitions of an OTF2 archive, and its locations sorted into ranks. Numbers may be sparse and
 * definitions in any order, as EZTrace writes them. */
#pragma once

#include "pmat/convert/otf2/support.h"

enum definition_kind {
    DEFINED_STRING,
    DEFINED_NODE,
    DEFINED_PROCESS,
    DEFINED_LOCATION,
    DEFINED_REGION,
    DEFINED_GROUP,
    DEFINED_COMM,
    DEFINED_METRIC_MEMBER,
    DEFINED_METRIC,
    DEFINED_ATTRIBUTE,
    DEFINED_COUNT
};

struct definition {
    uint64_t id;
    OTF2_StringRef name;
    union {
        char *text;
        struct {
            OTF2_SystemTreeNodeRef node;
            OTF2_LocationGroupRef creator;
            int32_t rank; /* plus 1 */
        } process;
        struct {
            OTF2_LocationGroupRef process;
            OTF2_LocationType type;
            uint64_t events;
        } location;
        struct {
            OTF2_StringRef description;
            OTF2_Paradigm paradigm;
        } region;
        struct {
            bool is_self, global; /* with `global`, records name world ranks */
        } group;
        OTF2_GroupRef groups[2]; /* of a communicator; the second is undefined unless it joins two */
        int counter;             /* of a metric's member: plus 1, or 0 if it is not imported */
    };
    uint64_t *members; /* of a group or a metric */
    uint32_t member_count;
};

struct catalogue {
    GPtrArray *definitions[DEFINED_COUNT];
    struct map indices[DEFINED_COUNT];
    uint64_t resolution, offset, date; /* ticks a second; the first tick, and its time since 1970 in ns */
    struct definition *world;          /* the locations of the world ranks */
    GPtrArray *ranks;                  /* for each, an array of its locations with the main thread first */
    OTF2_StringRef counters[TRACE_MAX_COUNTERS];
    int counter_count, other_metrics;
    OTF2_AttributeRef posted[POSTED_COUNT];
};

/* Whatever the result, clear the catalogue afterwards. */
bool catalogue_read(struct catalogue *catalogue, OTF2_Reader *reader, const char *anchor, GError **error);
void catalogue_clear(struct catalogue *catalogue);

static inline struct definition *catalogue_find(const struct catalogue *catalogue, enum definition_kind kind,
                                                uint64_t id)
{
    uint64_t index = map_get(&catalogue->indices[kind], id);
    return index ? catalogue->definitions[kind]->pdata[index - 1] : NULL;
}

/* Empty if it is undefined. */
const char *catalogue_string(const struct catalogue *catalogue, OTF2_StringRef id);

const char *catalogue_host(const struct catalogue *catalogue, const struct definition *location);
