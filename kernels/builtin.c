#include "kernels/builtin.h"

#include <stdio.h>
#include <strings.h>

const struct embedded_file *builtin_find(const char *stem, const char *extension)
{
    size_t length = strlen(stem);
    for (const struct embedded_file *file = builtin_files; file->name; file++)
        if (!strncasecmp(file->name, stem, length) && !strcasecmp(file->name + length, extension))
            return file;
    return NULL;
}

bool builtin_stem(const struct embedded_file *file, const char *extension, char *stem, size_t size)
{
    const char *dot = strrchr(file->name, '.');
    if (!dot || strcmp(dot, extension) != 0)
        return false;
    snprintf(stem, size, "%.*s", (int)(dot - file->name), file->name);
    return true;
}
