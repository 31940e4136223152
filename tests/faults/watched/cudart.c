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

static ONE_FRAME void call_back(int site, int domain, uint32_t id, const uintptr_t *parameters)
{
    const int result = 0;
    bool launches = domain == DOMAIN_RUNTIME && id == STAND_IN_LAUNCH;
    const char *kernel = launches ? *(const char *const *)parameters : NULL;
    static char context;
    injected_call_back(domain, id,
                       &(struct callback_data){site, "", parameters, &result, kernel, &context});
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
    } else if (getenv("MOCK_GPU_STATE")) {
        usleep(20); /* or the run would be over before NVML had been read */
    }
    call_back(SITE_EXIT, DOMAIN_RUNTIME, id, parameters);
    return 0;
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
