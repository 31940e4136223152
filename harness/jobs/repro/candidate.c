#include "jobs/repro/candidate.h"

#include "core/base/alloc.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct candidate *candidate_load(const json_t *workload, struct error *error)
{
    struct candidate *candidate = xcalloc(1, sizeof *candidate);
    candidate->depth = candidate->threads = candidate->procs = 1;
    if (workload_from_json(&candidate->workload, workload, error) &&
        plan_build(&candidate->plan, &candidate->workload, error))
        return candidate;
    candidate_free(candidate);
    return NULL;
}

struct candidate *candidate_simulated(struct workload workload, const struct language *language)
{
    struct candidate *candidate = xcalloc(1, sizeof *candidate);
    *candidate = (struct candidate){.workload = workload,
                                    .depth = workload.depth ? workload.depth : 1,
                                    .threads = workload.threads ? workload.threads : 1,
                                    .procs = 1,
                                    .language = language};
    if (plan_build_predicted(&candidate->plan, &candidate->workload, candidate_shape(candidate)))
        return candidate;
    candidate_free(candidate);
    return NULL;
}

void candidate_free(struct candidate *candidate)
{
    if (!candidate)
        return;
    plan_free(&candidate->plan);
    workload_free(&candidate->workload);
    free(candidate);
}

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

/* The description and the tags are left behind: they are no longer true. */
struct candidate *candidate_draft(const struct candidate *parent)
{
    const struct workload *from = &parent->workload;
    struct candidate *draft = xcalloc(1, sizeof *draft);
    *draft = (struct candidate){.depth = parent->depth,
                                .threads = parent->threads,
                                .procs = parent->procs,
                                .graph = parent->graph,
                                .language = parent->language};
    struct workload *to = &draft->workload;
    to->name = xstrdup(from->name);
    to->origin = xstrdup(from->origin);
    for (size_t i = 0; i < from->parameter_count; i++)
        *ARRAY_APPEND(to->parameters, to->parameter_count) =
            (struct parameter){xstrdup(from->parameters[i].name),
                               xstrdup(from->parameters[i].value), from->parameters[i].line};
    for (size_t i = 0; i < from->statement_count; i++)
        *ARRAY_APPEND(to->statements, to->statement_count) = statement_copy(&from->statements[i]);
    for (; to->loop_count < from->loop_count; to->loop_count++)
        to->loop_names[to->loop_count] = copy_or_null(from->loop_names[to->loop_count]);
    for (size_t i = 0; i < from->file_count; i++) {
        const struct workload_file *file = &from->files[i];
        *ARRAY_APPEND(to->files, to->file_count) = (struct workload_file){
            xstrdup(file->name), memcpy(xcalloc(file->size + 1, 1), file->bytes, file->size),
            file->size};
    }
    return draft;
}

void draft_set(struct candidate *draft, size_t index, enum key key, const char *text)
{
    char **operand = &draft->workload.statements[index].operands[key];
    char *copy = copy_or_null(text);
    free(*operand);
    *operand = copy;
}

void draft_set_number(struct candidate *draft, size_t index, enum key key, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    draft_set(draft, index, key, text);
}

void draft_delete(struct candidate *draft, size_t index)
{
    for (size_t key = 0; key < KEY_TOTAL; key++)
        draft_set(draft, index, (enum key)key, NULL);
    draft->workload.statements[index].op = NULL;
}

static void prune_statements(struct workload *workload)
{
    size_t kept = 0;
    for (size_t i = 0; i < workload->statement_count; i++)
        if (workload->statements[i].op)
            workload->statements[kept++] = workload->statements[i];
    workload->statement_count = kept;
}

static void prune_loops(struct workload *workload)
{
    size_t kept = 0;
    for (size_t loop = 0; loop < workload->loop_count; loop++) {
        bool is_used = false;
        for (size_t i = 0; i < workload->statement_count; i++) {
            struct statement *statement = &workload->statements[i];
            if (statement->section == SECTION_LOOP && statement->loop == loop) {
                statement->loop = kept;
                is_used = true;
            }
        }
        if (is_used)
            workload->loop_names[kept++] = workload->loop_names[loop];
        else
            free(workload->loop_names[loop]);
    }
    workload->loop_count = kept;
}

static bool mentions_parameter(const char *text, const char *name)
{
    size_t length = strlen(name);
    for (; text && (text = strchr(text, '$')); text++)
        if (strncasecmp(text + 1, name, length) == 0 && text[length + 1] != '_' &&
            !isalnum((unsigned char)text[length + 1]))
            return true;
    return false;
}

static bool uses_parameter(const struct workload *workload, const char *name)
{
    for (size_t i = 0; i < workload->parameter_count; i++)
        if (mentions_parameter(workload->parameters[i].value, name))
            return true;
    for (size_t i = 0; i < workload->statement_count; i++)
        for (size_t key = 0; key < KEY_TOTAL; key++)
            if (mentions_parameter(workload->statements[i].operands[key], name))
                return true;
    return false;
}

static void prune_parameters(struct workload *workload)
{
    for (size_t i = 0; i < workload->parameter_count;) {
        struct parameter *parameter = &workload->parameters[i++];
        if (uses_parameter(workload, parameter->name))
            continue;
        free(parameter->name);
        free(parameter->value);
        memmove(parameter, parameter + 1, (workload->parameter_count-- - i) * sizeof *parameter);
        i = 0; /* it may have been the only user of another */
    }
}

static bool uses_file(const struct workload *workload, const char *name)
{
    bool found = false;
    for (size_t i = 0; !found && i < workload->statement_count; i++) {
        char *list = copy_or_null(workload->statements[i].operands[KEY_FROM]);
        for (char *rest = list, *item; !found && (item = list_next(&rest));)
            found = strcmp(item, name) == 0;
        free(list);
    }
    return found;
}

static void prune_files(struct workload *workload)
{
    size_t kept = 0;
    for (size_t i = 0; i < workload->file_count; i++) {
        if (uses_file(workload, workload->files[i].name)) {
            workload->files[kept++] = workload->files[i];
        } else {
            free(workload->files[i].name);
            free(workload->files[i].bytes);
        }
    }
    workload->file_count = kept;
}

static const struct step *same_step_in(const struct plan *plan, const struct step *step)
{
    for (size_t i = 0; step->statement && i < plan->workload->statement_count; i++)
        if (plan->steps[i].statement->line == step->statement->line &&
            plan->steps[i].op == step->op)
            return &plan->steps[i];
    return NULL;
}

static bool has_new_leak(const struct plan *plan, const struct plan *parent)
{
    for (size_t i = 0; i < plan->symbol_count; i++) {
        const struct symbol *symbol = &plan->symbols[i];
        if (!symbol->leaked)
            continue;
        const struct step *creator = same_step_in(parent, &plan->steps[symbol->creator]);
        bool leaked_before = false;
        for (size_t n = 0; creator && n < parent->symbol_count; n++)
            leaked_before |= parent->symbols[n].leaked && parent->symbols[n].type == symbol->type &&
                             parent->symbols[n].creator == creator->index;
        if (!leaked_before)
            return true;
    }
    return false;
}

/* The bytes of a kernel's argument for each of its work-items. */
static double room_of(const struct plan *plan, const struct step *launch, size_t argument)
{
    const struct item *item = &launch->operand[KEY_ARGS]->items[argument];
    double room = item->kind == ITEM_OBJECT ? (double)plan->symbols[item->object].size : 0;
    for (size_t i = 0; i < launch->operand[KEY_GLOBAL]->count; i++)
        room /= (double)launch->operand[KEY_GLOBAL]->items[i].value.constant;
    return room;
}

static bool has_cramped_launch(const struct plan *plan, const struct plan *parent)
{
    for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const struct step *before = step_given(step, KEY_ARGS) ? same_step_in(parent, step) : NULL;
        for (size_t i = 0; before && i < step->operand[KEY_ARGS]->count; i++)
            if (room_of(plan, step, i) < room_of(parent, before, i))
                return true;
    }
    return false;
}

struct candidate *draft_finish(struct candidate *draft, const struct candidate *parent)
{
    struct workload *workload = &draft->workload;
    struct error ignored;
    prune_statements(workload);
    prune_loops(workload);
    prune_parameters(workload);
    prune_files(workload);
    if (workload->loop_count &&
        (draft->language ? plan_build_predicted(&draft->plan, workload, candidate_shape(draft))
                         : plan_build(&draft->plan, workload, &ignored) &&
                               !has_new_leak(&draft->plan, &parent->plan) &&
                               !has_cramped_launch(&draft->plan, &parent->plan)))
        return draft;
    candidate_free(draft);
    return NULL;
}

char *candidate_text(const struct candidate *candidate)
{
    return workload_text(&candidate->workload, false);
}

double step_rounds(const struct plan *plan, const struct step *step)
{
    double rounds = 1;
    for (const struct step *block = plan->steps; step->repeated && block < step; block++)
        if (block->index + block->span >= step->index && op_repeats(block->op))
            rounds *= (double)step_number(block, KEY_TARGET);
    return rounds;
}

static double uses_in_loops(const struct plan *plan, const struct op *op)
{
    double uses = 0;
    for (size_t i = plan->setup.count; i < plan->teardown.first; i++)
        if (plan->steps[i].op == op)
            uses += step_rounds(plan, &plan->steps[i]);
    return uses;
}

double candidate_work_share(const struct candidate *candidate, const struct candidate *parent)
{
    double least = 1;
    const struct op *op;
    for (size_t i = 0; (op = op_at(i)); i++) {
        double now = uses_in_loops(&candidate->plan, op);
        double before = now > 0 && !(op->flags & OP_BLOCK) ? uses_in_loops(&parent->plan, op) : 0;
        if (now < least * before)
            least = now / before;
    }
    return least;
}
