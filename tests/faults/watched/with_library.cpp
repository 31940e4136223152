/* A loop beside which the program or its library goes wrong. With -DLIBRARY it is that library.
 * Usage: with_library HABIT..., where the habits are the words tested below. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <set>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

void library_leak();
void library_fault(bool aborts);
static void *volatile kept;

#ifdef LIBRARY
void library_leak()
{
    kept = malloc(300);
}

void library_fault(bool aborts)
{
    if (aborts)
        abort();
    *static_cast<int *>(kept) = 1;
}
#else
enum { ITERATIONS = 20000, FATAL = 3001, PAGE = 4096, RARELY = 40 };

static std::set<std::string> habits;

static void die()
{
    if (habits.count("library-faults") || habits.count("library-aborts"))
        library_fault(habits.count("library-aborts"));
    if (habits.count("bad-copy"))
        memset(kept, 1, habits.size() * FATAL);
    if (habits.count("throws"))
        std::vector<int>().at(1) = 0; /* the bad index */
}

/* The thread dies while this one is inside a call, which waits for an event that nobody sets. */
static void die_in_thread(cl_context context)
{
    cl_event never = clCreateUserEvent(context, nullptr);
    std::thread thread([] {
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        die();
    });
    clWaitForEvents(1, &never);
    thread.join();
}

/* As an arena allocator does. */
static void commit_page()
{
    static char *next = static_cast<char *>(
        mmap(nullptr, size_t{ITERATIONS} * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(next, PAGE, PROT_READ | PROT_WRITE);
    *next = 1;
    next += PAGE;
}

static void keep_more(int iteration)
{
    if (habits.count("heap"))
        kept = malloc(700);
    if (habits.count("library-heap"))
        library_leak();
    if (habits.count("pages") && iteration % 2 == 0)
        kept = mmap(nullptr, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (habits.count("commits") && iteration % 2 == 0)
        commit_page();
    if (habits.count("descriptors") && iteration % RARELY == 0)
        open("/dev/null", O_RDONLY);
    if (habits.count("threads") && iteration % RARELY == 0)
        std::thread(pause).detach();
}

int main(int argc, char **argv)
{
    habits.insert(argv + 1, argv + argc);
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    cl_mem data = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, nullptr, nullptr);
    for (int i = 1; i <= ITERATIONS; i++) {
        int value;
        cl_event event;
        clEnqueueReadBuffer(queue, data, CL_TRUE, 0, 4, &value, 0, nullptr,
                            habits.count("events") ? &event : nullptr);
        if (habits.count("buffers"))
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &value, nullptr);
        if (habits.count("rare-buffers") && i % 500 == 0)
            clCreateBuffer(context, CL_MEM_READ_WRITE, size_t{16} * PAGE, nullptr, nullptr);
        keep_more(i);
        if (i == FATAL && habits.count("bad-argument") && clFinish(nullptr) != CL_SUCCESS)
            return 1;
        if (i == FATAL)
            habits.count("thread") ? die_in_thread(context) : die();
    }
}
#endif
