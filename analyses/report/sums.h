/* Sums over the rows of a table that have a key in common. Each section of the report uses the fields that
 * it needs. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct sum {
    uint64_t key;
    int64_t count, time, bytes, wait, mpi_time, work;
    GArray *ranks, *peers; /* int32_t, in any order and with repeats; NULL if there are none */
    int32_t rank, thread;  /* the largest contributor */
    int64_t rank_time;     /* its part */
    int32_t site, tag;     /* if all the rows have the same */
};

GHashTable *sums_new(void);
struct sum *sums_get(GHashTable *sums, uint64_t key);
void sum_note_rank(GArray **ranks, int32_t rank);

/* By time, then count, largest first. The sums stay the table's. */
GPtrArray *sums_sorted(GHashTable *sums);
