/* Modules, their kernels, and launches. */
#include "backends/cuda/capture/rules.h"

#include <elf.h>

enum { MAX_SHARED_BYTES = 48 << 10, EXTRA_BUFFER = 1 };

/* Of a fat binary, the cubin that the driver picks comes through cuda_capture_module. */
static size_t size_of_image(const char *image)
{
    if (strncmp(image, ELFMAG, SELFMAG) != 0)
        return *image && strchr("/. \t\r\n", *image) ? strlen(image) : 0;
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    size_t sections = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    size_t segments = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
    return sections > segments ? sections : segments;
}

static void load(struct seen *seen)
{
    seen->code = as_pointer(seen->words[1]);
    seen->code_size = size_of_image(seen->code);
    seen->call.code = (struct pieces){&seen->code, &seen->code_size, seen->code_size > 0};
}

static void unload(struct seen *seen)
{
    layouts_forget_all();
    seen->call.flags |= RECORDER_TAKES_ALONG;
}

static void get_function(struct seen *seen)
{
    struct call *call = &seen->call;
    const void *kernel = call->created;
    retag(call, TAG_KERNEL);
    call->text = as_pointer(seen->words[2]);
    if (!recorder_knows(call->other))
        call->other = NULL;
    if (recorder_knows_as(call->created, call->text, call->other))
        *call = (struct call){.name = call->name, .flags = LOG_ASKS};
    else
        layout_forget(kernel);
}

static bool is_extended(const struct rule *rule)
{
    return rule->roles[0] == '-';
}

const void *launched_kernel(const struct rule *rule, const uintptr_t *words)
{
    return tagged(words[is_extended(rule)], TAG_KERNEL);
}

/* A kernel has other ways to a handle than by its name, and nothing tells when such a handle ends.
 */
static void identify_kernel(struct seen *seen)
{
    struct call *call = &seen->call;
    const void *kernel = call->target;
    retag(call, TAG_KERNEL);
    const char *name = seen->data->symbol_name;
    if (recorder_knows_as(call->target, name, NULL))
        return;
    layout_forget(kernel);
    recorder_adopt(&(struct call){.name = call->name,
                                  .op = "kernel",
                                  .type = OBJECT_KERNEL,
                                  .flags = RECORDER_UNCOUNTED,
                                  .created = call->target,
                                  .home = seen_context(seen),
                                  .text = name});
}

/* A texture's handle is a small number, so no more can be said than that a word may be one. */
static bool may_be_texture(uintptr_t word, bool (*is_object)(const void *handle))
{
    return word >> 32 == 0 &&
           (is_object(tagged(word, TAG_TEXTURE)) || is_object(tagged(word, TAG_SURFACE)));
}

static const char *packed_arguments(void *const *extra)
{
    for (; extra && *extra; extra += 2)
        if ((uintptr_t)*extra == EXTRA_BUFFER)
            return extra[1];
    return NULL;
}

static const char *gather_arguments(struct seen *seen, const void *kernel, void *const *arguments,
                                    void *const *extra)
{
    struct layout *layout = &seen->layout;
    layout_of(kernel, layout);
    int count = layout->count;
    const char *packed = packed_arguments(extra);
    if (count < 0 || (count && !arguments && !packed))
        return "the driver tells a kernel's parameters only from CUDA 12.4 on";
    if (seen->call.size + (uint64_t)layout->shared_bytes > MAX_SHARED_BYTES)
        return "it needs more than 48 KiB of shared memory";
    if (count > LOG_MAX_ARGUMENTS)
        return "it has too many arguments";
    for (int i = 0; i < count; i++)
        seen->values[i] = arguments ? arguments[i] : packed + layout->offsets[i];
    seen->launch = (struct launch){seen->values, layout->sizes, (size_t)count, may_be_texture};
    seen->call.launch = &seen->launch;
    return NULL;
}

static void describe_launch(struct seen *seen, const struct launch_shape *shape,
                            const char *obstacle, void *const *arguments, void *const *extra)
{
    struct call *call = &seen->call;
    const void *kernel = call->target;
    identify_kernel(seen);
    call->home = seen_stream(seen, shape->stream);
    size_t dimensions = shape->grid[2] > 1 || shape->block[2] > 1   ? 3
                        : shape->grid[1] > 1 || shape->block[1] > 1 ? 2
                                                                    : 1;
    for (size_t i = 0; i < dimensions; i++) {
        call->extent[i] = (uint64_t)shape->grid[i] * shape->block[i];
        call->extent[3 + i] = shape->block[i];
    }
    call->size = shape->shared_bytes;
    call->loss = obstacle ? obstacle : gather_arguments(seen, kernel, arguments, extra);
    call->flags |= call->loss ? LOG_OPAQUE : 0;
}

static void launch(struct seen *seen)
{
    const struct launch_parameters *given = (const void *)seen->words;
    describe_launch(seen, &given->shape, NULL, given->arguments, given->extra);
}

static void cooperate(struct seen *seen)
{
    const struct launch_parameters *given = (const void *)seen->words;
    describe_launch(seen, &given->shape, NULL, given->arguments, NULL);
}

static void launch_extended(struct seen *seen)
{
    const struct launch_configuration *given = as_pointer(seen->words[0]);
    describe_launch(seen, &given->shape,
                    given->attribute_count ? "its launch has attributes" : NULL,
                    as_pointer(seen->words[2]), as_pointer(seen->words[3]));
}

#define MODULE_FROM(symbol, kind, refine)                                                          \
    {                                                                                              \
        symbol, "c", "kernel", kind, 0, OBJECT_PROGRAM, refine                                     \
    }

const struct rule kernel_rules[] = {
    MODULE_FROM("cuModuleLoad", NULL, NULL),
    MODULE_FROM("cuModuleLoadData", NULL, load),
    MODULE_FROM("cuModuleLoadDataEx", NULL, load),
    MODULE_FROM("cuModuleLoadFatBinary", NULL, NULL),
    MODULE_FROM("cuLibraryLoadData", "library", load),
    MODULE_FROM("cuLibraryLoadFromFile", "library", NULL),
    RELEASE_OF("cuModuleUnload", "t", unload),
    RELEASE_OF("cuLibraryUnload", "t", unload),
    {"cuModuleGetFunction", "co", "kernel", NULL, 0, OBJECT_KERNEL, get_function},
    {"cuLibraryGetKernel", "co", "kernel", "library", 0, OBJECT_KERNEL, get_function},
    {"cuLaunchKernel", "t", "launch", NULL, LOG_LAUNCHES, 0, launch},
    {"cuLaunchKernelEx", "-t", "launch", NULL, LOG_LAUNCHES, 0, launch_extended},
    {"cuLaunchCooperativeKernel", "t", "cooperate", NULL, LOG_LAUNCHES, 0, cooperate},
    {0},
};
