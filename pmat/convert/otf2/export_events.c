/* Writes each thread's events as enters and leaves, with the MPI records and counters between them. */
#include "analyses/support/tool.h"
#include "pmat/convert/otf2/export.h"

struct frame {
    int64_t end;
    OTF2_RegionRef region;
    guint first_ending;
};

struct thread {
    OTF2_EvtWriter *writer;
    int64_t time;             /* of its last record */
    GArray *frames, *endings; /* the open events, and the operations to write when they are left */
    OTF2_MetricValue counters[TRACE_MAX_COUNTERS];
};

struct stream {
    struct exporter *exporter;
    int64_t next_event;
    int32_t rank;
    GPtrArray *threads;
    OTF2_AttributeList *attributes;
    OTF2_CollectiveOp *operations; /* by function */
    struct map started;            /* from a collective's request, to its operation plus 1 */
    const struct matched_span *span, *spans_end;
    bool gated_off;
};

/* What the records of an operation say, in OTF2's terms. */
struct record {
    OTF2_TimeStamp time;
    uint32_t comm, peer, tag;
    uint64_t bytes, received, request;
};

/* The communicator is found by the peer, or for a collective by this rank. A counter has neither. */
static struct record record_of(const struct stream *stream, const struct thread *thread,
                               const struct operation *operation)
{
    bool collective = operation->kind == OPERATION_COLLECTIVE || operation->kind == OPERATION_END_COLLECTIVE;
    const struct member *member = members_find(&stream->exporter->members, operation->comm,
                                               collective ? stream->rank : operation->peer);
    return (struct record){.time = (uint64_t)thread->time,
                           .comm = member ? member->number : OTF2_UNDEFINED_COMM,
                           .peer = member ? (uint32_t)member->position : 0,
                           .tag = (uint32_t)operation->tag,
                           .bytes = (uint64_t)operation->bytes,
                           .received = (uint64_t)operation->received,
                           .request = (uint64_t)operation->request};
}

static uint32_t root_of(const struct stream *stream, const struct operation *operation)
{
    const struct members *members = &stream->exporter->members;
    const struct member *root = members_find(members, operation->comm, operation->peer);
    const struct member *own = members_find(members, operation->comm, stream->rank);
    if (operation->tag != KIND_FROM_ROOT && operation->tag != KIND_TO_ROOT)
        return OTF2_COLLECTIVE_ROOT_NONE;
    if (own && own->side && (!root || root->side == own->side))
        return root == own ? OTF2_COLLECTIVE_ROOT_SELF : OTF2_COLLECTIVE_ROOT_THIS_GROUP;
    return root ? (uint32_t)root->position : OTF2_COLLECTIVE_ROOT_NONE;
}

/* The name of MPI_Start or MPI_Comm_dup says no operation, so any with the same waits stands for it. */
static OTF2_CollectiveOp collective_of(const struct stream *stream, const struct operation *operation,
                                       OTF2_RegionRef region)
{
    if (stream->operations[region] != OTF2_NO_OPERATION)
        return stream->operations[region];
    return operation->tag == KIND_ALL_TO_ALL && !operation->bytes && !operation->received
               ? OTF2_COLLECTIVE_OP_CREATE_HANDLE
               : otf2_operation_of_kind(operation->tag);
}

static void add_posted(struct stream *stream, const struct record *record)
{
    const uint64_t values[POSTED_COUNT] = {record->peer, record->comm, record->tag, record->bytes};
    for (OTF2_AttributeRef i = 0; i < POSTED_COUNT; i++)
        OTF2_AttributeList_AddUint64(stream->attributes, i, values[i]);
}

static void write_start(struct stream *stream, const struct thread *thread, const struct operation *operation,
                        OTF2_RegionRef region)
{
    const struct record record = record_of(stream, thread, operation);
    switch (operation->kind) {
    case OPERATION_SEND:
        OTF2_EvtWriter_MpiSend(thread->writer, NULL, record.time, record.peer, record.comm, record.tag,
                               record.bytes);
        break;
    case OPERATION_START_SEND:
        OTF2_EvtWriter_MpiIsend(thread->writer, NULL, record.time, record.peer, record.comm, record.tag,
                                record.bytes, record.request);
        break;
    case OPERATION_START_ENDLESS_RECEIVE:
        add_posted(stream, &record);
        G_GNUC_FALLTHROUGH;
    case OPERATION_START_RECEIVE:
        OTF2_EvtWriter_MpiIrecvRequest(thread->writer, stream->attributes, record.time, record.request);
        break;
    case OPERATION_START_COLLECTIVE:
        map_put(&stream->started, record.request, collective_of(stream, operation, region) + 1U);
        OTF2_EvtWriter_NonBlockingCollectiveRequest(thread->writer, NULL, record.time, record.request);
        break;
    case OPERATION_COLLECTIVE:
        OTF2_EvtWriter_MpiCollectiveBegin(thread->writer, NULL, record.time);
        break;
    default:
        break;
    }
}

static void write_ending(struct stream *stream, const struct thread *thread,
                         const struct operation *operation, OTF2_RegionRef region)
{
    const struct record record = record_of(stream, thread, operation);
    switch (operation->kind) {
    case OPERATION_RECEIVE:
        OTF2_EvtWriter_MpiRecv(thread->writer, NULL, record.time, record.peer, record.comm, record.tag,
                               record.bytes);
        break;
    case OPERATION_END_SEND:
        OTF2_EvtWriter_MpiIsendComplete(thread->writer, NULL, record.time, record.request);
        break;
    case OPERATION_END_RECEIVE:
        OTF2_EvtWriter_MpiIrecv(thread->writer, NULL, record.time, record.peer, record.comm, record.tag,
                                record.bytes, record.request);
        break;
    case OPERATION_COLLECTIVE:
        OTF2_EvtWriter_MpiCollectiveEnd(thread->writer, NULL, record.time,
                                        collective_of(stream, operation, region), record.comm,
                                        root_of(stream, operation), record.bytes, record.received);
        break;
    case OPERATION_END_COLLECTIVE: {
        /* A wait of another thread may be entered before the start is. */
        uint64_t started = map_take(&stream->started, record.request);
        OTF2_EvtWriter_NonBlockingCollectiveComplete(
            thread->writer, NULL, record.time,
            started ? (OTF2_CollectiveOp)(started - 1) : otf2_operation_of_kind(operation->tag), record.comm,
            root_of(stream, operation), record.bytes, record.received, record.request);
        break;
    }
    default:
        break;
    }
}

static void write_counters(const struct stream *stream, struct thread *thread,
                           const struct operation *operations, size_t count, bool inside)
{
    bool any = false;
    for (const struct operation *change = operations; count--; change++) {
        if (change->kind == OPERATION_COUNTER) {
            thread->counters[change->tag].unsigned_int +=
                (uint64_t)(inside ? change->received : change->bytes);
            any = true;
        }
    }
    if (!any)
        return;
    OTF2_Type types[TRACE_MAX_COUNTERS];
    memset(types, OTF2_TYPE_UINT64, sizeof types);
    size_t counters = MIN(stream->exporter->reader->counts[MATCHED_COUNTER], TRACE_MAX_COUNTERS);
    OTF2_EvtWriter_Metric(thread->writer, NULL, (uint64_t)thread->time, 0, (uint8_t)counters, types,
                          thread->counters);
}

static const struct frame *innermost(const struct thread *thread)
{
    return thread->frames->len ? &g_array_index(thread->frames, struct frame, thread->frames->len - 1) : NULL;
}

static void leave_until(struct stream *stream, struct thread *thread, int64_t time)
{
    for (const struct frame *frame; (frame = innermost(thread)) && frame->end <= time;
         thread->frames->len--) {
        size_t count = thread->endings->len - frame->first_ending;
        const struct operation *endings =
            count ? &g_array_index(thread->endings, struct operation, frame->first_ending) : NULL;
        thread->time = MAX(thread->time, frame->end);
        for (size_t i = 0; i < count; i++)
            write_ending(stream, thread, &endings[i], frame->region);
        write_counters(stream, thread, endings, count, true);
        OTF2_EvtWriter_Leave(thread->writer, NULL, (uint64_t)thread->time, frame->region);
        thread->endings->len = frame->first_ending;
    }
}

/* Measurement is off between two spans of a rank. */
static void gate_until(struct stream *stream, struct thread *thread, int64_t time)
{
    while (stream->spans_end - stream->span > 1 && stream->span[1].rank == stream->rank) {
        int64_t next = stream->gated_off ? stream->span[1].start : stream->span->end;
        if (next > time)
            return;
        leave_until(stream, thread, next);
        thread->time = MAX(thread->time, next);
        OTF2_EvtWriter_MeasurementOnOff(thread->writer, NULL, (uint64_t)thread->time,
                                        stream->gated_off ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF);
        stream->span += stream->gated_off;
        stream->gated_off = !stream->gated_off;
    }
}

static void enter(struct stream *stream, struct thread *thread, const struct matched_event *event)
{
    struct exporter *exporter = stream->exporter;
    if (event->thread == 0)
        gate_until(stream, thread, event->start);
    leave_until(stream, thread, event->start);
    struct frame frame = {event->start + event->duration, (uint32_t)event->function, thread->endings->len};
    const struct frame *outer = innermost(thread);
    if (outer && outer->end < frame.end) {
        frame.end = outer->end;
        exporter->shortened++;
    }
    size_t count;
    const struct operation *operations = operations_of(exporter->operations, stream->next_event, &count);
    thread->time = MAX(thread->time, event->start);
    write_counters(stream, thread, operations, count, false);
    if (event->site >= 0 && *exporter->sites[event->site].file)
        OTF2_AttributeList_AddSourceCodeLocationRef(stream->attributes, ATTRIBUTE_SITE,
                                                    (uint32_t)event->site);
    OTF2_EvtWriter_Enter(thread->writer, stream->attributes, (uint64_t)thread->time, frame.region);
    for (size_t i = 0; i < count; i++)
        write_start(stream, thread, &operations[i], frame.region);
    g_array_append_vals(thread->endings, operations, (guint)count);
    g_array_append_val(thread->frames, frame);
}

static void free_thread(gpointer data)
{
    struct thread *thread = data;
    if (!thread)
        return;
    g_array_unref(thread->frames);
    g_array_unref(thread->endings);
    g_free(thread);
}

static struct thread *find_thread(struct stream *stream, int32_t number)
{
    if ((guint)number >= stream->threads->len)
        g_ptr_array_set_size(stream->threads, number + 1);
    if (!stream->threads->pdata[number]) {
        struct thread *thread = stream->threads->pdata[number] = g_new0(struct thread, 1);
        thread->writer =
            OTF2_Archive_GetEvtWriter(stream->exporter->archive, location_id(stream->rank, number));
        thread->frames = g_array_new(false, false, sizeof(struct frame));
        thread->endings = g_array_new(false, false, sizeof(struct operation));
    }
    return stream->threads->pdata[number];
}

static void end_rank(struct stream *stream)
{
    struct exporter *exporter = stream->exporter;
    gate_until(stream, find_thread(stream, 0), INT64_MAX);
    for (guint i = 0; i < stream->threads->len; i++) {
        struct thread *thread = stream->threads->pdata[i];
        struct exported_location location = {location_id(stream->rank, (int32_t)i), 0};
        if (!thread)
            continue;
        leave_until(stream, thread, INT64_MAX);
        exporter->end_time = MAX(exporter->end_time, thread->time);
        OTF2_EvtWriter_GetNumberOfEvents(thread->writer, &location.records);
        OTF2_Archive_CloseEvtWriter(exporter->archive, thread->writer);
        g_array_append_val(exporter->locations, location);
    }
    g_ptr_array_set_size(stream->threads, 0);
    stream->rank++;
    while (stream->span < stream->spans_end && stream->span->rank < stream->rank)
        stream->span++;
}

static bool write_events(void *context, void *rows, size_t count, GError **error)
{
    struct stream *stream = context;
    const struct matched_reader *reader = stream->exporter->reader;
    for (const struct matched_event *event = rows; count--; event++, stream->next_event++) {
        const struct matched_rank *rank = &reader->ranks[stream->rank];
        for (; stream->next_event >= rank->first_event + rank->event_count; rank++)
            end_rank(stream);
        if (event->function < 0 || event->thread < 0 || event->thread >= MIN(rank->threads, TRACE_MAX_RANKS))
            return tool_fail(error, "%s: the file is damaged: row %" PRId64 " of /events has no %s",
                             reader->path, stream->next_event,
                             event->function < 0 ? "function" : "valid thread");
        enter(stream, find_thread(stream, event->thread), event);
    }
    return true;
}

bool export_events(struct exporter *exporter, GError **error)
{
    struct matched_reader *reader = exporter->reader;
    const struct matched_span *spans = table_read(reader, MATCHED_SPAN, error);
    if (!spans)
        return false;
    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(free_thread);
    g_autofree OTF2_CollectiveOp *operations = g_new(OTF2_CollectiveOp, reader->counts[MATCHED_FUNCTION]);
    for (size_t i = 0; i < reader->counts[MATCHED_FUNCTION]; i++)
        operations[i] = otf2_operation_of_name(exporter->functions[i].name);
    struct stream stream = {exporter,
                            .threads = threads,
                            .attributes = OTF2_AttributeList_New(),
                            .operations = operations,
                            .span = spans,
                            .spans_end = spans + reader->counts[MATCHED_SPAN]};
    uint32_t columns = MATCHED_COLUMN(EVENT, event, start) | MATCHED_COLUMN(EVENT, event, duration) |
                       MATCHED_COLUMN(EVENT, event, function) | MATCHED_COLUMN(EVENT, event, site) |
                       MATCHED_COLUMN(EVENT, event, thread);
    OTF2_Archive_OpenEvtFiles(exporter->archive);
    bool good = table_scan(reader, MATCHED_EVENT, columns, write_events, &stream, error);
    while (good && stream.rank < (int32_t)reader->counts[MATCHED_RANK])
        end_rank(&stream);
    OTF2_Archive_CloseEvtFiles(exporter->archive);
    OTF2_AttributeList_Delete(stream.attributes);
    map_clear(&stream.started);
    return good && operations_check(exporter->operations, error);
}
