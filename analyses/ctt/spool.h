/* Many lists of rows in bounded memory: when they hold too much together, they move to a temporary file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* A zeroed struct is an empty one, of either kind. */
struct spool_list {
    GByteArray *held;
    GArray *pieces; /* in the file */
};

struct spool {
    GPtrArray *lists;
    size_t held;
    FILE *file;
};

/* The list must not move or go before the spool is cleared. */
bool spool_add(struct spool *spool, struct spool_list *list, const void *row, size_t size, GError **error);

/* All that was added to the list. Nothing may be added to the spool afterwards. The caller frees it. */
GByteArray *spool_read(struct spool *spool, const struct spool_list *list, GError **error);

void spool_clear(struct spool *spool);
