/* What a user's program on the driver API needs in place of cuda.h. */
#pragma once

#include "backends/cuda/types.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define X(call, suffix, version, parameters) CUresult call##suffix parameters;
CUDA_CALLS(X)
#undef X

static inline void check(bool has_failed, const char *what)
{
    if (has_failed) {
        fprintf(stderr, "%s failed\n", what);
        exit(1);
    }
}

#define CHECK(call) check(call, #call)
