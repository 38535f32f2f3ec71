#include "viewer-gtk/ui/start.h"

#include "viewer-gtk/draw/export.h"

enum { TIMELINE_WIDTH = 1600, CHART_WIDTH = 800, CHART_HEIGHT = 600 };

static bool parse_time(const char *flag, const char *text, const struct loaded *loaded, int64_t *time,
                       GError **error)
{
    if (!text || loaded_parse_time(loaded, text, time, error))
        return true;
    g_prefix_error(error, "%s: ", flag);
    return false;
}

bool start_apply(const struct start *start, struct view *view, GError **error)
{
    const struct loaded *loaded = view->loaded;
    int64_t from = loaded->begin, to = loaded->end;
    if (start->critical_path)
        view->hidden &= ~(1U << TOGGLE_CRITICAL_PATH);
    if (!parse_time("--from", start->from, loaded, &from, error) ||
        !parse_time("--to", start->to, loaded, &to, error))
        return false;
    if (MAX(from, loaded->begin) >= MIN(to, loaded->end))
        return tool_fail(error, "--from and --to leave nothing of %s, which runs from %s to %s",
                         loaded->store->path, text_duration((double)loaded->begin).text,
                         text_duration((double)loaded->end).text);
    view_set_interval(view, MAX(from, loaded->begin), MIN(to, loaded->end));
    return true;
}

bool start_export(const struct tool_options *options, const struct start *start, const char *target,
                  GError **error)
{
    g_autofree char *path = tool_find_matched(options, error), *note = NULL;
    g_autoptr(Store) store = path ? store_open(path, STORE_CACHE_OF_EXPORT, error) : NULL;
    g_autoptr(Choice) choice = store ? choice_new(store, &start->choice, error) : NULL;
    g_autoptr(Loaded) loaded = choice ? loaded_new(store, choice, NULL, error) : NULL;
    if (!loaded)
        return false;
    int width = start->table ? CHART_WIDTH : TIMELINE_WIDTH;
    struct view view = view_new(loaded, start->width ? start->width : width, start->height);
    view.dark = start->dark;
    if (!start->height)
        view.height = start->table ? CHART_HEIGHT : MIN(layout_natural_height(&view), EXPORT_MOST_PIXELS);
    if (!start_apply(start, &view, error) ||
        !export_view(&view, start->table ? sheet_kind_named(start->table, NULL) : NULL, target, &note, error))
        return false;
    g_auto(Layout) layout = layout_new(&view);
    if (!start->table && layout.total_height - layout.gap > layout.lanes.height)
        note = g_strdup_printf("%s is cut off at rank %d; choose fewer ranks%s", target,
                               loaded->tracks[layout.drawn.last - 1].rank,
                               start->height ? ", or raise --height" : "");
    tool_note(note);
    return true;
}
