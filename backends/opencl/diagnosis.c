#include "backends/diagnosis.h"

#include <stddef.h>

static const struct kernel_cache caches[] = {
    {"Portable Computing Language", "POCL_CACHE_DIR", NULL, "pocl/kcache", "POCL_KERNEL_CACHE",
     "|0|", NULL},
    NVIDIA_KERNEL_CACHE("NVIDIA"),
    {"rusticl", "MESA_SHADER_CACHE_DIR", NULL, "mesa_shader_cache", "MESA_SHADER_CACHE_DISABLE",
     "|1|true|yes|", NULL},
    {0},
};

const struct backend_diagnosis opencl_diagnosis = {.caches = caches};
