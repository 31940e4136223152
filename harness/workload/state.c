/* The live objects, and which steps they admit. A workload that breaks one of these rules would
 * fail on a correct driver, and the driver would get the blame. */
#include "core/base/alloc.h"
#include "core/base/suggest.h"
#include "workload/checker.h"
#include "workload/scan.h"

#include <string.h>
#include <strings.h>

static const struct statement *origin_of(const struct plan *plan, const struct symbol *symbol)
{
    return plan->steps[symbol->creator].statement;
}

/* The latest symbol of that name, or NULL. */
static struct symbol *find_symbol(const struct plan *plan, const char *name)
{
    for (size_t i = plan->symbol_count; i-- > 0;)
        if (strcasecmp(plan->symbols[i].name, name) == 0)
            return &plan->symbols[i];
    return NULL;
}

/* Its release undoes what set-up did, so the loop must make it in the same way. */
static bool renew(struct checker *checker, const struct step *step, struct symbol *symbol,
                  uint32_t types)
{
    static const enum key shape[] = {KEY_SIZE,  KEY_OFFSET, KEY_KIND,  KEY_WIDTH, KEY_HEIGHT,
                                     KEY_DEPTH, KEY_COUNT,  KEY_LEVEL, KEY_IN,    KEY_OF,
                                     KEY_TO,    KEY_ON,     KEY_ENTRY, KEY_FAILS};
    const struct step *first = &checker->plan->steps[symbol->creator];
    bool is_alike =
        types == 1U << symbol->type && (step->op == first->op || symbol->type == OBJECT_EVENT);
    for (size_t i = 0; symbol->type != OBJECT_EVENT && i < COUNT_OF(shape); i++)
        is_alike &= step_given(step, shape[i]) == step_given(first, shape[i]) &&
                    step_number(step, shape[i]) == step_number(first, shape[i]) &&
                    step->operand[shape[i]]->object == first->operand[shape[i]]->object;
    symbol->released_at = 0;
    symbol->using = NULL;
    return is_alike || REFUSE(checker, "'%s' must be created again as it was at line %d",
                              symbol->name, first->statement->line);
}

static bool create(struct checker *checker, const struct step *step, uint32_t types,
                   const char *name)
{
    struct plan *plan = checker->plan;
    struct symbol *symbol = find_symbol(plan, name);
    if (!is_identifier(name) || !strcasecmp(name, "iteration") || !strcasecmp(name, "index"))
        return REFUSE(checker, "'%.40s' cannot be the name of an object", name);
    if (symbol && symbol_lives(symbol))
        return REFUSE(checker, "'%s' exists already, from line %d", name,
                      origin_of(plan, symbol)->line);
    plan->loop_creates |= step->statement->section == SECTION_LOOP;
    if (symbol && symbol->renewed && step->statement->section == SECTION_LOOP)
        return renew(checker, step, symbol, types);
    symbol = ARRAY_APPEND(plan->symbols, plan->symbol_count);
    *symbol = (struct symbol){
        .name = name, .type = (enum object_type)__builtin_ctz(types), .creator = step->index};
    /* What is expected to fail creates nothing. */
    symbol->released_at = step->statement->operands[KEY_FAILS] ? step->statement->line : 0;
    return true;
}

static bool refuse_unknown(struct checker *checker, const char *name)
{
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < checker->plan->symbol_count; i++)
        suggestion_consider(&suggestion, checker->plan->symbols[i].name);
    error_format(checker->error, STATUS_USAGE, "nothing named '%.40s' has been created", name);
    return suggestion.best && error_remedy(checker->error, "Did you mean '%s'?", suggestion.best);
}

static bool refuse_type(struct checker *checker, const struct symbol *symbol, uint32_t types)
{
    char needed[256] = "";
    for (; types; types &= types - 1) {
        size_t used = strlen(needed);
        snprintf(needed + used, sizeof needed - used, "%s%s", used ? " or " : "",
                 object_type_name((enum object_type)__builtin_ctz(types)));
    }
    return REFUSE(checker, "'%s' is of type %s, and %s is needed here", symbol->name,
                  object_type_name(symbol->type), needed);
}

/* How many loops and blocks repeat the statement. */
static size_t scope_of(const struct statement *statement)
{
    return statement->nesting + (statement->section == SECTION_LOOP);
}

/* Whether the step releases what set-up or the previous iteration made, to make it again. */
static bool begins_renewal(const struct plan *plan, const struct step *step,
                           const struct symbol *symbol)
{
    return (RENEWABLE_TYPES & (1U << symbol->type)) && !(symbol->traits & IS_USER_EVENT) &&
           plan->loop_count == 1 && step->statement->section == SECTION_LOOP && !step->repeated &&
           step_followed_by(plan, step, CREATES, symbol->name);
}

static bool may_name(struct checker *checker, const struct step *step,
                     const struct operand_spec *spec, struct symbol *symbol, const char *name)
{
    const struct statement *origin = origin_of(checker->plan, symbol);
    if (symbol->released_at && symbol->graph)
        return REFUSE(checker, "'%s' exists only from a replay of '%s' to its release", name,
                      checker->plan->symbols[symbol->graph - 1].name);
    if (symbol->released_at)
        return REFUSE(checker, "'%s' does not exist after line %d", name, symbol->released_at);
    if (symbol->leaked)
        return REFUSE(checker, "'%s' belongs to the loop or block of line %d", name, origin->line);
    if (!(spec->types & (1U << symbol->type)))
        return refuse_type(checker, symbol, spec->types);
    const struct statement *allocation = symbol->graph ? symbol->replay : origin;
    if (spec->access != RELEASES || scope_of(allocation) == scope_of(step->statement) ||
        (symbol->graph && !scope_of(step->statement)))
        return true;
    if ((symbol->renewed = begins_renewal(checker->plan, step, symbol)))
        return true;
    error_format(checker->error, STATUS_USAGE,
                 "'%s' is created once, at line %d, and would be released repeatedly", name,
                 origin->line);
    return error_remedy(checker->error,
                        "To replace it in each iteration, create it again under the same name.");
}

bool checker_object(struct checker *checker, struct step *step, const struct operand_spec *spec,
                    const char *name, size_t *object)
{
    if (spec->access == CREATES && !create(checker, step, spec->types, name))
        return false;
    struct symbol *symbol = find_symbol(checker->plan, name);
    if (!symbol)
        return refuse_unknown(checker, name);
    *object = (size_t)(symbol - checker->plan->symbols);
    *ARRAY_APPEND(step->references, step->reference_count) = (struct reference){*object, spec};
    return spec->access == CREATES || may_name(checker, step, spec, symbol, name);
}

static const struct trait_need *unmet_need(const struct op *op, enum key key,
                                           const struct symbol *symbol, bool is_to_fail)
{
    for (const struct trait_need *need = op->needs; need < op->needs + OP_MAX_NEEDS; need++)
        if (need->key == key && (need->traits & ~symbol->traits) &&
            (!is_to_fail || need->even_to_fail))
            return need;
    return NULL;
}

static size_t context_of(const struct plan *plan, const struct step *step)
{
    if (op_operand(step->op, KEY_IN))
        return step_given(step, KEY_IN) ? 1 + step->operand[KEY_IN]->object : 0;
    enum key key = op_operand(step->op, KEY_ON) ? KEY_ON
                   : step_given(step, KEY_OF)   ? KEY_OF
                                                : KEY_TARGET;
    return step_given(step, key) && op_operand(step->op, key)->kind == OPERAND_OBJECT
               ? step_symbol(plan, step, key)->context
               : 0;
}

static bool check_context(struct checker *checker, const struct step *step, struct symbol *symbol)
{
    size_t context = context_of(checker->plan, step);
    if (symbol->creator == step->index)
        symbol->context = context;
    if (symbol->context == context || checker->shares_contexts || step_given(step, KEY_FAILS) ||
        ((TYPE(CONTEXT) | TYPE(DEVICE) | TYPE(BINARY)) & (1U << symbol->type)))
        return true;
    error_format(checker->error, STATUS_USAGE, "'%s' belongs to another context", symbol->name);
    return error_remedy(checker->error, "%s",
                        op_operand(step->op, KEY_ON)
                            ? "Create it and a queue with the same in=, and name that queue in on=."
                            : "Give the objects that work together the same in=.");
}

/* Counts what the creator's object needs for as long as it lives. A recording does not need its
 * queues. */
static void count_borrowed(struct plan *plan, const struct step *creator, int change)
{
    bool records = creator->op->flags & OP_RECORDS;
    if (step_given(creator, KEY_FAILS) || !(records || (creator->op->flags & OP_BORROWS)))
        return;
    for (const struct step *step = creator + records; step <= creator + creator->span; step++)
        FOR_REFERENCES (each, step)
            if ((each->spec->access == USES || each->spec->access == WRITES) &&
                plan->symbols[each->symbol].type != OBJECT_EVENT &&
                !(records && each->spec->key == KEY_ON))
                plan->symbols[each->symbol].borrowers += (size_t)change;
}

void checker_lend(struct plan *plan, const struct step *step)
{
    FOR_REFERENCES (each, step)
        if (each->spec->access == CREATES && plan->symbols[each->symbol].type != OBJECT_EVENT)
            count_borrowed(plan, step, 1);
}

static bool release(struct checker *checker, const struct step *step, struct symbol *symbol)
{
    const struct step *creator = &checker->plan->steps[symbol->creator];
    /* A recording may create and release objects of its own. */
    bool recorded_together = step->repeated && creator->repeated && checker->shares_contexts;
    if (symbol->borrowers && !recorded_together && !symbol->graph) {
        error_format(checker->error, STATUS_USAGE,
                     "'%s' is still mapped, recorded or a part of another object", symbol->name);
        return error_remedy(checker->error, "Unmap or release first what was made from it.");
    }
    if (symbol->traits & IS_UNSIGNALLED)
        return REFUSE(checker, "the user event '%s' is released without a signal", symbol->name);
    if (symbol->using && !(step->op->flags & OP_ENQUEUES) && (symbol->traits & IS_FREED_AT_ONCE)) {
        error_format(checker->error, STATUS_USAGE, "line %d may still be using '%s'",
                     symbol->using->statement->line, symbol->name);
        return error_remedy(checker->error, "Put a finish for its queue before the release.");
    }
    if (symbol->type != OBJECT_EVENT && !symbol->graph)
        count_borrowed(checker->plan, creator, -1);
    symbol->released_at = step->statement->line;
    return true;
}

static void mark_in_use(const struct plan *plan, const struct step *step, struct symbol *symbol)
{
    symbol->using = step;
    if (symbol->traits & IS_PART)
        mark_in_use(plan, step, step_symbol(plan, &plan->steps[symbol->creator], KEY_OF));
}

static bool use(struct checker *checker, const struct step *step, struct symbol *symbol,
                enum key key)
{
    const struct op *op = step->op;
    bool unsignalled = symbol->traits & IS_UNSIGNALLED;
    if (key == KEY_TARGET && (op->revokes & IS_UNSIGNALLED) &&
        (!unsignalled || scope_of(step->statement) > scope_of(origin_of(checker->plan, symbol))))
        return REFUSE(checker, "a user event is signalled only once");
    if (unsignalled && op->waits == WAITS_FOR_EVENTS)
        return REFUSE(checker, "this would wait for ever: the user event has had no signal");
    if (op->flags & OP_ENQUEUES)
        mark_in_use(checker->plan, step, symbol);
    return true;
}

static void grant(const struct plan *plan, const struct step *step)
{
    const struct op *op = step->op;
    if (step_given(step, KEY_EVENT) && step_has(plan, step, KEY_ON, IS_PROFILED))
        step_symbol(plan, step, KEY_EVENT)->traits = IS_PROFILED;
    if (op->revokes)
        step_symbol(plan, step, KEY_TARGET)->traits &= ~op->revokes;
    if (step_grants(step))
        step_symbol(plan, step, KEY_TARGET)->traits |= step_grants(step);
}

static bool waits_for(const struct plan *plan, const struct step *step, const struct step *command)
{
    if (!op_operand(step->op, KEY_ON) || step_given(step, KEY_ON) != step_given(command, KEY_ON) ||
        step->operand[KEY_ON]->object != command->operand[KEY_ON]->object)
        return false;
    return step->op->waits == WAITS_FOR_QUEUE ||
           (step_awaits_itself(step) &&
            (step == command || !step_has(plan, step, KEY_ON, IS_OUT_OF_ORDER)));
}

/* A blocking transfer ends no command, as it no longer blocks at a greater --depth. */
static bool end_commands(struct checker *checker, const struct step *step)
{
    const struct plan *plan = checker->plan;
    for (struct symbol *each = plan->symbols; each && each < plan->symbols + plan->symbol_count;
         each++) {
        bool waits = each->using && waits_for(plan, step, each->using);
        if (waits && (each->traits & IS_UNSIGNALLED) &&
            step->statement->loop == each->using->statement->loop)
            return REFUSE(checker, "this would wait for ever: '%s' has had no signal", each->name);
        if (step->op->waits == WAITS_FOR_ALL || (waits && step->op->waits == WAITS_FOR_QUEUE))
            each->using = NULL;
    }
    return true;
}

bool checker_apply(struct checker *checker, const struct step *step)
{
    bool is_to_fail = step_given(step, KEY_FAILS);
    FOR_REFERENCES (each, step) {
        struct symbol *symbol = &checker->plan->symbols[each->symbol];
        enum access access = each->spec->access;
        const struct trait_need *need = unmet_need(step->op, each->spec->key, symbol, is_to_fail);
        if (need)
            return REFUSE(checker, need->refusal, symbol->name);
        if (!check_context(checker, step, symbol) ||
            (access == RELEASES && !release(checker, step, symbol)) ||
            (access <= WRITES && !is_to_fail && !use(checker, step, symbol, each->spec->key)))
            return false;
    }
    if (!is_to_fail)
        grant(checker->plan, step);
    return end_commands(checker, step);
}

bool plan_offers(const struct plan *plan, size_t nesting, const struct op *op,
                 const struct operand_spec *spec, size_t symbol)
{
    const struct symbol *about = &plan->symbols[symbol];
    const struct statement *origin = origin_of(plan, about);
    if (about->released_at || !(spec->types & (1U << about->type)) ||
        (origin->nesting > nesting && !about->graph) || unmet_need(op, spec->key, about, false))
        return false;
    /* What counts as leaked is still there while its loop or block goes on. */
    for (size_t i = about->creator; about->leaked && i < plan->teardown.first; i++) {
        const struct statement *later = plan->steps[i].statement;
        if (later->nesting < origin->nesting || later->section != origin->section ||
            later->loop != origin->loop)
            return false;
    }
    return spec->access != RELEASES || about->graph ||
           (scope_of(origin) == nesting + 1 && !about->borrowers &&
            !(about->traits & IS_UNSIGNALLED));
}
