/* Random operands for an operation, by its descriptor. Those that do not suit each other are left
 * to the checker, and another try follows. */
#include "workload/generator/sketch.h"

#include "core/base/alloc.h"
#include "kernels/descriptors.h"

#include <stdlib.h>
#include <string.h>

enum { TRIES = 8, KIB = 1 << 10, MIB = 1 << 20 };
#define WITHOUT_CONTEXT (TYPE(CONTEXT) | TYPE(DEVICE) | TYPE(BINARY))

struct composition {
    struct sketch *sketch;
    struct statement statement;
    char context[32]; /* "" is the process's own */
    bool has_context, has_offset;
    bool needs_loop; /* it names an object of the loop */
};

static const char *context_name(const struct sketch *sketch, const struct symbol *symbol)
{
    return symbol->context ? sketch->plan.symbols[symbol->context - 1].name : "";
}

static bool is_named(const struct statement *statement, enum key key, const char *name)
{
    const char *list = statement->operands[key], *found = list ? strstr(list, name) : NULL;
    return found && (!found[strlen(name)] || found[strlen(name)] == ',');
}

/* Later objects are likelier, so that steps meet on few of them. */
static const struct symbol *choose_object(struct composition *made, const struct operand_spec *spec)
{
    struct sketch *sketch = made->sketch;
    const struct symbol *chosen = NULL;
    size_t count = 0;
    for (size_t i = 0; i < sketch->plan.symbol_count; i++) {
        const struct symbol *symbol = &sketch->plan.symbols[i];
        if (!sketch_offers(sketch, made->statement.op, spec, i) ||
            is_named(&made->statement, spec->key, symbol->name) ||
            is_named(&made->statement, KEY_TARGET, symbol->name) ||
            (made->has_context && !(WITHOUT_CONTEXT >> symbol->type & 1) &&
             strcmp(context_name(sketch, symbol), made->context) != 0))
            continue;
        if (sketch_below(sketch, ++count + 1) < 2)
            chosen = symbol;
    }
    return chosen;
}

static unsigned traits_of(const struct op *op, enum key key)
{
    unsigned traits = 0;
    for (size_t i = 0; i < OP_MAX_NEEDS; i++)
        traits |= op->needs[i].key == key ? op->needs[i].traits : 0;
    return traits;
}

static bool can_provide(const struct op *op, uint32_t types, unsigned traits)
{
    const struct operand_spec *to = op_operand(op, KEY_TO);
    unsigned granted = 0;
    for (size_t i = 0; i < OP_MAX_GRANTS; i++)
        granted |= op->grants[i].traits;
    if (traits)
        return (granted & traits) == traits &&
               (op_targets(op, CREATES, types) || op_targets(op, WRITES, types));
    return op_targets(op, CREATES, types) || (to && to->access == CREATES && (to->types & types));
}

/* Adds a step that gives such an object. One that is `needed` may come from an operation that this
 * workload leaves out. */
static void provide(struct composition *made, const struct operand_spec *spec, bool is_needed)
{
    struct sketch *sketch = made->sketch;
    const struct op *op, *chosen = NULL, *fallback = NULL;
    size_t count = 0;
    for (size_t i = 0; (op = op_at(i)) && sketch->recursion < SKETCH_TOO_DEEP; i++) {
        if (!can_provide(op, spec->types, traits_of(made->statement.op, spec->key)) ||
            (op->api && strcmp(op->api, sketch->shape.language->api) != 0))
            continue;
        bool is_first =
            !fallback && is_needed &&
            (!sketch_op_is_slow(sketch, op) || sketch->may_be_slow || op == op_find("kernel"));
        fallback = is_first ? op : fallback;
        if ((is_first || sketch_has_op(sketch, op)) && !sketch_below(sketch, ++count))
            chosen = op;
    }
    sketch->recursion++;
    struct wishes wishes = {.context = made->has_context ? made->context : NULL};
    if (chosen && !compose(sketch, chosen, wishes) && fallback && fallback != chosen)
        compose(sketch, fallback, wishes);
    sketch->recursion--;
}

static void append(struct statement *statement, enum key key, const char *item)
{
    const char *list = statement->operands[key];
    statement_set(statement, key, "%s%s%s", list ? list : "", list ? "," : "", item);
}

static void name_object(struct composition *made, enum key key, const struct symbol *symbol)
{
    append(&made->statement, key, symbol->name);
    made->needs_loop |=
        symbol->creator >= made->sketch->setup_count || symbol->renewed || symbol->graph;
    if (!made->has_context && !(WITHOUT_CONTEXT >> symbol->type & 1)) {
        snprintf(made->context, sizeof made->context, "%s", context_name(made->sketch, symbol));
        made->has_context = true;
    }
}

static bool add_object(struct composition *made, const struct operand_spec *spec, bool is_needed)
{
    const struct symbol *symbol = choose_object(made, spec);
    if (!symbol || (spec->access != RELEASES && spec->key != KEY_IN && CHANCE(made->sketch, 12))) {
        provide(made, spec, is_needed);
        symbol = choose_object(made, spec);
    }
    if (symbol)
        name_object(made, spec->key, symbol);
    return symbol || !is_needed;
}

static bool add_arguments(struct composition *made, struct operand_spec spec)
{
    struct sketch *sketch = made->sketch;
    const struct symbol *target = sketch_symbol(sketch, made->statement.operands[KEY_TARGET]);
    const struct kernel_descriptor *kernel =
        kernel_behind(&sketch->plan, (size_t)(target - sketch->plan.symbols));
    uint32_t types = spec.types;
    for (const char *letter = kernel->arguments; *letter; letter++) {
        spec.types = types & (*letter == 'm'   ? TYPE(IMAGE)
                              : *letter == 's' ? TYPE(SAMPLER)
                                               : TYPE(BUFFER) | TYPE(SVM));
        if (*letter == 'i')
            append(&made->statement, KEY_ARGS,
                   CHANCE(sketch, 25) && strcmp(kernel->name, "churn") != 0 ? "iteration"
                   : CHANCE(sketch, 50)                                     ? "3"
                                                                            : "5");
        else if (!add_object(made, &spec, true))
            return false;
    }
    return true;
}

/* The words of the smallest memory that the statement names. */
static uint64_t least_words(const struct composition *made)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < made->sketch->plan.symbol_count; i++) {
        const struct symbol *symbol = &made->sketch->plan.symbols[i];
        uint64_t words = symbol->type == OBJECT_IMAGE
                             ? step_number(&made->sketch->plan.steps[symbol->creator], KEY_WIDTH)
                             : symbol->size / 4;
        if (symbol->size && words < least && is_named(&made->statement, KEY_ARGS, symbol->name))
            least = words;
    }
    return least;
}

/* Some drivers compile a kernel again for each size of its groups, so there are few sizes. */
static uint64_t choose_work_items(struct composition *made)
{
    static const uint64_t counts[] = {16384, 1024, 256, 64, 16, 3, 1};
    size_t fitting = 0;
    while (counts[fitting] > least_words(made) && counts[fitting] > 1)
        fitting++;
    bool is_smaller = !made->statement.operands[KEY_ARGS] || CHANCE(made->sketch, 25);
    return counts[fitting +
                  (is_smaller ? sketch_below(made->sketch, COUNT_OF(counts) - fitting) : 0)];
}

static uint64_t size_of(const struct composition *made, enum key key)
{
    const struct symbol *symbol = sketch_symbol(made->sketch, made->statement.operands[key]);
    return symbol ? symbol->size : 0;
}

static uint64_t choose_number(struct composition *made, enum key key)
{
    struct sketch *sketch = made->sketch;
    const struct op *op = made->statement.op;
    uint64_t whole = size_of(made, op->flags & OP_RANGED ? KEY_TARGET : KEY_OF);
    switch (key) {
    case KEY_TARGET:
        return PICK(sketch, 2, 2, 3, 5, 40);
    case KEY_SIZE:
        if (op_targets(op, CREATES, TYPE(RANGE) | TYPE(PHYSICAL)))
            return UINT64_C(2) * MIB;
        if (size_of(made, KEY_TO) && CHANCE(sketch, 60))
            return size_of(made, KEY_TO);
        if (whole)
            return PICK(sketch, whole / 2, whole / 2, whole / 4, whole / 4, 4, 64, 256, whole - 4,
                        7);
        return CHANCE(sketch, 70) ? sketch->usual_size
                                  : PICK(sketch, 4, 12, 64, 256, 1001, KIB, 4100, 16384, 65536);
    case KEY_OFFSET:
        return PICK(sketch, whole / 2, whole / 2, whole / 4, 4, 64, 128, 512, 1);
    case KEY_WIDTH:
        return op_targets(op, CREATES, TYPE(IMAGE)) ? PICK(sketch, 1, 3, 16, 16, 16, 64)
                                                    : PICK(sketch, 4, 16, 64);
    case KEY_HEIGHT:
        return PICK(sketch, 1, 4, 16);
    case KEY_DEPTH:
    case KEY_COUNT:
        return PICK(sketch, 2, 4);
    default:
        return PICK(sketch, 1, 2);
    }
}

static void add_choice(struct composition *made, const struct operand_spec *spec)
{
    struct sketch *sketch = made->sketch;
    const char *api = sketch->shape.language->api;
    uint64_t feature = hash_of(spec->key, made->statement.op->name);
    size_t count = 1;
    for (const char *at = spec->choices; (at = strchr(at, '|'));) {
        int length = (int)strcspn(++at, "@|");
        bool is_foreign = at[length] == '@' && strncmp(at + length + 1, api, strlen(api)) != 0;
        if (!is_foreign && sketch_has(sketch, ++feature, 60) && !sketch_below(sketch, ++count))
            statement_set(&made->statement, spec->key, "%.*s", length, at);
    }
}

static void add_entry(struct composition *made)
{
    struct sketch *sketch = made->sketch;
    const struct symbol *of = sketch_symbol(sketch, made->statement.operands[KEY_OF]);
    const struct kernel_descriptor *kernel =
        of ? kernel_behind(&sketch->plan, (size_t)(of - sketch->plan.symbols)) : NULL;
    for (size_t i = 0, count = 0; !of && kernel_descriptor_at(i); i++)
        if (kernel_descriptor_at(i)->role < KERNEL_OF_BURN && !sketch_below(sketch, ++count))
            kernel = kernel_descriptor_at(i);
    if (kernel)
        statement_set(&made->statement, KEY_ENTRY, "%s", kernel->name);
}

/* Values differ from step to step and from one iteration to the next, so that stale ones show. */
static void add_value(struct composition *made, const struct operand_spec *spec)
{
    struct value value = {1 + (int64_t)sketch_below(made->sketch, 250), CHANCE(made->sketch, 75),
                          spec->kind == OPERAND_PATTERN};
    made->statement.operands[spec->key] = value_text(value);
}

static bool wants(struct composition *made, const struct operand_spec *spec)
{
    struct sketch *sketch = made->sketch;
    const struct op *op = made->statement.op;
    bool is_recorded = sketch->block && (sketch->block->flags & OP_RECORDS);
    switch (spec->key) {
    case KEY_OVERWRITE:
    case KEY_DATA:
    case KEY_ARGS:
    case KEY_ENTRY:
    case KEY_KIND:
    case KEY_MODE:
        return true;
    case KEY_VALUE:
        return spec->required || !op_operand(op, KEY_ENTRY);
    case KEY_EXPECT:
    case KEY_FAILS:
    case KEY_FROM:
    case KEY_OPTIONS:
        return false;
    case KEY_TARGET:
        return spec->required || CHANCE(sketch, 90);
    case KEY_IN:
        return !made->has_context && (!sketch_op_is_slow(sketch, op) || sketch->may_be_slow) &&
               CHANCE(sketch, 60);
    case KEY_ON:
        return !is_recorded &&
               (*made->context || (sketch_has(sketch, KEY_ON, 60) && CHANCE(sketch, 65)));
    case KEY_AFTER:
    case KEY_EVENT:
        return !is_recorded && sketch_has(sketch, KEY_AFTER, 70) && CHANCE(sketch, 45);
    case KEY_HEIGHT:
    case KEY_ASYNC:
        return CHANCE(sketch, 55);
    case KEY_WIDTH:
        return spec->required || CHANCE(sketch, made->statement.operands[KEY_KIND] ? 80 : 3);
    case KEY_OFFSET:
        return !made->has_offset &&
               (spec->required || (sketch_has(sketch, KEY_OFFSET, 60) && CHANCE(sketch, 60)));
    default:
        return spec->required || (sketch_has(sketch, spec->key, 60) && CHANCE(sketch, 35));
    }
}

static bool add_operand(struct composition *made, const struct operand_spec *spec)
{
    struct statement *statement = &made->statement;
    struct sketch *sketch = made->sketch;
    if (spec->key == KEY_IN && *made->context)
        statement_set(statement, KEY_IN, "%s", made->context);
    if (statement->operands[spec->key] || !wants(made, spec))
        return true;
    switch (spec->kind) {
    case OPERAND_OBJECT:
        if (spec->access != CREATES)
            return add_object(made, spec, spec->required || spec->key == KEY_ON);
        statement_set(statement, spec->key, "%s%zu",
                      spec->key == KEY_TARGET
                          ? statement->op->name
                          : object_type_name((enum object_type)__builtin_ctz(spec->types)),
                      ++sketch->names);
        return true;
    case OPERAND_OBJECTS:
        for (uint64_t more = spec->required ? 0 : PICK(sketch, 0, 0, 0, 1, 1, 2); more; more--)
            add_object(made, spec, false);
        return add_object(made, spec, spec->required);
    case OPERAND_ARGUMENTS:
        return add_arguments(made, *spec);
    case OPERAND_NUMBER:
        statement_set(statement, spec->key, "%llu",
                      (unsigned long long)choose_number(made, spec->key));
        return true;
    case OPERAND_EXTENT:
        statement_set(
            statement, spec->key, "%llu",
            (unsigned long long)(spec->required ? choose_work_items(made) : PICK(sketch, 1, 16)));
        return true;
    case OPERAND_CHOICE:
        add_choice(made, spec);
        return true;
    case OPERAND_TEXT:
        add_entry(made);
        return true;
    case OPERAND_FLAG:
        statement_set(statement, spec->key, "%s", "");
        return true;
    default:
        add_value(made, spec);
        return true;
    }
}

/* Memory and kernels come first, since they decide the context and the numbers. */
static int turn_of(const struct operand_spec *spec)
{
    if (spec->key == KEY_ON || spec->key == KEY_AFTER || spec->key == KEY_IN)
        return 1;
    return spec->types || spec->kind == OPERAND_CHOICE ? 0 : 2;
}

static bool add_operands(struct composition *made)
{
    const struct operand_spec *spec;
    for (int turn = 0; turn < 3; turn++)
        for (size_t i = 0; (spec = op_operand_at(made->statement.op, i)); i++)
            if (turn_of(spec) == turn &&
                (!add_operand(made, spec) ||
                 (made->sketch->workload.statement_count && !made->sketch->plan.steps)))
                return false;
    return true;
}

static bool goes_to_setup(struct composition *made)
{
    struct sketch *sketch = made->sketch;
    const struct op *op = made->statement.op;
    const struct symbol *context = sketch_symbol(sketch, made->context);
    if (made->needs_loop || (context && context->creator >= sketch->setup_count) ||
        (op->flags & OP_ENQUEUES) || !op_targets(op, CREATES, ANY_TYPE))
        return false;
    bool must = sketch_op_is_slow(sketch, op) ? !sketch->may_be_slow : sketch->block != NULL;
    return must || CHANCE(sketch, 45);
}

/* Adds the statement, and now and then releases what it made an object of or gave an event on.
 * Few programs let an object outlive its source, so drivers are seldom tested for it. */
static bool add_and_orphan(struct sketch *sketch, struct statement statement, bool wants_news)
{
    const char *source = statement.operands[statement.operands[KEY_EVENT] ? KEY_ON : KEY_OF];
    struct statement release = {.op = op_find("release"), .section = statement.section};
    if (source && !sketch->block && sketch_has(sketch, hash_of(0, "orphans"), 25) &&
        CHANCE(sketch, 50))
        statement_set(&release, KEY_TARGET, "%s", source);
    bool is_added = sketch_add(sketch, statement, wants_news);
    if (is_added && release.operands[KEY_TARGET])
        sketch_add(sketch, release, false);
    else
        statement_clear(&release);
    return is_added;
}

bool compose(struct sketch *sketch, const struct op *op, struct wishes wishes)
{
    char target[32], context[32];
    snprintf(target, sizeof target, "%s", wishes.target ? wishes.target : "");
    snprintf(context, sizeof context, "%s", wishes.context ? wishes.context : "");
    for (size_t tries = 0; tries < TRIES; tries++) {
        struct composition made = {
            .sketch = sketch, .statement.op = op, .has_context = wishes.context != NULL};
        memcpy(made.context, context, sizeof context);
        if (sketch_symbol(sketch, target))
            name_object(&made, KEY_TARGET, sketch_symbol(sketch, target));
        made.has_offset = wishes.offset != NULL;
        if (made.has_offset && *wishes.offset)
            statement_set(&made.statement, KEY_OFFSET, "%llu", (unsigned long long)*wishes.offset);
        bool is_complete = add_operands(&made);
        made.statement.section = is_complete && goes_to_setup(&made) ? SECTION_SETUP : SECTION_LOOP;
        if (!is_complete || (sketch_op_is_slow(sketch, op) && !sketch->may_be_slow &&
                             (made.statement.section == SECTION_LOOP || *context))) {
            statement_clear(&made.statement);
            return false;
        }
        if (op->flags & OP_BLOCK
                ? compose_block(sketch, made.statement)
                : add_and_orphan(sketch, made.statement, tries < 2 && !sketch->recursion))
            return true;
    }
    return false;
}
