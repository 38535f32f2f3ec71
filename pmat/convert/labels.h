/* The names of a table's rows, each quoted once for an output format. */
#pragma once

#include "pmat/convert/selection.h"

typedef void (*label_quoter)(GString *quoted, const char *text);

bool table_has_labels(enum matched_table table);

/* GStrings. The first is empty text, for row -1. */
GPtrArray *labels_new(struct matched_reader *reader, enum matched_table table, label_quoter quote,
                      GError **error);

static inline const GString *label_of(const GPtrArray *labels, int64_t row)
{
    return labels->pdata[row + 1];
}
