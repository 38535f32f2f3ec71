/* The exchange of a program that is one process, and needs no MPI. */
#include <stdlib.h>

#include "analyses/parallel/backend.h"

bool exchange_start(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv, G_GNUC_UNUSED GError **error)
{
    return true;
}

void backend_stop(void)
{
}

void backend_abort(void)
{
    _Exit(1);
}

int64_t backend_deliver(G_GNUC_UNUSED const struct column *out, G_GNUC_UNUSED struct column *in, int64_t work)
{
    return work;
}

void exchange_reduce(G_GNUC_UNUSED int64_t *values, G_GNUC_UNUSED size_t count,
                     G_GNUC_UNUSED enum reduction reduction)
{
}

void exchange_broadcast(G_GNUC_UNUSED struct column *column, G_GNUC_UNUSED int from)
{
}

struct matched_team exchange_team(void)
{
    return (struct matched_team){.count = 1};
}
