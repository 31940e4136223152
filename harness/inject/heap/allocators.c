/* The ways to the heap besides malloc and free: C++'s operators, sized frees, and jemalloc's calls
 * with flags. */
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
    const char *symbol;
    any_operator *_Atomic function;
    _Atomic enum { UNKNOWN, FORWARD, REPLACE } way;
};

#define OPERATORS_OF(new, delete, NEW, DELETE)                                                     \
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
#define OPERATORS(NEW, DELETE)                                                                     \
    OPERATORS_OF(_Znwm, _ZdlPv, NEW, DELETE) OPERATORS_OF(_Znam, _ZdaPv, NEW, DELETE)

static Dl_info library_at(const void *code)
{
    Dl_info info;
    return dladdr(code, &info) ? info : (Dl_info){.dli_fname = ""};
}

static bool is_ours(const char *symbol)
{
    return library_at(dlsym(RTLD_DEFAULT, symbol)).dli_fbase == library_at(is_ours).dli_fbase;
}

/* Then they only call our malloc and free, by way of one another. That costs a busy program 1%. */
static bool are_all_of_libstdcxx(void)
{
#define NAME_OF_NEW(name, alignment) #name,
#define NAME_OF_DELETE(name) #name,
    static const char *const names[] = {OPERATORS(NAME_OF_NEW, NAME_OF_DELETE)};
    static _Atomic enum { UNASKED, NO, YES } answer;
    if (answer == UNASKED) {
        bool are_all = is_ours("malloc") && is_ours("free") && is_ours("aligned_alloc") &&
                       is_ours("posix_memalign") && is_ours("memalign");
        for (size_t i = 0; are_all && i < sizeof names / sizeof *names; i++)
            are_all = is_ours(names[i]) &&
                      strstr(library_at(dlsym(RTLD_NEXT, names[i])).dli_fname, "/libstdc++.so");
        answer = are_all ? YES : NO;
    }
    return answer == YES;
}

/* An allocator's own operators go past malloc, so they are replaced. Others are called, since they
 * in turn may call one that the program has defined. */
static bool is_forwarded(struct next_operator *next)
{
    if (next->way == UNKNOWN) {
        void *function = dlsym(RTLD_NEXT, next->symbol);
        next->function = (any_operator *)function;
        next->way = !function ||
                            library_at(function).dli_fbase ==
                                library_at(dlsym(RTLD_NEXT, "malloc")).dli_fbase ||
                            are_all_of_libstdcxx()
                        ? REPLACE
                        : FORWARD;
    }
    return next->way == FORWARD;
}

/* Only the real operator can call the program's new-handler, or throw. A C program may have loaded
 * the C++ library in a scope of its own. */
static any_operator *operator_that_throws(const struct next_operator *next, void *caller)
{
    Dl_info info;
    void *scope = !next->function && dladdr(caller, &info)
                      ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                      : NULL;
    any_operator *function = scope ? (any_operator *)dlsym(scope, next->symbol) : next->function;
    if (!function)
        abort();
    return function;
}

// NOLINTBEGIN(performance-no-int-to-ptr,readability-identifier-naming)

/* These two are apart to keep the usual way through an operator short. */
static __attribute__((noinline)) void *new_slowly(uintptr_t first, uintptr_t second,
                                                  uintptr_t third, struct next_operator *next,
                                                  size_t alignment, void *caller)
{
    if (is_forwarded(next))
        return next->function(first, second, third);
    void *block = heap_allocate(first ? first : 1, alignment, caller);
    return block ? block : operator_that_throws(next, caller)(first, second, third);
}

static __attribute__((noinline)) void delete_slowly(uintptr_t first, uintptr_t second,
                                                    uintptr_t third, struct next_operator *next,
                                                    void *caller)
{
    if (is_forwarded(next))
        next->function(first, second, third);
    else
        heap_free((void *)first, caller);
}

#define OPERATOR(type, name)                                                                       \
    static struct next_operator next##name = {.symbol = #name};                                    \
    type operator##name(uintptr_t first, uintptr_t second, uintptr_t third) __asm__(#name);        \
    type operator##name(uintptr_t first, uintptr_t second, uintptr_t third)

#define NEW(name, alignment)                                                                       \
    OPERATOR(void *, name)                                                                         \
    {                                                                                              \
        void *block =                                                                              \
            next##name.way == REPLACE && first ? heap_allocate(first, alignment, CALLER) : NULL;   \
        return block ? block : new_slowly(first, second, third, &next##name, alignment, CALLER);   \
    }

#define DELETE(name)                                                                               \
    OPERATOR(void, name)                                                                           \
    {                                                                                              \
        if (next##name.way == REPLACE)                                                             \
            heap_free((void *)first, CALLER);                                                      \
        else                                                                                       \
            delete_slowly(first, second, third, &next##name, CALLER);                              \
    }

OPERATORS(NEW, DELETE)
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
