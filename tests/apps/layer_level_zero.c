/* Level Zero: a list of a copy and a kernel, run three times on a queue, and then an immediate list with an
 * event of the program's own. */
#include <assert.h>
#include <level_zero/ze_api.h>
#include <mpi.h>
#include <string.h>

#define CHECK(call) assert((call) == ZE_RESULT_SUCCESS)

static ze_context_handle_t context;
static ze_device_handle_t device;
static char from[3000] = "payload", to[3000];

static ze_kernel_handle_t new_kernel(const char *name)
{
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    CHECK(zeModuleCreate(context, device, &(ze_module_desc_t){0}, &module, NULL));
    CHECK(zeKernelCreate(module, &(ze_kernel_desc_t){.pKernelName = name}, &kernel));
    return kernel;
}

static void use_queue(void)
{
    ze_command_queue_handle_t queue;
    ze_command_list_handle_t list;
    CHECK(zeCommandQueueCreate(context, device, &(ze_command_queue_desc_t){0}, &queue));
    CHECK(zeCommandListCreate(context, device, &(ze_command_list_desc_t){0}, &list));
    CHECK(zeCommandListAppendMemoryCopy(list, to, from, sizeof from, NULL, 0, NULL));
    CHECK(zeCommandListAppendLaunchKernel(list, new_kernel("queued"), &(ze_group_count_t){0}, NULL, 0, NULL));
    CHECK(zeCommandListClose(list));
    for (int round = 0; round < 3; round++) {
        CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
        CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));
    }
    assert(strcmp(to, "payload") == 0);
    CHECK(zeCommandListDestroy(list));
}

static void use_immediate_list(void)
{
    ze_command_list_handle_t list;
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
    CHECK(zeCommandListCreateImmediate(context, device, &(ze_command_queue_desc_t){0}, &list));
    CHECK(zeEventPoolCreate(context, &(ze_event_pool_desc_t){.count = 1}, 0, NULL, &pool));
    CHECK(zeEventCreate(pool, &(ze_event_desc_t){0}, &event));
    for (int round = 0; round < 2; round++) {
        assert(zeEventQueryStatus(event) == ZE_RESULT_NOT_READY);
        CHECK(zeCommandListAppendLaunchKernel(list, new_kernel("at_once"), &(ze_group_count_t){0}, event, 0,
                                              NULL));
        CHECK(zeEventQueryStatus(event));
        CHECK(zeEventHostReset(event));
    }
    CHECK(zeCommandListAppendMemoryCopy(list, to, from, 500, NULL, 0, NULL));
    CHECK(zeEventDestroy(event));
    CHECK(zeCommandListDestroy(list));
}

int main(int argc, char **argv)
{
    ze_driver_handle_t driver;
    MPI_Init(&argc, &argv);
    CHECK(zeInit(0));
    CHECK(zeDriverGet(&(uint32_t){1}, &driver));
    CHECK(zeDeviceGet(driver, &(uint32_t){1}, &device));
    CHECK(zeContextCreate(driver, &(ze_context_desc_t){0}, &context));
    use_queue();
    use_immediate_list();
    CHECK(zeContextDestroy(context));
    MPI_Finalize();
    return 0;
}
