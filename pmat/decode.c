#include "pmat/decode.h"

#include "analyses/support/tool.h"

#define MAX_THREADS (1U << 24)
#define MAX_BYTES ((INT64_C(1) << 52) - 1)

/* What a request number stands for. */
struct request {
    uint32_t index : 29, list : 3; /* LIST_EVENTS for one that has no row */
};

struct thread {
    struct moment call; /* the latest, to which parts belong */
    uint32_t event;     /* its event, or TRACE_NONE */
    struct column requests, open;
};

/* A record that names another thread's request, which may come later in the file. */
struct deferred {
    struct trace_signature signature;
    uint32_t event;
};

struct decoder {
    struct trace *trace;
    const struct rank_reader *reader;
    const struct numbering *numbering;
    struct decoded_rank *decoded;
    struct clock_line line;
    struct thread *threads;
    struct column deferred;
    uint32_t counts[LIST_PARTS + 1];
};

#define ROW(decoder, list, type, index) \
    (DECODED_ROWS((decoder)->trace, (decoder)->decoded, list, type) + (index))
#define ADD(decoder, list, type) COLUMN_ADD(&(decoder)->trace->lists[list], type)

static inline struct request count_row(struct decoder *decoder, const struct thread *thread,
                                       enum rank_list list)
{
    if (G_UNLIKELY(decoder->reader->thread_count > 1))
        *COLUMN_ADD(&decoder->decoded->moments[list], struct moment) = thread->call;
    return (struct request){decoder->counts[list]++, list};
}

/* The call that completes an operation which has just started, and the flags that go with that. */
static inline uint32_t first_done(const struct trace_signature *signature, uint32_t event, unsigned *flags)
{
    if (signature->flags & RECORD_UNFINISHED)
        *flags |= END_AWAITED;
    else if (signature->flags & RECORD_REQUEST)
        *flags |= END_OPEN;
    else
        return event;
    return TRACE_NONE;
}

static inline struct request add_end(struct decoder *decoder, const struct thread *thread,
                                     const struct trace_signature *signature, enum rank_list list,
                                     unsigned flags)
{
    uint32_t event = signature->flags & RECORD_UNTIMED ? TRACE_NONE : thread->event;
    uint32_t done = first_done(signature, event, &flags);
    *ADD(decoder, list, struct end) =
        (struct end){.bytes = (uint64_t)MIN(signature->bytes, MAX_BYTES),
                     .flags = flags,
                     .peer = signature->peer,
                     .tag = signature->tag,
                     .comm = number_of(decoder->numbering, WORD_CHANNEL, signature->comm),
                     .event = event,
                     .done = done,
                     .partner = TRACE_NONE};
    return count_row(decoder, thread, list);
}

static inline struct request add_send(struct decoder *decoder, const struct thread *thread,
                                      const struct trace_signature *signature)
{
    unsigned flags = (signature->flags & RECORD_BUFFERED ? END_BUFFERED : 0) |
                     (signature->flags & RECORD_SYNCHRONOUS ? END_SYNCHRONOUS : 0) |
                     (signature->flags & RECORD_AT_ONCE ? END_AT_ONCE : 0);
    return add_end(decoder, thread, signature, LIST_SENDS, flags);
}

static inline struct request add_receive(struct decoder *decoder, const struct thread *thread,
                                         const struct trace_signature *signature)
{
    /* A matched probe both waits for the message, as a probe does, and takes it. */
    if (G_UNLIKELY(signature->flags & RECORD_PROBED)) {
        struct trace_signature probe = *signature;
        probe.flags &= ~RECORD_REQUEST;
        add_end(decoder, thread, &probe, LIST_RECEIVES, END_PEEK);
    }
    bool arrived = !(signature->flags & (RECORD_REQUEST | RECORD_UNFINISHED));
    return add_end(decoder, thread, signature, LIST_RECEIVES, arrived ? END_ARRIVED : 0);
}

static struct request add_part(struct decoder *decoder, const struct thread *thread,
                               const struct trace_signature *signature)
{
    if (signature->comm == TRACE_NONE)
        return (struct request){0, LIST_EVENTS};
    const struct trace_communicator *comm = &decoder->reader->communicators[signature->comm];
    unsigned flags = 0;
    uint32_t event = signature->flags & RECORD_UNTIMED ? TRACE_NONE : thread->event;
    uint32_t done = first_done(signature, event, &flags);
    *ADD(decoder, LIST_PARTS, struct part) =
        (struct part){.sent = signature->bytes,
                      .received = signature_received(signature) & MAX_BYTES,
                      .comm = number_of(decoder->numbering, WORD_CHANNEL, signature->comm),
                      .event = event,
                      .done = done,
                      .root = MAX(signature->peer, -1),
                      .position = comm->position,
                      .kind = (uint8_t)signature->kind,
                      .side = (uint8_t)comm->side,
                      .flags = (uint16_t)flags};
    return count_row(decoder, thread, LIST_PARTS);
}

static inline void change_end(struct end *end, const struct trace_signature *signature, uint32_t event)
{
    if (G_UNLIKELY(signature->kind != KIND_COMPLETION)) {
        if (signature->kind == KIND_CLAIM)
            end->event = event;
        else
            end->flags |= END_AWAITED;
        return;
    }
    unsigned flags = (end->flags & ~END_OPEN) | (signature->flags & RECORD_CANCELLED ? END_CANCELLED : 0);
    end->done = signature->flags & RECORD_FREED ? TRACE_NONE : event;
    if (signature->flags & RECORD_ARRIVED) {
        flags |= END_ARRIVED;
        end->peer = signature->peer;
        end->tag = signature->tag;
        end->bytes = (uint64_t)MIN(signature->bytes, MAX_BYTES);
    }
    end->flags = flags;
}

/* A completion, claim or unfinished wait. */
static inline void change_request(struct decoder *decoder, const struct thread *owner, size_t number,
                                  const struct trace_signature *signature, uint32_t event)
{
    if (number >= COLUMN_COUNT(&owner->requests, struct request))
        return;
    struct request request = COLUMN_ROWS(&owner->requests, struct request)[number];
    if (request.list == LIST_SENDS || request.list == LIST_RECEIVES) {
        change_end(ROW(decoder, request.list, struct end, request.index), signature, event);
    } else if (request.list == LIST_PARTS) {
        struct part *part = ROW(decoder, LIST_PARTS, struct part, request.index);
        part->flags = signature->kind == KIND_COMPLETION ? 0 : part->flags | END_AWAITED;
        if (signature->kind == KIND_COMPLETION && !(signature->flags & RECORD_FREED))
            part->done = event;
    }
}

static void add_extra(struct decoder *decoder, const struct thread *thread,
                      const struct decoded_record *record)
{
    bool raw = record->signature->flags & RECORD_PART;
    struct extra *extra = ADD(decoder, LIST_EXTRAS, struct extra);
    *extra =
        (struct extra){thread->event, thread->call.thread, raw ? (int64_t)record->start : thread->call.start,
                       raw ? (int64_t)record->end : thread->call.end, *record->signature};
    extra->signature.site = number_of(decoder->numbering, WORD_SITE, record->signature->site);
}

/* The kinds that only add to a recorded call. */
static void add_detail(struct decoder *decoder, uint32_t event, const struct decoded_record *record)
{
    const struct trace_signature *signature = record->signature;
    const struct numbering *numbering = decoder->numbering;
    if (signature->kind == KIND_POLL && record->start && record->start <= UINT32_MAX)
        *ADD(decoder, LIST_POLLS, struct poll) =
            (struct poll){event, number_of(numbering, WORD_SITE, signature->site), (int64_t)record->start,
                          clock_span(&decoder->line, (uint32_t)record->end)};
    else if (signature->kind == KIND_COUNTER &&
             (uint32_t)signature->tag < COLUMN_COUNT(&numbering->numbers[WORD_COUNTER], uint32_t))
        *ADD(decoder, LIST_READINGS, struct reading) =
            (struct reading){event, number_of(numbering, WORD_COUNTER, (uint32_t)signature->tag),
                             (int64_t)record->start, (int64_t)record->end};
    else if (kind_has_volume(signature->kind))
        *ADD(decoder, LIST_VOLUMES, struct volume) =
            (struct volume){event,
                            number_of(numbering, WORD_CHANNEL, signature->comm),
                            MAX(signature->peer, -1),
                            signature->kind,
                            signature->bytes,
                            signature_received(signature) & MAX_BYTES};
}

static struct request take_rare(struct decoder *decoder, struct thread *thread,
                                const struct decoded_record *record)
{
    const struct trace_signature *signature = record->signature;
    struct decoded_rank *decoded = decoder->decoded;
    if (kind_is_collective(signature->kind))
        return add_part(decoder, thread, signature);
    if (signature->kind == KIND_PROBE) {
        add_end(decoder, thread, signature, LIST_RECEIVES, END_PEEK);
    } else if (signature->kind == KIND_INIT) {
        if (decoded->init_end == INT64_MIN || thread->call.end < decoded->init_end)
            decoded->init_end = thread->call.end;
    } else if (signature->kind == KIND_FINALIZE) {
        decoded->finalize_start = MAX(decoded->finalize_start, thread->call.start);
        decoded->finalize_ended = !(signature->flags & RECORD_UNFINISHED);
    } else if (signature->kind == KIND_GATE_OFF || signature->kind == KIND_GATE_ON) {
        *COLUMN_ADD(&decoded->marks, struct gate_mark) =
            (struct gate_mark){thread->call.end, signature->kind == KIND_GATE_ON};
    } else if (signature->kind > KIND_GATE_ON) {
        add_extra(decoder, thread, record);
    } else if (thread->event != TRACE_NONE && !(signature->flags & RECORD_UNTIMED)) {
        add_detail(decoder, thread->event, record);
    }
    return (struct request){0, LIST_EVENTS};
}

static inline void take_meaning(struct decoder *decoder, struct thread *thread,
                                const struct decoded_record *record)
{
    const struct trace_signature *signature = record->signature;
    struct request request = {0, LIST_EVENTS};
    switch (signature->kind) {
    case KIND_CALL:
        if (G_UNLIKELY(signature->flags & RECORD_SIZED))
            add_extra(decoder, thread, record);
        break;
    case KIND_SEND:
        request = add_send(decoder, thread, signature);
        break;
    case KIND_RECEIVE:
        request = add_receive(decoder, thread, signature);
        break;
    case KIND_COMPLETION:
    case KIND_CLAIM:
    case KIND_AWAIT:
        if (G_UNLIKELY(signature->flags & RECORD_FOREIGN))
            *COLUMN_ADD(&decoder->deferred, struct deferred) = (struct deferred){*signature, thread->event};
        else
            change_request(decoder, thread, COLUMN_COUNT(&thread->requests, struct request) - signature->link,
                           signature, thread->event);
        break;
    default:
        request = take_rare(decoder, thread, record);
    }
    if (signature->flags & RECORD_REQUEST)
        *COLUMN_ADD(&thread->requests, struct request) = request;
}

static void close_event(struct decoder *decoder, struct thread *thread)
{
    thread->open.size -= sizeof(uint32_t);
    thread->event = COLUMN_ROWS(&thread->open, uint32_t)[COLUMN_COUNT(&thread->open, uint32_t)];
    struct event *event = ROW(decoder, LIST_EVENTS, struct event, thread->event);
    event->end = thread->call.end;
    thread->call.start = event->start;
}

/* A thread's times never go back, whatever the file says. */
static inline void take_call(struct decoder *decoder, struct thread *thread,
                             const struct decoded_record *record)
{
    const struct trace_signature *signature = record->signature;
    int64_t start = clock_time(&decoder->line, record->start), end = clock_time(&decoder->line, record->end);
    thread->call.start = start = MAX(start, thread->call.end);
    thread->call.end = end = MAX(end, start);
    if (G_UNLIKELY(signature->flags & RECORD_UNTIMED)) {
        thread->event = TRACE_NONE;
    } else if (G_UNLIKELY(signature->flags & RECORD_CLOSES) && thread->open.size) {
        close_event(decoder, thread);
        if (signature->flags & RECORD_UNFINISHED)
            ROW(decoder, LIST_EVENTS, struct event, thread->event)->flags |= EVENT_UNFINISHED;
    } else {
        unsigned flags = (signature->kind == KIND_POLL_RUN ? EVENT_POLLS : 0) |
                         (signature->flags & RECORD_UNFINISHED ? EVENT_UNFINISHED : 0);
        *ADD(decoder, LIST_EVENTS, struct event) =
            (struct event){start, end, number_of(decoder->numbering, WORD_SITE, signature->site),
                           thread->call.thread, flags};
        thread->event = decoder->counts[LIST_EVENTS]++;
        if (G_UNLIKELY(signature->flags & RECORD_OPENS))
            *COLUMN_ADD(&thread->open, uint32_t) = thread->event;
    }
}

static bool take_blocks(struct decoder *decoder, struct rank_reader *reader, const struct clocks *clocks,
                        GError **error)
{
    struct format_error cause;
    struct record_block block;
    int got;
    while ((got = rank_reader_next(reader, &block, &cause)) > 0) {
        struct thread *thread = &decoder->threads[block.thread];
        decoder->line = clocks_line(clocks, reader, block.clock);
        for (struct decoded_record record; record_block_next(&block, &record);) {
            if (!(record.signature->flags & RECORD_PART))
                take_call(decoder, thread, &record);
            take_meaning(decoder, thread, &record);
        }
        for (int list = 0; list <= LIST_PARTS; list++)
            if (decoder->counts[list] > MAX_RANK_ROWS - 2 * BLOCK_RECORDS)
                return tool_fail(error,
                                 "%s: it has more than the %u calls that a rank may have; record fewer, "
                                 "with PEAT_TRACTOR_PCONTROL or PEAT_TRACTOR_CALLS_LIMIT",
                                 reader->path, MAX_RANK_ROWS);
    }
    return got == 0 || tool_fail_format(error, &cause);
}

static void finish_threads(struct decoder *decoder)
{
    COLUMN_EACH(const struct deferred, deferred, &decoder->deferred) {
        uint32_t owner = rank_reader_thread(decoder->reader, deferred->signature.comm);
        if (owner != TRACE_NONE)
            change_request(decoder, &decoder->threads[owner], deferred->signature.link, &deferred->signature,
                           deferred->event);
    }
    for (size_t i = 0; i < decoder->reader->thread_count; i++) {
        struct thread *thread = &decoder->threads[i];
        while (thread->open.size) {
            close_event(decoder, thread);
            ROW(decoder, LIST_EVENTS, struct event, thread->event)->flags |= EVENT_UNFINISHED;
        }
        decoder->decoded->last = MAX(decoder->decoded->last, thread->call.end);
        column_free(&thread->requests);
        column_free(&thread->open);
    }
    column_free(&decoder->deferred);
    g_free(decoder->threads);
}

bool decode_rank(struct trace *trace, struct rank_reader *reader, const struct clocks *clocks,
                 const struct numbering *numbering, struct decoded_rank *decoded, GError **error)
{
    if (reader->thread_count > MAX_THREADS)
        return tool_fail(error, "%s: it has more than the %u threads that a rank may have", reader->path,
                         MAX_THREADS);
    for (int list = 0; list < LIST_COUNT; list++) {
        column_reserve(&trace->lists[list], 0);
        decoded->firsts[list] = trace->lists[list].size;
    }
    for (int list = 0; list <= LIST_PARTS; list++)
        decoded->moments[list].size = 0;
    decoded->marks.size = 0;
    decoded->init_end = decoded->finalize_start = decoded->last = INT64_MIN;
    decoded->finalize_ended = false;
    struct decoder decoder = {.trace = trace,
                              .reader = reader,
                              .numbering = numbering,
                              .decoded = decoded,
                              .threads = g_new(struct thread, reader->thread_count)};
    for (uint32_t i = 0; i < reader->thread_count; i++)
        decoder.threads[i] = (struct thread){.call = {INT64_MIN, INT64_MIN, i}, .event = TRACE_NONE};
    bool good = take_blocks(&decoder, reader, clocks, error);
    finish_threads(&decoder);
    return good;
}

void decoded_rank_free(struct decoded_rank *decoded)
{
    for (int list = 0; list <= LIST_PARTS; list++)
        column_free(&decoded->moments[list]);
    column_free(&decoded->marks);
}
