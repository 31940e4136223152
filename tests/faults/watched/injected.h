/* Loads the injected library at the first call, as libcuda does, and then reports calls to it. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static inline __attribute__((always_inline)) void injected_call_back(int domain, uint32_t id,
                                                                     const void *data)
{
    static void (*forward)(int, uint32_t, const void *);
    static bool has_started;
    if (!has_started && getenv("CUDA_INJECTION64_PATH")) {
        has_started = true;
        void *injected = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY);
        ((int (*)(void))dlsym(injected, "InitializeInjection"))();
        void *cupti = dlopen("libcupti.so", RTLD_LAZY | RTLD_NOLOAD);
        forward = cupti ? dlsym(cupti, "stand_in_call_back") : NULL;
    } else if (forward) {
        forward(domain, id, data);
    }
}
