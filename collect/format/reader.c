#include "collect/format/reader.h"

#include <stdlib.h>
#include <string.h>

#include "collect/format/map.h"

struct thread_ring {
    struct trace_signature *ring; /* grows to SIGNATURE_RING, so that short-lived threads cost little */
    uint64_t count;
    uint32_t capacity;
};

struct reader {
    struct rank_reader public;
    struct source *source;
    void *tables[TABLE_COUNT];
    size_t blocks_done;
    struct map numbers; /* of the threads, from the stored ones, plus 1 */
    struct thread_ring *threads;
    struct trace_record records[BLOCK_RECORDS];
};

static bool row_or_none(uint32_t row, size_t count)
{
    return row < count || row == TRACE_NONE;
}

/* Returns the table that refers to a row which does not exist, or TABLE_COUNT. */
static enum trace_table find_false_reference(const struct rank_reader *reader)
{
    const size_t *counts = reader->counts;
    for (size_t i = 0; i < counts[TABLE_FUNCTION]; i++)
        if (reader->functions[i].layer >= LAYER_COUNT ||
            !row_or_none(reader->functions[i].module, counts[TABLE_MODULE]))
            return TABLE_FUNCTION;
    for (size_t i = 0; i < counts[TABLE_SITE]; i++) {
        const struct trace_site *site = &reader->sites[i];
        if (!row_or_none(site->module, counts[TABLE_MODULE]) || !row_or_none(site->caller, i) ||
            !row_or_none(site->function, counts[TABLE_FUNCTION]))
            return TABLE_SITE;
    }
    for (size_t i = 0; i < counts[TABLE_COMMUNICATOR]; i++) {
        const struct trace_communicator *comm = &reader->communicators[i];
        if (comm->position < 0 || comm->position >= comm->size || comm->side > 2 ||
            !row_or_none(comm->owner, i) || !row_or_none(comm->site, counts[TABLE_SITE]))
            return TABLE_COMMUNICATOR;
    }
    for (size_t i = 0; i < counts[TABLE_NAME]; i++)
        if (reader->names[i].comm >= counts[TABLE_COMMUNICATOR])
            return TABLE_NAME;
    for (size_t i = 0; i < counts[TABLE_NEIGHBOUR]; i++)
        if (reader->neighbours[i].comm >= counts[TABLE_COMMUNICATOR] ||
            reader->neighbours[i].source >= reader->header.size)
            return TABLE_NEIGHBOUR;
    return counts[TABLE_TOTAL] > counts[TABLE_FUNCTION] ? TABLE_TOTAL : TABLE_COUNT;
}

static bool number_threads(struct reader *reader)
{
    const struct trace_block *blocks = reader->tables[TABLE_BLOCK];
    for (size_t i = 0; i <= reader->public.counts[TABLE_BLOCK]; i++) {
        struct map_entry *entry =
            map_reserve(&reader->numbers, i ? blocks[i - 1].thread : reader->public.header.main_thread);
        if (!entry)
            return false;
        if (!entry->value)
            entry->value = ++reader->public.thread_count;
    }
    reader->threads = calloc(reader->public.thread_count, sizeof *reader->threads);
    return reader->threads != NULL;
}

static bool load(struct reader *reader, struct format_error *error)
{
    struct rank_reader *public = &reader->public;
    struct source *source = reader->source;
    public->header = source->header;
    public->bytes = source->bytes;
    for (int table = TABLE_BLOCK; table < TABLE_COUNT; table++) {
        uint64_t count;
        if (table != TABLE_SIGNATURE && table != TABLE_RECORD) {
            if (!source_read_table(source, table, &reader->tables[table], &public->counts[table], error))
                return false;
        } else if (source->count(source, table, &count, error)) {
            public->counts[table] = count;
        } else {
            return false;
        }
    }
    public->settings = reader->tables[TABLE_SETTING];
    public->anchors = reader->tables[TABLE_ANCHOR];
    public->modules = reader->tables[TABLE_MODULE];
    public->functions = reader->tables[TABLE_FUNCTION];
    public->sites = reader->tables[TABLE_SITE];
    public->communicators = reader->tables[TABLE_COMMUNICATOR];
    public->names = reader->tables[TABLE_NAME];
    public->neighbours = reader->tables[TABLE_NEIGHBOUR];
    public->totals = reader->tables[TABLE_TOTAL];
    enum trace_table damaged = find_false_reference(public);
    if (public->counts[TABLE_RECORD] != public->header.record_count)
        damaged = TABLE_RECORD;
    if (!number_threads(reader))
        return format_fail(error, "%s: no memory to read it", public->path);
    return damaged == TABLE_COUNT ||
           format_fail(error, "%s: the table '%s' is damaged", public->path, trace_schemas[damaged].name);
}

struct rank_reader *rank_reader_open(const char *path, struct format_error *error)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        format_error_set(error, "%s: no memory to read it", path);
        return NULL;
    }
    reader->public.path = path;
    reader->source = source_open(path, error);
    if (reader->source && load(reader, error))
        return &reader->public;
    rank_reader_close(&reader->public);
    return NULL;
}

void rank_reader_close(struct rank_reader *reader)
{
    struct reader *whole = (struct reader *)reader;
    if (whole->source)
        whole->source->close(whole->source);
    for (int table = 0; table < TABLE_COUNT; table++)
        free(whole->tables[table]);
    for (size_t i = 0; whole->threads && i < reader->thread_count; i++)
        free(whole->threads[i].ring);
    free(whole->threads);
    map_clear(&whole->numbers);
    free(whole);
}

const char *rank_reader_setting(const struct rank_reader *reader, const char *name, size_t skip)
{
    for (size_t i = 0; i < reader->counts[TABLE_SETTING]; i++)
        if (strcmp(reader->settings[i].name, name) == 0 && skip-- == 0)
            return reader->settings[i].value;
    return NULL;
}

uint32_t rank_reader_thread(const struct rank_reader *reader, uint32_t stored)
{
    const struct reader *whole = (const struct reader *)reader;
    return (uint32_t)map_get(&whole->numbers, stored) - 1;
}

static bool signature_is_valid(const struct rank_reader *reader, const struct trace_signature *signature)
{
    unsigned kind = signature->kind;
    if (kind == KIND_LONG)
        return signature->flags == RECORD_PART && signature->site == TRACE_NONE;
    bool names_thread = kind >= KIND_COMPLETION && kind <= KIND_AWAIT;
    return kind < KIND_COUNT && signature->site < reader->counts[TABLE_SITE] &&
           reader->sites[signature->site].function != TRACE_NONE &&
           (names_thread || row_or_none(signature->comm, reader->counts[TABLE_COMMUNICATOR])) &&
           signature->peer >= PEER_OUTSIDE && signature->peer < reader->header.size &&
           (uint64_t)signature->bytes <= TRACE_MAX_BYTES;
}

static bool read_signatures(struct reader *reader, struct thread_ring *thread, uint32_t count,
                            struct format_error *error)
{
    uint64_t total = thread->count + count;
    if (total > thread->capacity && thread->capacity < SIGNATURE_RING) {
        uint32_t capacity = total < SIGNATURE_WINDOW ? 2 * (uint32_t)total : SIGNATURE_RING;
        struct trace_signature *ring = realloc(thread->ring, capacity * sizeof *ring);
        if (!ring)
            return format_fail(error, "%s: no memory to read it", reader->public.path);
        thread->ring = ring;
        thread->capacity = capacity;
    }
    while (thread->count < total) {
        size_t first = thread->count % SIGNATURE_RING, part = total - thread->count;
        part = part < SIGNATURE_RING - first ? part : SIGNATURE_RING - first;
        if (!reader->source->read(reader->source, TABLE_SIGNATURE, &thread->ring[first], part, error))
            return false;
        for (size_t i = first; i < first + part; i++)
            if (!signature_is_valid(&reader->public, &thread->ring[i]))
                return format_fail(error, "%s: the table 'signatures' is damaged", reader->public.path);
        thread->count += part;
    }
    return true;
}

static bool read_block(struct reader *reader, struct record_block *block, struct format_error *error)
{
    struct source *source = reader->source;
    struct trace_block row = ((const struct trace_block *)reader->tables[TABLE_BLOCK])[reader->blocks_done++];
    uint32_t number = rank_reader_thread(&reader->public, row.thread);
    struct thread_ring *thread = &reader->threads[number];
    if (row.records > BLOCK_RECORDS || row.signatures > SIGNATURE_WINDOW)
        return format_fail(error, "%s: the table 'blocks' is damaged", reader->public.path);
    if (!read_signatures(reader, thread, row.signatures, error) ||
        !source->read(source, TABLE_RECORD, reader->records, row.records, error))
        return false;
    uint32_t known = thread->count < SIGNATURE_RING ? (uint32_t)thread->count : SIGNATURE_RING;
    uint32_t latest = (uint32_t)thread->count - 1, unknown = 0;
    for (uint32_t i = 0; i < row.records; i++)
        unknown |= latest - reader->records[i].signature >= known;
    if (unknown)
        return format_fail(error, "%s: the table 'records' is damaged", reader->public.path);
    *block = (struct record_block){number, thread->ring, reader->records, reader->records + row.records,
                                   row.clock};
    return true;
}

int rank_reader_next(struct rank_reader *reader, struct record_block *block, struct format_error *error)
{
    struct reader *whole = (struct reader *)reader;
    if (whole->blocks_done == reader->counts[TABLE_BLOCK])
        return 0;
    return read_block(whole, block, error) ? 1 : -1;
}
