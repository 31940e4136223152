#include "workload/workload.h"

#include "core/base/alloc.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void statement_set(struct statement *statement, enum key key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    free(statement->operands[key]);
    statement->operands[key] = text;
}

void statement_clear(struct statement *statement)
{
    for (size_t key = 0; key < KEY_TOTAL; key++)
        free(statement->operands[key]);
    *statement = (struct statement){0};
}

struct statement statement_copy(const struct statement *statement)
{
    struct statement copy = *statement;
    for (size_t key = 0; key < KEY_TOTAL; key++)
        copy.operands[key] = copy.operands[key] ? xstrdup(copy.operands[key]) : NULL;
    return copy;
}

void workload_free(struct workload *workload)
{
    for (size_t i = 0; i < workload->parameter_count; i++) {
        free(workload->parameters[i].name);
        free(workload->parameters[i].value);
    }
    for (size_t i = 0; i < workload->statement_count; i++)
        statement_clear(&workload->statements[i]);
    for (size_t i = 0; i < workload->loop_count; i++)
        free(workload->loop_names[i]);
    for (size_t i = 0; i < workload->file_count; i++) {
        free(workload->files[i].name);
        free(workload->files[i].bytes);
    }
    free(workload->parameters);
    free(workload->statements);
    free(workload->files);
    free(workload->name);
    free(workload->origin);
    free(workload->about);
    free(workload->tags);
    *workload = (struct workload){0};
}

struct parameter *workload_parameter(const struct workload *workload, const char *name)
{
    for (size_t i = 0; i < workload->parameter_count; i++)
        if (strcasecmp(workload->parameters[i].name, name) == 0)
            return &workload->parameters[i];
    return NULL;
}

const struct workload_file *workload_file(const struct workload *workload, const char *name)
{
    for (size_t i = 0; i < workload->file_count; i++)
        if (strcmp(workload->files[i].name, name) == 0)
            return &workload->files[i];
    return NULL;
}

bool workload_set(struct workload *workload, const char *assignment, struct error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment || !equals[1] || strpbrk(assignment, "\r\n")) {
        error_format(error, STATUS_USAGE, "--set %s is not NAME=VALUE", assignment);
        return error_remedy(error, "Write it like --set size=4M.");
    }
    char *name = xstrndup(assignment, (size_t)(equals - assignment));
    struct parameter *parameter = workload_parameter(workload, name);
    if (parameter) {
        free(parameter->value);
        parameter->value = xstrdup(equals + 1);
        parameter->line = 0;
    } else {
        error_format(error, STATUS_USAGE, "--set: %s has no parameter '%s'", workload->name, name);
        error_format_remedy(error, "It has%s", workload->parameter_count ? ":" : " none.");
        for (size_t i = 0; i < workload->parameter_count; i++) {
            size_t used = strlen(error->remedy);
            snprintf(error->remedy + used, sizeof error->remedy - used, " %s",
                     workload->parameters[i].name);
        }
    }
    free(name);
    return parameter != NULL;
}

char *list_next(char **list)
{
    char *item = strsep(list, ",");
    if (!item)
        return NULL;
    item += strspn(item, " \t");
    for (char *end = item + strlen(item); end > item && strchr(" \t", end[-1]);)
        *--end = '\0';
    return item;
}
