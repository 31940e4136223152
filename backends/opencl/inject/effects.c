/* What each call means to the tracer. */
#include "backends/opencl/inject/hooks.h"

#include <stdio.h>

// NOLINTBEGIN(performance-no-int-to-ptr): arguments arrive as words

enum action {
    ASKS,
    SETS,
    RETAINS,
    RELEASES,
    FREES, /* the minor ones */
    WORKS,
    WAITS,
    CREATES,
    CREATES_MANY,
    ALLOCATES,
    ENQUEUES,
    MAPS,
    UNMAPS,
    FREES_MANY, /* the commands */
};

enum type { CONTEXT, QUEUE, MEMORY, SAMPLER, PROGRAM, KERNEL, EVENT, DEVICE, SVM, MAPPING };

static const char *const types[] = {
    "cl_context", "cl_command_queue", "cl_mem",       "cl_sampler",     "cl_program",
    "cl_kernel",  "cl_event",         "cl_device_id", "SVM allocation", "mapped region",
};

static const struct traced_api opencl = {
    "opencl", (const char *const[]){"libOpenCL", "libsoak-capture", NULL}};

#define X(name, arity, action, operand) {#name, arity, action, operand},
static const struct row {
    const char *name;
    uint8_t arity, action, operand;
} rows[] = {TRACED_CALLS(X)};
#undef X

static void report_failure(const struct traced_call *call, cl_int status)
{
#define NAMED(error) [-(error)] = #error
    static const char *const names[] = {
        NAMED(CL_DEVICE_NOT_AVAILABLE),
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        NAMED(CL_OUT_OF_RESOURCES),
        NAMED(CL_OUT_OF_HOST_MEMORY),
        NAMED(CL_BUILD_PROGRAM_FAILURE),
        NAMED(CL_MAP_FAILURE),
        NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
        NAMED(CL_INVALID_VALUE),
        NAMED(CL_INVALID_CONTEXT),
        NAMED(CL_INVALID_COMMAND_QUEUE),
        NAMED(CL_INVALID_MEM_OBJECT),
        NAMED(CL_INVALID_KERNEL_ARGS),
        NAMED(CL_INVALID_WORK_GROUP_SIZE),
        NAMED(CL_INVALID_EVENT),
        NAMED(CL_INVALID_OPERATION),
        NAMED(CL_INVALID_BUFFER_SIZE),
    };
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "OpenCL error %d", status);
    size_t index = (size_t) - (int64_t)status;
    tracer_fail(call,
                index < sizeof names / sizeof *names && names[index] ? names[index] : unnamed);
}

static unsigned flags_of(const struct row *row, const word *arguments)
{
    if (row->action <= FREES)
        return CALL_MINOR;
    bool blocks = row->action >= ENQUEUES && row->operand && (cl_bool)arguments[row->operand];
    return blocks || row->action == WAITS ? CALL_BLOCKS : 0;
}

static void note_releases(const struct row *row, const word *arguments)
{
    if (row->action == RELEASES || row->action == FREES)
        tracer_released(types[row->operand], arguments[row->action == FREES]);
    else if (row->action == UNMAPS)
        tracer_released(types[MAPPING], arguments[2]);
    else if (row->action == FREES_MANY && arguments[2])
        for (cl_uint i = 0; i < (cl_uint)arguments[1]; i++)
            tracer_released(types[SVM], ((const word *)arguments[2])[i]);
}

static void note_references(const struct traced_call *call, const struct row *row,
                            const word *arguments, word result)
{
    const word *last = &arguments[row->arity - 1];
    if (row->action == CREATES || row->action == ALLOCATES) {
        tracer_created(call, types[row->operand], result);
    } else if (row->action == CREATES_MANY && last[-1]) {
        for (cl_uint i = 0; i < (cl_uint)last[-2] && i < *(const cl_uint *)*last; i++)
            tracer_created(call, types[row->operand], ((const word *)last[-1])[i]);
    } else if (row->action == RETAINS) {
        /* Retaining a root device does nothing. */
        if (row->operand != DEVICE || tracer_knows(types[DEVICE], arguments[0]))
            tracer_retained(call, types[row->operand], arguments[0]);
    } else if (row->action >= ENQUEUES) {
        const word *event = (const word *)last[row->action == MAPS ? -1 : 0];
        if (event)
            tracer_created(call, types[EVENT], *event);
        if (row->action == MAPS)
            tracer_retained(call, types[MAPPING], result);
    }
}

word opencl_trace(enum route route, enum hook hook, word *arguments, void *caller)
{
    static _Atomic uint16_t numbers[HOOK_COUNT];
    if (!tracer_attach(&opencl))
        return opencl_forward(route, hook, arguments, caller);
    const struct row *row = &rows[hook];
    if (!FLIGHT_LOAD(numbers[hook]))
        numbers[hook] = tracer_name_call(row->name);

    /* The status, or the count of new objects, is needed even if the program does not ask. */
    cl_int spare = 0;
    word *last = &arguments[row->arity - 1];
    bool returns_handle = row->action == CREATES || row->action == MAPS;
    if (!*last && (returns_handle || (row->action == CREATES_MANY && last[-1])))
        *last = (word)&spare;

    struct traced_call call = {
        .api = &opencl, .call = FLIGHT_LOAD(numbers[hook]), .caller = caller};
    tracer_enter(&call, flags_of(row, arguments), 0);
    note_releases(row, arguments);
    word result = opencl_forward(route, hook, arguments, caller);

    cl_int status = (cl_int)result;
    if (returns_handle)
        status = result ? CL_SUCCESS : *(const cl_int *)*last;
    if (status == CL_SUCCESS || row->action == ALLOCATES || row->action == FREES)
        note_references(&call, row, arguments, result);
    else if (row->action != ASKS)
        report_failure(&call, status);
    if (row->action == CREATES && row->operand == QUEUE && result && tracer_wants_device())
        opencl_describe_device(route, arguments[1], caller);
    tracer_leave(&call);
    return result;
}

// NOLINTEND(performance-no-int-to-ptr)
