/* The baseline: the loop of `readback` as anybody would write it, on the first device.
 * Prints its iterations a second, counted like soak's from the end of the first batch. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", what, status);
        exit(1);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double loop(cl_command_queue queue, cl_kernel kernel, cl_mem counter, long batches,
                   long depth)
{
    const size_t one = 1;
    cl_uint *results = calloc((size_t)depth, sizeof *results);
    double began = 0;
    for (long batch = 0; batch < batches; batch++) {
        for (long i = 0; i < depth; i++) {
            check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL),
                  "launch");
            check(clEnqueueReadBuffer(queue, counter, depth == 1, 0, 4, &results[i], 0, NULL, NULL),
                  "read");
        }
        if (depth > 1)
            check(clFinish(queue), "finish");
        for (long i = 0; i < depth; i++)
            check(results[i] != (cl_uint)(batch * depth + i + 1), "result");
        if (batch == 0)
            began = now();
    }
    free(results);
    return (double)((batches - 1) * depth) / (now() - began);
}

int main(int argc, char **argv)
{
    long depth = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (depth < 1) {
        fputs("usage: plain_opencl ITERATIONS DEPTH\n", stderr);
        return 2;
    }
    const char *source = "__kernel void count(__global uint *c) { c[get_global_id(0)] += 1; }";
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "queue");
    cl_uint zero = 0;
    cl_mem counter =
        clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, 4, &zero, &status);
    check(status, "buffer");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build");
    cl_kernel kernel = clCreateKernel(program, "count", &status);
    check(clSetKernelArg(kernel, 0, sizeof counter, &counter), "argument");
    printf("%.1f\n", loop(queue, kernel, counter, strtol(argv[1], NULL, 10) / depth, depth));
    return 0;
}
