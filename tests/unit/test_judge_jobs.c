/* Logs of several jobs, whose ends are hidden by what comes and goes within each. */
#include "core/base/alloc.h"
#include "judge/shapes/growth.h"
#include "random.h"
#include "unit.h"

enum { LOGS = 60, MOST_ROWS = 4000, MIB = 1 << 20, SECONDS_A_ROW = 2 };
enum swings { TEETH, BURSTS, SPIKES, WAVES, SWING_KINDS };
enum ending { BACK_AT_START, TEARDOWN, IDLE, RESTART, SMALLER_JOB, LARGER_JOB, ENDINGS };

static struct log {
    struct point rows[MOST_ROWS];
    size_t count;
    enum swings swings;
    double period, height, noise;
} logged;

static double swing_at(size_t row)
{
    double phase = fmod((double)row / logged.period, 1);
    switch (logged.swings) {
    case TEETH:
        return phase;
    case BURSTS:
        return phase > 0.8;
    case SPIKES:
        return between(0, 1) < 0.08 ? between(0, 1) : 0;
    default:
        return (1 - cos(2 * M_PI * phase)) / 2;
    }
}

static void add_row(double mib)
{
    logged.rows[logged.count] =
        (struct point){0, (double)(logged.count * SECONDS_A_ROW), floor(mib) * MIB};
    logged.count++;
}

static void add_job(size_t rows, double start, double growth)
{
    for (size_t row = 0; row < rows; row++)
        add_row(start + growth * (double)row / (double)rows + logged.height * swing_at(row) +
                between(0, logged.noise));
}

/* `size` is what a leaking job gains, and what the swings are measured by. */
static void add_ending(enum ending ending, size_t rows, double start, double size, bool leaks)
{
    double reached = start + leaks * size;
    if (ending == BACK_AT_START)
        add_row(start);
    for (int row = 3; ending == TEARDOWN && row > 0; row--)
        add_row(reached * row / 4);
    for (size_t row = 0; ending == IDLE && row < rows; row++)
        add_row(0);
    if (ending == RESTART)
        add_job(rows, start, leaks * size / 2);
    if (ending == SMALLER_JOB || ending == LARGER_JOB)
        add_job(rows, ending == SMALLER_JOB ? reached - 0.7 * size : reached + 1.5 * size, 0);
}

static void count_verdicts(bool leaks, size_t counts[GROWTH_LEAK + 1])
{
    for (unsigned number = 0; number < LOGS * SWING_KINDS * ENDINGS; number++) {
        seed_case(number);
        double rows = between(300, MOST_ROWS / 2.0), start = between(2000, 20000);
        double size = start * between(0.25, 1);
        logged = (struct log){.swings = number % SWING_KINDS};
        logged.period = between(8, rows / 14);
        logged.height = size * between(0, 1);
        logged.noise = size * between(0, 0.02);
        add_job((size_t)rows, start, leaks * size);
        add_ending(number / SWING_KINDS % ENDINGS, (size_t)(rows * between(0.1, 1)), start, size,
                   leaks);
        struct judgement found = judge_series(logged.rows, logged.count,
                                              (struct judge_options){.by_time = true, .step = MIB});
        counts[found.verdict]++;
        if (found.verdict == (leaks ? GROWTH_CLEAN : GROWTH_LEAK))
            print_message("Log %u is misjudged by %s.\n", number, found.rule);
    }
    print_message("%zu clean, %zu inconclusive, %zu leaks\n", counts[GROWTH_CLEAN],
                  counts[GROWTH_INCONCLUSIVE], counts[GROWTH_LEAK]);
}

static void a_job_that_leaked_does_not_pass_however_it_ends(void **state)
{
    (void)state;
    size_t counts[GROWTH_LEAK + 1] = {0};
    count_verdicts(true, counts);
    assert_int_equal(counts[GROWTH_CLEAN], 0);
}

static void a_level_job_is_no_leak_and_seldom_a_doubt(void **state)
{
    (void)state;
    size_t counts[GROWTH_LEAK + 1] = {0};
    count_verdicts(false, counts);
    assert_int_equal(counts[GROWTH_LEAK], 0);
    assert_true(counts[GROWTH_INCONCLUSIVE] * 20 <= counts[GROWTH_CLEAN]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_that_leaked_does_not_pass_however_it_ends),
        cmocka_unit_test(a_level_job_is_no_leak_and_seldom_a_doubt)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
