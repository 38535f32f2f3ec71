/* A Level Zero driver without a device, for the real loader. Commands run in the call that submits them: a
 * kernel takes 5 ms and a copy 1 ms. Its clock counts 12 MHz from another origin, and a kernel's timestamps
 * keep only 28 bits, as real ones keep 32. */
#include <level_zero/ze_ddi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define KERNEL_BITS 28
#define OK ZE_RESULT_SUCCESS

struct _ze_event_pool_handle_t { // NOLINT(bugprone-reserved-identifier)
    bool timestamps;
};

struct _ze_event_handle_t { // NOLINT(bugprone-reserved-identifier)
    bool timestamps, signalled;
    ze_kernel_timestamp_data_t times;
};

struct command {
    void *to;
    const void *from;
    size_t size;
    ze_event_handle_t event;
};

struct _ze_command_list_handle_t { // NOLINT(bugprone-reserved-identifier)
    bool immediate;
    int count;
    struct command commands[16];
};

static uint64_t cycles(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((uint64_t)now.tv_sec + 12345) * 12000000 + (uint64_t)now.tv_nsec * 12 / 1000;
}

static void run(const struct command *command)
{
    uint64_t start = cycles(), mask = (1 << KERNEL_BITS) - 1;
    if (command->size)
        memcpy(command->to, command->from, command->size);
    usleep(command->size ? 1000 : 5000);
    if (command->event) {
        command->event->times = (ze_kernel_timestamp_data_t){start & mask, cycles() & mask};
        command->event->signalled = true;
    }
}

static ze_result_t append(ze_command_list_handle_t list, struct command command)
{
    if (list->immediate)
        run(&command);
    else
        list->commands[list->count++] = command;
    return OK;
}

static ze_result_t succeed(void)
{
    return OK;
}

static ze_result_t destroy(void *handle)
{
    free(handle);
    return OK;
}

static ze_result_t get_driver(uint32_t *count, void **handles)
{
    static int only;
    *count = 1;
    if (handles)
        *handles = &only;
    return OK;
}

static ze_result_t get_device(void *driver, uint32_t *count, void **handles)
{
    return get_driver(count, handles);
}

static ze_result_t describe(ze_device_handle_t device, ze_device_properties_t *properties)
{
    strcpy(properties->name, "stand-in"); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    properties->timerResolution =
        properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 12000000 : 83;
    properties->timestampValidBits = 64;
    properties->kernelTimestampValidBits = KERNEL_BITS;
    return OK;
}

static ze_result_t read_clock(ze_device_handle_t device, uint64_t *host, uint64_t *own)
{
    *host = 0;
    *own = cycles();
    return OK;
}

static ze_result_t create_from_one(void *parent, const void *description, void **handle)
{
    *handle = malloc(1);
    return OK;
}

static ze_result_t create_from_two(void *context, void *device, const void *description, void **handle)
{
    *handle = calloc(1, sizeof(struct _ze_command_list_handle_t));
    return OK;
}

static ze_result_t create_immediate(void *context, void *device, const void *description,
                                    ze_command_list_handle_t *list)
{
    create_from_two(context, device, description, (void **)list);
    (*list)->immediate = true;
    return OK;
}

static ze_result_t execute(ze_command_queue_handle_t queue, uint32_t count, ze_command_list_handle_t *lists,
                           ze_fence_handle_t fence)
{
    for (uint32_t i = 0; i < count; i++)
        for (int j = 0; j < lists[i]->count; j++)
            run(&lists[i]->commands[j]);
    return OK;
}

static ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                          const ze_group_count_t *groups, ze_event_handle_t event, uint32_t count,
                          ze_event_handle_t *awaited)
{
    return append(list, (struct command){.event = event});
}

static ze_result_t copy(ze_command_list_handle_t list, void *to, const void *from, size_t size,
                        ze_event_handle_t event, uint32_t count, ze_event_handle_t *awaited)
{
    return append(list, (struct command){to, from, size, event});
}

static ze_result_t create_kernel(ze_module_handle_t module, const ze_kernel_desc_t *description,
                                 ze_kernel_handle_t *kernel)
{
    *kernel = (ze_kernel_handle_t)description->pKernelName;
    return OK;
}

static ze_result_t name_kernel(ze_kernel_handle_t kernel, size_t *size, char *name)
{
    strncpy(name, (const char *)kernel, *size);
    return OK;
}

static ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t *description,
                               uint32_t count, ze_device_handle_t *devices, ze_event_pool_handle_t *pool)
{
    *pool = malloc(sizeof **pool);
    (*pool)->timestamps = description->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    return OK;
}

static ze_result_t create_event(ze_event_pool_handle_t pool, const ze_event_desc_t *description,
                                ze_event_handle_t *event)
{
    *event = calloc(1, sizeof **event);
    (*event)->timestamps = pool->timestamps;
    return OK;
}

static ze_result_t query(ze_event_handle_t event)
{
    return event->signalled ? OK : ZE_RESULT_NOT_READY;
}

static ze_result_t reset(ze_event_handle_t event)
{
    event->signalled = false;
    return OK;
}

static ze_result_t read_times(ze_event_handle_t event, ze_kernel_timestamp_result_t *times)
{
    times->global = times->context = event->times;
    return event->timestamps ? query(event) : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

// clang-format off
#define TABLE(Name, name, ...) \
    ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version, ze_##name##_dditable_t *table) \
    { \
        *table = (ze_##name##_dditable_t){__VA_ARGS__}; \
        return OK; \
    }
#define IS(member, function) .pfn##member = (void *)(function)
TABLE(Global, global, IS(Init, succeed))
TABLE(Driver, driver, IS(Get, get_driver))
TABLE(Device, device, IS(Get, get_device), IS(GetProperties, describe), IS(GetGlobalTimestamps, read_clock))
TABLE(Context, context, IS(Create, create_from_one), IS(Destroy, destroy))
TABLE(CommandQueue, command_queue, IS(Create, create_from_two), IS(Destroy, destroy), IS(ExecuteCommandLists, execute),
      IS(Synchronize, succeed))
TABLE(CommandList, command_list, IS(Create, create_from_two), IS(CreateImmediate, create_immediate), IS(Close, succeed),
      IS(Destroy, destroy), IS(AppendLaunchKernel, launch), IS(AppendMemoryCopy, copy))
TABLE(Module, module, IS(Create, create_from_two))
TABLE(Kernel, kernel, IS(Create, create_kernel), IS(GetName, name_kernel))
TABLE(EventPool, event_pool, IS(Create, create_pool), IS(Destroy, destroy))
TABLE(Event, event, IS(Create, create_event), IS(Destroy, destroy), IS(HostSynchronize, query), IS(QueryStatus, query),
      IS(HostReset, reset), IS(QueryKernelTimestamp, read_times))

/* The loader refuses a driver that lacks any table. */
#define EMPTY(name) __typeof__(succeed) empty_##name __asm__(#name "ProcAddrTable") __attribute__((alias("succeed")));
EMPTY(zeGetFence) EMPTY(zeGetImage) EMPTY(zeGetMem) EMPTY(zeGetModuleBuildLog) EMPTY(zeGetPhysicalMem)
EMPTY(zeGetSampler) EMPTY(zeGetVirtualMem) EMPTY(zesGetDevice) EMPTY(zesGetDiagnostics) EMPTY(zesGetDriver)
EMPTY(zesGetEngine) EMPTY(zesGetFabricPort) EMPTY(zesGetFan) EMPTY(zesGetFirmware) EMPTY(zesGetFrequency)
EMPTY(zesGetLed) EMPTY(zesGetMemory) EMPTY(zesGetPerformanceFactor) EMPTY(zesGetPower) EMPTY(zesGetPsu)
EMPTY(zesGetRas) EMPTY(zesGetScheduler) EMPTY(zesGetStandby) EMPTY(zesGetTemperature) EMPTY(zetGetCommandList)
EMPTY(zetGetContext) EMPTY(zetGetDebug) EMPTY(zetGetDevice) EMPTY(zetGetKernel) EMPTY(zetGetMetricGroup)
EMPTY(zetGetMetric) EMPTY(zetGetMetricQueryPool) EMPTY(zetGetMetricQuery) EMPTY(zetGetMetricStreamer)
EMPTY(zetGetModule)
EMPTY(zetGetTracerExp)
    // clang-format on
