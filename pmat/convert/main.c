/* tconv: converts between PEAT's traces and those of other tools. */
#include <string.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "pmat/convert/convert.h"

#define DEFAULT_OUTPUT "depends on the mode"

static struct {
    gboolean from_otf2, to_otf2, to_perfetto, extract;
    char *table, *file;
    struct choices choices;
    const char *output; /* NULL unless it was given */
} asked;

/* Its value is optional, so what follows the option may be FILE instead. */
static gboolean take_count(const char *option, const char *text, gpointer data G_GNUC_UNUSED, GError **error)
{
    gint64 count = 1;
    if (text && !g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &count, NULL)) {
        if (asked.file || !g_file_test(text, G_FILE_TEST_EXISTS))
            return tool_fail(error, "%s: '%s' is neither a number of ranks nor a file", option, text);
        asked.file = (char *)g_intern_string(text);
    }
    *(strcmp(option, "--fastest") == 0 ? &asked.choices.fastest : &asked.choices.slowest) = (int)count;
    return true;
}

static const GOptionEntry entries[] = {
    {"from-otf2", 0, 0, G_OPTION_ARG_NONE, &asked.from_otf2,
     "Turn FILE, an OTF2 trace, into DIR/MASK.RANK.h5 (DIR: .)", NULL},
    {"to-otf2", 0, 0, G_OPTION_ARG_NONE, &asked.to_otf2, "Write DIR/traces.otf2 (DIR: otf2)", NULL},
    {"to-perfetto", 0, 0, G_OPTION_ARG_NONE, &asked.to_perfetto, "Write DIR/MASK.json (DIR: .)", NULL},
    {"to-csv", 0, 0, G_OPTION_ARG_STRING, &asked.table, "Print a table, or with -o write DIR/MASK.TABLE.csv",
     "TABLE"},
    {"extract", 0, 0, G_OPTION_ARG_NONE, &asked.extract, "Write a small DIR/MASK.trace.h5 (DIR: extract)",
     NULL},
    {"ranks", 'r', 0, G_OPTION_ARG_STRING, &asked.choices.ranks, "Keep these ranks, such as 0,4-7", "LIST"},
    {"fastest", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, take_count,
     "Keep the N ranks with the least useful time (default: 1)", "N"},
    {"slowest", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, take_count,
     "Keep the N ranks with the most useful time (default: 1)", "N"},
    {"from", 0, 0, G_OPTION_ARG_STRING, &asked.choices.from, "Keep a window from this time on, such as 1.5s",
     "TIME"},
    {"to", 0, 0, G_OPTION_ARG_STRING, &asked.choices.to, "Keep a window up to this time", "TIME"},
    {0}};

static const struct tool tconv = {
    "tconv",
    "[FILE]",
    "Converts a trace from or to another format, or cuts out a part of it.\n\n"
    "Give one mode. FILE is a matched file, except with --from-otf2. The choice of ranks and times applies "
    "to\n"
    "--to-perfetto, --to-csv and --extract. For these, -o may also name a .json, .csv or .h5 file,\n"
    "and -o - sends text to standard output.",
    DEFAULT_OUTPUT,
    entries,
    false};

static bool find_table(const char *typed, enum matched_table *table, GError **error)
{
    g_autofree char *name = g_strdelimit(g_strstrip(g_strdup(typed)), "-", '_');
    g_autoptr(GString) known = g_string_new(NULL);
    for (*table = 0; *table < MATCHED_TABLES_COUNT; ++*table) {
        if (g_ascii_strcasecmp(name + (*name == '/'), matched_schemas[*table].name) == 0)
            return true;
        g_string_append_printf(known, " %s", matched_schemas[*table].name);
    }
    return tool_fail(error, "--to-csv: there is no table '%s'; the tables are:%s", typed, known->str);
}

static bool output_is_named(const char *extension)
{
    g_autofree char *lower = g_ascii_strdown(asked.output ? asked.output : "", -1);
    return g_str_has_suffix(lower, extension) && !g_file_test(asked.output, G_FILE_TEST_IS_DIR);
}

static bool say_written(const char *path, const char *advice, GError **error)
{
    g_autofree char *printable = text_printable_copy(path);
    printf("wrote %s%s\n", printable, advice);
    return tool_flush(stdout, error);
}

/* The input's mask and the suffix in the output folder, unless -o names a file of that kind. */
static char *output_path(const char *input, const char *folder, const char *suffix)
{
    if (output_is_named(strrchr(suffix, '.')))
        return g_strdup(asked.output);
    g_autofree char *mask = g_path_get_basename(input);
    if (g_str_has_suffix(mask, MATCHED_SUFFIX))
        mask[strlen(mask) - strlen(MATCHED_SUFFIX)] = '\0';
    g_autofree char *name = g_strconcat(mask, suffix, NULL);
    return g_build_filename(asked.output ? asked.output : folder, name, NULL);
}

static bool export_selection(struct matched_reader *reader, GError **error)
{
    enum matched_table table = MATCHED_EVENT;
    if (asked.table && !find_table(asked.table, &table, error))
        return false;
    g_autoptr(Selection) selection = selection_new(reader, &asked.choices, error);
    if (!selection)
        return false;
    bool printed = asked.output ? g_str_equal(asked.output, "-") : asked.table != NULL;
    g_autofree char *suffix = asked.table ? g_strconcat(".", matched_schemas[table].name, ".csv", NULL)
                                          : g_strdup(asked.extract ? MATCHED_SUFFIX : ".json");
    g_autofree char *path =
        printed ? NULL : output_path(reader->path, asked.extract ? "extract" : ".", suffix);
    bool good = asked.table     ? convert_to_csv(selection, table, path, error)
                : asked.extract ? convert_to_extract(selection, path, error)
                                : convert_to_perfetto(selection, path, error);
    return good && (printed || say_written(path, "", error));
}

#ifdef PEAT_OTF2
static bool export_otf2(struct matched_reader *reader, GString *notes, GError **error)
{
    const char *folder = asked.output ? asked.output : "otf2";
    g_autofree char *anchor = g_build_filename(folder, OTF2_ARCHIVE_NAME ".otf2", NULL);
    return convert_to_otf2(reader, folder, notes, error) && say_written(anchor, "", error);
}

/* People also name the folder of an experiment, which has one anchor file. */
static char *find_anchor(const char *given, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(given, 0, NULL);
    g_autofree char *anchor = NULL;
    int count = 0;
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_suffix(name, ".otf2") && count++ == 0)
            anchor = g_build_filename(given, name, NULL);
    if (count == 1)
        return g_steal_pointer(&anchor);
    if (g_file_test(given, G_FILE_TEST_IS_REGULAR))
        return g_strdup(given);
    tool_error_set(error, "%s: %s; name the trace's anchor file, such as traces.otf2", given,
                   !folder ? "there is no such file"
                   : count ? "it has several traces"
                           : "it has no OTF2 trace");
    return NULL;
}

static bool import_otf2(const struct tool_options *options, GString *notes, GError **error)
{
    const char *folder = asked.output ? asked.output : ".";
    g_autofree char *anchor =
        find_anchor(options->arguments[0] ? options->arguments[0] : options->input, error);
    if (!anchor || !convert_from_otf2(anchor, folder, options->mask, notes, error))
        return false;
    g_autofree char *stem = g_build_filename(folder, options->mask, NULL);
    return say_written(stem, ".RANK.h5; run mat or pmat on them", error);
}
#else
static bool import_otf2(const void *input G_GNUC_UNUSED, GString *notes G_GNUC_UNUSED, GError **error)
{
    return tool_fail(error, "this tconv was built without the OTF2 library");
}
#define export_otf2 import_otf2
#endif

static bool check_request(const struct tool_options *options, GError **error)
{
    const struct choices *choices = &asked.choices;
    if (asked.from_otf2 + asked.to_otf2 + asked.to_perfetto + asked.extract + !!asked.table != 1)
        return tool_fail(error, "give one of --from-otf2, --to-otf2, --to-perfetto, --to-csv TABLE and "
                                "--extract; see tconv --help");
    if (options->arguments[0] && options->arguments[1])
        return tool_fail(error, "unexpected argument '%s'; name the output with -o", options->arguments[1]);
    if ((asked.from_otf2 || asked.to_otf2) &&
        (choices->ranks || choices->from || choices->to || choices->fastest || choices->slowest))
        return tool_fail(error, "OTF2 is converted whole; --extract cuts a matched file to ranks and times");
    if (g_strcmp0(asked.output, "-") == 0 && !asked.table && !asked.to_perfetto)
        return tool_fail(error, "-o -: only --to-csv and --to-perfetto write to standard output");
    if (asked.to_otf2 && output_is_named(".otf2"))
        return tool_fail(error, "-o %s: name a folder; the archive in it is " OTF2_ARCHIVE_NAME ".otf2",
                         asked.output);
    return true;
}

static bool convert(const struct tool_options *options, GString *notes, GError **error)
{
    if (asked.from_otf2)
        return import_otf2(options, notes, error);
    g_autofree char *path = tool_find_matched(options, error);
    struct format_error cause;
    struct matched_reader *reader = path ? matched_reader_open(path, &cause) : NULL;
    if (!reader)
        return path && tool_fail_format(error, &cause);
    bool good = asked.to_otf2 ? export_otf2(reader, notes, error) : export_selection(reader, error);
    matched_reader_close(reader);
    return good;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) notes = g_string_new(NULL);
    struct tool_options options;
    if (!tool_parse(&tconv, argc, argv, &options, &error))
        return tool_complain(error);
    if (options.answered)
        return 0;
    char *files[] = {asked.file, options.arguments[0], NULL};
    if (asked.file)
        options.arguments = files;
    asked.output = strcmp(options.output, DEFAULT_OUTPUT) == 0 ? NULL : options.output;
    if (!check_request(&options, &error) || !convert(&options, notes, &error))
        return tool_complain(error);
    tool_note(notes->str);
    return 0;
}
