/* Describes the device on which the program works. */
#include "backends/opencl/inject/hooks.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* From cl_khr_device_uuid and cl_khr_pci_bus_info, which older headers lack. */
enum { DEVICE_UUID = 0x106A, DEVICE_PCI_BUS_INFO = 0x410F };

struct subject {
    enum route route;
    enum hook hook;
    word handle;
    void *caller;
};

static bool ask(const struct subject *subject, cl_uint what, void *value, size_t size)
{
    const word arguments[MOST_PARAMETERS] = {subject->handle, what, size, (word)value};
    return (cl_int)opencl_forward(subject->route, subject->hook, arguments, subject->caller) ==
           CL_SUCCESS;
}

#define ASK(subject, what, value) ask(&(subject), what, &(value), sizeof(value))

void opencl_describe_device(enum route route, word queue, void *caller)
{
    static word described;
    word answer[OPENCL_OWN_QUERY_SIZE / sizeof(word) + 1] = {0};
    struct subject owner = {route, HOOK_clGetCommandQueueInfo, queue, caller};
    word device = ask(&owner, CL_QUEUE_DEVICE, answer, OPENCL_OWN_QUERY_SIZE) ? answer[0] : 0;
    if (!device || (device == described && !tracer_wants_device()))
        return;
    described = device;
    struct trace_device about = {0};
    struct subject subject = {route, HOOK_clGetDeviceInfo, device, caller};
    struct subject platform = {route, HOOK_clGetPlatformInfo, 0, caller};
    ASK(subject, CL_DEVICE_NAME, about.name);
    ASK(subject, CL_DEVICE_VENDOR, about.vendor);
    ASK(subject, CL_DRIVER_VERSION, about.driver_version);
    ASK(subject, CL_DEVICE_VERSION, about.api_version);
    ASK(subject, CL_DEVICE_GLOBAL_MEM_SIZE, about.memory);
    if (ASK(subject, CL_DEVICE_PLATFORM, platform.handle))
        ASK(platform, CL_PLATFORM_NAME, about.platform);

    cl_device_type type = 0;
    ASK(subject, CL_DEVICE_TYPE, type);
    snprintf(about.type, sizeof about.type, "%s",
             type & CL_DEVICE_TYPE_GPU   ? "gpu"
             : type & CL_DEVICE_TYPE_CPU ? "cpu"
                                         : "accelerator");

    /* Some drivers abort when asked for what they do not have. */
    char extensions[8192] = "";
    ask(&subject, CL_DEVICE_EXTENSIONS, extensions, sizeof extensions - 1);
    unsigned char uuid[16] = {0};
    if (strstr(extensions, "cl_khr_device_uuid") && ASK(subject, DEVICE_UUID, uuid))
        trace_device_set_uuid(&about, uuid);
    cl_uint pci[4] = {0};
    if (strstr(extensions, "cl_khr_pci_bus_info") && ASK(subject, DEVICE_PCI_BUS_INFO, pci))
        snprintf(about.pci, sizeof about.pci, "%04x:%02x:%02x.%x", pci[0], pci[1], pci[2], pci[3]);

    /* An object begins with a pointer to its driver's table. */
    Dl_info info;
    const cl_icd_dispatch *table = *(void **)device; // NOLINT(performance-no-int-to-ptr)
    if (dladdr(table, &info))
        snprintf(about.library, sizeof about.library, "%s", info.dli_fname);
    tracer_set_device(&about);
}
