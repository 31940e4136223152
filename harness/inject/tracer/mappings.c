/* Counts what each side takes from the system past the heap: the program between its API calls, and
 * the driver within them or on its own threads. The C library's own mappings do not come by here.
 */
#include "inject/tracer/internal.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)

static _Atomic int64_t usage[SIDES][USAGE_KINDS];

/* NULL until the constructor has run. An allocator may map before that, when dlsym must not run. */
static struct {
    void *(*map)(void *, size_t, int, int, int, off_t);
    int (*unmap)(void *, size_t);
    void *(*remap)(void *, size_t, size_t, int, ...);
} next;

static __attribute__((constructor)) void find_next(void)
{
    next.map = dlsym(RTLD_NEXT, "mmap");
    next.unmap = dlsym(RTLD_NEXT, "munmap");
    next.remap = dlsym(RTLD_NEXT, "mremap");
}

static enum side side_of_code(const void *caller, enum side otherwise)
{
    const struct trace *trace = tracer_trace;
    for (size_t i = 0; trace && i < trace->library_count; i++) {
        const struct trace_library *library = &trace->libraries[i];
        if ((uintptr_t)caller - library->begin >= library->end - library->begin)
            continue;
        if (i == 0 || strcmp(library->path, trace->device.library) == 0)
            return i == 0 ? SIDE_PROGRAM : SIDE_DRIVER;
    }
    return otherwise;
}

bool is_driver_code(const void *address)
{
    return side_of_code(address, SIDE_PROGRAM) == SIDE_DRIVER;
}

void usage_add(const void *caller, enum usage what, int64_t amount)
{
    /* The program's callbacks run within the driver, and a driver has calls that we do not know. */
    enum side side = side_of_code(caller, thread_side());
    atomic_fetch_add_explicit(&usage[side][what], amount, memory_order_relaxed);
}

void usage_sample(struct trace_sample *sample)
{
    for (size_t side = 0; side < SIDES; side++)
        for (size_t what = 0; what < USAGE_KINDS; what++)
            sample->usage[side][what] = FLIGHT_LOAD(usage[side][what]);
}

static int64_t in_pages(size_t size)
{
    size_t page = (size_t)getpagesize();
    return (int64_t)((size + page - 1) / page * page);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *mapped = next.map
                       ? next.map(address, size, protection, flags, fd, offset)
                       : (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    /* A fixed mapping mostly replaces a part of another. */
    if (mapped != MAP_FAILED && !(flags & MAP_FIXED)) {
        usage_add(CALLER, USAGE_BYTES, in_pages(size));
        usage_add(CALLER, USAGE_MAPPINGS, 1);
    }
    return mapped;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));

int munmap(void *address, size_t size)
{
    int failure = next.unmap ? next.unmap(address, size) : (int)syscall(SYS_munmap, address, size);
    if (!failure) {
        usage_add(CALLER, USAGE_BYTES, -in_pages(size));
        usage_add(CALLER, USAGE_MAPPINGS, -1);
    }
    return failure;
}

void *mremap(void *address, size_t size, size_t new_size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *place = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    void *moved = next.remap ? next.remap(address, size, new_size, flags, place)
                             : (void *)syscall(SYS_mremap, address, size, new_size, flags, place);
    if (moved != MAP_FAILED)
        usage_add(CALLER, USAGE_BYTES, in_pages(new_size) - in_pages(size));
    return moved;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)
