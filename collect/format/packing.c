#include "collect/format/packing.h"

#include <string.h>
#if defined(__x86_64__)
#include <tmmintrin.h>
#endif

#define GROUP 8
#define MAX_PERIOD 32 /* rows */
#define SAMPLE 64     /* words */

typedef uint32_t __attribute__((may_alias)) word;

/* A word's two bits are such that vector instructions give them cheaply. */
enum length { TWO_BYTES, FOUR_BYTES, ONE_BYTE, NO_BYTES };
static const uint8_t bytes_of[] = {2, 4, 1, 0};

/* The distance in rows at which most of the last words repeat. */
static size_t find_period(const word *words, size_t count, size_t row_words)
{
    size_t best = 1;
    uint32_t most = 0;
    for (size_t period = 1; period <= MAX_PERIOD && SAMPLE + period * row_words <= count; period++) {
        const word *sample = words + count - SAMPLE, *earlier = sample - period * row_words;
        uint32_t equal = 0;
        for (size_t i = 0; i < SAMPLE; i++)
            equal += sample[i] == earlier[i];
        best = equal > most ? period : best;
        most = equal > most ? equal : most;
    }
    return best;
}

static uint8_t *pack_group(uint8_t *next, const word *words, size_t first, size_t count, size_t stride)
{
    uint8_t *start = next;
    uint16_t lengths = 0;
    next += sizeof lengths;
    for (size_t i = first; i < first + GROUP && i < count; i++) {
        uint32_t change = words[i] ^ (i >= stride ? words[i - stride] : 0);
        enum length length = change >> 16  ? FOUR_BYTES
                             : change >> 8 ? TWO_BYTES
                             : change      ? ONE_BYTE
                                           : NO_BYTES;
        memcpy(next, &change, sizeof change);
        next += bytes_of[length];
        lengths |= (uint16_t)(length << 2 * (i - first));
    }
    memcpy(start, &lengths, sizeof lengths);
    return next;
}

#if defined(__x86_64__)
/* For the lengths of four words, where the bytes that are kept come from, and how many they are. */
static _Alignas(__m128i) uint8_t sources[256][sizeof(__m128i)];
static uint8_t totals[256];

static void fill_tables(void)
{
    for (unsigned lengths = 0; lengths < 256; lengths++)
        for (unsigned i = 0; i < 4; i++)
            for (unsigned byte = 0; byte < bytes_of[lengths >> 2 * i & 3]; byte++)
                sources[lengths][totals[lengths]++] = (uint8_t)(4 * i + byte);
}

static inline __m128i load_changes(const word *words, size_t stride)
{
    return _mm_xor_si128(_mm_loadu_si128((const __m128i *)words),
                         _mm_loadu_si128((const __m128i *)(words - stride)));
}

__attribute__((target("ssse3"))) static inline uint8_t *put_four(uint8_t *next, __m128i changes,
                                                                 uint8_t lengths)
{
    _mm_storeu_si128((__m128i *)next,
                     _mm_shuffle_epi8(changes, _mm_load_si128((const __m128i *)sources[lengths])));
    return next + totals[lengths];
}

/* Whole groups, with `stride` words before them. Moves `*first` past them. */
__attribute__((target("ssse3"))) static uint8_t *pack_vectors(uint8_t *next, const word *words, size_t *first,
                                                              size_t count, size_t stride)
{
    if (!totals[0])
        fill_tables();
    size_t i = *first;
    for (; i + GROUP <= count; i += GROUP) {
        __m128i low = load_changes(words + i, stride), high = load_changes(words + i + 4, stride);
        /* Each word shrinks to two bytes, with a bit for each that is zero. One that did not fit, and so is
         * negative or 0x7fff, loses its low byte: that reads as FOUR_BYTES. */
        __m128i halves = _mm_packs_epi32(low, high);
        __m128i large = _mm_srai_epi16(_mm_or_si128(halves, _mm_add_epi16(halves, _mm_set1_epi16(1))), 15);
        halves = _mm_andnot_si128(_mm_srli_epi16(large, 8), halves);
        uint16_t lengths = (uint16_t)_mm_movemask_epi8(_mm_cmpeq_epi8(halves, _mm_setzero_si128()));
        memcpy(next, &lengths, sizeof lengths);
        next =
            put_four(put_four(next + sizeof lengths, low, (uint8_t)lengths), high, (uint8_t)(lengths >> 8));
    }
    *first = i;
    return next;
}
#endif

size_t packing_pack(uint8_t *packed, const void *rows, size_t size, size_t row_size)
{
    size_t count = size / sizeof(word), row_words = row_size / sizeof(word), first = 0;
    size_t period = find_period(rows, count, row_words), stride = period * row_words;
    uint8_t *next = packed;
    *next++ = (uint8_t)period;
    for (; first < stride && first < count; first += GROUP)
        next = pack_group(next, rows, first, count, stride);
#if defined(__x86_64__)
    if (__builtin_cpu_supports("ssse3"))
        next = pack_vectors(next, rows, &first, count, stride);
#endif
    for (; first < count; first += GROUP)
        next = pack_group(next, rows, first, count, stride);
    return (size_t)(next - packed);
}

bool packing_unpack(void *rows, size_t size, size_t row_size, const uint8_t *packed, size_t packed_size)
{
    static const uint32_t masks[] = {
        [ONE_BYTE] = 0xff, [TWO_BYTES] = 0xffff, [FOUR_BYTES] = 0xffffffff, [NO_BYTES] = 0};
    size_t count = size / sizeof(word), stride = *packed * row_size / sizeof(word);
    word *words = rows;
    const uint8_t *next = packed + 1;
    for (size_t first = 0; first < count; first += GROUP) {
        uint16_t lengths;
        memcpy(&lengths, next, sizeof lengths);
        next += sizeof lengths;
#pragma GCC unroll 8
        for (size_t i = 0; i < GROUP; i++) {
            if (first + i >= count)
                break;
            uint32_t change, length = lengths >> 2 * i & 3;
            memcpy(&change, next, sizeof change);
            words[first + i] = change & masks[length];
            next += bytes_of[length];
        }
    }
    for (size_t i = stride; i < count; i++)
        words[i] ^= words[i - stride];
    return stride && next == packed + packed_size;
}
