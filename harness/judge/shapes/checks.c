#include "judge/shapes/checks.h"

/* Shares of the growth. */
#define GIVEN_BACK 0.75
#define BELOW_START 1.4 /* missing at a last point that does not count */

#define FLOOR_QUANTILE 0.15
#define LOWEST_QUANTILE 0.05
#define LAST_PART 0.25

/* A rise at the very end, which is too short for the rules on lasting growth. */
#define LATE_PART 0.15
#define LATE_STEP_PART 0.06  /* a single step that has held for longer has levelled off */
#define LATE_STEP_SHARE 0.02 /* of the level */
#define LATE_OVER_NOISE 8.0
#define LATE_OVER_FALLS 2.0
#define MORE_FOR_LATE_RISE 0.5
enum { LATE_RISES = 3, LATE_STEP_IN_STEPS = 20 };

/* A backlog climbs like a leak, until it is worked off. */
bool was_given_back(const struct trial *trial, struct judgement *found)
{
    const struct curve *curve = trial->raw;
    double growth = judgement_growth(found), last = curve->y[curve->count - 1];
    double lowest = 0;
    for (size_t i = 0; i + 2 < curve->count; i++)
        if (curve->x[i] > found->onset && curve->x[i] < (1 - SETTLED) * found->end)
            lowest =
                fmax(lowest, found->level - found->rate * (found->end - curve->x[i]) - curve->y[i]);
    /* One last point that is far below the start is a bad reading, or the process's end. */
    bool is_lowest = last < curve_quantile(curve, 0, curve->x[curve->count - 2], 0);
    if (found->level - last > BELOW_START * growth && (found->onset < SETTLED || is_lowest))
        last = curve->y[curve->count - 2];
    double shortfall = found->level - last;
    bool grew = found->verdict != GROWTH_CLEAN;
    *found = (struct judgement){.end = 1, .could_miss = fmax(0, last)};
    return grew && shortfall > GIVEN_BACK * growth && shortfall > 2 * lowest;
}

/* Memory that is freed a little late makes a reading jump between levels. Its mean rises when the
 * upper one becomes more frequent, but a leak lifts the lower one too. */
bool returns_to_floor(const struct trial *trial, struct judgement *found)
{
    const struct curve *curve = trial->raw;
    if (found->verdict == GROWTH_CLEAN)
        return false;
    double reach = fmin(LAST_PART, (found->end - found->onset) / 2);
    double before = fmin(
        curve_quantile(curve, found->onset - SETTLED, fmax(found->onset, SETTLED), FLOOR_QUANTILE),
        curve_quantile(curve, found->onset, INFINITY, LOWEST_QUANTILE));
    size_t returns = 0;
    double latest = 0;
    for (size_t i = curve_index(curve, found->end - reach); i < curve->count; i++)
        if (fabs(curve->y[i] - before) < AT_FLOOR * judgement_growth(found)) {
            returns++;
            latest = curve->x[i];
        }
    found->verdict = GROWTH_CLEAN;
    return returns >= 2 && latest > found->end - reach / 2;
}

bool has_too_few_for_a_leak(const struct trial *trial, struct judgement *found)
{
    bool leaks = found->verdict == GROWTH_LEAK;
    found->verdict = GROWTH_INCONCLUSIVE;
    return leaks && trial->raw->count < LEAST_LEAK_POINTS && !trial->options->cut_short;
}

static double deepest_fall_between(const struct curve *curve, size_t first, size_t end,
                                   double *peak)
{
    double fall = 0;
    *peak = -INFINITY;
    for (size_t i = first; i < end; i++) {
        *peak = fmax(*peak, curve->y[i]);
        fall = fmax(fall, *peak - curve->y[i]);
    }
    return fall;
}

/* A pass needs a reading that stayed level to the end. What it gained there is at least within the
 * bound, and a doubt if it is beyond anything that the curve did before. */
bool rises_late(const struct trial *trial, struct judgement *found)
{
    const struct curve *curve = trial->raw;
    size_t first = curve_index(curve, SETTLED), late = curve_index(curve, 1 - LATE_PART),
           last = curve->count - 1;
    if (found->verdict != GROWTH_CLEAN || late <= first)
        return false;
    double peak, fall = deepest_fall_between(curve, first, late, &peak);
    double gain = curve->y[last] - peak;
    double step = fmax(trial->options->step, trial->options->small_step);
    /* A warm-up that is dying away gained at least as much just before. */
    double before =
        curve->y[late - 1] - curve_quantile(curve, 1 - 2 * LATE_PART, 1 - 2 * LATE_PART, MEDIAN);
    if (gain <=
        fmax(LATE_OVER_NOISE * curve_noise(curve), fmax(LATE_OVER_FALLS * fall, 2 * before)))
        return false;
    size_t from = last, rises = 0;
    for (; from >= late && curve->y[from] > peak + AT_FLOOR * gain; from--)
        rises += curve->y[from] - curve->y[from - 1] > AT_FLOOR * gain;
    bool goes_on = rises >= LATE_RISES && gain > CHANCE_SMALL_STEPS * step;
    bool still_rises = curve->y[last] - curve->y[last - 1] > gain / LATE_RISES;
    /* One last sample may be the process's teardown, unless it doubles the level. */
    bool is_large_step =
        (curve->x[from + 1] > 1 - LATE_STEP_PART || still_rises) &&
        (from + 1 < last || gain > trial->base + peak) &&
        gain > fmax(LATE_STEP_IN_STEPS * step, LATE_STEP_SHARE * (trial->base + peak));
    found->could_miss = fmax(found->could_miss, gain + trial->options->step);
    if (goes_on || is_large_step)
        *found = with_rate((struct judgement){.verdict = GROWTH_INCONCLUSIVE,
                                              .onset = curve->x[from],
                                              .end = 1,
                                              .level = curve->y[last],
                                              .more = MORE_FOR_LATE_RISE},
                           gain / (1 - curve->x[from]), 0);
    return true;
}
