#include "viewer-gtk/ui/files.h"

#include "viewer-gtk/draw/export.h"
#include "viewer-gtk/ui/opening.h"
#include "viewer-gtk/ui/pane.h"
#include "viewer-gtk/ui/timeline.h"

struct saving {
    struct window *window;
    struct view view;
    const struct sheet_kind *kind;
    char *path, *note;
    GError *error;
};

static void save(GTask *task, gpointer source G_GNUC_UNUSED, gpointer data,
                 GCancellable *cancel G_GNUC_UNUSED)
{
    struct saving *saving = data;
    g_task_return_boolean(
        task, export_view(&saving->view, saving->kind, saving->path, &saving->note, &saving->error));
}

static void report_saving(GObject *source G_GNUC_UNUSED, GAsyncResult *result G_GNUC_UNUSED, gpointer data)
{
    g_autofree struct saving *saving = data;
    g_autofree char *path = saving->path, *note = saving->note, *done = g_strconcat("Saved ", path, NULL);
    g_autoptr(GError) error = saving->error;
    loaded_unref(saving->view.loaded);
    saving->window->savings--;
    window_set_status(saving->window, error ? "" : note ? note : done);
    if (error)
        window_tell(saving->window, "Cannot save", error->message, GTK_BUTTONS_CLOSE);
}

/* Not an errand, since a later request must not replace it. */
static void begin_saving(struct window *window, bool table, const char *path)
{
    struct saving *saving = g_new(struct saving, 1);
    *saving = (struct saving){.window = window,
                              .view = table ? timeline_pane_view(window->timeline) : window->timeline->view,
                              .kind = table ? pane_kind(window->pane) : NULL,
                              .path = g_strdup(path)};
    loaded_ref(saving->view.loaded);
    window->savings++;
    window_set_status(window, "Saving\u2026");
    g_autoptr(GTask) task = g_task_new(NULL, NULL, report_saving, saving);
    g_task_set_task_data(task, saving, NULL);
    g_task_run_in_thread(task, save);
}

static void take_file(GtkFileChooser *chooser, int response, struct window *window)
{
    g_autoptr(GFile) file = response == GTK_RESPONSE_ACCEPT ? gtk_file_chooser_get_file(chooser) : NULL;
    int purpose = GPOINTER_TO_INT(g_object_get_data(G_OBJECT(chooser), "purpose"));
    gtk_window_destroy(GTK_WINDOW(chooser));
    if (!file || !g_file_peek_path(file))
        return;
    if (purpose == FILE_OPEN)
        opening_open_path(window, g_file_peek_path(file));
    else
        begin_saving(window, purpose == FILE_TABLE, g_file_peek_path(file));
}

void files_choose(struct window *window, int purpose)
{
    static const char *const titles[] = {"Open a trace", "Export the picture as PNG, SVG or PDF",
                                         "Export the table as CSV"};
    GtkWidget *dialog = gtk_file_chooser_dialog_new(
        titles[purpose], window->top,
        purpose == FILE_OPEN ? GTK_FILE_CHOOSER_ACTION_OPEN : GTK_FILE_CHOOSER_ACTION_SAVE, "_Cancel",
        GTK_RESPONSE_CANCEL, purpose == FILE_OPEN ? "_Open" : "_Save", GTK_RESPONSE_ACCEPT, NULL);
    g_autoptr(GFile) folder = g_file_new_for_path(".");
    gtk_file_chooser_set_current_folder(GTK_FILE_CHOOSER(dialog), folder, NULL);
    if (purpose != FILE_OPEN)
        gtk_file_chooser_set_current_name(GTK_FILE_CHOOSER(dialog),
                                          purpose == FILE_PICTURE
                                              ? "timeline.png"
                                              : text_format("%s.csv", pane_kind(window->pane)->name).text);
    g_object_set_data(G_OBJECT(dialog), "purpose", GINT_TO_POINTER(purpose));
    g_signal_connect(dialog, "response", G_CALLBACK(take_file), window);
    gtk_window_set_modal(GTK_WINDOW(dialog), true);
    gtk_window_present(GTK_WINDOW(dialog));
}
