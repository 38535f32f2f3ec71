/* A chunk in HDF5's stock shuffle+deflate encoding, packed and unpacked faster than its filters do it.
 * Row sizes are multiples of 4, or else 1 in packing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CHUNK_MAX_BYTES (1U << 20)

struct chunk_codec;

struct chunk_codec *chunk_codec_new(void);
void chunk_codec_free(struct chunk_codec *codec);

/* The codec's buffer for a packed chunk, of CHUNK_PACKED_BYTES: packing fills it, and unpacking reads it. */
#define CHUNK_PACKED_BYTES (2 * (size_t)CHUNK_MAX_BYTES)
void *chunk_codec_packed(struct chunk_codec *codec);

/* Returns the packed size, or 0 on failure. */
size_t chunk_pack(struct chunk_codec *codec, const void *rows, size_t count, size_t row_size);

bool chunk_unpack(struct chunk_codec *codec, size_t packed_size, void *rows, size_t count, size_t row_size);
