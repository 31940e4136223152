#include "workload/generator/sketch.h"

#include "core/base/alloc.h"

#include <stdlib.h>
#include <string.h>

/* A build takes as long as a hundred workloads without one, so builds come late and seldom. */
enum { QUICK_WORKLOADS = 3000, SLOW_ONE_IN = 600, MOST_ATTEMPTS = 200, MOST_BLOCK_STEPS = 3 };

static bool fits_block(const struct sketch *sketch, const struct op *op)
{
    if (!sketch->block)
        return true;
    return (op->flags & (OP_ENQUEUES | OP_BLOCK)) == OP_ENQUEUES &&
           !((sketch->block->flags & OP_RECORDS) && (op->flags & (OP_TRANSFERS | OP_UNRECORDED)));
}

static size_t weight_of(const struct op *op)
{
    enum { COMMAND_WEIGHT = 3 };
    return op->flags & OP_ENQUEUES ? COMMAND_WEIGHT : 1;
}

static bool add_random_step(struct sketch *sketch)
{
    const struct op *op, *chosen = NULL;
    size_t total = 0;
    for (size_t i = 0; (op = op_at(i)); i++) {
        if (!fits_block(sketch, op) || !sketch_has_op(sketch, op))
            continue;
        if (sketch_below(sketch, total += weight_of(op)) < weight_of(op))
            chosen = op;
    }
    return chosen && compose(sketch, chosen, (struct wishes){0});
}

/* An object shows a fault of its making only once something is done with it. */
static void add_use_of_newest(struct sketch *sketch)
{
    enum { INCLUDED_WEIGHT = 6 }; /* against an operation that this workload leaves out */
    const struct symbol *newest = &sketch->plan.symbols[sketch->plan.symbol_count - 1];
    const struct op *op, *chosen = NULL;
    uint32_t type = 1U << newest->type;
    size_t total = 0;
    for (size_t i = 0; (op = op_at(i)); i++) {
        const struct operand_spec *target = op_operand(op, KEY_TARGET);
        if (!target || !(target->types & type) || target->access >= CREATES ||
            !sketch_may_have_op(sketch, op))
            continue;
        size_t weight = weight_of(op) * (sketch_has_op(sketch, op) ? INCLUDED_WEIGHT : 1);
        if (sketch_below(sketch, total += weight) < weight)
            chosen = op;
    }
    if (chosen && !newest->released_at)
        compose(sketch, chosen, (struct wishes){.target = newest->name});
}

static bool add_release(struct sketch *sketch, const struct symbol *symbol)
{
    char name[32];
    snprintf(name, sizeof name, "%s", symbol->name);
    uint32_t type = 1U << symbol->type;
    const struct op *op;
    for (size_t i = 0; (op = op_at(i)); i++)
        if ((op->flags & OP_ENQUEUES) && op_targets(op, RELEASES, type) &&
            (sketch_has_op(sketch, op) || type == TYPE(MAPPING)) && CHANCE(sketch, 80) &&
            compose(sketch, op, (struct wishes){.target = name}))
            return true;
    return sketch_add_plain(sketch, "release", KEY_TARGET, name);
}

/* A random object that the loop, or the open block, must still release. */
static const struct symbol *choose_unreleased(struct sketch *sketch, unsigned traits)
{
    const struct symbol *chosen = NULL;
    size_t count = 0;
    for (const struct symbol *each = sketch->plan.symbols;
         each && each < sketch->plan.symbols + sketch->plan.symbol_count; each++) {
        const struct statement *origin = sketch->plan.steps[each->creator].statement;
        bool is_owed = each->graph ? !each->released_at && !sketch->block
                                   : each->leaked && origin->nesting == (sketch->block != NULL);
        if (is_owed && (each->traits & traits) == traits && (!each->borrowers || each->graph) &&
            !sketch_below(sketch, ++count))
            chosen = each;
    }
    return chosen;
}

static void finish_queues(struct sketch *sketch)
{
    sketch_add_plain(sketch, "finish", KEY_ON, NULL);
    for (size_t i = 0; i < sketch->plan.symbol_count; i++)
        if (sketch->plan.symbols[i].type == OBJECT_QUEUE && !sketch->plan.symbols[i].released_at)
            sketch_add_plain(sketch, "finish", KEY_ON, sketch->plan.symbols[i].name);
}

static void signal_user_events(struct sketch *sketch)
{
    const struct symbol *event;
    for (size_t tries = 0;
         tries < SKETCH_STATEMENTS && (event = choose_unreleased(sketch, IS_UNSIGNALLED)); tries++)
        if (!compose(sketch, op_find("signal"), (struct wishes){.target = event->name}) &&
            (event = choose_unreleased(sketch, IS_UNSIGNALLED)))
            sketch_add_plain(sketch, "signal", KEY_TARGET, event->name);
}

static void release_the_rest(struct sketch *sketch)
{
    enum { MOST_FAILURES = 6 };
    const struct symbol *symbol;
    for (size_t failures = 0;
         failures < MOST_FAILURES && (symbol = choose_unreleased(sketch, 0));) {
        /* The checker wants a finish where the simulation would be content with an event. */
        bool wants_finish = symbol->using && (symbol->traits & IS_FREED_AT_ONCE);
        if (!add_release(sketch, symbol) && (++failures == MOST_FAILURES / 2 || wants_finish))
            finish_queues(sketch);
    }
}

/* An update has the steps of its graph. */
static void copy_recording(struct sketch *sketch, const char *graph)
{
    for (size_t i = 1; sketch_symbol(sketch, graph) &&
                       i <= sketch->plan.steps[sketch_symbol(sketch, graph)->creator].span;
         i++) {
        struct statement copy =
            statement_copy(&sketch->workload.statements[sketch_symbol(sketch, graph)->creator + i]);
        copy.section = SECTION_LOOP;
        sketch_add(sketch, copy, false);
    }
}

bool compose_block(struct sketch *sketch, struct statement statement)
{
    const struct op *op = statement.op;
    if (sketch->block) {
        statement_clear(&statement);
        return false;
    }
    const char *target = statement.operands[KEY_TARGET];
    bool in_setup = statement.section == SECTION_SETUP;
    if (!sketch_add(sketch, statement, false))
        return false;
    sketch->block = op;
    sketch->block_in_setup = in_setup;
    sketch->block_length = 0;
    if (op_targets(op, WRITES, ANY_TYPE))
        copy_recording(sketch, target);
    else
        for (size_t steps = 1 + sketch_below(sketch, MOST_BLOCK_STEPS); steps; steps--)
            add_random_step(sketch);
    signal_user_events(sketch);
    release_the_rest(sketch);
    for (size_t i = 0; i < sketch->plan.symbol_count; i++) {
        const struct symbol *symbol = &sketch->plan.symbols[i];
        if (symbol->graph && strcmp(sketch->plan.symbols[symbol->graph - 1].name, target) == 0 &&
            CHANCE(sketch, 50))
            add_release(sketch, symbol);
    }
    sketch->block = NULL;
    if (!sketch->block_length)
        sketch_cut(sketch, (in_setup ? sketch->setup_count : sketch->workload.statement_count) - 1,
                   1);
    else if (op_targets(op, CREATES, TYPE(GRAPH)) && CHANCE(sketch, 70))
        compose(sketch, op_find("replay"), (struct wishes){.target = target});
    return sketch->block_length > 0;
}

static void add_steps(struct sketch *sketch)
{
    /* A read changes what is in flight, so some workloads put it off and some do without. */
    bool reads_at_once = CHANCE(sketch, 35), reads_at_end = CHANCE(sketch, 70);
    size_t length = 3 + sketch_below(sketch, 10);
    for (size_t tries = 0; length && tries < 24; tries++) {
        size_t before = sketch->workload.statement_count, symbols = sketch->plan.symbol_count;
        bool renews = sketch->plan.symbol_count && sketch_has(sketch, hash_of(0, "renewal"), 15) &&
                      CHANCE(sketch, 15);
        size_t symbol = renews ? sketch_below(sketch, sketch->plan.symbol_count) : 0;
        if (renews && (sketch->may_be_slow || sketch->plan.symbols[symbol].type != OBJECT_KERNEL))
            length -= sketch_renew(sketch, symbol);
        else
            length -= add_random_step(sketch);
        if (sketch->plan.symbol_count > symbols && CHANCE(sketch, 35))
            add_use_of_newest(sketch);
        if (reads_at_once && sketch->workload.statement_count > before)
            read_back(sketch, sketch->workload.statement_count - 1);
    }
    signal_user_events(sketch);
    if (reads_at_end)
        read_back(sketch, 0);
    release_the_rest(sketch);
}

static bool has_unverified_read(const struct plan *plan, struct run_shape shape)
{
    struct simulation simulation = simulate(plan, shape, true);
    bool found = false;
    for (size_t i = 0; i < plan->step_count && !simulation.terminates; i++)
        found |=
            (plan->steps[i].op->flags & OP_RECEIVES) && !step_given(&plan->steps[i], KEY_EXPECT);
    free(simulation.steps);
    return found;
}

static bool conclude(struct sketch *sketch)
{
    struct plan plan;
    if (sketch->workload.statement_count == sketch->setup_count || !sketch->plan.steps)
        return false;
    bool is_sound = plan_build_predicted(&plan, &sketch->workload, sketch->shape);
    if (!is_sound) { /* as a rule, one iteration races with the next */
        sketch_cut(sketch, 0, 0);
        finish_queues(sketch);
        is_sound = plan_build_predicted(&plan, &sketch->workload, sketch->shape);
    }
    if (!is_sound)
        return false;
    is_sound = !has_unverified_read(&plan, sketch->shape);
    for (size_t i = 0; is_sound && i < sketch->workload.statement_count; i++)
        coverage_of(sketch->generator, sketch->shape, &plan, &plan.steps[i], true);
    plan_free(&plan);
    return is_sound;
}

static void begin(struct sketch *sketch)
{
    enum { FEWEST_COMMANDS = 2 };
    sketch->shape = (struct run_shape){sketch->generator->language, 1, 1};
    sketch->share_of_ops = (unsigned)PICK(sketch, 10, 15, 20, 30, 40);
    for (size_t commands = 0; commands < FEWEST_COMMANDS;) {
        sketch->salt = sketch_below(sketch, UINT64_MAX);
        commands = 0;
        for (size_t i = 0; op_at(i); i++)
            commands += (op_at(i)->flags & OP_ENQUEUES) && !op_at(i)->needs[0].traits &&
                        sketch_has_op(sketch, op_at(i));
    }
    sketch->may_be_slow =
        sketch->generator->count > QUICK_WORKLOADS && !sketch_below(sketch, SLOW_ONE_IN);
    sketch->usual_size =
        CHANCE(sketch, 2) ? 1 << 20 : PICK(sketch, 64, 256, 1024, 1024, 4096, 4096, 4096, 65536);
    if (!sketch->may_be_slow && CHANCE(sketch, 20))
        sketch->shape.depth = PICK(sketch, 2, 4, 4, 16);
    if (!sketch->may_be_slow && CHANCE(sketch, 8))
        sketch->shape.threads = PICK(sketch, 2, 2, 3);
    sketch->workload =
        (struct workload){.name = xstrdup(GENERATED_TAG),
                          .origin = xstrdup(GENERATED_TAG),
                          .tags = xstrdup(GENERATED_TAG),
                          .depth = sketch->shape.depth > 1 ? sketch->shape.depth : 0,
                          .threads = sketch->shape.threads > 1 ? sketch->shape.threads : 0,
                          .statements = xcalloc(SKETCH_STATEMENTS, sizeof(struct statement)),
                          .loop_count = 1};
}

bool generator_next(struct generator *generator, struct workload *workload)
{
    uint64_t start = hash_of(hash_of(generator->seed, "") + generator->count++, "");
    for (size_t attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        struct sketch sketch = {.generator = generator, .random = hash_of(start + attempt, "")};
        begin(&sketch);
        add_steps(&sketch);
        bool is_sound = conclude(&sketch);
        plan_free(&sketch.plan);
        *workload = sketch.workload;
        if (is_sound)
            return true;
        workload_free(workload);
    }
    return false;
}

void generator_free(struct generator *generator)
{
    free(generator->covered);
}
