#include "viewer-gtk/ui/pane.h"

#include <inttypes.h>

#include "viewer-gtk/draw/chart.h"
#include "viewer-gtk/ui/index_list.h"
#include "viewer-gtk/ui/navigate.h"
#include "viewer-gtk/ui/timeline.h"

#define STILL_MILLISECONDS 250
#define MOST_COLUMNS 12

struct column_place {
    struct pane *pane;
    int index;
};

struct pane {
    struct window *window;
    const struct sheet_kind *kind;
    struct scope scope; /* last asked for; holds a reference to `loaded` */
    struct sheet *sheet;
    struct errand *errand;
    guint timer;
    GtkColumnView *table;
    GtkSortListModel *sorted;
    struct column_place columns[MOST_COLUMNS];
    int sorted_by; /* as the keys left it */
    bool ascending;
};

static bool follows_interval(const struct sheet_kind *kind)
{
    const struct sheet_kind *pane = pane_kinds;
    while (pane->name && pane != kind)
        pane++;
    return pane->name != NULL;
}

static void make_cell(GtkSignalListItemFactory *factory G_GNUC_UNUSED, GtkListItem *item,
                      gpointer data G_GNUC_UNUSED)
{
    gtk_list_item_set_child(item, gtk_label_new(NULL));
}

static void fill_cell(GtkSignalListItemFactory *factory G_GNUC_UNUSED, GtkListItem *item, gpointer data)
{
    const struct column_place *place = data;
    const struct sheet *sheet = place->pane->sheet;
    enum cell_type type = sheet->kind->columns[place->index].type;
    g_autofree char *text =
        sheet_cell_text(type, sheet_cells(sheet, index_of_item(gtk_list_item_get_item(item)))[place->index]);
    bool is_long = g_utf8_strlen(text, -1) > 40, is_last = place->index == sheet->column_count - 1;
    g_object_set(gtk_list_item_get_child(item), "label", text, "xalign", type == CELL_TEXT ? 0.0 : 1.0,
                 "tooltip-text", is_long ? text : NULL, "ellipsize",
                 is_long && !is_last ? PANGO_ELLIPSIZE_END : PANGO_ELLIPSIZE_NONE, "wrap", is_long && is_last,
                 "width-chars", is_long ? 36 : -1, "max-width-chars", is_last ? 70 : 40, NULL);
}

static int compare_items(gconstpointer first, gconstpointer second, gpointer data)
{
    const struct column_place *place = data;
    const struct sheet *sheet = place->pane->sheet;
    return COMPARE(sheet_compare(sheet->kind->columns[place->index].type,
                                 sheet_cells(sheet, index_of_item((gpointer)first))[place->index],
                                 sheet_cells(sheet, index_of_item((gpointer)second))[place->index]),
                   0);
}

static void make_columns(struct pane *pane)
{
    gtk_column_view_sort_by_column(pane->table, NULL, GTK_SORT_ASCENDING);
    GListModel *columns = gtk_column_view_get_columns(pane->table);
    for (GtkColumnViewColumn *column; (column = g_list_model_get_item(columns, 0)); g_object_unref(column))
        gtk_column_view_remove_column(pane->table, column);
    const struct sheet_kind *kind = pane->sheet->kind;
    int last = pane->sheet->column_count - 1;
    pane->sorted_by = kind->order;
    pane->ascending = kind->ascending;
    for (int i = 0; i <= last; i++) {
        const struct sheet_column *about = &kind->columns[i];
        pane->columns[i] = (struct column_place){pane, i};
        g_autoptr(GtkColumnViewColumn) column = gtk_column_view_column_new(
            about->title, index_list_factory(make_cell, fill_cell, &pane->columns[i]));
        g_autoptr(GtkCustomSorter) sorter = gtk_custom_sorter_new(compare_items, &pane->columns[i], NULL);
        bool expands = kind->columns[last].type == CELL_TEXT ? i == last : about->type == CELL_TEXT;
        g_object_set(column, "sorter", sorter, "resizable", true, "expand",
                     expands || kind->chart != CHART_NONE, NULL);
        gtk_column_view_append_column(pane->table, column);
    }
}

void pane_sort(struct pane *pane, int columns)
{
    if (!pane->sheet)
        return;
    pane->sorted_by = (pane->sorted_by + columns) % pane->sheet->column_count;
    pane->ascending =
        columns ? pane->sheet->kind->columns[pane->sorted_by].type == CELL_TEXT : !pane->ascending;
    g_autoptr(GtkColumnViewColumn) column =
        g_list_model_get_item(gtk_column_view_get_columns(pane->table), pane->sorted_by);
    gtk_column_view_sort_by_column(pane->table, column,
                                   pane->ascending ? GTK_SORT_ASCENDING : GTK_SORT_DESCENDING);
}

struct filling {
    struct pane *pane;
    const struct sheet_kind *kind;
    struct scope scope;
    struct sheet *sheet;
};

static void fill(void *request, GCancellable *cancel)
{
    struct filling *filling = request;
    /* A chart wants all its rows. */
    filling->sheet =
        sheet_new(filling->kind, &filling->scope,
                  filling->kind->chart == CHART_NONE ? SHEET_SHOWN_ROWS : 10 * SHEET_SHOWN_ROWS, cancel);
}

static void write_caption(struct pane *pane, const struct scope *scope)
{
    const struct sheet *sheet = pane->sheet;
    const struct interval *selection = &pane->window->timeline->selection;
    bool analysed = sheet->store->counts[MATCHED_WAIT_STATE] > 0 && sheet->store->summary->ideal_time > 0;
    struct text rows =
        text_format("%s%s", sheet->cut ? "the first " : "", text_counted(sheet->rows->len, "row").text);
    struct text caption =
        follows_interval(sheet->kind)
            ? text_format("%s %s, %s", selection->from < selection->to ? "Selected" : "Visible",
                          text_duration((double)(scope->to - scope->from)).text, rows.text)
            : text_format("%s, %s", sheet->kind->title,
                          sheet->rows->len ? rows.text
                          : analysed       ? "none found"
                                           : "none: run mat or pmat without -m for the analyses");
    g_object_set(window_part(pane->window, "caption"), "label", caption.text, "tooltip-text", caption.text,
                 NULL);
    g_debug("table %s rows=%u from=%" PRId64 " to=%" PRId64, sheet->kind->name, sheet->rows->len, scope->from,
            scope->to);
}

static void show_sheet(void *request)
{
    struct filling *filling = request;
    struct pane *pane = filling->pane;
    if (!window_check(pane->window, filling->sheet->store))
        return;
    gtk_sort_list_model_set_model(pane->sorted, NULL);
    g_autoptr(Sheet) earlier = pane->sheet;
    pane->sheet = g_steal_pointer(&filling->sheet);
    if (!earlier || earlier->kind != pane->sheet->kind)
        make_columns(pane);
    g_autoptr(GListModel) rows = index_list_new(pane->sheet->rows->len);
    gtk_sort_list_model_set_model(pane->sorted, rows);
    gtk_widget_set_visible(window_part(pane->window, "chart"), pane->sheet->kind->chart != CHART_NONE);
    gtk_widget_queue_draw(window_part(pane->window, "chart"));
    write_caption(pane, &filling->scope);
}

static void free_filling(void *request)
{
    struct filling *filling = request;
    loaded_unref(filling->scope.loaded);
    g_clear_pointer(&filling->sheet, sheet_free);
    g_free(filling);
}

static bool is_current(const struct pane *pane, const struct scope *scope)
{
    const struct scope *last = &pane->scope;
    if (!last->loaded || !follows_interval(pane->kind))
        return last->loaded && last->loaded->store == scope->loaded->store;
    return last->loaded == scope->loaded && last->from == scope->from && last->to == scope->to &&
           last->hidden_categories == scope->hidden_categories && last->hidden_links == scope->hidden_links;
}

static gboolean refresh(gpointer data)
{
    struct pane *pane = data;
    pane->timer = 0;
    if (!pane->window->timeline->view.loaded || !gtk_widget_get_visible(window_part(pane->window, "panes")))
        return G_SOURCE_REMOVE;
    struct view view = timeline_pane_view(pane->window->timeline);
    struct scope scope = view_scope(&view);
    if (is_current(pane, &scope))
        return G_SOURCE_REMOVE;
    g_clear_pointer(&pane->scope.loaded, loaded_unref);
    pane->scope = scope;
    loaded_ref(scope.loaded); /* for the pane */
    loaded_ref(scope.loaded); /* and for the request */
    gtk_label_set_text(window_part(pane->window, "caption"), "Reading\u2026");
    errand_start(pane->errand,
                 g_memdup2(&(struct filling){pane, pane->kind, scope, NULL}, sizeof(struct filling)));
    return G_SOURCE_REMOVE;
}

void pane_hold(struct pane *pane)
{
    g_clear_handle_id(&pane->timer, g_source_remove);
}

void pane_follow(struct pane *pane)
{
    pane_hold(pane);
    bool is_new = pane->scope.loaded != pane->window->timeline->view.loaded;
    pane->timer = g_timeout_add(is_new ? 0 : STILL_MILLISECONDS, refresh, pane);
}

void pane_show(struct pane *pane, const struct sheet_kind *kind)
{
    pane->kind = kind;
    g_clear_pointer(&pane->scope.loaded, loaded_unref);
    pane_hold(pane);
    refresh(pane);
}

const struct sheet_kind *pane_kind(const struct pane *pane)
{
    return pane->kind;
}

static void choose_row(GtkSingleSelection *selection, GParamSpec *property G_GNUC_UNUSED, struct pane *pane)
{
    gpointer item = gtk_single_selection_get_selected_item(selection);
    struct timeline *timeline = pane->window->timeline;
    if (!item || pane->sheet->store != timeline->view.loaded->store)
        return;
    /* The interval is pinned, or the zoom would take the other rows away. */
    if (follows_interval(pane->sheet->kind) && timeline->selection.from == timeline->selection.to)
        timeline_select(timeline, timeline->view.from, timeline->view.to);
    const struct target *target = sheet_target(pane->sheet, index_of_item(item));
    if (follows_interval(pane->sheet->kind) && target->message < 0) {
        g_autofree char *name =
            g_strconcat("\"", sheet_cells(pane->sheet, index_of_item(item))->text, "\"", NULL);
        navigate_find(pane->window, name, false);
    } else {
        navigate_to(pane->window, *target, true);
    }
}

static void activate_row(GtkColumnView *table, guint position, struct pane *pane)
{
    GtkSingleSelection *selection = GTK_SINGLE_SELECTION(gtk_column_view_get_model(table));
    if (gtk_single_selection_get_selected(selection) == position)
        choose_row(selection, NULL, pane);
    else
        gtk_single_selection_set_selected(selection, position);
}

static void draw_chart(GtkDrawingArea *area G_GNUC_UNUSED, cairo_t *cairo, int width, int height,
                       gpointer data)
{
    const struct pane *pane = data;
    if (pane->sheet && pane->sheet->kind->chart != CHART_NONE)
        chart_paint(pane->sheet, cairo, width, height, pane->window->timeline->view.dark);
}

struct pane *pane_new(struct window *window)
{
    static const struct errand_kind fillings = {fill, show_sheet, free_filling, true};
    struct pane *pane = g_new(struct pane, 1);
    *pane = (struct pane){.window = window,
                          .kind = pane_kinds,
                          .errand = errand_new(&fillings),
                          .table = window_part(window, "table")};
    pane->sorted = gtk_sort_list_model_new(NULL, g_object_ref(gtk_column_view_get_sorter(pane->table)));
    g_autoptr(GtkSingleSelection) selection =
        g_object_new(GTK_TYPE_SINGLE_SELECTION, "autoselect", false, "model", pane->sorted, NULL);
    gtk_column_view_set_model(pane->table, GTK_SELECTION_MODEL(selection));
    g_signal_connect(selection, "notify::selected-item", G_CALLBACK(choose_row), pane);
    g_signal_connect(pane->table, "activate", G_CALLBACK(activate_row), pane);
    gtk_drawing_area_set_draw_func(window_part(window, "chart"), draw_chart, pane, NULL);
    for (const struct sheet_kind *kind = pane_kinds; kind->name; kind++) {
        GtkWidget *tab = gtk_toggle_button_new_with_label(kind->title);
        gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(tab),
                                                text_format("win.table::%s", kind->name).text);
        gtk_widget_add_css_class(tab, "flat");
        gtk_box_append(window_part(window, "tabs"), tab);
    }
    return pane;
}
