#include "viewer-gtk/draw/png.h"

#include <glib.h>
#include <libdeflate.h>
#include <stdint.h>
#include <string.h>

enum { COLOUR_TYPE_RGB = 2, FILTER_UP = 2, DEFLATE_LEVEL = 1 };

static void put_chunk(FILE *file, const char *type, const void *data, size_t size)
{
    uint32_t length = GUINT32_TO_BE(size),
             check = GUINT32_TO_BE(libdeflate_crc32(libdeflate_crc32(0, type, 4), data, size));
    fwrite(&length, 4, 1, file);
    fwrite(type, 4, 1, file);
    fwrite(data, 1, size, file);
    fwrite(&check, 4, 1, file);
}

/* Replaces the pixels by PNG's rows of differences from the row above, which are shorter. Most rows of a
 * timeline repeat the one above. Returns their size. */
static size_t filter_rows(uint8_t *data, size_t width, size_t height, size_t stride)
{
    g_autofree uint32_t *rows = g_new0(uint32_t, 2 * width);
    uint8_t *out = data;
    for (size_t y = 0; y < height; y++, out += 1 + 3 * width) {
        const uint32_t *row = memcpy(rows + y % 2 * width, data + y * stride, 4 * width),
                       *above = rows + (y + 1) % 2 * width;
        *out = FILTER_UP;
        memset(out + 1, 0, 3 * width);
        for (size_t x = 0; x < width; x++)
            if (row[x] != above[x])
                for (int channel = 0, shift = 16; channel < 3; channel++, shift -= 8)
                    out[1 + 3 * x + channel] = (uint8_t)((row[x] >> shift) - (above[x] >> shift));
    }
    return out - data;
}

cairo_status_t png_write(cairo_surface_t *image, FILE *file)
{
    cairo_surface_flush(image);
    uint8_t *data = cairo_image_surface_get_data(image);
    uint32_t width = cairo_image_surface_get_width(image), height = cairo_image_surface_get_height(image);
    size_t size = filter_rows(data, width, height, cairo_image_surface_get_stride(image));
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    size_t room = libdeflate_zlib_compress_bound(NULL, size);
    g_autofree uint8_t *packed = g_try_malloc(room);
    size = compressor && packed ? libdeflate_zlib_compress(compressor, data, size, packed, room) : 0;
    libdeflate_free_compressor(compressor);
    if (!size)
        return CAIRO_STATUS_NO_MEMORY;
    const struct {
        uint32_t width, height;
        uint8_t bits, colour_type, defaults[3];
    } header = {GUINT32_TO_BE(width), GUINT32_TO_BE(height), 8, COLOUR_TYPE_RGB, {0}};
    fputs("\x89PNG\r\n\x1a\n", file);
    put_chunk(file, "IHDR", &header, 13);
    put_chunk(file, "IDAT", packed, size);
    put_chunk(file, "IEND", "", 0);
    return CAIRO_STATUS_SUCCESS;
}
