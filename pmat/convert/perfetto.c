/* Trace-event JSON: a process for each rank, a slice for each event, and a flow for each message. */
#include <jansson.h>

#include "analyses/support/tool.h"
#include "pmat/convert/convert.h"
#include "pmat/convert/labels.h"
#include "pmat/convert/sink.h"

#define CACHE_BLOCKS 1024
#define CACHE_ROWS 1024

/* The threads of some events. The messages that a rank sends or receives name events close to each other. */
struct thread_block {
    int64_t number; /* plus 1 */
    int32_t threads[CACHE_ROWS];
};

struct perfetto {
    const struct selection *selection;
    struct matched_reader *reader;
    struct sink *sink;
    GPtrArray *functions, *sites, *states, *nodes;
    int64_t *first_ids; /* of each rank's threads; the first is also the id of its process */
    int64_t flows;
    struct thread_block *cache;
};

static void quote_json(GString *quoted, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_t *string = json_string(valid);
    g_string_set_size(quoted, json_dumpb(string, NULL, 0, JSON_ENCODE_ANY));
    json_dumpb(string, quoted->str, quoted->len, JSON_ENCODE_ANY);
    json_decref(string);
}

static inline void put_label(struct sink *sink, const char *key, const GPtrArray *labels, int64_t row)
{
    sink_text(sink, key);
    sink_bytes(sink, label_of(labels, row)->str, label_of(labels, row)->len);
}

static inline void put_integer(struct sink *sink, const char *key, int64_t value)
{
    sink_text(sink, key);
    sink_integer(sink, value);
}

/* The format counts microseconds. */
static inline void put_time(struct sink *sink, const char *key, int64_t nanoseconds)
{
    sink_text(sink, key);
    sink_thousandths(sink, nanoseconds);
}

/* Perfetto takes ids as Linux does: 0 is the idle task, and no two threads share one. */
static inline void begin_record(const struct perfetto *perfetto, int32_t rank, int32_t thread,
                                const char *rest)
{
    put_integer(perfetto->sink, ",\n{\"pid\":", perfetto->first_ids[rank]);
    put_integer(perfetto->sink, ",\"tid\":", perfetto->first_ids[rank] + thread);
    sink_text(perfetto->sink, rest);
}

static void put_rank(const struct perfetto *perfetto, int32_t rank)
{
    const struct matched_rank *row = &perfetto->reader->ranks[rank];
    struct sink *sink = perfetto->sink;
    begin_record(perfetto, rank, 0, ",\"ph\":\"M\",\"name\":\"process_name\"");
    put_integer(sink, ",\"args\":{\"name\":\"rank ", rank);
    sink_text(sink, "\"}}");
    begin_record(perfetto, rank, 0, ",\"ph\":\"M\",\"name\":\"process_labels\"");
    put_label(sink, ",\"args\":{\"labels\":", perfetto->nodes, row->node);
    sink_text(sink, "}}");
    for (int32_t thread = 0; thread < MIN(row->threads, row->event_count); thread++) {
        begin_record(perfetto, rank, thread, ",\"ph\":\"M\",\"name\":\"thread_name\"");
        put_integer(sink, ",\"args\":{\"name\":\"thread ", thread);
        sink_text(sink, "\"}}");
    }
}

static bool put_events(void *context, void *rows, size_t count, GError **error)
{
    const struct perfetto *perfetto = context;
    struct sink *sink = perfetto->sink;
    for (const struct matched_event *event = rows; count--; event++) {
        if (event->rank < 0)
            return tool_fail(error, "%s: the file is damaged: an event has no rank", perfetto->reader->path);
        begin_record(perfetto, event->rank, event->thread, ",\"ph\":\"X\"");
        put_time(sink, ",\"ts\":", event->start);
        put_time(sink, ",\"dur\":", event->duration);
        put_label(sink, ",\"name\":", perfetto->functions, event->function);
        put_label(sink, ",\"args\":{\"site\":", perfetto->sites, event->site);
        if (event->wait > 0) {
            put_label(sink, ",\"wait_state\":", perfetto->states, event->wait_state);
            put_integer(sink, ",\"wait_ns\":", event->wait);
            put_integer(sink, ",\"culprit\":", event->culprit);
        }
        sink_text(sink, "}}");
    }
    return sink_check(sink, error);
}

static bool find_thread(struct perfetto *perfetto, int32_t rank, int64_t event, int32_t *thread,
                        GError **error)
{
    struct matched_reader *reader = perfetto->reader;
    *thread = 0;
    if (reader->ranks[rank].threads <= 1)
        return true;
    int64_t number = event / CACHE_ROWS;
    struct thread_block *block = &perfetto->cache[number % CACHE_BLOCKS];
    if (block->number != number + 1) {
        struct matched_event rows[CACHE_ROWS];
        size_t first = (size_t)number * CACHE_ROWS;
        size_t count = MIN(CACHE_ROWS, reader->counts[MATCHED_EVENT] - first);
        if (!table_read_rows(reader, MATCHED_EVENT, MATCHED_COLUMN(EVENT, event, thread), first, count, rows,
                             error))
            return false;
        for (size_t i = 0; i < count; i++)
            block->threads[i] = rows[i].thread;
        block->number = number + 1;
    }
    *thread = block->threads[event % CACHE_ROWS];
    return true;
}

/* A flow's end binds to the slice that is open at its time, which the receive no longer is at its exit. */
static void put_flow(struct perfetto *perfetto, const struct matched_message *message,
                     const int32_t threads[2])
{
    struct sink *sink = perfetto->sink;
    begin_record(perfetto, message->sender, threads[0], ",\"ph\":\"s\",\"cat\":\"mpi\",\"name\":\"message\"");
    put_integer(sink, ",\"id\":", ++perfetto->flows);
    put_time(sink, ",\"ts\":", message->start);
    put_integer(sink, ",\"args\":{\"bytes\":", message->bytes);
    put_integer(sink, ",\"tag\":", message->tag);
    sink_text(sink, "}}");
    begin_record(perfetto, message->receiver, threads[1],
                 ",\"ph\":\"f\",\"bp\":\"e\",\"cat\":\"mpi\",\"name\":\"message\"");
    put_integer(sink, ",\"id\":", perfetto->flows);
    put_time(sink, ",\"ts\":", MAX(message->start, message->end - 1));
    sink_text(sink, "}");
}

static bool put_messages(void *context, void *rows, size_t count, GError **error)
{
    struct perfetto *perfetto = context;
    for (const struct matched_message *message = rows; count--; message++) {
        int32_t threads[2];
        if (message->sender < 0 || message->receiver < 0 ||
            selection_event(perfetto->selection, message->send_event) < 0 ||
            selection_event(perfetto->selection, message->recv_done_event) < 0)
            continue;
        if (!find_thread(perfetto, message->sender, message->send_event, &threads[0], error) ||
            !find_thread(perfetto, message->receiver, message->recv_done_event, &threads[1], error))
            return false;
        put_flow(perfetto, message, threads);
    }
    return sink_check(perfetto->sink, error);
}

static bool put_trace(struct perfetto *perfetto, GError **error)
{
    const struct selection *selection = perfetto->selection;
    sink_text(perfetto->sink, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                              "{\"ph\":\"M\",\"name\":\"version\",\"args\":{\"PEAT\":\"" PEAT_VERSION "\"}}");
    int64_t next_id = 1;
    for (int32_t rank = 0; rank < (int32_t)perfetto->reader->counts[MATCHED_RANK]; rank++) {
        perfetto->first_ids[rank] = next_id;
        next_id += MAX(perfetto->reader->ranks[rank].threads, 1);
        if (selection->ranks[rank] && perfetto->reader->ranks[rank].event_count)
            put_rank(perfetto, rank);
    }
    if (!selection_scan(selection, MATCHED_EVENT, MATCHED_ALL_COLUMNS, put_events, perfetto, error) ||
        !selection_scan(selection, MATCHED_MESSAGE, MATCHED_ALL_COLUMNS, put_messages, perfetto, error))
        return false;
    sink_text(perfetto->sink, "\n]}\n");
    return true;
}

bool convert_to_perfetto(const struct selection *selection, const char *path, GError **error)
{
    struct matched_reader *reader = selection->reader;
    g_autoptr(GPtrArray) functions = labels_new(reader, MATCHED_FUNCTION, quote_json, error);
    g_autoptr(GPtrArray) sites = functions ? labels_new(reader, MATCHED_SITE, quote_json, error) : NULL;
    g_autoptr(GPtrArray) states = sites ? labels_new(reader, MATCHED_WAIT_STATE, quote_json, error) : NULL;
    g_autoptr(GPtrArray) nodes = states ? labels_new(reader, MATCHED_NODE, quote_json, error) : NULL;
    struct sink *sink = nodes ? sink_open(path, error) : NULL;
    if (!sink)
        return false;
    g_autofree int64_t *first_ids = g_new(int64_t, reader->counts[MATCHED_RANK]);
    g_autofree struct thread_block *cache = g_new0(struct thread_block, CACHE_BLOCKS);
    struct perfetto perfetto = {selection, reader, sink,      functions, sites,
                                states,    nodes,  first_ids, 0,         cache};
    return sink_close(sink, put_trace(&perfetto, error), error);
}
