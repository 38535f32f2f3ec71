/* The openmp layer: each construct is an event of its thread. */
#include "collect/core/layer.h"

#include "collect/openmp/ompt.h"

static const char *finish(void)
{
    team_threads_finish();
    return runtime_has_started() ? "it ran no OpenMP construct between MPI_Init and MPI_Finalize"
           : runtime_is_gcc()
               ? GCC_ADVICE
               : "it never used OpenMP, or OMP_TOOL is disabled, or another OMPT tool came first";
}

EXPORTED struct layer tractor_layer_openmp = {finish, NULL};

#define FUNCTION(id, name) {name, LAYER_OPENMP, 0},
static struct layer_function functions[] = {OPENMP_CONSTRUCTS(FUNCTION)};

uint64_t sink_now(void)
{
    const struct layer_host *host = tractor_layer_openmp.host;
    return likely(host) ? layer_now(host) : 0;
}

void sink_begin(struct team_thread *thread, struct frame *frame)
{
    const struct layer_host *host = tractor_layer_openmp.host;
    (void)thread;
    if (likely(frame->start))
        frame->kept =
            (uintptr_t)host->open(&functions[frame->construct], frame->code, (uintptr_t)frame, frame->start);
}

void sink_end(struct team_thread *thread, struct frame *frame, uint64_t time, bool own)
{
    (void)thread;
    if (likely(frame->kept && own))
        tractor_layer_openmp.host->close((uintptr_t)frame, time);
    else if (frame->kept)
        tractor_layer_openmp.host->close_for((struct thread *)frame->kept, (uintptr_t)frame, time);
}

void sink_finalize(void)
{
}
