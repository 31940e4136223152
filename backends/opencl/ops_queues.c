/* Contexts, queues, events, and the release of anything. */
#include "backends/opencl/enqueue.h"

bool opencl_create_context(struct lane *lane, void **context)
{
    struct opencl_session *session = session_of(lane);
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)session->platform, 0};
    return CL_CREATE(lane, *context, clCreateContext, properties, 1, &session->device, NULL, NULL);
}

static bool run_context(struct lane *lane, const struct step *step)
{
    return opencl_create_context(lane, &lane_object(lane, step, KEY_TARGET)->handle);
}

static bool run_queue(struct lane *lane, const struct step *step)
{
    return CL_CREATE(lane, lane_object(lane, step, KEY_TARGET)->handle, clCreateCommandQueue,
                     context_of(lane, step), session_of(lane)->device, 0);
}

static bool run_mark(struct lane *lane, const struct step *step)
{
    return CL_ENQUEUE(lane, step, clEnqueueMarkerWithWaitList);
}

static bool run_wait(struct lane *lane, const struct step *step)
{
    cl_event event = lane_target(lane, step);
    return CL_CALL(lane, clWaitForEvents, 1, &event);
}

static bool run_flush(struct lane *lane, const struct step *step)
{
    return CL_CALL(lane, clFlush, queue_of(lane, step));
}

static bool run_finish(struct lane *lane, const struct step *step)
{
    return CL_CALL(lane, clFinish, queue_of(lane, step));
}

static bool run_release(struct lane *lane, const struct step *step)
{
    struct object object = *lane_object(lane, step, KEY_TARGET);
    *lane_object(lane, step, KEY_TARGET) = (struct object){0};
    switch (step_symbol(lane->plan, step, KEY_TARGET)->type) {
    case OBJECT_KERNEL:
        return CL_CALL(lane, clReleaseKernel, object.handle) &&
               CL_CALL(lane, clReleaseProgram, object.companion);
    case OBJECT_QUEUE:
        return CL_CALL(lane, clReleaseCommandQueue, object.handle);
    case OBJECT_EVENT:
        return CL_CALL(lane, clReleaseEvent, object.handle);
    case OBJECT_CONTEXT:
        return CL_CALL(lane, clReleaseContext, object.handle);
    default:
        return CL_CALL(lane, clReleaseMemObject, object.handle);
    }
}

const struct backend_op opencl_queues_ops[] = {
    {.name = "context", .run = run_context}, {.name = "queue", .run = run_queue},
    {.name = "mark", .run = run_mark},       {.name = "wait", .run = run_wait},
    {.name = "flush", .run = run_flush},     {.name = "finish", .run = run_finish},
    {.name = "release", .run = run_release}, {0},
};
