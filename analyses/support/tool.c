#include "analyses/support/tool.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "analyses/support/text.h"
#include "collect/format/matched.h"
#include "collect/format/names.h"

G_DEFINE_QUARK(peat_tool_error, tool_error)

void tool_error_set(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(TOOL_ERROR, 0, format, arguments));
    va_end(arguments);
}

void tool_note(const char *lines)
{
    g_auto(GStrv) split = g_strsplit(lines ? lines : "", "\n", -1);
    for (char **line = split; *line; line++) {
        g_autofree char *printable = text_printable_copy(*line);
        if (*printable)
            fprintf(stderr, "%s: %s\n", g_get_prgname() ? g_get_prgname() : "peat", printable);
    }
}

int tool_complain(const GError *error)
{
    tool_note(error ? error->message : "failed");
    return 1;
}

bool tool_flush(FILE *file, GError **error)
{
    return (fflush(file) == 0 && !ferror(file)) ||
           tool_fail(error, "cannot write the output: %s", g_strerror(errno));
}

static const char *keep(char *text)
{
    const char *kept = g_intern_string(text);
    g_free(text);
    return kept;
}

/* The mask, also when the shell has completed it to a dot or to the name of a rank's file. */
static const char *mask_of(char *name)
{
    int rank;
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        g_autofree char *stem = g_strndup(name, (size_t)(dot - name));
        if (*stem && (!dot[1] || names_parse(name, stem, &rank)))
            return g_intern_string(stem);
    }
    return g_intern_string(name);
}

int tool_open_unnamed(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "peat-spill-XXXXXX", NULL);
    int file = g_mkstemp(path);
    if (file >= 0)
        g_unlink(path);
    return file;
}

void tool_split_input(const char *given, const char *folder, struct tool_options *options)
{
    options->input = g_intern_string(folder && *folder ? folder : ".");
    options->mask = g_intern_string(DEFAULT_MASK);
    if (!given || !*given)
        return;
    bool alone = g_path_is_absolute(given) || strcmp(options->input, ".") == 0;
    g_autofree char *path = alone ? g_strdup(given) : g_build_filename(options->input, given, NULL);
    g_autofree char *name = g_path_get_basename(path);
    if (G_IS_DIR_SEPARATOR(path[strlen(path) - 1]) || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
        options->input = g_intern_string(path);
        return;
    }
    options->input = keep(g_path_get_dirname(path));
    options->mask = mask_of(name);
}

/* What is left of the command line once the options are gone. */
static char **keep_arguments(char **words)
{
    static GPtrArray *kept;
    if (!kept)
        kept = g_ptr_array_new();
    size_t count = 0;
    bool separated = false;
    char **arguments = g_new0(char *, g_strv_length(words) + 1);
    for (char **word = words + (*words != NULL); *word; word++) {
        if (!separated && strcmp(*word, "--") == 0)
            separated = true;
        else
            arguments[count++] = (char *)g_intern_string(*word);
    }
    g_ptr_array_add(kept, arguments);
    return arguments;
}

static void answer(const struct tool *tool, GOptionContext *context, bool help)
{
    g_autofree char *text = help ? g_option_context_get_help(context, TRUE, NULL)
                                 : g_strdup_printf("%s (PEAT) " PEAT_VERSION "\n", tool->name);
    if (!tool->silent)
        fputs(text, stdout);
}

bool tool_refuse_arguments(char *const *arguments, GError **error)
{
    return !*arguments ||
           tool_fail(error,
                     "unexpected argument '%s'; name the trace with -i MASK, and its folder with -w DIR",
                     *arguments);
}

bool tool_parse(const struct tool *tool, int argc, char **argv, struct tool_options *options, GError **error)
{
    g_autofree char *mask = NULL, *input = NULL, *output = NULL;
    g_autofree char *about_output =
        g_strdup_printf("Where to write (default: %s)", tool->output ? tool->output : "");
    gboolean help = FALSE, version = FALSE;
    const GOptionEntry first[] = {
        {"input", 'i', 0, G_OPTION_ARG_FILENAME, &mask, "The name of the trace (default: " DEFAULT_MASK ")",
         "MASK"},
        {"work-dir", 'w', 0, G_OPTION_ARG_FILENAME, &input, "The folder that holds it (default: .)", "DIR"},
        {tool->output ? "output" : NULL, 'o', 0, G_OPTION_ARG_FILENAME, &output, about_output, "DIR"},
        {0}};
    const GOptionEntry last[] = {{"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL},
                                 {"version", 0, 0, G_OPTION_ARG_NONE, &version, "Show the version", NULL},
                                 {0}};
    setlocale(LC_CTYPE, ""); /* for GLib's conversion of arguments; numbers keep their point */
    g_set_prgname(tool->name);
    g_autoptr(GOptionContext) context = g_option_context_new(tool->parameters);
    g_option_context_set_summary(context, tool->summary);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, first, NULL);
    if (tool->entries)
        g_option_context_add_main_entries(context, tool->entries, NULL);
    g_option_context_add_main_entries(context, last, NULL);

    g_auto(GStrv) words = g_new0(char *, (size_t)argc + 1);
    for (int i = 0; i < argc; i++)
        words[i] = g_strdup(argv[i]);
    g_autoptr(GError) cause = NULL;
    *options = (struct tool_options){0};
    if (!g_option_context_parse_strv(context, &words, &cause))
        return tool_fail(error, "%s; see %s --help", cause->message, tool->name);
    tool_split_input(mask, input, options);
    options->output = g_intern_string(output && *output ? output : tool->output);
    options->arguments = keep_arguments(words);
    options->answered = help || version;
    if (options->answered)
        answer(tool, context, help);
    return options->answered || tool->parameters || tool_refuse_arguments(options->arguments, error);
}

static char *find_in_folder(const char *folder, const char *mask, GError **error)
{
    g_autofree char *name = g_strconcat(mask, MATCHED_SUFFIX, NULL);
    const char *const places[][2] = {{"", name}, {"out", name}, {"", mask}, {"out", mask}};
    for (size_t i = 0; i < (g_str_has_suffix(mask, ".h5") ? G_N_ELEMENTS(places) : 2); i++) {
        g_autofree char *path = g_build_filename(folder, places[i][0], places[i][1], NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    tool_error_set(error, "there is no %s in %s or its out/; run mat or pmat to make it, or give its path",
                   g_str_has_suffix(mask, ".h5") ? mask : name, folder);
    return NULL;
}

char *tool_find_matched(const struct tool_options *options, GError **error)
{
    const char *given = options->arguments ? options->arguments[0] : NULL;
    if (!given)
        return find_in_folder(options->input, options->mask, error);
    if (g_file_test(given, G_FILE_TEST_IS_DIR))
        return find_in_folder(given, options->mask, error);
    if (g_file_test(given, G_FILE_TEST_EXISTS))
        return g_strdup(given);
    struct tool_options split;
    tool_split_input(given, options->input, &split);
    return find_in_folder(split.input, split.mask, error);
}
