/* A user's program: each iteration is a write, four launches and a read.
 * Usage: watched_loop ITERATIONS [HABIT...], where the habits are the words tested below. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LAUNCHES = 4, POOL = 300 };

static char **habits;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem counter;
static cl_event *kept_events;
static void *volatile hoard;

static bool has(const char *habit)
{
    for (char **each = habits; *each; each++)
        if (strcmp(*each, habit) == 0)
            return true;
    return false;
}

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "error %d\n", status);
        exit(9);
    }
}

static cl_program build(void)
{
    const char *source = "__kernel void count(__global uint *c) { c[0] += 1; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    return program;
}

static void set_up(void)
{
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    counter = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(cl_uint), NULL, NULL);
    kernel = clCreateKernel(build(), "count", NULL);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), (void *)&counter));
    for (int i = 0; has("pool") && i < POOL; i++)
        clCreateBuffer(context, CL_MEM_READ_WRITE, 1024, NULL, NULL);
    for (cl_uint i = 0; has("upload") && i < 10 * POOL; i++) {
        cl_mem part = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof i, NULL, NULL);
        check(clEnqueueWriteBuffer(queue, part, CL_TRUE, 0, sizeof i, &i, 0, NULL, NULL));
    }
    for (int i = 0; has("tables") && i < 5 * POOL; i++) {
        clCreateBuffer(context, CL_MEM_READ_WRITE, 1024, NULL, NULL);
        check(clEnqueueTask(queue, kernel, 0, NULL, NULL) || clFinish(queue));
    }
}

static void *keep_memory(void *unused)
{
    hoard = malloc(200); /* the hoard */
    return unused;
}

static cl_uint iterate(cl_uint number)
{
    const size_t one = 1;
    cl_event sent;
    cl_uint result;
    check(clEnqueueWriteBuffer(queue, counter, 0, 0, 4, &number, 0, NULL, &sent)); /* the write */
    for (int i = 0; i < LAUNCHES; i++)
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, 4, &result, 0, NULL, NULL));
    if (kept_events)
        kept_events[number - 1] = sent;
    else if (!has("forget"))
        check(clReleaseEvent(sent));
    if (has("hoard"))
        keep_memory(NULL);
    pthread_t thread;
    if (has("hoard-in-thread") && pthread_create(&thread, NULL, keep_memory, NULL) == 0)
        pthread_join(thread, NULL);
    if (has("extras") && number % 37 == 0)
        check(clFinish(queue));
    if (has("log") && number % 10 == 0) {
        check(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
        check(clEnqueueReadBuffer(queue, counter, CL_FALSE, 0, 4, &result, 0, NULL, NULL));
        check(clFinish(queue));
    }
    static char *results;
    if (has("results"))
        hoard = memset((results = results ? results : malloc(16 << 20)) + (size_t)number * 1024, 1,
                       1024);
    if (has("strings"))
        hoard = strdup("a name that is never freed"); /* the string */
    if (has("pages"))
        *(char *)mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    if (has("late") && number > 9200)
        check(clRetainMemObject(counter));
    if (has("rare") && number % 5000 == 1)
        check(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    if (has("buffers"))
        clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    if (has("retain")) {
        check(clRetainMemObject(counter)); /* the retain */
        check(clRetainMemObject(counter));
        check(clReleaseMemObject(counter));
    }
    if (has("sizes")) {
        const size_t size = 1 + number / 500;
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL));
        check(clFinish(queue));
    }
    if (has("builds") && number % 500 == 0)
        check(clReleaseProgram(build()));
    if (has("abort") && number == 500)
        abort();
    if (has("idle") && number == 500)
        sleep(3);
    return result;
}

/* If "gated", nothing runs before the end. */
static void launch_without_waiting(unsigned long iterations)
{
    const size_t one = 1;
    cl_event gate = has("gated") ? clCreateUserEvent(context, NULL) : NULL, kept;
    if (gate)
        check(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    for (unsigned long i = 1; i <= iterations; i++) {
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL,
                                     has("forget") ? &kept : NULL));
        if (!gate && i % 100 == 0)
            check(clFinish(queue));
    }
    if (gate)
        check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(clFinish(queue));
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    habits = argv + 2;
    set_up();
    unsigned long sum = 0, iterations = strtoul(argv[1], NULL, 10);
    if (has("launches")) {
        launch_without_waiting(iterations);
        return 0;
    }
    if (has("release-at-end"))
        kept_events = calloc(iterations, sizeof(cl_event));
    for (unsigned long i = 1; i <= iterations; i++) {
        sum += iterate((cl_uint)i);
        /* So that soak reads /proc often enough, however fast the driver is. */
        if (i % (iterations / 100 + 1) == 0)
            usleep(2000);
    }
    for (unsigned long i = 0; kept_events && i < iterations; i++)
        check(clReleaseEvent(kept_events[i]));
    for (unsigned long i = 0; has("reads-after") && i < 5 * iterations; i++)
        check(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, 4, &(cl_uint){0}, 0, NULL, NULL));
    for (unsigned long i = 0; has("second-phase") && i < 8 * iterations; i++) {
        cl_event marker;
        check(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
        check(clWaitForEvents(1, &marker));
    }
    if (has("pause") && puts("pausing") && fflush(stdout) == 0)
        pause();
    printf("%lu\n", sum);
    return 0;
}
