/* The exact heap of this process. Linking this in wraps malloc and its kin, for drivers too. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The usable size of all live blocks. Exact while no other thread allocates. */
double heap_live_bytes(void);

struct libc_heap {
    double used, size; /* the second with its free space */
};

/* The C library's own figure, which also covers a library that bypasses our wrappers
 * (RTLD_DEEPBIND). It walks the free chunks, which can take milliseconds. NAN if unknown. */
struct libc_heap heap_of_libc(void);

/* Also counts apart what the code in this range allocates, less what it frees. */
void heap_count_apart(uintptr_t begin, uintptr_t end);
double heap_apart_bytes(void);

/* For allocators.c. An alignment of 0 is malloc's own. */
void *heap_allocate(size_t size, size_t alignment, void *caller);
void heap_free(void *block, void *caller);
void *heap_count_block(void *block, void *caller);
void heap_discount_block(void *block, void *caller);

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define HEAP_IS_SANITIZED 1
#else
#define HEAP_IS_SANITIZED 0
#endif
