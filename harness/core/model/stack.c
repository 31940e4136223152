#include "core/model/stack.h"

DEFINE_MODEL(frame, FRAME_MEMBERS);
DEFINE_MODEL(script_line, SCRIPT_LINE_MEMBERS);
DEFINE_MODEL(block_size, BLOCK_SIZE_MEMBERS);
DEFINE_MODEL(leak_site, LEAK_SITE_MEMBERS);
DEFINE_MODEL(thread_state, THREAD_STATE_MEMBERS);

static bool has_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

static bool is_of_allocating_library(const struct frame *frame)
{
    return has_any(frame->library,
                   KEYS("/libc.so", "/libc-", "/libsoak-", "/libjemalloc", "/libtcmalloc"));
}

bool frame_is_of_allocator(const struct frame *frame)
{
    return is_of_allocating_library(frame) && has_any(frame->function, KEYS("alloc", "free"));
}

bool frame_only_passes_on(const struct frame *frame)
{
    return (strstr(frame->file, "/include/") &&
            has_any(frame->file, KEYS("/usr/", "/c++/", "/CL/", "/targets/"))) ||
           is_of_allocating_library(frame) ||
           has_any(frame->library,
                   KEYS("/libstdc++", "/libc++", "/libgcc_s", "/ld-linux", "/libgfortran")) ||
           strncmp(frame->function, "operator new", strlen("operator new")) == 0;
}

bool stack_has_library(const struct frame_list *stack, const char *path)
{
    FOR_EACH (frame, *stack)
        if (*path && text_is(frame->library, path))
            return true;
    return false;
}

/* PoCL makes KERNEL.so, with a function _pocl_kernel_KERNEL_workgroup. */
bool frame_is_of_kernel(const struct frame *frame, const char *kernel)
{
    const char *file = basename(frame->library);
    size_t length = strlen(kernel);
    return length && strncmp(file, kernel, length) == 0 && text_is(file + length, ".so");
}
