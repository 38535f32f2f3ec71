/* Synthetic runs of known shape. Each rank is written alone, from times that follow from the step's number,
 * so that any size is quick and no receive ends before its send begins. */
#pragma once

#include "collect/format/error.h"

#include <stdint.h>

struct shape_request {
    const char *name;
    int ranks, ranks_per_node;
    int64_t calls; /* of all ranks together, roughly */
    uint64_t seed;
};

/* The names, each with a line on what it is. The caller frees the text with g_free. */
char *shapes_describe(void);

bool shape_exists(const char *name);

/* Adds the rank's calls, with each folded poll, to `*calls`. */
bool shape_write_rank(const struct shape_request *request, int rank, const char *path, int64_t *calls,
                      struct format_error *error);
