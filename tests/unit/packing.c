/* The journal's packing gives back what it was given, within the room that it asks for. */
#include "collect/format/packing.h"

#include <glib.h>
#include <string.h>

#define MAX_ROWS 300

/* Rows that repeat with some period, changed by words of every length and at the edges between lengths. */
static uint32_t *new_rows(GRand *random, size_t count, size_t row_words)
{
    static const uint32_t edges[] = {1,      0xff,   0x100,   0x7f00,     0x7ffe,    0x7fff,
                                     0x8000, 0xffff, 0x10000, 0xffff8000, 0xffffffff};
    uint32_t *words = g_new(uint32_t, count + 1);
    size_t stride = row_words * (size_t)g_rand_int_range(random, 1, 40);
    int calm = g_rand_int_range(random, 1, 20);
    for (size_t i = 0; i < count; i++) {
        uint32_t change = g_rand_boolean(random) ? edges[g_rand_int(random) % G_N_ELEMENTS(edges)]
                                                 : g_rand_int(random) >> g_rand_int_range(random, 0, 32);
        words[i] = i < stride ? change : words[i - stride] ^ (g_rand_int_range(random, 0, calm) ? 0 : change);
    }
    return words;
}

static void test_round_trip(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        size_t row_size = round % 2 ? 12 : 32,
               size = row_size * (size_t)g_rand_int_range(random, 0, MAX_ROWS);
        g_autofree uint32_t *rows = new_rows(random, size / 4, row_size / 4), *found = g_malloc(size + 1);
        g_autofree uint8_t *packed = g_malloc0(PACKING_ROOM(size));
        size_t packed_size = packing_pack(packed, rows, size, row_size);
        g_assert_true(packing_unpack(found, size, row_size, packed, packed_size));
        g_assert_cmpmem(found, size, rows, size);
        g_assert_false(packing_unpack(found, size, row_size, packed, packed_size - 1));
        memset(packed, 0x55, PACKING_ROOM(size)); /* the longest that damage can make it */
        packing_unpack(found, size, row_size, packed, packed_size);
    }
}

static void test_a_loop_takes_little_room(void)
{
    uint32_t rows[MAX_ROWS][3];
    uint8_t packed[PACKING_ROOM(sizeof rows)];
    for (uint32_t row = 0; row < MAX_ROWS; row++)
        for (uint32_t i = 0; i < 3; i++)
            rows[row][i] = (row % 7 * 3 + i + 1) * 0x01010101;
    g_assert_cmpuint(packing_pack(packed, rows, sizeof rows, sizeof *rows), <, sizeof rows / 10);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/packing/round-trip", test_round_trip);
    g_test_add_func("/packing/loop", test_a_loop_takes_little_room);
    return g_test_run();
}
