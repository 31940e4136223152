/* Statements back to text. */
#include "workload/workload.h"

#include "core/base/alloc.h"

#include <string.h>

static bool needs_quotes(const char *value)
{
    size_t length = strlen(value);
    int open = 0;
    for (const char *at = value; *at; at++) {
        open += (*at == '(') - (*at == ')');
        if ((unsigned char)*at >= 0x80)
            return true;
    }
    return !length || open > 0 || strpbrk(value, " \t#\"=") || strchr("+-*/%,:", value[length - 1]);
}

static void print_quoted(FILE *out, const char *value)
{
    fputc('"', out);
    for (; *value; value++)
        fprintf(out, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    fputc('"', out);
}

static void print_value(FILE *out, const char *value)
{
    if (needs_quotes(value))
        print_quoted(out, value);
    else
        fputs(value, out);
}

void statement_print(FILE *out, const struct statement *statement)
{
    fputs(statement->op->name, out);
    const struct operand_spec *spec;
    for (size_t i = 0; (spec = op_operand_at(statement->op, i)); i++) {
        const char *text = statement->operands[spec->key];
        if (!text)
            continue;
        fprintf(out, " %s", key_name(spec->key));
        if (spec->kind == OPERAND_FLAG || (spec->key == KEY_FAILS && !*text))
            continue;
        if (spec->key != KEY_TARGET)
            fputc('=', out);
        print_value(out, text);
    }
    if (statement->op->flags & OP_BLOCK)
        fputc(':', out);
}

/* Returns the number of lines. */
static int print_header(FILE *out, const struct workload *workload)
{
    fprintf(out, "soak %d\n", WORKLOAD_FORMAT);
    if (workload->about) {
        fputs("about ", out);
        print_quoted(out, workload->about);
        fputc('\n', out);
    }
    if (workload->tags) {
        fputs("tags ", out);
        print_value(out, workload->tags);
        fputc('\n', out);
    }
    if (workload->depth)
        fprintf(out, "depth %llu\n", (unsigned long long)workload->depth);
    if (workload->threads)
        fprintf(out, "threads %llu\n", (unsigned long long)workload->threads);
    for (size_t i = 0; i < workload->parameter_count; i++) {
        fprintf(out, "param %s = ", workload->parameters[i].name);
        print_value(out, workload->parameters[i].value);
        fputc('\n', out);
    }
    return 1 + (workload->about != NULL) + (workload->tags != NULL) + (workload->depth > 0) +
           (workload->threads > 0) + (int)workload->parameter_count;
}

void workload_print(FILE *out, const struct workload *workload, bool keep_lines)
{
    static const char *const sections[] = {"setup", "loop", "teardown"};
    int lines = print_header(out, workload);
    for (size_t i = 0; i < workload->statement_count; i++) {
        const struct statement *statement = &workload->statements[i];
        bool opens_section = i == 0 || statement->section != statement[-1].section ||
                             statement->loop != statement[-1].loop;
        int blank = keep_lines ? statement->line - 1 - opens_section - lines : opens_section;
        for (; blank > 0; blank--, lines++)
            fputc('\n', out);
        if (opens_section) {
            const char *name =
                statement->section == SECTION_LOOP ? workload->loop_names[statement->loop] : NULL;
            fprintf(out, "%s%s%s:\n", sections[statement->section], name ? " " : "",
                    name ? name : "");
        }
        fprintf(out, "%*s", 2 + 2 * (int)statement->nesting, "");
        statement_print(out, statement);
        fputc('\n', out);
        lines += 1 + opens_section;
    }
}

char *workload_text(const struct workload *workload, bool keep_lines)
{
    char *text;
    size_t size;
    FILE *out = xmemstream(&text, &size);
    workload_print(out, workload, keep_lines);
    fclose(out);
    return text;
}
