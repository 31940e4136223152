/* A step's circumstances: its operands, how its objects were made and what last used them. A
 * combination is the step's operation with one or two of them. */
#include "workload/generator/sketch.h"

#include "core/base/alloc.h"

enum { MOST_CIRCUMSTANCES = 48, COUNTED_COMBINATIONS = 1 << 22 };
/* A combination is rare while fewer than one in so many workloads have had it. */
enum { RARE_ONE_IN = 400 };

struct circumstances {
    uint64_t hashes[MOST_CIRCUMSTANCES];
    size_t count;
};

static void add(struct circumstances *list, uint64_t hash)
{
    if (list->count < MOST_CIRCUMSTANCES)
        list->hashes[list->count++] = hash;
}

static void add_operands(struct circumstances *list, uint64_t prefix, const struct step *step)
{
    const struct operand_spec *spec;
    for (size_t i = 0; (spec = op_operand_at(step->op, i)); i++)
        if (!spec->required && step_given(step, spec->key) && spec->key != KEY_OVERWRITE &&
            spec->kind != OPERAND_PATTERN)
            add(list, hash_of(hash_of(prefix, key_name(spec->key)),
                              spec->kind == OPERAND_CHOICE ? step->operand[spec->key]->text : ""));
}

static const struct step *last_user(const struct plan *plan, const struct step *step, size_t symbol)
{
    for (const struct step *earlier = step;
         earlier-- > plan->steps + plan->symbols[symbol].creator + 1;)
        FOR_REFERENCES (each, earlier)
            if (each->symbol == symbol)
                return earlier;
    return NULL;
}

/* Whether what the step made an object of, or the queue that it ran on, has been released. */
static bool has_lost_source(const struct plan *plan, const struct step *creator,
                            const struct step *step)
{
    FOR_REFERENCES (each, creator) {
        int line = plan->symbols[each->symbol].released_at;
        if ((each->spec->key == KEY_OF || each->spec->key == KEY_ON) && line &&
            line < step->statement->line)
            return true;
    }
    return false;
}

static struct circumstances circumstances_of(struct run_shape shape, const struct plan *plan,
                                             const struct step *step)
{
    struct circumstances list = {0};
    add_operands(&list, 0, step);
    if (shape.depth > 1 || shape.threads > 1 || step->statement->nesting)
        add(&list,
            hash_of(4 * (shape.depth > 1) + 2 * (shape.threads > 1) + step->statement->nesting,
                    "shape"));
    FOR_REFERENCES (each, step) {
        if (each->spec->access == CREATES)
            continue;
        const struct step *creator = &plan->steps[plan->symbols[each->symbol].creator];
        const struct step *user = last_user(plan, step, each->symbol);
        uint64_t role = hash_of(hash_of(0, key_name(each->spec->key)), creator->op->name);
        add(&list, role);
        if (!(creator->op->flags & OP_ENQUEUES))
            add_operands(&list, role, creator);
        if (has_lost_source(plan, creator, step))
            add(&list, hash_of(role, "its source is released"));
        if (user)
            add(&list, hash_of(hash_of(1, key_name(each->spec->key)), user->op->name));
    }
    return list;
}

size_t coverage_of(struct generator *generator, struct run_shape shape, const struct plan *plan,
                   const struct step *step, bool marks)
{
    struct circumstances list = circumstances_of(shape, plan, step);
    size_t rare = 0;
    if (!generator->covered)
        generator->covered = xcalloc(COUNTED_COMBINATIONS, sizeof *generator->covered);
    for (size_t i = 0; i < list.count; i++) {
        for (size_t j = 0; j <= i; j++) {
            uint64_t hash = hash_of(list.hashes[i] + list.hashes[j], step->op->name);
            uint16_t *times = &generator->covered[hash % COUNTED_COMBINATIONS];
            rare += *times <= generator->count / RARE_ONE_IN;
            generator->combinations += marks && !*times;
            *times += marks && *times < UINT16_MAX;
        }
    }
    return rare;
}
