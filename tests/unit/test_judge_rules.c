/* From several readings to findings and a verdict. */
#include "core/base/json.h"
#include "judge/judge.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { POINTS = 200, SPACING = 500, RUN = POINTS * SPACING, MIB = 1 << 20 };

static struct record record;
static json_t *report;

static void set_end(const char *reason)
{
    json_object_set_new(record.facts, "end", json_pack("{ss}", "reason", reason));
}

static int set_up(void **state)
{
    (void)state;
    record_init(&record);
    set_end("done");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    record_free(&record);
    json_decref(report);
    report = NULL;
    return 0;
}

/* A worker's series that runs straight from `start`, at a thousand iterations a second. */
static struct series *add(int worker, const char *metric, const char *role, double start,
                          double rate)
{
    struct about about = about_new();
    about.source = source_of_kind(PROCESS_WORKER);
    about.source.worker = worker;
    about.source.device = 0;
    about.metric = metric_named(metric);
    about.unit = about.metric->unit ? about.metric->unit : UNIT_BYTES;
    about.role = enum_named(role_names, role);
    size_t id = record_add_series(&record, about);
    for (int i = 1; i <= POINTS; i++)
        series_append(&record.series[id],
                      (struct point){i * SPACING, i * SPACING / 1e3, start + rate * i * SPACING});
    return &record.series[id];
}

static struct series *add_judged(const char *metric, double rate)
{
    return add(0, metric, "judged", 40 * MIB, rate);
}

static const char *verdict(void)
{
    json_decref(report);
    report = judge_report(&record);
    return json_get_text(report, "verdict");
}

static json_t *item(const char *list, size_t index)
{
    return json_array_get(json_object_get(report, list), index);
}

/* The metrics of the findings, in their order. */
static void assert_findings(const char *expected)
{
    char metrics[200] = "";
    assert_string_equal(verdict(), *expected ? "fail" : "pass");
    for (size_t i = 0; item("findings", i); i++)
        snprintf(metrics + strlen(metrics), sizeof metrics - strlen(metrics), "%s%s", i ? " " : "",
                 json_get_text(item("findings", i), "metric"));
    assert_string_equal(metrics, expected);
}

static void assert_near(const json_t *object, const char *key, double expected)
{
    if (!(fabs(json_get_number(object, key) / expected - 1) < 0.01))
        fail_msg("%s is %g, not %g", key, json_get_number(object, key), expected);
}

static void only_a_finished_clean_run_passes(void **state)
{
    (void)state;
    assert_string_equal(verdict(), "inconclusive");
    add_judged("heap", 0);
    assert_string_equal(verdict(), "pass");
    set_end("interrupted");
    assert_string_equal(verdict(), "inconclusive");
    set_end("error");
    assert_string_equal(verdict(), "error");
    set_end("done");
    json_append(record.facts, "doubts", json_string("A monitor was lost."));
    assert_string_equal(verdict(), "inconclusive");
    assert_string_equal(json_string_value(item("doubt_rules", 0)), "observed");
    LIST_ADD(record.findings, finding_of_kind(FINDING_CRASH, NULL));
    assert_string_equal(verdict(), "fail");
    assert_string_equal(json_get_text(item("findings", 0), "rule"), "observed");
}

static void a_handful_of_iterations_cannot_pass(void **state)
{
    (void)state;
    struct series *heap = add_judged("heap", 0);
    heap->count = heap->appended = 30;
    for (size_t i = 0; i < heap->count; i++)
        heap->points[i].iteration = (double)i + 1;
    assert_string_equal(verdict(), "inconclusive");
    assert_true(json_get_number(item("readings", 0), "more_iterations") >= 70);
    assert_non_null(strstr(json_string_value(item("doubts", 0)), "more iterations"));
}

static void one_leak_in_many_readings_and_workers_is_one_finding(void **state)
{
    (void)state;
    for (int worker = 0; worker < 2; worker++) {
        add(worker, "rss_anon", "judged", 50 * MIB, 64);
        add(worker, "virtual", "judged", 900 * MIB, 64);
        struct series *heap = add(worker, "heap", "judged", 40 * MIB, 56);
        heap->about.evidence = json_pack("{s[s]}", "sites", "here");
    }
    assert_findings("heap");
    const json_t *leak = item("findings", 0);
    assert_near(leak, "per_iteration", 56);
    assert_int_equal(json_array_size(json_object_get(leak, "also_in")), 2);
    assert_int_equal(json_array_size(json_object_get(leak, "also_in_workers")), 1);
    assert_non_null(json_object_get(leak, "sites"));
    assert_false(json_get_flag(leak, "provisional"));
    set_end("running");
    assert_findings("heap");
    assert_true(json_get_flag(item("findings", 0), "provisional"));
}

static void growth_beyond_the_heap_is_a_second_leak(void **state)
{
    (void)state;
    add_judged("heap", 100);
    add_judged("rss_anon", 600);
    assert_findings("heap rss_anon");
    assert_near(item("findings", 1), "per_iteration", 500);
}

static void threads_own_their_stacks(void **state)
{
    (void)state;
    add_judged("heap", 3);
    add_judged("rss_anon", 90);
    add_judged("virtual", 80000);
    add_judged("mappings", 0.02);
    add_judged("threads", 0.01);
    assert_findings("threads");
}

static void separate_leaks_stay_separate(void **state)
{
    (void)state;
    add_judged("heap", 1216);
    add_judged("rss_anon", 1300);
    add_judged("device_memory", 512);
    add_judged("fds", 0.01);
    assert_findings("heap device_memory fds");
}

static void the_nearest_limit_may_be_another_readings(void **state)
{
    (void)state;
    json_set_number(add(0, "rss_anon", "judged", 0, 1000)->limits, "RAM", 1e9);
    json_set_number(add(0, "data", "support", 1e8, 1000)->limits, "ulimit -d", 5e8);
    json_set_number(add(0, "fds", "judged", 1000, 0)->limits, "ulimit -n", 1024);
    assert_findings("rss_anon");
    const json_t *limit = json_object_get(item("findings", 0), "limit");
    assert_string_equal(json_get_text(limit, "name"), "ulimit -d");
    assert_near(limit, "iteration", 4e5);
    assert_near(limit, "seconds_left", 300);
}

static void swapped_pages_still_count(void **state)
{
    (void)state;
    add_judged("rss_anon", 0);
    add(0, "swap", "support", 0, 700);
    assert_findings("rss_anon");
    assert_near(item("findings", 0), "per_iteration", 700);
}

static void allocations_past_our_count_are_found(void **state)
{
    (void)state;
    add_judged("heap", -30);
    add(0, "heap_libc", "support", 40 * MIB, 80);
    assert_findings("heap");
    assert_near(item("findings", 0), "per_iteration", 80);
}

static void frees_past_our_count_are_no_leak(void **state)
{
    (void)state;
    add_judged("heap", 64);
    struct series *libc = add(0, "heap_libc", "support", 40 * MIB, 0);
    assert_findings("");
    for (size_t i = 0; i < libc->count; i++)
        libc->points[i].value = 0; /* as under another allocator */
    assert_findings("heap");
}

/* A busy machine has the C library asked only seldom. */
static void assert_late_growth_beside_sparse_libc(double onset, const char *expected)
{
    add_judged("heap", 0);
    struct series *libc = add(0, "heap_libc", "support", 40 * MIB, 0), *heap = &record.series[0];
    for (size_t i = 0; i < POINTS; i++)
        heap->points[i].value += 1000 * fmax(0, heap->points[i].iteration - onset);
    libc->count = (size_t)(onset / SPACING);
    for (size_t i = POINTS - 2; i < POINTS; i++)
        libc->points[libc->count++] = heap->points[i];
    assert_string_equal(verdict(), expected);
}

static void two_late_figures_of_libc_do_not_overrule_a_leak(void **state)
{
    (void)state;
    assert_late_growth_beside_sparse_libc(0.8 * RUN, "fail");
}

static void two_late_figures_of_libc_do_not_overrule_a_doubt(void **state)
{
    (void)state;
    assert_late_growth_beside_sparse_libc(0.925 * RUN, "inconclusive");
}

static void figures_of_libc_that_end_while_a_cache_fills_are_no_leak(void **state)
{
    (void)state;
    add_judged("heap", 0);
    struct series *libc = add(0, "heap_libc", "support", 40 * MIB, 600), *heap = &record.series[0];
    for (size_t i = 0; i < POINTS; i++)
        heap->points[i].value += 500 * fmin(heap->points[i].iteration, 0.5 * RUN);
    libc->count = POINTS * 2 / 5;
    assert_findings("");
}

static void thread_caches_and_touched_pages_are_no_leak(void **state)
{
    (void)state;
    add_judged("heap", 0);
    add(0, "heap_libc", "support", 40 * MIB, 2);
    add_judged("rss_anon", 2);
    add_judged("virtual", 0);
    assert_findings("");
}

static void a_log_without_iterations_is_judged_by_time(void **state)
{
    (void)state;
    struct series *series = add_judged("memory.used", 10);
    for (size_t i = 0; i < series->count; i++)
        series->points[i].iteration = NAN;
    assert_findings("memory.used");
    assert_string_equal(json_get_text(report, "axis"), "time");
    assert_near(item("findings", 0), "per_second", 1e4);
}

static void the_worst_growth_is_of_memory_in_use(void **state)
{
    (void)state;
    struct growth worst;
    add_judged("rss_shmem", 0);
    assert_false(judge_worst_growth(&record, UNIT_BYTES, &worst));
    add_judged("heap", 10);
    add_judged("virtual", 500);
    assert_true(judge_worst_growth(&record, UNIT_BYTES, &worst));
    assert_int_equal(worst.series, 1);
    assert_true(fabs(worst.amount / (10 * RUN) - 1) < 0.01);
    assert_false(judge_worst_growth(&record, UNIT_COUNT, &worst));
}

static void add_latencies(double fastest_rate)
{
    add_judged("heap", 0);
    add(0, "latency", "timing", 2e-5, 1e-9);
    add(0, "latency_min", "timing", 1.5e-5, fastest_rate);
}

static void rising_latency_is_a_slowdown(void **state)
{
    (void)state;
    add_latencies(1e-9);
    add(0, "others_cpu", "context", 50, 0);
    add(0, "throttled", "context", 0, 0);
    assert_findings("latency");
    assert_string_equal(json_get_text(item("findings", 0), "kind"), "slowdown");
    assert_near(item("findings", 0), "per_iteration", 1e-9);
}

static void not_if_the_fastest_iterations_are_as_fast(void **state)
{
    (void)state;
    add_latencies(0);
    assert_findings("");
}

static void nor_in_a_run_too_brief_to_show_the_load(void **state)
{
    (void)state;
    add_judged("heap", 0);
    struct series *latency = add(0, "latency", "timing", 2e-5, 1e-9);
    assert_findings("latency");
    for (size_t i = 0; i < POINTS; i++)
        latency->points[i].seconds = 0.4 * (double)i / POINTS;
    assert_findings("");
    struct series *fastest = add(0, "latency_min", "timing", 1.5e-5, 1e-9);
    for (size_t i = 0; i < POINTS; i++)
        fastest->points[i].seconds = 0.4 * (double)i / POINTS;
    assert_findings("");
}

static void nor_if_only_the_rise_is_that_brief(void **state)
{
    (void)state;
    add_judged("heap", 0);
    struct series *latency = add(0, "latency", "timing", 2e-5, 0);
    for (size_t i = 0; i < POINTS; i++)
        latency->points[i].value += 4e-9 * fmax(0, latency->points[i].iteration - 0.7 * RUN);
    assert_findings("latency");
    for (size_t i = 0; i < POINTS; i++)
        latency->points[i].seconds = 2 * (double)i / POINTS;
    assert_findings("");
}

static void nor_if_the_machine_grew_busier(void **state)
{
    (void)state;
    add_latencies(1e-9);
    add(0, "others_cpu", "context", 0, 90.0 / RUN);
    assert_findings("");
    assert_non_null(strstr(json_string_value(item("notes", 0)), "other work"));
}

static void nor_if_the_device_was_throttled(void **state)
{
    (void)state;
    add_latencies(1e-9);
    struct series *throttled = add(0, "throttled", "context", 1, 0);
    for (size_t i = 0; i < POINTS / 4; i++)
        throttled->points[i].value = 0;
    assert_findings("");
    assert_non_null(strstr(json_string_value(item("notes", 0)), "throttled"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_a_finished_clean_run_passes),
        TEST(a_handful_of_iterations_cannot_pass),
        TEST(one_leak_in_many_readings_and_workers_is_one_finding),
        TEST(growth_beyond_the_heap_is_a_second_leak),
        TEST(threads_own_their_stacks),
        TEST(separate_leaks_stay_separate),
        TEST(the_nearest_limit_may_be_another_readings),
        TEST(swapped_pages_still_count),
        TEST(allocations_past_our_count_are_found),
        TEST(frees_past_our_count_are_no_leak),
        TEST(two_late_figures_of_libc_do_not_overrule_a_leak),
        TEST(two_late_figures_of_libc_do_not_overrule_a_doubt),
        TEST(figures_of_libc_that_end_while_a_cache_fills_are_no_leak),
        TEST(thread_caches_and_touched_pages_are_no_leak),
        TEST(a_log_without_iterations_is_judged_by_time),
        TEST(the_worst_growth_is_of_memory_in_use),
        TEST(rising_latency_is_a_slowdown),
        TEST(not_if_the_fastest_iterations_are_as_fast),
        TEST(nor_in_a_run_too_brief_to_show_the_load),
        TEST(nor_if_only_the_rise_is_that_brief),
        TEST(nor_if_the_machine_grew_busier),
        TEST(nor_if_the_device_was_throttled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
