/* The quick packing of a block's rows in the journal, which costs less than the writing that it saves.
 * Each 32-bit word is XORed with the same word of the row before, and stored without its high zero bytes.
 * A byte in front of every four words gives their lengths. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Room that packing `size` bytes of rows needs, and that unpacking them may read. */
#define PACKING_ROOM(size) ((size) + (size) / 16 + 32)

/* `size` and `row_size` are multiples of 4. Returns the packed size. One thread at a time. */
size_t packing_pack(uint8_t *packed, const void *rows, size_t size, size_t row_size);

/* False if the packed bytes are not those of `size` bytes of rows. */
bool packing_unpack(void *rows, size_t size, size_t row_size, const uint8_t *packed, size_t packed_size);
