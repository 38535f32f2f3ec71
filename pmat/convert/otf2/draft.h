/* A rank's records while they can still change. OTF2 says what a nonblocking receive or collective was only
 * where it completes, and a rank's file says so where it starts. Old records wait in a scratch file. */
#pragma once

#include "collect/format/builder.h"
#include "pmat/convert/files.h"

struct draft_record {
    struct trace_signature signature;
    uint64_t start, end; /* ticks; of a counter, its two changes; of a completion, the start's index */
    uint32_t thread;
};

struct draft {
    struct scratch scratch;
    struct draft_record *ring;
    uint64_t count, filed;
};

void draft_init(struct draft *draft, const char *staging);
void draft_clear(struct draft *draft);

/* Returns its index. */
uint64_t draft_add(struct draft *draft, const struct draft_record *record);

/* Makes the plain call or part at `index` start this request. */
void draft_resolve(struct draft *draft, uint64_t index, struct trace_signature request);

/* Hands all records to the builder, and empties the draft. Without `requests`, they end where they start. */
void draft_drain(struct draft *draft, struct rank_builder *builder, bool requests);
