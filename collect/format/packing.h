/* The quick packing of a block's rows in the journal, which costs less than the writing that it saves.
 * Programs loop, so each 32-bit word is XORed with the same word of an earlier row, and then takes 0, 1, 2 or
 * 4 bytes. The first byte says how many rows earlier, and two in front of every eight words give their
 * lengths. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Room that packing `size` bytes of rows needs, and that unpacking them may read. */
#define PACKING_ROOM(size) ((size) + (size) / 16 + 64)

/* `size` and `row_size` are multiples of 4. Returns the packed size. One thread at a time. */
size_t packing_pack(uint8_t *packed, const void *rows, size_t size, size_t row_size);

/* False if the packed bytes are not those of `size` bytes of rows. */
bool packing_unpack(void *rows, size_t size, size_t row_size, const uint8_t *packed, size_t packed_size);
