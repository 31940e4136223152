/* A workload as it is written (docs/workloads.md): what is parsed, printed, stored and shrunk. */
#pragma once

#include "workload/op.h"

#include <jansson.h>
#include <stdio.h>

#define WORKLOAD_EXTENSION ".soak"

enum {
    WORKLOAD_FORMAT = 1,
    WORKLOAD_MAX_BYTES = 1 << 20,
    WORKLOAD_MAX_FILE_BYTES = 16 << 20, /* all of its kernel files together */
    WORKLOAD_MAX_STATEMENTS = 4096,
    WORKLOAD_MAX_PARAMETERS = 256,
    WORKLOAD_MAX_NESTING = 8,
    WORKLOAD_MAX_LOOPS = 16,
    WORKLOAD_MAX_DEPTH = 1 << 16,
    WORKLOAD_MAX_THREADS = 256,
};

enum section { SECTION_SETUP, SECTION_LOOP, SECTION_TEARDOWN };

struct statement {
    const struct op *op;
    int line;
    enum section section;
    size_t loop;               /* which one, in SECTION_LOOP */
    size_t nesting;            /* how many blocks enclose it */
    char *operands[KEY_TOTAL]; /* as written; NULL if absent, "" for a flag */
};

struct parameter {
    char *name, *value;
    int line; /* 0 once --set has replaced the value */
};

struct workload_file {
    char *name, *bytes; /* the bytes end in a NUL */
    size_t size;
};

struct workload {
    char *name;
    char *origin;            /* what errors call it */
    char *about, *tags;      /* may be NULL */
    uint64_t depth, threads; /* the least that it is run with, or 0 */
    struct parameter *parameters;
    size_t parameter_count;
    struct statement *statements; /* set-up, the loops, teardown */
    size_t statement_count;
    char *loop_names[WORKLOAD_MAX_LOOPS]; /* NULL for a plain `loop:` */
    size_t loop_count;
    struct workload_file *files;
    size_t file_count;
};

/* On failure these leave nothing to free. */
bool workload_parse(struct workload *workload, const char *text, const char *origin,
                    struct error *error);
/* A built-in workload by its name, or a file with the kernel files that it names. */
bool workload_load(struct workload *workload, const char *name_or_path, struct error *error);
bool workload_from_json(struct workload *workload, const json_t *json, struct error *error);

void workload_free(struct workload *workload);

void statement_set(struct statement *statement, enum key key, const char *format, ...)
    PRINTF_LIKE(3);
struct statement statement_copy(const struct statement *statement);
void statement_clear(struct statement *statement);

/* Applies NAME=VALUE. */
bool workload_set(struct workload *workload, const char *assignment, struct error *error);

struct parameter *workload_parameter(const struct workload *workload, const char *name);
const struct workload_file *workload_file(const struct workload *workload, const char *name);

/* Prints text that parses to the same workload. With `keep_lines` every statement stays on its
 * line, so that line numbers in a report point into the user's own file. */
void workload_print(FILE *out, const struct workload *workload, bool keep_lines);
char *workload_text(const struct workload *workload, bool keep_lines); /* the caller frees it */
void statement_print(FILE *out, const struct statement *statement);

/* The report's `workload`, which holds all that is needed to run it again. */
json_t *workload_to_json(const struct workload *workload);

/* Splits off the next item of a list with commas, in place and trimmed. NULL after the last. */
char *list_next(char **list);
