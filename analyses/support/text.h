/* Numbers and lists as people read and type them. A `struct text` is returned by value, so that
 * printf("%s", text_duration(time).text) needs no freeing. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct text {
    char text[160];
};

struct text text_format(const char *format, ...) G_GNUC_PRINTF(1, 2);

struct text text_duration(double nanoseconds);             /* "1.23 ms" */
struct text text_size(double bytes);                       /* "4.0 MiB" */
struct text text_count(int64_t count);                     /* "1,234,567" */
struct text text_percent(double share);                    /* "31%", "0.4%" */
struct text text_counted(int64_t count, const char *noun); /* "1 send", "1,200 sends" */

/* "0,4-7", from ascending ranks. If that is too long: the first ranges and "... (N ranks)". */
struct text text_ranks(const int32_t *ranks, size_t count);
struct text text_named_ranks(const int32_t *ranks, size_t count); /* "rank 3", "ranks 0,4-7" */

/* "solver.c:88", or else the symbol, or else "libfoo.so+0x1234", or else "?". Safe to print. */
struct text text_place(const char *symbol, const char *file, int line, const char *module, int64_t address);

/* "MPI_Allreduce (solver.c:88)", or the function alone if the place is unknown. */
struct text text_call(const char *function, struct text place);

/* Text from a trace as valid UTF-8 without control characters, shortened if need be. */
struct text text_printable(const char *text);
struct text text_shortened(const char *text, int width); /* in characters */
struct text text_symbol(const char *symbol, int width);  /* the same, without a C++ parameter list */
char *text_printable_copy(const char *text);             /* in full; the caller frees it */

/* The parsers ignore case and spaces. Their errors quote the text; the caller adds which option it was. */
bool text_parse_duration(const char *text, double *nanoseconds, GError **error); /* "1.2us" */
bool text_parse_size(const char *text, int64_t *bytes, GError **error);          /* "64k", "2 GiB" */

/* "0,1,8-15" as ascending int32_t without repeats, each below `size`. NULL on failure. */
GArray *text_parse_ranks(const char *text, int32_t size, GError **error);

/* One CSV field of text, quoted, which a spreadsheet does not take for a formula. */
void text_put_csv(FILE *file, const char *text);
void text_append_csv(GString *line, const char *text);
