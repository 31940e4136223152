/* Edits that may well make a workload unsound, which the simulation in draft_finish then refuses.
 * They lead the many ways to set off one fault to the same plainest one. */
#include "jobs/repro/edits.h"

#include "core/base/alloc.h"

#include <string.h>

/* The symbol that a step creates as its target, or NULL. */
static const struct symbol *created_by(const struct plan *plan, const struct step *step)
{
    return op_targets(step->op, CREATES, ANY_TYPE) ? step_symbol(plan, step, KEY_TARGET) : NULL;
}

static void keep_operands_of(struct candidate *draft, size_t index, const struct op *op)
{
    draft->workload.statements[index].op = op;
    for (enum key key = 0; key < KEY_TOTAL; key++)
        if (!op_operand(op, key) || key == KEY_KIND || key == KEY_MODE)
            draft_set(draft, index, key, NULL);
}

/* Takes out the steps that create or release the symbol, but for `spared`. One that gives an event
 * stays as a marker. */
static void delete_its_life(struct candidate *draft, const struct plan *plan, size_t symbol,
                            size_t spared)
{
    for (const struct step *step = plan->steps;
         step < plan->steps + plan->workload->statement_count; step++) {
        FOR_REFERENCES (each, step) {
            if (each->symbol != symbol || each->spec->access < CREATES || step->index == spared ||
                step->span)
                continue;
            if (step_given(step, KEY_EVENT) && each->spec->key != KEY_EVENT)
                keep_operands_of(draft, step->index, op_find("mark"));
            else
                draft_delete(draft, step->index);
        }
    }
}

/* What the step made or ended goes with it. A user event becomes the marker's own. */
static bool to_marker(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    bool is_user_event = step_grants(step) & IS_USER_EVENT;
    FOR_REFERENCES (each, step)
        if (each->spec->access >= CREATES && plan->symbols[each->symbol].type != OBJECT_EVENT)
            delete_its_life(draft, plan, each->symbol, step->index);
    for (size_t i = step->index; is_user_event && i < plan->workload->statement_count; i++)
        if ((plan->steps[i].op->revokes & IS_UNSIGNALLED) &&
            plan->steps[i].operand[KEY_TARGET]->object == step->operand[KEY_TARGET]->object)
            draft_delete(draft, i);
    if (is_user_event)
        draft_set(draft, step->index, KEY_EVENT, step->operand[KEY_TARGET]->text);
    if (step->op->waits == WAITS_FOR_EVENTS)
        draft_set(draft, step->index, KEY_AFTER, step->operand[KEY_TARGET]->text);
    keep_operands_of(draft, step->index, op_find("mark"));
    return is_user_event || step->op->waits == WAITS_FOR_EVENTS || (step->op->flags & OP_ENQUEUES);
}

/* Of the first or the last memory that the step names. */
static bool to_fill_of(struct candidate *draft, const struct plan *plan, const struct step *step,
                       bool takes_last)
{
    const struct op *op = op_find("fill");
    const char *memory = NULL;
    FOR_REFERENCES (each, step)
        if ((MEMORY_TYPES >> plan->symbols[each->symbol].type & 1) && (!memory || takes_last))
            memory = plan->symbols[each->symbol].name;
    keep_operands_of(draft, step->index, op);
    draft_set(draft, step->index, KEY_TARGET, memory);
    draft_set(draft, step->index, KEY_VALUE, "iteration");
    return memory && step->op != op && (step->op->flags & OP_ENQUEUES);
}

static bool to_fill(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    return to_fill_of(draft, plan, step, false);
}

static bool to_fill_of_last(struct candidate *draft, const struct plan *plan,
                            const struct step *step)
{
    return to_fill_of(draft, plan, step, true);
}

static bool to_finish(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    const struct op *finish = op_find("finish");
    keep_operands_of(draft, step->index, finish);
    if (step->op->waits == WAITS_FOR_EVENTS)
        draft_set(draft, step->index, KEY_ON,
                  step_creator(plan, step, KEY_TARGET)->statement->operands[KEY_ON]);
    return step->op != finish && (step->op->waits || step_awaits_itself(step));
}

static bool to_wait(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    (void)plan;
    keep_operands_of(draft, step->index, op_find("wait"));
    return step->op != op_find("wait") && step->op->waits == WAITS_FOR_EVENTS;
}

static bool to_release(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    bool is_command = op_targets(step->op, RELEASES, ANY_TYPE) && (step->op->flags & OP_ENQUEUES);
    keep_operands_of(draft, step->index, op_find("release"));
    /* The release of a mapping makes more calls than its unmap. */
    return is_command && step_type(plan, step, KEY_TARGET) != OBJECT_MAPPING;
}

static bool to_unmap(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    if (step->op != op_find("release") || step_type(plan, step, KEY_TARGET) != OBJECT_MAPPING)
        return false;
    keep_operands_of(draft, step->index, op_find("unmap"));
    draft_set(draft, step->index, KEY_ON,
              step_creator(plan, step, KEY_TARGET)->statement->operands[KEY_ON]);
    return true;
}

static void move_to_end(struct candidate *draft, size_t index)
{
    struct statement *statements = draft->workload.statements, moved = statements[index];
    size_t last = draft->workload.statement_count - 1;
    memmove(statements + index, statements + index + 1, (last - index) * sizeof moved);
    statements[last] = moved;
}

static bool signals_in_callback(const struct step *step)
{
    return (step->op->revokes & IS_UNSIGNALLED) && step_given(step, KEY_AFTER) && !step->repeated;
}

/* The host signals and releases the event last, in place of a callback. */
static bool to_late_signal(struct candidate *draft, const struct plan *plan,
                           const struct step *step)
{
    for (size_t i = step->index; signals_in_callback(step) && i < plan->workload->statement_count;
         i++) {
        if (!op_targets(plan->steps[i].op, RELEASES, TYPE(EVENT)) ||
            plan->steps[i].operand[KEY_TARGET]->object != step->operand[KEY_TARGET]->object)
            continue;
        draft_set(draft, step->index, KEY_AFTER, NULL);
        move_to_end(draft, step->index);
        move_to_end(draft, i - 1);
        return true;
    }
    return false;
}

/* The same after a flush, which a run's own wait for the queues had made before the callback. */
static bool to_signal_after_flush(struct candidate *draft, const struct plan *plan,
                                  const struct step *step)
{
    struct workload *workload = &draft->workload;
    if (!to_late_signal(draft, plan, step))
        return false;
    size_t signal = workload->statement_count - 2;
    struct statement flush = {.op = op_find("flush"), .section = SECTION_LOOP};
    for (size_t i = signal; i-- > 0 && !flush.line;) {
        const struct statement *command = &workload->statements[i];
        if (!(command->op->flags & OP_ENQUEUES))
            continue;
        flush.line = command->line;
        if (command->operands[KEY_ON])
            statement_set(&flush, KEY_ON, "%s", command->operands[KEY_ON]);
    }
    *ARRAY_APPEND(workload->statements, workload->statement_count) = flush;
    move_to_end(draft, signal);
    move_to_end(draft, signal);
    return true;
}

/* The callback stays, and its user event goes. */
static bool to_notify(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    if (!signals_in_callback(step))
        return false;
    delete_its_life(draft, plan, step->operand[KEY_TARGET]->object, step->index);
    keep_operands_of(draft, step->index, op_find("notify"));
    draft_set(draft, step->index, KEY_TARGET,
              plan->symbols[step->operand[KEY_AFTER]->items[0].object].name);
    return true;
}

static bool to_plain_object(struct candidate *draft, const struct plan *plan,
                            const struct step *step)
{
    const struct symbol *symbol = created_by(plan, step);
    bool is_memory = symbol && (MEMORY_TYPES >> symbol->type & 1);
    const struct op *op = op_find(is_memory ? "buffer" : "queue");
    if (!symbol || (!is_memory && symbol->type != OBJECT_QUEUE) || step->op == op)
        return false;
    keep_operands_of(draft, step->index, op);
    if (is_memory)
        draft_set_number(draft, step->index, KEY_SIZE, symbol->size);
    draft_set(draft, step->index, KEY_IN,
              symbol->context ? plan->symbols[symbol->context - 1].name : NULL);
    return true;
}

static bool to_setup(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    const struct symbol *symbol = created_by(plan, step);
    if (!symbol || step->statement->section != SECTION_LOOP || step->repeated ||
        (step->op->flags & OP_ENQUEUES))
        return false;
    delete_its_life(draft, plan, (size_t)(symbol - plan->symbols),
                    symbol->renewed ? symbol->creator : step->index);
    struct statement *statements = draft->workload.statements;
    for (size_t i = 0; !symbol->renewed && i <= step->span; i++) {
        struct statement moved = statements[step->index + i];
        size_t at = plan->setup.count + i;
        moved.section = SECTION_SETUP;
        memmove(statements + at + 1, statements + at, (step->index + i - at) * sizeof moved);
        statements[at] = moved;
    }
    return true;
}

/* A loop that renews an object begins with its creation instead, and needs none from set-up. */
static bool to_no_renewal(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    const struct symbol *symbol = created_by(plan, step);
    if (!symbol || !symbol->renewed || step->statement->section != SECTION_LOOP || step->repeated)
        return false;
    draft_delete(draft, symbol->creator);
    for (size_t i = plan->setup.count; i < step->index; i++)
        move_to_end(draft, plan->setup.count);
    return true;
}

/* The loop up to this step is done once, and what it leaves alive then lives throughout. */
static bool start_to_setup(struct candidate *draft, const struct plan *plan,
                           const struct step *step)
{
    const struct step *first = plan->steps + plan->setup.count;
    if (step < first || step + 1 >= plan->steps + plan->teardown.first)
        return false;
    for (const struct step *each = first; each <= step; each++) {
        if (each->span || each->statement->loop != first->statement->loop)
            return false;
        draft->workload.statements[each->index].section = SECTION_SETUP;
    }
    bool saves_a_step = false;
    for (const struct step *later = step + 1; later < plan->steps + plan->teardown.first; later++)
        if (later->op == op_find("release") && step_creator(plan, later, KEY_TARGET) >= first &&
            step_creator(plan, later, KEY_TARGET) <= step) {
            draft_delete(draft, later->index);
            saves_a_step = true;
        }
    return saves_a_step;
}

/* With its clones, whose launches do not name it. */
static bool to_empty_kernels(struct candidate *draft, const struct plan *plan,
                             const struct step *step)
{
    for (size_t i = 0; i < plan->workload->statement_count; i++) {
        if (plan->steps[i].op == step->op)
            draft_set(draft, i, KEY_ENTRY, "empty");
        draft_set(draft, i, KEY_ARGS, NULL);
    }
    return step->op == op_find("kernel") && !step_given(step, KEY_FROM);
}

/* What it was made of stands in for it, and is released in its place. */
static bool merge_into_source(struct candidate *draft, const struct plan *plan,
                              const struct step *step)
{
    const struct symbol *symbol = created_by(plan, step);
    if (!symbol || !step_given(step, KEY_OF) || step_type(plan, step, KEY_OF) != symbol->type)
        return false;
    draft_delete(draft, step->index);
    draft_rename(draft, plan, symbol, step_symbol(plan, step, KEY_OF)->name);
    return true;
}

/* Has the nearest earlier object of its kind, or the one that it was made of, stand in for it. */
static bool merge_object(struct candidate *draft, const struct plan *plan, const struct step *step)
{
    const struct symbol *symbol = created_by(plan, step), *other = NULL;
    for (const struct symbol *each = plan->symbols; symbol && each < symbol; each++)
        if (each->type == symbol->type)
            other = each;
    if (symbol && step_given(step, KEY_OF) && step_type(plan, step, KEY_OF) == symbol->type)
        other = step_symbol(plan, step, KEY_OF);
    if (!other || step->span)
        return false;
    delete_its_life(draft, plan, (size_t)(symbol - plan->symbols), SIZE_MAX);
    draft_rename(draft, plan, symbol, other->name);
    return true;
}

/* The same, without the copies between the two. */
static bool merge_past_copies(struct candidate *draft, const struct plan *plan,
                              const struct step *step)
{
    bool has_copy = false;
    if (!merge_object(draft, plan, step))
        return false;
    for (size_t i = 0; i < plan->workload->statement_count; i++) {
        char *const *operands = draft->workload.statements[i].operands;
        if (operands[KEY_TO] && operands[KEY_TARGET] &&
            strcmp(operands[KEY_TO], operands[KEY_TARGET]) == 0) {
            draft_delete(draft, i);
            has_copy = true;
        }
    }
    return has_copy;
}

static bool shorten_wait_list(struct candidate *draft, const struct plan *plan,
                              const struct step *step, size_t item)
{
    const struct operand *list = step->operand[KEY_AFTER];
    if (item < list->count)
        draft_replace_name(draft, step->index, KEY_AFTER,
                           plan->symbols[list->items[item].object].name, NULL);
    return item < list->count;
}

/* A choice such as rect goes together with its width. */
static bool drop_operand(struct candidate *draft, const struct step *step, enum key key)
{
    static const unsigned long kept = 1UL << KEY_TARGET | 1UL << KEY_ENTRY | 1UL << KEY_ARGS |
                                      1UL << KEY_EXPECT | 1UL << KEY_FAILS | 1UL << KEY_EVENT;
    const struct operand_spec *width = op_operand(step->op, KEY_WIDTH);
    draft_set(draft, step->index, key, NULL);
    if (key == KEY_KIND && width && !width->required)
        draft_set(draft, step->index, KEY_WIDTH, NULL);
    return step_given(step, key) && !op_operand(step->op, key)->required && !(kept >> key & 1);
}

static bool lower_number(struct candidate *draft, const struct step *step, enum key key,
                         uint64_t least)
{
    const struct operand *operand = step->operand[key];
    uint64_t number =
        operand->count ? (uint64_t)operand->items[0].value.constant : step_number(step, key);
    draft_set_number(draft, step->index, key, least);
    return number > least;
}

/* One round's last step meets the next round's first, also without a block. */
static struct candidate *rotated_once(const struct candidate *parent, const struct step *block)
{
    struct candidate *draft = candidate_draft(parent);
    struct statement *body = draft->workload.statements + block->index + 1, first = *body;
    memmove(body, body + 1, (block->span - 1) * sizeof first);
    body[block->span - 1] = first;
    struct candidate *rotated = draft_finish(draft, parent);
    struct candidate *once = rotated ? edit_repeat(rotated, block->index, UINT64_MAX) : NULL;
    candidate_free(rotated);
    return once;
}

bool edit_simulated(const struct candidate *parent, size_t index, size_t number,
                    struct candidate **edited)
{
    static bool (*const rewrites[])(struct candidate *, const struct plan *,
                                    const struct step *) = {
        to_setup,          merge_object,     to_plain_object,
        to_release,        to_unmap,         to_finish,
        to_wait,           to_marker,        to_fill,
        to_fill_of_last,   to_late_signal,   to_notify,
        start_to_setup,    to_empty_kernels, merge_past_copies,
        merge_into_source, to_no_renewal,    to_signal_after_flush};
    static const struct {
        enum key key;
        uint64_t least;
    } numbers[] = {{KEY_GLOBAL, 1},  {KEY_SIZE, 4},  {KEY_SIZE, 64}, {KEY_SIZE, 1024},
                   {KEY_SIZE, 4096}, {KEY_WIDTH, 4}, {KEY_HEIGHT, 1}};
    enum {
        EVENT,
        KEYS_FROM,
        LISTS_FROM = KEYS_FROM + KEY_TOTAL,
        REWRITES_FROM = LISTS_FROM + 4,
        NUMBERS_FROM = REWRITES_FROM + COUNT_OF(rewrites),
        TOTAL = NUMBERS_FROM + COUNT_OF(numbers)
    };
    const struct plan *plan = &parent->plan;
    const struct step *step = &plan->steps[index];
    *edited = NULL;
    if (number == EVENT && step_given(step, KEY_EVENT))
        *edited = edit_remove_event(parent, step->operand[KEY_EVENT]->object);
    if (number == EVENT && op_repeats(step->op) && step->span > 1)
        *edited = rotated_once(parent, step);
    if (number == EVENT || number >= TOTAL)
        return number < TOTAL;
    struct candidate *draft = candidate_draft(parent);
    bool applies =
        number < LISTS_FROM      ? drop_operand(draft, step, (enum key)(number - KEYS_FROM))
        : number < REWRITES_FROM ? shorten_wait_list(draft, plan, step, number - LISTS_FROM)
        : number < NUMBERS_FROM  ? rewrites[number - REWRITES_FROM](draft, plan, step)
                                 : lower_number(draft, step, numbers[number - NUMBERS_FROM].key,
                                                numbers[number - NUMBERS_FROM].least);
    if (applies)
        *edited = draft_finish(draft, parent);
    else
        candidate_free(draft);
    return true;
}
