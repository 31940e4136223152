/* The ways past malloc and free that jemalloc and tcmalloc have: their own C++ operators, sized
 * frees, and jemalloc's calls with flags. */
#include "inject/heap/heap.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#if !HEAP_IS_SANITIZED && SIZE_MAX == UINT64_MAX

#define CALLER __builtin_return_address(0)

enum { MALLOCX_ALIGNMENT_BITS = 0x3F, MALLOCX_ZERO = 0x40 };

/* Words that an operator does not have are passed on and never read. */
typedef void *any_operator(uintptr_t, uintptr_t, uintptr_t);

struct next_operator {
    any_operator *_Atomic function;
    _Atomic enum { UNKNOWN, FORWARD, REPLACE } way;
};

/* The C++ library's operators call malloc, where they are counted, and one another, of which the
 * program may have replaced some. So only an allocator's own operators are replaced. */
static __attribute__((noinline)) void find_operator(struct next_operator *next, const char *name)
{
    Dl_info its, allocator;
    void *function = dlsym(RTLD_NEXT, name);
    next->function = (any_operator *)function;
    next->way =
        !function || (dladdr(function, &its) && dladdr(dlsym(RTLD_NEXT, "malloc"), &allocator) &&
                      its.dli_fbase == allocator.dli_fbase)
            ? REPLACE
            : FORWARD;
}

static inline bool is_forwarded(struct next_operator *next, const char *name)
{
    if (__builtin_expect(next->way == UNKNOWN, 0))
        find_operator(next, name);
    return next->way == FORWARD;
}

/* Only the real operator can call the program's new-handler, or throw. A C program may have loaded
 * the C++ library in a scope of its own. */
static any_operator *operator_that_throws(const struct next_operator *next, const char *name,
                                          void *caller)
{
    Dl_info info;
    void *scope = !next->function && dladdr(caller, &info)
                      ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                      : NULL;
    any_operator *function = scope ? (any_operator *)dlsym(scope, name) : next->function;
    if (!function)
        abort();
    return function;
}

#define OPERATOR(name)                                                                             \
    void *operator##name(uintptr_t first, uintptr_t second, uintptr_t third) __asm__(#name);       \
    void *operator##name(uintptr_t first, uintptr_t second, uintptr_t third)

#define NEW(name, alignment)                                                                       \
    OPERATOR(name)                                                                                 \
    {                                                                                              \
        static struct next_operator next;                                                          \
        if (is_forwarded(&next, #name))                                                            \
            return next.function(first, second, third);                                            \
        void *block = heap_allocate(first ? first : 1, alignment, CALLER);                         \
        return block ? block : operator_that_throws(&next, #name, CALLER)(first, second, third);   \
    }

#define DELETE(name)                                                                               \
    OPERATOR(name)                                                                                 \
    {                                                                                              \
        static struct next_operator next;                                                          \
        if (is_forwarded(&next, #name))                                                            \
            return next.function(first, second, third);                                            \
        heap_free((void *)first, CALLER);                                                          \
        return NULL;                                                                               \
    }

#define OPERATORS(new, delete)                                                                     \
    NEW(new, 0)                                                                                    \
    NEW(new##RKSt9nothrow_t, 0)                                                                    \
    NEW(new##St11align_val_t, second)                                                              \
    NEW(new##St11align_val_tRKSt9nothrow_t, second)                                                \
    DELETE(delete)                                                                                 \
    DELETE(delete##m)                                                                              \
    DELETE(delete##RKSt9nothrow_t)                                                                 \
    DELETE(delete##St11align_val_t)                                                                \
    DELETE(delete##mSt11align_val_t)                                                               \
    DELETE(delete##St11align_val_tRKSt9nothrow_t)

// NOLINTBEGIN(performance-no-int-to-ptr,readability-identifier-naming)
OPERATORS(_Znwm, _ZdlPv)
OPERATORS(_Znam, _ZdaPv)
// NOLINTEND(performance-no-int-to-ptr,readability-identifier-naming)

/* Their further arguments are only hints. */
#define SIZED_FREE(name)                                                                           \
    void sized_##name(void *block) __asm__(#name);                                                 \
    void sized_##name(void *block)                                                                 \
    {                                                                                              \
        free(block);                                                                               \
    }

SIZED_FREE(free_sized)
SIZED_FREE(free_aligned_sized)
SIZED_FREE(dallocx)
SIZED_FREE(sdallocx)

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);

static void *next_named(void *_Atomic *found, const char *name)
{
    void *next = *found;
    if (!next)
        *found = next = dlsym(RTLD_NEXT, name);
    return next;
}

/* A program that probes for jemalloc finds these two even where it is absent. */
void *mallocx(size_t size, int flags)
{
    static void *_Atomic found;
    __typeof__(mallocx) *next = next_named(&found, "mallocx");
    if (next)
        return heap_count_block(next(size, flags), CALLER);
    int shift = flags & MALLOCX_ALIGNMENT_BITS;
    void *block = heap_allocate(size, shift ? (size_t)1 << shift : 0, CALLER);
    return block && flags & MALLOCX_ZERO ? memset(block, 0, size) : block;
}

void *rallocx(void *block, size_t size, int flags)
{
    static void *_Atomic found;
    __typeof__(rallocx) *next = next_named(&found, "rallocx");
    if (!next)
        return flags ? NULL : realloc(block, size);
    heap_discount_block(block, CALLER);
    void *moved = next(block, size, flags);
    heap_count_block(moved ? moved : block, CALLER);
    return moved;
}

#endif
