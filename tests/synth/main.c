/* synth: writes the per-rank files of a run that never took place, for tests and benchmarks. */
#include <glib.h>
#include <glib/gstdio.h>

#include "collect/format/names.h"
#include "tests/synth/script.h"
#include "tests/synth/shapes.h"

static bool write_shape(const struct shape_request *request, const char *folder, struct format_error *error)
{
    if (!shape_exists(request->name) || request->ranks < 1 || request->ranks_per_node < 1)
        return format_fail(error, "no shape '%s' of %d ranks; see --help", request->name, request->ranks);
    g_mkdir_with_parents(folder, 0777);
    int64_t calls = 0;
    for (int rank = 0; rank < request->ranks; rank++) {
        g_autofree char *path = g_strdup_printf("%s/" DEFAULT_MASK ".%d.h5", folder, rank);
        g_remove(path);
        if (!shape_write_rank(request, rank, path, &calls, error))
            return false;
    }
    g_print("%" G_GINT64_FORMAT " calls\n", calls);
    return true;
}

int main(int argc, char **argv)
{
    struct shape_request request = {.ranks = 4, .ranks_per_node = 16, .seed = 1};
    double calls = 1e4;
    g_autofree char *folder = NULL, *shapes = shapes_describe();
    const GOptionEntry entries[] = {
        {"ranks", 'n', 0, G_OPTION_ARG_INT, &request.ranks, "Ranks (4)", "N"},
        {"calls", 'c', 0, G_OPTION_ARG_DOUBLE, &calls, "Calls of all ranks together, roughly (1e4)", "N"},
        {"per-node", 0, 0, G_OPTION_ARG_INT, &request.ranks_per_node, "Ranks on a node (16)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &request.seed, "Of the jitter (1)", "N"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "Where the files go (.)", "DIR"},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("SHAPE | script < SCRIPT");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_description(context, shapes);
    g_autoptr(GError) refusal = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &refusal) || argc != 2) {
        g_printerr("synth: %s; see --help\n", refusal ? refusal->message : "name one shape");
        return 2;
    }
    request.name = argv[1];
    request.calls = (int64_t)calls;
    struct format_error error;
    if (g_str_equal(argv[1], "script") ? script_run(stdin, &error)
                                       : write_shape(&request, folder ? folder : ".", &error))
        return 0;
    g_printerr("synth: %s\n", error.text);
    return 1;
}
