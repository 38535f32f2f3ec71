#include "viewer-gtk/ui/actions.h"

#include <string.h>

#include "viewer-gtk/ui/files.h"
#include "viewer-gtk/ui/load_dialog.h"
#include "viewer-gtk/ui/navigate.h"
#include "viewer-gtk/ui/pane.h"
#include "viewer-gtk/ui/timeline.h"

static void choose_ranks(struct window *window, int unused G_GNUC_UNUSED)
{
    load_dialog_show(window, window->timeline->view.loaded);
}

static void quit(struct window *window, int unused G_GNUC_UNUSED)
{
    window->closed = true;
}

static void zoom(struct window *window, int direction)
{
    const struct view *view = &window->timeline->view;
    int64_t centre = view->highlight.start + (view->highlight.end - view->highlight.start) / 2;
    if (view->highlight.rank < 0 || centre < view->from || centre > view->to)
        centre = view->from + (view->to - view->from) / 2;
    if (direction)
        timeline_zoom(window->timeline, direction > 0 ? 2 : 0.5, centre, false);
    else
        timeline_go(window->timeline, view->loaded->begin, view->loaded->end, false);
}

static void zoom_to_selection(struct window *window, int unused G_GNUC_UNUSED)
{
    struct timeline *timeline = window->timeline;
    if (timeline->selection.from < timeline->selection.to)
        timeline_go(timeline, timeline->selection.from, timeline->selection.to, false);
    else if (timeline->view.highlight.rank >= 0)
        navigate_to(window, timeline->view.highlight, true);
}

static void pan(struct window *window, int direction)
{
    timeline_pan(window->timeline, direction * 0.2);
}

static void scroll(struct window *window, int direction)
{
    GtkAdjustment *adjustment = window->timeline->scroll;
    gtk_adjustment_set_value(adjustment, gtk_adjustment_get_value(adjustment) +
                                             (int)(direction * gtk_adjustment_get_page_size(adjustment) / 4));
}

static void retrace(struct window *window, int direction)
{
    timeline_retrace(window->timeline, direction);
}

static void resize_lanes(struct window *window, int direction)
{
    struct view *view = &window->timeline->view;
    g_auto(Layout) layout = layout_new(view);
    int height = layout.lane_height + direction * (layout.lane_height / 4 + 1);
    view->lane_height = direction ? CLAMP(height, LEAST_LANE_HEIGHT, MOST_LANE_HEIGHT) : 0;
    timeline_redraw(window->timeline);
}

static void select_visible(struct window *window, int unused G_GNUC_UNUSED)
{
    timeline_select(window->timeline, window->timeline->view.from, window->timeline->view.to);
}

static void clear_selection(struct window *window, int unused G_GNUC_UNUSED)
{
    window->timeline->view.highlight = NO_TARGET;
    window_show_details(window, NULL);
    window_set_status(window, "");
    timeline_select(window->timeline, 0, 0);
    timeline_redraw(window->timeline);
    gtk_widget_grab_focus(window->timeline->widget);
}

static void focus_entry(struct window *window, int is_time)
{
    gtk_widget_grab_focus(window_part(window, is_time ? "time" : "find"));
}

static void focus_table(struct window *window, int unused G_GNUC_UNUSED)
{
    if (!gtk_widget_child_focus(window_part(window, "table"), GTK_DIR_TAB_FORWARD))
        gtk_widget_grab_focus(window_part(window, "table"));
}

static void sort_table(struct window *window, int columns)
{
    pane_sort(window->pane, columns);
}

static void find(struct window *window, int direction)
{
    navigate_find(window, gtk_editable_get_text(window_part(window, "find")), direction < 0);
    gtk_widget_grab_focus(window->timeline->widget);
}

static void find_typed(struct window *window)
{
    find(window, 1);
}

static void step(struct window *window, int direction)
{
    navigate_find(window, "", direction < 0);
}

static void jump(struct window *window, int unused G_GNUC_UNUSED)
{
    if (window->details && window->details->other_end.rank >= 0)
        navigate_to(window, window->details->other_end, false);
}

/* "2.5s" centres the picture, and "1ms..3ms" zooms it too. */
static void go_to_typed(struct window *window)
{
    const struct view *view = &window->timeline->view;
    g_auto(GStrv) ends = g_strsplit(gtk_editable_get_text(window_part(window, "time")), "..", 2);
    g_autoptr(GError) error = NULL;
    int64_t from, to, span = view->to - view->from;
    if (!ends[0] || !loaded_parse_time(view->loaded, ends[0], &from, &error) ||
        !loaded_parse_time(view->loaded, ends[ends[1] != NULL], &to, &error)) {
        window_set_status(window, error ? error->message : "");
        return;
    }
    if (MIN(from, to) > view->loaded->end || MAX(from, to) < view->loaded->begin) {
        window_set_status(window, text_format("What is loaded runs from %s to %s",
                                              text_duration((double)view->loaded->begin).text,
                                              text_duration((double)view->loaded->end).text)
                                      .text);
        return;
    }
    span = from != to ? 0 : span == view->loaded->end - view->loaded->begin ? span / 10 : span;
    window_set_status(window, "");
    timeline_go(window->timeline, MIN(from, to) - span / 2, MAX(from, to) + span - span / 2, false);
    gtk_widget_grab_focus(window->timeline->widget);
}

static void show_help(struct window *window, int unused G_GNUC_UNUSED)
{
    window_tell(
        window, "gtv " PEAT_VERSION,
        "Wheel, or drag: zoom\nShift and wheel, or drag with the right button, or on the axis: pan\nCtrl and "
        "wheel, or wheel over the names: scroll the ranks\n"
        "Shift and drag: select an interval for the tables\nClick a call or an arrow: its details\nClick the "
        "overview: go there\nClick the legend: hide or show\n\nThe menus, which F10 opens, name the keys.",
        GTK_BUTTONS_CLOSE);
}

static const struct command {
    const char *name;
    void (*run)(struct window *window, int argument);
    int argument;
    bool needs_no_file;
} commands[] = {
    {"open", files_choose, FILE_OPEN, true},
    {"quit", quit, 0, true},
    {"help", show_help, 0, true},
    {"load", choose_ranks, 0, false},
    {"export-picture", files_choose, FILE_PICTURE, false},
    {"export-table", files_choose, FILE_TABLE, false},
    {"zoom-in", zoom, 1, false},
    {"zoom-out", zoom, -1, false},
    {"zoom-all", zoom, 0, false},
    {"zoom-selection", zoom_to_selection, 0, false},
    {"earlier", pan, -1, false},
    {"later", pan, 1, false},
    {"up", scroll, -1, false},
    {"down", scroll, 1, false},
    {"back", retrace, -1, false},
    {"forward", retrace, 1, false},
    {"taller", resize_lanes, 1, false},
    {"shorter", resize_lanes, -1, false},
    {"fit-lanes", resize_lanes, 0, false},
    {"select", select_visible, 0, false},
    {"clear", clear_selection, 0, false},
    {"find", focus_entry, false, false},
    {"go-to", focus_entry, true, false},
    {"focus-table", focus_table, 0, false},
    {"sort-next", sort_table, 1, false},
    {"sort-reverse", sort_table, 0, false},
    {"find-next", find, 1, false},
    {"find-previous", find, -1, false},
    {"next-call", step, 1, false},
    {"previous-call", step, -1, false},
    {"jump", jump, 0, false},
};

static void run_command(GAction *action, GVariant *parameter G_GNUC_UNUSED, struct window *window)
{
    const struct command *command = g_object_get_data(G_OBJECT(action), "command");
    command->run(window, command->argument);
}

static GSimpleAction *action_named(const struct window *window, const char *name)
{
    return G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(window->actions), name));
}

static GSimpleAction *action_of_toggle(const struct window *window, int toggle)
{
    return action_named(window, text_format("show-%d", toggle).text);
}

void actions_flip_toggle(struct window *window, int toggle)
{
    g_action_activate(G_ACTION(action_of_toggle(window, toggle)), NULL);
}

static void set_toggle(GSimpleAction *action, GVariant *shown, gpointer data)
{
    struct timeline *timeline = ((struct window *)data)->timeline;
    unsigned bit = 1U << g_ascii_strtoull(g_action_get_name(G_ACTION(action)) + strlen("show-"), NULL, 10);
    timeline->view.hidden =
        g_variant_get_boolean(shown) ? timeline->view.hidden & ~bit : timeline->view.hidden | bit;
    g_simple_action_set_state(action, shown);
    timeline_redraw(timeline);
}

static void set_dark(GSimpleAction *action, GVariant *dark, gpointer data)
{
    struct window *window = data;
    window->timeline->view.dark = g_variant_get_boolean(dark);
    g_object_set(gtk_settings_get_default(), "gtk-application-prefer-dark-theme", g_variant_get_boolean(dark),
                 NULL);
    g_simple_action_set_state(action, dark);
    gtk_widget_queue_draw(window_part(window, "chart"));
    timeline_redraw(window->timeline);
}

static void set_panes(GSimpleAction *action, GVariant *shown, gpointer data)
{
    struct window *window = data;
    gtk_widget_set_visible(window_part(window, "panes"), g_variant_get_boolean(shown));
    g_simple_action_set_state(action, shown);
}

static void set_table(GSimpleAction *action, GVariant *name, gpointer data)
{
    struct window *window = data;
    const struct sheet_kind *kind = sheet_kind_named(g_variant_get_string(name, NULL), NULL);
    g_simple_action_set_state(action, name);
    g_action_change_state(G_ACTION(action_named(window, "panes")), g_variant_new_boolean(true));
    if (strcmp(kind->name, "critical-path") == 0)
        g_action_change_state(G_ACTION(action_of_toggle(window, TOGGLE_CRITICAL_PATH)),
                              g_variant_new_boolean(true));
    pane_show(window->pane, kind);
}

/* The bare arrow keys are the timeline's alone, since they move the focus elsewhere. */
static void add_key(const char *key, const char *action, GVariant *target, GtkEventController *keys[2])
{
    bool is_arrow = g_strv_contains((const char *[]){"Left", "Right", "Up", "Down", NULL}, key);
    GtkShortcut *shortcut =
        gtk_shortcut_new(gtk_shortcut_trigger_parse_string(key), gtk_named_action_new(action));
    gtk_shortcut_set_arguments(shortcut, target);
    gtk_shortcut_controller_add_shortcut(GTK_SHORTCUT_CONTROLLER(keys[is_arrow]), shortcut);
}

static void add_keys(GMenuModel *menu, GtkEventController *keys[2])
{
    for (int i = 0; i < g_menu_model_get_n_items(menu); i++) {
        g_autofree char *key = NULL, *action = NULL;
        g_autoptr(GVariant) target =
            g_menu_model_get_item_attribute_value(menu, i, G_MENU_ATTRIBUTE_TARGET, NULL);
        if (g_menu_model_get_item_attribute(menu, i, "accel", "s", &key) &&
            g_menu_model_get_item_attribute(menu, i, G_MENU_ATTRIBUTE_ACTION, "s", &action))
            add_key(key, action, target, keys);
        g_autoptr(GMenuLinkIter) links = g_menu_model_iterate_item_links(menu, i);
        for (GMenuModel *inner; g_menu_link_iter_get_next(links, NULL, &inner); g_object_unref(inner))
            add_keys(inner, keys);
    }
}

void actions_add(struct window *window)
{
    static const GActionEntry switches[] = {
        {.name = "dark", .state = "false", .change_state = set_dark},
        {.name = "panes", .state = "true", .change_state = set_panes},
        {.name = "table", .parameter_type = "s", .state = "'profile'", .change_state = set_table}};
    window->actions = g_simple_action_group_new();
    GActionMap *map = G_ACTION_MAP(window->actions);
    g_action_map_add_action_entries(map, switches, G_N_ELEMENTS(switches), window);
    for (int toggle = 0; toggle < TOGGLE_COUNT; toggle++)
        g_action_map_add_action_entries(map,
                                        &(GActionEntry){.name = text_format("show-%d", toggle).text,
                                                        .state = "true",
                                                        .change_state = set_toggle},
                                        1, window);
    for (const struct command *command = commands; command < commands + G_N_ELEMENTS(commands); command++) {
        g_autoptr(GSimpleAction) action = g_simple_action_new(command->name, NULL);
        g_object_set_data(G_OBJECT(action), "command", (gpointer)command);
        g_signal_connect(action, "activate", G_CALLBACK(run_command), window);
        g_simple_action_set_enabled(action, command->needs_no_file);
        g_action_map_add_action(map, G_ACTION(action));
    }
    gtk_widget_insert_action_group(GTK_WIDGET(window->top), "win", G_ACTION_GROUP(map));
    GtkEventController *keys[] = {gtk_shortcut_controller_new(), gtk_shortcut_controller_new()};
    add_keys(window_part(window, "menus"), keys);
    add_key("equal", "win.zoom-in", NULL, keys);
    add_key("slash", "win.find", NULL, keys);
    gtk_widget_add_controller(GTK_WIDGET(window->top), keys[0]);
    gtk_widget_add_controller(window->timeline->widget, keys[1]);
    g_signal_connect_swapped(window_part(window, "find"), "activate", G_CALLBACK(find_typed), window);
    g_signal_connect_swapped(window_part(window, "time"), "activate", G_CALLBACK(go_to_typed), window);
}

void actions_update(struct window *window)
{
    const struct view *view = &window->timeline->view;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        g_simple_action_set_enabled(action_named(window, commands[i].name), true);
    gtk_widget_set_sensitive(window_part(window, "find"), true);
    gtk_widget_set_sensitive(window_part(window, "time"), true);
    GMenu *menu = window_part(window, "show");
    g_menu_remove_all(menu);
    unsigned toggles = toggles_of(view->loaded->store);
    for (int toggle = 0; toggle < TOGGLE_COUNT; toggle++) {
        g_simple_action_set_state(action_of_toggle(window, toggle),
                                  g_variant_new_boolean(view_shows(view, toggle)));
        if (toggles >> toggle & 1)
            g_menu_append(menu, toggle_name(toggle), text_format("win.show-%d", toggle).text);
    }
}
