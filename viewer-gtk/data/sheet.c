#include "viewer-gtk/data/sheet.h"

#include <inttypes.h>
#include <string.h>

#include "analyses/support/tool.h"

struct sheet_row {
    struct target target;
    union cell cells[];
};

const struct sheet_kind *sheet_kind_named(const char *name, GError **error)
{
    const struct sheet_kind *lists[] = {pane_kinds, analysis_kinds};
    g_autoptr(GString) known = g_string_new(NULL);
    g_autofree char *word = g_strstrip(g_strdup(name));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const struct sheet_kind *kind = lists[i]; kind->name; kind++) {
            if (g_ascii_strcasecmp(kind->name, word) == 0)
                return kind;
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", kind->name);
        }
    tool_error_set(error, "no table is named \"%s\"; there are %s", text_printable(name).text, known->str);
    return NULL;
}

static struct sheet_row *row_at(const struct sheet *sheet, guint row)
{
    return (struct sheet_row *)(sheet->rows->data + (size_t)row * g_array_get_element_size(sheet->rows));
}

const struct target *sheet_target(const struct sheet *sheet, guint row)
{
    return &row_at(sheet, row)->target;
}

const union cell *sheet_cells(const struct sheet *sheet, guint row)
{
    return row_at(sheet, row)->cells;
}

int sheet_compare(enum cell_type type, union cell a, union cell b)
{
    return type == CELL_TEXT ? strcmp(a.text, b.text) : (a.number > b.number) - (a.number < b.number);
}

/* Ties go by the columns from the left, so that the order never depends on a hash. */
static int compare_rows(gconstpointer first, gconstpointer second, gpointer data)
{
    const struct sheet_kind *kind = data;
    const union cell *a = ((const struct sheet_row *)first)->cells,
                     *b = ((const struct sheet_row *)second)->cells;
    int order = sheet_compare(kind->columns[kind->order].type, a[kind->order], b[kind->order]) *
                (kind->ascending ? 1 : -1);
    for (int i = 0; !order && kind->columns[i].title; i++)
        order = sheet_compare(kind->columns[i].type, a[i], b[i]);
    return order;
}

static void keep_best(struct sheet *sheet)
{
    g_array_sort_with_data(sheet->rows, compare_rows, (gpointer)sheet->kind);
    sheet->cut = sheet->cut || sheet->rows->len > sheet->limit;
    g_array_set_size(sheet->rows, MIN(sheet->rows->len, sheet->limit));
}

void sheet_add(struct sheet *sheet, struct target target, const union cell *cells)
{
    struct sheet_row *row = row_at(sheet, g_array_set_size(sheet->rows, sheet->rows->len + 1)->len - 1);
    row->target = target;
    memcpy(row->cells, cells, sheet->column_count * sizeof *cells);
    if (sheet->cut && compare_rows(row, row_at(sheet, sheet->limit - 1), (gpointer)sheet->kind) > 0)
        g_array_set_size(sheet->rows, sheet->rows->len - 1);
    else if (sheet->rows->len > sheet->limit + sheet->limit / 2)
        keep_best(sheet);
}

struct sheet *sheet_new(const struct sheet_kind *kind, const struct scope *scope, guint limit,
                        GCancellable *cancel)
{
    struct sheet *sheet = g_new(struct sheet, 1);
    *sheet = (struct sheet){.kind = kind, .store = store_ref(scope->loaded->store), .limit = limit};
    while (kind->columns[sheet->column_count].title)
        sheet->column_count++;
    sheet->rows =
        g_array_new(false, false, sizeof(struct sheet_row) + sheet->column_count * sizeof(union cell));
    kind->fill(sheet, scope, cancel);
    keep_best(sheet);
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    g_array_unref(sheet->rows);
    store_unref(sheet->store);
    g_free(sheet);
}

static int64_t whole(double number)
{
    return number > -0x1p63 && number < 0x1p63 ? (int64_t)number : 0;
}

struct text sheet_time_text(double nanoseconds)
{
    struct text text;
    int64_t time = whole(ABS(nanoseconds));
    g_snprintf(text.text, sizeof text.text, "%s%" PRId64 ".%03d\u2009%03d\u2009%03d s",
               nanoseconds < 0 ? "-" : "", time / 1000000000, (int)(time / 1000000 % 1000),
               (int)(time / 1000 % 1000), (int)(time % 1000));
    return text;
}

char *sheet_cell_text(enum cell_type type, union cell cell)
{
    switch (type) {
    case CELL_TEXT:
        return g_strdup(cell.text);
    case CELL_NUMBER:
        return cell.number < 0 ? g_strdup("") : g_strdup_printf("%.0f", cell.number);
    case CELL_COUNT:
        return g_strdup(text_count(whole(cell.number)).text);
    case CELL_TIME:
        return g_strdup(sheet_time_text(cell.number).text);
    case CELL_DURATION:
        return g_strdup(text_duration(cell.number).text);
    case CELL_SIZE:
        return g_strdup(text_size(cell.number).text);
    case CELL_SHARE:
        return g_strdup(text_percent(cell.number).text);
    case CELL_BANDWIDTH:
        return g_strconcat(text_size(cell.number).text, "/s", NULL);
    case CELL_RATIO:
        return g_strdup_printf("%.1f\u00d7", cell.number);
    default:
        return g_strdup_printf("0x%" PRIx64, (uint64_t)whole(cell.number));
    }
}

static void write_cell(FILE *file, enum cell_type type, union cell cell)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (type == CELL_TEXT)
        text_put_csv(file, cell.text);
    else if (type == CELL_ADDRESS)
        fprintf(file, "0x%" PRIx64, (uint64_t)whole(cell.number));
    else
        fputs(g_ascii_formatd(number, sizeof number,
                              type == CELL_SHARE || type == CELL_RATIO ? "%.6g" : "%.0f", cell.number),
              file);
}

void sheet_write_csv(const struct sheet *sheet, FILE *file)
{
    static const char *const units[CELL_ADDRESS + 1] = {
        [CELL_TIME] = "_ns", [CELL_DURATION] = "_ns", [CELL_BANDWIDTH] = "_bytes_per_s"};
    const struct sheet_column *columns = sheet->kind->columns;
    for (int i = 0; i < sheet->column_count; i++) {
        g_autofree char *name = g_strdelimit(g_ascii_strdown(columns[i].title, -1), " ", '_');
        fprintf(file, "%s%s%c", name, units[columns[i].type] ? units[columns[i].type] : "",
                columns[i + 1].title ? ',' : '\n');
    }
    for (guint row = 0; row < sheet->rows->len; row++)
        for (int i = 0; i < sheet->column_count; i++) {
            write_cell(file, columns[i].type, sheet_cells(sheet, row)[i]);
            fputc(columns[i + 1].title ? ',' : '\n', file);
        }
}
