/* Shrinking, against a model of a driver with a planted fault. */
#include "unit.h"

#include "core/base/alloc.h"
#include "core/base/json.h"
#include "jobs/repro/edits.h"
#include "jobs/repro/shrink.h"
#include "jobs/repro/target.h"
#include "kernels/builtin.h"

#include <stdlib.h>
#include <string.h>

enum { SEEDS = 200, BUFFERS = 3, MOST_SYMBOLS = 128, GARBAGE = 0xBAD };

static bool step_is(const struct step *step, const char *name)
{
    return step->op == op_find(name);
}

static struct candidate *parse(const char *text)
{
    struct error error;
    json_t *json = json_pack("{ss ss ss}", "name", "test", "origin", "test", "text", text);
    struct candidate *candidate = candidate_load(json, &error);
    json_decref(json);
    return candidate;
}

static unsigned pick(uint64_t *state, unsigned count)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*state >> 33) % count;
}

/* Every word of a buffer holds slope * iteration + constant. */
struct content {
    unsigned slope, constant;
};

static void write_random_step(FILE *out, uint64_t *random, struct content *contents, unsigned n)
{
    unsigned a = pick(random, BUFFERS);
    unsigned b = (a + 1 + pick(random, BUFFERS - 1)) % BUFFERS;
    unsigned k = 1 + pick(random, 9);
    switch (pick(random, 8)) {
    case 0:
        fprintf(out, "  fill b%u value=%u\n", a, k);
        contents[a] = (struct content){0, k};
        break;
    case 1:
        fprintf(out, "  copy b%u to=b%u event=e%u\n  wait e%u\n  release e%u\n", a, b, n, n, n);
        contents[b] = contents[a];
        break;
    case 2:
        fprintf(out, "  launch add global=$size/4 args=b%u,%u\n", a, k);
        contents[a].constant += k;
        break;
    case 3:
        fprintf(out, "  repeat %u:\n    launch add global=$size/4 args=b%u,1\n    flush\n", k, a);
        contents[a].constant += k;
        break;
    case 4:
        fprintf(out, "  buffer t%u size=$size\n  copy b%u to=t%u\n", n, a, n);
        fprintf(out, "  copy t%u to=b%u\n  release t%u\n", n, b, n);
        contents[b] = contents[a];
        break;
    case 5:
        fprintf(out, "  queue q%u\n  mark event=e%u\n  mark on=q%u after=e%u\n", n, n, n, n);
        fprintf(out, "  finish on=q%u\n  release e%u\n  release q%u\n", n, n, n);
        break;
    default:
        fprintf(out, "  read b%u expect=iteration*%u+%u\n", a, contents[a].slope,
                contents[a].constant);
    }
}

static struct candidate *random_workload(uint64_t *random)
{
    char *text;
    size_t size;
    FILE *out = xmemstream(&text, &size);
    struct content contents[BUFFERS];
    fputs("soak 1\nparam size = 4K\nsetup:\n  kernel add\n", out);
    for (unsigned i = 0; i < BUFFERS; i++)
        fprintf(out, "  buffer b%u size=$size\n", i);
    fputs("loop:\n", out);
    for (unsigned i = 0; i < BUFFERS; i++) {
        contents[i] = (struct content){1 + pick(random, 5), 0};
        fprintf(out, "  write b%u data=iteration*%u\n", i, contents[i].slope);
    }
    for (unsigned n = 2 + pick(random, 10); n > 0; n--)
        write_random_step(out, random, contents, n);
    fclose(out);
    struct candidate *candidate = parse(text);
    assert_non_null(candidate);
    free(text);
    candidate->depth = 1U << pick(random, 7);
    candidate->threads = 1 + pick(random, 4);
    return candidate;
}

/* Runs steps as a sound driver would. False if an expectation is not met. */
static bool interpret(const struct plan *plan, size_t first, size_t count, uint64_t iteration,
                      uint64_t *words)
{
    bool sound = true;
    for (size_t i = first; i < first + count; i += 1 + plan->steps[i].span) {
        const struct step *step = &plan->steps[i];
        const struct operand *arguments = step->operand[KEY_ARGS];
        uint64_t *target = &words[step->operand[KEY_TARGET]->object];
        for (uint64_t n = 0; step->span && n < step_number(step, KEY_TARGET); n++)
            sound &= interpret(plan, i + 1, step->span, iteration, words);
        if (step_is(step, "buffer"))
            *target = GARBAGE;
        else if (step_is(step, "write") || step_is(step, "fill"))
            *target = value_at(step->operand[step_is(step, "fill") ? KEY_VALUE : KEY_DATA]->value,
                               iteration);
        else if (step_is(step, "copy"))
            words[step->operand[KEY_TO]->object] = *target;
        else if (arguments->given)
            words[arguments->items[0].object] += value_at(arguments->items[1].value, iteration);
        else if (step_given(step, KEY_EXPECT))
            sound &= *target == value_at(step->operand[KEY_EXPECT]->value, iteration);
    }
    return sound;
}

static void assert_sound(const struct candidate *candidate)
{
    char *text = candidate_text(candidate);
    struct candidate *again = parse(text);
    if (!again || again->plan.leaks) {
        fail_msg("not valid and balanced:\n%s", text);
        return;
    }
    const struct plan *plan = &again->plan;
    uint64_t words[MOST_SYMBOLS];
    assert_true(plan->symbol_count < MOST_SYMBOLS);
    interpret(plan, 0, plan->setup.count, 0, words);
    for (uint64_t iteration = 1; iteration <= 3; iteration++)
        if (!interpret(plan, plan->loops[0].first, plan->loops[0].count, iteration, words))
            fail_msg("it expects what it no longer computes:\n%s", text);
    candidate_free(again);
    free(text);
}

struct planted {
    const struct op *leaking, *accomplice; /* it leaks only if the loop has both */
    const struct op *lesser;               /* has a small leak of its own */
    uint64_t least_depth, least_bytes;
    int corrupted_line; /* in place of a leak */
    size_t runs, most_runs;
    json_t *seen;
};

static double uses(const struct plan *plan, const struct op *op, uint64_t least_bytes)
{
    double count = 0;
    for (size_t i = plan->setup.count; i < plan->teardown.first; i++)
        if (plan->steps[i].op == op && plan->steps[i].bytes >= least_bytes)
            count += step_rounds(plan, &plan->steps[i]);
    return count;
}

static double planted_strength(const struct planted *model, const struct candidate *candidate)
{
    const struct plan *plan = &candidate->plan;
    for (size_t i = 0; model->corrupted_line && i < candidate->workload.statement_count; i++)
        if (plan->steps[i].statement->line == model->corrupted_line &&
            step_given(&plan->steps[i], KEY_EXPECT))
            return uses(plan, model->accomplice, 0) > 0;
    if (model->corrupted_line || candidate->depth < model->least_depth ||
        !uses(plan, model->accomplice, 0))
        return 0;
    return 1000 * uses(plan, model->leaking, model->least_bytes) * (double)candidate->threads;
}

static bool run_model(void *context, const struct candidate *candidate, const struct sighting *best,
                      double share, struct sighting *sighting)
{
    (void)best;
    struct planted *model = context;
    assert_true(share > 0 && share <= 1);
    assert_sound(candidate);
    char *text = candidate_text(candidate);
    char *key = xasprintf("%d %d %s", (int)candidate->depth, (int)candidate->threads, text);
    assert_null(json_object_get(model->seen, key));
    json_object_set_new(model->seen, key, json_true());
    free(key);
    free(text);
    sighting->strength =
        planted_strength(model, candidate) + uses(&candidate->plan, model->lesser, 0);
    return ++model->runs != model->most_runs;
}

static struct shrunk shrink_with(struct planted *model, struct candidate *candidate)
{
    struct shrunk shrunk = {.best = candidate};
    shrunk.sighting.strength =
        planted_strength(model, candidate) + uses(&candidate->plan, model->lesser, 0);
    model->seen = json_object();
    shrink(&shrunk, &(struct shrink_oracle){.run = run_model,
                                            .context = model,
                                            .line = model->corrupted_line,
                                            .is_wrong_result = model->corrupted_line != 0});
    json_decref(model->seen);
    assert_sound(shrunk.best);
    assert_true(planted_strength(model, shrunk.best) > 0);
    return shrunk;
}

/* Without each line in turn, the file is invalid, leaks by itself, or has lost the fault. */
static void assert_no_line_can_go(const struct planted *model, const struct candidate *best)
{
    char *text = candidate_text(best);
    for (char *line = text; (line = strstr(line, "\n  ")); line++) {
        char *shorter = xasprintf("%.*s%s", (int)(line - text), text, strchr(line + 1, '\n'));
        struct candidate *candidate = parse(shorter);
        if (candidate && !candidate->plan.leaks) {
            candidate->depth = best->depth;
            if (planted_strength(model, candidate) > 0)
                fail_msg("this still fails:\n%s\nand is shorter than:\n%s", shorter, text);
        }
        candidate_free(candidate);
        free(shorter);
    }
    free(text);
}

static const struct step *random_loop_step(uint64_t *random, const struct plan *plan)
{
    for (;;) {
        const struct step *step =
            &plan->steps[plan->loops[0].first + pick(random, (unsigned)plan->loops[0].count)];
        if (!step->span)
            return step;
    }
}

static void test_any_leak_shrinks_to_what_it_needs(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t random = seed;
        struct candidate *candidate = random_workload(&random);
        const struct step *culprit = random_loop_step(&random, &candidate->plan);
        struct planted model = {.leaking = culprit->op,
                                .accomplice = random_loop_step(&random, &candidate->plan)->op,
                                .lesser = random_loop_step(&random, &candidate->plan)->op,
                                .least_depth = candidate->depth >= 4 && pick(&random, 2) ? 4 : 1,
                                .least_bytes = culprit->bytes && pick(&random, 2) ? 256 : 0};
        struct shrunk shrunk = shrink_with(&model, candidate);
        assert_true(shrunk.is_minimal);
        assert_no_line_can_go(&model, shrunk.best);
        assert_int_equal(shrunk.best->depth, model.least_depth);
        assert_int_equal(shrunk.best->threads, 1);
        assert_true(model.runs < 150);
        for (size_t i = 0; i < shrunk.best->plan.step_count; i++)
            assert_true(shrunk.best->plan.steps[i].bytes <= (model.least_bytes ? 256 : 4));
        candidate_free(shrunk.best);
    }
}

static void test_a_wrong_result_is_never_of_our_own_making(void **state)
{
    (void)state;
    size_t tested = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t random = seed;
        struct candidate *candidate = random_workload(&random);
        struct planted model = {.accomplice = random_loop_step(&random, &candidate->plan)->op};
        for (size_t i = 0; i < candidate->workload.statement_count; i++)
            if (step_is(&candidate->plan.steps[i], "read"))
                model.corrupted_line = candidate->workload.statements[i].line;
        tested += model.corrupted_line != 0;
        candidate_free(model.corrupted_line ? shrink_with(&model, candidate).best : candidate);
    }
    assert_true(tested > SEEDS / 2);
}

static void test_the_best_so_far_is_kept_when_time_is_up(void **state)
{
    (void)state;
    uint64_t random = 7;
    struct candidate *candidate = random_workload(&random);
    size_t before = candidate->workload.statement_count;
    struct planted model = {
        .leaking = op_find("write"), .accomplice = op_find("write"), .most_runs = 6};
    struct shrunk shrunk = shrink_with(&model, candidate);
    assert_int_equal(model.runs, 6);
    assert_false(shrunk.is_minimal);
    assert_true(shrunk.best->workload.statement_count < before);
    candidate_free(shrunk.best);
}

static bool needs_operation(void *op, const struct candidate *candidate,
                            const struct sighting *best, double share, struct sighting *sighting)
{
    (void)best;
    (void)share;
    char *text = candidate_text(candidate);
    json_t *stored = workload_to_json(&candidate->workload);
    json_set_text(stored, "text", text);
    struct error error;
    struct candidate *again = candidate_load(stored, &error);
    if (!again)
        fail_msg("%s in:\n%s", error.cause, text);
    sighting->strength = uses(&candidate->plan, op, 0) > 0;
    candidate_free(again);
    json_decref(stored);
    free(text);
    return true;
}

static void shrink_to_each_operation(const struct workload *workload)
{
    struct error error;
    json_t *stored = workload_to_json(workload);
    for (size_t i = 0; i < workload->statement_count; i++) {
        const struct op *op = workload->statements[i].op;
        if (workload->statements[i].section != SECTION_LOOP)
            continue;
        struct shrunk shrunk = {.best = candidate_load(stored, &error), .sighting.strength = 1};
        bool leaked = shrunk.best->plan.leaks;
        shrink(&shrunk, &(struct shrink_oracle){.run = needs_operation, .context = (void *)op});
        assert_true(uses(&shrunk.best->plan, op, 0) > 0);
        assert_true(leaked || !shrunk.best->plan.leaks);
        candidate_free(shrunk.best);
    }
    json_decref(stored);
}

static void test_every_workload_of_the_catalogue_shrinks_to_valid_files(void **state)
{
    (void)state;
    size_t count = 0;
    for (const struct embedded_file *file = builtin_files; file->name; file++) {
        char name[64];
        struct workload workload;
        struct error error;
        if (!builtin_stem(file, WORKLOAD_EXTENSION, name, sizeof name))
            continue;
        assert_true(workload_load(&workload, name, &error));
        shrink_to_each_operation(&workload);
        workload_free(&workload);
        count++;
    }
    assert_true(count > 50);
}

/* What is left of the workload without its statement `index`. NULL if that may not go. */
static void assert_removal(const char *text, size_t index, const char *left)
{
    struct candidate *parent = parse(text);
    assert_non_null(parent);
    struct candidate *candidate = edit_remove_range(parent, index, 1);
    char *result = candidate ? candidate_text(candidate) : NULL;
    assert_string_equal(result ? result + strlen("soak 1\n\n") : "refused",
                        left ? left : "refused");
    free(result);
    candidate_free(candidate);
    candidate_free(parent);
}

static void test_a_release_goes_only_with_its_creation(void **state)
{
    (void)state;
    assert_removal("soak 1\nloop:\n buffer b size=4\n read b\n release b\n flush\n", 2,
                   "loop:\n  flush\n");
    assert_removal("soak 1\nloop:\n mark event=e\n wait e\n release e\n", 2, "loop:\n  mark\n");
}

static bool some_rewrite_gives(const char *text, const char *wanted)
{
    struct candidate *parent = parse(text), *edited;
    parent->language = language_of("opencl");
    bool gives = false;
    for (size_t i = 0; i < parent->workload.statement_count; i++)
        for (size_t number = 0; edit_simulated(parent, i, number, &edited); number++) {
            char *result = edited ? candidate_text(edited) : NULL;
            gives |= result && strstr(result, wanted);
            free(result);
            candidate_free(edited);
        }
    candidate_free(parent);
    return gives;
}

static void test_rewrites_save_steps_that_no_removal_can(void **state)
{
    (void)state;
    assert_true(some_rewrite_gives("soak 1\nsetup:\n kernel a entry=empty\n clone b of=a\n"
                                   " clone c of=b\n release b\nloop:\n launch c global=1\n",
                                   "empty\n  clone c of=a\n  release a\n"));
    assert_true(some_rewrite_gives("soak 1\nloop:\n buffer a size=8K\n subbuffer b of=a size=4K\n"
                                   " fill b\n release b\n release a\n",
                                   "of=a size=4K\n\nloop:\n  fill b\n"));
    assert_true(some_rewrite_gives("soak 1\nsetup:\n buffer a size=4\n buffer b size=4\n"
                                   "loop:\n fill a\n copy a to=b\n read b\n",
                                   "loop:\n  fill a\n  read a"));
}

static void test_a_step_that_also_waits_becomes_a_plain_wait(void **state)
{
    (void)state;
    assert_true(some_rewrite_gives("soak 1\nsetup:\n queue q mode=profiling\n"
                                   "loop:\n mark on=q event=e\n profile e\n release e\n",
                                   "  wait e\n  release e\n"));
}

static void test_a_loop_that_renews_an_object_comes_to_begin_with_it(void **state)
{
    (void)state;
    assert_true(
        some_rewrite_gives("soak 1\nsetup:\n buffer b size=4\n"
                           "loop:\n fill b\n release b\n buffer b size=4\n flush\n",
                           "soak 1\n\nloop:\n  buffer b size=4\n  flush\n  fill b\n  release b\n"));
}

static void test_a_callback_gives_way_to_a_flush_of_the_last_queue_and_a_signal(void **state)
{
    (void)state;
    assert_true(
        some_rewrite_gives("soak 1\nsetup:\n queue q\nloop:\n user_event u\n mark event=e\n"
                           " signal u after=e\n mark on=q after=u\n release u\n release e\n",
                           "  release e\n  flush on=q\n  signal u\n  release u\n"));
}

static bool always_shows(void *context, const struct candidate *candidate,
                         const struct sighting *best, double share, struct sighting *sighting)
{
    (void)context, (void)candidate, (void)best, (void)share;
    sighting->strength = 1;
    return true;
}

static void assert_wrong_result_shrinks_to(const char *text, const char *wanted)
{
    struct shrunk shrunk = {.best = parse(text), .sighting.strength = 1};
    shrunk.best->language = language_of("opencl");
    shrink(&shrunk, &(struct shrink_oracle){.run = always_shows, .is_wrong_result = true});
    char *result = candidate_text(shrunk.best);
    if (!strstr(result, wanted))
        fail_msg("it shrinks to:\n%s", result);
    free(result);
    candidate_free(shrunk.best);
}

static void test_a_wrong_result_keeps_its_data_if_it_has_any(void **state)
{
    (void)state;
    assert_wrong_result_shrinks_to(
        "soak 1\nsetup:\n buffer b size=64\n"
        "loop:\n write b data=iteration\n flush\n read b expect=iteration\n",
        "  read b expect=iteration\n");
    assert_wrong_result_shrinks_to("soak 1\nsetup:\n buffer b size=64\n"
                                   "loop:\n fill b value=0\n flush\n read b expect=0\n",
                                   "  fill b\n  read b expect=0\n");
}

static void test_no_edit_makes_a_program_that_misuses_the_api(void **state)
{
    (void)state;
    assert_removal("soak 1\nloop:\n svm s size=4\n fill s\n finish\n release s\n", 2, NULL);
    assert_removal("soak 1\nloop:\n user_event e\n mark after=e\n signal e\n release e\n", 2,
                   "loop:\n  mark\n");
    struct candidate *parent = parse("soak 1\nparam size = 64\nsetup:\n buffer b size=$size\n"
                                     " kernel count\nloop:\n launch count global=16 args=b\n");
    assert_null(edit_parameter(parent, 0, 2));
    candidate_free(parent);
}

static void test_an_expectation_goes_with_the_wait_that_it_rests_on(void **state)
{
    (void)state;
    assert_removal("soak 1\nsetup:\n buffer b size=4\n queue q\n"
                   "loop:\n fill b value=iteration on=q\n finish on=q\n read b expect=iteration\n",
                   3,
                   "setup:\n  buffer b size=4\n  queue q\n\n"
                   "loop:\n  fill b value=iteration on=q\n  read b\n");
}

static void test_a_slowdowns_limit_is_the_root_of_its_factor(void **state)
{
    (void)state;
    struct error error;
    struct symptom symptom;
    struct finding finding = finding_of_kind(FINDING_SLOWDOWN, NULL);
    text_set(&finding.source.process, "worker");
    finding.factor = 4;
    finding.from_seconds = 0.8e-3;
    finding.to_seconds = 3.2e-3;
    assert_true(finding_symptom(&finding, NULL, &symptom, &error));
    assert_float_equal(symptom.limit, 2, 0.01);
    assert_float_equal(symptom.delay, 300, 0.01);
    finding.factor = 150;
    assert_true(finding_symptom(&finding, NULL, &symptom, &error));
    assert_float_equal(symptom.limit, 2.5, 0.01);
    finding_free(&finding);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_leak_shrinks_to_what_it_needs),
        cmocka_unit_test(test_a_wrong_result_is_never_of_our_own_making),
        cmocka_unit_test(test_the_best_so_far_is_kept_when_time_is_up),
        cmocka_unit_test(test_every_workload_of_the_catalogue_shrinks_to_valid_files),
        cmocka_unit_test(test_a_release_goes_only_with_its_creation),
        cmocka_unit_test(test_rewrites_save_steps_that_no_removal_can),
        cmocka_unit_test(test_a_step_that_also_waits_becomes_a_plain_wait),
        cmocka_unit_test(test_a_loop_that_renews_an_object_comes_to_begin_with_it),
        cmocka_unit_test(test_a_callback_gives_way_to_a_flush_of_the_last_queue_and_a_signal),
        cmocka_unit_test(test_a_wrong_result_keeps_its_data_if_it_has_any),
        cmocka_unit_test(test_no_edit_makes_a_program_that_misuses_the_api),
        cmocka_unit_test(test_an_expectation_goes_with_the_wait_that_it_rests_on),
        cmocka_unit_test(test_a_slowdowns_limit_is_the_root_of_its_factor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
