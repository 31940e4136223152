#include "backends/diagnosis.h"

#include <stddef.h>

const struct backend_diagnosis cuda_diagnosis = {
    .caches = (const struct kernel_cache[]){NVIDIA_KERNEL_CACHE(""), {0}},
    .checker = (const char *const[]){"compute-sanitizer", "--tool", "memcheck",
                                     "--target-processes", "all", NULL},
};
