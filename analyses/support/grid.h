/* A table for a terminal, whose columns are as wide as their content. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct grid;

/* The headings are separated by '|'. A column is aligned right, unless its heading begins with '<'. A
 * column whose cells are all empty is left out. */
struct grid *grid_new(const char *headings);

/* Copies the next cell, which must be printable. A row ends with its last column. */
void grid_add(struct grid *grid, const char *cell);

/* Prints the table, unless it has no rows, and frees it. The last column is cut to keep lines within `width`.
 */
void grid_finish(struct grid *grid, FILE *file, int width);

/* Prints text in bold if the file is a terminal. */
void grid_put_heading(FILE *file, const char *text);
