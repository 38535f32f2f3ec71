/* What urpu learns from the per-rank files: named regions, stretches of computation and main loops, summed
 * over ranks. It streams each file once, so its memory follows the number of call sites. */
#pragma once

#include "analyses/symbols.h"
#include "estimator/regions/regions.h"

#define OUTER_LOOPS 3

struct finding {
    enum region_kind kind;
    const char *from, *to; /* the sites, or for a named region its name and where it begins */
    const char *symbol;    /* the function that `to` is in, or empty */
    int32_t ranks;
    int64_t count;     /* of runs or iterations, on the rank with the most */
    double time, most; /* ns: the sum over ranks, and the largest */
    struct outer_loop {
        int64_t count;
        const char *site;
    } outer[OUTER_LOOPS]; /* of a loop: what repeats less often over the same time */
};

struct survey {
    struct symbols *symbols;
    GStringChunk *strings; /* owns all text, and holds each once, so that pointers can be compared */
    GHashTable *findings;  /* a set of struct finding */
    int32_t ranks;
    double wall_time; /* the sum over ranks */
};

void survey_init(struct survey *survey, struct symbols *symbols);
void survey_clear(struct survey *survey);
bool survey_add_rank(struct survey *survey, const char *path, GError **error);

/* The findings of a kind, by falling time. They stay the survey's. */
GPtrArray *survey_list(const struct survey *survey, enum region_kind kind);
