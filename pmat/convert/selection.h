/* The ranks and the time window that an export keeps, and a scan of any table for the rows within them. */
#pragma once

#include <glib.h>

#include "collect/format/matched_reader.h"

/* As typed; NULL or 0 for what was not given. */
struct choices {
    char *ranks, *from, *to;
    int fastest, slowest;
};

struct selection {
    struct matched_reader *reader;
    bool *ranks;
    bool all_ranks, all_times;
    int64_t from, to; /* ns, both included */
    GArray *runs;     /* the unbroken runs of chosen events */
    int64_t event_count;
};

struct selection *selection_new(struct matched_reader *reader, const struct choices *choices, GError **error);
void selection_free(struct selection *selection);

typedef struct selection Selection;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* How many chosen events come before this row of /events. */
int64_t selection_events_before(const struct selection *selection, int64_t event);

/* An event's row among the chosen ones, or -1. */
int64_t selection_event(const struct selection *selection, int64_t event);

/* Whether the table's rows have a time or an event, and so grow with the length of the run. */
bool table_is_timed(enum matched_table table);

/* Gets the next rows, which it may change. Returns false to stop, after setting the error. */
typedef bool (*row_visitor)(void *context, void *rows, size_t count, GError **error);

/* Visits the chosen rows in order, with at least `columns` filled in. A row is chosen if one of its ranks
 * is, and if its time meets the window or, having no time, its event is chosen. */
bool selection_scan(const struct selection *selection, enum matched_table table, uint32_t columns,
                    row_visitor visit, void *context, GError **error);

/* The same for all rows. */
bool table_scan(struct matched_reader *reader, enum matched_table table, uint32_t columns, row_visitor visit,
                void *context, GError **error);

/* As matched_read and matched_read_table. */
bool table_read_rows(struct matched_reader *reader, enum matched_table table, uint32_t columns, size_t first,
                     size_t count, void *rows, GError **error);
const void *table_read(struct matched_reader *reader, enum matched_table table, GError **error);
