/* Any table as CSV. A column that names a row with a name is followed by that name. */
#include <math.h>

#include "analyses/support/text.h"
#include "pmat/convert/convert.h"
#include "pmat/convert/labels.h"
#include "pmat/convert/sink.h"

struct csv {
    const struct selection *selection;
    const struct matched_schema *schema;
    GPtrArray *labels[MATCHED_TABLES_COUNT + 1];
    GString *field;
    struct sink *sink;
    size_t next_rank; /* a row of /ranks has no column that says which it is */
};

static void put_field(struct csv *csv, const struct matched_column *column, const void *row)
{
    const void *field = matched_field(column, row);
    if (column->type == VALUE_TEXT) {
        text_append_csv(g_string_truncate(csv->field, 0), *(const char *const *)field);
        sink_text(csv->sink, csv->field->str);
    } else if (column->type == VALUE_REAL) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        if (!isnan(*(const double *)field))
            sink_text(csv->sink, g_ascii_dtostr(text, sizeof text, *(const double *)field));
    } else {
        int64_t value = matched_integer(column, row);
        sink_integer(csv->sink, value);
        if (csv->labels[column->target]) {
            const GString *label = label_of(csv->labels[column->target], value);
            sink_text(csv->sink, ",");
            sink_bytes(csv->sink, label->str, label->len);
        }
    }
}

static bool lists_ranks(const struct csv *csv)
{
    return csv->schema == &matched_schemas[MATCHED_RANK];
}

static bool put_rows(void *context, void *rows, size_t count, GError **error)
{
    struct csv *csv = context;
    const struct matched_schema *schema = csv->schema;
    for (const char *row = rows; count--; row += schema->row_size) {
        if (lists_ranks(csv)) {
            size_t rank = csv->next_rank++;
            if (!csv->selection->ranks[rank])
                continue;
            sink_integer(csv->sink, (int64_t)rank);
            sink_text(csv->sink, ",");
        }
        for (size_t i = 0; i < schema->column_count; i++) {
            put_field(csv, &schema->columns[i], row);
            sink_bytes(csv->sink, i + 1 < schema->column_count ? "," : "\n", 1);
        }
    }
    return sink_check(csv->sink, error);
}

static bool put_header(struct csv *csv, GError **error)
{
    g_autoptr(GString) header = g_string_new(lists_ranks(csv) ? "rank," : "");
    for (size_t i = 0; i < csv->schema->column_count; i++) {
        const struct matched_column *column = &csv->schema->columns[i];
        g_string_append_printf(header, "%s,", column->name);
        if (column->target == MATCHED_TABLES_COUNT || !table_has_labels(column->target))
            continue;
        g_string_append_printf(header, "%s_name,", column->name);
        GPtrArray **labels = &csv->labels[column->target];
        if (!*labels &&
            !(*labels = labels_new(csv->selection->reader, column->target, text_append_csv, error)))
            return false;
    }
    header->str[header->len - 1] = '\n';
    sink_text(csv->sink, header->str);
    return true;
}

bool convert_to_csv(const struct selection *selection, enum matched_table table, const char *path,
                    GError **error)
{
    g_autoptr(GString) field = g_string_new(NULL);
    struct csv csv = {selection, &matched_schemas[table], .field = field, .sink = sink_open(path, error)};
    if (!csv.sink)
        return false;
    bool good = put_header(&csv, error) &&
                selection_scan(selection, table, MATCHED_ALL_COLUMNS, put_rows, &csv, error);
    for (size_t i = 0; i < MATCHED_TABLES_COUNT; i++)
        g_clear_pointer(&csv.labels[i], g_ptr_array_unref);
    return sink_close(csv.sink, good, error);
}
