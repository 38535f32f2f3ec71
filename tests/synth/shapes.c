#include "tests/synth/shapes.h"

#include <glib.h>

#include "collect/format/builder.h"
#include "collect/format/hash.h"

/* Nanoseconds, which are also the ticks. */
#define INIT_START 1000U
#define INIT_END 1000000U
#define CALL_TIME 200U
#define LATENCY 1500U
#define WORK UINT64_C(40000)
#define STEP (2 * WORK)
#define START_DATE INT64_C(1700000000000000000)

#define OUTSTANDING 100000
#define THREADS 64
#define POLL_RUNS 8
#define POLLS_IN_RUN 20

// clang-format off
#define CALLS(X) \
    X(Init) X(Finalize) X(Send) X(Recv) X(Isend) X(Irecv) X(Wait) X(Waitall) X(Test) X(Allreduce) X(Alltoall) \
    X(Comm_dup) X(Comm_free)
#define CALL_ID(name) CALL_##name,
#define CALL_NAME(name) "MPI_" #name,
enum call { CALLS(CALL_ID) CALL_COUNT };
static const char *const call_names[] = {CALLS(CALL_NAME)};
// clang-format on

struct writer {
    struct rank_builder *builder;
    int rank, size;
    uint64_t seed;
    int64_t wanted, calls; /* of the whole run; written by this rank */
    uint32_t thread, comm;
    uint64_t now;
};

static uint64_t jitter(const struct writer *writer, int rank, int64_t step, uint64_t range)
{
    return hash_mix(hash_mix(writer->seed, (uint64_t)rank), (uint64_t)step) % range;
}

static int64_t steps_of(const struct writer *writer, int calls_in_step)
{
    return MAX(1, writer->wanted / writer->size / calls_in_step);
}

static int neighbour(const struct writer *writer, int distance)
{
    return (writer->rank + writer->size + distance % writer->size) % writer->size;
}

static struct trace_signature plain(enum call call, enum record_kind kind)
{
    return (struct trace_signature){.site = call, .comm = TRACE_NONE, .peer = PEER_NONE, .kind = kind};
}

/* A call from now until `end`, or else a quick one. */
static void emit(struct writer *writer, struct trace_signature signature, uint64_t end)
{
    uint64_t quick =
        writer->now + CALL_TIME / 2 + jitter(writer, writer->rank, writer->calls++, CALL_TIME / 4);
    end = MAX(end, quick);
    rank_builder_event(writer->builder, writer->thread, &signature, writer->now, end);
    writer->now = end + CALL_TIME / 4;
}

static struct builder_request transfer(struct writer *writer, enum call call, int peer, int tag,
                                       int64_t bytes, uint64_t end)
{
    struct builder_request request = rank_builder_next_request(writer->builder, writer->thread);
    enum record_kind kind = call == CALL_Send || call == CALL_Isend ? KIND_SEND : KIND_RECEIVE;
    uint16_t flags = call == CALL_Isend || call == CALL_Irecv ? RECORD_REQUEST : 0;
    emit(writer, (struct trace_signature){bytes, call, writer->comm, peer, tag, 0, kind, flags}, end);
    return request;
}

/* `source` is PEER_NONE for a send. */
static void complete(struct writer *writer, enum call starter, struct builder_request request, int source,
                     int tag, int64_t bytes)
{
    struct trace_signature part = plain(starter, KIND_COMPLETION);
    if (source != PEER_NONE)
        part = (struct trace_signature){bytes, starter, TRACE_NONE,      source,
                                        tag,   0,       KIND_COMPLETION, RECORD_ARRIVED};
    rank_builder_link(writer->builder, writer->thread, request, &part);
    rank_builder_part(writer->builder, writer->thread, &part, 0, 0);
}

static void collective(struct writer *writer, enum call call, int64_t bytes, uint64_t end)
{
    struct trace_signature signature = plain(call, KIND_ALL_TO_ALL);
    signature.comm = writer->comm;
    signature_set_volume(&signature, bytes, bytes);
    emit(writer, signature, end);
}

static uint64_t step_start(int64_t step)
{
    return INIT_END + (uint64_t)step * STEP;
}

/* The second quarter of the ranks computes half as long again. */
static uint64_t ready_time(const struct writer *writer, int rank, int64_t step)
{
    bool slow = writer->size < 4 ? rank == 1 : rank * 4 / writer->size == 1;
    return step_start(step) + (slow ? WORK * 3 / 2 : WORK) + jitter(writer, rank, ~step, WORK / 20);
}

/* When the latest rank has surely finished the step's exchange. */
static uint64_t all_done_time(int64_t step)
{
    return step_start(step) + WORK * 3 / 2 + WORK / 20 + 3 * (uint64_t)LATENCY;
}

/* Five calls: a message to and from each of the two ranks at this distance. */
static void exchange(struct writer *writer, int64_t step, int distance, int tag)
{
    int peers[2] = {neighbour(writer, -distance), neighbour(writer, distance)};
    int64_t bytes = 4096;
    struct builder_request receives[2], sends[2];
    writer->now = ready_time(writer, writer->rank, step);
    for (int i = 0; i < 2; i++)
        receives[i] = transfer(writer, CALL_Irecv, peers[i], tag + i, bytes, 0);
    for (int i = 0; i < 2; i++)
        sends[i] = transfer(writer, CALL_Isend, peers[1 - i], tag + i, bytes, 0);
    uint64_t latest = MAX(ready_time(writer, peers[0], step), ready_time(writer, peers[1], step));
    emit(writer, plain(CALL_Waitall, KIND_CALL), latest + 4 * (uint64_t)CALL_TIME + LATENCY);
    for (int i = 0; i < 2; i++)
        complete(writer, CALL_Irecv, receives[i], peers[i], tag + i, bytes);
    for (int i = 0; i < 2; i++)
        complete(writer, CALL_Isend, sends[i], PEER_NONE, 0, 0);
}

static void halo_step(struct writer *writer, int64_t step, int tag)
{
    exchange(writer, step, 1, tag);
    collective(writer, CALL_Allreduce, 8,
               all_done_time(step) + jitter(writer, writer->rank, step, CALL_TIME));
}

static void write_halo(struct writer *writer)
{
    for (int64_t step = 0; step < steps_of(writer, 6); step++)
        halo_step(writer, step, 0);
}

static void write_tags(struct writer *writer)
{
    for (int64_t step = 0; step < steps_of(writer, 6); step++)
        halo_step(writer, step, (int)(2 * step));
}

static void write_alltoall(struct writer *writer)
{
    for (int64_t step = 0; step < steps_of(writer, 6); step++) {
        exchange(writer, step, 1 + (int)(step % MAX(1, writer->size - 1)), 0);
        collective(writer, CALL_Alltoall, 64 * (int64_t)writer->size, all_done_time(step));
    }
}

static void write_pingpong(struct writer *writer)
{
    int peer = writer->rank ^ 1, own = writer->rank & 1;
    const uint64_t hop = 2 * (uint64_t)LATENCY;
    for (int64_t step = 0; peer < writer->size && step < 2 * steps_of(writer, 2); step++) {
        uint64_t start = INIT_END + (uint64_t)step * hop;
        if ((step & 1) == own) {
            writer->now = start;
            transfer(writer, CALL_Send, peer, 0, 8, 0);
        } else {
            transfer(writer, CALL_Recv, peer, 0, 8, start + hop - CALL_TIME - jitter(writer, 0, step, 64));
        }
    }
}

/* After each step of a halo, rank 0 sends to itself while the others wait for it. */
static void write_skewed(struct writer *writer)
{
    int64_t rounds = 18 * (int64_t)writer->size;
    int64_t stride = 2 + (int64_t)(3 * (uint64_t)rounds * CALL_TIME / STEP);
    for (int64_t step = 0; step < steps_of(writer, 60); step++) {
        halo_step(writer, step * stride, 0);
        for (int64_t round = 0; writer->rank == 0 && round < rounds; round++) {
            struct builder_request send = transfer(writer, CALL_Isend, 0, 7, 64, 0);
            transfer(writer, CALL_Recv, 0, 7, 64, 0);
            emit(writer, plain(CALL_Wait, KIND_CALL), 0);
            complete(writer, CALL_Isend, send, PEER_NONE, 0, 0);
        }
    }
}

/* The workers take turns: each sends its result, and gets a task. */
static void write_master(struct writer *writer)
{
    int workers = MAX(1, writer->size - 1);
    const uint64_t turn = 4 * (uint64_t)LATENCY;
    int64_t turns = writer->size > 1 ? writer->wanted / 5 : 0;
    for (int64_t step = MAX(0, writer->rank - 1); step < turns; step += writer->rank ? workers : 1) {
        uint64_t start = INIT_END + (uint64_t)step * turn;
        int worker = 1 + (int)(step % workers), tag = (int)(step % 3);
        int64_t bytes = 8 + (int64_t)jitter(writer, 0, step, 1000);
        if (writer->rank) {
            writer->now = start;
            transfer(writer, CALL_Send, 0, tag, bytes, 0);
            transfer(writer, CALL_Recv, 0, 0, 16, start + 3 * (uint64_t)LATENCY);
        } else {
            struct builder_request receive = transfer(writer, CALL_Irecv, PEER_ANY, TAG_ANY, 1024, 0);
            emit(writer, plain(CALL_Wait, KIND_CALL), start + LATENCY);
            complete(writer, CALL_Irecv, receive, worker, tag, bytes);
            transfer(writer, CALL_Send, worker, 0, 16, 0);
        }
    }
}

static void write_outstanding(struct writer *writer)
{
    int count = (int)MIN(OUTSTANDING, steps_of(writer, 2)), left = neighbour(writer, -1);
    uint64_t length = (2 * (uint64_t)count + 1) * CALL_TIME + WORK;
    for (int64_t step = 0; step < steps_of(writer, 2 * count); step++) {
        writer->now = INIT_END + (uint64_t)step * length;
        uint64_t end = writer->now + length - WORK / 2;
        uint32_t first = rank_builder_next_request(writer->builder, 0).number;
        for (int i = 0; i < count; i++)
            transfer(writer, CALL_Irecv, left, i % 1000, 64, 0);
        for (int i = 0; i < count; i++)
            transfer(writer, CALL_Isend, neighbour(writer, 1), i % 1000, 64, 0);
        emit(writer, plain(CALL_Waitall, KIND_CALL), end);
        for (int i = 0; i < 2 * count; i++)
            complete(writer, i < count ? CALL_Irecv : CALL_Isend,
                     (struct builder_request){0, first + (uint32_t)i}, i < count ? left : PEER_NONE, i % 1000,
                     64);
    }
}

static uint32_t define_comm(struct writer *writer, uint64_t identity, uint32_t site)
{
    struct trace_communicator comm = {identity, writer->size, writer->rank, 0, TRACE_NONE, site, 0};
    return rank_builder_define(writer->builder, TABLE_COMMUNICATOR, &comm);
}

static void write_communicators(struct writer *writer)
{
    for (int64_t step = 0; step < steps_of(writer, 8); step++) {
        writer->comm = 0;
        writer->now = step_start(step);
        collective(writer, CALL_Comm_dup, 0, writer->now + LATENCY);
        writer->comm = define_comm(writer, hash_mix(1, (uint64_t)step), CALL_Comm_dup);
        halo_step(writer, step, 0);
        emit(writer, plain(CALL_Comm_free, KIND_CALL), 0);
    }
}

static void write_threads(struct writer *writer)
{
    int64_t steps = steps_of(writer, 5 * THREADS);
    for (int64_t step = 0; step < steps; step++)
        for (writer->thread = 0; writer->thread < THREADS; writer->thread++)
            exchange(writer, step, 1, 2 * (int)writer->thread);
    writer->thread = 0;
    writer->now = step_start(steps);
}

/* Only the records count towards the size asked for, since folded polls cost a tool nothing. */
static void write_polling(struct writer *writer)
{
    int left = neighbour(writer, -1);
    const uint64_t share = STEP / (POLL_RUNS + 2);
    for (int64_t step = 0; step < steps_of(writer, POLL_RUNS + 3); step++) {
        writer->now = step_start(step);
        struct builder_request receive = transfer(writer, CALL_Irecv, left, 0, 512, 0);
        for (uint64_t run = 0; run < POLL_RUNS; run++) {
            struct trace_signature part = plain(CALL_Test, KIND_POLL);
            writer->now = step_start(step) + (run + 1) * share;
            if (run == POLL_RUNS - 1)
                transfer(writer, CALL_Send, neighbour(writer, 1), 0, 512, 0);
            emit(writer, plain(CALL_Test, KIND_POLL_RUN), writer->now + share / 2);
            rank_builder_part(writer->builder, 0, &part, POLLS_IN_RUN, share / 4);
            writer->calls += POLLS_IN_RUN - 1;
        }
        emit(writer, plain(CALL_Test, KIND_CALL), 0);
        complete(writer, CALL_Irecv, receive, left, 0, 512);
    }
}

static const struct shape {
    const char *name, *description;
    void (*write)(struct writer *writer);
} shapes[] = {
    {"halo", "Irecv, Isend, Waitall and Allreduce on a ring; the second quarter is slow", write_halo},
    {"alltoall", "the same with other partners in each step, and Alltoall", write_alltoall},
    {"pingpong", "pairs of ranks, each one long chain", write_pingpong},
    {"skewed", "rank 0 has 90% of the calls", write_skewed},
    {"master", "rank 0 serves the others with wildcard receives", write_master},
    {"outstanding", "100,000 receives and as many sends before each Waitall", write_outstanding},
    {"communicators", "a halo on a new communicator in each step of 8 calls", write_communicators},
    {"tags", "a halo with another tag on every message", write_tags},
    {"threads", "64 threads, each with its own halo", write_threads},
    {"polling", "runs of failed MPI_Test between computation", write_polling},
};

static const struct shape *find_shape(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (strcmp(shapes[i].name, name) == 0)
            return &shapes[i];
    return NULL;
}

bool shape_exists(const char *name)
{
    return find_shape(name) != NULL;
}

char *shapes_describe(void)
{
    GString *text = g_string_new("Shapes:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        g_string_append_printf(text, "  %-14s %s\n", shapes[i].name, shapes[i].description);
    return g_string_free(text, false);
}

static void define_program(struct writer *writer, const char *name)
{
    struct trace_setting program = {SETTING_PROGRAM, ""};
    g_strlcpy(program.value, name, sizeof program.value);
    rank_builder_define(writer->builder, TABLE_SETTING, &program);
    for (uint32_t call = 0; call < CALL_COUNT; call++) {
        struct trace_function function = {.module = TRACE_NONE, .layer = LAYER_MPI};
        g_strlcpy(function.name, call_names[call], sizeof function.name);
        rank_builder_define(writer->builder, TABLE_FUNCTION, &function);
        rank_builder_define(writer->builder, TABLE_SITE,
                            &(struct trace_site){0x1000 + 16 * call, TRACE_NONE, TRACE_NONE, call, 0});
    }
    rank_builder_define(writer->builder, TABLE_NAME,
                        &(struct trace_name){define_comm(writer, 1, TRACE_NONE), "MPI_COMM_WORLD"});
}

bool shape_write_rank(const struct shape_request *request, int rank, const char *path, int64_t *calls,
                      struct format_error *error)
{
    struct writer writer = {.builder = rank_builder_new(path),
                            .rank = rank,
                            .size = request->ranks,
                            .seed = request->seed,
                            .wanted = request->calls,
                            .now = INIT_START};
    if (!writer.builder)
        return format_fail(error, "%s: no memory to write it", path);
    define_program(&writer, request->name);
    emit(&writer, plain(CALL_Init, KIND_INIT), INIT_END - CALL_TIME);
    find_shape(request->name)->write(&writer);
    emit(&writer, plain(CALL_Finalize, KIND_FINALIZE), writer.now + WORK);
    *calls += writer.calls;

    int node = rank / request->ranks_per_node;
    struct trace_header header = {
        .flags = HEADER_FINISHED,
        .rank = rank,
        .size = request->ranks,
        .job = hash_mix(hash_text(request->seed, request->name), (uint64_t)request->calls),
        .clock_id = 1 + (uint64_t)node,
        .first_wall = START_DATE,
        .last_ticks = writer.now,
        .last_steady = (int64_t)writer.now,
        .last_wall = START_DATE + (int64_t)writer.now,
        .process = 1 + (uint32_t)rank};
    g_snprintf(header.host, sizeof header.host, "node%d", node);
    return rank_builder_finish(writer.builder, &header, error);
}
