#include "inject/heap/heap.h"

#include "inject/heap/site_blocks.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if HEAP_IS_SANITIZED

/* A sanitizer brings its own allocator, and counts for us. */
size_t __sanitizer_get_current_allocated_bytes(void);

double heap_live_bytes(void)
{
    return (double)__sanitizer_get_current_allocated_bytes();
}

struct libc_heap heap_of_libc(void)
{
    return (struct libc_heap){NAN, NAN};
}

#else

/* The first threads each own a counter and need no atomic addition. Later ones share the last. */
enum { COUNTERS = 1024 };

struct counter {
    _Alignas(64) _Atomic int64_t bytes;
};

static struct counter counters[COUNTERS];
static _Atomic uint64_t threads_seen;
static _Atomic int64_t apart_bytes;

static _Thread_local struct {
    struct counter *counter;
    struct counter *quick; /* the same, if it is not shared and blocks have glibc's headers */
} thread __attribute__((tls_model("initial-exec")));

/* The next allocator in line, which may be a preloaded one. What every call needs comes first, in
 * one cache line. */
static struct {
    _Alignas(64) void *(*malloc)(size_t);
    void (*free)(void *);
    _Atomic uintptr_t apart_begin, apart_size;
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    size_t (*usable_size)(void *);
    bool is_glibc;
} next;

/* glibc keeps a chunk's size, and in its low bits whether it is mapped, just before the block.
 * malloc_usable_size also visits the following chunk, which costs a fast loop 1% in cache misses.
 */
static inline size_t size_in_header(const void *block)
{
    enum { IS_MAPPED = 2, FLAGS = 7 };
    size_t header;
    memcpy(&header, (const void *)((uintptr_t)block - sizeof header), sizeof header);
    return (header & ~(size_t)FLAGS) - (header & IS_MAPPED ? 2 : 1) * sizeof header;
}

static bool has_glibc_headers(void)
{
    Dl_info allocator;
    Dl_info libc;
    if (!dladdr(next.malloc, &allocator) ||
        !dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc) ||
        allocator.dli_fbase != libc.dli_fbase)
        return false;
    void *probe = next.malloc(100);
    bool agrees = probe && size_in_header(probe) == next.usable_size(probe);
    next.free(probe);
    return agrees;
}

static inline size_t usable_size(void *block)
{
    return next.is_glibc ? size_in_header(block) : next.usable_size(block);
}

/* A watched program may bring a sanitizer, which cannot tell sizes while it is starting. */
extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

static size_t size_unknown(void *block)
{
    (void)block;
    return 0;
}

/* False inside dlsym, which copes when its own allocation fails. */
static __attribute__((noinline)) bool find_allocator(void)
{
    static bool searching;
    if (searching)
        return false;
    searching = true;
    next.malloc = dlsym(RTLD_NEXT, "malloc");
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    next.memalign = dlsym(RTLD_NEXT, "memalign");
    next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    size_t (*tell_size)(void *) =
        __sanitizer_print_stack_trace ? size_unknown : dlsym(RTLD_NEXT, "malloc_usable_size");
    next.usable_size = size_unknown;
    next.free = dlsym(RTLD_NEXT, "free");
    /* tcmalloc allocates when it is first asked for a size, which must not ask again. */
    void *probe = next.malloc(1);
    tell_size(probe);
    next.free(probe);
    next.usable_size = tell_size;
    next.is_glibc = has_glibc_headers();
    return true;
}

static inline bool ready(void)
{
    return __builtin_expect(next.free != NULL, 1) || find_allocator();
}

static inline bool is_apart(const void *caller)
{
    return (uintptr_t)caller - SITE_LOAD(next.apart_begin) < SITE_LOAD(next.apart_size);
}

static inline void add_to_own(struct counter *counter, int64_t change)
{
    atomic_store_explicit(&counter->bytes, SITE_LOAD(counter->bytes) + change,
                          memory_order_relaxed);
}

static void count(int64_t change, const void *caller)
{
    if (is_apart(caller))
        atomic_fetch_add_explicit(&apart_bytes, change, memory_order_relaxed);
    struct counter *shared = &counters[COUNTERS - 1];
    if (!thread.counter) {
        uint64_t index = atomic_fetch_add(&threads_seen, 1);
        thread.counter = index < COUNTERS ? &counters[index] : shared;
    }
    if (thread.counter == shared) {
        atomic_fetch_add_explicit(&shared->bytes, change, memory_order_relaxed);
        return;
    }
    add_to_own(thread.counter, change);
    thread.quick = next.is_glibc ? thread.counter : NULL;
}

/* Counts a block that needs nothing else, as nearly all do. `sign` is 1 or -1. */
static inline bool count_quickly(void *block, int sign, const void *caller, size_t above)
{
    if (__builtin_expect(!block || !thread.quick || is_apart(caller), 0))
        return false;
    size_t size = size_in_header(block);
    if (__builtin_expect(site_is_sampled(block, size, above), 0))
        return false;
    add_to_own(thread.quick, sign * (int64_t)size);
    return true;
}

#define CALLER __builtin_return_address(0)

__attribute__((noinline)) void *heap_count_block(void *block, void *caller)
{
    if (!block || !ready())
        return block;
    size_t size = usable_size(block);
    count((int64_t)size, caller);
    site_allocated(block, size, caller);
    return block;
}

__attribute__((noinline)) void heap_discount_block(void *block, void *caller)
{
    if (!block || !ready())
        return;
    size_t size = usable_size(block);
    count(-(int64_t)size, caller);
    site_freed(block, size);
}

static inline void *counted(void *block, void *caller)
{
    return count_quickly(block, 1, caller, SITE_LOAD(site_tables.follow_above))
               ? block
               : heap_count_block(block, caller);
}

static __attribute__((noinline)) void free_slowly(void *block, void *caller)
{
    heap_discount_block(block, caller);
    if (next.free)
        next.free(block);
}

void heap_free(void *block, void *caller)
{
    if (count_quickly(block, -1, caller, SITE_LOAD(site_tables.look_up_above)))
        next.free(block);
    else if (block)
        free_slowly(block, caller);
}

static void *aligned(size_t alignment, size_t size, void *caller)
{
    return ready() ? counted(next.memalign(alignment, size), caller) : NULL;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved

void *malloc(size_t size)
{
    return ready() ? counted(next.malloc(size), CALLER) : NULL;
}

void *calloc(size_t members, size_t size)
{
    return ready() ? counted(next.calloc(members, size), CALLER) : NULL;
}

__attribute__((flatten)) void free(void *block)
{
    heap_free(block, CALLER);
}

void *realloc(void *block, size_t size)
{
    if (!ready())
        return NULL;
    size_t before = block ? usable_size(block) : 0;
    if (block)
        site_freed(block, before);
    void *moved = next.realloc(block, size);
    if (moved || size == 0)
        count(-(int64_t)before, CALLER);
    return counted(moved, CALLER);
}

void *memalign(size_t alignment, size_t size)
{
    return aligned(alignment, size, CALLER);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return aligned(alignment, size, CALLER);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    int failure = ready() ? next.posix_memalign(block, alignment, size) : ENOMEM;
    if (!failure)
        counted(*block, CALLER);
    return failure;
}

void *valloc(size_t size)
{
    return aligned((size_t)getpagesize(), size, CALLER);
}

void *pvalloc(size_t size)
{
    size_t page = (size_t)getpagesize();
    return size > SIZE_MAX - page ? NULL : aligned(page, (size + page - 1) / page * page, CALLER);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void *heap_allocate(size_t size, size_t alignment, void *caller)
{
    if (alignment)
        return aligned(alignment, size, caller);
    return ready() ? counted(next.malloc(size), caller) : NULL;
}

void heap_count_apart(uintptr_t begin, uintptr_t end)
{
    next.apart_begin = begin;
    next.apart_size = end - begin;
}

double heap_apart_bytes(void)
{
    return (double)apart_bytes;
}

double heap_live_bytes(void)
{
    int64_t total = atomic_load(&counters[COUNTERS - 1].bytes);
    uint64_t used = atomic_load(&threads_seen);
    for (size_t i = 0; i < used && i < COUNTERS - 1; i++)
        total += atomic_load(&counters[i].bytes);
    return (double)total;
}

struct libc_heap heap_of_libc(void)
{
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 info = mallinfo2();
    double bytes = (double)info.uordblks + (double)info.hblkhd, spare = (double)info.fordblks;
#else
    /* These fields wrap at 4 GiB. */
    struct mallinfo info = mallinfo();
    double bytes =
        heap_live_bytes() < 0x1p31 ? (double)(unsigned)info.uordblks + (unsigned)info.hblkhd : 0;
    double spare = (unsigned)info.fordblks;
#endif
    /* Zero means that another allocator has been preloaded. */
    return bytes > 0 ? (struct libc_heap){bytes, bytes + spare} : (struct libc_heap){NAN, NAN};
}

#endif
