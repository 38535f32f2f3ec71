#include "analyses/report/digest.h"

#include <math.h>

#include "analyses/support/tool.h"

#define PIECE_ROWS 16384
#define MAX_FRAMES 16 /* also ends a damaged file's loop of callers */

const void *digest_table(struct digest *digest, enum matched_table table, size_t *count)
{
    const void *rows = digest->failed ? NULL : matched_read_table(digest->reader, table, &digest->cause);
    digest->failed = !rows;
    *count = rows ? digest->reader->counts[table] : 0;
    return rows;
}

void digest_each(struct digest *digest, enum matched_table table, digest_visitor *visit, void *context)
{
    size_t total = digest->reader->counts[table], size = matched_schemas[table].row_size;
    g_autofree char *rows = g_malloc(MIN(total, PIECE_ROWS) * size);
    for (size_t first = 0; first < total && !digest->failed; first += PIECE_ROWS) {
        size_t count = MIN(total - first, PIECE_ROWS);
        digest->failed =
            !matched_read(digest->reader, table, MATCHED_ALL_COLUMNS, first, count, rows, &digest->cause);
        for (size_t i = 0; i < count && !digest->failed; i++)
            visit(rows + i * size, context);
    }
}

json_t *digest_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *digest_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *digest_share(const struct digest *digest, int64_t time)
{
    return digest->wall_time > 0 ? digest_real((double)time / (double)digest->wall_time) : json_null();
}

json_t *digest_ranks(GArray *ranks)
{
    json_t *list = json_array();
    if (ranks)
        g_array_sort(ranks, compare_int32);
    for (size_t i = 0; ranks && i < ranks->len; i++)
        if (i == 0 || g_array_index(ranks, int32_t, i) != g_array_index(ranks, int32_t, i - 1))
            json_array_append_new(list, json_integer(g_array_index(ranks, int32_t, i)));
    return list;
}

/* Each table of named things begins with the name. */
json_t *digest_name(struct digest *digest, enum matched_table table, int64_t row)
{
    size_t count;
    const char *rows = digest_table(digest, table, &count);
    if ((uint64_t)row >= count)
        return json_null();
    return digest_text(*(const char *const *)(rows + (size_t)row * matched_schemas[table].row_size));
}

static json_t *describe_frame(const struct matched_site *site)
{
    return json_pack("{so so si so sI}", "symbol", digest_text(site->symbol), "file", digest_text(site->file),
                     "line", site->line, "module", digest_text(site->module), "address",
                     (json_int_t)site->address);
}

json_t *digest_site(struct digest *digest, int64_t site)
{
    size_t count;
    const struct matched_site *sites = digest_table(digest, MATCHED_SITE, &count);
    if ((uint64_t)site >= count)
        return json_null();
    json_t *result = describe_frame(&sites[site]), *callers = json_array();
    for (int32_t frame = sites[site].caller; frame >= 0 && json_array_size(callers) < MAX_FRAMES;
         frame = sites[frame].caller)
        json_array_append_new(callers, describe_frame(&sites[frame]));
    json_object_update_new(result, json_pack("{so sI so}", "function",
                                             digest_name(digest, MATCHED_FUNCTION, sites[site].function),
                                             "row", (json_int_t)site, "callers", callers));
    return result;
}

static json_t *describe_field(struct digest *digest, const struct matched_column *column, const void *row)
{
    if (column->type == VALUE_TEXT)
        return digest_text(*(const char *const *)matched_field(column, row));
    if (column->type == VALUE_REAL)
        return digest_real(*(const double *)matched_field(column, row));
    int64_t value = matched_integer(column, row);
    if (column->target == MATCHED_SITE)
        return digest_site(digest, value);
    if (column->target == MATCHED_FUNCTION || column->target == MATCHED_NODE)
        return digest_name(digest, column->target, value);
    return column->target != MATCHED_TABLES_COUNT && value < 0 ? json_null() : json_integer(value);
}

json_t *digest_row(struct digest *digest, const struct matched_schema *schema, const void *row)
{
    json_t *result = json_object();
    for (size_t i = 0; i < schema->column_count; i++)
        json_object_set_new(result, schema->columns[i].name,
                            describe_field(digest, &schema->columns[i], row));
    return result;
}
