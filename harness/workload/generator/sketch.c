#include "workload/generator/sketch.h"

#include "core/base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_REMEDIES = 5 };
/* Against a fill: only words that differ show a wrong address. */
enum { PATTERN_WEIGHT = 3 };

/* The finaliser of SplitMix64. */
static uint64_t mixed(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

uint64_t hash_of(uint64_t before, const char *text)
{
    uint64_t hash = mixed(before + 1);
    for (; *text; text++)
        hash = hash * 131 + (unsigned char)*text;
    return mixed(hash);
}

uint64_t sketch_below(struct sketch *sketch, uint64_t limit)
{
    return mixed(sketch->random += 0x9E3779B97F4A7C15) % limit;
}

bool sketch_has(const struct sketch *sketch, uint64_t feature, unsigned percent)
{
    return mixed(sketch->salt ^ feature) % 100 < percent;
}

bool sketch_op_is_slow(const struct sketch *sketch, const struct op *op)
{
    const struct operand_spec *of = op_operand(op, KEY_OF);
    bool needs_build =
        (of && of->required && of->types == TYPE(PROGRAM)) || op_targets(op, WRITES, TYPE(PROGRAM));
    return needs_build || (op->flags & OP_COMPILES) ||
           (sketch->generator->has_slow_contexts && op_operand(op, KEY_KIND) &&
            op_targets(op, CREATES, TYPE(CONTEXT)));
}

bool sketch_may_have_op(const struct sketch *sketch, const struct op *op)
{
    return op->strict_check != op_check_never &&
           (!op->api || strcmp(op->api, sketch->shape.language->api) == 0) &&
           (sketch->may_be_slow || !sketch_op_is_slow(sketch, op));
}

bool sketch_has_op(const struct sketch *sketch, const struct op *op)
{
    if (!sketch_may_have_op(sketch, op))
        return false;
    if (sketch_op_is_slow(sketch, op))
        return sketch_has(sketch, hash_of(0, op->name), 70);
    /* Most of what a driver does, it does for the commands that every API has. */
    bool is_common = !op->api && (op->flags & OP_ENQUEUES);
    return sketch_has(sketch, hash_of(0, op->name), sketch->share_of_ops * (1 + is_common));
}

const struct symbol *sketch_symbol(const struct sketch *sketch, const char *name)
{
    for (size_t i = sketch->plan.symbol_count; name && i-- > 0;)
        if (strcmp(sketch->plan.symbols[i].name, name) == 0)
            return &sketch->plan.symbols[i];
    return NULL;
}

static size_t end_of_section(const struct sketch *sketch, bool in_setup)
{
    return in_setup ? sketch->setup_count : sketch->workload.statement_count;
}

bool sketch_offers(const struct sketch *sketch, const struct op *op,
                   const struct operand_spec *spec, size_t symbol)
{
    const struct symbol *about = &sketch->plan.symbols[symbol];
    bool in_setup = sketch->block && sketch->block_in_setup;
    size_t end = end_of_section(sketch, in_setup);
    if (about->creator >= end)
        return false;
    /* To the checker the open block has ended, and its memory is the graph's. */
    if (sketch->block && about->graph && about->creator >= end - sketch->block_length)
        return spec->types >> about->type & 1;
    return plan_offers(&sketch->plan, sketch->block != NULL, op, spec, symbol);
}

static void insert(struct sketch *sketch, size_t at, struct statement statement)
{
    struct workload *workload = &sketch->workload;
    memmove(workload->statements + at + 1, workload->statements + at,
            (workload->statement_count++ - at) * sizeof statement);
    workload->statements[at] = statement;
    sketch->setup_count += statement.section == SECTION_SETUP;
}

static struct statement take_out(struct sketch *sketch, size_t at)
{
    struct workload *workload = &sketch->workload;
    struct statement statement = workload->statements[at];
    memmove(workload->statements + at, workload->statements + at + 1,
            (--workload->statement_count - at) * sizeof statement);
    sketch->setup_count -= statement.section == SECTION_SETUP;
    return statement;
}

static bool build(struct sketch *sketch, struct plan *plan)
{
    struct error ignored;
    for (size_t i = 0; i < sketch->workload.statement_count; i++)
        sketch->workload.statements[i].line = (int)i + 1;
    return plan_build_as(plan, &sketch->workload, PLAN_STRICT | PLAN_UNFINISHED, &ignored);
}

static void rebuild(struct sketch *sketch)
{
    plan_free(&sketch->plan);
    build(sketch, &sketch->plan);
}

void sketch_cut(struct sketch *sketch, size_t first, size_t count)
{
    for (; count; count--) {
        struct statement statement = take_out(sketch, first);
        statement_clear(&statement);
    }
    rebuild(sketch);
}

/* Why a statement was not added. The names are copies, as the plan that had them is gone. */
struct objection {
    bool is_curable;
    enum remedy remedy;
    char object[32], undefined[32];
    size_t rival;
    struct prediction prediction;
};

static void copy_name(char name[32], const struct plan *plan, size_t object)
{
    snprintf(name, 32, "%s", object ? plan->symbols[object - 1].name : "");
}

/* With `wants_contents` a step must not take words that are undefined. A read never may. */
static bool is_sound(struct sketch *sketch, const struct plan *plan, size_t at, bool wants_contents,
                     struct objection *objection)
{
    struct simulation simulation = simulate(plan, sketch->shape, false);
    const struct hazard *hazard = &simulation.hazard;
    objection->prediction = simulation.steps[at];
    free(simulation.steps);
    objection->is_curable = !hazard->what || (hazard->step == at && hazard->remedy);
    objection->remedy = hazard->remedy;
    objection->rival = hazard->rival;
    copy_name(objection->object, plan, hazard->object);
    copy_name(objection->undefined, plan, objection->prediction.undefined);
    if (plan->steps[at].op->flags & OP_RECEIVES)
        return !hazard->what && objection->prediction.has_value;
    return !hazard->what && !(wants_contents && *objection->undefined);
}

static bool try_statement(struct sketch *sketch, struct statement statement, size_t at,
                          bool wants_news, bool wants_contents, struct objection *objection)
{
    struct generator *generator = sketch->generator;
    struct plan plan;
    *objection = (struct objection){0};
    if (sketch->workload.statement_count == SKETCH_STATEMENTS)
        return false;
    insert(sketch, at, statement);
    if (build(sketch, &plan)) {
        if (generator->supports(generator->context, &plan, &plan.steps[at]) &&
            (!wants_news || coverage_of(generator, sketch->shape, &plan, &plan.steps[at], false)) &&
            is_sound(sketch, &plan, at, wants_contents, objection)) {
            plan_free(&sketch->plan);
            sketch->plan = plan;
            return true;
        }
        plan_free(&plan);
    }
    take_out(sketch, at);
    return false;
}

/* Makes the statement wait for its rival, through an event which that may first have to be given.
 */
static bool order_by_event(struct sketch *sketch, struct statement *statement, size_t rival)
{
    struct statement *other = &sketch->workload.statements[rival];
    if (!op_operand(other->op, KEY_EVENT) || !op_operand(statement->op, KEY_AFTER) ||
        other->nesting || statement->nesting)
        return false;
    if (!other->operands[KEY_EVENT]) {
        statement_set(other, KEY_EVENT, "event%zu", ++sketch->names);
        rebuild(sketch);
    }
    const char *event = other->operands[KEY_EVENT], *list = statement->operands[KEY_AFTER];
    if (!sketch->plan.steps || sketch_symbol(sketch, event)->released_at)
        return false;
    if (CHANCE(sketch, 20))
        return sketch_add_plain(sketch, "wait", KEY_TARGET, event);
    statement_set(statement, KEY_AFTER, "%s%s%s", list ? list : "", list ? "," : "", event);
    return true;
}

static bool give_contents(struct sketch *sketch, const char *memory)
{
    if (sketch->recursion >= SKETCH_TOO_DEEP)
        return false;
    sketch->recursion++;
    const struct op *op;
    size_t count = 0;
    const struct op *chosen = NULL;
    for (size_t i = 0; (op = op_at(i)); i++) {
        size_t weight = op_operand(op, KEY_DATA) ? PATTERN_WEIGHT : 1;
        if (op->effect == effect_value &&
            op_targets(op, WRITES, 1U << sketch_symbol(sketch, memory)->type) &&
            (!op->api || (op->flags & OP_TRANSFERS)) &&
            sketch_below(sketch, count += weight) < weight)
            chosen = op;
    }
    bool given = chosen && compose(sketch, chosen, (struct wishes){.target = memory});
    sketch->recursion--;
    return given;
}

static bool cure(struct sketch *sketch, struct statement *statement,
                 const struct objection *objection)
{
    static const struct {
        const char *op;
        enum key key;
    } remedies[] = {[REMEDY_FINISH] = {"finish", KEY_ON},
                    [REMEDY_FLUSH] = {"flush", KEY_ON},
                    [REMEDY_SIGNAL] = {"signal", KEY_TARGET},
                    [REMEDY_WAIT] = {"wait", KEY_TARGET},
                    [REMEDY_RELEASE] = {"release", KEY_TARGET}};
    const struct prediction *prediction = &objection->prediction;
    if (objection->rival && sketch_has(sketch, KEY_AFTER, 70) &&
        order_by_event(sketch, statement, objection->rival - 1))
        return true;
    if (objection->remedy)
        return sketch_add_plain(sketch, remedies[objection->remedy].op,
                                remedies[objection->remedy].key,
                                *objection->object ? objection->object : NULL);
    if (!prediction->known_size || !(statement->op->flags & OP_RANGED))
        return *objection->undefined && sketch_symbol(sketch, objection->undefined) &&
               give_contents(sketch, objection->undefined);
    uint64_t offset =
        prediction->known_offset +
        (statement->operands[KEY_OFFSET] ? strtoull(statement->operands[KEY_OFFSET], NULL, 10) : 0);
    if (offset)
        statement_set(statement, KEY_OFFSET, "%llu", (unsigned long long)offset);
    statement_set(statement, KEY_SIZE, "%llu", (unsigned long long)prediction->known_size);
    return true;
}

bool sketch_add(struct sketch *sketch, struct statement statement, bool wants_news)
{
    bool precedes_block = statement.section == SECTION_SETUP;
    bool joins_block = sketch->block && !precedes_block;
    bool in_setup = precedes_block || (joins_block && sketch->block_in_setup);
    statement.nesting = joins_block;
    statement.section = in_setup ? SECTION_SETUP : SECTION_LOOP;
    for (size_t tries = 0;
         tries <= MOST_REMEDIES && (sketch->plan.steps || !sketch->workload.statement_count);
         tries++) {
        struct objection objection;
        size_t at = end_of_section(sketch, in_setup);
        if (precedes_block && sketch->block && sketch->block_in_setup)
            at -= 1 + sketch->block_length;
        if (try_statement(sketch, statement, at, wants_news && !tries, tries < 2, &objection)) {
            sketch->block_length += joins_block;
            return true;
        }
        if (!objection.is_curable || in_setup || !cure(sketch, &statement, &objection))
            break;
    }
    statement_clear(&statement);
    return false;
}

bool sketch_add_plain(struct sketch *sketch, const char *op, enum key key, const char *name)
{
    struct statement statement = {.op = op_find(op), .section = SECTION_LOOP};
    if (sketch->recursion > 2 * SKETCH_TOO_DEEP)
        return false;
    if (name)
        statement_set(&statement, key, "%s", name);
    sketch->recursion++;
    bool added = sketch_add(sketch, statement, false);
    sketch->recursion--;
    return added;
}

bool sketch_renew(struct sketch *sketch, size_t symbol)
{
    const struct symbol *about = &sketch->plan.symbols[symbol];
    size_t at = sketch->workload.statement_count;
    if (sketch->block || at + 2 > SKETCH_STATEMENTS || about->creator >= sketch->setup_count ||
        about->renewed)
        return false;
    struct statement release = {.op = op_find("release"), .section = SECTION_LOOP};
    struct statement again = statement_copy(&sketch->workload.statements[about->creator]);
    struct objection objection;
    statement_set(&release, KEY_TARGET, "%s", about->name);
    again.section = SECTION_LOOP;
    insert(sketch, at, release);
    if (try_statement(sketch, again, at + 1, false, false, &objection))
        return true;
    statement_clear(&again);
    sketch_cut(sketch, at, 1);
    return false;
}
