/* Lines, functions and file-scope text of an emitted program. */
#include "backends/emit/emitter.h"

#include <stdarg.h>
#include <string.h>

enum { WIDTH = 100, INDENT = 4 };

const char *emitter_keep(struct emitter *emitter, char *text)
{
    words_add(&emitter->strings, text);
    return text;
}

/* Declares `text`, formatted from the arguments of the enclosing function. */
#define FORMATTED(text)                                                                            \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const char *text = emitter_keep(emitter, xvasprintf(format, arguments)); /* NOLINT */          \
    va_end(arguments)

const char *emit_format(struct emitter *emitter, const char *format, ...)
{
    FORMATTED(text);
    return text;
}

void emitter_free(struct emitter *emitter)
{
    for (size_t i = 0; i < emitter->strings.count; i++)
        free((char *)emitter->strings.items[i]);
    for (size_t i = 0; i < EMIT_PART_TOTAL; i++)
        words_free(&emitter->parts[i]);
    struct words *lists[] = {&emitter->strings,   &emitter->functions, &emitter->start,
                             &emitter->notes,     &emitter->names,     &emitter->cleanup,
                             &emitter->companions};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        words_free(lists[i]);
    free(emitter->files);
    free(emitter->symbol_names);
    free(emitter->staging_names);
    free(emitter->shared.items);
}

const struct plan *emit_plan(const struct emitter *emitter)
{
    return emitter->spec->plan;
}

const json_t *emit_device(const struct emitter *emitter)
{
    return emitter->spec->device;
}

bool emit_alone(const struct emitter *emitter)
{
    return emitter_lanes(emitter) == 1;
}

/* How much of the text goes on a line with `room` columns: up to a comma outside any string. */
static size_t fitting_length(const char *text, size_t room)
{
    size_t length = strlen(text);
    size_t best = 0;
    bool quoted = false;
    for (size_t i = 0; length > room && i < length && (i < room || !best); i++) {
        if (quoted && text[i] == '\\')
            i++;
        else if (text[i] == '"')
            quoted = !quoted;
        else if (!quoted && text[i] == ',' && text[i + 1] == ' ')
            best = i + 1;
    }
    return best ? best : length;
}

static void write_wrapped(struct function *function, const char *text)
{
    int indent = INDENT * function->indent;
    for (int margin = indent; *text; margin = indent + 2 * INDENT) {
        size_t length = fitting_length(text, margin < WIDTH / 2 ? WIDTH - margin : WIDTH / 2);
        fprintf(function->body, "%*s%.*s\n", margin, "", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

void emit_line(struct emitter *emitter, const char *format, ...)
{
    FORMATTED(text);
    write_wrapped(emitter->function, lending_apply(emitter, text));
}

void emit_blank(struct emitter *emitter)
{
    fputc('\n', emitter->function->body);
}

void emit_open(struct emitter *emitter, const char *format, ...)
{
    FORMATTED(head);
    emit_line(emitter, "%s%s{", head, *head ? " " : "");
    emitter->function->indent++;
}

void emit_close(struct emitter *emitter)
{
    emitter->function->indent--;
    emit_line(emitter, "}");
}

static void emit_attempt(struct emitter *emitter, const char *status)
{
    const char *outcome = emit_local(emitter, emitter->dialect->status_type, "outcome");
    emit_line(emitter, "if ((%s = %s) != 0)", outcome, status);
    emit_line(emitter, "    goto refused_%zu;", emitter->steps_written);
}

void emit_call(struct emitter *emitter, const char *format, ...)
{
    FORMATTED(call);
    if (emitter->expects_error)
        emit_attempt(emitter, call);
    else
        emit_line(emitter, "CHECK(%s);", call);
}

void emit_check(struct emitter *emitter, const char *call, const char *status)
{
    if (emitter->expects_error)
        emit_attempt(emitter, status);
    else
        emit_line(emitter, "check(%s, \"%s\");", status, call);
}

void emit_after_failure(struct emitter *emitter, const char *format, ...)
{
    FORMATTED(statement);
    if (emitter->expects_error)
        words_add(&emitter->cleanup, statement);
}

void emit_once(struct emitter *emitter, enum emit_part part, const char *format, ...)
{
    FORMATTED(text);
    if (!words_have(&emitter->parts[part], text))
        words_add(&emitter->parts[part], text);
}

void emit_include(struct emitter *emitter, const char *header)
{
    emit_once(emitter, EMIT_INCLUDES, "#include <%s>", header);
}

void emit_note(struct emitter *emitter, const char *note)
{
    if (!emit_noted(emitter, note))
        words_add(&emitter->notes, emit_format(emitter, "%s", note));
}

bool emit_noted(const struct emitter *emitter, const char *note)
{
    return words_have(&emitter->notes, note);
}

/* With one of these in front, a name could be an API's, the C library's or a helper's. */
static bool starts_reserved(const char *name)
{
    static const char *const starts[] = {"_",     "cl_",  "cu_",     "pthread_", "find_",
                                         "open_", "run_", "create_", "ask_",     "close_"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return *name >= '0' && *name <= '9';
}

const char *emit_unique_name(struct emitter *emitter, const char *stem, const char *suffix)
{
    char *base = (char *)emit_format(emitter, "%.40s_%s", stem, suffix);
    for (char *at = base; *at; at++) {
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
        else if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789", *at))
            *at = '_';
    }
    const char *first = starts_reserved(base) ? emit_format(emitter, "my_%s", base) : base;
    const char *name = first;
    for (int number = 2; words_have(&emitter->names, name); number++)
        name = emit_format(emitter, "%s%d", first, number);
    words_add(&emitter->names, name);
    return name;
}

void function_begin(struct emitter *emitter, struct function *function)
{
    *function = (struct function){.indent = 1};
    function->body = xmemstream(&function->text, &function->size);
    emitter->function = function;
}

void function_end(struct emitter *emitter, const char *signature)
{
    struct function *function = emitter->function;
    fclose(function->body);
    const char *locals = variables_declare(emitter, &function->locals, " = 0");
    for (size_t i = 0; i < function->locals.count; i++)
        if (!function->locals.items[i].is_used)
            locals =
                emit_format(emitter, "%s    (void)%s;\n", locals, function->locals.items[i].name);
    words_add(&emitter->functions, emit_format(emitter, "%s\n{\n%s%s%s}", signature, locals,
                                               *locals ? "\n" : "", function->text));
    free(function->text);
    free(function->locals.items);
    emitter->function = NULL;
}
