/* Compiles CUDA C++ with NVRTC, which is opened at run time. */
#pragma once

#include "backends/cuda/op.h"

/* Code that the driver can load, and the name of one function in it. */
struct cuda_image {
    char *bytes;
    size_t size;
    char *entry;
};

/* The caller frees the image's bytes and entry. An error in the source is bad input, and the
 * compiler's log is its detail. */
bool cuda_compile(struct lane *lane, const struct step *step, const struct workload_file *source,
                  struct cuda_image *image);

/* Writes C that compiles the source, and sets the variables `image`, `image_size` and `entry`. */
void cuda_emit_compile(struct emitter *emitter, const struct step *step,
                       const struct workload_file *source);
