#include "collect/format/source.h"

#include <stdlib.h>

#include "collect/format/names.h"

struct source *source_open(const char *path, struct format_error *error)
{
    return names_is_journal(path) ? journal_source_open(path, error) : hdf5_source_open(path, error);
}

static void terminate_text(const struct trace_schema *schema, char *rows, size_t count)
{
    for (const struct trace_field *field = schema->fields; field->name; field++)
        for (size_t row = 0; field->type == VALUE_TEXT && row < count; row++)
            rows[row * schema->row_size + field->offset + field->size - 1] = '\0';
}

bool source_read_table(struct source *source, enum trace_table table, void **rows, size_t *count,
                       struct format_error *error)
{
    const struct trace_schema *schema = &trace_schemas[table];
    uint64_t total;
    *rows = NULL;
    *count = 0;
    if (!source->count(source, table, &total, error))
        return false;
    *rows = calloc(total + 1, schema->row_size);
    if (!*rows)
        return format_fail(error, "no memory for the %s of rank %d", schema->name, source->header.rank);
    if (!source->read(source, table, *rows, total, error))
        return false;
    terminate_text(schema, *rows, total);
    *count = total;
    return true;
}

bool source_check_header(struct trace_header *header, const char *path, struct format_error *error)
{
    const int64_t latest = INT64_MAX / 2; /* so that no difference of two times overflows */
    terminate_text(&trace_schemas[TABLE_HEADER], (char *)header, 1);
    if (header->format_version > TRACE_FORMAT_VERSION)
        return format_fail(error, "%s: format version %u is newer than this release reads (%d); upgrade PEAT",
                           path, header->format_version, TRACE_FORMAT_VERSION);
    if (header->format_version == 0 || header->size > TRACE_MAX_RANKS || header->rank < 0 ||
        header->rank >= header->size || header->first_wall < 0 || header->first_wall > latest ||
        header->last_wall < 0 || header->last_wall > latest || header->first_steady < -latest ||
        header->last_steady > latest || header->last_steady <= header->first_steady ||
        header->last_ticks <= header->first_ticks)
        return format_fail(error, "%s: the header is damaged", path);
    return true;
}
