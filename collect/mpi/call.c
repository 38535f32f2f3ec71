#include "collect/mpi/call.h"

bool mpi_is_threaded;

void call_commit(struct mpi_call *call)
{
    recorder_commit(call->base);
}

void call_part(struct mpi_call *call, const struct trace_signature *part)
{
    recorder_part(call->base, part);
}

void call_commit_plain(struct mpi_call *call)
{
    signature_make_plain(&call->base->signature);
    if (call->base->mode & MODE_UNTIMED)
        recorder_commit_poll(call->base);
    else
        call_commit(call);
}

bool error_is_of_class(int code, int class)
{
    int found;
    return PMPI(Error_class)(code, &found) == MPI_SUCCESS && found == class;
}
