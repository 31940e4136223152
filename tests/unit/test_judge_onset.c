/* A process also takes memory once, as when one of its threads first runs. That may come at any
 * moment, and says nothing of when a leak began. */
#include "judge/shapes/growth.h"
#include "random.h"
#include "unit.h"

enum { CASES = 1500, RUN = 20000, PAGE = 4096, MOST_POINTS = 400, MOST_STEPS = 3 };
enum { MOST_MISJUDGED = CASES / 100 }; /* a step near the noise cannot be taken out */

struct step {
    double at, length, height;
};

static struct judgement judge_leak(double onset, double rate)
{
    struct step steps[MOST_STEPS];
    size_t step_count = (size_t)between(1, MOST_STEPS + 1), count = 0;
    for (size_t i = 0; i < step_count; i++)
        steps[i] = (struct step){between(0, 0.7) * RUN, in_decades(1, 0.04 * RUN),
                                 in_decades(0.01, 0.5) * rate * (RUN - onset)};
    static struct point points[MOST_POINTS];
    double spacing = RUN / between(100, MOST_POINTS - 1), noise = in_decades(100, 2 * PAGE);
    for (; (double)count * spacing < RUN; count++) {
        double at = 1 + floor((double)count * spacing);
        double value = 4e7 + rate * fmax(0, at - onset) + between(0, noise);
        for (const struct step *step = steps; step < steps + step_count; step++)
            value += step->height * fmin(1, fmax(0, at - step->at) / step->length);
        points[count] = (struct point){at, NAN, PAGE * floor(value / PAGE)};
    }
    return judge_series(points, count,
                        (struct judge_options){.step = PAGE, .small_step = 2 * PAGE});
}

static size_t count_misjudged(double latest_onset)
{
    size_t wrong = 0;
    for (unsigned number = 0; number < CASES; number++) {
        seed_case(number);
        double onset = between(latest_onset / 3, latest_onset) * RUN, rate = in_decades(40, 4000);
        struct judgement found = judge_leak(onset, rate);
        assert_int_equal(found.verdict, GROWTH_LEAK);
        if (fabs(found.onset - onset) < 0.1 * RUN && fabs(found.rate - rate) < 0.05 * rate)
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
    assert_in_range(count_misjudged(0), 0, MOST_MISJUDGED);
}

static void so_does_a_late_one(void **state)
{
    (void)state;
    assert_in_range(count_misjudged(0.6), 0, MOST_MISJUDGED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_from_the_start_keeps_its_onset_and_rate),
        cmocka_unit_test(so_does_a_late_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
