/* Recorded journals, judged again. */
#include "judge/judge.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static const struct replay_case {
    const char *folder;
    enum verdict verdict;
    const char *rule; /* of the first finding or doubt */
    struct {
        enum metric_id metric;
        double rate;
    } leaks[2];
} cases[] = {
    {"pocl-readback", .verdict = VERDICT_PASS},
    {"rusticl-queue-churn", .verdict = VERDICT_PASS},
    {"intel-context-churn", .verdict = VERDICT_PASS},
    {"nvidia-jax", .verdict = VERDICT_PASS},
    {"nvidia-compile-warm-up", .verdict = VERDICT_PASS},
    {"pocl-cache-then-step", .verdict = VERDICT_PASS},
    {"pocl-batches-creep", .verdict = VERDICT_PASS},
    {"pocl-batches-libc", .verdict = VERDICT_PASS},
    {"pocl-callback-scatter", VERDICT_FAIL, .leaks = {{METRIC_HEAP, 56}}},
    {"pocl-python-teardown", VERDICT_FAIL, .leaks = {{METRIC_RSS_ANON, 231}, {METRIC_HEAP, 8.5}}},
    {"pocl-cl-build", VERDICT_INCONCLUSIVE, .rule = "unsettled_growth"},
    {"pocl-6.0-cl-svm-free", VERDICT_FAIL, "steady_growth", {{METRIC_HEAP, 592}}},
    {"pocl-leak-after-free", VERDICT_FAIL, "heap_climbs_with_resident", {{METRIC_HEAP, 104}}},
    {"pocl-aligned-unmap", VERDICT_FAIL, .leaks = {{METRIC_HEAP, 2056}}},
    /* Recorded, with late resident growth added. The data segment follows it in the first only. */
    {"pocl-added-scatter", VERDICT_FAIL, .leaks = {{METRIC_HEAP, 56}}},
    {"pocl-added-resident", VERDICT_FAIL, .leaks = {{METRIC_RSS_ANON, 233}, {METRIC_HEAP, 56}}},
};

static void replay(void **state)
{
    const struct replay_case *expected = *state;
    char *folder = xasprintf(SOURCE_DIR "/tests/data/journals/%s", expected->folder);
    struct record record;
    struct error error;
    assert_true(record_load(&record, folder, &error));
    struct result result = judge_record(&record);
    assert_string_equal(verdict_names[result.verdict], verdict_names[expected->verdict]);
    if (expected->rule)
        assert_string_equal(result.findings.count ? result.findings.items[0].rule
                                                  : result.doubts.items[0].rule,
                            expected->rule);
    assert_int_equal(result.findings.count,
                     (expected->leaks[0].rate > 0) + (expected->leaks[1].rate > 0));
    for (size_t i = 0; i < result.findings.count; i++) {
        const struct finding *leak = &result.findings.items[i];
        assert_string_equal(leak->metric->name, metric_table[expected->leaks[i].metric].name);
        assert_float_equal(leak->per_iteration, expected->leaks[i].rate,
                           0.1 * expected->leaks[i].rate);
    }
    FOR_EACH (reading, result.readings)
        assert_true(reading->verdict == READING_UNJUDGED || *reading->rule);
    result_free(&result);
    record_free(&record);
    free(folder);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].folder, replay, .initial_state = (void *)&cases[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
