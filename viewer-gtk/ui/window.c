#include "viewer-gtk/ui/window.h"

#include <inttypes.h>
#include <string.h>

#include "viewer-gtk/ui/actions.h"
#include "viewer-gtk/ui/labels.h"
#include "viewer-gtk/ui/navigate.h"
#include "viewer-gtk/ui/opening.h"
#include "viewer-gtk/ui/pane.h"
#include "viewer-gtk/ui/timeline.h"

#define STYLE \
    "columnview label { font-feature-settings: 'tnum'; } columnview row cell { padding: 2px 10px; } " \
    "columnview header button { padding: 3px 10px; } " \
    "#ranks-scrollbar { background: none; border: none; } #ranks-scrollbar slider { min-width: 4px; }"

/* Without a compositor, as over ssh -X or VNC, a menu's shadow and the outside of its corners are black. */
#define OPAQUE_STYLE " popover > contents { box-shadow: none; border-radius: 0; border-color: gray; }"

gpointer window_part(const struct window *window, const char *name)
{
    return gtk_builder_get_object(window->builder, name);
}

void window_set_status(struct window *window, const char *text)
{
    g_autofree char *printable = text_printable_copy(text);
    gtk_label_set_text(window_part(window, "status"), printable);
    if (*text)
        g_debug("status %s", printable);
}

GtkWidget *window_tell(struct window *window, const char *title, const char *text, GtkButtonsType buttons)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GtkWidget *dialog =
        gtk_message_dialog_new(window->top, GTK_DIALOG_MODAL, GTK_MESSAGE_OTHER, buttons, "%s", title);
    gtk_message_dialog_format_secondary_text(GTK_MESSAGE_DIALOG(dialog), "%s", valid);
    gtk_window_set_title(GTK_WINDOW(dialog), title);
    g_signal_connect_after(dialog, "response", G_CALLBACK(gtk_window_destroy), NULL);
    gtk_window_present(GTK_WINDOW(dialog));
    g_debug("dialog %s: %s", title, valid);
    return dialog;
}

bool window_check(struct window *window, struct store *store)
{
    g_autoptr(GError) error = NULL;
    if (store_check(store, &error))
        return true;
    if (g_strcmp0(window->damaged, error->message) != 0) {
        tool_complain(error);
        window_tell(window, "Cannot read the trace", error->message, GTK_BUTTONS_CLOSE);
    }
    g_free(window->damaged);
    window->damaged = g_strdup(error->message);
    window_set_status(window, error->message);
    return false;
}

void window_show_details(struct window *window, struct details *details)
{
    g_clear_pointer(&window->details, details_free);
    window->details = details;
    bool has_text = details && details->markup->len;
    gtk_label_set_markup(window_part(window, "details"),
                         has_text ? details->markup->str
                                  : "<span alpha='55%'>Click a call or an arrow for its details.</span>");
    int32_t rank = details ? details->other_end.rank : -1;
    g_object_set(window_part(window, "jump"), "visible", rank >= 0, "label",
                 text_format("Jump to rank %d", rank).text, NULL);
    if (!details)
        return;
    g_autofree char *line = g_strdelimit(g_strdup(details->markup->str), "\n\t", ' ');
    g_debug("chosen event=%" PRId64 " message=%" PRId64 " rank=%d %s", details->target.event,
            details->target.message, details->target.rank, line);
}

static void apply_start(struct window *window, const struct start *start)
{
    struct view view = window->timeline->view;
    g_autoptr(GError) error = NULL;
    if (!start_apply(start, &view, &error))
        window_tell(window, "Cannot go to that time", error->message, GTK_BUTTONS_CLOSE);
    window->timeline->view.hidden = view.hidden;
    timeline_go(window->timeline, view.from, view.to, false);
    timeline_redraw(window->timeline);
    if (start->table)
        g_action_group_change_action_state(G_ACTION_GROUP(window->actions), "table",
                                           g_variant_new_string(sheet_kind_named(start->table, NULL)->name));
}

void window_show_loaded(struct window *window, struct loaded *loaded)
{
    const struct loaded *earlier = window->timeline->view.loaded;
    if (!earlier || earlier->store != loaded->store) {
        g_clear_pointer(&window->damaged, g_free);
        window_show_details(window, NULL);
    }
    timeline_set_loaded(window->timeline, loaded);
    g_autofree char *name = g_filename_display_name(loaded->store->path),
                    *title = g_strconcat(name, " - gtv", NULL);
    gtk_window_set_title(window->top, title);
    if (window->start)
        apply_start(window, g_steal_pointer(&window->start));
    actions_update(window);
}

static gboolean close_window(struct window *window)
{
    return window->closed = true;
}

static bool desktop_is_dark(void)
{
    gboolean preferred;
    g_autofree char *name = NULL;
    g_object_get(gtk_settings_get_default(), "gtk-application-prefer-dark-theme", &preferred,
                 "gtk-theme-name", &name, NULL);
    g_autofree char *theme = g_ascii_strdown(g_getenv("GTK_THEME") ? g_getenv("GTK_THEME") : name, -1);
    return preferred || strstr(theme, "dark");
}

static void build(struct window *window, const struct start *start)
{
    g_autoptr(GtkCssProvider) style = gtk_css_provider_new();
    gtk_css_provider_load_from_data(
        style, gdk_display_is_composited(gdk_display_get_default()) ? STYLE : STYLE OPAQUE_STYLE, -1);
    gtk_style_context_add_provider_for_display(gdk_display_get_default(), GTK_STYLE_PROVIDER(style),
                                               GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);
    window->builder = gtk_builder_new_from_resource("/gtv/menus.ui");
    gtk_builder_add_from_resource(window->builder, "/gtv/window.ui", NULL);
    window->top = window_part(window, "window");
    gtk_window_set_default_size(window->top, start->width ? start->width : 1400,
                                start->height ? start->height : 860);
    window->timeline = timeline_new(window, gtk_scrollbar_get_adjustment(window_part(window, "scrollbar")));
    gtk_overlay_set_child(window_part(window, "timeline"), window->timeline->widget);
    PangoTabArray *tabs = pango_tab_array_new_with_positions(1, true, PANGO_TAB_LEFT, 76);
    gtk_label_set_tabs(window_part(window, "details"), tabs);
    gtk_label_set_tabs(window_part(window, "tooltip"), tabs);
    pango_tab_array_free(tabs);
    actions_add(window);
    window->pane = pane_new(window);
    window_show_details(window, NULL);
    if (start->dark || desktop_is_dark())
        g_action_group_activate_action(G_ACTION_GROUP(window->actions), "dark", NULL);
    g_signal_connect_swapped(window->top, "close-request", G_CALLBACK(close_window), window);
    gtk_window_set_focus(window->top, window->timeline->widget);
}

int window_run(const char *program, const struct tool_options *options, const struct start *start)
{
    /* The timeline is an image already. OpenGL would only add to the start, and over ssh -X to every frame.
     */
    if (!g_getenv("GSK_RENDERER")) {
        bool is_older = gtk_get_minor_version() < 16;
        g_setenv("GSK_RENDERER", "cairo", false);
        g_setenv(is_older ? "GDK_DEBUG" : "GDK_DISABLE", is_older ? "gl-disable" : "gl,vulkan", false);
    }
    if (!gtk_init_check()) {
        tool_note("cannot open a display; log in with ssh -X, or save a picture with --export FILE.png");
        return 1;
    }
    static struct window window;
    window = (struct window){
        .program = program, .start = start, .loader = opening_new(), .navigator = navigate_new()};
    labels_log();
    build(&window, start);
    opening_open(&window, options);
    gtk_window_present(window.top);
    while (!window.closed || window.savings > 0)
        g_main_context_iteration(NULL, true);
    errands_stop();
    return !window.timeline->view.loaded || window.damaged;
}
