#include "core/base/error.h"

#include "core/base/escape.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(struct error *error, enum status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->cause, sizeof error->cause, format, arguments);
    va_end(arguments);
    error->status = status;
    error->remedy[0] = '\0';
}

void error_format_remedy(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->remedy, sizeof error->remedy, format, arguments);
    va_end(arguments);
}

void error_format_prefix(struct error *error, const char *format, ...)
{
    char cause[sizeof error->cause];
    memcpy(cause, error->cause, sizeof cause);

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->cause, sizeof error->cause, format, arguments);
    va_end(arguments);
    size_t used = strlen(error->cause);
    snprintf(error->cause + used, sizeof error->cause - used, ": %s", cause);
}

int error_print(const struct error *error)
{
    print_safely(stderr, "soak: %s\n", error->cause);
    if (error->remedy[0])
        print_safely(stderr, "      %s\n", error->remedy);
    return (int)error->status;
}
