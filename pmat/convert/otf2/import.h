/* An import from OTF2 in progress, which reads one rank at a time. import_tables.c defines the rank's rows as
 * they are first used, import_calls.c turns enters and leaves into records, and import_events.c gives it
 * the library's events. */
#pragma once

#include "pmat/convert/otf2/catalogue.h"
#include "pmat/convert/otf2/draft.h"

struct importer {
    const char *anchor;
    OTF2_Reader *reader;
    struct catalogue catalogue;
    struct draft draft;
    struct map positions; /* from a group and a world rank, to its position plus 1 */
    int64_t stray_leaves, lost_starts, unknown_communicators;
};

struct imported_region {
    uint32_t site;
    uint16_t kind, send_flags; /* KIND_CALL, KIND_INIT or KIND_FINALIZE */
    bool is_mpi;
};

struct imported_comm {
    uint32_t row;
    const struct definition *peers; /* the group that its records' ranks count in */
};

/* An MPI record, which waits for the leave of its call. */
struct imported_operation {
    struct trace_signature signature; /* KIND_CALL for a start that is not yet known */
    enum { STEP_WHOLE, STEP_START, STEP_END, STEP_CANCEL } step;
    uint64_t request;
};

struct imported_thread {
    uint32_t number;
    uint64_t time; /* of its last event */
    GArray *frames, *operations;
    bool counted; /* whether counters were read since its last enter or leave */
    uint64_t counters[TRACE_MAX_COUNTERS], last_call[TRACE_MAX_COUNTERS];
};

struct imported_rank {
    struct importer *importer;
    int32_t rank;
    struct rank_builder *builder;
    GArray *threads, *regions, *comms;
    struct map thread_indices, region_indices, comm_indices; /* by OTF2's numbers; plus 1 */
    struct map requests; /* to twice the index of its start, plus 1 if that is not yet known; plus 1 */
    uint64_t first_time, last_time;
    bool has_init, has_finalize, has_completions;
    char *program;
};

/* Regions that stand for what OTF2 records without one. They lie above its 32-bit numbers. */
#define REGION_BARE_MPI (UINT64_C(1) << 32)
#define REGION_FLUSH (REGION_BARE_MPI + 1)
#define REGION_GATE (REGION_BARE_MPI + 2)
#define REGION_INIT (REGION_BARE_MPI + 3)
#define REGION_FINALIZE (REGION_BARE_MPI + 4)

struct imported_region import_region(struct imported_rank *rank, uint64_t id);

/* NULL if it is not an MPI communicator that has this rank. Valid until the next call. */
const struct imported_comm *import_comm(struct imported_rank *rank, OTF2_CommRef id);

/* The world rank, or PEER_OUTSIDE. */
int32_t import_peer(const struct imported_rank *rank, const struct imported_comm *comm, uint32_t position);

void import_thread_init(struct imported_thread *thread, uint32_t number);
void import_thread_clear(gpointer thread);

/* These happen at the thread's time. */
void import_enter(struct imported_rank *rank, struct imported_thread *thread, uint64_t region);
void import_leave(struct imported_rank *rank, struct imported_thread *thread, uint64_t region);
void import_leave_all(struct imported_rank *rank, struct imported_thread *thread);
void import_operation(struct imported_rank *rank, struct imported_thread *thread,
                      const struct imported_operation *operation);
void import_gate(struct imported_rank *rank, struct imported_thread *thread, enum record_kind kind);

/* Reads the events of the rank's locations into the draft, in the order of their times. */
bool import_events(struct imported_rank *rank, const GPtrArray *locations, GError **error);

static inline struct trace_signature import_signature(enum record_kind kind, uint32_t site)
{
    return (struct trace_signature){
        .site = site, .comm = TRACE_NONE, .peer = PEER_NONE, .kind = (uint16_t)kind};
}
