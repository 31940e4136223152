/* Launches, and the commands that order others. */
#include "backends/opencl/capture/layer.h"

static cl_int on_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
                                        cl_uint dimensions, const size_t *offset,
                                        const size_t *global, const size_t *local, EVENT_PARAMETERS)
{
    static const char name[] = "clEnqueueNDRangeKernel";
    if (recorder_skips(&(struct call){.name = name, .target = kernel, .flags = LOG_LAUNCHES}))
        return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                           EVENTS);
    cl_int status =
        next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, EVENTS);
    struct call call = {.name = name, COMMAND("launch"), .target = kernel, .flags = LOG_LAUNCHES};
    for (cl_uint i = 0; status == CL_SUCCESS && global && i < dimensions && i < 3; i++) {
        call.extent[i] = global[i];
        call.extent[3 + i] = local ? local[i] : 0;
        if (offset && offset[i])
            call.loss = "its global offset is left out";
    }
    return noted(status, &call);
}

static cl_int on_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS)
{
    return PASS(clEnqueueTask, (queue, kernel, EVENTS), COMMAND("launch"), .kind = "task",
                .target = kernel, .flags = LOG_LAUNCHES, .extent[0] = 1);
}

static cl_int on_clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK *function)(void *),
                                       void *block, size_t size, cl_uint count,
                                       const cl_mem *buffers, const void **places, EVENT_PARAMETERS)
{
    bool has_buffer = count && buffers;
    return PASS(clEnqueueNativeKernel,
                (queue, function, block, size, count, buffers, places, EVENTS),
                COMMAND(has_buffer ? "native" : NULL), .target = has_buffer ? buffers[0] : NULL,
                .loss = "the program's own function cannot be captured");
}

static cl_int on_clEnqueueMarkerWithWaitList(cl_command_queue queue, EVENT_PARAMETERS)
{
    return PASS(clEnqueueMarkerWithWaitList, (queue, EVENTS), COMMAND("mark"));
}

static cl_int on_clEnqueueBarrierWithWaitList(cl_command_queue queue, EVENT_PARAMETERS)
{
    return PASS(clEnqueueBarrierWithWaitList, (queue, EVENTS), COMMAND("barrier"));
}

static cl_int on_clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    return PASS(clEnqueueMarker, (queue, event), .op = "mark", .kind = "legacy", .home = queue,
                .event = event);
}

static cl_int on_clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count,
                                        const cl_event *events)
{
    return PASS(clEnqueueWaitForEvents, (queue, count, events), .op = "barrier", .kind = "legacy",
                .home = queue, .waits = events, .wait_count = count);
}

static cl_int on_clWaitForEvents(cl_uint count, const cl_event *events)
{
    return PASS(clWaitForEvents, (count, events), .op = "wait", .waits = events,
                .wait_count = count,
                .loss = count > 1 ? "the workload waits for one event a call" : NULL);
}

#define ON_QUEUE_ALONE(function, operation, choice)                                                \
    static cl_int on_##function(cl_command_queue queue)                                            \
    {                                                                                              \
        return PASS(function, (queue), .op = (operation), .kind = (choice), .home = queue);        \
    }

ON_QUEUE_ALONE(clFlush, "flush", NULL)
ON_QUEUE_ALONE(clFinish, "finish", NULL)
ON_QUEUE_ALONE(clEnqueueBarrier, "barrier", "legacy")

#define SHARES(function)                                                                           \
    static cl_int on_##function(cl_command_queue queue, cl_uint count, const cl_mem *objects,      \
                                EVENT_PARAMETERS)                                                  \
    {                                                                                              \
        return PASS(function, (queue, count, objects, EVENTS), COMMAND(NULL));                     \
    }

SHARES(clEnqueueAcquireGLObjects)
SHARES(clEnqueueReleaseGLObjects)
SHARES(clEnqueueAcquireEGLObjectsKHR)
SHARES(clEnqueueReleaseEGLObjectsKHR)

void install_commands(cl_icd_dispatch *own)
{
    INSTALL(clEnqueueNDRangeKernel);
    INSTALL(clEnqueueTask);
    INSTALL(clEnqueueNativeKernel);
    INSTALL(clEnqueueMarkerWithWaitList);
    INSTALL(clEnqueueBarrierWithWaitList);
    INSTALL(clEnqueueMarker);
    INSTALL(clEnqueueWaitForEvents);
    INSTALL(clWaitForEvents);
    INSTALL(clFlush);
    INSTALL(clFinish);
    INSTALL(clEnqueueBarrier);
    INSTALL(clEnqueueAcquireGLObjects);
    INSTALL(clEnqueueReleaseGLObjects);
    INSTALL(clEnqueueAcquireEGLObjectsKHR);
    INSTALL(clEnqueueReleaseEGLObjectsKHR);
}
