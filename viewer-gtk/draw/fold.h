/* What is too narrow to draw one by one. Each column of pixels gathers the share of its time that each paint
 * has, and is drawn as a stack of those shares. */
#pragma once

#include "viewer-gtk/draw/pen.h"

struct fold {
    int width;
    bool used;
    float *shares[PAINT_COUNT][2]; /* by column, or NULL: of working, and of waiting */
};

/* Columns from `left` to `right`, which need not be whole or within the width, are `density` full. */
void fold_spread(struct fold *fold, int paint, bool waiting, double left, double right, double density);

/* The same, and quick for what lies within one column, as most calls do. */
static inline void fold_add(struct fold *fold, int paint, bool waiting, double left, double right,
                            double density)
{
    float *shares = fold->shares[paint][waiting];
    if (!(left < right))
        return;
    if (shares && left >= 0 && right < fold->width && (int)left == (int)right && density > 0)
        shares[(int)left] += (float)((right - left) * density);
    else
        fold_spread(fold, paint, waiting, left, right, density);
}

/* Frees the shares. */
cairo_surface_t *fold_finish(struct fold *fold, const struct theme *theme, int height);
void fold_clear(struct fold *fold);
