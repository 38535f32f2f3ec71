/* Text and plain shapes on a cairo context, in a theme. */
#pragma once

#include <pango/pangocairo.h>

#include "viewer-gtk/draw/palette.h"

struct area {
    double x, y, width, height;
};

static inline bool area_holds(struct area area, double x, double y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

struct pen {
    cairo_t *cairo;
    const struct theme *theme;
    PangoContext *context;
    GHashTable *layouts[2]; /* by text: plain and bold */
    cairo_pattern_t *hatches[PAINT_COUNT];
};

struct pen pen_new(cairo_t *cairo, bool dark);
void pen_clear(struct pen *pen);
typedef struct pen Pen;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pen, pen_clear)

enum text_style { TEXT_LEFT = 0, TEXT_CENTRED = 1, TEXT_RIGHT = 2, TEXT_BOLD = 4 };

double pen_measure(struct pen *pen, const char *text, unsigned style);

/* `y` is the middle of the line. Returns the width. The text is never markup. */
double pen_write(struct pen *pen, double x, double y, const char *text, unsigned style, colour ink);

/* From the left, and shortened if it is wider than `room`. */
void pen_write_within(struct pen *pen, double x, double y, double room, const char *text, unsigned style,
                      colour ink);

void pen_fill(struct pen *pen, struct area area, colour fill, double alpha);
void pen_hatch(struct pen *pen, struct area area, int paint);
void pen_outline(struct pen *pen, struct area area, colour ink, double width);

/* Saves the context's state; the caller restores it. */
void pen_clip(struct pen *pen, struct area area);

/* Unscaled, with its corner at a whole pixel. */
void pen_image(struct pen *pen, cairo_surface_t *image, double x, double y);
