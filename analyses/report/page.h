/* What the sections of the text report share: reading the digest, and laying out labelled paragraphs. */
#pragma once

#include <jansson.h>

#include "analyses/support/text.h"

#define PAGE_WIDTH 100

/* These read a key of an object. One that is absent or null gives NaN, 0, "" or an empty list. */
double page_real(const json_t *object, const char *key);
int64_t page_integer(const json_t *object, const char *key);
const char *page_string(const json_t *object, const char *key);
size_t page_length(const json_t *object, const char *key);
const json_t *page_item(const json_t *object, const char *key, size_t index);
bool page_flag(const json_t *object, const char *key);

/* The same, as text to print. */
struct text page_name(const json_t *object, const char *key);
struct text page_duration(const json_t *object, const char *key);
struct text page_percent(const json_t *object, const char *key);
struct text page_ranks(const json_t *object, const char *key); /* "rank 3", "ranks 0,4-7" */

struct text page_place(const json_t *site); /* "solver.c:88" */
struct text page_call(const json_t *site);  /* "MPI_Allreduce (solver.c:88)" */

/* Prints a paragraph, wrapped beside its label, which may be empty. */
void page_put(FILE *file, const char *label, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds an item to a list, after the separator unless it is the first. */
void page_join(GString *list, const char *separator, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The sections on what did not finish. */
void page_put_unfinished(FILE *file, const json_t *root);
void page_put_messages(FILE *file, const json_t *root);
