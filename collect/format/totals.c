#include "collect/format/totals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS " \t\r\n,;:"

static const struct size_bins default_bins = {{0, 64, 1 << 10, 16 << 10, 256 << 10, 4 << 20}, 6};

/* Reads a size with an optional binary unit, and returns the text after it, or NULL. */
static const char *parse_size(const char *text, int64_t *size)
{
    static const char prefixes[] = "kmg";
    if (!isdigit((unsigned char)*text))
        return NULL;
    char *end;
    *size = strtoll(text, &end, 10);
    const char *unit = end + strspn(end, " ");
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    int shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
    if (*size >= INT64_MAX >> shift)
        return NULL;
    *size <<= shift;
    const char *rest = prefix ? unit + 1 : end;
    if (prefix && strncasecmp(rest, "ib", 2) == 0)
        rest += 2;
    else if (tolower((unsigned char)(prefix ? *rest : *unit)) == 'b')
        rest = (prefix ? rest : unit) + 1;
    return *rest == '\0' || strchr(SEPARATORS, *rest) ? rest : NULL;
}

bool size_bins_parse(struct size_bins *bins, const char *text, struct format_error *error)
{
    struct size_bins parsed = {.count = 0};
    *bins = default_bins;
    while (text && *(text += strspn(text, SEPARATORS))) {
        int64_t size;
        const char *rest = parse_size(text, &size);
        if (!rest)
            return format_fail(error, "'%.*s' is not a size; write, say, 0,1k,64k,1M",
                               (int)strcspn(text, SEPARATORS), text);
        size_t place = 0;
        while (place < parsed.count && parsed.boundaries[place] < size)
            place++;
        text = rest;
        if (place < parsed.count && parsed.boundaries[place] == size)
            continue;
        if (parsed.count == TRACE_MAX_BINS - 1)
            return format_fail(error, "there are more than %d boundaries", TRACE_MAX_BINS - 1);
        memmove(&parsed.boundaries[place + 1], &parsed.boundaries[place],
                (parsed.count++ - place) * sizeof size);
        parsed.boundaries[place] = size;
    }
    if (parsed.count)
        *bins = parsed;
    return true;
}

void totals_fold(struct live_totals *totals, const struct live_slot *slot,
                 const struct totals_context *context)
{
    struct trace_record high = {0};
    for (uint32_t i = 0; i < slot->record_count; i++) {
        const struct trace_record *record = &slot->records[i];
        const struct trace_signature *signature = &slot->ring[record->signature % SIGNATURE_RING];
        uint32_t function =
            signature->site < context->site_count ? context->sites[signature->site].function : TRACE_NONE;
        if (function < LIVE_MAX_TOTALS && !(signature->flags & RECORD_UNTIMED)) {
            while (totals->count <= function)
                totals->rows[totals->count++] = (struct trace_total){0};
            total_add_record(&totals->rows[function], signature,
                             (int64_t)((uint64_t)high.gap << 32 | record->gap),
                             (int64_t)((uint64_t)high.duration << 32 | record->duration), &context->bins);
        }
        high = signature->kind == KIND_LONG ? *record : (struct trace_record){0};
    }
    totals->owner = slot->owner;
    totals->sequence = slot->sequence;
}
