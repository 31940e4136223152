/* clSVMAlloc + clEnqueueSVMFree leaks 575 B per iteration (Portable Computing Language, driver 6.0)
 * Usage: ./repro [ITERATIONS [DEVICE]]. Exits with 0 if all is well, 2 if it cannot tell. */
#define _GNU_SOURCE 1
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <malloc.h>
#include <CL/cl.h>

#define CHECK(call) check(call, #call)
static unsigned long long iterations = 7400, iteration;
static double growth;
static cl_device_id device;
static cl_context context;
static cl_context_properties properties[3] = {CL_CONTEXT_PLATFORM, 0, 0};

static void check(cl_int status, const char *call)
{
    if (status != 0) {
        printf("iteration %llu: %s returned %d\n", iteration, call, (int)status);
        _Exit(2);
    }
}

static double measure(void)
{
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 heap = mallinfo2();
#else
    struct mallinfo heap = mallinfo();
#endif
    return (double)heap.uordblks + (double)heap.hblkhd;
}

static void sample(unsigned long long done)
{
    static unsigned long long base_iteration;
    static double base;
    double now = measure();

    printf("iteration %llu: bytes of heap in use %.0f\n", done, now);
    if (2 * done <= iterations) /* the first half is warm-up */
        base = now, base_iteration = done;
    else
        growth = (now - base) / (double)(done - base_iteration);
}

static int find_device(const char *wanted)
{
    cl_platform_id platforms[16];
    cl_device_id devices[64];
    cl_uint platform_count = 0, count, p, d;
    char name[256] = "";

    clGetPlatformIDs(16, platforms, &platform_count);
    for (p = 0; p < platform_count && p < 16; p++)
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 64, devices, &count) == 0)
            for (d = 0; d < count && d < 64; d++) {
                clGetDeviceInfo(device = devices[d], CL_DEVICE_NAME, 255, name, NULL);
                properties[1] = (cl_context_properties)platforms[p];
                if (strstr(name, wanted))
                    return printf("Device: %s\n", name) > 0;
            }
    return 0;
}

int main(int argc, char **argv)
{
    cl_int status = 0;
    cl_command_queue queue = 0;
    char *data_svm = 0;

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1 && (iterations = strtoull(argv[1], NULL, 10)) < 10)
        return fputs("too few iterations\n", stderr), 2;
    if (!find_device(argc > 2 ? argv[2] : "cpu-skylake-avx512-AMD EPYC") && !find_device(""))
        return fputs("No OpenCL device\n", stderr), 2;
    context = clCreateContext(properties, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    CHECK(clFinish(queue));

    for (iteration = 1; iteration <= iterations; iteration++) {
        data_svm = clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0);
        check(data_svm ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE, "clSVMAlloc");
        CHECK(clEnqueueSVMFree(queue, 1, (void *[]){data_svm}, NULL, NULL, 0, NULL, NULL));
        CHECK(clFinish(queue));
        if (iteration * 10 / iterations > (iteration - 1) * 10 / iterations)
            sample(iteration);
    }

    CHECK(clFinish(queue));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    printf("growth: %.6g bytes an iteration: %s\n", growth, growth > 140 ? "FAULT" : "ok");
    return growth > 140;
}
