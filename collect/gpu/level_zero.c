/* Level Zero's kernels and copies. The program's event pools are made to keep timestamps, and a command
 * without an event gets one of ours, so nothing is added to a list and nothing waits for longer. */
#include <level_zero/ze_api.h>
#include <stdlib.h>

#include "collect/format/map.h"
#include "collect/gpu/gpu.h"

#define LIBRARY "libze_loader.so.1"
#define POOL_EVENTS 256
#define FIRST_READINGS 4
#define MAX_PENDING 65536 /* commands in flight; any more are left out of their lanes */

/* Our events of one context. They last until it is destroyed. */
struct pool {
    ze_context_handle_t context;
    ze_event_pool_handle_t handle;
    ze_event_handle_t events[POOL_EVENTS], spare[POOL_EVENTS];
    uint32_t count, spare_count;
    struct pool *next;
};

/* A queue, or an immediate list. Its commands may outlive the handle. */
struct queue {
    ze_device_handle_t device;
    ze_device_properties_t properties;
    struct device_clock clock;
    struct lanes *lanes;
};

struct command {
    ze_event_handle_t event;
    struct pool *pool; /* if the event is ours */
    uint32_t site;
    int64_t bytes;
    struct list *list;
    struct queue *queue; /* while it is in flight */
    struct command *next, *next_pending;
};

struct list {
    ze_context_handle_t context;
    struct queue *queue;          /* of an immediate list, whose commands are freed as they end */
    struct command *first, *last; /* of any other */
};

static struct map lists, queues;
static struct pool *pools;
static struct command *pending, **pending_end = &pending;
static size_t pending_count;

static void *take(struct map *map, const void *handle)
{
    struct map_entry *entry = map_find(map, (uintptr_t)handle);
    void *value = entry ? (void *)entry->value : NULL;
    if (entry)
        map_erase(map, entry);
    return value;
}

static struct pool *pool_with_room(ze_context_handle_t context)
{
    struct pool *pool = pools;
    while (pool && (pool->context != context || (!pool->spare_count && pool->count == POOL_EVENTS)))
        pool = pool->next;
    if (pool || !(pool = calloc(1, sizeof *pool)))
        return pool;
    ze_event_pool_desc_t description = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                        ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP,
                                        POOL_EVENTS};
    if (REAL(zeEventPoolCreate)(context, &description, 0, NULL, &pool->handle) != ZE_RESULT_SUCCESS) {
        free(pool);
        return NULL;
    }
    pool->context = context;
    pool->next = pools;
    return pools = pool;
}

static bool lend_event(struct command *command)
{
    struct pool *pool = command->pool = pool_with_room(command->list->context);
    if (pool && pool->spare_count) {
        command->event = pool->spare[--pool->spare_count];
        return true;
    }
    ze_event_desc_t description = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, pool ? pool->count : 0,
                                   ZE_EVENT_SCOPE_FLAG_HOST, 0};
    if (!pool || REAL(zeEventCreate)(pool->handle, &description, &command->event) != ZE_RESULT_SUCCESS)
        return false;
    pool->events[pool->count++] = command->event;
    return true;
}

static void free_command(struct command *command)
{
    if (command->pool)
        command->pool->spare[command->pool->spare_count++] = command->event;
    free(command);
}

/* Gives the device's present, in its cycles and in nanoseconds. A thread may be held up during any one
 * reading, so the clock starts from several. */
static bool read_device_clock(struct queue *queue, uint64_t *cycles, uint64_t *nanoseconds)
{
    for (int left = queue->clock.known ? 1 : FIRST_READINGS; left; left--) {
        uint64_t host_time, earliest = layer_now(LAYER.host);
        if (REAL(zeDeviceGetGlobalTimestamps)(queue->device, &host_time, cycles) != ZE_RESULT_SUCCESS)
            return false;
        uint64_t latest = layer_now(LAYER.host);
        *nanoseconds = (uint64_t)((long double)*cycles * 1e9 / queue->properties.timerResolution);
        device_clock_observe(&queue->clock, *nanoseconds, earliest, latest);
    }
    return true;
}

/* A kernel's timestamps have fewer bits than the device's clock, so they are counted back from its present.
 */
static void record_command(const struct command *command, const ze_kernel_timestamp_data_t *times)
{
    struct queue *queue = command->queue;
    const ze_device_properties_t *properties = &queue->properties;
    uint64_t now, present;
    if (!read_device_clock(queue, &now, &present) ||
        (!queue->lanes && !(queue->lanes = lanes_take("Level Zero", queue->device, properties->name))))
        return;
    uint32_t bits = properties->kernelTimestampValidBits < properties->timestampValidBits
                        ? properties->kernelTimestampValidBits
                        : properties->timestampValidBits;
    uint64_t mask = bits && bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
    double cycle = 1e9 / (double)properties->timerResolution;
    uint64_t end = present - (uint64_t)((double)((now - times->kernelEnd) & mask) * cycle);
    uint64_t start = end - (uint64_t)((double)((times->kernelEnd - times->kernelStart) & mask) * cycle);
    lanes_put(queue->lanes, command->site, device_clock_ticks(&queue->clock, start),
              device_clock_ticks(&queue->clock, end), command->bytes);
}

static bool try_command(const struct command *command)
{
    ze_kernel_timestamp_result_t times;
    if (REAL(zeEventQueryStatus)(command->event) == ZE_RESULT_NOT_READY)
        return false;
    if (REAL(zeEventQueryKernelTimestamp)(command->event, &times) == ZE_RESULT_SUCCESS &&
        times.global.kernelStart != times.global.kernelEnd)
        record_command(command, &times.global);
    if (command->pool)
        REAL(zeEventHostReset)(command->event);
    return true;
}

/* Records what has ended, and gives up on the commands of `leaving`: an event, a list or a queue. Without one
 * it stops at the first that has not ended. */
static void collect(const void *leaving)
{
    for (struct command **place = &pending, *command; (command = *place);) {
        bool ended = try_command(command);
        if (!ended && !leaving)
            return;
        if (!ended && leaving != command->event && leaving != command->list && leaving != command->queue) {
            place = &command->next_pending;
            continue;
        }
        if (!(*place = command->next_pending))
            pending_end = place;
        pending_count--;
        command->queue = NULL;
        if (command->list->queue) {
            command->pool = ended ? command->pool : NULL; /* the device may yet signal it */
            free_command(command);
        }
    }
}

static void collect_locked(const void *leaving)
{
    pthread_mutex_lock(&gpu_lock);
    collect(leaving);
    pthread_mutex_unlock(&gpu_lock);
}

void level_zero_collect(void)
{
    collect_locked(&pending);
}

static void submit(struct command *command, struct queue *queue)
{
    command->queue = queue;
    command->next_pending = NULL;
    *pending_end = command;
    pending_end = &command->next_pending;
    pending_count++;
}

static struct queue *new_queue(ze_device_handle_t device)
{
    struct queue *queue = malloc(sizeof *queue);
    if (!queue)
        return NULL;
    *queue = (struct queue){.device = device, .properties.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    if (REAL(zeDeviceGetProperties)(device, &queue->properties) == ZE_RESULT_SUCCESS &&
        queue->properties.timerResolution)
        return queue;
    free(queue);
    return NULL;
}

static void free_queue(struct queue *queue)
{
    if (queue) {
        collect(queue);
        lanes_give_back(queue->lanes);
    }
    free(queue);
}

static ze_result_t add_list(ze_result_t status, const ze_command_list_handle_t *handle,
                            ze_context_handle_t context, ze_device_handle_t immediate)
{
    struct list *list = status == ZE_RESULT_SUCCESS ? malloc(sizeof *list) : NULL;
    if (!list)
        return status;
    *list = (struct list){.context = context, .queue = immediate ? new_queue(immediate) : NULL};
    pthread_mutex_lock(&gpu_lock);
    if ((immediate && !list->queue) || !map_set(&lists, (uintptr_t)*handle, (uintptr_t)list)) {
        free(list->queue);
        free(list);
    }
    pthread_mutex_unlock(&gpu_lock);
    return status; // NOLINT(clang-analyzer-unix.Malloc): the map has it
}

static void empty_list(ze_command_list_handle_t handle, bool destroy)
{
    pthread_mutex_lock(&gpu_lock);
    struct list *list = destroy ? take(&lists, handle) : (struct list *)map_get(&lists, (uintptr_t)handle);
    if (list)
        collect(list);
    for (struct command *command; list && (command = list->first);) {
        list->first = command->next;
        free_command(command);
    }
    if (list && destroy) {
        free_queue(list->queue);
        free(list);
    }
    pthread_mutex_unlock(&gpu_lock);
}

#define PASS(name, ...) TIMED(#name, REAL(name)(__VA_ARGS__), CALL_UNSIZED)

EXPORTED ze_result_t zeCommandListCreate(ze_context_handle_t context, ze_device_handle_t device,
                                         const ze_command_list_desc_t *description,
                                         ze_command_list_handle_t *list)
{
    return add_list(PASS(zeCommandListCreate, context, device, description, list), list, context, NULL);
}

EXPORTED ze_result_t zeCommandListCreateImmediate(ze_context_handle_t context, ze_device_handle_t device,
                                                  const ze_command_queue_desc_t *description,
                                                  ze_command_list_handle_t *list)
{
    return add_list(PASS(zeCommandListCreateImmediate, context, device, description, list), list, context,
                    device);
}

EXPORTED ze_result_t zeCommandListReset(ze_command_list_handle_t list)
{
    empty_list(list, false);
    return PASS(zeCommandListReset, list);
}

EXPORTED ze_result_t zeCommandListDestroy(ze_command_list_handle_t list)
{
    empty_list(list, true);
    return PASS(zeCommandListDestroy, list);
}

EXPORTED ze_result_t zeCommandQueueCreate(ze_context_handle_t context, ze_device_handle_t device,
                                          const ze_command_queue_desc_t *description,
                                          ze_command_queue_handle_t *handle)
{
    ze_result_t status = PASS(zeCommandQueueCreate, context, device, description, handle);
    struct queue *queue = status == ZE_RESULT_SUCCESS ? new_queue(device) : NULL;
    pthread_mutex_lock(&gpu_lock);
    if (queue && !map_set(&queues, (uintptr_t)*handle, (uintptr_t)queue))
        free(queue);
    pthread_mutex_unlock(&gpu_lock);
    return status; // NOLINT(clang-analyzer-unix.Malloc): the map has it
}

EXPORTED ze_result_t zeCommandQueueDestroy(ze_command_queue_handle_t handle)
{
    pthread_mutex_lock(&gpu_lock);
    free_queue(take(&queues, handle));
    pthread_mutex_unlock(&gpu_lock);
    return PASS(zeCommandQueueDestroy, handle);
}

/* A list that is run again while it is in flight is recorded once. */
static void submit_lists(ze_command_queue_handle_t handle, uint32_t count,
                         const ze_command_list_handle_t *handles)
{
    pthread_mutex_lock(&gpu_lock);
    collect(&pending);
    struct queue *queue = (struct queue *)map_get(&queues, (uintptr_t)handle);
    for (uint32_t i = 0; queue && handles && i < count; i++) {
        const struct list *list = (struct list *)map_get(&lists, (uintptr_t)handles[i]);
        for (struct command *command = list ? list->first : NULL; command; command = command->next) {
            if (!command->queue && command->pool)
                REAL(zeEventHostReset)(command->event);
            if (!command->queue && command->event && LAYER.host)
                submit(command, queue);
        }
    }
    pthread_mutex_unlock(&gpu_lock);
}

EXPORTED ze_result_t zeCommandQueueExecuteCommandLists(ze_command_queue_handle_t queue, uint32_t count,
                                                       ze_command_list_handle_t *lists,
                                                       ze_fence_handle_t fence)
{
    submit_lists(queue, count, lists);
    return PASS(zeCommandQueueExecuteCommandLists, queue, count, lists, fence);
}

/* A pool that is shared between processes cannot keep timestamps. */
EXPORTED ze_result_t zeEventPoolCreate(ze_context_handle_t context, const ze_event_pool_desc_t *description,
                                       uint32_t count, ze_device_handle_t *devices,
                                       ze_event_pool_handle_t *pool)
{
    ze_event_pool_desc_t copy;
    if (description && !(description->flags & ~(ze_event_pool_flags_t)ZE_EVENT_POOL_FLAG_HOST_VISIBLE) &&
        !description->pNext) {
        copy = *description;
        copy.flags |= ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
        description = &copy;
    }
    return PASS(zeEventPoolCreate, context, description, count, devices, pool);
}

EXPORTED ze_result_t zeEventHostReset(ze_event_handle_t event)
{
    collect_locked(&pending);
    return PASS(zeEventHostReset, event);
}

EXPORTED ze_result_t zeEventDestroy(ze_event_handle_t event)
{
    collect_locked(event);
    return PASS(zeEventDestroy, event);
}

EXPORTED ze_result_t zeContextDestroy(ze_context_handle_t context)
{
    pthread_mutex_lock(&gpu_lock);
    for (size_t i = 0; lists.entries && i <= lists.mask; i++) {
        const struct list *list = (struct list *)lists.entries[i].value;
        if (list && list->context == context)
            collect(list);
    }
    for (struct pool *pool = pools; pool; pool = pool->next) {
        for (uint32_t i = 0; pool->context == context && i < pool->count; i++)
            REAL(zeEventDestroy)(pool->events[i]);
        if (pool->context == context && context)
            REAL(zeEventPoolDestroy)(pool->handle);
        pool->context = pool->context == context ? NULL : pool->context;
    }
    pthread_mutex_unlock(&gpu_lock);
    return PASS(zeContextDestroy, context);
}

#define WAITS(name, handle) \
    EXPORTED ze_result_t name(handle waited, uint64_t timeout) \
    { \
        ze_result_t status = TIMED(#name, REAL(name)(waited, timeout), \
                                   result == ZE_RESULT_NOT_READY && !timeout ? CALL_IDLE : CALL_UNSIZED); \
        if (status == ZE_RESULT_SUCCESS) \
            level_zero_collect(); \
        return status; \
    }
WAITS(zeCommandQueueSynchronize, ze_command_queue_handle_t)
WAITS(zeEventHostSynchronize, ze_event_handle_t)
WAITS(zeFenceHostSynchronize, ze_fence_handle_t)
INTERPOSE(ze_result_t, zeEventQueryStatus, result == ZE_RESULT_NOT_READY ? CALL_IDLE : CALL_UNSIZED,
          ze_event_handle_t)
INTERPOSE(ze_result_t, zeFenceQueryStatus, result == ZE_RESULT_NOT_READY ? CALL_IDLE : CALL_UNSIZED,
          ze_fence_handle_t)

/* NULL if the command is not traced. Otherwise `*event` is the one for it to signal. */
static struct command *begin_command(ze_command_list_handle_t handle, ze_event_handle_t *event)
{
    pthread_mutex_lock(&gpu_lock);
    struct list *list = (struct list *)map_get(&lists, (uintptr_t)handle);
    collect(NULL);
    struct command *command =
        list && LAYER.host && pending_count < MAX_PENDING ? malloc(sizeof *command) : NULL;
    if (command)
        *command = (struct command){.event = *event, .list = list};
    if (command && !*event && !lend_event(command)) {
        free(command);
        command = NULL;
    }
    *event = command ? command->event : *event;
    pthread_mutex_unlock(&gpu_lock);
    return command;
}

/* `kernel` is NULL for a copy. */
static void end_command(struct command *command, bool appended, ze_kernel_handle_t kernel, const char *name,
                        int64_t bytes, uintptr_t caller)
{
    char kernel_name[1024] = "kernel";
    size_t size = sizeof kernel_name - 1;
    if (appended && kernel)
        REAL(zeKernelGetName)(kernel, &size, kernel_name);
    command->site = appended ? LAYER.host->site(kernel ? kernel_name : name, caller) : TRACE_NONE;
    command->bytes = bytes;
    struct list *list = command->list;
    pthread_mutex_lock(&gpu_lock);
    if (!appended)
        free_command(command);
    else if (list->queue)
        submit(command, list->queue);
    else
        list->last = *(list->first ? &list->last->next : &list->first) = command;
    pthread_mutex_unlock(&gpu_lock);
}

// clang-format off
#define APPENDS(name, event, kernel, command_name, size, ...) \
    EXPORTED ze_result_t name(TYPES(AS_PARAMETER, ze_command_list_handle_t, __VA_ARGS__, ze_event_handle_t, \
                                    uint32_t, ze_event_handle_t *)) \
    { \
        struct command *command = begin_command(a0, &(event)); \
        ze_result_t status = TIMED(#name, REAL(name)(TYPES(AS_ARGUMENT, , __VA_ARGS__, , , )), CALL_UNSIZED); \
        if (command) \
            end_command(command, status == ZE_RESULT_SUCCESS, kernel, command_name, (int64_t)(size), CALLER); \
        return status; \
    }
#define LAUNCH ze_kernel_handle_t, const ze_group_count_t *
APPENDS(zeCommandListAppendLaunchKernel, a3, a1, NULL, CALL_UNSIZED, LAUNCH)
APPENDS(zeCommandListAppendLaunchCooperativeKernel, a3, a1, NULL, CALL_UNSIZED, LAUNCH)
APPENDS(zeCommandListAppendLaunchKernelIndirect, a3, a1, NULL, CALL_UNSIZED, LAUNCH)
APPENDS(zeCommandListAppendMemoryCopy, a4, NULL, "copy", a3, void *, const void *, size_t)
APPENDS(zeCommandListAppendMemoryCopyFromContext, a5, NULL, "copy", a4, void *, ze_context_handle_t, const void *, size_t)
APPENDS(zeCommandListAppendMemoryFill, a5, NULL, "fill", a4, void *, const void *, size_t, size_t)
// clang-format on
