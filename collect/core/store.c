#include "collect/core/store.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/core/clock.h"
#include "collect/core/drain.h"
#include "collect/core/folder.h"
#include "collect/core/launch.h"
#include "collect/core/settings.h"
#include "collect/core/warn.h"
#include "collect/core/writes.h"
#include "collect/format/hash.h"
#include "collect/format/packing.h"
#include "collect/format/totals.h"

#define ANCHOR_PERIOD_US 1000000
#define EARLY_LIMIT (1U << 20) /* bytes of blocks that may wait for MPI_Init */

enum store_state { STORE_EARLY, STORE_OPEN, STORE_ENDED };

struct held_entry {
    struct held_entry *next;
    size_t size;
    char bytes[];
};

static struct {
    pthread_mutex_t lock;
    _Atomic int state;
    struct trace_header header;
    struct store_paths paths;
    int journal, live;
    size_t live_size;
    uint32_t counts[TABLE_COUNT];
    struct held_entry *held, **held_end;
    size_t held_size;
    struct live_head *head;
    size_t *free_places, free_count;
    struct trace_anchor last_anchor;
    struct totals_context totals;
} store = {.lock = PTHREAD_MUTEX_INITIALIZER, .journal = -1, .live = -1, .held_end = &store.held};

static _Thread_local int cancel_state;

/* A thread cancelled inside write() would keep the lock for ever. */
void store_lock(void)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&store.lock);
}

void store_unlock(void)
{
    pthread_mutex_unlock(&store.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

bool store_is_open(void)
{
    return store.state == STORE_OPEN;
}

bool store_has_ended(void)
{
    return store.state == STORE_ENDED;
}

void store_fail_locked(const char *what, int cause)
{
    if (store.state == STORE_ENDED)
        return;
    warn("%s: %s. The program goes on, and its trace is %s.", what, strerror(cause),
         store.state == STORE_OPEN ? "incomplete" : "not written");
    store.state = STORE_ENDED;
    if (store.head)
        store.head->flags |= HEADER_STOPPED;
}

void store_out_of_memory(void)
{
    store_lock();
    store_fail_locked("cannot record", ENOMEM);
    store_unlock();
}

static bool write_entry(const struct iovec *parts, int count)
{
    int failure = tail_append(store.head, store.journal, parts, count);
    if (failure)
        store_fail_locked(store.paths.folder, failure);
    return !failure;
}

static bool hold_entry(const struct iovec *parts, int count)
{
    struct held_entry *entry = malloc(sizeof *entry + total_size(parts, count));
    if (!entry) {
        store_fail_locked("cannot keep the events in memory", ENOMEM);
        return false;
    }
    *entry = (struct held_entry){0};
    for (int i = 0; i < count; i++) {
        memcpy(entry->bytes + entry->size, parts[i].iov_base, parts[i].iov_len);
        entry->size += parts[i].iov_len;
    }
    *store.held_end = entry;
    store.held_end = &entry->next;
    store.held_size += entry->size;
    return true;
}

static void write_held_entries(void)
{
    while (store.held) {
        struct held_entry *entry = store.held;
        if (store.state != STORE_ENDED)
            write_entry(&(struct iovec){entry->bytes, entry->size}, 1);
        store.held = entry->next;
        free(entry);
    }
    store.held_end = &store.held;
}

static bool append(const struct iovec *parts, int count, bool hold)
{
    if (store.state == STORE_ENDED)
        return false;
    return hold || store.state == STORE_EARLY ? hold_entry(parts, count) : write_entry(parts, count);
}

/* Folding a block into totals needs to know each site's function. */
static bool keep_site(const struct trace_site *site)
{
    size_t count = store.totals.site_count;
    struct trace_site *sites = (struct trace_site *)store.totals.sites;
    if ((count & (count - 1)) == 0 && !(sites = realloc(sites, (2 * count + 1) * sizeof *sites))) {
        store_fail_locked("cannot record", ENOMEM);
        return false;
    }
    sites[store.totals.site_count++] = *site;
    store.totals.sites = sites;
    return true;
}

uint32_t store_define_locked(enum trace_table table, const void *row)
{
    struct journal_entry entry = {table, 1};
    struct iovec parts[] = {{&entry, sizeof entry}, {(void *)row, trace_schemas[table].row_size}};
    bool totals_only = store.header.flags & HEADER_TOTALS_ONLY;
    if (totals_only && (table == TABLE_COMMUNICATOR || table == TABLE_NAME || table == TABLE_NEIGHBOUR))
        return TRACE_NONE;
    if (!append(parts, 2, false) || (totals_only && table == TABLE_SITE && !keep_site(row)))
        return TRACE_NONE;
    return store.counts[table]++;
}

uint32_t store_define(enum trace_table table, const void *row)
{
    int saved = errno;
    store_lock();
    uint32_t number = store_define_locked(table, row);
    store_unlock();
    errno = saved;
    return number;
}

static void setting_locked(const char *name, const char *value)
{
    struct trace_setting row = {0};
    snprintf(row.name, sizeof row.name, "%s", name);
    snprintf(row.value, sizeof row.value, "%s", value);
    store_define_locked(TABLE_SETTING, &row);
}

void store_setting(const char *name, const char *value)
{
    store_lock();
    setting_locked(name, value);
    store_unlock();
}

static void take_anchor(void)
{
    store.last_anchor = clock_anchor();
    store.header.last_ticks = store.last_anchor.ticks;
    store.header.last_steady = store.last_anchor.steady;
    store.header.last_wall = store.last_anchor.wall;
    store_define_locked(TABLE_ANCHOR, &store.last_anchor);
}

static void *map_memory(void *address, size_t size)
{
    void *memory = mmap(address, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Backs memory by the live file. Writing it first reserves the disk blocks: a store to a hole in a mapped
 * file is SIGBUS on a full disk. */
static int move_to_file(void *memory, size_t size, size_t place)
{
    static char zeros[LIVE_ALIGNMENT];
    int failure = write_at(store.live, memory, size, place);
    if (!failure)
        failure = write_at(store.live, zeros, -size % LIVE_ALIGNMENT, place + size);
    if (!failure && mmap(memory, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, store.live,
                         (off_t)place) == MAP_FAILED)
        failure = errno;
    return failure;
}

void store_start(void)
{
    struct trace_header *header = &store.header;
    struct format_error ignored;
    size_bins_parse(&store.totals.bins, settings[SET_BOUNDARIES].text, &ignored);
    header->format_version = TRACE_FORMAT_VERSION;
    header->flags = (settings[SET_WRITE_TRACE].number ? 0 : HEADER_TOTALS_ONLY) |
                    (settings[SET_COMPRESS_EVENTS].number ? 0 : HEADER_PLAIN) |
                    (clock_follows_ptp() ? HEADER_PRECISE_WALL : 0);
    store.live_size = live_head_size(header->flags & HEADER_TOTALS_ONLY);
    store_lock();
    store.head = map_memory(NULL, store.live_size);
    if (store.head)
        memcpy(store.head->magic, LIVE_MAGIC, MAGIC_SIZE);
    else
        store_fail_locked("cannot record", ENOMEM);
    take_anchor();
    header->first_ticks = header->last_ticks;
    header->first_steady = header->last_steady;
    header->first_wall = header->last_wall;
    for (int setting = 0; setting < SET_COUNT; setting++)
        if (settings[setting].given && setting_descriptions[setting].type != TYPE_PATH && setting != SET_FILE)
            setting_locked(setting_descriptions[setting].name, settings[setting].text);
    setting_locked(SETTING_PROGRAM, program_invocation_short_name);
    store_unlock();
}

bool store_slot_new(struct store_slot *slot, uint32_t thread)
{
    *slot = (struct store_slot){map_memory(NULL, sizeof *slot->live), 0};
    if (slot->live)
        slot->live->owner = thread + 1;
    return slot->live != NULL;
}

void store_slot_move_to_file(struct store_slot *slot)
{
    store_lock();
    if (store.state == STORE_OPEN) {
        size_t place = store.free_count ? store.free_places[--store.free_count] : store.live_size;
        uint32_t owner = slot->live->owner;
        slot->live->owner = 0; /* a kill may cut the write short */
        int failure = move_to_file(slot->live, sizeof *slot->live, place);
        slot->live->owner = owner;
        if (failure)
            store_fail_locked(store.paths.folder, failure);
        else
            slot->place = place;
        if (place == store.live_size)
            store.live_size += LIVE_SLOT_SIZE;
    }
    store_unlock();
}

static bool write_block(const struct live_slot *live)
{
    /* Under the lock, and too large for a small thread stack. */
    static struct trace_signature signatures[SIGNATURE_WINDOW];
    static uint8_t packed[2 * PACKING_ROOM(BLOCK_TABLE_BYTES)];
    uint32_t count = live->signature_count - live->first_signature;
    live_slot_signatures(live, signatures);
    size_t signature_bytes = packing_pack(packed, signatures, count * sizeof *signatures, sizeof *signatures);
    size_t record_bytes = packing_pack(packed + signature_bytes, live->records,
                                       live->record_count * sizeof *live->records, sizeof *live->records);
    struct journal_entry entry = {TABLE_BLOCK, 1};
    struct journal_block block = {
        {live->clock, live->owner - 1, (uint16_t)count, (uint16_t)live->record_count},
        (uint32_t)signature_bytes,
        (uint32_t)record_bytes};
    struct iovec parts[] = {
        {&entry, sizeof entry}, {&block, sizeof block}, {packed, signature_bytes + record_bytes}};
    return append(parts, 3, !settings[SET_USE_REALTIME_DUMP].number);
}

static bool fold_block(const struct live_slot *live)
{
    if (store.state == STORE_ENDED)
        return false;
    struct live_head *head = store.head;
    const struct live_totals *current = &head->totals[head->current_totals];
    struct live_totals *next = &head->totals[!head->current_totals];
    memcpy(next, current, offsetof(struct live_totals, rows) + current->count * sizeof *current->rows);
    totals_fold(next, live, &store.totals);
    __atomic_store_n(&head->current_totals, !head->current_totals, __ATOMIC_RELEASE);
    return true;
}

void store_slot_flush(struct store_slot *slot, uint64_t next_clock)
{
    struct live_slot *live = slot->live;
    store_lock();
    if (store.header.flags & HEADER_TOTALS_ONLY ? fold_block(live) : write_block(live)) {
        live->pending_at = 0;
        live->record_count = 0;
        live->first_signature = live->signature_count;
        live->clock = next_clock;
        __atomic_store_n(&live->sequence, live->sequence + 1, __ATOMIC_RELEASE);
        /* A statistics-only run needs just a rate, so its anchors thin out and its journal stays small. */
        uint64_t since = clock_now() - store.last_anchor.ticks;
        if (since > ANCHOR_PERIOD_US * clock_ticks_per_microsecond &&
            (!(store.header.flags & HEADER_TOTALS_ONLY) ||
             since > store.last_anchor.ticks - store.header.first_ticks))
            take_anchor();
    } else {
        store_slot_forget(slot);
    }
    store_unlock();
}

void store_slot_forget(struct store_slot *slot)
{
    if (!slot->place || !map_memory(slot->live, sizeof *slot->live))
        memset(slot->live, 0, offsetof(struct live_slot, ring));
    slot->place = 0;
}

void store_slot_free(struct store_slot *slot)
{
    store_lock();
    size_t *places = slot->place ? realloc(store.free_places, (store.free_count + 1) * sizeof *places) : NULL;
    if (places) {
        slot->live->owner = 0;
        places[store.free_count++] = slot->place;
        store.free_places = places;
    }
    store_unlock();
    munmap(slot->live, sizeof *slot->live);
}

bool store_early_is_full(void)
{
    return store.state == STORE_EARLY && store.held_size > EARLY_LIMIT;
}

/* `local` is the folder of a live file that is not beside the journal, or NULL. */
static int begin_journal(const char *local)
{
    struct trace_header header = store.header;
    header.flags |= settings[SET_USE_REALTIME_DUMP].number ? 0 : HEADER_STOPPED;
    struct trace_setting setting = {SETTING_LIVE_FILE, ""};
    snprintf(setting.value, sizeof setting.value, "%s", local ? local : "");
    struct journal_entry entries[] = {{TABLE_HEADER, 1}, {TABLE_SETTING, 1}};
    struct iovec parts[] = {{JOURNAL_MAGIC, MAGIC_SIZE},
                            {&entries[0], sizeof *entries},
                            {&header, sizeof header},
                            {&entries[1], sizeof *entries},
                            {&setting, sizeof setting}};
    int failure = tail_append(store.head, store.journal, parts, local ? 5 : 3);
    if (failure)
        return failure;
    write_held_entries();
    return tail_write(store.head, store.journal);
}

/* The journal gets its name last, so one that can be found always has a header and a live file. */
static int create_files(const char **place)
{
    struct store_paths *paths = &store.paths;
    char temporary[sizeof paths->journal + 8], beside[sizeof paths->journal], live[sizeof paths->journal];
    names_with_extension(temporary, sizeof temporary, paths->journal, "tmp");
    names_with_extension(beside, sizeof beside, paths->journal, "live");
    const char *local = folder_for_mappings(paths->folder);
    snprintf(live, sizeof live, "%s%s", local ? local : paths->folder, strrchr(beside, '/'));

    store.journal = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (store.journal < 0)
        return errno;
    flock(store.journal, LOCK_EX | LOCK_NB); /* tells mat --recover that the rank is alive */
    store.live = open(live, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, local ? 0600 : 0666);
    int failure = store.live < 0 ? errno : move_to_file(store.head, store.live_size, 0);
    if (failure && local)
        *place = local;
    if (!failure)
        failure = begin_journal(local);
    if (!failure && store.state == STORE_EARLY && rename(temporary, paths->journal) != 0)
        failure = errno;
    if (failure || store.state != STORE_EARLY) {
        unlink(temporary);
        if (store.live >= 0)
            unlink(live);
    } else if (local) {
        drain_start(store.live, store.journal, beside);
    }
    return failure;
}

void store_open(const struct trace_header *identity, const char *suffix)
{
    struct trace_header *header = &store.header;
    struct store_paths *paths = &store.paths;
    store_lock();
    header->rank = identity->rank;
    header->size = identity->size;
    header->main_thread = identity->main_thread;
    header->call_cost = identity->call_cost;
    header->job = launch_job_id();
    header->clock_id = clock_identity();
    header->process = (uint32_t)getpid();
    gethostname(header->host, sizeof header->host - 1);
    take_anchor();

    char stamp[64];
    names_stamp(stamp, sizeof stamp, header->first_wall / 1000000000, header->process);
    snprintf(paths->mask, sizeof paths->mask, "%s%s", settings[SET_FILE].text, suffix);
    int failure = folder_make(paths->folder, sizeof paths->folder, settings[SET_DIR].text);
    snprintf(paths->stem, sizeof paths->stem, "%s/%s", paths->folder, paths->mask);
    snprintf(paths->journal, sizeof paths->journal, "%s.%d.%s.journal", paths->stem, header->rank, stamp);
    const char *place = paths->folder;
    if (!failure && store.state == STORE_EARLY)
        failure = create_files(&place);
    if (failure)
        store_fail_locked(place, failure);
    if (store.state == STORE_EARLY) {
        store.state = STORE_OPEN;
        folder_retire_earlier_run(paths->stem, header->rank, header->size);
    }
    store_unlock();
}

const struct store_paths *store_close(void)
{
    store_lock();
    bool whole = store.state == STORE_OPEN;
    if (whole) {
        write_held_entries();
        take_anchor();
        store.header.flags |= HEADER_FINISHED;
        whole = store_define_locked(TABLE_HEADER, &store.header) != TRACE_NONE;
        tail_write(store.head, store.journal); /* should it fail, the live file still has the tail */
    }
    store.state = STORE_ENDED;
    store_unlock();
    return whole ? &store.paths : NULL;
}

void store_release_files(void)
{
    if (store.journal >= 0)
        close(store.journal);
    if (store.live >= 0)
        close(store.live);
    store.journal = store.live = -1;
}

void store_forget_in_child(void)
{
    pthread_mutex_init(&store.lock, NULL);
    if (store.state == STORE_EARLY)
        return; /* the child may be the one that initialises MPI */
    store.state = STORE_ENDED;
    store.head = NULL;
    store_release_files();
    drain_forget_in_child();
}
