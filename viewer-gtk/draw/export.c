#include "viewer-gtk/draw/export.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#include "analyses/support/tool.h"
#include "viewer-gtk/draw/chart.h"
#include "viewer-gtk/draw/paint.h"
#include "viewer-gtk/draw/png.h"

enum format { FORMAT_PNG, FORMAT_SVG, FORMAT_PDF, FORMAT_CSV, FORMAT_UNKNOWN };

static enum format format_of(const char *path)
{
    static const char *const suffixes[] = {".png", ".svg", ".pdf", ".csv"};
    const char *suffix = strrchr(path, '.');
    enum format format = FORMAT_PNG;
    while (format < FORMAT_UNKNOWN && !(suffix && g_ascii_strcasecmp(suffix, suffixes[format]) == 0))
        format++;
    return format;
}

static cairo_status_t write_bytes(void *file, const unsigned char *data, unsigned size)
{
    return fwrite(data, 1, size, file) == size ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_WRITE_ERROR;
}

static cairo_status_t write_picture(const struct view *view, const struct sheet *sheet, enum format format,
                                    FILE *file)
{
    cairo_surface_t *surface =
        format == FORMAT_PNG ? cairo_image_surface_create(CAIRO_FORMAT_RGB24, view->width, view->height)
        : format == FORMAT_SVG
            ? cairo_svg_surface_create_for_stream(write_bytes, file, view->width, view->height)
            : cairo_pdf_surface_create_for_stream(write_bytes, file, view->width, view->height);
    cairo_t *cairo = cairo_create(surface);
    g_autoptr(Scene) scene = sheet ? NULL : scene_new(view, ENDLESS_PATIENCE, NULL);
    if (sheet)
        chart_paint(sheet, cairo, view->width, view->height, view->dark);
    else
        paint_scene(scene, cairo);
    cairo_status_t status = cairo_status(cairo);
    cairo_destroy(cairo);
    if (!status && format == FORMAT_PNG)
        png_write(surface, file);
    cairo_surface_finish(surface);
    status = status ? status : cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    return status;
}

static bool write_contents(const struct view *view, const struct sheet_kind *kind, const char *path,
                           FILE *file, char **note, GError **error)
{
    struct scope scope = view_scope(view);
    g_autoptr(Sheet) sheet = kind ? sheet_new(kind, &scope, SHEET_EXPORTED_ROWS, NULL) : NULL;
    if (sheet && sheet->cut)
        *note = g_strdup_printf("%s has only the first %s rows", path, text_count(SHEET_EXPORTED_ROWS).text);
    cairo_status_t status = CAIRO_STATUS_SUCCESS;
    if (sheet && format_of(path) == FORMAT_CSV)
        sheet_write_csv(sheet, file);
    else
        status = write_picture(view, sheet, format_of(path), file);
    if (fflush(file) != 0 || ferror(file))
        return tool_fail(error, "%s: %s", path, g_strerror(errno));
    return status ? tool_fail(error, "%s: %s", path, cairo_status_to_string(status))
                  : store_check(view->loaded->store, error);
}

bool export_view(const struct view *view, const struct sheet_kind *kind, const char *path, char **note,
                 GError **error)
{
    enum format format = format_of(path);
    if (kind && kind->chart == CHART_NONE && format != FORMAT_CSV)
        return tool_fail(error, "%s: the table \"%s\" is saved as .csv", path, kind->name);
    if (format == FORMAT_UNKNOWN || (!kind && format == FORMAT_CSV))
        return tool_fail(error, "%s: a picture is saved as .png, .svg or .pdf, and a table (--table) as .csv",
                         path);
    g_autofree char *temporary = g_strdup_printf("%s.%08x.tmp", path, g_random_int());
    FILE *file = g_fopen(temporary, "wbx");
    if (!file)
        return tool_fail(error, "%s: %s", path, g_strerror(errno));
    bool good = write_contents(view, kind, path, file, note, error);
    if ((fclose(file) != 0 && good) || (good && g_rename(temporary, path) != 0))
        good = tool_fail(error, "%s: %s", path, g_strerror(errno));
    if (!good)
        g_remove(temporary);
    return good;
}
