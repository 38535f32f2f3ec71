#include "tests/synth/script.h"

#include <glib.h>

#include "collect/format/builder.h"

#define RECORD_VALUES 11

struct script {
    char *path;
    struct rank_builder *builder;
};

static bool set_field(const struct trace_schema *schema, char *row, const char *assignment)
{
    for (const struct trace_field *field = schema->fields; field->name; field++) {
        size_t length = strlen(field->name);
        if (strncmp(assignment, field->name, length) != 0 || assignment[length] != '=')
            continue;
        g_autofree char *text = g_strcompress(assignment + length + 1);
        uint64_t value = GUINT64_TO_LE(g_ascii_strtoull(text, NULL, 10));
        if (field->type == VALUE_TEXT)
            g_strlcpy(row + field->offset, text, field->size);
        else
            memcpy(row + field->offset, &value, field->size);
        return true;
    }
    return false;
}

static bool add_row(struct script *script, char **words, struct format_error *error)
{
    int table = 0;
    while (table < TABLE_COUNT && strcmp(trace_schemas[table].name, words[0]) != 0)
        table++;
    if (table == TABLE_COUNT)
        return format_fail(error, "the script names no table: %s", words[0]);
    g_autofree void *row = g_malloc0(trace_schemas[table].row_size);
    for (char **word = words + 1; *word; word++)
        if (!set_field(&trace_schemas[table], row, *word))
            return format_fail(error, "the script names no field of %s: %s", words[0], *word);
    if (table == TABLE_HEADER)
        return rank_builder_finish(g_steal_pointer(&script->builder), row, error);
    rank_builder_define(script->builder, table, row);
    return true;
}

static bool add_record(struct script *script, char **words, struct format_error *error)
{
    if (g_strv_length(words) != 1 + RECORD_VALUES)
        return format_fail(error, "a record of the script needs %d values", RECORD_VALUES);
    uint64_t values[RECORD_VALUES];
    for (int i = 0; i < RECORD_VALUES; i++)
        values[i] = g_ascii_strtoull(words[1 + i], NULL, 10);
    struct trace_signature signature = {(int64_t)values[3],  (uint32_t)values[4], (uint32_t)values[5],
                                        (int32_t)values[6],  (int32_t)values[7],  (uint32_t)values[8],
                                        (uint16_t)values[9], (uint16_t)values[10]};
    (strcmp(words[0], "part") == 0 ? rank_builder_part : rank_builder_event)(
        script->builder, (uint32_t)values[0], &signature, values[1], values[2]);
    return true;
}

static bool run_line(struct script *script, char **words, struct format_error *error)
{
    if (!words[0])
        return true;
    if (!script->builder) {
        if (strcmp(words[0], "file") != 0 || !words[1])
            return format_fail(error, "the script must name a file before '%s'", words[0]);
        g_free(script->path);
        script->path = g_strdup(words[1]);
        script->builder = rank_builder_new(script->path);
        return script->builder || format_fail(error, "%s: no memory to write it", script->path);
    }
    bool is_record = strcmp(words[0], "event") == 0 || strcmp(words[0], "part") == 0;
    return (is_record ? add_record : add_row)(script, words, error);
}

bool script_run(FILE *input, struct format_error *error)
{
    struct script script = {0};
    char line[8192];
    bool good = true;
    while (good && fgets(line, sizeof line, input)) {
        line[strcspn(line, "\n")] = '\0';
        g_auto(GStrv) words = g_strsplit(line, "\t", -1);
        good = run_line(&script, words, error);
    }
    if (good && script.builder)
        good = format_fail(error, "%s: the script gives it no header", script.path);
    rank_builder_free(script.builder);
    g_free(script.path);
    return good;
}
