/* Counts, times and bytes for each rank, by function and by site. */
#include "analyses/questions.h"
#include "analyses/support/sort.h"
#include "analyses/support/tally.h"

struct site_sum {
    struct trace_total total;
    int32_t site;
};

struct counter {
    struct trace *trace;
    struct column sums;
    uint32_t *places; /* of each site in `sums`, plus 1 */
};

static inline struct trace_total *total_of(struct counter *counter, uint32_t site)
{
    if (G_UNLIKELY(!counter->places[site])) {
        *COLUMN_ADD(&counter->sums, struct site_sum) = (struct site_sum){.site = (int32_t)site};
        counter->places[site] = (uint32_t)COLUMN_COUNT(&counter->sums, struct site_sum);
    }
    return &COLUMN_ROWS(&counter->sums, struct site_sum)[counter->places[site] - 1].total;
}

static inline void add_size(struct counter *counter, const struct rank_trace *rank, uint32_t event,
                            int64_t bytes)
{
    if (event != TRACE_NONE)
        total_add_size(total_of(counter, rank->events[event].site), &counter->trace->bins, bytes);
}

static void count_rank(struct counter *counter, const struct rank_trace *rank)
{
    for (const struct event *event = rank->events; event < rank->events + rank->event_count; event++)
        if (!(event->flags & EVENT_POLLS))
            total_add_calls(total_of(counter, event->site), 1, event->end - event->start);
    for (const struct poll *poll = rank->polls; poll < rank->polls + rank->poll_count; poll++)
        total_add_calls(total_of(counter, poll->site), poll->count, poll->time);
    for (const struct end *send = rank->sends; send < rank->sends + rank->send_count; send++)
        add_size(counter, rank, send->event, send->bytes);
    for (const struct end *receive = rank->receives; receive < rank->receives + rank->receive_count;
         receive++)
        if (receive->flags & END_ARRIVED)
            add_size(counter, rank, receive->event, receive->bytes);
    for (const struct part *part = rank->parts; part < rank->parts + rank->part_count; part++)
        add_size(counter, rank, part->event, volume_size(part->sent, part->received));
    for (const struct volume *volume = rank->volumes; volume < rank->volumes + rank->volume_count; volume++)
        add_size(counter, rank, volume->event, volume_size(volume->sent, volume->received));
    for (const struct extra *extra = rank->extras; extra < rank->extras + rank->extra_count; extra++)
        if (extra->signature.flags & RECORD_SIZED)
            add_size(counter, rank, extra->event, extra->signature.bytes);
}

static void merge_total(struct tally *functions, uint32_t function, const struct trace_total *more)
{
    struct function_total *row = TALLY_ROW(functions, function, struct function_total);
    struct trace_total *total = &row->total;
    row->function = function;
    total->least = !more->count ? total->least : total->count ? MIN(total->least, more->least) : more->least;
    total->most = MAX(total->most, more->most);
    total->count += more->count;
    total->time += more->time;
    total->bytes += more->bytes;
    for (int bin = 0; bin < TRACE_MAX_BINS; bin++)
        total->sizes[bin] += more->sizes[bin];
}

static void add_function_rows(struct trace *trace, int32_t rank, struct column *totals)
{
    SORT_BY(totals, struct function_total, function);
    COLUMN_EACH(const struct function_total, row, totals) {
        const struct trace_total *total = &row->total;
        int32_t function = (int32_t)row->function;
        TRACE_ADD(trace, STATISTIC, statistic) = (struct matched_statistic){
            rank, function, total->count, total->time, total->least, total->most, total->bytes};
        for (int32_t bin = 0; bin <= (int32_t)trace->bins.count; bin++)
            if (total->sizes[bin])
                TRACE_ADD(trace, HISTOGRAM, histogram) =
                    (struct matched_histogram){rank, function, bin, total->sizes[bin]};
    }
}

static void add_rows(struct counter *counter, const struct rank_trace *rank)
{
    struct trace *trace = counter->trace;
    struct tally functions = {0};
    SORT_BY(&counter->sums, struct site_sum, site);
    COLUMN_EACH(const struct site_sum, sum, &counter->sums) {
        TRACE_ADD(trace, SITE_STATISTIC, site_statistic) = (struct matched_site_statistic){
            rank->rank, sum->site, sum->total.count, sum->total.time, sum->total.bytes};
        merge_total(&functions, trace->site_functions[sum->site], &sum->total);
        counter->places[sum->site] = 0;
    }
    counter->sums.size = 0;
    for (uint32_t i = 0; i < rank->total_count; i++)
        merge_total(&functions, rank->totals[i].function, &rank->totals[i].total);
    add_function_rows(trace, rank->rank, &functions.rows);
    tally_free(&functions);
}

static void add_reading(struct tally *sums, struct matched_counter_statistic more)
{
    struct matched_counter_statistic *sum = TALLY_ROW(
        sums, key_pair((uint32_t)more.function, (uint32_t)more.counter), struct matched_counter_statistic);
    more.before += sum->before;
    more.inside += sum->inside;
    *sum = more;
}

static void sum_counters(struct trace *trace, const struct rank_trace *rank)
{
    struct tally sums = {0};
    for (const struct reading *reading = rank->readings; reading < rank->readings + rank->reading_count;
         reading++)
        add_reading(&sums, (struct matched_counter_statistic){
                               rank->rank, (int32_t)trace->site_functions[rank->events[reading->event].site],
                               (int32_t)reading->counter, reading->before, reading->inside});
    for (const struct function_total *row = rank->totals; row < rank->totals + rank->total_count; row++)
        for (uint32_t i = 0; i < MIN(trace->counter_count, TRACE_MAX_COUNTERS); i++)
            add_reading(&sums, (struct matched_counter_statistic){rank->rank, (int32_t)row->function,
                                                                  (int32_t)i, 0, row->total.counters[i]});
    tally_drain(&sums, &trace->tables[MATCHED_COUNTER_STATISTIC]);
}

void statistics_count(struct trace *trace)
{
    const struct size_bins *bins = &trace->bins;
    for (size_t bin = 0; process_self == 0 && bin <= bins->count; bin++)
        TRACE_ADD(trace, SIZE_BIN, size_bin) = (struct matched_size_bin){
            bin ? bins->boundaries[bin - 1] + 1 : 0, bin < bins->count ? bins->boundaries[bin] : -1};
    struct counter counter = {.trace = trace, .places = g_new0(uint32_t, trace->site_count)};
    EACH_RANK(rank, trace) {
        count_rank(&counter, rank);
        add_rows(&counter, rank);
        sum_counters(trace, rank);
    }
    g_free(counter.places);
    column_free(&counter.sums);
}
