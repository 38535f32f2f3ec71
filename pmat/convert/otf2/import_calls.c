/* A call becomes one record at its leave, followed by its parts, unless it encloses something. Then a record
 * opens it and the one at its leave closes it. */
#include "pmat/convert/otf2/import.h"

#define LEAVE_SEARCH 64 /* frames that a leave may close besides its own */

struct frame {
    uint64_t id, start;
    struct imported_region region;
    guint first_operation;
    bool opened, counted;
    uint64_t before[TRACE_MAX_COUNTERS], at_start[TRACE_MAX_COUNTERS];
};

void import_thread_init(struct imported_thread *thread, uint32_t number)
{
    *thread =
        (struct imported_thread){number, .frames = g_array_new(false, false, sizeof(struct frame)),
                                 .operations = g_array_new(false, false, sizeof(struct imported_operation))};
}

void import_thread_clear(gpointer thread)
{
    g_array_unref(((struct imported_thread *)thread)->frames);
    g_array_unref(((struct imported_thread *)thread)->operations);
}

static struct frame *frame_at(const struct imported_thread *thread, guint depth)
{
    return depth < thread->frames->len
               ? &g_array_index(thread->frames, struct frame, thread->frames->len - 1 - depth)
               : NULL;
}

static uint64_t add(struct imported_rank *rank, const struct imported_thread *thread,
                    struct trace_signature signature, uint64_t start, uint64_t end)
{
    return draft_add(&rank->importer->draft, &(struct draft_record){signature, start, end, thread->number});
}

static void open_innermost(struct imported_rank *rank, const struct imported_thread *thread)
{
    struct frame *frame = frame_at(thread, 0);
    if (!frame || frame->opened)
        return;
    struct trace_signature signature = import_signature(KIND_CALL, frame->region.site);
    signature.flags = RECORD_OPENS;
    add(rank, thread, signature, frame->start, frame->start);
    frame->opened = true;
}

void import_enter(struct imported_rank *rank, struct imported_thread *thread, uint64_t region)
{
    open_innermost(rank, thread);
    g_array_set_size(thread->frames, thread->frames->len + 1);
    struct frame *frame = frame_at(thread, 0);
    frame->id = region;
    frame->start = thread->time;
    frame->region = import_region(rank, region);
    frame->first_operation = thread->operations->len;
    frame->opened = false;
    frame->counted = thread->counted && frame->region.is_mpi;
    for (int i = 0; frame->counted && i < TRACE_MAX_COUNTERS; i++) {
        frame->before[i] = thread->counters[i] - thread->last_call[i];
        frame->at_start[i] = thread->last_call[i] = thread->counters[i];
    }
    thread->counted = false;
}

static void add_counters(struct imported_rank *rank, struct imported_thread *thread,
                         const struct frame *frame)
{
    struct trace_signature part = import_signature(KIND_COUNTER, frame->region.site);
    part.flags = RECORD_PART;
    for (int i = 0; i < rank->importer->catalogue.counter_count; i++) {
        part.tag = i;
        add(rank, thread, part, frame->before[i], thread->counters[i] - frame->at_start[i]);
        thread->last_call[i] = thread->counters[i];
    }
}

/* The end of a request whose start was not recorded is all that there is of a receive. */
static void add_ending(struct imported_rank *rank, const struct imported_thread *thread,
                       const struct imported_operation *operation, uint32_t site)
{
    struct trace_signature ended = operation->signature, part = import_signature(KIND_COMPLETION, site);
    uint64_t request = map_take(&rank->requests, operation->request), index = (request - 1) / 2;
    bool unknown = (request - 1) % 2;
    rank->has_completions = true;
    part.flags = ended.flags = RECORD_PART | (operation->step == STEP_CANCEL ? RECORD_CANCELLED : 0);
    ended.site = site;
    if (!request && ended.kind == KIND_RECEIVE)
        add(rank, thread, ended, 0, 0);
    if (!request)
        return;
    if (unknown) {
        rank->importer->lost_starts -= ended.kind != KIND_CALL || operation->step == STEP_CANCEL;
        if (ended.kind == KIND_CALL)
            return;
        draft_resolve(&rank->importer->draft, index, ended);
    }
    if (ended.kind == KIND_RECEIVE) {
        part.flags |= RECORD_ARRIVED;
        part.peer = ended.peer;
        part.tag = ended.tag;
        part.bytes = ended.bytes;
    }
    add(rank, thread, part, index, 0);
}

static void add_beginning(struct imported_rank *rank, const struct imported_thread *thread,
                          const struct imported_operation *operation, const struct frame *frame, bool is_part)
{
    struct trace_signature signature = operation->signature;
    bool starts = operation->step == STEP_START, unknown = signature.kind == KIND_CALL;
    signature.site = frame->region.site;
    signature.flags = (is_part         ? RECORD_PART
                       : frame->opened ? RECORD_CLOSES
                                       : 0) |
                      (starts && !unknown ? RECORD_REQUEST : 0) |
                      (signature.kind == KIND_SEND ? frame->region.send_flags : 0);
    uint64_t index = add(rank, thread, signature, is_part ? 0 : frame->start, is_part ? 0 : thread->time);
    if (starts) {
        map_put(&rank->requests, operation->request, 2 * index + unknown + 1);
        rank->importer->lost_starts += unknown;
    }
}

static void leave_innermost(struct imported_rank *rank, struct imported_thread *thread)
{
    const struct frame *frame = frame_at(thread, 0);
    const struct imported_operation *operations = (struct imported_operation *)thread->operations->data;
    guint next = frame->first_operation, end = thread->operations->len;
    struct imported_operation plain = {import_signature(frame->region.kind, 0), STEP_WHOLE, 0};
    bool leads = next < end && operations[next].step <= STEP_START;
    add_beginning(rank, thread, leads ? &operations[next++] : &plain, frame, false);
    for (; next < end; next++) {
        if (operations[next].step <= STEP_START)
            add_beginning(rank, thread, &operations[next], frame, true);
        else
            add_ending(rank, thread, &operations[next], frame->region.site);
    }
    if (frame->counted && thread->counted)
        add_counters(rank, thread, frame);
    rank->has_init |= frame->region.kind == KIND_INIT;
    rank->has_finalize |= frame->region.kind == KIND_FINALIZE;
    thread->counted = false;
    thread->operations->len = frame->first_operation;
    thread->frames->len--;
}

void import_leave(struct imported_rank *rank, struct imported_thread *thread, uint64_t region)
{
    guint depth = 0, limit = MIN(thread->frames->len, LEAVE_SEARCH);
    while (depth < limit && frame_at(thread, depth)->id != region)
        depth++;
    rank->importer->stray_leaves += depth > 0 || limit == 0;
    for (guint i = 0; depth < limit && i <= depth; i++)
        leave_innermost(rank, thread);
}

void import_leave_all(struct imported_rank *rank, struct imported_thread *thread)
{
    while (thread->frames->len)
        leave_innermost(rank, thread);
}

/* Score-P shows Init and Finalize as collectives, which they are not here. */
void import_operation(struct imported_rank *rank, struct imported_thread *thread,
                      const struct imported_operation *operation)
{
    const struct frame *frame = frame_at(thread, 0);
    bool bare = !frame || !frame->region.is_mpi;
    if (bare)
        import_enter(rank, thread, REGION_BARE_MPI);
    if (bare || frame->region.kind == KIND_CALL)
        g_array_append_vals(thread->operations, operation, 1);
    if (bare)
        leave_innermost(rank, thread);
}

void import_gate(struct imported_rank *rank, struct imported_thread *thread, enum record_kind kind)
{
    open_innermost(rank, thread);
    struct trace_signature mark = import_signature(kind, import_region(rank, REGION_GATE).site);
    mark.flags = RECORD_UNTIMED;
    add(rank, thread, mark, thread->time, thread->time);
}
