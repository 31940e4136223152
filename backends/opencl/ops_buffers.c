/* Buffers, and transfers to, from and between them. */
#include "backends/opencl/enqueue.h"

#include <stdlib.h>

static bool run_buffer(struct lane *lane, const struct step *step)
{
    /* Zeroed by its creation: a write or a fill would be a command that the workload lacks. */
    void *zeros = NULL;
    if (step_given(step, KEY_ZEROED) && !(zeros = calloc(1, step->bytes)))
        return lane_fail(lane, "ENOMEM", "The host has no memory for the buffer's zeros.");
    bool created = CL_CREATE(
        lane, lane_object(lane, step, KEY_TARGET)->handle, clCreateBuffer, context_of(lane, step),
        CL_MEM_READ_WRITE | (zeros ? CL_MEM_COPY_HOST_PTR : 0), step->bytes, zeros);
    free(zeros);
    return created;
}

static bool run_write(struct lane *lane, const struct step *step)
{
    return CL_ENQUEUE(lane, step, clEnqueueWriteBuffer, lane_target(lane, step), lane->blocking,
                      step_number(step, KEY_OFFSET), step->bytes, lane->staging);
}

static bool run_read(struct lane *lane, const struct step *step)
{
    return CL_ENQUEUE(lane, step, clEnqueueReadBuffer, lane_target(lane, step), lane->blocking,
                      step_number(step, KEY_OFFSET), step->bytes, lane->staging);
}

static bool run_copy(struct lane *lane, const struct step *step)
{
    return CL_ENQUEUE(lane, step, clEnqueueCopyBuffer, lane_target(lane, step),
                      lane_object(lane, step, KEY_TO)->handle, step_number(step, KEY_OFFSET), 0,
                      step->bytes);
}

static bool run_fill(struct lane *lane, const struct step *step)
{
    cl_uint word = (cl_uint)value_at(step->operand[KEY_VALUE]->value, lane->iteration);
    return CL_ENQUEUE(lane, step, clEnqueueFillBuffer, lane_target(lane, step), &word, sizeof word,
                      step_number(step, KEY_OFFSET), step->bytes);
}

const struct backend_op opencl_buffers_ops[] = {
    {.name = "buffer", .run = run_buffer}, {.name = "write", .run = run_write},
    {.name = "read", .run = run_read},     {.name = "copy", .run = run_copy},
    {.name = "fill", .run = run_fill},     {0},
};
