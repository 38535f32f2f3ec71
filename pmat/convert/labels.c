#include "pmat/convert/labels.h"

#include "analyses/support/text.h"

bool table_has_labels(enum matched_table table)
{
    return matched_schemas[table].columns[0].type == VALUE_TEXT;
}

static void free_label(gpointer label)
{
    g_string_free(label, true);
}

static void add_label(GPtrArray *labels, label_quoter quote, const char *text)
{
    GString *label = g_string_new(NULL);
    quote(label, text);
    g_ptr_array_add(labels, label);
}

GPtrArray *labels_new(struct matched_reader *reader, enum matched_table table, label_quoter quote,
                      GError **error)
{
    const struct matched_schema *schema = &matched_schemas[table];
    const char *row = table_read(reader, table, error);
    if (!row)
        return NULL;
    GPtrArray *labels = g_ptr_array_new_with_free_func(free_label);
    add_label(labels, quote, "");
    for (size_t i = 0; i < reader->counts[table]; i++, row += schema->row_size) {
        if (table == MATCHED_SITE) {
            const struct matched_site *site = (const struct matched_site *)row;
            bool known = *site->symbol || *site->file || *site->module;
            struct text place = text_place(site->symbol, site->file, site->line, site->module, site->address);
            add_label(labels, quote, known ? place.text : "");
        } else {
            add_label(labels, quote, *(const char *const *)matched_field(schema->columns, row));
        }
    }
    return labels;
}
