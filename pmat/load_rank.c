#include "pmat/load_rank.h"

#include "analyses/support/resources.h"
#include "analyses/support/sort.h"
#include "analyses/support/tool.h"
#include "pmat/threads.h"

#define TIGHT_POLL_GAP 100 /* ns: what a loop that does nothing else spends between its polls */

struct loader {
    struct trace *trace;
    const struct clocks *clocks;
    struct dictionary *dictionary;
    struct numbering numbering;
    struct decoded_rank decoded;
    struct column sequences; /* for each channel, the collectives of this rank so far */
};

#define ROWS(loader, list, type) DECODED_ROWS((loader)->trace, &(loader)->decoded, list, type)
#define COUNT(loader, list, type) DECODED_COUNT((loader)->trace, &(loader)->decoded, list, type)

static bool is_transport(const struct loader *loader, uint32_t site)
{
    uint32_t function = DICTIONARY_ROWS(loader->dictionary, WORD_SITE, struct trace_site)[site].function;
    return DICTIONARY_ROWS(loader->dictionary, WORD_FUNCTION, struct trace_function)[function].layer ==
           LAYER_TRANSPORT;
}

/* Computation between polls stays computation: such a run lasts only as long as its polls, and is placed at
 * its end. Between a transport's polls there is only MPI. Returns the calls that the runs stand for, less one
 * for each run. */
static int64_t settle_polls(const struct loader *loader)
{
    const struct poll *poll = ROWS(loader, LIST_POLLS, struct poll),
                      *end = poll + COUNT(loader, LIST_POLLS, struct poll);
    int64_t folded = 0;
    while (poll < end) {
        uint32_t number = poll->event;
        int64_t count = 0, time = 0;
        for (; poll < end && poll->event == number; poll++) {
            count += poll->count;
            time += poll->time;
        }
        struct event *event = &ROWS(loader, LIST_EVENTS, struct event)[number];
        if (event->flags & EVENT_POLLS && event->end - event->start - time > TIGHT_POLL_GAP * count &&
            !is_transport(loader, event->site))
            event->start = event->end - time;
        folded += count - 1;
    }
    return folded;
}

/* The nth collective on a channel is the same on every member. Those not recorded only count. */
static void number_parts(struct loader *loader)
{
    struct column *channels = &loader->dictionary->words[WORD_CHANNEL].rows;
    column_reset(&loader->sequences, COLUMN_COUNT(channels, struct trace_communicator) * sizeof(uint32_t));
    uint32_t *sequences = COLUMN_ROWS(&loader->sequences, uint32_t);
    const struct column *own = &loader->numbering.numbers[WORD_CHANNEL];
    COLUMN_EACH(const uint32_t, channel, own)
        sequences[*channel] = 0;
    struct part *parts = ROWS(loader, LIST_PARTS, struct part);
    size_t kept = 0;
    for (uint32_t i = 0, count = COUNT(loader, LIST_PARTS, struct part); i < count; i++) {
        parts[i].instance = sequences[parts[i].comm]++;
        if (parts[i].event != TRACE_NONE)
            parts[kept++] = parts[i];
    }
    loader->trace->lists[LIST_PARTS].size = loader->decoded.firsts[LIST_PARTS] + kept * sizeof *parts;
    COLUMN_EACH(const uint32_t, channel, own) {
        struct trace_communicator *row = &COLUMN_ROWS(channels, struct trace_communicator)[*channel];
        row->spare = MAX(row->spare, sequences[*channel]);
        if (row->owner == TRACE_NONE)
            COLUMN_ADD(&loader->trace->lists[LIST_MEMBERSHIPS], struct membership)->comm = *channel;
    }
}

static void add_span(const struct loader *loader, int64_t start, int64_t end)
{
    *COLUMN_ADD(&loader->trace->lists[LIST_SPANS], struct span) = (struct span){start, MAX(start, end)};
}

/* Returns whether the rank was recording at its end. */
static bool add_spans(struct loader *loader)
{
    struct decoded_rank *decoded = &loader->decoded;
    if (!COUNT(loader, LIST_EVENTS, struct event))
        return true;
    int64_t start =
        decoded->init_end > INT64_MIN ? decoded->init_end : ROWS(loader, LIST_EVENTS, struct event)->start;
    int64_t end = MAX(start, decoded->finalize_start > INT64_MIN ? decoded->finalize_start : decoded->last);
    bool on = true;
    SORT_BY(&decoded->marks, struct gate_mark, time);
    COLUMN_EACH(const struct gate_mark, mark, &decoded->marks) {
        int64_t time = CLAMP(mark->time, start, end);
        if (on && !mark->on)
            add_span(loader, start, time);
        if (on != mark->on)
            start = time;
        on = mark->on;
    }
    add_span(loader, on ? start : end, end); /* so that the last span always ends with the rank */
    return on;
}

static int64_t add_totals(const struct loader *loader, const struct rank_reader *reader)
{
    struct clock_line line = clocks_line(loader->clocks, reader, reader->header.first_ticks);
    int64_t calls = 0;
    for (uint32_t i = 0; i < reader->counts[TABLE_TOTAL]; i++) {
        struct function_total row = {number_of(&loader->numbering, WORD_FUNCTION, i), reader->totals[i]};
        row.total.time = clock_span(&line, row.total.time);
        row.total.least = clock_span(&line, row.total.least);
        row.total.most = clock_span(&line, row.total.most);
        if (row.total.count > 0)
            *COLUMN_ADD(&loader->trace->lists[LIST_TOTALS], struct function_total) = row;
        calls += row.total.count;
    }
    if (reader->header.flags & HEADER_TOTALS_ONLY)
        add_span(loader, clock_time(&line, reader->header.first_ticks),
                 clock_time(&line, reader->header.last_ticks));
    return calls;
}

static void add_neighbours(const struct loader *loader, const struct rank_reader *reader)
{
    for (size_t i = 0; i < reader->counts[TABLE_NEIGHBOUR]; i++)
        if (reader->neighbours[i].source >= 0)
            *COLUMN_ADD(&loader->trace->lists[LIST_NEIGHBOURS], struct neighbour) =
                (struct neighbour){number_of(&loader->numbering, WORD_CHANNEL, reader->neighbours[i].comm),
                                   reader->neighbours[i].source};
}

static void finish_rank(struct loader *loader, struct rank_trace *rank, const struct rank_reader *reader)
{
    struct trace *trace = loader->trace;
    unsigned flags = reader->header.flags;
    int64_t calls = settle_polls(loader) + COUNT(loader, LIST_EVENTS, struct event);
    if (reader->thread_count > 1)
        threads_merge(trace, &loader->decoded);
    number_parts(loader);
    add_neighbours(loader, reader);
    bool recording = add_spans(loader),
         whole = (flags & (HEADER_FINISHED | HEADER_STOPPED)) == HEADER_FINISHED;
    calls += add_totals(loader, reader);
    bool finalizes = flags & HEADER_TOTALS_ONLY ? whole : loader->decoded.finalize_start > INT64_MIN;
    trace->endings[rank->rank] = !finalizes ? ENDING_CUT : recording ? ENDING_FINALIZE : ENDING_GATED;
    rank->row.complete = flags & HEADER_TOTALS_ONLY ? whole : loader->decoded.finalize_ended;
    rank->row.threads = (int32_t)reader->thread_count;
    trace->summary.trace_bytes += (int64_t)reader->bytes;
    trace->summary.overhead += calls * (int64_t)reader->header.call_cost / 1000;
#define SET_COUNT(ID, type, name, count) rank->count = COUNT(loader, LIST_##ID, struct type);
    RANK_LISTS(SET_COUNT)
}

static bool load_rank(struct loader *loader, struct rank_trace *rank, const char *path, GError **error)
{
    struct format_error cause;
    struct rank_reader *reader = rank_reader_open(path, &cause);
    if (!reader)
        return tool_fail_format(error, &cause);
    bool good = (reader->header.rank == rank->rank && reader->header.size == loader->trace->size) ||
                tool_fail(error, "%s: another run replaced it while it was being read", path);
    if (good)
        dictionary_add_rank(loader->dictionary, reader, &loader->numbering);
    good = good &&
           decode_rank(loader->trace, reader, loader->clocks, &loader->numbering, &loader->decoded, error);
    if (good)
        finish_rank(loader, rank, reader);
    rank_reader_close(reader);
    return good;
}

bool load_ranks(struct trace *trace, const struct run *run, const struct clocks *clocks,
                struct dictionary *dictionary, GError **error)
{
    struct loader loader = {.trace = trace, .clocks = clocks, .dictionary = dictionary};
    bool good = true;
    for (int32_t i = 0; good && i < trace->rank_count; i++) {
        struct rank_trace *rank = &trace->ranks[i];
        progress_share((double)i / trace->rank_count);
        rank->row.node = trace->nodes[rank->rank];
        trace->endings[rank->rank] = ENDING_MISSING;
        good = !run->paths[rank->rank] || load_rank(&loader, rank, run->paths[rank->rank], error);
    }
    numbering_free(&loader.numbering);
    decoded_rank_free(&loader.decoded);
    column_free(&loader.sequences);
    return good;
}
