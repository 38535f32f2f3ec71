#include "collect/format/builder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collect/format/hash.h"
#include "collect/format/names.h"
#include "collect/format/rank_writer.h"

#define SPOOL_BYTES ((size_t)4 << 20)
#define INDEX_BITS 12
#define MAX_THREADS (1U << 20)

/* A table: its first bytes are in the file, if there is one, and the rest in the buffer. */
struct spool {
    FILE *file;
    char *buffer;
    size_t used, capacity;
    uint64_t rows, filed, taken;
};

struct builder_thread {
    struct trace_block block;
    uint64_t clock;
    uint32_t signature_count, requests;
    uint32_t index[1 << INDEX_BITS]; /* numbers of signatures, by hash */
    struct trace_signature ring[SIGNATURE_WINDOW];
    struct trace_record records[BLOCK_RECORDS];
};

struct rank_builder {
    struct source source;
    const char *path;
    int failure; /* errno */
    struct spool tables[TABLE_COUNT];
    struct builder_thread **threads;
    size_t thread_count;
};

static FILE *open_unnamed(const char *beside)
{
    char path[NAME_SIZE + 16];
    snprintf(path, sizeof path, "%s.XXXXXX", beside);
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    FILE *file = fdopen(descriptor, "w+b");
    if (!file)
        close(descriptor);
    return file;
}

static bool spool_make_room(struct spool *spool, size_t size, const char *beside)
{
    if (spool->used && spool->used + size > SPOOL_BYTES) {
        if (!spool->file && !(spool->file = open_unnamed(beside)))
            return false;
        if (fwrite(spool->buffer, 1, spool->used, spool->file) != spool->used)
            return false;
        spool->filed += spool->used;
        spool->used = 0;
    }
    if (spool->used + size <= spool->capacity)
        return true;
    char *grown = realloc(spool->buffer, 2 * (spool->used + size));
    if (grown) {
        spool->buffer = grown;
        spool->capacity = 2 * (spool->used + size);
    }
    return grown != NULL;
}

static void append(struct rank_builder *builder, enum trace_table table, const void *rows, size_t count)
{
    struct spool *spool = &builder->tables[table];
    size_t size = count * trace_schemas[table].row_size;
    spool->rows += count;
    if (builder->failure || !size)
        return;
    if (!spool_make_room(spool, size, builder->path)) {
        builder->failure = errno;
        return;
    }
    memcpy(spool->buffer + spool->used, rows, size);
    spool->used += size;
}

static bool count_rows(struct source *source, enum trace_table table, uint64_t *rows,
                       struct format_error *error)
{
    struct rank_builder *builder = (struct rank_builder *)source;
    struct spool *spool = &builder->tables[table];
    *rows = spool->rows;
    return !spool->file || fseek(spool->file, 0, SEEK_SET) == 0 ||
           format_fail(error, "%s: %s", builder->path, strerror(errno));
}

static bool read_rows(struct source *source, enum trace_table table, void *rows, size_t count,
                      struct format_error *error)
{
    struct rank_builder *builder = (struct rank_builder *)source;
    struct spool *spool = &builder->tables[table];
    size_t size = count * trace_schemas[table].row_size;
    size_t left = spool->taken < spool->filed ? spool->filed - spool->taken : 0;
    size_t filed = size < left ? size : left;
    if (filed && fread(rows, 1, filed, spool->file) != filed)
        return format_fail(error, "%s: cannot read back its %s", builder->path, trace_schemas[table].name);
    if (size > filed)
        memcpy((char *)rows + filed, spool->buffer + (spool->taken + filed - spool->filed), size - filed);
    spool->taken += size;
    return true;
}

struct rank_builder *rank_builder_new(const char *path)
{
    struct rank_builder *builder = calloc(1, sizeof *builder);
    if (builder)
        *builder = (struct rank_builder){.source = {.count = count_rows, .read = read_rows}, .path = path};
    return builder;
}

uint32_t rank_builder_define(struct rank_builder *builder, enum trace_table table, const void *row)
{
    append(builder, table, row, 1);
    return (uint32_t)builder->tables[table].rows - 1;
}

static struct builder_thread *add_thread(struct rank_builder *builder, uint32_t number)
{
    if (number >= builder->thread_count) {
        size_t count = 2 * (size_t)number + 1;
        struct builder_thread **threads = realloc(builder->threads, count * sizeof(void *));
        if (!threads)
            return NULL;
        memset(threads + builder->thread_count, 0, (count - builder->thread_count) * sizeof(void *));
        builder->threads = threads;
        builder->thread_count = count;
    }
    struct builder_thread *thread = builder->threads[number] = calloc(1, sizeof *thread);
    if (thread)
        thread->block.thread = number;
    return thread;
}

static struct builder_thread *find_thread(struct rank_builder *builder, uint32_t number)
{
    if (number < builder->thread_count && builder->threads[number])
        return builder->threads[number];
    struct builder_thread *thread = number < MAX_THREADS ? add_thread(builder, number) : NULL;
    if (!thread)
        builder->failure = ENOMEM;
    return thread;
}

static void end_block(struct rank_builder *builder, struct builder_thread *thread)
{
    struct trace_block *block = &thread->block;
    if (!block->records)
        return;
    append(builder, TABLE_BLOCK, block, 1);
    for (uint32_t back = block->signatures; back; back--)
        append(builder, TABLE_SIGNATURE, &thread->ring[(thread->signature_count - back) % SIGNATURE_WINDOW],
               1);
    append(builder, TABLE_RECORD, thread->records, block->records);
    *block = (struct trace_block){.clock = thread->clock, .thread = block->thread};
}

static uint32_t intern(struct builder_thread *thread, const struct trace_signature *signature)
{
    uint32_t *known = &thread->index[hash_bytes(0, signature, sizeof *signature) >> (64 - INDEX_BITS)];
    uint32_t age = thread->signature_count - 1 - *known;
    if (age < SIGNATURE_WINDOW &&
        memcmp(&thread->ring[*known % SIGNATURE_WINDOW], signature, sizeof *signature) == 0)
        return *known;
    thread->ring[thread->signature_count % SIGNATURE_WINDOW] = *signature;
    thread->block.signatures++;
    return *known = thread->signature_count++;
}

static void put(struct rank_builder *builder, struct builder_thread *thread,
                const struct trace_signature *signature, uint64_t gap, uint64_t duration)
{
    static const struct trace_signature high = {
        .site = TRACE_NONE, .comm = TRACE_NONE, .peer = PEER_NONE, .kind = KIND_LONG, .flags = RECORD_PART};
    struct trace_block *block = &thread->block;
    if ((gap | duration) >> 32)
        thread->records[block->records++] =
            (struct trace_record){(uint32_t)(gap >> 32), (uint32_t)(duration >> 32), intern(thread, &high)};
    thread->records[block->records++] =
        (struct trace_record){(uint32_t)gap, (uint32_t)duration, intern(thread, signature)};
    thread->requests += !!(signature->flags & RECORD_REQUEST);
    if (block->records + 2U > BLOCK_RECORDS || block->signatures + 2U > SIGNATURE_WINDOW)
        end_block(builder, thread);
}

static uint64_t advance(struct builder_thread *thread, uint64_t time)
{
    uint64_t step = time > thread->clock ? time - thread->clock : 0;
    thread->clock += step;
    return step;
}

void rank_builder_event(struct rank_builder *builder, uint32_t thread,
                        const struct trace_signature *signature, uint64_t start, uint64_t end)
{
    struct builder_thread *own = find_thread(builder, thread);
    if (!own)
        return;
    if (!own->signature_count)
        own->block.clock = own->clock = start;
    bool closes = signature->flags & RECORD_CLOSES;
    uint64_t gap = advance(own, closes ? end : start), duration = 0;
    if (closes)
        duration = own->clock > start ? own->clock - start : 0;
    else if (!(signature->flags & RECORD_OPENS))
        duration = advance(own, end);
    put(builder, own, signature, gap, duration);
}

void rank_builder_part(struct rank_builder *builder, uint32_t thread, const struct trace_signature *signature,
                       uint64_t gap, uint64_t duration)
{
    struct builder_thread *own = find_thread(builder, thread);
    struct trace_signature part = *signature;
    part.flags |= RECORD_PART;
    if (own)
        put(builder, own, &part, gap, duration);
}

struct builder_request rank_builder_next_request(struct rank_builder *builder, uint32_t thread)
{
    const struct builder_thread *own = find_thread(builder, thread);
    return (struct builder_request){thread, own ? own->requests : 0};
}

void rank_builder_link(struct rank_builder *builder, uint32_t thread, struct builder_request request,
                       struct trace_signature *signature)
{
    if (request.thread == thread) {
        signature->link = rank_builder_next_request(builder, thread).number - request.number;
    } else {
        signature->flags |= RECORD_FOREIGN;
        signature->link = request.number;
        signature->comm = request.thread;
    }
}

bool rank_builder_finish(struct rank_builder *builder, const struct trace_header *header,
                         struct format_error *error)
{
    for (size_t i = 0; i < builder->thread_count; i++)
        if (builder->threads[i])
            end_block(builder, builder->threads[i]);
    struct trace_header *stored = &builder->source.header;
    *stored = *header;
    stored->format_version = TRACE_FORMAT_VERSION;
    stored->record_count = builder->tables[TABLE_RECORD].rows;
    append(builder, TABLE_HEADER, stored, 1);
    const struct trace_anchor ends[] = {{header->first_ticks, header->first_steady, header->first_wall},
                                        {header->last_ticks, header->last_steady, header->last_wall}};
    if (!builder->tables[TABLE_ANCHOR].rows)
        append(builder, TABLE_ANCHOR, ends, 2);
    bool good = builder->failure ? format_fail(error, "%s: %s", builder->path, strerror(builder->failure))
                                 : source_check_header(stored, builder->path, error) &&
                                       rank_file_write(&builder->source, builder->path, error);
    rank_builder_free(builder);
    return good;
}

void rank_builder_free(struct rank_builder *builder)
{
    if (!builder)
        return;
    for (int table = 0; table < TABLE_COUNT; table++) {
        if (builder->tables[table].file)
            fclose(builder->tables[table].file);
        free(builder->tables[table].buffer);
    }
    for (size_t i = 0; i < builder->thread_count; i++)
        free(builder->threads[i]);
    free(builder->threads);
    free(builder);
}
