#include "viewer-gtk/draw/fold.h"

#include <string.h>

#define LEAST_STACK 2 /* pixels, so that nothing recorded is invisible */

void fold_add(struct fold *fold, int paint, bool waiting, double left, double right, double density)
{
    left = MAX(left, 0);
    right = MIN(right, fold->width);
    if (!(left < right && density > 0))
        return;
    float **shares = &fold->shares[paint][waiting];
    if (!*shares)
        *shares = g_new0(float, fold->width);
    fold->used = true;
    for (int column = (int)left; column < right; column++)
        (*shares)[column] += (float)((MIN(column + 1, right) - MAX(column, left)) * density);
}

void fold_clear(struct fold *fold)
{
    for (int paint = 0; paint < PAINT_COUNT; paint++) {
        g_clear_pointer(&fold->shares[paint][0], g_free);
        g_clear_pointer(&fold->shares[paint][1], g_free);
    }
    fold->used = false;
}

struct layer {
    const float *shares;
    colour colours[2]; /* between the stripes, and on them */
};

struct canvas {
    uint32_t *pixels;
    size_t stride;
    int height, phase;
    struct layer layers[2 * PAINT_COUNT];
    int layer_count;
};

static void stack_column(const struct canvas *canvas, int x)
{
    float total = 0, below = 0;
    for (int i = 0; i < canvas->layer_count; i++)
        total += canvas->layers[i].shares[x];
    if (!(total > 1e-20F && total < 1e20F))
        return;
    float scale =
        CLAMP(total * (float)canvas->height, MIN(LEAST_STACK, canvas->height), canvas->height) / total;
    for (int i = 0, y = canvas->height; i < canvas->layer_count; i++) {
        const struct layer *layer = &canvas->layers[i];
        below += layer->shares[x];
        for (int top = MAX(canvas->height - (int)(below * scale + 0.5F), 0); y > top;) {
            y--;
            canvas->pixels[y * canvas->stride + x] =
                0xff000000 | layer->colours[palette_is_stripe(x + canvas->phase, y)];
        }
    }
}

cairo_surface_t *fold_finish(struct fold *fold, const struct theme *theme, struct area area)
{
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, fold->width, (int)area.height);
    struct canvas canvas = {.pixels = (uint32_t *)cairo_image_surface_get_data(image),
                            .stride = cairo_image_surface_get_stride(image) / 4,
                            .height = (int)area.height,
                            .phase = (int)(area.x + area.y) % HATCH_PERIOD + HATCH_PERIOD};
    for (int waiting = 0; waiting < 2; waiting++)
        for (int paint = 0; paint < PAINT_COUNT; paint++) {
            colour solid = palette_colour(theme, paint);
            if (fold->shares[paint][waiting])
                canvas.layers[canvas.layer_count++] =
                    (struct layer){fold->shares[paint][waiting],
                                   {waiting ? palette_hatch(theme, paint, false) : solid,
                                    waiting ? palette_hatch(theme, paint, true) : solid}};
        }
    for (int x = 0; canvas.pixels && x < fold->width; x++)
        canvas.pixels[x] = 0xff000000 | theme->lane;
    for (int y = 1; canvas.pixels && y < canvas.height; y++)
        memcpy(canvas.pixels + y * canvas.stride, canvas.pixels, canvas.stride * 4);
    for (int x = 0; canvas.pixels && x < fold->width; x++)
        stack_column(&canvas, x);
    cairo_surface_mark_dirty(image);
    fold_clear(fold);
    return image;
}
