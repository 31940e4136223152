/* A stand-in for CUDA's runtime. */
#include "cudart.h"

#include "backends/cuda/inject/cupti.h"
#include "injected.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* The real runtime calls CUPTI straight from the function that the program called. */
#define ONE_FRAME inline __attribute__((always_inline))

enum { ON_THE_DEVICE = 16 << 10 }; /* bytes of every allocation */

static int result, refusal;

static ONE_FRAME void call_back(int site, int domain, uint32_t id, const uintptr_t *parameters)
{
    bool launches = id == (domain == DOMAIN_RUNTIME ? STAND_IN_LAUNCH : DRIVER_cuLaunchKernel);
    const char *kernel = launches ? *(const char *const *)parameters : NULL;
    static char context;
    int status = launches && refusal ? refusal : result;
    injected_call_back(domain, id,
                       &(struct callback_data){site, "", parameters, &status, kernel, &context});
}

/* Where the mock driver is in the library path, the runtime has a context and real memory. */
static int call_driver(const char *name, uintptr_t first, uintptr_t second)
{
    static void *driver;
    if (!driver && getenv("MOCK_GPU_STATE")) {
        void *context = NULL;
        driver = dlopen("libcuda.so.1", RTLD_LAZY);
        call_driver("cuInit", 0, 0);
        call_driver("cuDevicePrimaryCtxRetain", (uintptr_t)&context, 0);
        call_driver("cuCtxSetCurrent", (uintptr_t)context, 0);
    }
    return driver ? ((int (*)(uintptr_t, uintptr_t))dlsym(driver, name))(first, second) : -1;
}

int stand_in_launch_by_driver(const char *kernel)
{
    const struct launch_parameters parameters = {kernel, .shape = {{1, 1, 1}, {1, 1, 1}, 0, 0}};
    call_back(SITE_ENTER, DOMAIN_DRIVER, DRIVER_cuLaunchKernel, (const void *)&parameters);
    call_back(SITE_EXIT, DOMAIN_DRIVER, DRIVER_cuLaunchKernel, (const void *)&parameters);
    return result;
}

void stand_in_fault(void)
{
    enum { ILLEGAL_ADDRESS = 700 };
    result = ILLEGAL_ADDRESS;
}

void stand_in_refuse_launches(void)
{
    enum { INVALID_DEVICE_FUNCTION = 98 };
    refusal = INVALID_DEVICE_FUNCTION;
}

static ONE_FRAME int call(uint32_t id, const uintptr_t *parameters)
{
    call_back(SITE_ENTER, DOMAIN_RUNTIME, id, parameters);
    if (id == STAND_IN_MALLOC) {
        static uintptr_t address;
        call_back(SITE_ENTER, DOMAIN_DRIVER, DRIVER_cuMemAlloc, parameters);
        if (call_driver("cuMemAlloc_v2", parameters[0], ON_THE_DEVICE) != 0)
            **(uintptr_t *const *)parameters = address += 512;
        call_back(SITE_EXIT, DOMAIN_DRIVER, DRIVER_cuMemAlloc, parameters);
    } else if (id == STAND_IN_FREE) {
        call_driver("cuMemFree_v2", parameters[0], 0);
    } else if (id == STAND_IN_LAUNCH && !refusal) {
        stand_in_launch_by_driver(*(const char *const *)parameters);
    } else if (id == STAND_IN_ATTRIBUTES && parameters[0]) {
        call_driver("cuCtxSynchronize", 0, 0);
    }
    if (id >= STAND_IN_LAUNCH && getenv("MOCK_GPU_STATE"))
        usleep(20); /* or the run would be over before NVML had been read */
    call_back(SITE_EXIT, DOMAIN_RUNTIME, id, parameters);
    return result;
}

int cudaMalloc(void **memory, size_t size)
{
    return call(STAND_IN_MALLOC, (uintptr_t[]){(uintptr_t)memory, size});
}

int cudaFree(void *memory)
{
    return call(STAND_IN_FREE, (uintptr_t[]){(uintptr_t)memory});
}

int cudaLaunchKernel(const char *kernel)
{
    return call(STAND_IN_LAUNCH, (uintptr_t[]){(uintptr_t)kernel});
}

int cudaMemcpy(void *to, const void *from, size_t size, int direction)
{
    return call(STAND_IN_MEMCPY,
                (uintptr_t[]){(uintptr_t)to, (uintptr_t)from, size, (uintptr_t)direction});
}

int cudaFuncGetAttributes(int asks_driver)
{
    return call(STAND_IN_ATTRIBUTES, (uintptr_t[]){(uintptr_t)asks_driver});
}
