/* What import and export share: the library's errors, and the words of the two formats for one thing. */
#pragma once

#include <glib.h>
#include <inttypes.h>
#include <otf2/otf2.h>
#include <setjmp.h>

#include "collect/format/map.h"
#include "collect/format/schema.h"

/* Keeps the library's first error, which it would print, so that single calls need no check. */
void otf2_catch_errors(void);
void otf2_forget_error(void);

/* Until this is called with NULL, an error jumps out of the library, which must then not be called again.
 * After a failed write, OTF2 3.0 goes on to use the buffer that it has freed. */
void otf2_escape_to(jmp_buf *place);

/* If there has been an error, or `good` is false, fails with "PATH: ACTION: CAUSE". */
bool otf2_check(bool good, const char *path, const char *action, GError **error);

#define OTF2_CREATOR "PEAT tconv"
#define OTF2_NO_OPERATION UINT8_MAX

/* The operation of an MPI function in any of its forms, or OTF2_NO_OPERATION. */
OTF2_CollectiveOp otf2_operation_of_name(const char *function);
OTF2_CollectiveOp otf2_operation_of_kind(enum record_kind kind);
enum record_kind otf2_kind_of_operation(OTF2_CollectiveOp operation);

/* OTF2 has no paradigm for some layers, so a region's description is its layer too. */
OTF2_Paradigm otf2_paradigm_of_layer(enum trace_layer layer);
enum trace_layer otf2_layer_of_region(const char *name, const char *description, OTF2_Paradigm paradigm);

/* OTF2 names a receive's message where it completes. One that never does has these attributes instead. */
enum { POSTED_SENDER, POSTED_COMM, POSTED_TAG, POSTED_BYTES, POSTED_COUNT };
extern const char *const otf2_posted_names[POSTED_COUNT];

/* Like GLib, this stops the program if memory is short. */
static inline void map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (!map_set(map, key, value))
        g_error("out of memory");
}

/* Removes the key, and returns its value or 0. */
static inline uint64_t map_take(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    uint64_t value = entry ? entry->value : 0;
    if (entry)
        map_erase(map, entry);
    return value;
}
