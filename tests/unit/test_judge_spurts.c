/* A process also takes or frees memory once, as when one of its threads first runs. That may come
 * at any moment, and neither makes a leak nor changes one. */
#include "judge/shapes/growth.h"
#include "random.h"
#include "unit.h"

enum { CASES = 1500, RUN = 20000, PAGE = 4096, MOST_POINTS = 400, MOST_STEPS = 3 };
enum { MOST_MISJUDGED = CASES / 100 }; /* a step near the noise cannot be taken out */

enum change { TAKES, FREES, BORROWS };

struct step {
    double at, length, height;
};

static struct judgement judge_case(enum change change, double onset, double rate, bool leaks)
{
    struct step steps[MOST_STEPS] = {0};
    size_t step_count = (size_t)between(1, MOST_STEPS + 1), count = 0;
    for (size_t i = 0; i < step_count; i++)
        steps[i] = (struct step){between(0, 0.7) * RUN, in_decades(1, 0.04 * RUN),
                                 in_decades(0.01, 0.5) * rate * (RUN - onset)};
    if (change == FREES) {
        step_count = 1;
        steps[0].height *= -0.4;
    } else if (change == BORROWS) {
        step_count = 2;
        steps[1] = (struct step){steps[0].at + between(0.05, 0.2) * RUN, 1, -steps[0].height};
    }
    static struct point points[MOST_POINTS];
    double spacing = RUN / between(100, MOST_POINTS - 1), noise = in_decades(100, 2 * PAGE);
    for (; (double)count * spacing < RUN; count++) {
        double at = 1 + floor((double)count * spacing);
        double value = 4e7 + leaks * rate * fmax(0, at - onset) + between(0, noise);
        for (const struct step *step = steps; step < steps + step_count; step++)
            value += step->height * fmin(1, fmax(0, at - step->at) / step->length);
        points[count] = (struct point){at, NAN, PAGE * floor(value / PAGE)};
    }
    return judge_series(points, count,
                        (struct judge_options){.step = PAGE, .small_step = 2 * PAGE});
}

static size_t count_misjudged(enum change change, double latest_onset)
{
    size_t wrong = 0;
    for (unsigned number = 0; number < CASES; number++) {
        seed_case(number);
        double onset = between(latest_onset / 3, latest_onset) * RUN, rate = in_decades(40, 4000);
        struct judgement found = judge_case(change, onset, rate, true);
        assert_int_not_equal(found.verdict, GROWTH_CLEAN);
        if (found.verdict == GROWTH_LEAK && fabs(found.onset - onset) < 0.1 * RUN &&
            fabs(found.rate - rate) < 0.05 * rate)
            continue;
        print_message("Case %u: %s, %.2f of the rate, from %.0f and not %.0f.\n", number,
                      found.rule, found.rate / rate, found.onset, onset);
        wrong++;
    }
    return wrong;
}

static void a_leak_from_the_start_keeps_its_onset_and_rate(void **state)
{
    (void)state;
    assert_in_range(count_misjudged(TAKES, 0), 0, MOST_MISJUDGED);
}

static void so_does_a_late_one(void **state)
{
    (void)state;
    assert_in_range(count_misjudged(TAKES, 0.6), 0, MOST_MISJUDGED);
}

static void and_one_beside_memory_that_is_freed_or_held_for_a_while(void **state)
{
    (void)state;
    assert_in_range(count_misjudged(FREES, 0), 0, MOST_MISJUDGED);
    assert_in_range(count_misjudged(BORROWS, 0), 0, MOST_MISJUDGED);
}

static void a_small_block_freed_before_a_leak_does_not_move_its_onset(void **state)
{
    (void)state;
    enum { SPACING = 134, ONSET = 15000, RATE = 104, FREED = 88 };
    for (int freed_at = ONSET / 2; freed_at < ONSET; freed_at += SPACING) {
        static struct point points[MOST_POINTS];
        size_t count = 0;
        for (int at = 1; at < RUN; at += SPACING)
            points[count++] =
                (struct point){at, NAN, 4e7 + RATE * fmax(0, at - ONSET) - FREED * (at > freed_at)};
        struct judgement found = judge_series(points, count, (struct judge_options){0});
        assert_int_equal(found.verdict, GROWTH_LEAK);
        assert_in_range(found.rate_from, ONSET - SPACING, ONSET + SPACING);
    }
}

static void such_changes_alone_are_no_leak(void **state)
{
    (void)state;
    for (unsigned number = 0; number < CASES; number++) {
        seed_case(number);
        struct judgement found = judge_case(number % (BORROWS + 1), 0, in_decades(40, 4000), false);
        if (found.verdict == GROWTH_LEAK)
            fail_msg("Case %u is a leak by %s.", number, found.rule);
    }
}

static void a_leak_in_random_lumps_hardly_ever_passes(void **state)
{
    (void)state;
    size_t passes = 0;
    for (unsigned number = 0; number < CASES; number++) {
        seed_case(number);
        static struct point points[MOST_POINTS];
        double chance = in_decades(40, 200) / MOST_POINTS, value = 4e7;
        size_t step_at = (size_t)between(0, 0.8 * MOST_POINTS);
        for (size_t i = 0; i < MOST_POINTS; i++) {
            value += between(0, 1) < chance ? between(5e4, 15e4) : 0;
            value += i == step_at ? between(0, 5e4) * chance * MOST_POINTS : 0;
            points[i] = (struct point){(double)i * RUN / MOST_POINTS, NAN, value};
        }
        passes +=
            judge_series(points, MOST_POINTS, (struct judge_options){0}).verdict == GROWTH_CLEAN;
    }
    print_message("%zu pass.\n", passes);
    assert_in_range(passes, 0, CASES / 1000); /* by chance its lumps may stop for a long time */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_from_the_start_keeps_its_onset_and_rate),
        cmocka_unit_test(so_does_a_late_one),
        cmocka_unit_test(and_one_beside_memory_that_is_freed_or_held_for_a_while),
        cmocka_unit_test(a_small_block_freed_before_a_leak_does_not_move_its_onset),
        cmocka_unit_test(such_changes_alone_are_no_leak),
        cmocka_unit_test(a_leak_in_random_lumps_hardly_ever_passes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
