/* Building and launching kernels. */
#include "backends/opencl/enqueue.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static void attach_build_log(struct lane *lane, cl_program program)
{
    cl_device_id device = session_of(lane)->device;
    size_t size = 0;
    cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    lane->failure.detail = xcalloc(size + 1, 1);
    cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, lane->failure.detail,
                             NULL);
}

/* Errors that a user's own kernel or arguments cause on any driver. */
static bool blame_input_if(struct lane *lane, const char *const *errors)
{
    for (; *errors; errors++)
        lane->failure.bad_input |= strcmp(lane->failure.error, *errors) == 0;
    return false;
}

static const char *kernel_unsupported(const json_t *device, const struct plan *plan,
                                      const struct step *step)
{
    (void)device;
    struct workload_file source;
    return step_source(plan, step, ".cl", &source) ? NULL : "OpenCL needs a .cl file in from=";
}

static bool run_kernel(struct lane *lane, const struct step *step)
{
    static const char *const input_errors[] = {"CL_BUILD_PROGRAM_FAILURE", "CL_INVALID_KERNEL_NAME",
                                               "CL_INVALID_BUILD_OPTIONS", NULL};
    struct object *kernel = lane_object(lane, step, KEY_TARGET);
    struct workload_file source = {0};
    step_source(lane->plan, step, ".cl", &source);
    if (!CL_CREATE(lane, kernel->companion, clCreateProgramWithSource, context_of(lane, step), 1,
                   (const char **)&source.bytes, NULL))
        return false;
    bool built = CL_CALL(lane, clBuildProgram, kernel->companion, 1, &session_of(lane)->device,
                         step->operand[KEY_OPTIONS]->text, NULL, NULL);
    if (built && CL_CREATE(lane, kernel->handle, clCreateKernel, kernel->companion,
                           step_entry(lane->plan, step)))
        return true;

    if (step_given(step, KEY_FAILS)) {
        (void)CL_CALL(lane, clReleaseProgram, kernel->companion);
        return false;
    }
    if (!built)
        attach_build_log(lane, kernel->companion);
    return (step_given(step, KEY_FROM) || step_given(step, KEY_OPTIONS)) &&
           blame_input_if(lane, input_errors);
}

static bool set_argument(struct lane *lane, cl_kernel kernel, cl_uint index,
                         const struct item *item)
{
    cl_ulong wide = value_at(item->value, lane->iteration);
    cl_uint narrow = (cl_uint)wide;
    const void *value = item->bytes;
    if (item->kind == ITEM_OBJECT)
        value = &lane->objects[item->object].handle;
    else if (item->kind == ITEM_INTEGER)
        value = item->size == sizeof wide ? (void *)&wide : (void *)&narrow;
    return CL_CALL(lane, clSetKernelArg, kernel, index,
                   item->kind == ITEM_OBJECT ? sizeof(cl_mem) : item->size, value);
}

static bool run_launch(struct lane *lane, const struct step *step)
{
    static const char *const input_errors[] = {
        "CL_INVALID_ARG_INDEX",   "CL_INVALID_ARG_SIZE",        "CL_INVALID_ARG_VALUE",
        "CL_INVALID_KERNEL_ARGS", "CL_INVALID_WORK_GROUP_SIZE", NULL};
    cl_kernel kernel = lane_target(lane, step);
    const struct operand *arguments = step->operand[KEY_ARGS];
    for (cl_uint i = 0; i < arguments->count; i++)
        if ((!arguments->items[i].once || lane->iteration == 1) &&
            !set_argument(lane, kernel, i, &arguments->items[i]))
            return blame_input_if(lane, input_errors);

    const struct operand *global = step->operand[KEY_GLOBAL];
    const struct operand *local = step->operand[KEY_LOCAL];
    size_t global_size[3] = {0};
    size_t local_size[3] = {0};
    for (size_t i = 0; i < global->count; i++)
        global_size[i] = (size_t)global->items[i].value.constant;
    for (size_t i = 0; i < local->count; i++)
        local_size[i] = (size_t)local->items[i].value.constant;
    return CL_ENQUEUE(lane, step, clEnqueueNDRangeKernel, kernel, (cl_uint)global->count, NULL,
                      global_size, local->given ? local_size : NULL) ||
           blame_input_if(lane, input_errors);
}

const struct backend_op opencl_kernels_ops[] = {
    {.name = "kernel", .run = run_kernel, .unsupported = kernel_unsupported},
    {.name = "launch", .run = run_launch},
    {0},
};
