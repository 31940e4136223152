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

/* An object that a step names. */
struct reference {
    size_t symbol;
    const struct operand_spec *spec;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared. */
#define FOR_REFERENCES(each, step)                                                                 \
    for (const struct reference *each = (step)->references;                                        \
         each && each < (step)->references + (step)->reference_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct step {
    const struct op *op;
    const struct statement *statement; /* NULL for a release that the checker added */
    size_t index;                      /* in the plan */
    size_t span;                       /* how many of the following steps are inside this block */
    uint64_t bytes;                    /* what it covers, sends or receives */
    const char *api;                   /* the only backend that can run it, or NULL */
    bool repeated;                     /* inside a block, or else a transfer that must block */
    const struct operand *operand[KEY_TOTAL]; /* never NULL */
    struct reference *references;             /* what it creates comes last */
    size_t reference_count;
};

/* An object. A name that is created again after its release is another symbol. */
struct symbol {
    const char *name;
    enum object_type type;
    uint64_t size;
    size_t creator;     /* index of the step */
    char burn_argument; /* its letter in the descriptor of a burn's kernel that takes it, or 0 */
    bool leaked;        /* created again and again, and never released */
    bool renewed;       /* from set-up, but each iteration releases it and creates it again */
    size_t graph;       /* 1 + the graph that allocates it when it is replayed, or 0 */

    /* Its state after the steps that have been checked. */
    unsigned traits;
    int released_at;                /* the line, or 0 */
    size_t context;                 /* 1 + its symbol, or 0 for that of the process */
    size_t borrowers;               /* how many live objects need this one */
    const struct statement *replay; /* the latest that allocated it */
    size_t launching_loop;          /* 1 + the loop that sets this kernel's arguments */
    const struct step *using;       /* a command that may still be running */
};

/* What a loop may release and create again. */
#define RENEWABLE_TYPES (MEMORY_TYPES | TYPE(EVENT) | TYPE(SAMPLER) | TYPE(KERNEL))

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
    bool is_burn;      /* it verifies on the device, and no step can be left out */
    bool leaks;        /* some symbol is leaked */
};

/* Checks the workload. What set-up created and teardown does not release is released at the end,
 * in reverse order. On failure there is nothing to free. */
bool plan_build(struct plan *plan, const struct workload *workload, struct error *error);
enum plan_mode {
    PLAN_STRICT = 1 << 0,     /* also applies each operation's strict_check */
    PLAN_UNFINISHED = 1 << 1, /* the loop may go on, so nothing is missing from it yet */
};
bool plan_build_as(struct plan *plan, const struct workload *workload, unsigned modes,
                   struct error *error);
void plan_free(struct plan *plan);

/* What may come next, in the last loop and inside `nesting` of the blocks that it ends in: whether
 * the symbol can be this operand. Only plan_build tells whether the operands also suit each other.
 */
bool plan_offers(const struct plan *plan, size_t nesting, const struct op *op,
                 const struct operand_spec *spec, size_t symbol);

/* The traits that a step gives its target. */
unsigned step_grants(const struct step *step);

/* The next statement of the step's loop or block that creates or releases `name`, or NULL. */
const struct statement *step_followed_by(const struct plan *plan, const struct step *step,
                                         enum access access, const char *name);

/* Whether work may still be in flight after these steps, even though their transfers block. */
bool span_leaves_work(const struct plan *plan, struct span span);

/* The descriptor of the built-in kernel that a step launches, or NULL. */
struct kernel_descriptor;
const struct kernel_descriptor *launched_builtin(const struct plan *plan, const struct step *step);

/* What one iteration of a burn does: operations of its products, or else bytes that it moves. */
struct work {
    double operations, bytes;
};
struct work plan_work(const struct plan *plan);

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

static inline bool step_has(const struct plan *plan, const struct step *step, enum key key,
                            unsigned traits)
{
    return step_given(step, key) && (step_symbol(plan, step, key)->traits & traits);
}

/* Whether the host waits until the step's own command is done, at a depth of 1. */
static inline bool step_awaits_itself(const struct step *step)
{
    return step->op->waits == WAITS_FOR_ITSELF ||
           ((step->op->flags & OP_TRANSFERS) && !step_given(step, KEY_ASYNC));
}

/* The step that created an operand. */
static inline const struct step *step_creator(const struct plan *plan, const struct step *step,
                                              enum key key)
{
    return &plan->steps[step_symbol(plan, step, key)->creator];
}
