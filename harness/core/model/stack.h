/* Places in code: frames, the sites that allocate what leaks, and the threads of a hung process. */
#pragma once

#include "core/model/model.h"

/* Code that belongs to no library has its address as `offset`. */
#define FRAME_MEMBERS(M)                                                                           \
    M(TEXT, library, .always = true)                                                               \
    M(TEXT, build_id, .always = true)                                                              \
    M(NUMBER, offset)                                                                              \
    M(TEXT, function)                                                                              \
    M(TEXT, file)                                                                                  \
    M(NUMBER, line)                                                                                \
    M(FLAG, inlined)
DECLARE_MODEL(frame, FRAME_MEMBERS);

#define SCRIPT_LINE_MEMBERS(M) M(TEXT, file) M(NUMBER, line)
DECLARE_MODEL(script_line, SCRIPT_LINE_MEMBERS);

#define BLOCK_SIZE_MEMBERS(M) M(NUMBER, size) M(NUMBER, blocks)
DECLARE_MODEL(block_size, BLOCK_SIZE_MEMBERS);

/* As the `call` of heap blocks that were allocated outside any API call. */
#define SITE_OF_PROGRAM "the program itself"
#define SITE_OF_DRIVER_THREAD "a driver thread"

/* Heap blocks have `bytes`, `blocks` and `sizes`. API objects have `type`, `live` and the rest. */
#define LEAK_SITE_MEMBERS(M)                                                                       \
    M(TEXT, call)                                                                                  \
    M(NUMBER, bytes)                                                                               \
    M(NUMBER, blocks)                                                                              \
    M(LIST, sizes, block_size)                                                                     \
    M(TEXT, type)                                                                                  \
    M(NUMBER, live)                                                                                \
    M(NUMBER, per_iteration)                                                                       \
    M(NUMBER, bytes_each)                                                                          \
    M(TEXT, location)                                                                              \
    M(STRUCT, script, script_line)                                                                 \
    M(LIST, stack, frame, .always = true)
DECLARE_MODEL(leak_site, LEAK_SITE_MEMBERS);

#define THREAD_STATE_MEMBERS(M)                                                                    \
    M(NUMBER, tid)                                                                                 \
    M(TEXT, name)                                                                                  \
    M(TEXT, state)                                                                                 \
    M(TEXT, waits_in)                                                                              \
    M(TEXTS, kernel_stack)                                                                         \
    M(NUMBER, same_backtrace_as)                                                                   \
    M(LIST, backtrace, frame)
DECLARE_MODEL(thread_state, THREAD_STATE_MEMBERS);

/* A frame without a library below this address is a jump through a bad pointer, and no code. */
enum { LOWEST_CODE_ADDRESS = 1 << 16 };

/* Whether the frame is in code that a CPU driver compiled from this kernel. */
bool frame_is_of_kernel(const struct frame *frame, const char *kernel);
bool frame_is_of_allocator(const struct frame *frame);
/* Whether it is in a language's runtime or a system's header, which work for their caller. */
bool frame_only_passes_on(const struct frame *frame);
bool stack_has_library(const struct frame_list *stack, const char *path);
