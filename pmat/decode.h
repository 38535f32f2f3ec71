/* Turns one rank's records into rows of the trace's lists, in the order of the file. */
#pragma once

#include "analyses/trace.h"
#include "pmat/clocks.h"
#include "pmat/dictionary.h"

/* When a send, receive or collective was called: all that orders those of several threads. */
struct moment {
    int64_t start, end;
    uint32_t thread;
};

struct gate_mark {
    int64_t time;
    bool on;
};

/* Valid until the next rank is decoded. */
struct decoded_rank {
    size_t firsts[LIST_COUNT];             /* where the rank's rows begin in each list, in bytes */
    struct column moments[LIST_PARTS + 1]; /* for each send, receive and part, if there are several threads */
    struct column marks;
    int64_t init_end, finalize_start, last; /* the first two are INT64_MIN if there is none */
    bool finalize_ended;
};

/* Sites, channels and counters get the dictionary's numbers. Parts have no instance yet. */
bool decode_rank(struct trace *trace, struct rank_reader *reader, const struct clocks *clocks,
                 const struct numbering *numbering, struct decoded_rank *decoded, GError **error);

void decoded_rank_free(struct decoded_rank *decoded);

#define DECODED_ROWS(trace, decoded, list, type) \
    ((type *)((trace)->lists[list].data + (decoded)->firsts[list]))
#define DECODED_COUNT(trace, decoded, list, type) \
    ((uint32_t)(((trace)->lists[list].size - (decoded)->firsts[list]) / sizeof(type)))
