#include "viewer-gtk/draw/palette.h"

const struct theme *palette_theme(bool dark)
{
    static const struct theme themes[] = {
        {0xffffff, 0xf7f8fa, 0xe9ecf1, 0xd5d9e0, 0x1f2430, 0x626b7a, 0x1f2430, 0x1c71d8, 0xd55e00, false},
        {0x1b1d22, 0x22252b, 0x30343d, 0x3e434d, 0xe8eaee, 0x9ba3b1, 0xf2f4f7, 0x78aeed, 0xff7a1f, true},
    };
    return &themes[dark];
}

int palette_first_paint(enum category category)
{
    return category <= CATEGORY_OPENMP ? (int)category
                                       : CATEGORY_OPENMP + 3 * (int)(category - CATEGORY_OPENMP);
}

int palette_paint_of(const struct function *function)
{
    int first = palette_first_paint(function->category);
    int count =
        (function->category == CATEGORY_REGION ? PAINT_COUNT : palette_first_paint(function->category + 1)) -
        first;
    return first + function->ordinal % count;
}

colour palette_colour(const struct theme *theme, int paint)
{
    /* After those of MPI and the tracer: OpenMP, GPU, transport and regions, around Paul Tol's muted and
     * light sets. */
    static const colour colours[PAINT_COUNT] = {0x0072b2, 0x009e73, 0xe69f00, 0xcc79a7, 0x56b4e9, 0xf0e442,
                                                0xa3a9b4, 0x000000, 0x44aa99, 0x8fd3c7, 0x2b7a6d, 0x7b68c8,
                                                0xa99be0, 0x4f3fa0, 0x999933, 0xc2c26b, 0x6e6e22, 0xa9c7e8,
                                                0xf2b8a0, 0xeedd88, 0xffc4d0, 0xa5dcc8, 0xcfdb7f, 0xcbbfe6};
    if (theme->dark && paint == CATEGORY_TRACER)
        return 0xffffff;
    if (theme->dark && paint == CATEGORY_OTHER_MPI)
        return 0x757c89;
    if (theme->dark && paint == CATEGORY_SEND)
        return 0x2a86d1;
    return theme->dark && paint >= palette_first_paint(CATEGORY_REGION)
               ? colour_mix(colours[paint], theme->page, 0.3)
               : colours[paint];
}

colour palette_waiting(const struct theme *theme, int paint)
{
    return colour_mix(palette_colour(theme, paint), theme->page, theme->dark ? 0.45 : 0.52);
}

colour palette_ink(colour background)
{
    double light =
        0.299 * (background >> 16) + 0.587 * (background >> 8 & 0xff) + 0.114 * (background & 0xff);
    return light > 135 ? 0x14171f : 0xffffff;
}

colour palette_heat(double value)
{
    static const colour viridis[] = {0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xfde725};
    double place = value > 0 ? MIN(value, 1) * 4 : 0;
    int step = MIN((int)place, 3);
    return colour_mix(viridis[step], viridis[step + 1], place - step);
}

colour colour_mix(colour from, colour to, double share)
{
    colour mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (colour)((from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share) << shift;
    return mixed;
}

void colour_set(cairo_t *cairo, colour value, double alpha)
{
    cairo_set_source_rgba(cairo, (value >> 16) / 255.0, (value >> 8 & 0xff) / 255.0, (value & 0xff) / 255.0,
                          alpha);
}
