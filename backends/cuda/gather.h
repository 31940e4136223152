/* In a graph, a copy to the host holds up the next launch far longer than one within the device.
 * So while --graph records, each small read goes to a slot of its own on the device, and one copy
 * brings many slots to the host. */
#pragma once

#include "backends/cuda/op.h"

/* Before the capture begins, and just before it ends. */
bool cuda_begin_gathering(struct lane *lane);
bool cuda_end_gathering(struct lane *lane);
bool cuda_gathers(const struct lane *lane, const struct step *step);
bool cuda_gather(struct lane *lane, const struct step *step, CUstream stream);

void cuda_emit_begin_gathering(struct emitter *emitter);
void cuda_emit_end_gathering(struct emitter *emitter);
void cuda_emit_release_slots(struct emitter *emitter);
bool cuda_emit_gathers(struct emitter *emitter, const struct step *step);
void cuda_emit_gather(struct emitter *emitter, const struct step *step);
