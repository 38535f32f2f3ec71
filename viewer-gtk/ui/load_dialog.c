#include "viewer-gtk/ui/load_dialog.h"

#include <string.h>

#include "viewer-gtk/ui/index_list.h"
#include "viewer-gtk/ui/opening.h"

enum list { LIST_RANKS, LIST_NODES, LIST_FUNCTIONS, LIST_COUNT };

struct tick_list {
    struct dialog *dialog;
    enum list list;
    GPtrArray *items; /* all the GtkListItems that have been made */
};

struct dialog {
    struct window *window;
    GtkBuilder *builder;
    struct store *store;
    struct choice *choice;
    int32_t *first_on_node, *next_on_node; /* ranks, or -1 */
    struct tick_list lists[LIST_COUNT];
    GtkCheckButton *link_ticks[LINK_TYPES];
    bool showing; /* the ticks are being set, not clicked */
};

static gpointer part(const struct dialog *dialog, const char *name)
{
    return gtk_builder_get_object(dialog->builder, name);
}

static struct text label_of_node(const struct dialog *dialog, guint node, bool *ticked)
{
    int count = 0;
    int64_t useful = 0;
    *ticked = dialog->first_on_node[node] >= 0;
    for (int32_t rank = dialog->first_on_node[node]; rank >= 0; rank = dialog->next_on_node[rank], count++) {
        *ticked = *ticked && dialog->choice->ticked->data[rank];
        useful = MAX(useful, dialog->store->ranks[rank].useful_time);
    }
    return text_format("%s:  %d ranks, useful time %s",
                       text_shortened(store_name(dialog->store, MATCHED_NODE, node), 30).text, count,
                       text_duration((double)useful).text);
}

static struct text label_of(const struct dialog *dialog, enum list list, guint index, bool *ticked)
{
    struct store *store = dialog->store;
    if (list == LIST_NODES)
        return label_of_node(dialog, index, ticked);
    *ticked = (list == LIST_RANKS ? dialog->choice->ticked : dialog->choice->ignored)->data[index];
    if (list == LIST_FUNCTIONS)
        return text_shortened(store->functions[index].name, 60);
    const struct matched_rank *rank = &store->ranks[index];
    return text_format("Rank %u on %s:  useful time %s, %s events", index,
                       text_shortened(store_name(store, MATCHED_NODE, rank->node), 30).text,
                       text_duration((double)rank->useful_time).text, text_count(rank->event_count).text);
}

static void show_tick(GtkSignalListItemFactory *factory G_GNUC_UNUSED, GtkListItem *item, gpointer data)
{
    struct tick_list *list = data;
    if (!gtk_list_item_get_item(item))
        return;
    bool ticked;
    struct text label =
        label_of(list->dialog, list->list, index_of_item(gtk_list_item_get_item(item)), &ticked);
    list->dialog->showing = true;
    g_object_set(gtk_list_item_get_child(item), "label", label.text, "active", ticked, NULL);
    list->dialog->showing = false;
}

static void read_controls(struct dialog *dialog)
{
    struct choice *choice = dialog->choice;
    choice->fastest = gtk_spin_button_get_value_as_int(part(dialog, "fastest"));
    choice->slowest = gtk_spin_button_get_value_as_int(part(dialog, "slowest"));
    choice->by_node = gtk_drop_down_get_selected(part(dialog, "unit")) == 1;
    choice->first_percent = gtk_spin_button_get_value(part(dialog, "first"));
    choice->last_percent = gtk_spin_button_get_value(part(dialog, "last"));
    choice->threads = gtk_spin_button_get_value_as_int(part(dialog, "threads"));
    choice->ignored_links = 0;
    for (int type = 0; type < LINK_TYPES; type++)
        choice->ignored_links |= (unsigned)gtk_check_button_get_active(dialog->link_ticks[type]) << type;
}

/* Returns whether the choice can be loaded. */
static bool show_summary(struct dialog *dialog)
{
    read_controls(dialog);
    g_autofree uint8_t *paces = choice_resolve(dialog->choice, dialog->store);
    int64_t ranks = 0, events = 0;
    for (int32_t rank = 0; rank < dialog->store->rank_count; rank++) {
        ranks += paces[rank] != PACE_LEFT_OUT;
        events += paces[rank] != PACE_LEFT_OUT ? dialog->store->ranks[rank].event_count : 0;
    }
    bool rising = dialog->choice->first_percent < dialog->choice->last_percent;
    gtk_label_set_text(part(dialog, "summary"),
                       rising
                           ? text_format("%s of %s ranks, %s events", text_count(ranks).text,
                                         text_count(dialog->store->rank_count).text, text_count(events).text)
                                 .text
                           : "The range ends before it begins");
    return ranks > 0 && rising;
}

static void show_ticks(struct dialog *dialog)
{
    for (struct tick_list *list = dialog->lists; list < dialog->lists + LIST_COUNT; list++)
        for (guint i = 0; i < list->items->len; i++)
            show_tick(NULL, list->items->pdata[i], list);
    show_summary(dialog);
}

static void take_tick(GtkCheckButton *button, GtkListItem *item)
{
    struct tick_list *list = g_object_get_data(G_OBJECT(item), "list");
    struct dialog *dialog = list->dialog;
    if (dialog->showing || !gtk_list_item_get_item(item))
        return;
    guint index = index_of_item(gtk_list_item_get_item(item));
    bool ticked = gtk_check_button_get_active(button);
    if (list->list == LIST_NODES)
        for (int32_t rank = dialog->first_on_node[index]; rank >= 0; rank = dialog->next_on_node[rank])
            dialog->choice->ticked->data[rank] = ticked;
    else
        (list->list == LIST_RANKS ? dialog->choice->ticked : dialog->choice->ignored)->data[index] = ticked;
    show_ticks(dialog);
}

static void make_tick(GtkSignalListItemFactory *factory G_GNUC_UNUSED, GtkListItem *item, gpointer data)
{
    struct tick_list *list = data;
    GtkWidget *button = gtk_check_button_new();
    g_object_set_data(G_OBJECT(item), "list", list);
    g_signal_connect(button, "toggled", G_CALLBACK(take_tick), item);
    gtk_list_item_set_child(item, button);
    g_ptr_array_add(list->items, g_object_ref(item));
}

/* A list's rows are made when its page is first seen. */
static void fill_list(GtkListView *view, struct tick_list *list)
{
    static const enum matched_table tables[LIST_COUNT] = {MATCHED_RANK, MATCHED_NODE, MATCHED_FUNCTION};
    if (gtk_list_view_get_model(view))
        return;
    g_autoptr(GtkListItemFactory) factory = index_list_factory(make_tick, show_tick, list);
    g_autoptr(GtkNoSelection) rows =
        gtk_no_selection_new(index_list_new((guint)list->dialog->store->counts[tables[list->list]]));
    g_object_set(view, "factory", factory, "model", rows, NULL);
}

/* Returns false if the text is not a list of ranks. */
static bool tick_typed(struct dialog *dialog)
{
    GtkEditable *entry = part(dialog, "typed");
    g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(entry)));
    g_autoptr(GError) error = NULL;
    if (*text && !choice_tick(dialog->choice, text, &error)) {
        gtk_label_set_text(part(dialog, "summary"), error->message);
        return false;
    }
    gtk_editable_set_text(entry, "");
    show_ticks(dialog);
    return true;
}

static void clear_ticks(struct dialog *dialog)
{
    memset(dialog->choice->ticked->data, 0, dialog->choice->ticked->len);
    show_ticks(dialog);
}

static void tick_all(struct dialog *dialog)
{
    choice_tick(dialog->choice, "all", NULL);
    show_ticks(dialog);
}

static void respond(GtkWindow *top, int response, struct dialog *dialog)
{
    static const char *const numbers[] = {"fastest", "slowest", "first", "last", "threads"};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        gtk_spin_button_update(part(dialog, numbers[i]));
    if (response == GTK_RESPONSE_ACCEPT && !(tick_typed(dialog) && show_summary(dialog)))
        return;
    if (response == GTK_RESPONSE_ACCEPT)
        opening_load(dialog->window, dialog->store, dialog->choice);
    gtk_window_destroy(top);
    g_object_unref(dialog->builder);
}

static void free_dialog(gpointer data)
{
    struct dialog *dialog = data;
    for (int list = 0; list < LIST_COUNT; list++)
        g_ptr_array_unref(dialog->lists[list].items);
    store_unref(dialog->store);
    choice_free(dialog->choice);
    g_free(dialog->first_on_node);
    g_free(dialog->next_on_node);
    g_free(dialog);
}

static void link_ranks_of_nodes(struct dialog *dialog)
{
    const struct store *store = dialog->store;
    size_t nodes = store->counts[MATCHED_NODE] + 1;
    dialog->first_on_node = memset(g_new(int32_t, nodes), -1, nodes * sizeof(int32_t));
    dialog->next_on_node = g_new(int32_t, store->rank_count);
    for (int32_t rank = 0; rank < store->rank_count; rank++)
        if (store->ranks[rank].node >= 0) {
            dialog->next_on_node[rank] = dialog->first_on_node[store->ranks[rank].node];
            dialog->first_on_node[store->ranks[rank].node] = rank;
        }
}

static void set_number(struct dialog *dialog, const char *name, double value, double least, double most)
{
    GtkSpinButton *button = part(dialog, name);
    gtk_adjustment_configure(gtk_spin_button_get_adjustment(button), value, least, most, 1, 10, 0);
    gtk_spin_button_set_value(button, value);
    g_signal_connect_swapped(button, "value-changed", G_CALLBACK(show_summary), dialog);
    g_signal_connect_swapped(gtk_editable_get_delegate(GTK_EDITABLE(button)), "activate",
                             G_CALLBACK(gtk_widget_activate_default), button);
}

static void set_controls(struct dialog *dialog)
{
    static const char *const link_labels[LINK_TYPES] = {"Standard sends", "Buffered sends",
                                                        "Synchronous sends", "Links of collectives",
                                                        "Transfers inside collectives"};
    const struct choice *choice = dialog->choice;
    for (int type = 0; type < LINK_TYPES; type++) {
        dialog->link_ticks[type] = g_object_new(GTK_TYPE_CHECK_BUTTON, "label", link_labels[type], "active",
                                                choice->ignored_links >> type & 1, NULL);
        gtk_box_append(part(dialog, "links"), GTK_WIDGET(dialog->link_ticks[type]));
    }
    gtk_drop_down_set_selected(part(dialog, "unit"), choice->by_node);
    g_signal_connect_swapped(part(dialog, "unit"), "notify::selected", G_CALLBACK(show_summary), dialog);
    set_number(dialog, "fastest", choice->fastest, 0, dialog->store->rank_count);
    set_number(dialog, "slowest", choice->slowest, 0, dialog->store->rank_count);
    set_number(dialog, "first", choice->first_percent, 0, 100);
    set_number(dialog, "last", choice->last_percent, 0, 100);
    set_number(dialog, "threads", choice->threads, 1, CHOICE_MAX_THREADS);
}

void load_dialog_show(struct window *window, const struct loaded *loaded)
{
    static const char *const list_names[LIST_COUNT] = {"ranks", "nodes", "functions"};
    struct dialog *dialog = g_new(struct dialog, 1);
    *dialog = (struct dialog){.window = window,
                              .builder = gtk_builder_new_from_resource("/gtv/load_dialog.ui"),
                              .store = store_ref(loaded->store),
                              .choice = choice_copy(loaded->choice)};
    link_ranks_of_nodes(dialog);
    set_controls(dialog);
    for (int list = 0; list < LIST_COUNT; list++) {
        dialog->lists[list] =
            (struct tick_list){dialog, list, g_ptr_array_new_with_free_func(g_object_unref)};
        g_signal_connect(part(dialog, list_names[list]), "map", G_CALLBACK(fill_list), &dialog->lists[list]);
    }
    g_signal_connect_swapped(part(dialog, "tick"), "clicked", G_CALLBACK(tick_typed), dialog);
    g_signal_connect_swapped(part(dialog, "all"), "clicked", G_CALLBACK(tick_all), dialog);
    g_signal_connect_swapped(part(dialog, "none"), "clicked", G_CALLBACK(clear_ticks), dialog);
    GtkWindow *top = part(dialog, "dialog");
    g_object_set_data_full(G_OBJECT(top), "dialog", dialog, free_dialog);
    g_signal_connect(top, "response", G_CALLBACK(respond), dialog);
    show_summary(dialog);
    gtk_window_set_transient_for(top, window->top);
    gtk_window_present(top);
    g_debug("dialog Load");
}
