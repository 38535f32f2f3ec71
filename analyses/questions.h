/* The single analyses, in the order in which analyses.c runs them. Each adds its tables to the trace. */
#pragma once

#include "analyses/instances.h"

void statistics_count(struct trace *trace);
void leftovers_list(struct trace *trace);
void unfinished_explain(struct trace *trace);

/* Whom a part of a collective waited for in fact, and so would on any network. In a scan, `needed` is its
 * place among the recorded members, from 1, and `waits` is their number. */
struct dependence {
    uint32_t posts, waits; /* the entries that it needs, if any, and how many members need the same */
    uint32_t edges;        /* the first, plus 1, of those to single members that need this one */
    uint32_t needed;       /* 1 if by the members that wait together */
};

struct dependence_edge {
    int32_t target;
    uint32_t next;
};

struct dependences {
    struct column parts, edges; /* the first is in the order of the list of parts */
};

static inline struct dependence *dependence_of(const struct trace *trace,
                                               const struct dependences *dependences, const struct part *part)
{
    return &COLUMN_ROWS(&dependences->parts,
                        struct dependence)[part - COLUMN_ROWS(&trace->lists[LIST_PARTS], struct part)];
}

struct rankings;
struct rankings *rankings_new(struct trace *trace);
void rankings_add_instance(struct rankings *rankings, struct member *const *members, size_t count);
/* Adds the messages, makes the two tables, and frees the rankings. */
void rankings_finish(struct rankings *rankings);

/* Gives each event its wait and cause. It shows the rankings each instance on the way. */
void waits_find(struct trace *trace, struct rankings *rankings, struct dependences *dependences);

void matrix_sum(struct trace *trace);

/* The run's load balance and communication efficiency, which need no events. */
void efficiency_from_totals(struct trace *trace);
/* The other two, and all four for each region. */
void efficiency_from_replay(struct trace *trace, const struct dependences *dependences);

void critical_path_find(struct trace *trace);
void stretches_sum(struct trace *trace);
void delays_find(struct trace *trace);
void findings_word(struct trace *trace);
