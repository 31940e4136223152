/* The built-in kernels' own sources, compiled as C. */
#include "tests/faults/mock_cuda/mock.h"

static size_t global_id[3];
static const uint64_t *global_size;

#define __kernel static
#define __global
#define get_global_id(dimension) global_id[dimension]
#define get_global_size(dimension) global_size[dimension]
typedef unsigned uint;

#include "kernels/accumulate.cl"
#include "kernels/add.cl"
#include "kernels/churn.cl"
#include "kernels/count.cl"
#include "kernels/empty.cl"
#include "kernels/invert.cl"
#include "kernels/mirror.cl"
#include "kernels/scale.cl"

#define KERNEL(name, sizes)                                                                        \
    {                                                                                              \
#name, sizes, (void (*)(void))(name)                                                       \
    }

static const struct mock_kernel kernels[] = {
    KERNEL(accumulate, "88"), KERNEL(add, "84"),    KERNEL(churn, "84"),  KERNEL(count, "8"),
    KERNEL(empty, ""),        KERNEL(invert, "88"), KERNEL(mirror, "88"), KERNEL(scale, "884"),
};

const struct mock_kernel *mock_find_kernel(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (strncmp(kernels[i].name, name, length) == 0 && !kernels[i].name[length])
            return &kernels[i];
    return NULL;
}

/* Each of them takes a word for each work-item from each of its pointers. */
static bool stays_in_bounds(const struct mock_kernel *kernel, const struct command *command)
{
    for (size_t i = 0; kernel->sizes[i]; i++)
        if (kernel->sizes[i] == '8' && !mock_is_allocated(command->values[i], 4 * command->grid[0]))
            return false;
    return true;
}

void mock_run_kernel(const struct command *command)
{
    const struct mock_kernel *kernel = command->subject;
    if (command->faults || (kernel && !stays_in_bounds(kernel, command))) {
        mock_fault();
        return;
    }
    if (!kernel)
        return;
    /* Pointers and integers are passed alike, and a function ignores those that it lacks. */
    void (*body)(uint64_t, uint64_t, uint64_t) =
        (void (*)(uint64_t, uint64_t, uint64_t))kernel->body;
    global_size = command->grid;
    for (global_id[2] = 0; global_id[2] < global_size[2]; global_id[2]++)
        for (global_id[1] = 0; global_id[1] < global_size[1]; global_id[1]++)
            for (global_id[0] = 0; global_id[0] < global_size[0]; global_id[0]++)
                body(command->values[0], command->values[1], command->values[2]);
}
