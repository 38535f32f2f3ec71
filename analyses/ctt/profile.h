/* The calls of a run's ranks, joined by function and call stack. Times are nanoseconds. */
#pragma once

#include "analyses/ctt/spool.h"
#include "analyses/run.h"
#include "analyses/symbols.h"

struct frame {
    struct place place;
    const char *module;
    uint64_t offset;
    const struct frame *caller;
};

/* Of one rank, or summed over several. */
struct figures {
    int32_t rank;
    uint32_t stored_counters; /* in the spool, where a row ends after these */
    int64_t count, time, least, most, bytes;
    int64_t wall_time;                        /* of the one rank */
    int64_t counters[2 * TRACE_MAX_COUNTERS]; /* inside the calls and before them, in pairs */
};

struct long_call {
    const struct function *function;
    const struct frame *stack;
    int32_t rank, peer;
    uint32_t thread;
    bool unfinished;
    int64_t start, duration, bytes;
};

struct function {
    const char *name, *layer;
    bool wanted;
    struct figures sum;
    GPtrArray *entries; /* most time first */
    GHashTable *by_stack;
    GArray *calls;     /* struct long_call, longest first */
    int64_t threshold; /* that a call must pass to be among them */
};

struct entry {
    const struct frame *stack; /* NULL if unknown */
    struct figures sum;
    struct spool_list rows;
};

struct query {
    const char *functions; /* the list of -f, or NULL */
    size_t longest;        /* single calls to keep for each function */
    bool by_rank;          /* keep each rank's figures */
    bool whole_stacks;     /* else only the call site */
    struct symbols *symbols;
};

struct profile {
    const struct query *query;
    const char *program;
    int32_t size;
    GArray *ranks;     /* those read */
    int64_t wall_time; /* their sum */
    int64_t origin;    /* their earliest start, since 1970 */
    bool statistics_only, unfinished;
    GPtrArray *functions; /* those wanted, most time first */
    GPtrArray *counters;  /* their names */
    struct spool spool;
    GHashTable *by_name, *frames;
    GStringChunk *strings;
    char **patterns;
    bool *patterns_used;
};

struct profile *profile_read(const struct run *run, const struct query *query, GError **error);
void profile_free(struct profile *profile);

/* An entry's figures for each rank, most time first. The caller frees the array. */
GArray *profile_rows(struct profile *profile, const struct entry *entry, GError **error);

int long_call_compare(const void *left, const void *right);

typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)
