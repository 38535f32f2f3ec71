#include "viewer-gtk/draw/png.h"

#include <glib.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { COLOUR_TYPE_RGB = 2, FILTER_UP = 2, CHUNK_BYTES = 1 << 16 };

struct encoder {
    struct isal_zstream stream;
    uint8_t work[ISAL_DEF_LVL1_DEFAULT], chunk[CHUNK_BYTES];
};

static void put_chunk(FILE *file, const char *type, const void *data, size_t size)
{
    uint32_t length = GUINT32_TO_BE(size),
             check = GUINT32_TO_BE(crc32_gzip_refl(crc32_gzip_refl(0, (const uint8_t *)type, 4), data, size));
    fwrite(&length, 4, 1, file);
    fwrite(type, 4, 1, file);
    fwrite(data, 1, size, file);
    fwrite(&check, 4, 1, file);
}

/* As its differences from the row above, which most rows of a timeline repeat. */
static void filter_row(uint8_t *out, const uint32_t *row, const uint32_t *above, size_t width)
{
    *out++ = FILTER_UP;
    memset(out, 0, 3 * width);
    for (size_t x = memcmp(row, above, 4 * width) == 0 ? width : 0; x < width; x++)
        if (row[x] != above[x])
            for (int channel = 0, shift = 16; channel < 3; channel++, shift -= 8)
                out[3 * x + channel] = (uint8_t)((row[x] >> shift) - (above[x] >> shift));
}

static void put_row(struct encoder *encoder, uint8_t *row, size_t size, bool last, FILE *file)
{
    struct isal_zstream *stream = &encoder->stream;
    stream->next_in = row;
    stream->avail_in = size;
    stream->end_of_stream = last;
    for (bool ended = false; last ? !ended : stream->avail_in > 0;) {
        if (isal_deflate(stream) != COMP_OK)
            g_error("ISA-L refuses the parameters of the PNG's stream");
        ended = stream->internal_state.state == ZSTATE_END;
        if (stream->avail_out > 0 && !ended)
            continue;
        put_chunk(file, "IDAT", encoder->chunk, CHUNK_BYTES - stream->avail_out);
        stream->next_out = encoder->chunk;
        stream->avail_out = CHUNK_BYTES;
    }
}

static struct encoder *encoder_new(void)
{
    struct encoder *encoder = g_new(struct encoder, 1);
    struct isal_zstream *stream = &encoder->stream;
    isal_deflate_init(stream);
    stream->gzip_flag = IGZIP_ZLIB;
    stream->level = 1;
    stream->level_buf = encoder->work;
    stream->level_buf_size = sizeof encoder->work;
    stream->next_out = encoder->chunk;
    stream->avail_out = CHUNK_BYTES;
    return encoder;
}

void png_write(cairo_surface_t *image, FILE *file)
{
    cairo_surface_flush(image);
    const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(image);
    size_t width = cairo_image_surface_get_width(image), height = cairo_image_surface_get_height(image),
           stride = cairo_image_surface_get_stride(image) / 4;
    const struct {
        uint32_t width, height;
        uint8_t bits, colour_type, defaults[3];
    } header = {GUINT32_TO_BE(width), GUINT32_TO_BE(height), 8, COLOUR_TYPE_RGB, {0}};
    fputs("\x89PNG\r\n\x1a\n", file);
    put_chunk(file, "IHDR", &header, 13);
    g_autofree struct encoder *encoder = encoder_new();
    g_autofree uint32_t *black = g_new0(uint32_t, width);
    g_autofree uint8_t *row = g_malloc(1 + 3 * width);
    for (size_t y = 0; y < height; y++) {
        filter_row(row, pixels + y * stride, y ? pixels + (y - 1) * stride : black, width);
        put_row(encoder, row, 1 + 3 * width, y == height - 1, file);
    }
    put_chunk(file, "IEND", "", 0);
}
