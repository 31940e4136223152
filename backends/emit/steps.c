/* A plan's steps, with their host memory and their expected errors. */
#include "backends/emit/emitter.h"

#include <string.h>

static uint64_t words_of(const struct step *step)
{
    return step->bytes ? (step->bytes + 3) / 4 : 1;
}

static bool is_pinned(const struct emitter *emitter, const struct step *step)
{
    bool replayed = emitter->spec->graph && step->statement->section == SECTION_LOOP;
    return (step_given(step, KEY_PINNED) || replayed) && emitter->dialect->pin;
}

/* How many iterations may have this step in flight. */
static uint64_t slots_of(const struct emitter *emitter, const struct step *step)
{
    return step->statement->section == SECTION_LOOP && !step->repeated ? emitter->spec->depth : 1;
}

void steps_allocate(struct emitter *emitter, struct span span)
{
    const struct plan *plan = emit_plan(emitter);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        const struct step *step = &plan->steps[i];
        if (!(step->op->flags & OP_TRANSFERS))
            continue;
        const char *name = emit_unique_name(emitter, step->operand[KEY_TARGET]->text,
                                            step->op->flags & OP_SENDS ? "sent" : "received");
        emitter->staging_names[i] = emit_local(emitter, "unsigned *", name);
        uint64_t size = 4 * words_of(step) * slots_of(emitter, step);
        if (is_pinned(emitter, step)) {
            emitter->dialect->pin(emitter, name, size);
            emit_line(emitter, "memset(%s, 0, %s);", name, emit_number(emitter, size));
        } else {
            emit_line(emitter, "if (!(%s = calloc(1, %s)))", name, emit_number(emitter, size));
            emit_line(emitter, "    exit(%d);", PROGRAM_CANNOT_TELL);
        }
    }
}

void steps_release(struct emitter *emitter, struct span span)
{
    for (size_t i = span.first; i < span.first + span.count; i++) {
        if (!emitter->staging_names[i])
            continue;
        if (is_pinned(emitter, &emit_plan(emitter)->steps[i]))
            emitter->dialect->unpin(emitter, emitter->staging_names[i]);
        else
            emit_line(emitter, "free(%s);", emitter->staging_names[i]);
    }
}

bool emit_blocking(const struct emitter *emitter)
{
    return emitter->blocking;
}

const char *emit_staging(struct emitter *emitter, const struct step *step)
{
    const char *name = emitter->staging_names[step->index];
    if (slots_of(emitter, step) == 1)
        return name;
    if (words_of(step) == 1)
        return emit_format(emitter, "&%s[iteration - first]", name);
    return emit_format(emitter, "&%s[(iteration - first) * %s]", name,
                       emit_number(emitter, words_of(step)));
}

static const char *word_at(struct emitter *emitter, const char *pointer)
{
    for (size_t i = 0; i < emit_plan(emitter)->step_count; i++)
        if (emitter->staging_names[i] == pointer)
            return emit_format(emitter, "%s[i]", pointer);
    return emit_format(emitter, "((unsigned *)(%s))[i]", pointer);
}

static void emit_fill(struct emitter *emitter, const char *pointer, uint64_t size,
                      struct value pattern)
{
    if (size < 4)
        return;
    emit_line(emitter, "for (size_t i = 0; i < %s; i++)", emit_number(emitter, size / 4));
    emit_line(emitter, "    %s = (unsigned)(%s);", word_at(emitter, pointer),
              emit_pattern(emitter, pattern));
}

static void emit_verify(struct emitter *emitter, const char *pointer, uint64_t size,
                        struct value pattern)
{
    if (size < 4)
        return;
    emit_once(emitter, EMIT_HELPERS,
              "static void expect(size_t index, unsigned actual, unsigned expected)\n{\n"
              "    if (actual != expected) {\n"
              "        printf(\"iteration %%llu: word %%zu is 0x%%08x and should be 0x%%08x\\n\",\n"
              "               iteration, index, actual, expected);\n"
              "        _Exit(%s);\n    }\n}",
              symptom_status(emitter, SYMPTOM_WRONG_RESULT));
    emit_line(emitter, "for (size_t i = 0; i < %s; i++)", emit_number(emitter, size / 4));
    emit_line(emitter, "    expect(i, %s, (unsigned)(%s));", word_at(emitter, pointer),
              emit_pattern(emitter, pattern));
}

static bool is_verified(const struct step *step)
{
    return (step->op->flags & OP_RECEIVES) && step_given(step, KEY_EXPECT) &&
           !step_given(step, KEY_FAILS);
}

static bool blocks(const struct emitter *emitter, const struct step *step)
{
    if (!step->statement || step->statement->section != SECTION_LOOP || step->repeated ||
        step_given(step, KEY_FAILS))
        return true;
    return emitter->spec->depth == 1 && !emitter->spec->graph && !step_given(step, KEY_ASYNC);
}

static void verify_step(struct emitter *emitter, const struct step *step)
{
    emit_verify(emitter, emit_staging(emitter, step), step->bytes,
                step->operand[KEY_EXPECT]->value);
}

static void prepare_step(struct emitter *emitter, const struct step *step)
{
    if ((step->op->flags & OP_SENDS) && step_given(step, KEY_DATA))
        emit_fill(emitter, emit_staging(emitter, step), step->bytes,
                  step->operand[KEY_DATA]->value);
    /* What the last read left would pass for the result of one that did nothing. */
    if (is_verified(step) && (step->repeated || !step->operand[KEY_EXPECT]->value.per_iteration))
        emit_line(emitter, "memset(%s, 0xA5, %s);", emit_staging(emitter, step),
                  emit_number(emitter, step->bytes));
}

void steps_prepare(struct emitter *emitter, struct span span)
{
    for (size_t i = span.first; i < span.first + span.count; i++)
        prepare_step(emitter, &emit_plan(emitter)->steps[i]);
}

static void emit_refused_step(struct emitter *emitter, const struct step *step,
                              const struct backend_op *op)
{
    const char *error = step->operand[KEY_FAILS]->text;
    const char *constant = *error ? emitter->dialect->error_constant(emitter, error) : NULL;
    const char *outcome = emit_local(emitter, emitter->dialect->status_type, "outcome");
    emitter->expects_error = true;
    emit_open(emitter, "%s", "");
    op->emit(emitter, step);
    emit_close(emitter);
    emitter->expects_error = false;
    emit_line(emitter, "refused_%zu: __attribute__((unused));", emitter->steps_written);
    emit_open(emitter, "if (%s %s %s)", outcome, constant ? "!=" : "==", constant ? constant : "0");
    emit_line(
        emitter,
        "printf(\"iteration %%llu: %s should fail, and returned %%d\\n\", iteration, (int)%s);",
        step->op->name, outcome);
    emit_line(emitter, "_Exit(%s);", symptom_status(emitter, SYMPTOM_ANY));
    emit_close(emitter);
    for (size_t i = 0; i < emitter->cleanup.count; i++)
        emit_line(emitter, "%s", emitter->cleanup.items[i]);
    words_free(&emitter->cleanup);
}

static void emit_step(struct emitter *emitter, const struct step *step)
{
    emitter->steps_written = step->index + 1;
    if (step->op == op_find("repeat")) {
        const char *counter = emit_format(emitter, "round%zu", step->statement->nesting + 1);
        if (!step_number(step, KEY_TARGET))
            emit_open(emitter, "if (0)");
        else
            emit_open(emitter, "for (size_t %s = 0; %s < %s; %s++)", counter, counter,
                      emit_number(emitter, step_number(step, KEY_TARGET)), counter);
        emit_block(emitter, step);
        emit_close(emitter);
        return;
    }
    if (!emitter->spec->graph || blocks(emitter, step))
        prepare_step(emitter, step);
    const struct backend_op *op = backend_op(emitter->spec->backend, step->op);
    emitter->blocking = blocks(emitter, step);
    emitter->lends = step_given(step, KEY_OVERWRITE);
    if (step_given(step, KEY_FAILS))
        emit_refused_step(emitter, step, op);
    else
        op->emit(emitter, step);
    emitter->lends = false;
    if (step_given(step, KEY_OVERWRITE))
        lending_overwrite(emitter);
    if (is_verified(step) && blocks(emitter, step))
        verify_step(emitter, step);
}

void steps_emit(struct emitter *emitter, struct span span)
{
    const struct step *steps = emit_plan(emitter)->steps;
    for (size_t i = span.first; i < span.first + span.count; i += 1 + steps[i].span)
        emit_step(emitter, &steps[i]);
}

void emit_block(struct emitter *emitter, const struct step *block)
{
    steps_emit(emitter, (struct span){block->index + 1, block->span});
}

static bool is_verified_late(const struct emitter *emitter, const struct step *step)
{
    return is_verified(step) && !blocks(emitter, step);
}

bool steps_have_late_checks(const struct emitter *emitter, struct span span)
{
    for (size_t i = span.first; i < span.first + span.count; i++)
        if (is_verified_late(emitter, &emit_plan(emitter)->steps[i]))
            return true;
    return false;
}

void steps_emit_late_checks(struct emitter *emitter, struct span span)
{
    for (size_t i = span.first; i < span.first + span.count; i++)
        if (is_verified_late(emitter, &emit_plan(emitter)->steps[i]))
            verify_step(emitter, &emit_plan(emitter)->steps[i]);
}
