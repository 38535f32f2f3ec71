/* A smaller matched file: the chosen rows of the tables that grow with the run, and all of the others. */
#include <string.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "collect/format/matched_writer.h"
#include "pmat/convert/convert.h"
#include "pmat/convert/files.h"

struct extract {
    const struct selection *selection;
    struct matched_writer *writer;
    struct matched_rank *ranks; /* as they will be written */
    enum matched_table table;
    size_t count;
    GByteArray *rows; /* of a table with text, whose columns' widths depend on all of them */
};

/* Findings name an event as their example, but are about the whole run. */
static bool is_cut(enum matched_table table)
{
    return table_is_timed(table) && table != MATCHED_SPAN && table != MATCHED_UNFINISHED &&
           table != MATCHED_LEAST_BANDWIDTH && table != MATCHED_MOST_IMBALANCE && table != MATCHED_FINDING;
}

/* Their shape follows the events, and gtv builds them again for a file that lacks them. */
static bool is_for_viewer(enum matched_table table)
{
#define IS_THIS_TABLE(ID, ...) || table == MATCHED_##ID
    return table == MATCHED_TABLES_COUNT VIEW_TABLES(IS_THIS_TABLE);
}

static bool has_text(const struct matched_schema *schema)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (schema->columns[i].type == VALUE_TEXT)
            return true;
    return false;
}

static bool count_rows(void *context, void *rows, size_t count, GError **error)
{
    struct extract *extract = context;
    extract->count += count;
    for (size_t i = 0;
         i < count && (extract->table == MATCHED_MESSAGE || extract->table == MATCHED_COLLECTIVE); i++) {
        bool sent = extract->table == MATCHED_MESSAGE;
        int32_t rank =
            sent ? ((struct matched_message *)rows)[i].sender : ((struct matched_collective *)rows)[i].rank;
        if (rank < 0)
            return tool_fail(error, "%s: the file is damaged: a row of /%s has no rank",
                             extract->selection->reader->path, matched_schemas[extract->table].name);
        ++*(sent ? &extract->ranks[rank].message_count : &extract->ranks[rank].collective_count);
    }
    return true;
}

static bool copy_rows(void *context, void *rows, size_t count, GError **error G_GNUC_UNUSED)
{
    struct extract *extract = context;
    const struct matched_schema *schema = &matched_schemas[extract->table];
    for (const struct matched_column *column = schema->columns;
         column < schema->columns + schema->column_count; column++) {
        for (size_t i = 0; column->target == MATCHED_EVENT && i < count; i++) {
            int64_t *event = (int64_t *)((char *)rows + i * schema->row_size + column->offset);
            *event = selection_event(extract->selection, *event);
        }
    }
    if (extract->rows)
        g_byte_array_append(extract->rows, rows, (guint)(count * schema->row_size));
    else
        matched_append(extract->writer, rows, count);
    return true;
}

static bool scan(struct extract *extract, uint32_t columns, row_visitor visit, GError **error)
{
    return is_cut(extract->table)
               ? selection_scan(extract->selection, extract->table, columns, visit, extract, error)
               : table_scan(extract->selection->reader, extract->table, columns, visit, extract, error);
}

static bool copy_table(struct extract *extract, enum matched_table table, GError **error)
{
    const struct matched_schema *schema = &matched_schemas[table];
    g_autoptr(GByteArray) rows = has_text(schema) ? g_byte_array_new() : NULL;
    extract->table = table;
    extract->rows = rows;
    extract->count = 0;
    if (rows) {
        if (!scan(extract, MATCHED_ALL_COLUMNS, copy_rows, error))
            return false;
        matched_write(extract->writer, table, rows->data, rows->len / schema->row_size);
        return true;
    }
    uint32_t owner = table == MATCHED_MESSAGE      ? MATCHED_COLUMN(MESSAGE, message, sender)
                     : table == MATCHED_COLLECTIVE ? MATCHED_COLUMN(COLLECTIVE, collective, rank)
                                                   : 0;
    if (!scan(extract, owner, count_rows, error))
        return false;
    bool analysed = extract->selection->reader->counts[MATCHED_WAIT_STATE] > 0;
    matched_begin(extract->writer, table, extract->count, analysed);
    if (!scan(extract, MATCHED_ALL_COLUMNS, copy_rows, error))
        return false;
    matched_end(extract->writer);
    return true;
}

static void write_ranks(struct extract *extract)
{
    const struct selection *selection = extract->selection;
    int64_t messages = 0, collectives = 0;
    for (size_t i = 0; i < selection->reader->counts[MATCHED_RANK]; i++) {
        struct matched_rank *rank = &extract->ranks[i];
        int64_t end = selection_events_before(selection, rank->first_event + rank->event_count);
        rank->first_event = selection_events_before(selection, rank->first_event);
        rank->event_count = end - rank->first_event;
        rank->first_message = messages;
        rank->first_collective = collectives;
        messages += rank->message_count;
        collectives += rank->collective_count;
    }
    matched_write(extract->writer, MATCHED_RANK, extract->ranks, selection->reader->counts[MATCHED_RANK]);
}

static void write_summary(struct extract *extract)
{
    const struct selection *selection = extract->selection;
    struct matched_summary summary = selection->reader->summary;
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(int32_t));
    for (int32_t rank = 0; rank < (int32_t)selection->reader->counts[MATCHED_RANK]; rank++)
        if (selection->ranks[rank])
            g_array_append_val(ranks, rank);
    g_autofree char *kept =
        g_strdup_printf("%s%s%s, from %s to %s", summary.extract, *summary.extract ? "; then " : "",
                        text_named_ranks((int32_t *)ranks->data, ranks->len).text,
                        text_duration((double)MAX(selection->from, 0)).text,
                        text_duration((double)MIN(selection->to, summary.end_time)).text);
    summary.extract = kept;
    matched_write_summary(extract->writer, &summary);
}

static bool write_tables(struct extract *extract, GError **error)
{
    for (size_t i = 0; i < extract->selection->reader->counts[MATCHED_RANK]; i++)
        extract->ranks[i].message_count = extract->ranks[i].collective_count = 0;
    for (int table = 0; table < MATCHED_TABLES_COUNT; table++)
        if (table != MATCHED_RANK && !is_for_viewer(table) && !copy_table(extract, table, error))
            return false;
    write_ranks(extract);
    write_summary(extract);
    return true;
}

/* An extract has the name of a whole run's file, so that the tools find it. It must not replace one. */
static bool may_replace(const char *path, GError **error)
{
    struct format_error cause;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    struct matched_reader *earlier = matched_reader_open(path, &cause);
    bool is_extract = earlier && *earlier->summary.extract;
    g_clear_pointer(&earlier, matched_reader_close);
    return is_extract || tool_fail(error, "%s: this file exists and is no extract; choose another -o", path);
}

bool convert_to_extract(const struct selection *selection, const char *path, GError **error)
{
    const struct matched_reader *reader = selection->reader;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(Staging) staging = may_replace(path, error) ? staging_new(folder, error) : NULL;
    if (!staging)
        return false;
    g_autofree char *temporary = g_build_filename(staging, "extract", NULL);
    g_autofree struct matched_rank *ranks =
        g_memdup2(reader->ranks, reader->counts[MATCHED_RANK] * sizeof *ranks);
    struct extract extract = {selection, matched_writer_open(temporary, path, NULL, true), .ranks = ranks};
    struct format_error cause;
    bool copied = write_tables(&extract, error), closed = matched_writer_close(extract.writer, &cause);
    return copied && (closed || tool_fail_format(error, &cause)) && file_rename(temporary, path, error);
}
