/* The gates of the replay engine that have their home on this process. A zeroed struct has none. */
#pragma once

#include "analyses/support/tally.h"

/* Up to this size the map is kept so empty that its probes hardly collide. */
#define SPARSE_ENTRIES (1 << 15)

/* A ticket tells a rank's present wait from one that it gave up in a deadlock. */
struct waiter {
    int32_t rank;
    uint32_t ticket;
    uint32_t next; /* plus 1 */
};

struct gate {
    int64_t time;
    uint32_t posted, needed, waits_left;
    uint32_t waiters; /* the first, plus 1; of a free gate, the next free one */
};

struct gates {
    struct map numbers; /* plus 1 */
    struct column gates, waiters;
    uint32_t free_gate, free_waiter; /* plus 1 */
};

/* The entry is valid until another gate is found. */
static inline struct gate *gates_find(struct gates *gates, uint64_t key, struct map_entry **entry)
{
    if (G_UNLIKELY(16 * gates->numbers.count >= gates->numbers.mask &&
                   gates->numbers.mask + 1 < SPARSE_ENTRIES))
        map_grow(&gates->numbers);
    *entry = map_entry_of(&gates->numbers, key);
    if ((*entry)->value)
        return &COLUMN_ROWS(&gates->gates, struct gate)[(*entry)->value - 1];
    if (G_UNLIKELY(!gates->free_gate)) {
        COLUMN_ADD(&gates->gates, struct gate)->waiters = 0;
        gates->free_gate = (uint32_t)COLUMN_COUNT(&gates->gates, struct gate);
    }
    struct gate *gate = &COLUMN_ROWS(&gates->gates, struct gate)[gates->free_gate - 1];
    (*entry)->value = gates->free_gate;
    gates->free_gate = gate->waiters;
    *gate = (struct gate){.time = INT64_MIN / 2, .needed = UINT32_MAX, .waits_left = UINT32_MAX};
    return gate;
}

static inline void gates_forget(struct gates *gates, struct gate *gate, struct map_entry *entry)
{
    gate->waiters = gates->free_gate;
    gates->free_gate = (uint32_t)entry->value;
    map_erase(&gates->numbers, entry);
}

static inline void gates_add_waiter(struct gates *gates, struct gate *gate, int32_t rank, uint32_t ticket)
{
    if (G_UNLIKELY(!gates->free_waiter)) {
        COLUMN_ADD(&gates->waiters, struct waiter)->next = 0;
        gates->free_waiter = (uint32_t)COLUMN_COUNT(&gates->waiters, struct waiter);
    }
    uint32_t number = gates->free_waiter;
    struct waiter *waiter = &COLUMN_ROWS(&gates->waiters, struct waiter)[number - 1];
    gates->free_waiter = waiter->next;
    *waiter = (struct waiter){rank, ticket, gate->waiters};
    gate->waiters = number;
}

static inline struct waiter gates_take_waiter(struct gates *gates, struct gate *gate)
{
    uint32_t number = gate->waiters;
    struct waiter *waiter = &COLUMN_ROWS(&gates->waiters, struct waiter)[number - 1], taken = *waiter;
    gate->waiters = taken.next;
    waiter->next = gates->free_waiter;
    gates->free_waiter = number;
    return taken;
}

static inline void gates_free(struct gates *gates)
{
    map_clear(&gates->numbers);
    column_free(&gates->gates);
    column_free(&gates->waiters);
}
