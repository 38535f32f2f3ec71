/* The rank's journal and live file. Until store_open, when the rank becomes known, everything waits in
 * memory. After trouble or store_close, everything is dropped, and what is on disk stays true. */
#pragma once

#include "collect/format/journal.h"
#include "collect/format/names.h"

void store_start(void);

/* One lock for the journal and for the tables whose rows it numbers. Only slow paths take it. */
void store_lock(void);
void store_unlock(void);

bool store_is_open(void);
bool store_has_ended(void);
bool store_early_is_full(void); /* too much is waiting for store_open */

/* Appends a row and returns its number, or TRACE_NONE if it was dropped. The first needs the lock. */
uint32_t store_define_locked(enum trace_table table, const void *row);
uint32_t store_define(enum trace_table table, const void *row);
void store_setting(const char *name, const char *value);

/* Says why, once, marks the trace incomplete and ends the recording. Needs the lock. */
void store_fail_locked(const char *what, int cause);
__attribute__((cold, noinline)) void store_out_of_memory(void);

struct store_slot {
    struct live_slot *live;
    size_t place; /* in the live file, or 0 while it is only in memory */
};

/* Only the slot's own thread calls these. */
bool store_slot_new(struct store_slot *slot, uint32_t thread);
void store_slot_move_to_file(struct store_slot *slot);
void store_slot_flush(struct store_slot *slot, uint64_t next_clock);
void store_slot_forget(struct store_slot *slot); /* back to private, empty memory */
void store_slot_free(struct store_slot *slot);

struct store_paths {
    char folder[NAME_SIZE / 2], mask[NAME_SIZE / 8];
    char stem[NAME_SIZE], journal[NAME_SIZE + 128]; /* the stem is FOLDER/MASK */
};

/* `identity` gives the rank, size, main thread and call cost. `suffix` is added to the mask. */
void store_open(const struct trace_header *identity, const char *suffix);

/* Returns the paths, or NULL if there is no whole journal to convert. */
const struct store_paths *store_close(void);

/* Then, so that files which were removed take no room while the program goes on. */
void store_release_files(void);

void store_forget_in_child(void);
