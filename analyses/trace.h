/* A run in memory. Each process holds a range of ranks, and for them flat lists whose rows name each other by
 * their number within the rank. Times are nanoseconds on one clock. The analyses add rows to `tables`. */
#pragma once

#include "analyses/parallel/exchange.h"
#include "collect/format/matched.h"
#include "collect/format/totals.h"

#define MAX_RANK_ROWS (1U << 29) /* in one list of one rank */

enum event_flag {
    EVENT_POLLS = 1 << 0,      /* a folded run of failed polls */
    EVENT_UNFINISHED = 1 << 1, /* the process ended inside it */
    EVENT_OUTERMOST = 1 << 2,  /* an MPI or tracer event of the Init thread that is inside no other */
    EVENT_UNITES = 1 << 3,     /* completes a collective in which every rank waits for all */
};

/* By start, then thread, enclosing first. */
struct event {
    int64_t start, end;
    uint32_t site;
    uint32_t thread : 24, flags : 8;
};

enum end_flag {
    END_BUFFERED = 1 << 0,
    END_SYNCHRONOUS = 1 << 1,
    END_AT_ONCE = 1 << 2,   /* a send that was complete when its call returned */
    END_OPEN = 1 << 3,      /* never completed or freed */
    END_CANCELLED = 1 << 4, /* takes no part in matching */
    END_PEEK = 1 << 5,      /* a probe: its partner has another receive */
    END_AMBIGUOUS = 1 << 6,
    END_ARRIVED = 1 << 7, /* a receive whose bytes are those that came */
    END_FILTERED =
        1 << 8,         /* paired, but one of the two is not recorded; of a probe, its message is unmatched */
    END_HOLDS = 1 << 9, /* on both ends: the send was not done before the receive was posted */
    END_AWAITED = 1 << 10, /* an unfinished call was waiting for it */
};

/* A send or a receive. Sends are by event. */
struct end {
    uint64_t bytes : 52, flags : 12;
    int32_t peer, tag;
    uint32_t comm;
    uint32_t event, done; /* the calls that start and complete it; TRACE_NONE if not recorded */
    uint32_t partner;     /* among the peer's receives or sends; TRACE_NONE unless both ends are recorded */
};

/* What a matched send knows of its receive. */
struct arrival {
    int64_t end;          /* the exit of `done`; without one, the later of the two entries */
    uint32_t event, done; /* the receive's */
};

/* The rest of that, which is freed once the waits are known. */
struct posting {
    int64_t posted, awaited; /* the entries of `event` and `done`; without the second, the arrival's end */
};

/* One rank's part in a collective, by event. */
struct part {
    int64_t sent, received;
    int64_t instance; /* numbered from 0, below instance_count */
    uint32_t comm, event, done;
    int32_t root, position;
    uint8_t kind, side; /* a record_kind; as in /collectives */
    uint16_t flags;     /* END_OPEN and END_AWAITED */
};

/* The rows of these four lists begin with their event, and are in its order. */
struct poll {
    uint32_t event, site;
    int64_t count, time;
};

struct reading {
    uint32_t event, counter;
    int64_t before, inside;
};

struct volume {
    uint32_t event, comm;
    int32_t target;
    uint32_t kind; /* KIND_ONE_SIDED or KIND_FILE */
    int64_t sent, received;
};

/* A record of a kind after KIND_GATE_ON. Its site is a row of /sites, and the rest is as stored. */
struct extra {
    uint32_t event, thread; /* its own event, or that of the call that it is a part of, or TRACE_NONE */
    int64_t start, end;     /* those of a part are its raw gap and duration */
    struct trace_signature signature;
};

/* The unbroken parts of a rank's wall time, in order. */
struct span {
    int64_t start, end;
};

/* By communicator. */
struct neighbour {
    uint32_t comm;
    int32_t source;
};

struct membership {
    uint32_t comm;
};

/* Only in a statistics-only run. Times are nanoseconds. */
struct function_total {
    uint32_t function;
    struct trace_total total;
};

// clang-format off
#define RANK_LISTS(LIST) \
    LIST(EVENTS, event, events, event_count) \
    LIST(SENDS, end, sends, send_count) \
    LIST(RECEIVES, end, receives, receive_count) \
    LIST(PARTS, part, parts, part_count) \
    LIST(POLLS, poll, polls, poll_count) \
    LIST(READINGS, reading, readings, reading_count) \
    LIST(VOLUMES, volume, volumes, volume_count) \
    LIST(EXTRAS, extra, extras, extra_count) \
    LIST(SPANS, span, spans, span_count) \
    LIST(NEIGHBOURS, neighbour, neighbours, neighbour_count) \
    LIST(MEMBERSHIPS, membership, memberships, membership_count) \
    LIST(TOTALS, function_total, totals, total_count)

#define LIST_ID(ID, type, name, count) LIST_##ID,
#define LIST_FIELDS(ID, type, name, count) struct type *name; uint32_t count;
enum rank_list { RANK_LISTS(LIST_ID) LIST_COUNT };
// clang-format on

enum wait_state {
    WAIT_NONE,
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_AT_BARRIER,
    WAIT_AT_NXN,
    WAIT_LATE_BROADCAST,
    WAIT_EARLY_REDUCE,
    WAIT_STATE_COUNT
};

struct cause {
    uint32_t culprit : 24, state : 8;
};

struct rank_trace {
    int32_t rank;
    struct matched_rank row; /* a loader fills in node, threads and complete */
    RANK_LISTS(LIST_FIELDS)
    struct arrival *arrivals; /* for each send, after links_exchange */
    struct posting *postings; /* likewise, unless `without_postings` */
    int64_t *departures;      /* for each receive, likewise: the entry of its send */
    int64_t *waits;           /* for each event, after waits_find; else NULL */
    struct cause *causes;     /* likewise */
    struct span *path;        /* its segments of the critical path */
    uint32_t path_count;
};

/* How a rank's recording ends. */
enum ending { ENDING_FINALIZE, ENDING_GATED, ENDING_CUT, ENDING_MISSING };

struct trace {
    /* The same on every process. */
    int32_t size;          /* of the world */
    int32_t *owners;       /* the process of each rank */
    int32_t *nodes;        /* of each rank, or -1 */
    uint8_t *endings;      /* of each rank */
    int64_t *first_events; /* each rank's first row of /events, and then their number */
    uint32_t site_count, function_count, comm_count, counter_count;
    uint32_t *site_functions; /* TRACE_NONE for an outer frame */
    uint8_t *site_layers, *function_layers;
    int32_t *comm_sizes;
    int64_t instance_count;
    struct size_bins bins;
    bool without_postings;          /* for a finished run that is only matched, which has no use for them */
    struct matched_summary summary; /* its text is only on process 0 */

    /* This process's share. */
    struct rank_trace *ranks;
    int32_t first_rank, rank_count;
    struct column lists[LIST_COUNT]; /* the rows of all its ranks, one rank after another */
    struct column arrivals, postings, departures, waits, causes, path;

    /* Rows for the matched file, which joins those of the processes in order. Process 0 has all the rows of
     * the tables that are not by rank. The large tables are not here: pmat/write.c makes them from the lists.
     */
    struct column tables[MATCHED_TABLES_COUNT];
    GStringChunk *strings;
};

/* Deals out the ranks in ranges of about equal weight. */
struct trace *trace_new(int32_t size, const int64_t *weights);
void trace_free(struct trace *trace);

/* Once the lists and each rank's counts are filled in: sets the ranks' pointers, and first_events. */
void trace_index(struct trace *trace);

/* Once process 0 has /functions, /sites, /communicators and /counters: tells all what they need of them. */
void trace_share_names(struct trace *trace);

/* Whether every rank with events runs to the end of Finalize. Every process calls it. */
bool trace_is_finished(const struct trace *trace);

/* Replaces each time of a rank. The function must not change their order. */
__attribute__((always_inline)) static inline void
rank_map_times(struct rank_trace *rank, int64_t (*map)(const void *context, int64_t time),
               const void *context)
{
#define MAP_TIMES(row) ((row).start = map(context, (row).start), (row).end = map(context, (row).end))
    for (uint32_t i = 0; i < rank->event_count; i++)
        MAP_TIMES(rank->events[i]);
    for (uint32_t i = 0; i < rank->span_count; i++)
        MAP_TIMES(rank->spans[i]);
    for (uint32_t i = 0; i < rank->extra_count; i++)
        if (!(rank->extras[i].signature.flags & RECORD_PART))
            MAP_TIMES(rank->extras[i]);
}

/* The number of a rank's events that start before `time`. */
uint32_t rank_events_before(const struct rank_trace *rank, int64_t time);

#define EACH_RANK(name, trace) \
    for (struct rank_trace * (name) = (trace)->ranks; (name) < (trace)->ranks + (trace)->rank_count; (name)++)

/* As in TRACE_ADD(trace, WAIT, wait) = (struct matched_wait){...}. */
#define TRACE_ADD(trace, ID, row) *COLUMN_ADD(&(trace)->tables[MATCHED_##ID], struct matched_##row)
#define TRACE_ROWS(trace, ID, row) COLUMN_ROWS(&(trace)->tables[MATCHED_##ID], struct matched_##row)

/* One of this process's ranks. */
static inline struct rank_trace *trace_rank(const struct trace *trace, int32_t rank)
{
    return &trace->ranks[rank - trace->first_rank];
}

/* The row of /events, or -1 for TRACE_NONE. */
static inline int64_t trace_event_row(const struct trace *trace, int32_t rank, uint32_t event)
{
    return event == TRACE_NONE ? -1 : trace->first_events[rank] + event;
}

struct wildcard {
    int32_t peer, tag;
};

/* The receives with a wildcard that could take a message of this sender and tag, as an initialiser. */
#define WILDCARDS_FITTING(sender, tag) \
    { \
        {PEER_ANY, TAG_ANY}, {PEER_ANY, tag}, \
        { \
            sender, TAG_ANY \
        } \
    }

static inline bool end_is_matched(const struct end *end)
{
    return end->partner != TRACE_NONE;
}
