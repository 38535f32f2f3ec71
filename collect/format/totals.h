/* Statistics for each function: count, time, bytes and a histogram of sizes. The collector's
 * statistics-only mode, the recovery of such a run and pmat all count by these rules. */
#pragma once

#include "collect/format/error.h"
#include "collect/format/journal.h"

/* Bin i holds the sizes up to and including boundaries[i], and the last bin the rest. */
struct size_bins {
    int64_t boundaries[TRACE_MAX_BINS - 1];
    size_t count; /* of boundaries */
};

/* Reads "0, 1k, 64KiB, 1M". Null or blank text gives the default bins, as does a failure. */
bool size_bins_parse(struct size_bins *bins, const char *text, struct format_error *error);

static inline void total_add_calls(struct trace_total *total, int64_t count, int64_t time)
{
    int64_t each = count == 1 ? time : time / count;
    if (total->count == 0 || each < total->least)
        total->least = each;
    if (each > total->most)
        total->most = each;
    total->count = (int64_t)((uint64_t)total->count + (uint64_t)count);
    total->time = (int64_t)((uint64_t)total->time + (uint64_t)time);
}

static inline void total_add_size(struct trace_total *total, const struct size_bins *bins, int64_t bytes)
{
    size_t bin = 0;
    while (bin < bins->count && bytes > bins->boundaries[bin])
        bin++;
    total->sizes[bin]++;
    total->bytes = (int64_t)((uint64_t)total->bytes + (uint64_t)bytes);
}

/* The size of a collective, one-sided or file operation. */
static inline int64_t volume_size(int64_t sent, int64_t received)
{
    return sent > received ? sent : received;
}

/* Counts a record that is not RECORD_UNTIMED. The gap matters only for a part. */
static inline void total_add_record(struct trace_total *total, const struct trace_signature *signature,
                                    int64_t gap, int64_t duration, const struct size_bins *bins)
{
    unsigned kind = signature->kind, flags = signature->flags;
    if (kind == KIND_POLL && gap > 0)
        total_add_calls(total, gap, duration);
    else if (kind == KIND_COUNTER && (uint32_t)signature->tag < TRACE_MAX_COUNTERS)
        total->counters[signature->tag] = (int64_t)((uint64_t)total->counters[signature->tag] + duration);
    else if (kind != KIND_POLL_RUN && !(flags & (RECORD_PART | RECORD_OPENS)))
        total_add_calls(total, 1, duration);

    /* A completion names the site that posted the receive, so the bytes go to that function. */
    if (kind == KIND_SEND || (kind == KIND_RECEIVE && !(flags & RECORD_REQUEST)) ||
        (flags & (RECORD_ARRIVED | RECORD_SIZED)))
        total_add_size(total, bins, signature->bytes);
    else if (kind_has_volume(kind))
        total_add_size(total, bins, volume_size(signature->bytes, signature_received(signature)));
}

/* The function of each site, and the bins: what folding needs besides the records. */
struct totals_context {
    const struct trace_site *sites;
    size_t site_count;
    struct size_bins bins;
};

/* Adds a slot's block. Functions past LIVE_MAX_TOTALS are not counted. */
void totals_fold(struct live_totals *totals, const struct live_slot *slot,
                 const struct totals_context *context);
