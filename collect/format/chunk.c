#include "collect/format/chunk.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) && defined(__linux__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "shuffling works on little-endian words");

#define STRIP 512      /* rows that are transposed together, within the first-level cache */
#define OWN_TABLE 4096 /* a plane at least this long gets a Huffman table of its own */

struct chunk_codec {
    struct libdeflate_decompressor *decompressor;
    struct isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
    uint8_t planes[CHUNK_MAX_BYTES];
    uint8_t packed[CHUNK_PACKED_BYTES];
};

struct chunk_codec *chunk_codec_new(void)
{
    struct chunk_codec *codec = malloc(sizeof *codec);
    if (codec && !(codec->decompressor = libdeflate_alloc_decompressor())) {
        free(codec);
        return NULL;
    }
    return codec;
}

void chunk_codec_free(struct chunk_codec *codec)
{
    if (codec)
        libdeflate_free_decompressor(codec->decompressor);
    free(codec);
}

void *chunk_codec_packed(struct chunk_codec *codec)
{
    return codec->packed;
}

/* Plane k holds byte k of every row. Going by 32-bit words lets the compiler vectorise the byte moves. */
VECTORISED static void shuffle(uint8_t *restrict planes, const uint8_t *restrict rows, size_t count,
                               size_t size)
{
    uint32_t words[STRIP];
    for (size_t first = 0; first < count; first += STRIP) {
        size_t length = count - first < STRIP ? count - first : STRIP;
        for (size_t offset = 0; offset < size; offset += 4) {
#pragma GCC unroll 8
            for (size_t i = 0; i < length; i++)
                memcpy(&words[i], rows + (first + i) * size + offset, 4);
            for (size_t byte = 0; byte < 4; byte++) {
                uint8_t *plane = planes + (offset + byte) * count + first;
                for (size_t i = 0; i < length; i++)
                    plane[i] = (uint8_t)(words[i] >> (8 * byte));
            }
        }
    }
}

/* With a constant number of words in a row, whole rows are put together in vector registers. */
static inline __attribute__((always_inline)) void unshuffle_words(uint8_t *restrict rows,
                                                                  const uint8_t *restrict planes,
                                                                  size_t count, size_t size, size_t width)
{
    uint32_t words[8][STRIP];
    for (size_t first = 0; first < count; first += STRIP) {
        size_t length = count - first < STRIP ? count - first : STRIP;
        for (size_t offset = 0; offset < size; offset += 4 * width) {
            for (size_t word = 0; word < width; word++) {
                const uint8_t *plane = planes + (offset + 4 * word) * count + first;
                for (size_t i = 0; i < length; i++)
                    words[word][i] = plane[i] | (uint32_t)plane[count + i] << 8 |
                                     (uint32_t)plane[2 * count + i] << 16 |
                                     (uint32_t)plane[3 * count + i] << 24;
            }
            for (size_t i = 0; i < length; i++)
                for (size_t word = 0; word < width; word++)
                    memcpy(rows + (first + i) * size + offset + 4 * word, &words[word][i], 4);
        }
    }
}

VECTORISED static void unshuffle(uint8_t *restrict rows, const uint8_t *restrict planes, size_t count,
                                 size_t size)
{
    if (size == 32) /* signatures */
        unshuffle_words(rows, planes, count, 32, 8);
    else if (size == 12) /* records */
        unshuffle_words(rows, planes, count, 12, 3);
    else
        unshuffle_words(rows, planes, count, size, 1);
}

size_t chunk_pack(struct chunk_codec *codec, const void *rows, size_t count, size_t row_size)
{
    if (row_size == 1)
        memcpy(codec->planes, rows, count);
    else
        shuffle(codec->planes, rows, count, row_size);
    struct isal_zstream *stream = &codec->stream;
    isal_deflate_init(stream);
    stream->level = 1;
    stream->level_buf = codec->level_buffer;
    stream->level_buf_size = sizeof codec->level_buffer;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->flush = SYNC_FLUSH;
    stream->next_out = codec->packed;
    stream->avail_out = sizeof codec->packed;
    size_t total = count * row_size, step = count >= OWN_TABLE ? count : total;
    for (size_t done = 0; done < total; done += step) {
        stream->next_in = codec->planes + done;
        stream->avail_in = (uint32_t)step;
        stream->end_of_stream = done + step == total;
        if (isal_deflate(stream) != COMP_OK || stream->avail_in)
            return 0;
    }
    return stream->internal_state.state == ZSTATE_END ? stream->total_out : 0;
}

bool chunk_unpack(struct chunk_codec *codec, size_t packed_size, void *rows, size_t count, size_t row_size)
{
    if (libdeflate_zlib_decompress(codec->decompressor, codec->packed, packed_size, codec->planes,
                                   count * row_size, NULL) != LIBDEFLATE_SUCCESS)
        return false;
    unshuffle(rows, codec->planes, count, row_size);
    return true;
}
