/* An export to OTF2 in progress. A region, counter or source location has the number of its
 * row in the matched file. */
#pragma once

#include "pmat/convert/otf2/members.h"
#include "pmat/convert/otf2/operations.h"
#include "pmat/convert/selection.h"

enum { ATTRIBUTE_SITE = POSTED_COUNT };

struct exported_location {
    OTF2_LocationRef id;
    uint64_t records;
};

struct exporter {
    struct matched_reader *reader;
    OTF2_Archive *archive;
    const struct matched_function *functions;
    const struct matched_site *sites;
    struct operations *operations;
    struct members members;
    GArray *locations;
    int64_t end_time, shortened; /* the last is a count of events that did not nest */
};

/* As Score-P numbers them. */
static inline OTF2_LocationRef location_id(int32_t rank, int32_t thread)
{
    return (uint64_t)thread << 32 | (uint32_t)rank;
}

/* These check no call of the library, whose errors jump out of them. */
bool export_events(struct exporter *exporter, GError **error);
bool export_definitions(struct exporter *exporter, GError **error);
