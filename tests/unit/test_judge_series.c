/* One series at a time. tests/bench/accuracy measures the same over thousands of random ones. */
#include "core/base/alloc.h"
#include "judge/shapes/growth.h"
#include "judge/shapes/stats.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

enum { POINTS = 300, RUN = 300000, PAGE = 4096, MIB = 1 << 20 };

typedef double shape(double iteration);

/* Up to 1,000 either way, the same in every run. */
static double jitter(size_t i)
{
    return 2000 * fmod(fabs(sin((double)i * 12.9898) * 43758.5453), 1) - 1000;
}

static struct judgement judge_with(shape *value, size_t count, double noise,
                                   struct judge_options options)
{
    struct point *points = xcalloc(count + 1, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        double iteration = 1 + floor((double)i * RUN / (double)count);
        points[i] = (struct point){iteration, NAN, 4e7 + value(iteration) + noise * jitter(i)};
    }
    options.small_step = 2 * PAGE;
    struct judgement found = judge_series(points, count, options);
    free(points);
    return found;
}

static struct judgement judge(shape *value, double noise)
{
    return judge_with(value, POINTS, noise, (struct judge_options){0});
}

#define SHAPE(name, expression)                                                                    \
    static double name(double i)                                                                   \
    {                                                                                              \
        return (expression);                                                                       \
    }

SHAPE(steady, i * 10)
SHAPE(late, 10 * fmax(0, i - 0.75 * RUN))
SHAPE(pool, 10 * 40000 * floor(i / 40000))
SHAPE(doubling, 10 * exp2(ceil(log2(i))))
SHAPE(rising_sawtooth, 10 * i + 100 * fmod(i, 37000))
SHAPE(under_warm_up, 10 * i + 3e7 * (1 - exp(-i / 20000)))
SHAPE(under_bursts, 10 * i + (fmod(i, 47000) > 41000) * 2e7)
SHAPE(past_a_step, 10 * i + (i > 0.6 * RUN) * 3e7)
SHAPE(past_a_trim, 10 * i - (i > 0.4 * RUN) * 6e5)
SHAPE(until_exit, i < 0.9 * RUN ? 10 * i : -4e7)
SHAPE(under_waves, 10 * i + 5e5 * sin(i / 12500))
SHAPE(under_many_teeth, 10 * i + 2e6 * fmod(floor(i / 1000) + floor(2 * sin(i / 7000) + 2), 5))
SHAPE(after_filling, 10 * i + 1e7 * fmin(1, i / 42500))
SHAPE(coarse_past_a_step, 5e4 * floor((10 * i + (i > 0.2 * RUN) * 1.8e6) / 5e4))
SHAPE(before_a_spurt, 10 * i + 2e6 * fmin(1, fmax(0, i - 0.93 * RUN) / 4000))
SHAPE(coarse_doubling, 3.3e5 * floor(7.5 * exp2(ceil(log2(i))) / 3.3e5))

SHAPE(level, 0 * i)
SHAPE(warm_up, 3e6 * (1 - exp(-i / 40000)))
SHAPE(cache, 10 * fmin(i, 0.8 * RUN))
SHAPE(cache_in_blocks, pool(fmin(i, 0.55 * RUN)))
SHAPE(late_step, (i > 0.9 * RUN) * 2.0 * MIB)
SHAPE(level_sawtooth, 100 * fmod(i, 77000))
SHAPE(wander, 1e6 * sin(i / 23000) + 5e5 * sin(i / 9000))
SHAPE(backlog, i < 0.99 * RUN ? 10 * i : 0)
SHAPE(freed_later, (fmod(i, 7000) < i / 70) * 2.0 * MIB)
SHAPE(few_pages, floor(i / 60000) * PAGE)

SHAPE(only_just_begun, 10 * fmax(0, i - 0.92 * RUN))
SHAPE(only_just_stopped, 10 * fmin(i, 0.93 * RUN))
SHAPE(slowing, 1e4 * sqrt(i))
SHAPE(two_blocks, 2.0 * MIB * floor(i / 120000))

static void leaks_are_found_with_their_rate(void **state)
{
    (void)state;
    shape *shapes[] = {steady,        late,         pool,        doubling,    rising_sawtooth,
                       under_warm_up, under_bursts, past_a_step, past_a_trim, until_exit};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (int noise = 0; noise <= 20; noise += 10) {
            struct judgement found = judge(shapes[i], noise);
            if (found.verdict != GROWTH_LEAK || found.low > 10.001 || found.high < 9.999 ||
                (shapes[i] != doubling && fabs(found.rate - 10) > 0.5))
                fail_msg("shape %zu, noise %d: verdict %d, %g (%g to %g)", i, noise, found.verdict,
                         found.rate, found.low, found.high);
        }
}

static void leaks_show_through_what_lies_over_them(void **state)
{
    (void)state;
    shape *shapes[] = {under_waves,    after_filling,    coarse_past_a_step,
                       before_a_spurt, under_many_teeth, coarse_doubling};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (int noise = 0; noise <= 60; noise += 30) {
            struct judgement found = judge(shapes[i], noise);
            if (found.verdict != GROWTH_LEAK || found.low > 10.001 || found.high < 9.999)
                fail_msg("shape %zu, noise %d: verdict %d, %g (%g to %g)", i, noise, found.verdict,
                         found.rate, found.low, found.high);
        }
}

static void assert_verdicts(shape *const *shapes, size_t count, enum growth_verdict verdict)
{
    for (size_t i = 0; i < count; i++)
        for (int noise = 0; noise <= 10; noise += 5) {
            struct judgement found = judge(shapes[i], noise);
            if (found.verdict != verdict || (verdict == GROWTH_INCONCLUSIVE && !(found.more > 0)))
                fail_msg("shape %zu, noise %d: verdict %d", i, noise, found.verdict);
        }
}

static void look_alikes_are_clean(void **state)
{
    (void)state;
    shape *shapes[] = {level,          warm_up, cache,   cache_in_blocks, late_step,
                       level_sawtooth, wander,  backlog, freed_later};
    assert_verdicts(shapes, COUNT_OF(shapes), GROWTH_CLEAN);
    assert_int_equal(judge(few_pages, 0).verdict, GROWTH_CLEAN);
}

static void what_cannot_be_told_is_inconclusive(void **state)
{
    (void)state;
    shape *shapes[] = {only_just_begun, only_just_stopped, slowing, two_blocks};
    assert_verdicts(shapes, COUNT_OF(shapes), GROWTH_INCONCLUSIVE);
}

/* As the heap of a CUDA loop that makes surface objects. */
static double high_water_mark(double iteration)
{
    static const double records[] = {1500,  4500,  8500,   12500,  16500,  21000,
                                     42000, 70000, 120000, 215000, 226000, 262000};
    double value = 0;
    for (size_t i = 0; i < COUNT_OF(records); i++)
        value += iteration > records[i] ? 9000 : 0;
    return value;
}

static void steps_that_grow_rarer_are_no_proof(void **state)
{
    (void)state;
    assert_int_equal(judge(high_water_mark, 0).verdict, GROWTH_INCONCLUSIVE);
}

static void the_onset_is_placed(void **state)
{
    (void)state;
    assert_true(fabs(judge(late, 20).onset - 0.75 * RUN) < 0.01 * RUN);
    assert_true(judge(steady, 20).onset == 1);
    assert_true(judge(under_warm_up, 20).onset == 1);
}

static double step_at, step_size;
SHAPE(stepping, 10 * i + (i > step_at * RUN) * step_size)
SHAPE(quickening, i + 9 * fmax(0, i - 0.5 * RUN))

static void a_step_in_a_leak_is_not_its_onset(void **state)
{
    (void)state;
    for (int tenths = 2; tenths <= 8; tenths++)
        for (int doublings = 0; doublings < 12; doublings++) {
            step_at = tenths / 10.0;
            step_size = 1e4 * exp2(doublings);
            struct judgement found = judge(stepping, 1);
            assert_int_equal(found.verdict, GROWTH_LEAK);
            assert_in_range((uint64_t)found.rate_from, 1, RUN / 20);
        }
    assert_true(fabs(judge(quickening, 1).rate_from - 0.5 * RUN) < 0.01 * RUN);
}

static double missable_rate;
SHAPE(missable, (missable_rate)*i)

static void a_leak_beyond_what_could_be_missed_does_not_pass(void **state)
{
    (void)state;
    missable_rate = 1.1 * judge(level, 10).could_miss;
    assert_true(missable_rate > 0 && missable_rate * RUN < 1e5);
    assert_int_not_equal(judge(missable, 10).verdict, GROWTH_CLEAN);
    struct judgement coarse = judge_with(level, POINTS, 0, (struct judge_options){.step = 2 * MIB});
    assert_true(coarse.could_miss >= 2.0 * MIB / RUN);
}

SHAPE(late_under_teeth, 10 * fmax(0, i - 0.6 * RUN) + 40 * fmod(i, 33000))

static void a_late_leak_under_a_few_teeth_has_its_own_onset_and_rate(void **state)
{
    (void)state;
    struct judgement found = judge(late_under_teeth, 5);
    assert_int_equal(found.verdict, GROWTH_LEAK);
    assert_float_equal(found.onset, 0.6 * RUN, 0.03 * RUN);
    assert_float_equal(found.rate, 10, 1);
}

static double step_at, rate_past_step;
SHAPE(step_under_teeth, rate_past_step *i + 40 * fmod(i, 27000) + (i > step_at) * 9e6)

static void one_step_under_teeth_neither_is_a_leak_nor_hides_one(void **state)
{
    (void)state;
    for (int percent = 25; percent < 75; percent++) {
        step_at = percent * 0.01 * RUN;
        rate_past_step = 0;
        assert_int_not_equal(judge(step_under_teeth, 5).verdict, GROWTH_LEAK);
        rate_past_step = 10;
        assert_int_not_equal(judge(step_under_teeth, 5).verdict, GROWTH_CLEAN);
    }
}

SHAPE(coarse_in_noise, 65536 * floor((10 * i + 10 * jitter((size_t)i)) / 65536))

static void steps_that_noise_shifts_are_one_leak_from_the_start(void **state)
{
    (void)state;
    for (size_t count = 200; count < 2000; count += 37) {
        struct judgement found = judge_with(coarse_in_noise, count, 0, (struct judge_options){0});
        if (found.verdict != GROWTH_LEAK || found.onset > 0.2 * RUN)
            fail_msg("%zu points: %s from %g", count, found.rule, found.onset);
    }
}

static double flicker_at;
SHAPE(pool_beside_flicker,
      3000 * floor(i / 45000) + 272 * (i > flicker_at && i < flicker_at + 6000))

static void a_small_step_of_another_origin_does_not_delay_a_pools_onset(void **state)
{
    (void)state;
    for (int percent = 10; percent < 90; percent++) {
        flicker_at = percent * 0.01 * RUN;
        struct judgement found = judge(pool_beside_flicker, 0);
        if (found.verdict != GROWTH_LEAK || found.onset > 1)
            fail_msg("at %d%%: %s from %g", percent, found.rule, found.onset);
    }
}

SHAPE(twice_as_fast_later, 10 * i + 9 * fmax(0, i - 0.75 * RUN))
SHAPE(far_faster_at_the_end, 10 * i + 200 * fmax(0, i - 0.92 * RUN))
SHAPE(step_at_the_end, 10 * i + 4e6 * (i > 0.97 * RUN))

static void a_leak_that_quickens_says_so(void **state)
{
    (void)state;
    assert_float_equal(judge(twice_as_fast_later, 1).rate, 19, 0.5);
    assert_float_equal(judge(far_faster_at_the_end, 1).late_rate, 210, 10);
    assert_true(judge(step_at_the_end, 1).late_rate == 0 && judge(steady, 20).late_rate == 0);
}

SHAPE(late_past_a_drop, 2e9 + 10 * fmax(0, i - 0.5 * RUN) - 1.2e6 * (i > 0.66 * RUN))

static void a_climb_that_goes_on_after_one_drop_cannot_pass(void **state)
{
    (void)state;
    assert_int_equal(judge(late_past_a_drop, 1).verdict, GROWTH_INCONCLUSIVE);
}

SHAPE(under_dense_bursts, 10 * i + fmax(0, jitter((size_t)(i / 6000)) - 300) * 2e4)

static void a_floor_that_rises_under_dense_bursts_is_a_leak(void **state)
{
    (void)state;
    for (size_t count = 70; count < 200; count += 7) {
        struct judgement found =
            judge_with(under_dense_bursts, count, 5, (struct judge_options){0});
        if (found.verdict != GROWTH_LEAK || fabs(found.rate - 10) > 1)
            fail_msg("%zu points: %s, %g", count, found.rule, found.rate);
    }
}

SHAPE(late_under_dense_bursts, under_dense_bursts(i) - 10 * fmin(i, 0.55 * RUN))
SHAPE(over_dips, 10 * i - (fmod(i, 25000) < 3000) * 2e7)

static void a_late_floor_and_a_top_over_dips_are_leaks(void **state)
{
    (void)state;
    shape *shapes[] = {late_under_dense_bursts, over_dips};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (size_t count = 120; count <= POINTS; count += 30) {
            struct judgement found = judge_with(shapes[i], count, 5, (struct judge_options){0});
            if (found.verdict != GROWTH_LEAK || fabs(found.rate - 10) > 1)
                fail_msg("shape %zu, %zu points: %s, %g", i, count, found.rule, found.rate);
        }
}

static double tooth_length;
SHAPE(teeth_then_teardown, i < 0.995 * RUN ? 5 * i + 1e6 * fmod(i / tooth_length, 1) : -2e6)

static void a_teardown_in_the_last_sample_gives_no_leak_back(void **state)
{
    (void)state;
    for (int samples_in_ten_teeth = 27; samples_in_ten_teeth < 150; samples_in_ten_teeth++) {
        tooth_length = samples_in_ten_teeth * (0.1 * RUN / POINTS);
        struct judgement found = judge(teeth_then_teardown, 5);
        if (found.verdict == GROWTH_CLEAN && found.could_miss < 5)
            fail_msg("teeth of %g iterations pass by %s", tooth_length, found.rule);
    }
}

static void few_points_suffice_only_after_a_death(void **state)
{
    (void)state;
    struct judge_options died = {.cut_short = true}, ended = {0};
    assert_int_equal(judge_with(steady, 5, 0, died).verdict, GROWTH_LEAK);
    assert_int_equal(judge_with(steady, 5, 0, ended).verdict, GROWTH_INCONCLUSIVE);
    assert_int_equal(judge_with(steady, 20, 5, ended).verdict, GROWTH_LEAK);
    assert_int_equal(judge_with(level, 20, 5, ended).verdict, GROWTH_CLEAN);
    for (size_t count = 0; count < 5; count++)
        assert_int_equal(judge_with(level, count, 0, ended).verdict, GROWTH_INCONCLUSIVE);
}

static void thinning_adds_no_trend(void **state)
{
    (void)state;
    for (int rate = 0; rate <= 1; rate++) {
        struct series series = {0};
        for (size_t i = 0; i < RUN; i++)
            series_append(&series,
                          (struct point){(double)i, NAN, rate * (double)i + 50 * jitter(i)});
        struct judgement found =
            judge_series(series.points, series.count, (struct judge_options){.thinned = true});
        assert_int_equal(found.verdict, rate ? GROWTH_LEAK : GROWTH_CLEAN);
        assert_true(fabs(found.rate - rate) < 0.05);
        series_free(&series);
    }
}

static void units_order_and_gaps_do_not_matter(void **state)
{
    (void)state;
    struct point points[POINTS];
    for (size_t i = 0; i < POINTS; i++) {
        double seconds = 1.7e9 + floor((double)(i * 7 % POINTS) / 2);
        double value = 1e-6 * (seconds - 1.7e9) + 1e-9 * jitter(i);
        points[i] = (struct point){NAN, seconds, i % 11 ? value : NAN};
    }
    struct judgement found = judge_series(points, POINTS, (struct judge_options){.by_time = true});
    assert_int_equal(found.verdict, GROWTH_LEAK);
    assert_true(fabs(found.rate / 1e-6 - 1) < 0.01);
}

static void any_numbers_give_finite_results(void **state)
{
    (void)state;
    static const double values[] = {0, 0, 1, 1, 2, -1, 1e-300, 1e18, -1e18, 1e308, INFINITY, NAN};
    struct point points[700];
    for (size_t seed = 0; seed < 3000; seed++) {
        size_t count = seed % 7 ? seed % 40 : seed % 700;
        size_t kinds = 2 + seed % (COUNT_OF(values) - 1);
        for (size_t i = 0; i < count; i++) {
            double pick = values[(size_t)(jitter(seed * 1000 + i) + 1000) % kinds];
            double x = seed % 3 ? (double)(i * i) : pick * (double)i;
            points[i] = (struct point){x, NAN, pick + (double)(seed % 2 * i)};
        }
        struct judgement found =
            judge_series(points, count, (struct judge_options){.cut_short = seed % 5 == 0});
        if (!isfinite(found.rate + found.low + found.high + found.onset + found.level +
                      found.could_miss) ||
            isinf(found.more))
            fail_msg("seed %zu", seed);
    }
}

static void distributions_match_their_tables(void **state)
{
    (void)state;
    assert_true(fabs(student_tail(12.706, 1) - 0.025) < 1e-5);
    assert_true(fabs(student_tail(4.032, 5) - 0.005) < 1e-5);
    assert_true(fabs(student_tail(2.228, 10) - 0.025) < 1e-5);
    assert_true(fabs(student_95(10) - 2.228) < 0.002);
    assert_true(coin_tail(9, 10) == 11.0 / 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaks_are_found_with_their_rate),
        cmocka_unit_test(leaks_show_through_what_lies_over_them),
        cmocka_unit_test(look_alikes_are_clean),
        cmocka_unit_test(what_cannot_be_told_is_inconclusive),
        cmocka_unit_test(steps_that_grow_rarer_are_no_proof),
        cmocka_unit_test(the_onset_is_placed),
        cmocka_unit_test(a_step_in_a_leak_is_not_its_onset),
        cmocka_unit_test(a_leak_that_quickens_says_so),
        cmocka_unit_test(a_climb_that_goes_on_after_one_drop_cannot_pass),
        cmocka_unit_test(a_small_step_of_another_origin_does_not_delay_a_pools_onset),
        cmocka_unit_test(a_leak_beyond_what_could_be_missed_does_not_pass),
        cmocka_unit_test(a_late_leak_under_a_few_teeth_has_its_own_onset_and_rate),
        cmocka_unit_test(steps_that_noise_shifts_are_one_leak_from_the_start),
        cmocka_unit_test(a_floor_that_rises_under_dense_bursts_is_a_leak),
        cmocka_unit_test(one_step_under_teeth_neither_is_a_leak_nor_hides_one),
        cmocka_unit_test(a_late_floor_and_a_top_over_dips_are_leaks),
        cmocka_unit_test(a_teardown_in_the_last_sample_gives_no_leak_back),
        cmocka_unit_test(few_points_suffice_only_after_a_death),
        cmocka_unit_test(thinning_adds_no_trend),
        cmocka_unit_test(units_order_and_gaps_do_not_matter),
        cmocka_unit_test(any_numbers_give_finite_results),
        cmocka_unit_test(distributions_match_their_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
