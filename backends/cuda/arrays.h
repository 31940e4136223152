/* Copies that have a CUDA array at one end or both. */
#pragma once

#include "backends/cuda/op.h"

/* For a `write`, `read` or `copy`. */
bool cuda_moves_array(const struct plan *plan, const struct step *step);
bool cuda_copy_array(struct lane *lane, const struct step *step, CUstream stream);
void cuda_emit_copy_array(struct emitter *emitter, const struct step *step, const char *stream);

/* A buffer's address plus the step's `offset`. */
static inline CUdeviceptr cuda_start(const struct lane *lane, const struct step *step)
{
    return cuda_address(lane, step, KEY_TARGET) + step_number(step, KEY_OFFSET);
}

static inline const char *cuda_emit_start(struct emitter *emitter, const struct step *step)
{
    uint64_t offset = step_number(step, KEY_OFFSET);
    const char *buffer = cuda_emit_target(emitter, step);
    return offset ? emit_format(emitter, "%s + %s", buffer, emit_number(emitter, offset)) : buffer;
}
