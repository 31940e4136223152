/* The operations that every backend has. */
#include "kernels/builtin.h"
#include "workload/plan.h"

static bool check_buffer(struct plan *plan, struct step *step, struct error *error)
{
    (void)plan;
    return step_given(step, KEY_FAILS) || step_number(step, KEY_SIZE) > 0 ||
           error_set(error, STATUS_USAGE, "a buffer's size must be at least 1");
}

static bool check_kernel(struct plan *plan, struct step *step, struct error *error)
{
    const char *entry = step_entry(plan, step);
    if (step_given(step, KEY_FROM) || builtin_find(entry, ".cl"))
        return true;
    error_format(error, STATUS_USAGE, "there is no built-in kernel '%s'", entry);
    return error_remedy(error, "Name the file that holds it: from=%s.cl", entry);
}

static bool check_launch(struct plan *plan, struct step *step, struct error *error)
{
    (void)plan;
    const struct operand *global = step->operand[KEY_GLOBAL];
    const struct operand *local = step->operand[KEY_LOCAL];
    if (!local->given || step_given(step, KEY_FAILS))
        return true;
    if (local->count != global->count)
        return error_set(error, STATUS_USAGE, "global and local differ in their dimensions");
    for (size_t i = 0; i < local->count; i++)
        if (global->items[i].value.constant % local->items[i].value.constant)
            return error_set(error, STATUS_USAGE, "global is not a multiple of local");
    return true;
}

static bool check_copy(struct plan *plan, struct step *step, struct error *error)
{
    const struct symbol *to = step_symbol(plan, step, KEY_TO);
    if (step_given(step, KEY_FAILS))
        return true;
    if (to == step_symbol(plan, step, KEY_TARGET))
        return error_set(error, STATUS_USAGE, "'%s' is copied onto itself", to->name);
    return step->bytes <= to->size ||
           error_set(error, STATUS_USAGE, "'%s' is too small for the copy", to->name);
}

static bool check_fill(struct plan *plan, struct step *step, struct error *error)
{
    (void)plan;
    return (step->bytes % 4 == 0 && step_number(step, KEY_OFFSET) % 4 == 0) ||
           error_set(error, STATUS_USAGE, "the size and offset of a fill must be multiples of 4");
}

#define RANGE OPTIONAL(SIZE, NUMBER), OPTIONAL(OFFSET, NUMBER)
#define TRANSFER RANGE, OPTIONAL(PINNED, FLAG), OPTIONAL(ASYNC, FLAG), ENQUEUED

const struct op core_ops[] = {
    {.name = "buffer",
     .help = "Allocates device memory.",
     .operands = {CREATED(BUFFER), REQUIRED(SIZE, NUMBER), OPTIONAL(ZEROED, FLAG), IN_CONTEXT},
     .check = check_buffer},
    {.name = "kernel",
     .help = "Builds a kernel: a built-in one, or the function `entry` of a file.",
     .operands = {CREATED(KERNEL), OPTIONAL(FROM, FILES), OPTIONAL(ENTRY, TEXT),
                  OPTIONAL(OPTIONS, TEXT), IN_CONTEXT},
     .check = check_kernel},
    {.name = "queue",
     .help = "Creates a command queue or stream.",
     .operands = {CREATED(QUEUE), IN_CONTEXT}},
    {.name = "context", .help = "Creates another context.", .operands = {CREATED(CONTEXT)}},
    {.name = "release",
     .help = "Releases an object.",
     .operands = {REQUIRED_OBJECT(TARGET, RELEASES, ANY_TYPE)}},
    {.name = "launch",
     .help = "Runs a kernel over `global` work-items.",
     .flags = OP_ENQUEUES,
     .operands = {REQUIRED_OBJECT(TARGET, USES, TYPE(KERNEL)),
                  REQUIRED(GLOBAL, EXTENT),
                  OPTIONAL(LOCAL, EXTENT),
                  {KEY_ARGS, OPERAND_ARGUMENTS, false, WRITES,
                   TYPE(BUFFER) | TYPE(IMAGE) | TYPE(SAMPLER) | TYPE(PIPE) | TYPE(SVM), NULL},
                  ENQUEUED},
     .check = check_launch},
    {.name = "write",
     .help = "Copies a pattern from the host to a buffer.",
     .flags = OP_ENQUEUES | OP_SENDS | OP_RANGED,
     .operands = {REQUIRED_OBJECT(TARGET, WRITES, TYPE(BUFFER)), OPTIONAL(DATA, PATTERN),
                  TRANSFER}},
    {.name = "read",
     .help = "Copies a buffer to the host, and verifies it.",
     .flags = OP_ENQUEUES | OP_RECEIVES | OP_RANGED,
     .operands = {REQUIRED_OBJECT(TARGET, USES, TYPE(BUFFER)), OPTIONAL(EXPECT, PATTERN),
                  TRANSFER}},
    {.name = "copy",
     .help = "Copies a buffer to the start of another.",
     .flags = OP_ENQUEUES | OP_RANGED,
     .operands = {REQUIRED_OBJECT(TARGET, USES, TYPE(BUFFER)),
                  REQUIRED_OBJECT(TO, WRITES, TYPE(BUFFER)), RANGE, ENQUEUED},
     .check = check_copy},
    {.name = "fill",
     .help = "Sets every 32-bit word of a buffer.",
     .flags = OP_ENQUEUES | OP_RANGED,
     .operands = {REQUIRED_OBJECT(TARGET, WRITES, TYPE(BUFFER)), OPTIONAL(VALUE, VALUE), RANGE,
                  ENQUEUED},
     .check = check_fill},
    {.name = "mark",
     .help = "Puts a marker into a queue, to give an event or to wait for some.",
     .flags = OP_ENQUEUES,
     .operands = {ENQUEUED}},
    {.name = "wait",
     .help = "Waits on the host for an event.",
     .operands = {REQUIRED_OBJECT(TARGET, USES, TYPE(EVENT))}},
    {.name = "flush", .help = "Sends a queue's commands to the device.", .operands = {ON_QUEUE}},
    {.name = "finish", .help = "Waits until a queue is empty.", .operands = {ON_QUEUE}},
    {.name = "repeat",
     .help = "Runs the indented operations several times.",
     .flags = OP_BLOCK,
     .operands = {REQUIRED(TARGET, NUMBER)}},
    {0},
};
