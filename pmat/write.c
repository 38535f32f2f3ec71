#include "pmat/write.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "analyses/overview_write.h"
#include "analyses/support/resources.h"
#include "analyses/support/tool.h"

#define STRIP 128 /* rows that are made at a time, within the first-level cache */
#define RELEASE_STRIPS 2048

#define ONE_MORE(ID, row, name, optional, description) +1 // NOLINT(bugprone-macro-parentheses)
enum { FIRST_VIEW_TABLE = MATCHED_TABLES_COUNT - (0 VIEW_TABLES(ONE_MORE)) };

/* Makes the row for one item of a rank's list, or returns false if it has none. */
typedef bool row_maker(const struct trace *trace, const struct rank_trace *rank, uint32_t index, void *row);

static inline bool make_event(const struct trace *trace, const struct rank_trace *rank, uint32_t index,
                              void *row)
{
    const struct event *event = &rank->events[index];
    struct cause cause = rank->causes ? rank->causes[index] : (struct cause){0};
    *(struct matched_event *)row =
        (struct matched_event){.rank = rank->rank,
                               .start = event->start,
                               .duration = event->end - event->start,
                               .function = (int32_t)trace->site_functions[event->site],
                               .site = (int32_t)event->site,
                               .thread = event->thread,
                               .wait = rank->waits ? rank->waits[index] : 0,
                               .wait_state = (int8_t)cause.state,
                               .culprit = cause.state ? cause.culprit : -1};
    return true;
}

static inline bool make_message(const struct trace *trace, const struct rank_trace *rank, uint32_t index,
                                void *row)
{
    const struct end *send = &rank->sends[index];
    const struct arrival *arrival = &rank->arrivals[index];
    if (!end_is_matched(send))
        return false;
    *(struct matched_message *)row =
        (struct matched_message){.sender = rank->rank,
                                 .receiver = send->peer,
                                 .tag = send->tag,
                                 .comm = (int32_t)send->comm,
                                 .bytes = send->bytes,
                                 .start = rank->events[send->event].start,
                                 .end = arrival->end,
                                 .send_event = trace_event_row(trace, rank->rank, send->event),
                                 .send_done_event = trace_event_row(trace, rank->rank, send->done),
                                 .recv_event = trace_event_row(trace, send->peer, arrival->event),
                                 .recv_done_event = trace_event_row(trace, send->peer, arrival->done),
                                 .mode = (int8_t)(send->flags & (END_BUFFERED | END_SYNCHRONOUS)),
                                 .ambiguous = (int8_t)((send->flags & END_AMBIGUOUS) != 0)};
    return true;
}

static inline bool make_collective(const struct trace *trace, const struct rank_trace *rank, uint32_t index,
                                   void *row)
{
    const struct part *part = &rank->parts[index];
    *(struct matched_collective *)row =
        (struct matched_collective){.instance = part->instance,
                                    .rank = rank->rank,
                                    .event = trace_event_row(trace, rank->rank, part->event),
                                    .done_event = trace_event_row(trace, rank->rank, part->done),
                                    .comm = (int32_t)part->comm,
                                    .root = part->root,
                                    .bytes_sent = part->sent,
                                    .bytes_received = part->received,
                                    .position = part->position,
                                    .side = (int8_t)part->side,
                                    .pattern = (int8_t)(part->kind - KIND_BARRIER)};
    return true;
}

static bool make_poll(const struct trace *trace, const struct rank_trace *rank, uint32_t index, void *row)
{
    const struct poll *poll = &rank->polls[index];
    *(struct matched_poll *)row = (struct matched_poll){trace_event_row(trace, rank->rank, poll->event),
                                                        (int32_t)poll->site, poll->count, poll->time};
    return true;
}

static bool make_reading(const struct trace *trace, const struct rank_trace *rank, uint32_t index, void *row)
{
    const struct reading *reading = &rank->readings[index];
    *(struct matched_counter_value *)row =
        (struct matched_counter_value){trace_event_row(trace, rank->rank, reading->event),
                                       (int32_t)reading->counter, reading->before, reading->inside};
    return true;
}

static bool make_one_sided(const struct trace *trace, const struct rank_trace *rank, uint32_t index,
                           void *row)
{
    const struct volume *volume = &rank->volumes[index];
    struct matched_one_sided made = {rank->rank,
                                     trace_event_row(trace, rank->rank, volume->event),
                                     (int32_t)volume->comm,
                                     volume->target,
                                     volume->sent,
                                     volume->received};
    memcpy(row, &made, sizeof made);
    return volume->kind == KIND_ONE_SIDED;
}

static bool make_io(const struct trace *trace, const struct rank_trace *rank, uint32_t index, void *row)
{
    return !make_one_sided(trace, rank, index, row); /* the two have the same columns */
}

static bool make_span(G_GNUC_UNUSED const struct trace *trace, const struct rank_trace *rank, uint32_t index,
                      void *row)
{
    *(struct matched_span *)row =
        (struct matched_span){rank->rank, rank->spans[index].start, rank->spans[index].end};
    return true;
}

static bool make_segment(G_GNUC_UNUSED const struct trace *trace, const struct rank_trace *rank,
                         uint32_t index, void *row)
{
    *(struct matched_critical_segment *)row =
        (struct matched_critical_segment){rank->rank, rank->path[index].start, rank->path[index].end};
    return true;
}

static bool make_neighbour(G_GNUC_UNUSED const struct trace *trace, const struct rank_trace *rank,
                           uint32_t index, void *row)
{
    const struct neighbour *neighbour = &rank->neighbours[index];
    *(struct matched_neighbour *)row =
        (struct matched_neighbour){rank->rank, (int32_t)neighbour->comm, neighbour->source};
    return true;
}

/* The file's pages in the cache are as large as the trace, so the largest lists make room as they are
 * written. */
static void release_before(struct trace *trace, enum matched_table table, const struct rank_trace *rank,
                           uint32_t index)
{
    if (table == MATCHED_MESSAGE) {
        column_release_before(&trace->lists[LIST_SENDS], rank->sends + index);
        column_release_before(&trace->arrivals, rank->arrivals + index);
    } else if (table == MATCHED_COLLECTIVE) {
        column_release_before(&trace->lists[LIST_PARTS], rank->parts + index);
    } else if (table == MATCHED_EVENT) {
        column_release_before(&trace->lists[LIST_EVENTS], rank->events + index);
        if (rank->waits) {
            column_release_before(&trace->waits, rank->waits + index);
            column_release_before(&trace->causes, rank->causes + index);
        }
    }
}

/* Inlined for each table, with its maker. `count_offset` is that of the list's count in a rank. */
__attribute__((always_inline)) static inline void stream(struct matched_writer *writer, struct trace *trace,
                                                         enum matched_table table, size_t count_offset,
                                                         size_t rows, row_maker *make)
{
    size_t size = matched_schemas[table].row_size, made = 0, strips = 0;
    g_autofree char *strip = g_malloc(STRIP * size);
    matched_begin(writer, table, rows, trace->waits.data != NULL);
    EACH_RANK(rank, trace) {
        uint32_t count = G_STRUCT_MEMBER(uint32_t, rank, count_offset);
        for (uint32_t i = 0; i < count; i++) {
            made += make(trace, rank, i, strip + made * size);
            if (made == STRIP) {
                matched_append(writer, strip, made);
                made = 0;
                if (++strips % RELEASE_STRIPS == 0)
                    release_before(trace, table, rank, i);
            }
        }
    }
    matched_append(writer, strip, made);
    matched_end(writer);
}

/* Returns false for a table that is not made from a list. */
static bool write_from_list(struct matched_writer *writer, struct trace *trace, enum matched_table table)
{
    size_t messages = 0, files = 0, volumes = COLUMN_COUNT(&trace->lists[LIST_VOLUMES], struct volume);
    if (table == MATCHED_MESSAGE)
        EACH_RANK(rank, trace)
            messages += (size_t)rank->row.message_count;
    if (table == MATCHED_IO || table == MATCHED_ONE_SIDED)
        COLUMN_EACH(const struct volume, volume, &trace->lists[LIST_VOLUMES])
            files += volume->kind == KIND_FILE;
#define ALL(list, type) COLUMN_COUNT(&trace->lists[LIST_##list], struct type)
#define STREAM(ID, count, rows, make) \
    if (table == MATCHED_##ID) { \
        stream(writer, trace, table, offsetof(struct rank_trace, count), rows, make); \
        streamed = true; \
    }
    bool streamed = false;
    STREAM(EVENT, event_count, ALL(EVENTS, event), make_event)
    STREAM(MESSAGE, send_count, messages, make_message)
    STREAM(COLLECTIVE, part_count, ALL(PARTS, part), make_collective)
    STREAM(POLL, poll_count, ALL(POLLS, poll), make_poll)
    STREAM(COUNTER_VALUE, reading_count, ALL(READINGS, reading), make_reading)
    STREAM(ONE_SIDED, volume_count, volumes - files, make_one_sided)
    STREAM(IO, volume_count, files, make_io)
    STREAM(SPAN, span_count, ALL(SPANS, span), make_span)
    STREAM(NEIGHBOUR, neighbour_count, ALL(NEIGHBOURS, neighbour), make_neighbour)
    STREAM(CRITICAL_SEGMENT, path_count, COLUMN_COUNT(&trace->path, struct span), make_segment)
    return streamed;
}

/* Parallel HDF5 needs the same attributes from every process. */
static void share_summary_text(struct trace *trace)
{
    for (size_t i = 0; i < matched_summary_schema.column_count; i++) {
        const struct matched_column *about = &matched_summary_schema.columns[i];
        if (about->type != VALUE_TEXT)
            continue;
        const char **text = &G_STRUCT_MEMBER(const char *, &trace->summary, about->offset);
        struct column shared = {0};
        column_append(&shared, *text ? *text : "", *text ? strlen(*text) + 1 : 1);
        exchange_broadcast(&shared, 0);
        *text = g_string_chunk_insert(trace->strings, shared.data);
        column_free(&shared);
    }
}

static bool write_file(struct trace *trace, const char *temporary, const char *path, bool compress,
                       GError **error)
{
    struct matched_team team = exchange_team();
    struct matched_writer *writer = matched_writer_open(temporary, path, &team, compress);
    bool explained = trace->waits.data != NULL;
    column_free(&trace->postings);
    share_summary_text(trace);
    matched_write_summary(writer, &trace->summary);
    if (explained)
        write_from_list(writer, trace, MATCHED_CRITICAL_SEGMENT);
    column_free(&trace->path);
    struct column reaches = overview_write_arrivals(trace, writer);
    column_free(&trace->lists[LIST_RECEIVES]);
    column_free(&trace->departures);
    for (int table = 0; table < FIRST_VIEW_TABLE; table++) {
        const struct column *rows = &trace->tables[table];
        bool explains = table >= MATCHED_WAIT_STATE && table <= MATCHED_FINDING;
        if (table == MATCHED_CRITICAL_SEGMENT || table == MATCHED_EVENT || (explains && !explained))
            continue;
        if (!write_from_list(writer, trace, table))
            matched_write(writer, table, rows->data, rows->size / matched_schemas[table].row_size);
    }
    overview_write_bins(trace, &reaches, explained, writer);
    write_from_list(writer, trace, MATCHED_EVENT); /* last, since /messages is made from the events too */
    struct format_error cause;
    return matched_writer_close(writer, &cause) || tool_fail_format(error, &cause);
}

/* Creates the temporary file, which shows early whether the folder can be written. */
static bool reserve_name(const char *path, struct column *name, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path), *temporary = g_strconcat(path, ".XXXXXX.tmp", NULL);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return tool_fail(error, "%s: cannot make the folder: %s; choose another with -o", folder,
                         g_strerror(errno));
    int file = g_mkstemp_full(temporary, 0, 0666);
    if (file < 0)
        return tool_fail(error, "%s: cannot write: %s; choose another folder with -o", path,
                         g_strerror(errno));
    g_close(file, NULL);
    column_append(name, temporary, strlen(temporary) + 1);
    return true;
}

bool trace_write(struct trace *trace, const char *path, bool compress, GError **error)
{
    struct column temporary = {0};
    progress_stage("writing");
    if (!exchange_agree(process_self != 0 || reserve_name(path, &temporary, error), error))
        return false;
    exchange_broadcast(&temporary, 0);
    bool good = exchange_agree(write_file(trace, temporary.data, path, compress, error), error);
    if (good && process_self == 0 && g_rename(temporary.data, path) != 0)
        good = tool_fail(error, "%s: %s", path, g_strerror(errno));
    if (!good && process_self == 0)
        g_unlink(temporary.data);
    column_free(&temporary);
    return exchange_agree(good, error);
}
