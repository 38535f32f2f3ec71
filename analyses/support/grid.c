#include "analyses/support/grid.h"

#include <string.h>

#include "analyses/support/text.h"

#define GAP 2
#define LEAST_LAST_WIDTH 24

struct grid {
    char **headings;
    size_t columns;
    int *widths; /* of the cells alone */
    GPtrArray *cells;
};

struct grid *grid_new(const char *headings)
{
    struct grid *grid = g_new(struct grid, 1);
    grid->headings = g_strsplit(headings, "|", -1);
    grid->columns = g_strv_length(grid->headings);
    grid->widths = g_new0(int, grid->columns);
    grid->cells = g_ptr_array_new_with_free_func(g_free);
    return grid;
}

static int width_of(const char *text)
{
    return (int)g_utf8_strlen(text, -1);
}

void grid_add(struct grid *grid, const char *cell)
{
    int *width = &grid->widths[grid->cells->len % grid->columns];
    *width = MAX(*width, width_of(cell));
    g_ptr_array_add(grid->cells, g_strdup(cell));
}

void grid_put_heading(FILE *file, const char *text)
{
    bool bold = g_log_writer_supports_color(fileno(file)) && !g_getenv("NO_COLOR") &&
                g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    fprintf(file, bold ? "\033[1m%s\033[0m" : "%s", text);
}

static char *format_row(const struct grid *grid, char *const *cells, int width)
{
    GString *line = g_string_new(NULL);
    for (size_t i = 0; i < grid->columns; i++) {
        bool left = grid->headings[i][0] == '<';
        const char *cell = cells[i] + (left && cells == grid->headings);
        if (grid->widths[i] == 0)
            continue;
        int padding = MAX(grid->widths[i], width_of(grid->headings[i] + left)) - width_of(cell);
        int room = MAX(width - width_of(line->str), LEAST_LAST_WIDTH);
        if (left && i + 1 == grid->columns && width_of(cell) > room)
            g_string_append(line, text_shortened(cell, room).text);
        else
            g_string_append_printf(line, "%*s%s%*s", left ? 0 : padding, "", cell, GAP + (left ? padding : 0),
                                   "");
    }
    return g_strchomp(g_string_free(line, FALSE));
}

void grid_finish(struct grid *grid, FILE *file, int width)
{
    if (grid->cells->len) {
        g_autofree char *line = format_row(grid, grid->headings, width);
        fputc('\n', file);
        grid_put_heading(file, line);
        fputc('\n', file);
    }
    for (size_t first = 0; first < grid->cells->len; first += grid->columns) {
        g_autofree char *line = format_row(grid, (char **)grid->cells->pdata + first, width);
        fprintf(file, "%s\n", line);
    }
    g_strfreev(grid->headings);
    g_free(grid->widths);
    g_ptr_array_unref(grid->cells);
    g_free(grid);
}
