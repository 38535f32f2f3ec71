/* The colours. Those of MPI calls are Okabe and Ito's, which stay apart under each common colour blindness,
 * and waiting is told by lightness and hatching, not by hue. */
#pragma once

#include <cairo.h>

#include "viewer-gtk/data/store.h"

typedef uint32_t colour; /* 0xRRGGBB */

struct theme {
    colour page, panel, lane, rule, text, faint_text, arrow, accent, critical;
    bool dark;
};

const struct theme *palette_theme(bool dark);

/* A category has one paint, or several so that neighbours in its lanes differ. */
#define PAINT_COUNT 24
int palette_paint_of(const struct function *function);
int palette_first_paint(enum category category);
colour palette_colour(const struct theme *theme, int paint);

/* A paler shade, which is hatched where there is room. */
colour palette_waiting(const struct theme *theme, int paint);

/* Black or white, whichever reads better on it. */
colour palette_ink(colour background);

/* From little, at 0, to much, at 1. */
colour palette_heat(double value);

colour colour_mix(colour from, colour to, double share);
void colour_set(cairo_t *cairo, colour value, double alpha);
