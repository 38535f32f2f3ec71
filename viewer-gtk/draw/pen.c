#include "viewer-gtk/draw/pen.h"

#include <math.h>

#define FONT "Cantarell, Noto Sans, Segoe UI, Sans"
#define FONT_PIXELS 12
#define HATCH_PERIOD 8

struct pen pen_new(cairo_t *cairo, bool dark)
{
    struct pen pen = {
        .cairo = cairo, .theme = palette_theme(dark), .context = pango_cairo_create_context(cairo)};
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    pango_cairo_context_set_font_options(pen.context, options);
    cairo_font_options_destroy(options);
    for (int bold = 0; bold < 2; bold++)
        pen.layouts[bold] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_object_unref);
    return pen;
}

void pen_clear(struct pen *pen)
{
    for (int paint = 0; paint < PAINT_COUNT; paint++)
        g_clear_pointer(&pen->hatches[paint], cairo_pattern_destroy);
    g_hash_table_unref(pen->layouts[0]);
    g_hash_table_unref(pen->layouts[1]);
    g_object_unref(pen->context);
}

static PangoLayout *layout_of(struct pen *pen, const char *text, unsigned style)
{
    GHashTable *layouts = pen->layouts[(style & TEXT_BOLD) != 0];
    PangoLayout *layout = g_hash_table_lookup(layouts, text);
    if (layout)
        return layout;
    PangoFontDescription *font = pango_font_description_new();
    pango_font_description_set_family_static(font, FONT);
    pango_font_description_set_absolute_size(font, FONT_PIXELS * PANGO_SCALE);
    pango_font_description_set_weight(font, style & TEXT_BOLD ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
    layout = pango_layout_new(pen->context);
    pango_layout_set_font_description(layout, font);
    pango_font_description_free(font);
    pango_layout_set_text(layout, text, -1);
    g_hash_table_insert(layouts, g_strdup(text), layout);
    return layout;
}

double pen_measure(struct pen *pen, const char *text, unsigned style)
{
    int width;
    pango_layout_get_pixel_size(layout_of(pen, text, style), &width, NULL);
    return width;
}

static double show(struct pen *pen, PangoLayout *layout, double x, double y, unsigned style, colour ink)
{
    int width, height;
    pango_layout_get_pixel_size(layout, &width, &height);
    colour_set(pen->cairo, ink, 1);
    cairo_move_to(pen->cairo, round(x - width * (style & (TEXT_CENTRED | TEXT_RIGHT)) / 2.0),
                  round(y - height / 2.0));
    pango_cairo_show_layout(pen->cairo, layout);
    cairo_new_path(pen->cairo);
    return width;
}

double pen_write(struct pen *pen, double x, double y, const char *text, unsigned style, colour ink)
{
    return show(pen, layout_of(pen, text, style), x, y, style, ink);
}

void pen_write_within(struct pen *pen, double x, double y, double room, const char *text, unsigned style,
                      colour ink)
{
    if (pen_measure(pen, text, style) <= room) {
        pen_write(pen, x, y, text, style, ink);
        return;
    }
    g_autoptr(PangoLayout) layout = pango_layout_copy(layout_of(pen, text, style));
    pango_layout_set_width(layout, (int)MAX(room, 1) * PANGO_SCALE);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
    show(pen, layout, x, y, style, ink);
}

static void add_rectangle(struct pen *pen, struct area area)
{
    cairo_rectangle(pen->cairo, area.x, area.y, area.width, area.height);
}

void pen_fill(struct pen *pen, struct area area, colour fill, double alpha)
{
    colour_set(pen->cairo, fill, alpha);
    add_rectangle(pen, area);
    cairo_fill(pen->cairo);
}

static cairo_pattern_t *new_hatch(const struct theme *theme, int paint)
{
    /* Many periods wide, since cairo repeats a narrow image slowly. */
    const int width = 16 * HATCH_PERIOD;
    const colour colours[] = {palette_waiting(theme, paint),
                              colour_mix(palette_waiting(theme, paint), theme->page, 0.42)};
    cairo_surface_t *tile = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, HATCH_PERIOD);
    for (int y = 0; y < HATCH_PERIOD; y++) {
        uint32_t *pixels = (uint32_t *)(cairo_image_surface_get_data(tile) +
                                        (size_t)y * cairo_image_surface_get_stride(tile));
        for (int x = 0; x < width; x++)
            pixels[x] = 0xff000000 | colours[(x + y) % HATCH_PERIOD < 3];
    }
    cairo_surface_mark_dirty(tile);
    cairo_pattern_t *pattern = cairo_pattern_create_for_surface(tile);
    cairo_surface_destroy(tile);
    cairo_pattern_set_extend(pattern, CAIRO_EXTEND_REPEAT);
    cairo_pattern_set_filter(pattern, CAIRO_FILTER_NEAREST);
    return pattern;
}

void pen_hatch(struct pen *pen, struct area area, int paint)
{
    if (area.width <= HATCH_PERIOD) {
        pen_fill(pen, area, palette_waiting(pen->theme, paint), 1);
        return;
    }
    if (!pen->hatches[paint])
        pen->hatches[paint] = new_hatch(pen->theme, paint);
    cairo_set_source(pen->cairo, pen->hatches[paint]);
    add_rectangle(pen, area);
    cairo_fill(pen->cairo);
}

void pen_outline(struct pen *pen, struct area area, colour ink, double width)
{
    colour_set(pen->cairo, ink, 1);
    cairo_set_line_width(pen->cairo, width);
    add_rectangle(
        pen, (struct area){area.x - width / 2, area.y - width / 2, area.width + width, area.height + width});
    cairo_stroke(pen->cairo);
}

void pen_clip(struct pen *pen, struct area area)
{
    cairo_save(pen->cairo);
    add_rectangle(pen, area);
    cairo_clip(pen->cairo);
}

void pen_image(struct pen *pen, cairo_surface_t *image, double x, double y)
{
    cairo_set_source_surface(pen->cairo, image, x, y);
    cairo_pattern_set_filter(cairo_get_source(pen->cairo), CAIRO_FILTER_NEAREST);
    add_rectangle(pen, (struct area){x, y, cairo_image_surface_get_width(image),
                                     cairo_image_surface_get_height(image)});
    cairo_fill(pen->cairo);
}
