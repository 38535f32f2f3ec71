/* The content of the report, as one JSON document. The text is written from that document alone, so people
 * and scripts are told the same. docs/report.md lists the keys. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

#include "analyses/report/sums.h"
#include "collect/format/matched_reader.h"

/* After a failure to read, the functions below see empty tables, and `cause` keeps the first error. */
struct digest {
    struct matched_reader *reader;
    json_t *root;
    int64_t wall_time; /* of all ranks together */
    bool failed;
    struct format_error cause;
};

/* A small table, or NULL with a count of 0. */
const void *digest_table(struct digest *digest, enum matched_table table, size_t *count);

/* Streams a table of any length. */
typedef void digest_visitor(const void *row, void *context);
void digest_each(struct digest *digest, enum matched_table table, digest_visitor *visit, void *context);

/* These return new values. A row number of -1 and a number that is not finite give null. */
json_t *digest_text(const char *text);
json_t *digest_real(double value);
json_t *digest_share(const struct digest *digest, int64_t time);
json_t *digest_ranks(GArray *ranks); /* sorts them */
json_t *digest_name(struct digest *digest, enum matched_table table, int64_t row);
json_t *digest_site(struct digest *digest, int64_t site);
json_t *digest_row(struct digest *digest, const struct matched_schema *schema, const void *row);

/* The sections, which add their keys to the root. */
void digest_add_run(struct digest *digest);
void digest_add_costs(struct digest *digest);
void digest_add_threads(struct digest *digest);
void digest_add_loose_ends(struct digest *digest);

void digest_print(const json_t *root, FILE *file);
