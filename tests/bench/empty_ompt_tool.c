/* An OMPT tool that asks for the openmp layer's callbacks and does nothing: what the runtime itself adds. */
#include <omp-tools.h>

static void nothing(void)
{
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *tool)
{
    static const ompt_callbacks_t wanted[] = {ompt_callback_parallel_begin, ompt_callback_parallel_end,
                                              ompt_callback_implicit_task,  ompt_callback_work,
                                              ompt_callback_masked,         ompt_callback_sync_region_wait,
                                              ompt_callback_task_create,    ompt_callback_task_schedule,
                                              ompt_callback_mutex_acquire,  ompt_callback_mutex_acquired};
    (void)device, (void)tool;
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        ((ompt_set_callback_t)lookup("ompt_set_callback"))(wanted[i], nothing);
    return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, (ompt_finalize_t)nothing, {0}};
    (void)version, (void)runtime;
    return &tool;
}
