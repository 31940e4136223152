/* A user's program that does more than one loop's worth: loops in turn, pools, and things done
 * once. Usage: watched_stages PLAN, where the plans are the words tested below. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ITERATIONS = 20000, PAGE = 4096, MIB = 1 << 20 };

static const char *plan;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem data, pool[ITERATIONS];
static void *volatile kept, *volatile scratch;

static bool is(const char *name)
{
    return strcmp(plan, name) == 0;
}

static cl_mem make_buffer(size_t size)
{
    return clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void renew_kernel(void)
{
    if (kernel)
        clReleaseKernel(kernel);
    kernel = clCreateKernel(program, "add", NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), (void *)&data);
}

/* A cache whose entries are buffers or events, as chance has it. */
static void turn_over(void)
{
    enum { ENTRIES = 2000 };
    static cl_event events[ENTRIES];
    static bool is_filled;
    for (int n = 0; !is_filled && n < ENTRIES; n += 2) {
        pool[n] = make_buffer(64);
        events[n + 1] = clCreateUserEvent(context, NULL);
    }
    is_filled = true;
    long n = lrand48() % ENTRIES;
    pool[n] ? clReleaseMemObject(pool[n]) : clReleaseEvent(events[n]);
    pool[n] = lrand48() % 2 ? make_buffer(64) : NULL;
    events[n] = pool[n] ? NULL : clCreateUserEvent(context, NULL);
}

static void CL_CALLBACK note_completion(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)status, (void)unused;
    kept = malloc(56); /* the note */
}

static void ask_for_callback(void)
{
    cl_event event;
    clEnqueueMarkerWithWaitList(queue, 0, NULL, &event);
    clSetEventCallback(event, CL_COMPLETE, note_completion, NULL);
    clReleaseEvent(event);
}

static void keep_objects(int i)
{
    if (is("turnover") && i % 50 == 0)
        turn_over();
    for (int n = 0; is("rare-batches") && i % 3000 == 0 && n < 100; n++)
        kept = clCreateUserEvent(context, NULL); /* the rare events */
    for (int n = 0; is("rare-batches") && i == ITERATIONS * 3 / 4 && n < 2; n++)
        make_buffer(PAGE);
    if (is("pool-used-up"))
        clReleaseMemObject(pool[i]);
    for (int n = 0; is("pool-freed") && i == ITERATIONS / 10 && n < ITERATIONS; n++)
        clReleaseMemObject(pool[n]);
    if (is("pool-freed") && i % 20 == 0)
        clRetainMemObject(data); /* the reference */
    if (is("pool-filled") && i < ITERATIONS / 2)
        pool[i] = make_buffer(PAGE);
    for (int n = 0; is("batch") && i == ITERATIONS * 3 / 4 && n < ITERATIONS / 4; n++)
        make_buffer(PAGE);
    if ((is("pool-used-up") || is("pool-filled") || is("batch")) && i % 10 == 0)
        kept = clCreateUserEvent(context, NULL); /* the event */
}

static void *compute(void *unused)
{
    for (int i = 0; i < ITERATIONS; i++) {
        int result;
        if (is("new-kernels"))
            renew_kernel();
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
        clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL);
        keep_objects(i);
        if (is("callback"))
            ask_for_callback();
        if (is("tables") || is("exec"))
            kept = malloc(104); /* the leak */
        if ((is("tables") || is("only-tables")) && i && i % (ITERATIONS / 3 + 1) == 0)
            kept = malloc((size_t)30 * MIB);
        if (is("unjoined") && i % 100 == 0)
            pthread_create(&(pthread_t){0}, NULL, do_nothing, NULL);
        if (is("no-main-thread") && i % 50 == 0)
            dup(STDIN_FILENO);
        /* So that soak reads /proc often enough, however fast the driver is. */
        if (i % (ITERATIONS / 100) == 0)
            usleep(2000);
    }
    if (is("no-main-thread"))
        exit(0);
    return unused;
}

static void leak_in_short_loop(int every)
{
    for (int i = 0; i < ITERATIONS / 16; i++) {
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
        clFinish(queue);
        if (i % every == every - 1)
            kept = malloc((size_t)every * MIB / (is("early-two-sizes") && i / every % 2 ? 48 : 16));
        if (is("early-scratch") && (i == 200 || i == 400))
            scratch = malloc((size_t)(i == 200 ? 900 : 100) * MIB);
        if (is("early-scratch") && i == 500)
            free(scratch);
    }
}

static void upload(int iterations, size_t heap_bytes, size_t buffer_bytes)
{
    for (int i = 0; i < iterations; i++) {
        clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, sizeof i, &i, 0, NULL, NULL);
        kept = buffer_bytes ? (void *)make_buffer(buffer_bytes) : malloc(heap_bytes);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    plan = argv[1];
    const char *source = "kernel void add(global int *d) { d[0]++; }";
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    data = make_buffer(PAGE);
    renew_kernel();

    for (int i = 0; (is("pool-used-up") || is("pool-freed")) && i < ITERATIONS; i++)
        pool[i] = make_buffer(64);
    if (is("long-upload") || is("loading"))
        upload(is("loading") ? 2000 : 5 * ITERATIONS, is("loading") ? 50000 : 1000, 0);
    if (is("early-heap") || is("early-scratch"))
        leak_in_short_loop(1);
    if (is("early-lumps") || is("early-two-sizes"))
        leak_in_short_loop(200);
    if (is("no-main-thread") && pthread_create(&(pthread_t){0}, NULL, compute, NULL) == 0)
        pthread_exit(NULL);
    compute(NULL);
    if (is("late-heap") || is("late-buffers"))
        upload(ITERATIONS / 4, 20000, is("late-buffers") ? MIB / 16 : 0);
    for (int i = 0; is("pool-filled") && i < ITERATIONS / 2; i++)
        clReleaseMemObject(pool[i]);
    if (is("exec"))
        execl(argv[0], argv[0], "nothing", NULL);
    return 0;
}
