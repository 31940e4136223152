#include "jobs/hunt/likeness.h"

#include "core/base/words.h"

#include <stdlib.h>
#include <string.h>

enum { COMPARED_FRAMES = 5, LONGEST_NAME = 56 };
/* Of the features of the larger workload, where no stack tells two faults apart. */
#define SHARED_FEATURES 0.6
#define RATE_TOLERANCE 0.2
#define SAME_RATE 0.02

static void add_feature(struct words *features, const char *word)
{
    if (!words_have(features, word))
        words_add(features, word);
}

/* What the shrinker could not make plain: operations, choices and operands. */
static struct words features_of(const struct candidate *candidate)
{
    static const char *plain[] = {"buffer", "kernel", "queue", "release", "finish",
                                  "flush",  "wait",   "mark",  "fill",    "signal"};
    static const enum key telling[] = {KEY_KIND,  KEY_MODE,   KEY_OF,        KEY_OFFSET,
                                       KEY_ASYNC, KEY_PINNED, KEY_OVERWRITE, KEY_LOCAL};
    struct words features = {0};
    for (size_t i = 0; i < candidate->workload.statement_count; i++) {
        const struct step *step = &candidate->plan.steps[i];
        if (!words_have(&(struct words){plain, COUNT_OF(plain)}, step->op->name))
            add_feature(&features, step->op->name);
        for (size_t n = 0; n < COUNT_OF(telling); n++) {
            const struct operand_spec *spec = op_operand(step->op, telling[n]);
            if (step_given(step, telling[n]) && !spec->required)
                add_feature(&features, spec->kind == OPERAND_CHOICE ? step->operand[spec->key]->text
                                                                    : key_name(spec->key));
        }
        if (step_given(step, KEY_HEIGHT) || step_given(step, KEY_COUNT))
            add_feature(&features, "dimensions");
        if ((step->op->flags & OP_COMPILES) && step->statement->section == SECTION_LOOP)
            add_feature(&features, "build");
        if ((step->op->revokes & IS_UNSIGNALLED) && step_given(step, KEY_AFTER))
            add_feature(&features, "callback");
    }
    if (candidate->depth > 1)
        add_feature(&features, "pipelined");
    if (candidate->threads > 1)
        add_feature(&features, "threads");
    return features;
}

static const struct frame_list *stack_of(const struct finding *finding)
{
    return finding->sites.count ? &finding->sites.items->stack : &finding->backtrace;
}

/* The C library's frames, such as those of abort, are the same for many faults. */
static enum answer have_one_stack(const struct finding *one, const struct finding *other)
{
    const struct frame_list *first = stack_of(one), *second = stack_of(other);
    size_t compared = 0;
    if (!first->count || !second->count)
        return ANSWER_UNKNOWN;
    for (size_t i = 0; i < first->count && i < second->count && compared < COMPARED_FRAMES; i++) {
        const struct frame *a = &first->items[i], *b = &second->items[i];
        if (!text_is(a->library, b->library) || (*a->library && a->offset != b->offset))
            return ANSWER_NO;
        compared += !strstr(a->library, "/libc.so");
    }
    return ANSWER_YES;
}

bool faults_are_one(const struct specimen *one, const struct specimen *other)
{
    const struct finding *a = &one->finding, *b = &other->finding;
    if (!findings_match(a, b, SAME_SYMPTOM))
        return false;
    struct words first = features_of(one->candidate), second = features_of(other->candidate);
    double shared = 0, fewer = (double)(first.count < second.count ? first.count : second.count);
    double more = (double)(first.count + second.count) - fewer;
    for (size_t i = 0; i < first.count; i++)
        shared += words_have(&second, first.items[i]);
    words_free(&first);
    words_free(&second);
    enum answer is_one_stack = have_one_stack(a, b);
    /* Nearly all wrong results share a write and a read, so one must have all of the other. */
    bool is_similar =
        shared >= SHARED_FEATURES * more && (a->kind != FINDING_WRONG_RESULT || shared == fewer);
    if (a->kind == FINDING_LEAK && fabs(finding_rate(a) / finding_rate(b) - 1) > RATE_TOLERANCE)
        return is_one_stack == ANSWER_YES && shared > 0 && shared == fewer;
    bool is_one_leak =
        findings_match(a, b, SAME_CALL) || fabs(finding_rate(a) / finding_rate(b) - 1) < SAME_RATE;
    /* What the shrinker leaves of a race is partly chance, so its features tell little. */
    bool are_races = a->kind == FINDING_CRASH && a->iteration > 1 && b->iteration > 1;
    /* A race or a corrupted heap shows in another place each time. */
    return is_one_stack == ANSWER_YES ? shared > 0 || fewer == 0 || are_races
                                      : is_similar && (a->kind != FINDING_LEAK || is_one_leak);
}

static int by_name(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

char *fault_name(const struct candidate *candidate, const char *kind)
{
    struct words features = features_of(candidate);
    char name[LONGEST_NAME];
    if (!features.count)
        words_add(&features, candidate->plan.steps[candidate->plan.setup.count].op->name);
    qsort((void *)features.items, features.count, sizeof *features.items, by_name);
    size_t used = (size_t)snprintf(name, sizeof name, "%s", kind);
    for (size_t i = 0; i < features.count && used + 1 + strlen(features.items[i]) < sizeof name;
         i++)
        used += (size_t)snprintf(name + used, sizeof name - used, "-%s", features.items[i]);
    words_free(&features);
    return xstrdup(name);
}
