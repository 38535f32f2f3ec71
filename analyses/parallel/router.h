/* Carries many small records to the processes that own their data, and optionally back, in bulk and in
 * bounded memory. Records from one process arrive in order; nothing may depend on the order among processes.
 */
#pragma once

#include "analyses/parallel/exchange.h"

#define ROUTER_LOOKAHEAD ((size_t)12) /* records: how far ahead a handler should prefetch their data */

/* Inlined by force, as prefetch_bytes is. */
#define ROUTER_PREFETCHER __attribute__((always_inline)) static inline void

/* Gets a column of records, and may change them. It must not add to the router. */
typedef void router_handler(void *context, struct column *records);

struct router {
    struct mailbox mailbox;
    router_handler *serve, *take_reply; /* the second may be NULL */
    void *context;
    size_t room; /* for records, before the next round */
};

/* Every process opens and closes the router, and exchanges nothing else in between. */
struct router router_open(router_handler *serve, router_handler *take_reply, void *context);
void router_close(struct router *router);

bool router_round(struct router *router, bool more);

static inline void *router_add(struct router *router, int process, size_t size)
{
    if (G_UNLIKELY(router->room == 0))
        router_round(router, true);
    router->room--;
    return column_extend(&router->mailbox.out[process], size);
}

#define ROUTER_ADD(router, process, type) ((type *)router_add(router, process, sizeof(type)))
