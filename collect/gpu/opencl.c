/* OpenCL's kernels and copies. Every queue is made to profile, unseen by the program, and every command gets
 * an event, whose times are read once it has ended. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdlib.h>

#include "collect/gpu/gpu.h"

#define LIBRARY "libOpenCL.so.1"
#define MAX_PROPERTIES 32
#define MAX_PENDING 65536 /* commands of one queue; any more are left out of its lane */

struct command {
    cl_event event;
    uint32_t site;
    int64_t bytes;
    uint64_t earliest, latest; /* the call that queued it */
    struct command *next;
};

struct queue {
    cl_command_queue handle;
    cl_device_id device;
    unsigned references; /* the program's */
    bool forced, out_of_order;
    cl_queue_properties given[MAX_PROPERTIES];
    size_t given_count;
    struct command *first, **last;
    size_t pending;
    struct device_clock clock;
    struct lanes *lanes;
    struct queue *next;
};

static struct queue *queues;

static struct queue *find_queue(cl_command_queue handle)
{
    struct queue *queue = queues;
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

static bool read_time(cl_event event, cl_profiling_info what, cl_ulong *time)
{
    return REAL(clGetEventProfilingInfo)(event, what, sizeof *time, time, NULL) == CL_SUCCESS;
}

static void record_command(struct queue *queue, const struct command *command)
{
    cl_ulong queued, start, end;
    if (!read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &queued) ||
        !read_time(command->event, CL_PROFILING_COMMAND_START, &start) ||
        !read_time(command->event, CL_PROFILING_COMMAND_END, &end))
        return;
    if (!queue->lanes) {
        char name[256] = "";
        REAL(clGetDeviceInfo)(queue->device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
        pthread_mutex_lock(&gpu_lock);
        queue->lanes = lanes_take("OpenCL", queue->device, name);
        pthread_mutex_unlock(&gpu_lock);
        if (!queue->lanes)
            return;
    }
    /* The command was queued during its call, and has ended by now. */
    device_clock_observe(&queue->clock, queued, command->earliest, command->latest);
    uint64_t now = layer_now(LAYER.host), first = device_clock_ticks(&queue->clock, start),
             last = device_clock_ticks(&queue->clock, end);
    lanes_put(queue->lanes, command->site, first < now ? first : now, last < now ? last : now,
              command->bytes);
}

/* True if the command has ended, and its event is released. */
static bool try_command(struct queue *queue, const struct command *command)
{
    cl_int status = -1;
    pthread_mutex_unlock(&gpu_lock);
    REAL(clGetEventInfo)(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    if (status == CL_COMPLETE)
        record_command(queue, command);
    if (status <= CL_COMPLETE)
        REAL(clReleaseEvent)(command->event);
    pthread_mutex_lock(&gpu_lock);
    return status <= CL_COMPLETE;
}

/* Unless `thorough`, stops at the first command that has not ended. */
static void collect_queue(struct queue *queue, bool thorough)
{
    for (struct command **place = &queue->first, *command; (command = *place);) {
        if (try_command(queue, command)) {
            if (!(*place = command->next))
                queue->last = place;
            queue->pending--;
            free(command);
        } else if (thorough) {
            place = &command->next;
        } else {
            return;
        }
    }
}

static void remove_released_queues(void)
{
    for (struct queue **place = &queues, *queue; (queue = *place);) {
        if (queue->references || queue->first) {
            place = &queue->next;
            continue;
        }
        *place = queue->next;
        lanes_give_back(queue->lanes);
        free(queue);
    }
}

/* A driver may run the program's callbacks from any call, so none is made under the lock. Instead one thread
 * at a time removes anything, and the others leave the work to it. */
static void collect_all(bool thorough)
{
    static bool busy;
    pthread_mutex_lock(&gpu_lock);
    if (!busy) {
        busy = true;
        for (struct queue *queue = queues; queue; queue = queue->next)
            collect_queue(queue, thorough && queue->out_of_order);
        remove_released_queues();
        busy = false;
    }
    pthread_mutex_unlock(&gpu_lock);
}

void opencl_collect(void)
{
    collect_all(true);
}

static cl_command_queue add_queue(cl_command_queue handle, cl_device_id device,
                                  cl_command_queue_properties asked, const cl_queue_properties *given,
                                  size_t given_count)
{
    struct queue *queue = handle ? malloc(sizeof *queue) : NULL;
    if (!queue)
        return handle;
    pthread_mutex_lock(&gpu_lock);
    *queue = (struct queue){.handle = handle,
                            .device = device,
                            .references = 1,
                            .forced = !(asked & CL_QUEUE_PROFILING_ENABLE),
                            .out_of_order = asked & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                            .given_count = given_count,
                            .last = &queue->first,
                            .next = queues};
    for (size_t i = 0; i < given_count; i++)
        queue->given[i] = given[i];
    queues = queue;
    pthread_mutex_unlock(&gpu_lock);
    return handle;
}

EXPORTED cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                               cl_command_queue_properties asked, cl_int *error)
{
    cl_command_queue handle = TIMED(
        "clCreateCommandQueue",
        REAL(clCreateCommandQueue)(context, device, asked | CL_QUEUE_PROFILING_ENABLE, error), CALL_UNSIZED);
    return add_queue(handle, device, asked, NULL, 0);
}

EXPORTED cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                             const cl_queue_properties *given, cl_int *error)
{
    cl_queue_properties list[MAX_PROPERTIES + 2] = {CL_QUEUE_PROPERTIES, 0};
    size_t count = 0, length = 2;
    for (; given && given[count] && count + 2 < MAX_PROPERTIES; count += 2) {
        size_t place = given[count] == CL_QUEUE_PROPERTIES ? 0 : (length += 2) - 2;
        memcpy(&list[place], &given[count], 2 * sizeof *list);
    }
    cl_command_queue_properties asked = list[1];
    bool traced = !(given && given[count]) && !(asked & CL_QUEUE_ON_DEVICE);
    list[1] |= CL_QUEUE_PROFILING_ENABLE;
    cl_command_queue handle =
        TIMED("clCreateCommandQueueWithProperties",
              REAL(clCreateCommandQueueWithProperties)(context, device, traced ? list : given, error),
              CALL_UNSIZED);
    return traced ? add_queue(handle, device, asked, given, given ? count + 1 : 0) : handle;
}

static void count_reference(cl_command_queue handle, int change)
{
    pthread_mutex_lock(&gpu_lock);
    struct queue *queue = find_queue(handle);
    if (queue && (queue->references || change > 0))
        queue->references += (unsigned)change;
    pthread_mutex_unlock(&gpu_lock);
}

EXPORTED cl_int clRetainCommandQueue(cl_command_queue handle)
{
    count_reference(handle, 1);
    return TIMED("clRetainCommandQueue", REAL(clRetainCommandQueue)(handle), CALL_UNSIZED);
}

EXPORTED cl_int clReleaseCommandQueue(cl_command_queue handle)
{
    count_reference(handle, -1);
    collect_all(true);
    return TIMED("clReleaseCommandQueue", REAL(clReleaseCommandQueue)(handle), CALL_UNSIZED);
}

/* A copy of what is known of a queue whose profiling the program did not ask for. */
static bool find_forced(cl_command_queue handle, struct queue *copy)
{
    pthread_mutex_lock(&gpu_lock);
    const struct queue *queue = find_queue(handle);
    bool forced = queue && queue->forced;
    if (forced)
        *copy = *queue;
    pthread_mutex_unlock(&gpu_lock);
    return forced;
}

static cl_int describe_queue(cl_command_queue handle, cl_command_queue_info what, size_t size, void *value,
                             size_t *needed)
{
    struct queue queue;
    bool forced = find_forced(handle, &queue);
    if (forced && what == CL_QUEUE_PROPERTIES_ARRAY &&
        REAL(clGetCommandQueueInfo)(handle, what, 0, NULL, &(size_t){0}) == CL_SUCCESS) {
        size_t bytes = queue.given_count * sizeof *queue.given;
        if (value && size < bytes)
            return CL_INVALID_VALUE;
        if (value)
            memcpy(value, queue.given, bytes);
        if (needed)
            *needed = bytes;
        return CL_SUCCESS;
    }
    cl_int result = REAL(clGetCommandQueueInfo)(handle, what, size, value, needed);
    if (forced && what == CL_QUEUE_PROPERTIES && value && result == CL_SUCCESS)
        *(cl_command_queue_properties *)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return result;
}

EXPORTED cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info what, size_t size,
                                      void *value, size_t *needed)
{
    return TIMED("clGetCommandQueueInfo", describe_queue(handle, what, size, value, needed), CALL_UNSIZED);
}

EXPORTED cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t size, void *value,
                                        size_t *needed)
{
    cl_command_queue handle = NULL;
    struct queue queue;
    REAL(clGetEventInfo)(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);
    return TIMED("clGetEventProfilingInfo",
                 find_forced(handle, &queue)
                     ? CL_PROFILING_INFO_NOT_AVAILABLE
                     : REAL(clGetEventProfilingInfo)(event, what, size, value, needed),
                 CALL_UNSIZED);
}

EXPORTED cl_int clFinish(cl_command_queue handle)
{
    cl_int status = TIMED("clFinish", REAL(clFinish)(handle), CALL_UNSIZED);
    collect_all(true);
    return status;
}

EXPORTED cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    cl_int status = TIMED("clWaitForEvents", REAL(clWaitForEvents)(count, events), CALL_UNSIZED);
    collect_all(false);
    return status;
}

/* Takes over one reference to the command's event. */
static void add_command(cl_command_queue handle, struct command added)
{
    pthread_mutex_lock(&gpu_lock);
    struct queue *queue = added.site == TRACE_NONE ? NULL : find_queue(handle);
    struct command *command = queue && queue->pending < MAX_PENDING ? malloc(sizeof *command) : NULL;
    if (command) {
        *command = added;
        *queue->last = command;
        queue->last = &command->next;
        queue->pending++;
    }
    pthread_mutex_unlock(&gpu_lock);
    if (!command)
        REAL(clReleaseEvent)(added.event);
    collect_all(false);
}

/* A function that queues a command: the first of its words is the queue. */
struct enqueuer {
    struct layer_function function;
    const char *command; /* NULL for the name of the kernel, which is the second word */
    int event;           /* the place of its event among the words */
    int64_t (*bytes)(const word *arguments);
    void *_Atomic real;
};

static uint32_t command_site(const struct enqueuer *enqueuer, const word *arguments, uintptr_t caller)
{
    char name[1024] = "kernel";
    if (!enqueuer->command)
        REAL(clGetKernelInfo)((cl_kernel)arguments[1], CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, NULL);
    return LAYER.host->site(enqueuer->command ? enqueuer->command : name, caller);
}

static word enqueue(struct enqueuer *enqueuer, word *a, uintptr_t caller)
{
    any_call *real = (any_call *)interpose_real(&enqueuer->real, LIBRARY, enqueuer->function.name);
    const struct layer_host *host = interpose_enter(&LAYER, &enqueuer->function, caller);
    cl_event event = NULL, *asked = (cl_event *)a[enqueuer->event];
    if (host)
        a[enqueuer->event] = (word)&event;
    uint64_t earliest = host ? layer_now(host) : 0;
    word result =
        real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
    if (!host)
        return result;
    uint64_t latest = layer_now(host);
    host->leave(CALL_UNSIZED);
    if (!event)
        return result;
    if (asked)
        REAL(clRetainEvent)(*asked = event);
    add_command((cl_command_queue)a[0], (struct command){event, command_site(enqueuer, a, caller),
                                                         enqueuer->bytes(a), earliest, latest, NULL});
    return result;
}

static int64_t box_bytes(word region)
{
    const size_t *sides = (const size_t *)region;
    return (int64_t)(sides[0] * sides[1] * sides[2]);
}

static int64_t image_bytes(word image, word region)
{
    size_t element = 0;
    REAL(clGetImageInfo)((cl_mem)image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element, NULL);
    return box_bytes(region) * (int64_t)element;
}

// clang-format off
#define ENQUEUER(name, command, event, size) \
    static int64_t bytes_of_##name(const word *a) { (void)a; return (int64_t)(size); } \
    EXPORTED word stub_##name(WORDS(AS_PARAMETER)) __asm__(#name); \
    word stub_##name(WORDS(AS_PARAMETER)) \
    { \
        static struct enqueuer enqueuer = {{#name, LAYER_GPU, 0}, command, event, bytes_of_##name, NULL}; \
        return enqueue(&enqueuer, (word[]){WORDS(AS_ARGUMENT)}, CALLER); \
    }
ENQUEUER(clEnqueueNDRangeKernel, NULL, 8, CALL_UNSIZED)
ENQUEUER(clEnqueueTask, NULL, 4, CALL_UNSIZED)
ENQUEUER(clEnqueueReadBuffer, "copy to host", 8, a[4])
ENQUEUER(clEnqueueWriteBuffer, "copy to device", 8, a[4])
ENQUEUER(clEnqueueCopyBuffer, "copy on device", 8, a[5])
ENQUEUER(clEnqueueFillBuffer, "fill", 8, a[5])
ENQUEUER(clEnqueueReadBufferRect, "copy to host", 13, box_bytes(a[5]))
ENQUEUER(clEnqueueWriteBufferRect, "copy to device", 13, box_bytes(a[5]))
ENQUEUER(clEnqueueCopyBufferRect, "copy on device", 12, box_bytes(a[5]))
ENQUEUER(clEnqueueReadImage, "copy to host", 10, image_bytes(a[1], a[4]))
ENQUEUER(clEnqueueWriteImage, "copy to device", 10, image_bytes(a[1], a[4]))
ENQUEUER(clEnqueueCopyImage, "copy on device", 8, image_bytes(a[1], a[5]))
ENQUEUER(clEnqueueFillImage, "fill", 7, image_bytes(a[1], a[4]))
ENQUEUER(clEnqueueCopyImageToBuffer, "copy on device", 8, image_bytes(a[1], a[4]))
ENQUEUER(clEnqueueCopyBufferToImage, "copy on device", 8, image_bytes(a[2], a[5]))
ENQUEUER(clEnqueueMapBuffer, "map", 8, a[5])
ENQUEUER(clEnqueueMapImage, "map", 10, image_bytes(a[1], a[5]))
ENQUEUER(clEnqueueUnmapMemObject, "unmap", 5, CALL_UNSIZED)
ENQUEUER(clEnqueueSVMMemcpy, "copy", 7, a[4])
ENQUEUER(clEnqueueSVMMemFill, "fill", 7, a[4])
// clang-format on
