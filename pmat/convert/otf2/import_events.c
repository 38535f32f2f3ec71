#include "pmat/convert/otf2/import.h"

/* The library fixes the parameters of its callbacks, and most are of no use here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define EVENT OTF2_LocationRef location, OTF2_TimeStamp time, void *rank, OTF2_AttributeList *attributes
#define MAX_BYTES ((uint64_t)TRACE_MAX_BYTES)

static struct imported_thread *advance(struct imported_rank *rank, OTF2_LocationRef location,
                                       OTF2_TimeStamp time)
{
    uint64_t index = rank->threads->len > 1 ? map_get(&rank->thread_indices, location) - 1 : 0;
    struct imported_thread *thread = &g_array_index(rank->threads, struct imported_thread, index);
    thread->time = MAX(thread->time, time);
    rank->first_time = MIN(rank->first_time, time);
    return thread;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    import_enter(rank, advance(rank, location, time), region);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    import_leave(rank, advance(rank, location, time), region);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_flush(EVENT, OTF2_TimeStamp end)
{
    import_enter(rank, advance(rank, location, time), REGION_FLUSH);
    import_leave(rank, advance(rank, location, end), REGION_FLUSH);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_gate(EVENT, OTF2_MeasurementMode mode)
{
    import_gate(rank, advance(rank, location, time),
                mode == OTF2_MEASUREMENT_ON ? KIND_GATE_ON : KIND_GATE_OFF);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_program(EVENT, OTF2_StringRef name, uint32_t count,
                                    const OTF2_StringRef *arguments)
{
    struct imported_rank *own = rank;
    if (!own->program)
        own->program = g_path_get_basename(catalogue_string(&own->importer->catalogue, name));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_metric(EVENT, OTF2_MetricRef id, uint8_t count, const OTF2_Type *types,
                                   const OTF2_MetricValue *values)
{
    const struct catalogue *catalogue = &((struct imported_rank *)rank)->importer->catalogue;
    const struct definition *metric = catalogue_find(catalogue, DEFINED_METRIC, id);
    struct imported_thread *thread = advance(rank, location, time);
    for (uint32_t i = 0; metric && i < MIN(count, metric->member_count); i++) {
        const struct definition *member =
            catalogue_find(catalogue, DEFINED_METRIC_MEMBER, metric->members[i]);
        if (member && member->counter) {
            thread->counters[member->counter - 1] = values[i].unsigned_int;
            thread->counted = true;
        }
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take(void *rank, OTF2_LocationRef location, OTF2_TimeStamp time,
                              struct imported_operation operation)
{
    if (operation.signature.kind != KIND_CALL || operation.step != STEP_WHOLE)
        import_operation(rank, advance(rank, location, time), &operation);
    return OTF2_CALLBACK_SUCCESS;
}

static struct trace_signature nothing(void)
{
    return import_signature(KIND_CALL, 0);
}

/* EZTrace also records what is sent to MPI_PROC_NULL, which is no member. */
static struct trace_signature message(struct imported_rank *rank, enum record_kind kind, uint32_t peer,
                                      OTF2_CommRef id, uint32_t tag, uint64_t bytes)
{
    const struct imported_comm *comm = import_comm(rank, id);
    int32_t world_rank = comm ? import_peer(rank, comm, peer) : PEER_OUTSIDE;
    if (world_rank == PEER_OUTSIDE)
        return nothing();
    return (struct trace_signature){(int64_t)MIN(bytes, MAX_BYTES), .comm = comm->row, .peer = world_rank,
                                    .tag = (int32_t)(tag & INT32_MAX), .kind = (uint16_t)kind};
}

#define MESSAGE uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes

static OTF2_CallbackCode on_send(EVENT, MESSAGE)
{
    struct imported_operation send = {message(rank, KIND_SEND, peer, comm, tag, bytes), STEP_WHOLE, 0};
    return take(rank, location, time, send);
}

static OTF2_CallbackCode on_receive(EVENT, MESSAGE)
{
    struct imported_operation receive = {message(rank, KIND_RECEIVE, peer, comm, tag, bytes), STEP_WHOLE, 0};
    return take(rank, location, time, receive);
}

static OTF2_CallbackCode on_send_start(EVENT, MESSAGE, uint64_t request)
{
    struct imported_operation send = {message(rank, KIND_SEND, peer, comm, tag, bytes), STEP_START, request};
    return send.signature.kind == KIND_SEND ? take(rank, location, time, send) : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_receive_end(EVENT, MESSAGE, uint64_t request)
{
    struct imported_operation end = {message(rank, KIND_RECEIVE, peer, comm, tag, bytes), STEP_END, request};
    return take(rank, location, time, end);
}

static OTF2_CallbackCode on_start(EVENT, uint64_t request)
{
    const OTF2_AttributeRef *names = ((struct imported_rank *)rank)->importer->catalogue.posted;
    struct imported_operation start = {nothing(), STEP_START, request};
    uint64_t values[POSTED_COUNT];
    int known = 0;
    while (known < POSTED_COUNT && OTF2_AttributeList_TestAttributeByID(attributes, names[known]) &&
           OTF2_AttributeList_GetUint64(attributes, names[known], &values[known]) == OTF2_SUCCESS)
        known++;
    if (known == POSTED_COUNT)
        start.signature =
            message(rank, KIND_RECEIVE, (uint32_t)values[POSTED_SENDER], (uint32_t)values[POSTED_COMM],
                    (uint32_t)values[POSTED_TAG], values[POSTED_BYTES]);
    return take(rank, location, time, start);
}

static OTF2_CallbackCode on_send_end(EVENT, uint64_t request)
{
    return take(rank, location, time, (struct imported_operation){nothing(), STEP_END, request});
}

static OTF2_CallbackCode on_cancel(EVENT, uint64_t request)
{
    return take(rank, location, time, (struct imported_operation){nothing(), STEP_CANCEL, request});
}

#define COLLECTIVE \
    OTF2_CollectiveOp operation, OTF2_CommRef id, uint32_t root, uint64_t sent, uint64_t received

/* MPI_Comm_free waits for nobody. */
static struct trace_signature collective(struct imported_rank *rank, COLLECTIVE)
{
    const struct imported_comm *comm =
        operation == OTF2_COLLECTIVE_OP_DESTROY_HANDLE ? NULL : import_comm(rank, id);
    if (!comm)
        return nothing();
    struct trace_signature signature = import_signature(otf2_kind_of_operation(operation), 0);
    signature.comm = comm->row;
    if ((signature.kind == KIND_FROM_ROOT || signature.kind == KIND_TO_ROOT) &&
        root != OTF2_COLLECTIVE_ROOT_NONE && root != OTF2_COLLECTIVE_ROOT_THIS_GROUP)
        signature.peer = root == OTF2_COLLECTIVE_ROOT_SELF ? rank->rank : import_peer(rank, comm, root);
    signature_set_volume(&signature, (int64_t)MIN(sent, MAX_BYTES), (int64_t)MIN(received, MAX_BYTES));
    return signature;
}

static OTF2_CallbackCode on_collective(EVENT, COLLECTIVE)
{
    struct imported_operation whole = {collective(rank, operation, id, root, sent, received), STEP_WHOLE, 0};
    return take(rank, location, time, whole);
}

static OTF2_CallbackCode on_collective_end(EVENT, COLLECTIVE, uint64_t request)
{
    struct imported_operation end = {collective(rank, operation, id, root, sent, received), STEP_END,
                                     request};
    return take(rank, location, time, end);
}

static OTF2_GlobalEvtReaderCallbacks *callbacks_new(void)
{
    OTF2_GlobalEvtReaderCallbacks *callbacks = OTF2_GlobalEvtReaderCallbacks_New();
    OTF2_GlobalEvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_GlobalEvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
    OTF2_GlobalEvtReaderCallbacks_SetBufferFlushCallback(callbacks, on_flush);
    OTF2_GlobalEvtReaderCallbacks_SetMeasurementOnOffCallback(callbacks, on_gate);
    OTF2_GlobalEvtReaderCallbacks_SetProgramBeginCallback(callbacks, on_program);
    OTF2_GlobalEvtReaderCallbacks_SetMetricCallback(callbacks, on_metric);
    OTF2_GlobalEvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send);
    OTF2_GlobalEvtReaderCallbacks_SetMpiRecvCallback(callbacks, on_receive);
    OTF2_GlobalEvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_send_start);
    OTF2_GlobalEvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, on_send_end);
    OTF2_GlobalEvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, on_start);
    OTF2_GlobalEvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_receive_end);
    OTF2_GlobalEvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, on_cancel);
    OTF2_GlobalEvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, on_collective);
    OTF2_GlobalEvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(callbacks, on_start);
    OTF2_GlobalEvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(callbacks, on_collective_end);
    return callbacks;
}

/* Local definitions hold the clock's corrections and map local numbers to global ones. They are optional. */
static bool open_location(const struct importer *importer, OTF2_LocationRef location, const char *action,
                          GError **error)
{
    uint64_t count;
    if (!otf2_check(OTF2_Reader_GetEvtReader(importer->reader, location), importer->anchor, action, error))
        return false;
    OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(importer->reader, location);
    if (!definitions) {
        otf2_forget_error();
        return true;
    }
    OTF2_Reader_ReadAllLocalDefinitions(importer->reader, definitions, &count);
    OTF2_Reader_CloseDefReader(importer->reader, definitions);
    return otf2_check(true, importer->anchor, action, error);
}

bool import_events(struct imported_rank *rank, const GPtrArray *locations, GError **error)
{
    const struct importer *importer = rank->importer;
    g_autofree char *action = g_strdup_printf("cannot read the events of rank %d", rank->rank);
    uint64_t expected = 0, count = 0;
    for (guint i = 0; i < locations->len; i++) {
        const struct definition *location = locations->pdata[i];
        g_array_set_size(rank->threads, i + 1);
        import_thread_init(&g_array_index(rank->threads, struct imported_thread, i), i);
        map_put(&rank->thread_indices, location->id, i + 1);
        expected += location->location.events;
        if (!open_location(importer, location->id, action, error))
            return false;
    }
    /* It merges the locations that are open, which are this rank's. */
    OTF2_GlobalEvtReader *events = OTF2_Reader_GetGlobalEvtReader(importer->reader);
    if (!otf2_check(events, importer->anchor, action, error))
        return false;
    OTF2_GlobalEvtReaderCallbacks *callbacks = callbacks_new();
    OTF2_Reader_RegisterGlobalEvtCallbacks(importer->reader, events, callbacks, rank);
    OTF2_GlobalEvtReaderCallbacks_Delete(callbacks);
    OTF2_Reader_ReadAllGlobalEvents(importer->reader, events, &count);
    OTF2_Reader_CloseGlobalEvtReader(importer->reader, events);
    for (guint i = 0; i < locations->len; i++) {
        struct imported_thread *thread = &g_array_index(rank->threads, struct imported_thread, i);
        import_leave_all(rank, thread);
        rank->last_time = MAX(rank->last_time, thread->time);
    }
    return otf2_check(count >= expected, importer->anchor, action, error);
}
