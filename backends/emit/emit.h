/* What a backend uses to write a stand-alone C99 program that makes the calls that it makes. The
 * frame (emit_program.h) writes everything that is the same for every API:
 *
 *     includes, declarations, check(), helpers
 *     main: open, open_lane, pin, set-up, drain,
 *           for each batch: { fill, steps, drain, verify, measure },
 *           drain, teardown, unpin, close_lane, close
 *
 * Emitted code can use <stdio.h>, <stdlib.h>, <string.h>, `unsigned long long iteration`,
 * `check(status, "call")` and `CHECK(call)`. It exits with 2 if it cannot run.
 * Every string that these functions return belongs to the emitter. */
#pragma once

#include "backends/backend.h"

/* One API's share of the frame. Its functions mirror those of struct backend. */
struct dialect {
    const char *status_type; /* of what calls return, where 0 is success */
    const char *libraries;   /* for the linker */
    const char *needs;       /* what must be installed to build it, as a phrase */

    /* Adds includes and declarations. Called last, so that it can ask emit_noted. */
    void (*prologue)(struct emitter *emitter);
    /* The C constant for the name of an error, as lane_fail got it. NULL if it has none. */
    const char *(*error_constant)(struct emitter *emitter, const char *error);

    /* Opens the device whose name contains `name`, a C expression, or else the first one, and
     * prints which. What threads share goes into file-scope variables (emit_once). */
    void (*open)(struct emitter *emitter, const json_t *device, const char *name);
    void (*close)(struct emitter *emitter);
    /* The lane's queue is an emit_local. */
    void (*open_lane)(struct emitter *emitter);
    void (*close_lane)(struct emitter *emitter);
    void (*drain)(struct emitter *emitter);
    /* `pointer` is a variable of type `unsigned *`. May be NULL. */
    void (*pin)(struct emitter *emitter, const char *pointer, uint64_t size);
    void (*unpin)(struct emitter *emitter, const char *pointer);
    /* As struct backend_replay, for a run with --graph. May be NULL. */
    void (*begin_recording)(struct emitter *emitter);
    void (*end_recording)(struct emitter *emitter);
    void (*replay)(struct emitter *emitter);
    void (*release_recording)(struct emitter *emitter);

    /* A C expression of type double for the device memory in use. May be NULL, or return NULL:
     * then the frame asks NVML or the kernel. */
    const char *(*device_memory)(struct emitter *emitter, const json_t *device);
    /* What the device's vendor asks people to run for a bug report. May be NULL, or return NULL. */
    const char *(*dump_command)(const json_t *device);
};

const struct plan *emit_plan(const struct emitter *emitter);
const json_t *emit_device(const struct emitter *emitter);
/* Whether the program has only one lane. */
bool emit_alone(const struct emitter *emitter);

/* ---- Lines. They are indented, and long ones are broken at commas. */

void emit_line(struct emitter *emitter, const char *format, ...) PRINTF_LIKE(2);
/* Writes `HEAD {`, or with "%s", "" a bare `{`, and indents up to emit_close. */
void emit_open(struct emitter *emitter, const char *format, ...) PRINTF_LIKE(2);
void emit_close(struct emitter *emitter);

/* Writes a call that returns a status, without its semicolon, and checks it. In a step with `fails`
 * the first call that fails skips the rest of the step, and the frame checks the error. */
void emit_call(struct emitter *emitter, const char *format, ...) PRINTF_LIKE(2);
/* The same check for a `status` that `call` has left elsewhere. Both are plain text. */
void emit_check(struct emitter *emitter, const char *call, const char *status);
/* Adds a statement that runs after the expected error of a step with `fails`, to clean up. */
void emit_after_failure(struct emitter *emitter, const char *format, ...) PRINTF_LIKE(2);

/* Writes the steps inside a block, as lane->run_block runs them. */
void emit_block(struct emitter *emitter, const struct step *block);

/* ---- File scope */

enum emit_part {
    EMIT_DEFINES,      /* before any include */
    EMIT_INCLUDES,     /* whole lines */
    EMIT_DECLARATIONS, /* types, prototypes and variables; before check() */
    EMIT_HELPERS,      /* whole functions; after check() */
    EMIT_PART_TOTAL,
};

/* Adds text, without a last newline, unless the part has the same text already. */
void emit_once(struct emitter *emitter, enum emit_part part, const char *format, ...)
    PRINTF_LIKE(3);

/* Lets an operation tell the prologue what it needs, such as a later version of the API. */
void emit_note(struct emitter *emitter, const char *note);
bool emit_noted(const struct emitter *emitter, const char *note);

/* ---- Variables. The frame declares them, as 0. An object's name ends in its type, such as
 * `counter_buffer`; so start a helper's name that ends likewise with find_, open_ or create_. */

/* Declares the object that an operand creates, and gives its name. */
const char *emit_create(struct emitter *emitter, const struct step *step, enum key key,
                        const char *type);
const char *emit_symbol(struct emitter *emitter, size_t symbol);
const char *emit_object(struct emitter *emitter, const struct step *step, enum key key);
/* The name of an operand, or `otherwise` if it is absent. */
const char *emit_handle(struct emitter *emitter, const struct step *step, enum key key,
                        const char *otherwise);
/* A second variable that lives as long as the symbol, such as `count_program`. The same `role`
 * gives the same variable. */
const char *emit_companion(struct emitter *emitter, size_t symbol, const char *type,
                           const char *role);
/* A variable of the function that is being written, such as `status`. Returns `name`. */
const char *emit_local(struct emitter *emitter, const char *type, const char *name);

/* As lane_may_drain. */
bool emit_may_drain(const struct emitter *emitter, size_t symbol);

/* ---- Expressions */

const char *emit_format(struct emitter *emitter, const char *format, ...) PRINTF_LIKE(2);
/* The address of a variable that a call only reads. In a step with `overwrite`, these and all
 * compound literals are passed as lane_lend passes them. */
const char *emit_address(struct emitter *emitter, const char *type, const char *name);
/* A size or an offset. */
const char *emit_number(struct emitter *emitter, uint64_t number);
/* As value_at, so of 64 bits. Put it in brackets before a cast. */
const char *emit_value(struct emitter *emitter, struct value value);
/* A `const char *` for any text. */
const char *emit_string(struct emitter *emitter, const char *text);
/* The name of a file-scope `const char *` with a file's text, or its bytes, aligned to 16, and a
 * NUL. The same file gives the same variable, whose address may be taken. */
const char *emit_file(struct emitter *emitter, const struct workload_file *file);
/* Bytes as the inside of an array's initialiser: 0x01, 0x02. */
const char *emit_bytes(struct emitter *emitter, const char *bytes, size_t size);

/* ---- Host memory */

/* As lane->blocking, for the step that is being written. */
bool emit_blocking(const struct emitter *emitter);
/* As lane->staging: an `unsigned *`, which the frame fills before and verifies after the step. */
const char *emit_staging(struct emitter *emitter, const struct step *step);
