/* One pass over one rank's records, in bounded memory. All times here are in the rank's ticks. */
#pragma once

#include <glib.h>

#include "collect/format/reader.h"

struct site_scan {
    struct trace_total total; /* its counters are the changes inside the calls */
    int64_t before[TRACE_MAX_COUNTERS];
    const int64_t *threshold; /* ns; a longer call is offered to the scan's `offer`. NULL if none is wanted */
    uint8_t layer;
};

struct scanned_call {
    const struct trace_signature *signature;
    uint32_t thread;
    uint64_t start, end;
};

struct scan {
    struct rank_reader *reader;
    double tick;             /* in ns */
    struct site_scan *sites; /* in a statistics-only run, one for each function */
    size_t site_count;
    void (*offer)(const struct scan *scan, const struct scanned_call *call);
    void *context;
    int64_t wall_time, busy_time; /* as in /ranks; the second is in MPI or the tracer */
};

/* Borrows `path`. The caller may then set thresholds, and must close the scan. */
bool scan_open(struct scan *scan, const char *path, GError **error);
bool scan_read(struct scan *scan, GError **error);
void scan_close(struct scan *scan);

static inline bool scan_has_sites(const struct scan *scan)
{
    return !(scan->reader->header.flags & HEADER_TOTALS_ONLY);
}

/* The row of the rank's functions, or TRACE_NONE for an outer frame. */
static inline uint32_t scan_function(const struct scan *scan, size_t site)
{
    return scan_has_sites(scan) ? scan->reader->sites[site].function : (uint32_t)site;
}

static inline int64_t scan_nanoseconds(const struct scan *scan, int64_t ticks)
{
    double time = (double)ticks * scan->tick;
    return (int64_t)(CLAMP(time, -0x1p62, 0x1p62) + (time < 0 ? -0.5 : 0.5));
}
