/* Applications whose loops are to be captured. Usage: captured_loops LOOP ITERATIONS
 * [binary|mapped|filled] */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 64, BYTES = WORDS * sizeof(cl_uint) };

/* The kernel stores far out of bounds unless `key` has the program's contents. */
static const char *source = "kernel void advance(global uint *data, global const uint *key,\n"
                            "                    uint amount, local uint *spare) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    data[i + ((ulong)(key[i] != i * i + 1) << 44)] += amount * STEP;\n"
                            "}\n";

static cl_context context;
static cl_command_queue queue, second_queue;
static cl_kernel kernel;
static cl_mem data;
static cl_uint words[WORDS];
static cl_int status;

static void check(cl_int result)
{
    if (result != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", result);
        exit(1);
    }
}

static cl_program reloaded(cl_program program, cl_device_id device)
{
    size_t size;
    check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    check(clReleaseProgram(program));
    program = clCreateProgramWithBinary(context, 1, &device, &size,
                                        (const unsigned char *[]){binary}, NULL, NULL);
    free(binary);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

static cl_mem make_key(const char *how)
{
    cl_uint squares[WORDS];
    for (cl_uint i = 0; i < WORDS; i++)
        squares[i] = i * i + 1;
    bool is_mapped = strcmp(how, "mapped") == 0;
    cl_mem key =
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, is_mapped ? words : squares, NULL);
    if (is_mapped) {
        void *mapped =
            clEnqueueMapBuffer(queue, key, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
        check(clEnqueueUnmapMemObject(queue, key, memcpy(mapped, squares, BYTES), 0, NULL, NULL));
    }
    return key;
}

static void set_up(const char *how)
{
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    second_queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    /* As bindings do, which leave the context to its queues. */
    check(clReleaseContext(context));
    check(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    check(clRetainContext(context));
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, "-D STEP=3", NULL, NULL));
    if (strcmp(how, "binary") == 0)
        program = reloaded(program, device);
    kernel = clCreateKernel(program, "advance", NULL);
    check(clReleaseProgram(program));
    data = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    cl_mem key = make_key(how);
    if (strcmp(how, "filled") == 0)
        check(clEnqueueFillBuffer(queue, data, &(cl_uint){9}, 4, 0, BYTES, 0, NULL, NULL));
    check(clSetKernelArg(kernel, 0, sizeof data, &data));
    check(clSetKernelArg(kernel, 1, sizeof key, &key));
    check(clSetKernelArg(kernel, 2, sizeof(cl_uint), &(cl_uint){5}));
    check(clSetKernelArg(kernel, 3, 32, NULL));
}

static cl_event write_launch_read(void)
{
    cl_event written;
    check(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, BYTES, words, 0, NULL, &written));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){WORDS}, (size_t[]){8}, 1,
                                 &written, NULL));
    check(clEnqueueReadBuffer(queue, data, CL_TRUE, 16, 4, words, 0, NULL, NULL));
    return written;
}

static void sound(long iteration)
{
    (void)iteration;
    check(clReleaseEvent(write_launch_read()));
}

static void launching(long iteration)
{
    (void)iteration;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){WORDS}, NULL, 0, NULL, NULL));
    check(clFinish(queue));
}

static void forgetful(long iteration)
{
    (void)iteration;
    write_launch_read();
}

/* Objects that live for one iteration, and much that a workload cannot say. */
static void varied(long iteration)
{
    static cl_event previous;
    cl_mem whole = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){0, BYTES}, NULL);
    check(clReleaseMemObject(whole));
    cl_event filled;
    check(clEnqueueFillBuffer(second_queue, part, &(cl_uchar){1}, 1, 0, BYTES, previous ? 1 : 0,
                              previous ? &previous : NULL, &filled));
    check(clFlush(second_queue));
    check(clEnqueueCopyBuffer(queue, part, data, 0, 8, 16, 1, &filled, NULL));
    check(clReleaseMemObject(part));
    check(clSetKernelArg(kernel, 2, sizeof(cl_uint), &(cl_uint){(cl_uint)iteration}));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){WORDS}, (size_t[]){8}, 0, NULL,
                                 NULL));
    void *mapped =
        clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    check(clEnqueueUnmapMemObject(queue, data, mapped, 0, NULL, NULL));
    if (clEnqueueReadBuffer(queue, data, CL_TRUE, BYTES, 4, words, 0, NULL, NULL) == CL_SUCCESS)
        exit(1);
    check(clFinish(queue));
    if (previous)
        check(clReleaseEvent(previous));
    previous = filled;
    if (iteration == 50)
        check(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
}

/* The uploads fill the recorder's ring, and the pause is longer than its first rest can be. */
static void after_uploads(long iteration)
{
    enum { UPLOADS = 10000, PAUSE_SECONDS = 5 };
    sound(iteration);
    for (int i = 0; iteration == 0 && i < UPLOADS; i++)
        check(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    if (iteration == 0)
        sleep(PAUSE_SECONDS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*iterate)(long iteration);
    } loops[] = {{"sound", sound},
                 {"launching", launching},
                 {"forgetful", forgetful},
                 {"varied", varied},
                 {"after-uploads", after_uploads}};
    for (size_t i = 0; argc >= 3 && i < sizeof loops / sizeof *loops; i++) {
        if (strcmp(argv[1], loops[i].name) != 0)
            continue;
        set_up(argc > 3 ? argv[3] : "");
        for (long iteration = 0; iteration < atol(argv[2]); iteration++)
            loops[i].iterate(iteration);
        check(clReleaseKernel(kernel));
        check(clReleaseMemObject(data));
        check(clReleaseCommandQueue(queue));
        return 0;
    }
    return 2;
}
