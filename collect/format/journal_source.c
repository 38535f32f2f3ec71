/* Reads a journal, and the live file beside it, as tables. Each table has a cursor that walks the entries,
 * so memory does not grow with the journal. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/format/live_reader.h"
#include "collect/format/names.h"
#include "collect/format/packing.h"
#include "collect/format/source.h"

#define MAX_THREADS (1U << 26)
#define WINDOW 2048 /* read at once, for the sake of many small entries */

struct cursor {
    uint64_t next_entry, position, left; /* `left` rows at `position` in the file, or in `unpacked` */
    uint64_t done;
};

struct journal_source {
    struct source source;
    const char *path;
    int file;
    uint64_t file_size, size; /* without and with what the live file's tail adds */
    struct live_copy live;
    uint64_t window_start, window_size;
    char window[WINDOW];
    uint64_t counts[TABLE_COUNT]; /* without the tails */
    struct cursor cursors[TABLE_COUNT];
    struct row_buffer tails[TABLE_COUNT];
    char local_live[sizeof((struct trace_setting *)0)->value];
    uint32_t *blocks; /* of each thread */
    size_t threads;
    uint32_t unpacked[2][BLOCK_TABLE_BYTES / sizeof(uint32_t)]; /* a block's signatures, and one's records */
    uint8_t packed[PACKING_ROOM(BLOCK_TABLE_BYTES)];
};

struct entry {
    uint32_t table;
    struct trace_block block;
    uint64_t rows[TABLE_COUNT], position[TABLE_COUNT], bytes[TABLE_COUNT], end;
};

static bool read_uncached(const struct journal_source *journal, char *data, size_t size, uint64_t position)
{
    uint64_t end = position + size, file_end = end < journal->file_size ? end : journal->file_size;
    while (position < file_end) {
        ssize_t got = pread(journal->file, data, file_end - position, (off_t)position);
        if (got <= 0)
            return false;
        data += got;
        position += (uint64_t)got;
    }
    if (position < end)
        memcpy(data, ((const struct live_head *)journal->live.data)->tail + position % JOURNAL_TAIL,
               end - position);
    return true;
}

static bool read_at(struct journal_source *journal, void *data, size_t size, uint64_t position)
{
    if (position + size > journal->size)
        return false;
    if (size > WINDOW / 2)
        return read_uncached(journal, data, size, position);
    if (position < journal->window_start || position + size > journal->window_start + journal->window_size) {
        size_t length = journal->size - position < WINDOW ? journal->size - position : WINDOW;
        journal->window_start = position;
        journal->window_size = read_uncached(journal, journal->window, length, position) ? length : 0;
    }
    memcpy(data, journal->window + (position - journal->window_start), size);
    return journal->window_size >= size;
}

static void entry_add(struct entry *entry, unsigned table, uint64_t rows, uint64_t bytes)
{
    entry->rows[table] = rows;
    entry->position[table] = entry->end;
    entry->bytes[table] = bytes;
    entry->end += bytes;
}

enum entry_state { ENTRY_WHOLE, ENTRY_CUT, ENTRY_DAMAGED };

static enum entry_state entry_read(struct journal_source *journal, uint64_t position, struct entry *entry)
{
    struct {
        struct journal_entry head;
        struct journal_block packed;
    } start = {0};
    size_t left = journal->size - position;
    if (!read_at(journal, &start, left < sizeof start ? left : sizeof start, position))
        return ENTRY_DAMAGED;
    /* A node that lost power can leave zeros in place of the last writes. */
    if (left < sizeof start.head || (start.head.table == 0 && start.head.rows == 0))
        return ENTRY_CUT;
    uint32_t table = start.head.table;
    if (table >= TABLE_COUNT || table == TABLE_SIGNATURE || table == TABLE_RECORD ||
        ((table == TABLE_BLOCK || table == TABLE_HEADER) && start.head.rows != 1))
        return ENTRY_DAMAGED;
    *entry = (struct entry){.table = table, .block = start.packed.block, .end = position + sizeof start.head};
    if (table == TABLE_BLOCK) {
        entry_add(entry, table, 1, sizeof start.packed);
        entry_add(entry, TABLE_SIGNATURE, entry->block.signatures, start.packed.signature_bytes);
        entry_add(entry, TABLE_RECORD, entry->block.records, start.packed.record_bytes);
    } else {
        entry_add(entry, table, start.head.rows, start.head.rows * trace_schemas[table].row_size);
    }
    return entry->end <= journal->size ? ENTRY_WHOLE : ENTRY_CUT;
}

static bool count_block(struct journal_source *journal, uint32_t thread)
{
    if (thread >= MAX_THREADS)
        return false;
    if (thread >= journal->threads) {
        size_t threads = 2 * (size_t)thread + 1;
        uint32_t *blocks = realloc(journal->blocks, threads * sizeof *blocks);
        if (!blocks)
            return false;
        memset(blocks + journal->threads, 0, (threads - journal->threads) * sizeof *blocks);
        journal->blocks = blocks;
        journal->threads = threads;
    }
    journal->blocks[thread]++;
    return true;
}

static bool note_entry(struct journal_source *journal, const struct entry *entry)
{
    struct trace_header *header = &journal->source.header;
    uint64_t position = entry->position[entry->table];
    for (int table = 0; table < TABLE_COUNT; table++)
        journal->counts[table] += entry->rows[table];
    struct trace_anchor anchor;
    switch (entry->table) {
    case TABLE_HEADER:
        return read_at(journal, header, sizeof *header, position);
    case TABLE_BLOCK:
        return count_block(journal, entry->block.thread);
    case TABLE_ANCHOR:
        if (!read_at(journal, &anchor, sizeof anchor, position))
            return false;
        if (anchor.ticks > header->last_ticks) {
            header->last_ticks = anchor.ticks;
            header->last_steady = anchor.steady;
            header->last_wall = anchor.wall;
        }
        return true;
    default:
        return true;
    }
}

static bool scan(struct journal_source *journal, struct format_error *error)
{
    struct entry entry;
    enum entry_state state;
    uint64_t position = MAGIC_SIZE;
    while ((state = entry_read(journal, position, &entry)) == ENTRY_WHOLE && note_entry(journal, &entry))
        position = entry.end;
    if (state != ENTRY_CUT)
        return format_fail(error, "%s: the journal is damaged at byte %llu", journal->path,
                           (unsigned long long)position);
    if (!journal->counts[TABLE_HEADER])
        return format_fail(error, "%s: the journal is truncated: it has no header", journal->path);
    journal->counts[TABLE_HEADER] = 0;
    journal->tails[TABLE_HEADER].count = 1;
    return source_check_header(&journal->source.header, journal->path, error);
}

static bool journal_count(struct source *source, enum trace_table table, uint64_t *rows,
                          struct format_error *error)
{
    (void)error;
    struct journal_source *journal = (struct journal_source *)source;
    journal->cursors[table] = (struct cursor){.next_entry = MAGIC_SIZE};
    *rows = journal->counts[table] + journal->tails[table].count;
    return true;
}

/* NULL for a table whose rows the journal holds as they are. */
static char *unpacked_rows(struct journal_source *journal, enum trace_table table)
{
    return table == TABLE_SIGNATURE || table == TABLE_RECORD
               ? (char *)journal->unpacked[table == TABLE_RECORD]
               : NULL;
}

static bool enter_next_entry(struct journal_source *journal, enum trace_table table)
{
    struct cursor *cursor = &journal->cursors[table];
    struct entry entry;
    if (entry_read(journal, cursor->next_entry, &entry) != ENTRY_WHOLE)
        return false;
    char *unpacked = unpacked_rows(journal, table);
    *cursor =
        (struct cursor){entry.end, unpacked ? 0 : entry.position[table], entry.rows[table], cursor->done};
    size_t row_size = trace_schemas[table].row_size, size = cursor->left * row_size,
           bytes = entry.bytes[table];
    return !unpacked || !size ||
           (size <= BLOCK_TABLE_BYTES && bytes <= sizeof journal->packed &&
            read_at(journal, journal->packed, bytes, entry.position[table]) &&
            packing_unpack(unpacked, size, row_size, journal->packed, bytes));
}

static bool journal_read(struct source *source, enum trace_table table, void *rows, size_t count,
                         struct format_error *error)
{
    struct journal_source *journal = (struct journal_source *)source;
    struct cursor *cursor = &journal->cursors[table];
    size_t size = trace_schemas[table].row_size;
    char *next = rows;
    const char *unpacked = unpacked_rows(journal, table);
    if (cursor->done + count > journal->counts[table] + journal->tails[table].count)
        return format_fail(error, "%s: the journal is damaged: it has too few %s", journal->path,
                           trace_schemas[table].name);
    while (count && cursor->done < journal->counts[table]) {
        bool good = cursor->left || enter_next_entry(journal, table);
        size_t part = count < cursor->left ? count : cursor->left;
        if (good && unpacked)
            memcpy(next, unpacked + cursor->position, part * size);
        else if (!good || !read_at(journal, next, part * size, cursor->position))
            return format_fail(error, "%s: the journal is damaged, or changed while it was read",
                               journal->path);
        cursor->position += part * size;
        cursor->left -= part;
        cursor->done += part;
        next += part * size;
        count -= part;
    }
    const char *tail = table == TABLE_HEADER ? (const char *)&source->header : journal->tails[table].rows;
    if (count)
        memcpy(next, tail + (cursor->done - journal->counts[table]) * size, count * size);
    cursor->done += count;
    return true;
}

static bool take_totals(struct journal_source *journal, struct format_error *error)
{
    struct totals_context context = {0};
    struct trace_setting *settings = NULL;
    struct trace_site *sites = NULL;
    size_t count = 0;
    bool good = source_read_table(&journal->source, TABLE_SETTING, (void **)&settings, &count, error) &&
                source_read_table(&journal->source, TABLE_SITE, (void **)&sites, &context.site_count, error);
    const char *boundaries = NULL;
    for (size_t i = 0; i < count; i++)
        if (strcmp(settings[i].name, SETTING_BOUNDARIES) == 0)
            boundaries = settings[i].value;
    struct format_error ignored;
    size_bins_parse(&context.bins, boundaries, &ignored);
    context.sites = sites;
    good = good && live_copy_take_totals(&journal->live, &context, journal->tails);
    free(settings);
    free(sites);
    return good;
}

static bool take_live(struct journal_source *journal, struct format_error *error)
{
    struct trace_header *header = &journal->source.header;
    const struct live_head *head = (const struct live_head *)journal->live.data;
    header->flags |= head ? head->flags & HEADER_STOPPED : HEADER_STOPPED;
    return !head ||
           (header->flags & HEADER_TOTALS_ONLY
                ? take_totals(journal, error)
                : live_copy_take_blocks(&journal->live, journal->blocks, journal->threads, journal->tails)) ||
           format_fail(error, "%s: the live file beside it is damaged", journal->path);
}

/* The trace names only the folder of a node-local live file, so it cannot point a tool at some other file. */
static void find_local_live(struct journal_source *journal)
{
    struct {
        struct journal_entry entry;
        struct trace_setting setting;
    } second;
    off_t position = MAGIC_SIZE + sizeof second.entry + sizeof(struct trace_header);
    if (pread(journal->file, &second, sizeof second, position) != sizeof second ||
        second.entry.table != TABLE_SETTING ||
        strncmp(second.setting.name, SETTING_LIVE_FILE, sizeof second.setting.name) != 0)
        return;
    char name[NAME_SIZE];
    const char *slash = strrchr(journal->path, '/');
    names_with_extension(name, sizeof name, slash ? slash + 1 : journal->path, "live");
    if (snprintf(journal->local_live, sizeof journal->local_live, "%.*s/%s", (int)sizeof second.setting.value,
                 second.setting.value, name) >= (int)sizeof journal->local_live)
        journal->local_live[0] = '\0';
}

/* The live file is read first: if the rank still runs, the journal then has all that it refers to. */
static bool measure(struct journal_source *journal)
{
    char beside[NAME_SIZE];
    names_with_extension(beside, sizeof beside, journal->path, "live");
    find_local_live(journal);
    if (!live_copy_read(&journal->live, journal->local_live)) /* of which the one beside is only a snapshot */
        live_copy_read(&journal->live, beside);
    struct stat status;
    if (fstat(journal->file, &status) != 0)
        return false;
    journal->size = journal->file_size = (uint64_t)status.st_size;
    const struct live_head *head = (const struct live_head *)journal->live.data;
    if (head && head->journal_size > journal->size &&
        head->journal_size / JOURNAL_TAIL == journal->size / JOURNAL_TAIL)
        journal->size = head->journal_size;
    journal->source.bytes = journal->size;
    return true;
}

static bool load(struct journal_source *journal, struct format_error *error)
{
    char magic[MAGIC_SIZE];
    if (!measure(journal) || journal->file_size < MAGIC_SIZE || !read_at(journal, magic, MAGIC_SIZE, 0) ||
        memcmp(magic, JOURNAL_MAGIC, MAGIC_SIZE) != 0)
        return format_fail(error, "%s: this is not a PEAT journal", journal->path);
    if (!scan(journal, error) || !take_live(journal, error))
        return false;
    journal->source.header.record_count = journal->counts[TABLE_RECORD] + journal->tails[TABLE_RECORD].count;
    /* Only the tail is still needed, and a rank may have had many threads. */
    char *head = journal->live.data ? realloc(journal->live.data, sizeof(struct live_head)) : NULL;
    if (head)
        journal->live = (struct live_copy){head, sizeof(struct live_head)};
    return true;
}

static void journal_close(struct source *source)
{
    struct journal_source *journal = (struct journal_source *)source;
    close(journal->file);
    for (int table = 0; table < TABLE_COUNT; table++)
        free(journal->tails[table].rows);
    free(journal->blocks);
    free(journal->live.data);
    free(journal);
}

struct source *journal_source_open(const char *path, struct format_error *error)
{
    struct journal_source *journal = calloc(1, sizeof *journal);
    int file = journal ? open(path, O_RDONLY | O_NONBLOCK) : -1;
    if (file < 0) {
        format_error_set(error, "%s: %s", path, strerror(errno));
        free(journal);
        return NULL;
    }
    journal->source = (struct source){.count = journal_count, .read = journal_read, .close = journal_close};
    journal->path = path;
    journal->file = file;
    if (load(journal, error))
        return &journal->source;
    journal_close(&journal->source);
    return NULL;
}

bool journal_is_in_use(const char *path)
{
    int file = open(path, O_RDONLY | O_NONBLOCK);
    if (file < 0)
        return false;
    bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(file);
    return locked;
}

void journal_source_remove(struct source *source)
{
    const struct journal_source *journal = (struct journal_source *)source;
    char live[NAME_SIZE];
    names_with_extension(live, sizeof live, journal->path, "live");
    unlink(journal->path);
    unlink(live);
    unlink(journal->local_live);
}
