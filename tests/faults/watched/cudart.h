/* The little of CUDA's runtime that the stand-in has, and the numbers of its and the driver's
 * calls. */
#pragma once

#include "backends/cuda/declarations.h"

#include <stddef.h>

/* X(name, symbol) */
#define STAND_IN_CALLS(X)                                                                          \
    X(MALLOC, "cudaMalloc_v3020")                                                                  \
    X(FREE, "cudaFree_v3020")                                                                      \
    X(LAUNCH, "cudaLaunchKernel_ptsz_v7000")                                                       \
    X(ATTRIBUTES, "cudaFuncGetAttributes_v3020")                                                   \
    X(MEMCPY, "cudaMemcpy_v3020")

#define X(name, symbol) STAND_IN_##name,
enum { STAND_IN_NONE, STAND_IN_CALLS(X) STAND_IN_END };
#undef X
#define X(call, suffix, version, parameters) DRIVER_##call,
enum { DRIVER_NONE, CUDA_CALLS(X) DRIVER_END };
#undef X

int cudaMalloc(void **memory, size_t size);
int cudaFree(void *memory);
int cudaLaunchKernel(const char *kernel);
int cudaMemcpy(void *to, const void *from, size_t size, int direction);
/* With `asks_driver` it calls cuCtxSynchronize, in which a fault can be planted. */
int cudaFuncGetAttributes(int asks_driver);

int stand_in_launch_by_driver(const char *kernel);
/* Every later call fails, as after a kernel's bad access. */
void stand_in_fault(void);
/* The runtime fails every later launch without calling the driver. */
void stand_in_refuse_launches(void);
