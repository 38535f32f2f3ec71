/* Turns one process's rows of the matched file into the lists of a trace, and checks all that the estimator
 * relies on and the reader does not know. */
#pragma once

#include "analyses/trace.h"
#include "collect/format/matched_reader.h"

/* The calls of a send's receive. */
struct far_end {
    uint32_t event, done;
};

struct placed_end {
    struct end end;
    int32_t rank;
};

struct loaded_ends {
    struct column far_ends; /* for each send */
    struct column receives; /* placed_end, in any order: at first only the unmatched */
};

/* Fills in every list but the receives, and the ranks' counts. It exchanges nothing. */
bool rows_load(struct trace *trace, struct matched_reader *reader, struct loaded_ends *ends, GError **error);
