/* The rarer uses of OpenCL: each kind of copy, a command that is refused, one that never runs, one queued
 * from a callback, and many short-lived queues. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <assert.h>
#include <mpi.h>
#include <unistd.h>

#define CHECK(call) assert((call) == CL_SUCCESS)

static cl_context context;
static cl_device_id device;
static cl_command_queue queue;
static cl_mem memory;
static _Atomic int called_back;

static cl_int fill(cl_command_queue target, size_t size, const cl_event *awaited, cl_event *event)
{
    return clEnqueueFillBuffer(target, memory, "x", 1, 0, size, awaited != NULL, awaited, event);
}

static void copies(void)
{
    char host[1024] = "";
    const size_t origin[3] = {0};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8},
                                 &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 6, 4}, NULL, NULL);
    CHECK(fill(queue, 512, NULL, NULL));
    assert(fill(queue, 1 << 20, NULL, NULL) == CL_INVALID_VALUE);
    CHECK(clEnqueueCopyBuffer(queue, memory, memory, 0, 512, 100, 0, NULL, NULL));
    CHECK(clEnqueueReadBufferRect(queue, memory, CL_TRUE, origin, origin, (size_t[]){8, 3, 2}, 0, 0, 0, 0,
                                  host, 0, NULL, NULL));
    char *mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ, 0, 300, 0, NULL, NULL, NULL);
    assert(host[47] == 'x' && mapped[299] == 'x');
    CHECK(clEnqueueUnmapMemObject(queue, memory, mapped, 0, NULL, NULL));
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, (size_t[]){6, 4, 1}, 0, 0, host, 0, NULL, NULL));
}

static void on_complete(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status;
    CHECK(fill(data, 32, NULL, NULL));
    called_back = 1;
}

static void callback(void)
{
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), event;
    CHECK(fill(queue, 16, &gate, &event));
    CHECK(clSetEventCallback(event, CL_COMPLETE, on_complete, other));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    while (!called_back)
        usleep(100);
    CHECK(clFinish(other));
    CHECK(clReleaseCommandQueue(other));
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    MPI_Init(&argc, &argv);
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    memory = clCreateBuffer(context, CL_MEM_READ_WRITE, 1024, NULL, NULL);
    copies();
    callback();
    for (int i = 0; i < 50; i++) {
        cl_command_queue brief =
            clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        CHECK(fill(brief, 64, NULL, NULL));
        CHECK(clFinish(brief));
        CHECK(clReleaseCommandQueue(brief));
    }
    CHECK(fill(queue, 8, &(cl_event){clCreateUserEvent(context, NULL)}, NULL));
    MPI_Finalize();
    _exit(0);
}
