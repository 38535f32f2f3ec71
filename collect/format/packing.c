#include "collect/format/packing.h"

#include <string.h>
#if defined(__x86_64__)
#include <tmmintrin.h>
#endif

#define GROUP 4

static inline uint32_t word_at(const void *rows, size_t index)
{
    uint32_t word;
    memcpy(&word, (const char *)rows + index * sizeof word, sizeof word);
    return word;
}

static uint8_t *pack_group(uint8_t *next, const void *rows, size_t first, size_t count, size_t stride)
{
    uint8_t *lengths = next++;
    *lengths = 0;
    for (size_t i = first; i < first + GROUP && i < count; i++) {
        uint32_t word = word_at(rows, i) ^ (i >= stride ? word_at(rows, i - stride) : 0);
        unsigned extra = (unsigned)(31 - __builtin_clz(word | 1)) / 8;
        memcpy(next, &word, sizeof word);
        next += extra + 1;
        *lengths |= (uint8_t)(extra << 2 * (i - first));
    }
    return next;
}

#if defined(__x86_64__)
/* For each byte of lengths, where the bytes that are kept come from. */
static uint8_t sources[256][GROUP * sizeof(uint32_t)], totals[256];

static void fill_tables(void)
{
    for (unsigned lengths = 0; lengths < 256; lengths++)
        for (unsigned i = 0; i < GROUP; i++)
            for (unsigned byte = 0; byte <= (lengths >> 2 * i & 3); byte++)
                sources[lengths][totals[lengths]++] = (uint8_t)(4 * i + byte);
}

/* Whole groups, with a row before them. Moves `*first` past them. */
__attribute__((target("ssse3"))) static uint8_t *pack_vectors(uint8_t *next, const uint32_t *words,
                                                              size_t *first, size_t count, size_t stride)
{
    if (!totals[0])
        fill_tables();
    size_t i = *first;
    for (; i + GROUP <= count; i += GROUP) {
        __m128i group = _mm_xor_si128(_mm_loadu_si128((const __m128i *)(words + i)),
                                      _mm_loadu_si128((const __m128i *)(words + i - stride)));
        /* The place of each word's highest byte that is not zero, and then all four in one byte. */
        __m128i used =
            _mm_andnot_si128(_mm_cmpeq_epi8(group, _mm_setzero_si128()), _mm_set1_epi32(0x03020100));
        used = _mm_max_epu8(used, _mm_srli_epi32(used, 16));
        used = _mm_max_epu8(used, _mm_srli_epi32(used, 8));
        uint32_t extras = (uint32_t)_mm_cvtsi128_si32(_mm_shuffle_epi8(used, _mm_set1_epi32(0x0c080400)));
        uint32_t lengths = extras * 0x01041040 >> 24;
        *next = (uint8_t)lengths;
        _mm_storeu_si128((__m128i *)(next + 1),
                         _mm_shuffle_epi8(group, _mm_loadu_si128((const __m128i *)sources[lengths])));
        next += 1 + totals[lengths];
    }
    *first = i;
    return next;
}
#endif

size_t packing_pack(uint8_t *packed, const void *rows, size_t size, size_t row_size)
{
    size_t count = size / sizeof(uint32_t), stride = row_size / sizeof(uint32_t), first = 0;
    uint8_t *next = packed;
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
    static const uint32_t masks[] = {0xff, 0xffff, 0xffffff, 0xffffffff};
    size_t count = size / sizeof(uint32_t), stride = row_size / sizeof(uint32_t);
    uint32_t *words = rows;
    const uint8_t *next = packed;
    for (size_t first = 0; first < count; first += GROUP) {
        unsigned lengths = *next++;
#pragma GCC unroll 4
        for (size_t i = 0; i < GROUP; i++) {
            if (first + i >= count)
                break;
            unsigned extra = lengths >> 2 * i & 3;
            words[first + i] = word_at(next, 0) & masks[extra];
            next += extra + 1;
        }
    }
    for (size_t i = stride; i < count; i++)
        words[i] ^= words[i - stride];
    return next == packed + packed_size;
}
