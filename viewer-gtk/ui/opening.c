#include "viewer-gtk/ui/opening.h"

#include "analyses/run.h"
#include "viewer-gtk/ui/load_dialog.h"

struct opening {
    struct window *window;
    struct tool_options options;
    char *path; /* the argument */
    struct choice_flags flags;
    struct store *store;
    struct choice *choice;
    struct loaded *loaded;
    bool ask, unmatched;
    GError *error;
};

/* Leaves the folder and mask of the per-rank files in the options. */
static bool names_rank_files(struct opening *opening, const char *found)
{
    struct trace_header header;
    if (found && !run_read_header(found, &header, NULL))
        return false;
    if (opening->path && g_file_test(opening->path, G_FILE_TEST_IS_DIR))
        opening->options.input = g_intern_string(opening->path);
    else if (opening->path)
        tool_split_input(opening->path, opening->options.input, &opening->options);
    g_autoptr(GPtrArray) files = run_list(opening->options.input, opening->options.mask, NULL);
    return files != NULL;
}

static void open_file(struct opening *opening)
{
    char *arguments[] = {opening->path, NULL};
    struct tool_options options = opening->options;
    options.arguments = arguments;
    g_autofree char *path = tool_find_matched(&options, &opening->error);
    opening->store = path ? store_open(path, STORE_CACHE_OF_WINDOW, &opening->error) : NULL;
    if (!opening->store) {
        store_lock();
        opening->unmatched = names_rank_files(opening, path);
        store_unlock();
        return;
    }
    opening->choice = choice_new(opening->store, &opening->flags, &opening->error);
    opening->ask =
        opening->choice && opening->choice->slowest > 0 && !choice_flags_name_ranks(&opening->flags);
}

static void load(void *request, GCancellable *cancel)
{
    struct opening *opening = request;
    if (!opening->store)
        open_file(opening);
    if (opening->choice)
        opening->loaded = loaded_new(opening->store, opening->choice, cancel, &opening->error);
}

static void open_matched(GObject *process, GAsyncResult *result, gpointer data)
{
    struct window *window = data;
    g_autoptr(GBytes) complaint = NULL;
    window_set_status(window, "");
    if (g_subprocess_communicate_finish(G_SUBPROCESS(process), result, NULL, &complaint, NULL) &&
        g_subprocess_get_successful(G_SUBPROCESS(process))) {
        opening_open_path(window, g_object_get_data(process, "matched"));
        return;
    }
    gsize size = complaint ? g_bytes_get_size(complaint) : 0;
    g_autofree char *text =
        size ? g_utf8_make_valid(g_bytes_get_data(complaint, NULL), (gssize)MIN(size, 2000))
             : g_strdup("It gave no reason.");
    window_tell(window, "mat failed", text, GTK_BUTTONS_CLOSE);
}

/* The one beside this program, or else the one on the path. */
static char *find_mat(const struct window *window)
{
    g_autofree char *self = g_find_program_in_path(window->program);
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    g_autofree char *beside = g_build_filename(folder, "mat", NULL);
    char *found = self ? g_find_program_in_path(beside) : NULL;
    return found ? found : g_strdup("mat");
}

static void run_mat(GtkDialog *dialog, int response, struct window *window)
{
    if (response != GTK_RESPONSE_ACCEPT)
        return;
    const struct tool_options *options = g_object_get_data(G_OBJECT(dialog), "options");
    g_autofree char *mat = find_mat(window), *output = g_build_filename(options->input, "out", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GSubprocess) process =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDERR_PIPE, &error, mat, "-i", options->mask, "-w",
                         options->input, "-o", output, NULL);
    if (!process) {
        window_tell(window, "Cannot run mat", error->message, GTK_BUTTONS_CLOSE);
        return;
    }
    g_object_set_data_full(G_OBJECT(process), "matched",
                           g_strconcat(output, G_DIR_SEPARATOR_S, options->mask, MATCHED_SUFFIX, NULL),
                           g_free);
    window_set_status(window, "Running mat\u2026");
    g_subprocess_communicate_async(process, NULL, NULL, open_matched, window);
}

static void offer_mat(struct opening *opening)
{
    g_autofree char *text =
        g_strdup_printf("The files %s.* in %s are one for each rank. mat joins them into out/%s%s there, "
                        "which gtv then opens.",
                        opening->options.mask, opening->options.input, opening->options.mask, MATCHED_SUFFIX);
    GtkWidget *dialog = window_tell(opening->window, "Match this trace first?", text, GTK_BUTTONS_CANCEL);
    gtk_widget_grab_focus(gtk_dialog_add_button(GTK_DIALOG(dialog), "_Run mat", GTK_RESPONSE_ACCEPT));
    gtk_dialog_set_default_response(GTK_DIALOG(dialog), GTK_RESPONSE_ACCEPT);
    g_object_set_data_full(G_OBJECT(dialog), "options", g_memdup2(&opening->options, sizeof opening->options),
                           g_free);
    g_signal_connect(dialog, "response", G_CALLBACK(run_mat), opening->window);
}

static void show_result(void *request)
{
    struct opening *opening = request;
    window_set_status(opening->window, "");
    if (opening->unmatched) {
        offer_mat(opening);
    } else if (!opening->loaded) {
        tool_complain(opening->error);
        opening->window->start = NULL;
        window_tell(opening->window, "Cannot open the trace", opening->error->message, GTK_BUTTONS_CLOSE);
    } else {
        window_show_loaded(opening->window, opening->loaded);
        if (opening->ask)
            load_dialog_show(opening->window, opening->loaded);
    }
}

static void free_opening(void *request)
{
    struct opening *opening = request;
    g_free(opening->path);
    g_clear_pointer(&opening->store, store_unref);
    g_clear_pointer(&opening->choice, choice_free);
    g_clear_pointer(&opening->loaded, loaded_unref);
    g_clear_error(&opening->error);
    g_free(opening);
}

struct errand *opening_new(void)
{
    static const struct errand_kind openings = {load, show_result, free_opening, true};
    return errand_new(&openings);
}

static void begin(struct window *window, struct opening opening)
{
    opening.window = window;
    opening.flags = window->start ? window->start->choice : CHOICE_NO_FLAGS;
    window_set_status(window, "Loading\u2026");
    errand_start(window->loader, g_memdup2(&opening, sizeof opening));
}

void opening_open(struct window *window, const struct tool_options *options)
{
    begin(window, (struct opening){.options = *options, .path = g_strdup(options->arguments[0])});
}

void opening_open_path(struct window *window, const char *path)
{
    begin(window, (struct opening){.options = {.mask = "tractor_t", .input = "."}, .path = g_strdup(path)});
}

void opening_load(struct window *window, struct store *store, const struct choice *choice)
{
    begin(window, (struct opening){.store = store_ref(store), .choice = choice_copy(choice)});
}
