/* What the tracer needs to know of a kernel when it is launched. A kernel whose slot another has
 * taken is asked for its name again, and its earlier arguments go unchecked. */
#include "backends/opencl/inject/hooks.h"

#include <string.h>

enum { SLOT_BITS = 8, ARGUMENTS_KEPT = 16 };

static struct slot {
    word kernel;
    uint16_t number, count; /* the number is 0 until the first launch */
    word arguments[ARGUMENTS_KEPT];
} slots[1 << SLOT_BITS];

static struct slot *slot_of(word kernel)
{
    struct slot *slot = &slots[kernel * 0x9E3779B97F4A7C15U >> (64 - SLOT_BITS)];
    if (slot->kernel != kernel)
        *slot = (struct slot){.kernel = kernel};
    return slot;
}

void opencl_kernel_created(word kernel)
{
    *slot_of(kernel) = (struct slot){.kernel = kernel};
}

void opencl_kernel_argument(word kernel, cl_uint index, size_t size, const void *value)
{
    if (index >= ARGUMENTS_KEPT)
        return;
    struct slot *slot = slot_of(kernel);
    slot->arguments[index] = 0;
    if (value && size == sizeof(word))
        memcpy(&slot->arguments[index], value, size);
    if (index >= slot->count)
        slot->count = (uint16_t)(index + 1);
}

uint16_t opencl_kernel_number(enum route route, word kernel, void *caller)
{
    struct slot *slot = slot_of(kernel);
    if (!slot->number) {
        char name[OPENCL_OWN_QUERY_SIZE + 1] = "";
        const word arguments[MOST_PARAMETERS] = {kernel, CL_KERNEL_FUNCTION_NAME, sizeof name - 1,
                                                 (word)name};
        opencl_forward(route, HOOK_clGetKernelInfo, arguments, caller);
        slot->number = tracer_name_kernel(name);
    }
    return slot->number;
}

void opencl_kernel_check_arguments(const struct traced_call *call, word kernel)
{
    const struct slot *slot = slot_of(kernel);
    for (size_t i = 0; i < slot->count; i++)
        tracer_check_use(call, slot->arguments[i]);
}
