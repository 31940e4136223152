/* A libcuda.so.1 that passes each call on to the mock, and tells the stand-in for CUPTI of it. A
 * "fat binary" here is the letters FAT before PTX, which is then announced as its cubin. */
#include "backends/cuda/inject/cupti.h"
#include "cudart.h"
#include "injected.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* Every parameter of the driver's is passed as a word. One that a call lacks is never used. */
#define WORDS(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10)
#define PARAMETER(n) uintptr_t a##n
#define ARGUMENT(n) a##n
#define ELEMENT(n) words[n]

// NOLINTBEGIN(performance-no-int-to-ptr)

enum { MAX_KERNELS = 64, MAX_WORDS = 11 };

static struct kernel {
    uintptr_t handle;
    char name[128];
} kernels[MAX_KERNELS];

static struct kernel *kernel_of(uintptr_t handle)
{
    static size_t next;
    for (size_t i = 0; i < MAX_KERNELS; i++)
        if (kernels[i].handle == handle)
            return &kernels[i];
    kernels[next % MAX_KERNELS] = (struct kernel){.handle = handle};
    return &kernels[next++ % MAX_KERNELS];
}

/* CUPTI gives the parameters as a struct, in which narrow ones share a word. */
static void pack(uint32_t id, const uintptr_t *words, uintptr_t *packed)
{
    memcpy(packed, words, MAX_WORDS * sizeof *words);
    if (id == DRIVER_cuStreamCreateWithPriority)
        packed[1] = (uint32_t)words[1] | words[2] << 32;
    if (id != DRIVER_cuLaunchKernel && id != DRIVER_cuLaunchCooperativeKernel)
        return;
    for (size_t i = 0; i < 4; i++)
        packed[1 + i] = (uint32_t)words[1 + 2 * i] | words[2 + 2 * i] << 32;
    memcpy(&packed[5], &words[8], 3 * sizeof *words);
}

static void unpack_fat_binary(uintptr_t *image)
{
    if (strncmp((const char *)*image, "FAT", 3) != 0)
        return;
    const char *code = (const char *)(*image += 3);
    injected_call_back(
        DOMAIN_RESOURCE, MODULE_LOADED,
        &(struct resource_data){.module = &(struct module_data){1, strlen(code), code}});
}

static int pass(uint32_t id, int (*call)(WORDS(PARAMETER)), uintptr_t *words)
{
    static _Thread_local void *contexts[8];
    static _Thread_local size_t depth;
    uintptr_t packed[MAX_WORDS];
    pack(id, words, packed);
    bool launches = id == DRIVER_cuLaunchKernel || id == DRIVER_cuLaunchCooperativeKernel;
    int result = 0;
    struct callback_data data = {
        SITE_ENTER,     "", packed, &result, launches ? kernel_of(words[0])->name : NULL,
        contexts[depth]};
    injected_call_back(DOMAIN_DRIVER, id, &data);
    if (id == DRIVER_cuModuleLoadDataEx || id == DRIVER_cuLibraryLoadData)
        unpack_fat_binary(&words[1]);
    result = call(WORDS(ELEMENT));

    if (!result && (id == DRIVER_cuModuleGetFunction || id == DRIVER_cuLibraryGetKernel))
        snprintf(kernel_of(*(uintptr_t *)words[0])->name, sizeof kernels->name, "%s",
                 (const char *)words[2]);
    if (!result) {
        depth += (id == DRIVER_cuCtxPushCurrent || id == DRIVER_cuCtxCreate) -
                 (id == DRIVER_cuCtxPopCurrent);
        if (id == DRIVER_cuCtxPushCurrent || id == DRIVER_cuCtxSetCurrent ||
            id == DRIVER_cuCtxCreate)
            contexts[depth] = id == DRIVER_cuCtxCreate ? *(void **)words[0] : (void *)words[0];
    }
    data.site = SITE_EXIT;
    injected_call_back(DOMAIN_DRIVER, id, &data);
    return result;
}

static void *in_mock(const char *symbol)
{
    return dlsym(dlopen(MOCK_LIBRARY, RTLD_LAZY), symbol);
}

#define PASS(symbol, id)                                                                           \
    int symbol(WORDS(PARAMETER));                                                                  \
    int symbol(WORDS(PARAMETER))                                                                   \
    {                                                                                              \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = in_mock(#symbol);                                                               \
        return pass(id, next, (uintptr_t[]){WORDS(ARGUMENT)});                                     \
    }

#define X(call, suffix, version, parameters) PASS(call##suffix, DRIVER_##call)
CUDA_CALLS(X)
#undef X
PASS(cuGraphGetNodes, STAND_IN_NONE)
PASS(cuStreamIsCapturing, STAND_IN_NONE)

// NOLINTEND(performance-no-int-to-ptr)
