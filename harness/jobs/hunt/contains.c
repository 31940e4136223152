#include "jobs/hunt/contains.h"

#include "core/base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COMPARISONS = 4000, MOST_SYMBOLS = 32 };

/* For each symbol of the part, 1 + that of the whole, or 0 while there is none. The thread's own
 * queue counts as one more symbol of each. */
struct correspondence {
    size_t symbols[MOST_SYMBOLS + 1];
};

struct embedding {
    const struct candidate *whole, *part;
    struct prediction *whole_steps, *part_steps;
    size_t comparisons;
};

static bool is_plain(const struct step *step, const char *op)
{
    return strcmp(step->op->name, op) == 0 && !step_given(step, KEY_KIND) &&
           !step_given(step, KEY_MODE) && !step_given(step, KEY_IN);
}

static bool ends_mapping(const struct plan *plan, const struct step *step)
{
    return op_targets(step->op, RELEASES, ANY_TYPE) &&
           step_type(plan, step, KEY_TARGET) == OBJECT_MAPPING;
}

static bool can_stand_for(const struct plan *plan, const struct step *step,
                          const struct step *wanted)
{
    bool is_command = (step->op->flags & OP_ENQUEUES) || ends_mapping(plan, step);
    if (is_plain(wanted, "mark"))
        return is_command || ((step_grants(step) & IS_USER_EVENT) && !step_given(wanted, KEY_ON));
    return step->op == wanted->op || (is_plain(wanted, "fill") && is_command) ||
           (is_plain(wanted, "buffer") && op_targets(step->op, CREATES, MEMORY_TYPES)) ||
           (is_plain(wanted, "wait") && step->op->waits == WAITS_FOR_EVENTS) ||
           (is_plain(wanted, "queue") && op_targets(step->op, CREATES, TYPE(QUEUE))) ||
           (op_targets(wanted->op, RELEASES, TYPE(MAPPING)) && wanted->op->api &&
            ends_mapping(plan, step));
}

static bool has_operand(const struct embedding *embedding, const struct step *step,
                        const struct step *wanted, const struct operand_spec *spec)
{
    enum key key = spec->key;
    if (!step_given(wanted, key) || spec->types || spec->kind == OPERAND_PATTERN ||
        spec->kind == OPERAND_VALUE || key == KEY_FAILS)
        return true;
    if (key == KEY_SIZE)
        return 2 * (step->bytes ? step->bytes
                                : step_symbol(&embedding->whole->plan, step, KEY_TARGET)->size) >=
               wanted->bytes;
    if (spec->kind == OPERAND_CHOICE || key == KEY_ENTRY)
        return strcmp(step->operand[key]->text, wanted->operand[key]->text) == 0 ||
               strcmp(wanted->operand[key]->text, "empty") == 0;
    return (step_given(step, key) || (key == KEY_ASYNC && embedding->whole->depth > 1)) &&
           (key != KEY_TARGET || step_number(step, key) >= step_number(wanted, key));
}

/* Two objects of the part are two of the whole. */
static bool pair(struct correspondence *known, size_t own, size_t other)
{
    for (size_t i = 0; i <= MOST_SYMBOLS; i++)
        if (i != own && known->symbols[i] == 1 + other)
            return false;
    if (!known->symbols[own])
        known->symbols[own] = 1 + other;
    return known->symbols[own] == 1 + other;
}

static size_t queue_of(const struct plan *plan, const struct step *step, size_t own_queue)
{
    if (ends_mapping(plan, step) && !op_operand(step->op, KEY_ON))
        step = step_creator(plan, step, KEY_TARGET);
    return step_given(step, KEY_ON) ? step->operand[KEY_ON]->object : own_queue;
}

static bool pair_reference(struct correspondence *known, const struct step *step,
                           const struct step *wanted, const struct reference *reference)
{
    FOR_REFERENCES (each, step) {
        bool has_role =
            step->op == wanted->op || reference->spec->key == KEY_AFTER
                ? each->spec->key == reference->spec->key
                : (each->spec->access == CREATES) == (reference->spec->access == CREATES) &&
                      (each->spec->types & reference->spec->types ||
                       wanted->op == op_find("buffer"));
        if (has_role && (reference->spec->access == CREATES || known->symbols[reference->symbol]) &&
            pair(known, reference->symbol, each->symbol))
            return true;
    }
    return false;
}

static bool is_like(const struct embedding *embedding, struct correspondence *known,
                    const struct step *step, const struct step *wanted)
{
    const struct plan *whole = &embedding->whole->plan;
    if (!can_stand_for(whole, step, wanted) ||
        step->statement->section < wanted->statement->section ||
        step->statement->nesting < wanted->statement->nesting ||
        embedding->whole_steps[step->index].in_flight <
            embedding->part_steps[wanted->index].in_flight)
        return false;
    const struct operand_spec *spec;
    for (size_t i = 0; (spec = op_operand_at(wanted->op, i)); i++)
        if (!has_operand(embedding, step, wanted, spec))
            return false;
    FOR_REFERENCES (each, wanted)
        if (each->spec->key != KEY_ON && !pair_reference(known, step, wanted, each))
            return false;
    return !op_operand(wanted->op, KEY_ON) || (step_grants(step) & IS_USER_EVENT) ||
           pair(known, queue_of(&embedding->part->plan, wanted, MOST_SYMBOLS),
                queue_of(whole, step, whole->symbol_count));
}

static bool embeds(struct embedding *embedding, struct correspondence known, size_t index,
                   size_t first)
{
    if (index == embedding->part->workload.statement_count)
        return true;
    const struct step *wanted = &embedding->part->plan.steps[index];
    bool is_any_queue = is_plain(wanted, "queue") && wanted->statement->section == SECTION_SETUP;
    if (is_any_queue || (is_plain(wanted, "release") && !embedding->part_steps[index].in_flight))
        return embeds(embedding, known, index + 1, first);
    /* What only gives an object is put in order by the steps that use it. */
    bool is_anywhere = op_targets(wanted->op, CREATES, ANY_TYPE) ||
                       (is_plain(wanted, "mark") && step_given(wanted, KEY_EVENT));
    for (size_t i = is_anywhere ? 0 : first; i < embedding->whole->workload.statement_count &&
                                             embedding->comparisons++ < MOST_COMPARISONS;
         i++) {
        struct correspondence more = known;
        if (is_like(embedding, &more, &embedding->whole->plan.steps[i], wanted) &&
            embeds(embedding, more, index + 1, is_anywhere ? first : i + 1))
            return true;
    }
    return false;
}

bool workload_has_operations_of(const struct plan *whole, const struct plan *part)
{
    for (size_t i = 0; i < part->workload->statement_count; i++) {
        bool found = is_plain(&part->steps[i], "queue");
        for (size_t n = 0; !found && n < whole->step_count; n++)
            found = can_stand_for(whole, &whole->steps[n], &part->steps[i]);
        if (!found)
            return false;
    }
    return true;
}

bool workload_contains(const struct candidate *whole, const struct candidate *part)
{
    if ((part->depth > 1 && whole->depth == 1) || (part->threads > 1 && whole->threads == 1) ||
        part->plan.symbol_count > MOST_SYMBOLS ||
        !workload_has_operations_of(&whole->plan, &part->plan))
        return false;
    struct embedding embedding = {whole, part,
                                  simulate(&whole->plan, candidate_shape(whole), true).steps,
                                  simulate(&part->plan, candidate_shape(part), true).steps, 0};
    bool contains = embeds(&embedding, (struct correspondence){0}, 0, 0);
    free(embedding.whole_steps);
    free(embedding.part_steps);
    return contains;
}
