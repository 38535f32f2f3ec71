/* What exchange.c needs from MPI, or from its stand-in for one process. Both also define exchange_start,
 * exchange_reduce, exchange_broadcast and exchange_team. */
#pragma once

#include "analyses/parallel/exchange.h"

void backend_stop(void);
G_NORETURN void backend_abort(void);

/* As mailbox_deliver, except for this process's own column, and without emptying any. */
int64_t backend_deliver(const struct column *out, struct column *in, int64_t work);
