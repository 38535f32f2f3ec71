#include "analyses/parallel/router.h"

/* A round stays within the cache, unless there are so many processes that its messages would be tiny. */
static size_t round_records(void)
{
    return MAX(8192, 256 * (size_t)process_count);
}

struct router router_open(router_handler *serve, router_handler *take_reply, void *context)
{
    return (struct router){mailbox_new(), serve, take_reply, context, round_records()};
}

static void handle(struct router *router, router_handler *handler)
{
    for (int process = 0; process < process_count; process++)
        handler(router->context, &router->mailbox.in[process]);
}

bool router_round(struct router *router, bool more)
{
    more = mailbox_deliver(&router->mailbox, more) > 0;
    handle(router, router->serve);
    if (router->take_reply) {
        mailbox_return(&router->mailbox);
        handle(router, router->take_reply);
    }
    router->room = round_records();
    return more;
}

void router_close(struct router *router)
{
    while (router_round(router, false))
        continue;
    mailbox_free(&router->mailbox);
}
