#include <limits.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "viewer-gtk/draw/export.h"
#include "viewer-gtk/ui/window.h"

#define LEAST_PIXELS 200

/* Options are taken as text, so that a sign or a unit gets a message and -1 cannot be typed. */
static bool parse_number(const char *flag, const char *text, int least, int most, int *value, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text ? text : ""));
    gint64 number;
    if (text && !g_ascii_string_to_signed(word, 10, least, most, &number, NULL))
        return tool_fail(error, "%s: \"%s\" is not a whole number from %d to %d", flag,
                         text_printable(text).text, least, most);
    *value = text ? (int)number : *value;
    return true;
}

int main(int argc, char **argv)
{
#ifdef M_ARENA_MAX
    /* Otherwise the cache comes to fill an arena of each thread that reads, and each picture faults in anew.
     */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
    static struct start start;
    static char *target, *fastest, *slowest, *threads, *width, *height;
    struct choice_flags *flags = &start.choice;
    *flags = CHOICE_NO_FLAGS;
    const GOptionEntry entries[] = {
        {"fastest", 0, 0, G_OPTION_ARG_STRING, &fastest, "Load the N ranks with the least useful time", "N"},
        {"slowest", 0, 0, G_OPTION_ARG_STRING, &slowest, "Load the N ranks with the most", "N"},
        {"by-node", 0, 0, G_OPTION_ARG_NONE, &flags->by_node,
         "Count those two in nodes, and load whole nodes", NULL},
        {"ranks", 0, 0, G_OPTION_ARG_STRING, &flags->ranks, "Load these ranks: 0,4-7 or all", "LIST"},
        {"nodes", 0, 0, G_OPTION_ARG_STRING, &flags->nodes, "Load the ranks of these hosts: n01,n1*",
         "NAMES"},
        {"ignore", 0, 0, G_OPTION_ARG_STRING, &flags->ignore,
         "Leave out these functions: MPI_Test*,MPI_Wtime", "NAMES"},
        {"ignore-messages", 0, 0, G_OPTION_ARG_STRING, &flags->ignore_messages,
         "Leave out standard, buffered, synchronous, collective or transfer", "TYPES"},
        {"range", 0, 0, G_OPTION_ARG_STRING, &flags->range, "Load this part of the run, in percent: 10-50",
         "A-B"},
        {"threads", 0, 0, G_OPTION_ARG_STRING, &threads, "Rendering threads (default: the cores, up to 4)",
         "N"},
        {"from", 0, 0, G_OPTION_ARG_STRING, &start.from, "Show from this time: 1.5ms or 40%", "TIME"},
        {"to", 0, 0, G_OPTION_ARG_STRING, &start.to, "Show up to this time", "TIME"},
        {"table", 0, 0, G_OPTION_ARG_STRING, &start.table,
         "Show or export this table, such as profile, messages or waits", "NAME"},
        {"critical-path", 0, 0, G_OPTION_ARG_NONE, &start.critical_path, "Mark the critical path", NULL},
        {"dark", 0, 0, G_OPTION_ARG_NONE, &start.dark, "Use the dark theme", NULL},
        {"export", 0, 0, G_OPTION_ARG_FILENAME, &target, "Write a .png, .svg, .pdf or .csv, with no display",
         "FILE"},
        {"width", 0, 0, G_OPTION_ARG_STRING, &width, "Of the picture or the window", "PIXELS"},
        {"height", 0, 0, G_OPTION_ARG_STRING, &height,
         "Likewise (default for a picture: what the lanes need)", "PIXELS"},
        {0},
    };
    const struct tool tool = {.name = "gtv",
                              .parameters = "[FILE]",
                              .entries = entries,
                              .summary = "Shows the timeline of a matched trace. It loads all ranks of a run "
                                         "of up to 32, and otherwise the 2 fastest\nand the 2 slowest."};
    struct tool_options options;
    g_autoptr(GError) error = NULL;
    if (!tool_parse(&tool, argc, argv, &options, &error))
        return tool_complain(error);
    if (options.answered)
        return 0;
    bool good =
        (g_strv_length(options.arguments) <= 1 ||
         tool_fail(&error, "give one matched file; if these are the ranks' files, give their folder")) &&
        parse_number("--fastest", fastest, 0, INT_MAX, &flags->fastest, &error) &&
        parse_number("--slowest", slowest, 0, INT_MAX, &flags->slowest, &error) &&
        parse_number("--threads", threads, 1, CHOICE_MAX_THREADS, &flags->threads, &error) &&
        parse_number("--width", width, LEAST_PIXELS, EXPORT_MOST_PIXELS, &start.width, &error) &&
        parse_number("--height", height, LEAST_PIXELS, EXPORT_MOST_PIXELS, &start.height, &error) &&
        (!start.table || sheet_kind_named(start.table, &error));
    if (good && !target)
        return window_run(argv[0], &options, &start);
    return good && start_export(&options, &start, target, &error) ? 0 : tool_complain(error);
}
