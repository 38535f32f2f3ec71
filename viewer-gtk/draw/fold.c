#include "viewer-gtk/draw/fold.h"

#include <math.h>

#define LEAST_STACK 2 /* pixels, so that nothing recorded is invisible */

void fold_spread(struct fold *fold, int paint, bool waiting, double left, double right, double density)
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

struct canvas {
    uint32_t *pixels;
    size_t stride;
    int height, layer_count;
    struct {
        const float *shares;
        colour fill;
    } layers[2 * PAINT_COUNT];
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
        below += canvas->layers[i].shares[x];
        for (int top = MAX(canvas->height - (int)lrintf(below * scale), 0); y > top; y--)
            canvas->pixels[(y - 1) * canvas->stride + x] = 0xff000000 | canvas->layers[i].fill;
    }
}

cairo_surface_t *fold_finish(struct fold *fold, const struct theme *theme, int height)
{
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, fold->width, height);
    struct canvas canvas = {.pixels = (uint32_t *)cairo_image_surface_get_data(image),
                            .stride = cairo_image_surface_get_stride(image) / 4,
                            .height = height};
    for (int waiting = 0; waiting < 2; waiting++)
        for (int paint = 0; paint < PAINT_COUNT; paint++) {
            if (!fold->shares[paint][waiting])
                continue;
            canvas.layers[canvas.layer_count].shares = fold->shares[paint][waiting];
            canvas.layers[canvas.layer_count++].fill =
                waiting ? palette_waiting(theme, paint) : palette_colour(theme, paint);
        }
    for (size_t i = 0; canvas.pixels && i < height * canvas.stride; i++)
        canvas.pixels[i] = 0xff000000 | theme->lane;
    for (int x = 0; canvas.pixels && x < fold->width; x++)
        stack_column(&canvas, x);
    cairo_surface_mark_dirty(image);
    fold_clear(fold);
    return image;
}
