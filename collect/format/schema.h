/* The tables of one rank's trace, each declared once. A row is a C struct, the same in the journal and
 * in the rank's HDF5 file, where a table is one compound dataset. docs/rank-files.md explains them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_FORMAT_VERSION 1
#define TRACE_NONE UINT32_MAX /* in a field that names a row */

/* A record names one of its thread's last SIGNATURE_WINDOW signatures, and a block defines at most that
 * many. So a ring of SIGNATURE_RING is all that a writer or a reader has to keep. */
#define SIGNATURE_WINDOW 1024U
#define SIGNATURE_RING (2 * SIGNATURE_WINDOW)
#define BLOCK_RECORDS 3584U
#define TRACE_MAX_RANKS (1 << 24)
#define TRACE_MAX_BINS 32
#define TRACE_MAX_COUNTERS 8
#define TRACE_MAX_BYTES ((INT64_C(1) << 55) - 1)
#define LAYER_MAX_BYTES (INT64_C(1) << 48)

enum { PEER_NONE = -1, PEER_ANY = -2, PEER_OUTSIDE = -3 /* not in this job's world */ };
enum { TAG_ANY = -1 };

enum trace_layer {
    LAYER_MPI,
    LAYER_USER,
    LAYER_OPENMP,
    LAYER_GPU,
    LAYER_TRANSPORT,
    LAYER_TRACER,
    LAYER_COUNT
};
extern const char *const trace_layer_names[LAYER_COUNT];
enum trace_layer trace_layer_named(const char *name); /* LAYER_USER if it is unknown */

/* What a signature means. The values are stored: add new ones at the end. */
enum record_kind {
    KIND_CALL,       /* timing only */
    KIND_SEND,       /* comm, peer, tag, bytes */
    KIND_RECEIVE,    /* the same: as posted with RECORD_REQUEST or RECORD_UNFINISHED, else as it arrived */
    KIND_PROBE,      /* the message that a probe saw and left in the queue */
    KIND_COMPLETION, /* of request `link`; for a receive, with the peer, tag and bytes that arrived */
    KIND_CLAIM,      /* this call starts to receive the message that the matched probe `link` took */
    KIND_AWAIT,      /* an unfinished call was waiting for request `link` */
    KIND_BARRIER,    /* collectives, by whom a member depends on: comm, peer (the root), volume */
    KIND_ALL_TO_ALL,
    KIND_FROM_ROOT,
    KIND_TO_ROOT,
    KIND_SCAN,
    KIND_NEIGHBOURS,
    KIND_ONE_SIDED, /* comm, peer (the target), volume */
    KIND_FILE,      /* volume: written and read */
    KIND_POLL_RUN,  /* folded failed polls; a KIND_POLL part follows for each site */
    KIND_POLL,      /* the record's gap is a count of calls, and its duration their sum */
    KIND_COUNTER,   /* counter `tag`: the record's gap is its change before the call, duration inside */
    KIND_LONG,      /* the record holds the high halves of the next one's gap and duration */
    KIND_INIT,
    KIND_FINALIZE,
    KIND_GATE_OFF, /* recording is switched off, or on again, for the whole rank */
    KIND_GATE_ON,
    KIND_LANE,          /* this thread is a device's queue, which the site's function names */
    KIND_TRANSFER_SEND, /* inside a collective: `bytes` if RECORD_SIZED, and an envelope (transfer.h) */
    KIND_TRANSFER_POST,
    KIND_TRANSFER_ARRIVAL,
    KIND_SHARED_MEMORY, /* this collective goes through shared memory, without transfers */
    KIND_COUNT
};

enum record_flag {
    RECORD_PART = 1 << 0,        /* belongs to the call before it, and does not move the clock */
    RECORD_UNTIMED = 1 << 1,     /* filtered out: kept for matching, and no event */
    RECORD_OPENS = 1 << 2,       /* begins an event that encloses others */
    RECORD_CLOSES = 1 << 3,      /* ends it: the gap leads to its end, and the duration is the whole */
    RECORD_UNFINISHED = 1 << 4,  /* the process ended inside this call */
    RECORD_REQUEST = 1 << 5,     /* completes later, and takes the thread's next request number */
    RECORD_CANCELLED = 1 << 6,   /* of a completion */
    RECORD_FREED = 1 << 7,       /* of a completion: the request was freed, and its end is unknown */
    RECORD_BUFFERED = 1 << 8,    /* of a send */
    RECORD_SYNCHRONOUS = 1 << 9, /* of a send */
    RECORD_PROBED = 1 << 10,     /* of a receive: matched by a probe, so peer and tag are final */
    RECORD_FOREIGN = 1 << 11,    /* `link` is the number of a request of thread `comm` */
    RECORD_ARRIVED = 1 << 12,    /* of a completion: it has a receive's status */
    RECORD_AT_ONCE = 1 << 13,    /* of a send with a request: it was complete when its call returned */
    RECORD_SIZED = 1 << 14,      /* of an event of an optional layer: it moves `bytes` */
};

enum header_flag {
    HEADER_FINISHED = 1 << 0,     /* the collector closed the trace */
    HEADER_STOPPED = 1 << 1,      /* the collector met trouble and stopped early */
    HEADER_TOTALS_ONLY = 1 << 2,  /* statistics, and no records */
    HEADER_PRECISE_WALL = 1 << 3, /* the anchors' wall clock is disciplined by PTP */
    HEADER_PLAIN = 1 << 4,        /* store the chunks uncompressed */
    HEADER_ALIGNED = 1 << 5,      /* imported: ranks with one clock_id share a clock, also across hosts */
};

// clang-format off
#define HEADER_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(uint32_t, format_version) \
    FIELD(uint32_t, flags) \
    FIELD(int32_t, rank) \
    FIELD(int32_t, size) \
    FIELD(uint64_t, job)           /* hash of the launcher's id for the run, or 0 */ \
    FIELD(uint64_t, clock_id)      /* equal for ranks whose ticks come from one counter */ \
    FIELD(uint64_t, first_ticks)   /* the first and last anchors */ \
    FIELD(int64_t, first_steady) \
    FIELD(int64_t, first_wall) \
    FIELD(uint64_t, last_ticks) \
    FIELD(int64_t, last_steady) \
    FIELD(int64_t, last_wall) \
    FIELD(uint64_t, record_count) \
    FIELD(uint32_t, process)       /* the process id */ \
    FIELD(uint32_t, main_thread)   /* the one that initialised MPI */ \
    FIELD(uint64_t, call_cost)     /* picoseconds that recording a call takes, as measured at the start */ \
    TEXT(host, 72)

#define SETTING_FIELDS(FIELD, TEXT, ARRAY) \
    TEXT(name, 32) \
    TEXT(value, 1024)

#define ANCHOR_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(uint64_t, ticks) \
    FIELD(int64_t, steady)         /* ns, of a clock that is never stepped */ \
    FIELD(int64_t, wall)           /* ns since 1970 */

#define MODULE_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(int64_t, size)           /* with `modified`, identifies a file that has no build id */ \
    FIELD(int64_t, modified) \
    TEXT(build_id, 80) \
    TEXT(path, 4096)

#define FUNCTION_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(uint64_t, offset)        /* with `module`, the code whose symbol names an instrumented function */ \
    FIELD(uint32_t, module) \
    FIELD(uint32_t, layer) \
    TEXT(name, 256)

#define SITE_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(uint64_t, offset)        /* the return address, as the module was linked */ \
    FIELD(uint32_t, module) \
    FIELD(uint32_t, caller)        /* an earlier site */ \
    FIELD(uint32_t, function)      /* what is called here; none for an outer frame */ \
    FIELD(uint32_t, spare)

#define COMMUNICATOR_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(uint64_t, identity)      /* the same on every member */ \
    FIELD(int32_t, size)           /* of both groups together */ \
    FIELD(int32_t, position)       /* of this rank in its own group */ \
    FIELD(uint32_t, side)          /* 0, or 1 and 2 for the groups of an inter-communicator */ \
    FIELD(uint32_t, owner)         /* a window, file or persistent channel is shown as this communicator */ \
    FIELD(uint32_t, site)          /* where it was made */ \
    FIELD(uint32_t, spare)

#define NAME_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(uint32_t, comm) \
    TEXT(name, 132)

#define NEIGHBOUR_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(uint32_t, comm) \
    FIELD(int32_t, source)

#define TOTAL_FIELDS(FIELD, TEXT, ARRAY) /* one for each function; times in ticks */ \
    FIELD(int64_t, count) \
    FIELD(int64_t, time) \
    FIELD(int64_t, least) \
    FIELD(int64_t, most) \
    FIELD(int64_t, bytes) \
    ARRAY(int64_t, sizes, TRACE_MAX_BINS) \
    ARRAY(int64_t, counters, TRACE_MAX_COUNTERS)

#define BLOCK_FIELDS(FIELD, TEXT, ARRAY) /* the next rows of `signatures` and `records` are this thread's */ \
    FIELD(uint64_t, clock)         /* ticks, from which the first gap counts */ \
    FIELD(uint32_t, thread) \
    FIELD(uint16_t, signatures) \
    FIELD(uint16_t, records)

#define SIGNATURE_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(int64_t, bytes) \
    FIELD(uint32_t, site) \
    FIELD(uint32_t, comm) \
    FIELD(int32_t, peer)           /* a world rank */ \
    FIELD(int32_t, tag) \
    FIELD(uint32_t, link)          /* a request, counted back from the thread's latest, which is 1 */ \
    FIELD(uint16_t, kind) \
    FIELD(uint16_t, flags)

#define RECORD_FIELDS(FIELD, TEXT, ARRAY) \
    FIELD(uint32_t, gap)           /* ticks since the thread's last record ended */ \
    FIELD(uint32_t, duration) \
    FIELD(uint32_t, signature)     /* counted within the thread */

/* The order is stored in journals: add new tables at the end. */
#define TRACE_TABLES(TABLE) \
    TABLE(HEADER, header, "header") \
    TABLE(BLOCK, block, "blocks") \
    TABLE(SIGNATURE, signature, "signatures") \
    TABLE(RECORD, record, "records") \
    TABLE(SETTING, setting, "settings") \
    TABLE(ANCHOR, anchor, "anchors") \
    TABLE(MODULE, module, "modules") \
    TABLE(FUNCTION, function, "functions") \
    TABLE(SITE, site, "sites") \
    TABLE(COMMUNICATOR, communicator, "communicators") \
    TABLE(NAME, name, "communicator_names") \
    TABLE(NEIGHBOUR, neighbour, "neighbours") \
    TABLE(TOTAL, total, "totals")

#define SCHEMA_FIELD(type, name) type name;
#define SCHEMA_TEXT(name, length) char name[length];
#define SCHEMA_ARRAY(type, name, length) type name[length];
#define SCHEMA_STRUCT(ID, row, name) struct trace_##row { ID##_FIELDS(SCHEMA_FIELD, SCHEMA_TEXT, SCHEMA_ARRAY) };
#define SCHEMA_ID(ID, row, name) TABLE_##ID,
TRACE_TABLES(SCHEMA_STRUCT)
enum trace_table { TRACE_TABLES(SCHEMA_ID) TABLE_COUNT };
// clang-format on

enum value_type { VALUE_SIGNED, VALUE_UNSIGNED, VALUE_REAL, VALUE_TEXT };

struct trace_field {
    const char *name;
    enum value_type type;
    size_t offset, size, length; /* `length` values of `size` bytes */
};

struct trace_schema {
    const char *name;
    size_t row_size;
    const struct trace_field *fields; /* ends with a null name */
};

extern const struct trace_schema trace_schemas[TABLE_COUNT];

/* Settings that the tools interpret. The others are only shown. */
#define SETTING_PROGRAM "program"
#define SETTING_COUNTER "counter" /* a row for each, in order */
#define SETTING_LIVE_FILE "live_file"
#define SETTING_BOUNDARIES "BOUNDARIES"

static inline bool kind_is_collective(unsigned kind)
{
    return kind >= KIND_BARRIER && kind <= KIND_NEIGHBOURS;
}

/* A volume is the bytes sent, in `bytes`, and the bytes received, split over `tag` and `link`. */
static inline bool kind_has_volume(unsigned kind)
{
    return kind >= KIND_BARRIER && kind <= KIND_FILE;
}

static inline void signature_set_volume(struct trace_signature *signature, int64_t sent, int64_t received)
{
    signature->bytes = sent;
    signature->tag = (int32_t)(received >> 32);
    signature->link = (uint32_t)received;
}

static inline int64_t signature_received(const struct trace_signature *signature)
{
    return (int64_t)((uint64_t)(uint32_t)signature->tag << 32 | signature->link);
}
