#include "core/base/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *or_exit(void *memory)
{
    if (!memory) {
        fputs("soak: out of memory\n", stderr);
        _exit(STATUS_ERROR);
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return or_exit(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return or_exit(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return or_exit(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    return or_exit(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}

FILE *xmemstream(char **text, size_t *size)
{
    return or_exit(open_memstream(text, size));
}

void *array_grow(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    if (full)
        items = xrealloc(items, count ? count * 2 : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}
