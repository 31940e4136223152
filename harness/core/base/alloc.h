/* Allocation that ends the program when memory runs out, and growing arrays. */
#pragma once

#include "core/base/error.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NEVER_NULL __attribute__((returns_nonnull))

void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *memory, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *xvasprintf(const char *format, va_list arguments) NEVER_NULL;

/* A stream into *text, which is complete after fclose and is then the caller's to free. */
FILE *xmemstream(char **text, size_t *size) NEVER_NULL;

/* Makes room for element `count`, zeroed. The capacity is implied: the next power of two. */
void *array_grow(void *items, size_t count, size_t size) NEVER_NULL;

/* Appends a zeroed element to the array `items` of `count` elements, and gives its address. */
#define ARRAY_APPEND(items, count)                                                                 \
    ((items) = array_grow((items), (count), sizeof *(items)), &(items)[(count)++])
