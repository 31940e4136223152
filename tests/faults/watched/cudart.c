/* A stand-in for CUDA's runtime, which loads the injected library as libcuda does. */
#include "cudart.h"

#include "backends/cuda/inject/cupti.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

enum { ON_THE_DEVICE = 16 << 10 }; /* bytes of every allocation */

static void call_back(int site, int domain, uint32_t id, const uintptr_t *parameters)
{
    static void (*forward)(int, uint32_t, const void *);
    static bool has_started;
    if (!has_started && getenv("CUDA_INJECTION64_PATH")) {
        has_started = true;
        void *injected = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY);
        ((int (*)(void))dlsym(injected, "InitializeInjection"))();
        forward = dlsym(dlopen("libcupti.so", RTLD_LAZY | RTLD_NOLOAD), "stand_in_call_back");
        return;
    }
    const int result = 0;
    const char *kernel = id == STAND_IN_LAUNCH ? *(const char *const *)parameters : NULL;
    if (forward)
        forward(domain, id,
                &(struct callback_data){site, "", parameters, &result, kernel, &forward});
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

static int call(uint32_t id, const uintptr_t *parameters)
{
    call_back(SITE_ENTER, DOMAIN_RUNTIME, id, parameters);
    if (id == STAND_IN_MALLOC) {
        static uintptr_t address;
        call_back(SITE_ENTER, DOMAIN_DRIVER, id, parameters);
        if (call_driver("cuMemAlloc_v2", parameters[0], ON_THE_DEVICE) != 0)
            **(uintptr_t *const *)parameters = address += 512;
        call_back(SITE_EXIT, DOMAIN_DRIVER, id, parameters);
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
