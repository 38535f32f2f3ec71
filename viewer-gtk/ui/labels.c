#include "viewer-gtk/ui/labels.h"

#include <gtk/gtk.h>

#define DOMAIN "gtv-labels"

static void list_labels(GtkWidget *widget, GtkWidget *top, GString *line)
{
    graphene_rect_t bounds;
    if (!gtk_widget_get_mapped(widget))
        return;
    if (GTK_IS_LABEL(widget) && gtk_widget_compute_bounds(widget, top, &bounds) && bounds.size.width > 0) {
        g_autofree char *text = g_strdelimit(g_strdup(gtk_label_get_text(GTK_LABEL(widget))), "\t\n", ' ');
        g_string_append_printf(line, "\t%.0f %.0f %s", bounds.origin.x + bounds.size.width / 2,
                               bounds.origin.y + bounds.size.height / 2, text);
    }
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child;
         child = gtk_widget_get_next_sibling(child))
        list_labels(child, top, line);
}

static void log_changes(GtkWidget *top)
{
    GString *line = g_string_new(gtk_window_get_title(GTK_WINDOW(top)));
    list_labels(top, top, line);
    if (g_strcmp0(line->str, g_object_get_data(G_OBJECT(top), DOMAIN)) != 0)
        g_log(DOMAIN, G_LOG_LEVEL_DEBUG, "labels %s", line->str);
    g_object_set_data_full(G_OBJECT(top), DOMAIN, g_string_free(line, false), g_free);
}

static void watch_frames(GtkWidget *top)
{
    g_signal_connect_object(gtk_widget_get_frame_clock(top), "after-paint", G_CALLBACK(log_changes), top,
                            G_CONNECT_SWAPPED | G_CONNECT_AFTER);
}

static void watch_windows(GListModel *windows, guint first, guint removed G_GNUC_UNUSED, guint added)
{
    for (guint i = first; i < first + added; i++) {
        g_autoptr(GObject) top = g_list_model_get_item(windows, i);
        g_signal_connect_after(top, "realize", G_CALLBACK(watch_frames), NULL);
    }
}

void labels_log(void)
{
    if (!g_log_writer_default_would_drop(G_LOG_LEVEL_DEBUG, DOMAIN))
        g_signal_connect(gtk_window_get_toplevels(), "items-changed", G_CALLBACK(watch_windows), NULL);
}
