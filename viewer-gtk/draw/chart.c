#include "viewer-gtk/draw/chart.h"

#include <math.h>

enum { SIZE_FROM, SIZE_BELOW, SIZE_COUNT };
enum { PAIR_SENDER, PAIR_RECEIVER, PAIR_COUNT, PAIR_BYTES };

static double cell(const struct sheet *sheet, guint row, int column)
{
    return sheet_cells(sheet, row)[column].number;
}

static void paint_histogram(const struct sheet *sheet, struct pen *pen, int width, int height)
{
    double first = log2(cell(sheet, 0, SIZE_BELOW)),
           bins = log2(cell(sheet, sheet->rows->len - 1, SIZE_BELOW)) - first + 1, most = 1;
    for (guint row = 0; row < sheet->rows->len; row++)
        most = MAX(most, cell(sheet, row, SIZE_COUNT));
    double pitch = MIN((width - 48) / bins, 80), left = (width - pitch * bins) / 2, bottom = height - 26,
           free_below = 0;
    pen_fill(pen, (struct area){12, bottom, width - 24, 1}, pen->theme->rule, 1);
    for (guint row = 0; row < sheet->rows->len; row++) {
        double x = left + (log2(cell(sheet, row, SIZE_BELOW)) - first) * pitch,
               count = cell(sheet, row, SIZE_COUNT);
        double bar = MAX(round(count / most * (bottom - 26)), 1);
        pen_fill(pen, (struct area){round(x) + 1, bottom - bar, MAX(round(pitch) - 2, 1), bar},
                 palette_colour(pen->theme, CATEGORY_SEND), 1);
        struct text total = text_count((int64_t)count), size = text_size(cell(sheet, row, SIZE_FROM));
        if (pen_measure(pen, total.text, 0) < pitch || count == most)
            pen_write(pen, x + pitch / 2, bottom - bar - 10, total.text, TEXT_CENTRED, pen->theme->text);
        double half = pen_measure(pen, size.text, 0) / 2;
        if (x + pitch / 2 - half > free_below)
            free_below =
                x + pitch / 2 + 6 +
                pen_write(pen, x + pitch / 2, bottom + 13, size.text, TEXT_CENTRED, pen->theme->faint_text) /
                    2;
    }
}

/* The ranks that send or receive, in order, share the cells of a side. */
struct matrix {
    int32_t *ranks, *places; /* each the other's inverse */
    int count, side;
    double *bytes, most;
};

static struct matrix gather_pairs(const struct sheet *sheet, int pixels)
{
    int32_t size = sheet->store->rank_count;
    struct matrix matrix = {.ranks = g_new0(int32_t, size + 1), .places = g_new0(int32_t, size + 1)};
    for (guint row = 0; row < sheet->rows->len; row++)
        matrix.places[(int)cell(sheet, row, PAIR_SENDER) + 1] =
            matrix.places[(int)cell(sheet, row, PAIR_RECEIVER) + 1] = 1;
    for (int32_t rank = -1; rank < size; rank++)
        if (matrix.places[rank + 1]) {
            matrix.places[rank + 1] = matrix.count;
            matrix.ranks[matrix.count++] = rank;
        }
    matrix.count = MAX(matrix.count, 1);
    matrix.side = CLAMP(pixels / 2, 1, matrix.count);
    matrix.bytes = g_new0(double, (size_t)(matrix.side) * matrix.side);
    for (guint row = 0; row < sheet->rows->len; row++) {
        int64_t y =
            (int64_t)matrix.places[(int)cell(sheet, row, PAIR_SENDER) + 1] * matrix.side / matrix.count;
        int64_t x =
            (int64_t)matrix.places[(int)cell(sheet, row, PAIR_RECEIVER) + 1] * matrix.side / matrix.count;
        matrix.bytes[y * matrix.side + x] +=
            MAX(cell(sheet, row, PAIR_BYTES), 1e-6); /* empty messages show too */
        matrix.most = MAX(matrix.most, matrix.bytes[y * matrix.side + x]);
    }
    return matrix;
}

static void paint_scale(struct pen *pen, struct area area, double most)
{
    for (int y = 0; y < (int)area.height; y++)
        pen_fill(pen, (struct area){area.x, area.y + y, area.width, 1}, palette_heat(1 - y / area.height), 1);
    pen_write(pen, area.x + area.width + 6, area.y + 6, text_size(most).text, TEXT_LEFT,
              pen->theme->faint_text);
    pen_write(pen, area.x + area.width + 6, area.y + area.height - 6, "0 B", TEXT_LEFT,
              pen->theme->faint_text);
}

static void paint_heat_map(const struct sheet *sheet, struct pen *pen, int width, int height)
{
    int size = MAX(MIN(width - 190, height - 50), 8);
    struct area map = {round(MAX((width - size) / 2.0, 96)), 40, size, size};
    struct matrix matrix = gather_pairs(sheet, size);
    double pitch = map.width / matrix.side, gap = pitch > 8;
    pen_fill(pen, map, pen->theme->lane, 1);
    for (int y = 0; y < matrix.side; y++)
        for (int x = 0; x < matrix.side; x++)
            if (matrix.bytes[y * matrix.side + x] > 0)
                pen_fill(pen,
                         (struct area){map.x + round(x * pitch), map.y + round(y * pitch),
                                       round((x + 1) * pitch) - round(x * pitch) - gap,
                                       round((y + 1) * pitch) - round(y * pitch) - gap},
                         palette_heat(matrix.bytes[y * matrix.side + x] / matrix.most), 1);
    double widest = pen_measure(pen, text_format("%d", matrix.ranks[matrix.count - 1]).text, 0);
    for (int i = 0; i < matrix.side; i += (int)ceil(MAX(widest + 10, 16) / pitch)) {
        struct text rank =
            text_format("%d", matrix.ranks[((int64_t)i * matrix.count + matrix.side - 1) / matrix.side]);
        pen_write(pen, map.x + (i + 0.5) * pitch, map.y - 9, rank.text, TEXT_CENTRED, pen->theme->faint_text);
        pen_write(pen, map.x - 6, map.y + (i + 0.5) * pitch, rank.text, TEXT_RIGHT, pen->theme->faint_text);
    }
    pen_write(pen, map.x + map.width / 2, 13, "Receiver", TEXT_CENTRED, pen->theme->text);
    pen_write(pen, map.x - widest - 14, map.y + map.height / 2, "Sender", TEXT_RIGHT, pen->theme->text);
    paint_scale(pen, (struct area){map.x + map.width + 12, map.y, 10, map.height}, matrix.most);
    g_free(matrix.ranks);
    g_free(matrix.places);
    g_free(matrix.bytes);
}

void chart_paint(const struct sheet *sheet, cairo_t *cairo, int width, int height, bool dark)
{
    g_auto(Pen) pen = pen_new(cairo, dark);
    pen_fill(&pen, (struct area){0, 0, width, height}, pen.theme->page, 1);
    if (sheet->rows->len == 0)
        pen_write(&pen, width / 2.0, height / 2.0, "No messages", TEXT_CENTRED, pen.theme->faint_text);
    else if (sheet->kind->chart == CHART_HISTOGRAM)
        paint_histogram(sheet, &pen, width, height);
    else
        paint_heat_map(sheet, &pen, width, height);
}
