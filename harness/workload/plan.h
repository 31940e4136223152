/* A workload that has been checked and resolved to arrays: what a backend runs. */
#pragma once

#include "workload/value.h"

enum item_kind {
    ITEM_OBJECT,
    ITEM_INTEGER, /* `value`, of `size` 4 or 8 */
    ITEM_BYTES,   /* `bytes` of `size`: a float, a vector or a struct */
    ITEM_LOCAL,   /* `size` bytes of local memory */
    ITEM_FILE,
};

enum { STRUCTS_MAX_BYTES = 32 << 10 }; /* of one launch */

/* One member of a list. */
struct item {
    enum item_kind kind;
    size_t object;
    struct value value;
    char *bytes;
    size_t size;
    const struct workload_file *file;
    bool joined; /* a further member of the struct that the item before it is in */
    bool once;   /* a kernel argument that stays as it was set in the first iteration */
};

struct operand {
    bool given;
    size_t object;      /* index into the plan's symbols */
    struct value value; /* a number, value or pattern; for a choice, its index */
    const char *text;   /* "" if absent */
    struct item *items;
    size_t count;
};

struct step {
    const struct op *op;
    const struct statement *statement; /* NULL for a release that the checker added */
    size_t index;                      /* in the plan */
    size_t span;                       /* how many of the following steps are inside this block */
    uint64_t bytes;                    /* what it covers, sends or receives */
    const char *api;                   /* the only backend that can run it, or NULL */
    bool repeated;                     /* inside a block, or else a transfer that must block */
    const struct operand *operand[KEY_TOTAL]; /* never NULL */
};

/* An object. A name that is created again after its release is another symbol. */
struct symbol {
    const char *name;
    enum object_type type;
    uint64_t size;
    size_t creator; /* index of the step */
    bool leaked;    /* created again and again, and never released */
};

struct span {
    size_t first, count;
};

struct plan {
    const struct workload *workload; /* must outlive the plan */
    struct step *steps;
    size_t step_count;
    struct span setup, loops[WORKLOAD_MAX_LOOPS], teardown;
    size_t loop_count;
    struct symbol *symbols;
    size_t symbol_count;
    const char *api;   /* the only backend that can run every step, or NULL */
    bool loop_creates; /* a loop creates objects */
    bool leaks;        /* some symbol is leaked */
};

/* Checks the workload. What set-up created and teardown does not release is released at the end,
 * in reverse order. On failure there is nothing to free. */
bool plan_build(struct plan *plan, const struct workload *workload, struct error *error);
void plan_free(struct plan *plan);

/* Whether work may still be in flight after these steps, even though their transfers block. */
bool span_leaves_work(const struct plan *plan, struct span span);

/* The step as a line of the workload. The caller frees it. */
char *step_describe(const struct plan *plan, const struct step *step);

/* The function that a step names: its `entry`, or else the name of its target. */
const char *step_entry(const struct plan *plan, const struct step *step);

/* The step's `from` file with this extension, or without `from` the built-in one of its entry.
 * False if there is none. */
bool step_source(const struct plan *plan, const struct step *step, const char *extension,
                 struct workload_file *source);

static inline bool step_given(const struct step *step, enum key key)
{
    return step->operand[key]->given;
}

static inline uint64_t step_number(const struct step *step, enum key key)
{
    return (uint64_t)step->operand[key]->value.constant;
}

static inline struct symbol *step_symbol(const struct plan *plan, const struct step *step,
                                         enum key key)
{
    return &plan->symbols[step->operand[key]->object];
}

static inline enum object_type step_type(const struct plan *plan, const struct step *step,
                                         enum key key)
{
    return step_symbol(plan, step, key)->type;
}

/* The step that created an operand. */
static inline const struct step *step_creator(const struct plan *plan, const struct step *step,
                                              enum key key)
{
    return &plan->steps[step_symbol(plan, step, key)->creator];
}
