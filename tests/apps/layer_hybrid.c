/* MPI, OpenMP and OpenCL together. In each of STEPS steps a rank copies its field to the device, runs a
 * kernel while two threads work, copies the field back, exchanges a halo and sums. It prints what the tests
 * check. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define STEPS 4
#define CELLS (1 << 20)
#define HALO 4096

static const char *source = "kernel void relax(global float *field) {"
                            "    float value = field[get_global_id(0)];"
                            "    for (int i = 0; i < 4; i++) value += 0.25f;"
                            "    field[get_global_id(0)] = value;"
                            "}";
static float field[CELLS], halo[HALO];

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static double work(int count)
{
    double sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
    {
#pragma omp for schedule(dynamic, 3)
        for (int part = 0; part < 4; part++)
            for (int i = 1; i < count; i++)
                sum += 1.0 / i;
    }
    return sum;
}

/* The program must not be able to tell that its queue profiles. */
static void print_view(cl_command_queue queue, cl_event event)
{
    cl_command_queue_properties properties;
    size_t listed;
    cl_ulong time;
    check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &listed));
    printf("properties %d listed %zu profiling %d field %g\n", (int)properties, listed,
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL),
           field[CELLS - 1]);
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_event done = NULL;
    int rank, size;
    /* Before MPI_Init, as many programs do. */
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue compute = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "relax", NULL);
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof field, NULL, NULL);
    check(clSetKernelArg(kernel, 0, sizeof memory, &memory));
    check(clEnqueueNDRangeKernel(compute, kernel, 1, NULL, &(size_t){CELLS}, NULL, 0, NULL, NULL));
    check(clFinish(compute));

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    cl_command_queue copies = clCreateCommandQueueWithProperties(
        context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}, NULL);
    for (int step = 0; step < STEPS; step++) {
        cl_event read;
        cl_ulong start, end;
        if (done)
            clReleaseEvent(done);
        check(clEnqueueWriteBuffer(copies, memory, CL_TRUE, 0, sizeof field, field, 0, NULL, NULL));
        check(clEnqueueNDRangeKernel(compute, kernel, 1, NULL, &(size_t){CELLS}, NULL, 0, NULL, &done));
        double sum = work(200000 * (1 + rank));
        check(clFinish(compute));
        check(clEnqueueReadBuffer(copies, memory, CL_TRUE, 0, sizeof field, field, 0, NULL, &read));
        check(clGetEventProfilingInfo(read, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        check(clGetEventProfilingInfo(read, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        printf("read %d %lu\n", rank, (unsigned long)(end - start));
        clReleaseEvent(read);
        MPI_Sendrecv(field, HALO, MPI_FLOAT, (rank + 1) % size, 0, halo, HALO, MPI_FLOAT,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    print_view(compute, done);
    clReleaseCommandQueue(copies);
    MPI_Finalize();
    return 0;
}
