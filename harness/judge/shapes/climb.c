/* Chooses between the shapes that only rise. */
#include "judge/shapes/shapes.h"

/* The widest interval, relative to the rate, at which a trend is believed without a look at its
 * steps. Steps widen the interval of a real leak, so more is allowed where there are some. */
#define WIDEST_WITHOUT_STEPS 0.2
#define WIDEST_WITH_THINNING_STEPS 0.4
#define WIDEST_WITH_STEPS 0.8
#define WIDEST_PAST_JUMPS 0.5
#define WIDEST_BETWEEN_STEPS 0.3

#define LARGE_JUMP 0.2   /* of the largest */
#define EARLY_GAIN 0.7   /* of what the later steps gained */
#define BEYOND_FALLS 3.0 /* times the curve's deepest fall */
#define MORE_FOR_RECORDS 3.0
#define STEP_REACH 0.05 /* how far from a step the fit may bend */
#define SAME_RATE 0.15

enum { FEW_JUMPS = 3, MANY_JUMPS = 14, LEAST_EARLY_STEPS = 4, LEAST_POINTS_BEFORE_STEP = 12 };

struct judgement judge_between(const struct curve *curve, const struct jumps *jumps,
                               enum direction direction, const struct judge_options *options)
{
    struct curve rest = *curve;
    for (size_t i = 0; i < jumps->count; i++)
        for (size_t at = jumps->items[i].at; at < rest.count; at++)
            rest.y[at] -= direction * jumps->items[i].size;
    struct judgement found = judge_trend(&rest, options);
    found.level += curve->y[curve->count - 1] - rest.y[rest.count - 1];
    return found;
}

static struct judgement graver(struct judgement first, struct judgement second)
{
    struct judgement found = second.verdict > first.verdict ? second : first;
    found.could_miss = fmax(first.could_miss, second.could_miss);
    return found;
}

/* A high-water mark is broken ever more rarely, but by chance some late records come close
 * together. They are no proof if steps like them gained as much at the start. */
static bool steps_thin_out(const struct jumps *rises)
{
    double early = 0, late = 0;
    size_t early_count = 0;
    for (size_t i = 0; i < rises->count; i++) {
        bool is_early = rises->items[i].x < SETTLED;
        *(is_early ? &early : &late) += rises->items[i].size;
        early_count += is_early;
    }
    return early_count >= LEAST_EARLY_STEPS && early > EARLY_GAIN * late;
}

static struct judgement past_large_jumps(const struct curve *curve, struct jumps rises,
                                         struct judgement whole,
                                         const struct judge_options *options)
{
    jumps_keep(&rises, LARGE_JUMP * jumps_largest(&rises));
    if (!rises.count || rises.count > FEW_JUMPS)
        return whole;
    struct judgement between = judge_between(curve, &rises, UPWARDS, options);
    bool is_better = between.verdict == GROWTH_LEAK && is_twice_as_sharp(&between, &whole);
    return is_better ? between : graver(whole, between);
}

static struct judgement best_shape(const struct curve *curve, const struct judge_options *options)
{
    struct jumps rises = jumps_find(curve, UPWARDS, 0);
    struct judgement stairs, table;
    enum staircase staircase = judge_staircase(curve, &rises, options, &stairs);
    if (staircase == REGULAR_STAIRS)
        return stairs;
    struct judgement whole = judge_trend(curve, options);
    bool thin_out = staircase == IRREGULAR_STAIRS && steps_thin_out(&rises);
    if (is_sharp_leak(&whole, staircase == NO_STAIRS ? WIDEST_WITHOUT_STEPS
                              : thin_out             ? WIDEST_WITH_THINNING_STEPS
                                                     : WIDEST_WITH_STEPS))
        return whole;
    if (judge_doubling(curve, &rises, options, &table))
        return table;
    struct judgement past = past_large_jumps(curve, rises, whole, options);
    if (staircase == NO_STAIRS)
        return past;
    if (thin_out && stairs.verdict != GROWTH_CLEAN) {
        stairs = ruled(stairs, GROWTH_INCONCLUSIVE, "steps_thin_out");
        stairs.more = MORE_FOR_RECORDS;
    }
    if (stairs.verdict == GROWTH_LEAK)
        return stairs;
    /* In a coarse reading the small rises are the leak, so taking them all out leaves none. */
    if (is_sharp_leak(&past, WIDEST_PAST_JUMPS) && !thin_out)
        return past;
    /* A few large steps do not excuse many small ones. */
    if (past.verdict != GROWTH_CLEAN && !thin_out && rises.count > MANY_JUMPS)
        return ruled(past, GROWTH_INCONCLUSIVE, "noisy_growth");
    struct judgement between = judge_between(curve, &rises, UPWARDS, options);
    /* What is left of steps that were measured in noise is no growth. */
    if (rises.count > FEW_JUMPS && judgement_growth(&between) < 2 * jumps_largest(&rises) &&
        !is_sharp_leak(&between, WIDEST_BETWEEN_STEPS))
        between.verdict = GROWTH_CLEAN;
    if (between.verdict == GROWTH_CLEAN)
        between.rule = stairs.rule;
    return graver(between, stairs);
}

/* A step bends the fit, so a leak seems to begin there. It began earlier if it had the same rate
 * just before, and nothing was given back in between. */
static void move_onset_past_steps(const struct curve *curve, const struct judge_options *options,
                                  struct judgement *found)
{
    struct curve before = *curve;
    for (int steps = 0; steps < FEW_JUMPS && found->verdict == GROWTH_LEAK; steps++) {
        before.count = curve_index(curve, fmax(found->onset, found->rate_from) - STEP_REACH);
        if (before.count < LEAST_POINTS_BEFORE_STEP)
            return;
        struct judgement earlier = best_shape(&before, options);
        double due = found->rate * (found->end - earlier.end);
        if (!is_sharp_leak(&earlier, WIDEST_WITH_STEPS) ||
            found->level - earlier.level < (1 - SAME_RATE) * due ||
            fabs(earlier.rate - found->rate) > SAME_RATE * found->rate)
            return;
        found->onset = fmin(found->onset, earlier.onset);
        found->rate_from = earlier.rate_from;
    }
}

struct judgement judge_climb(const struct curve *curve, const struct judge_options *options)
{
    struct judgement found = best_shape(curve, options);
    move_onset_past_steps(curve, options, &found);
    /* Growth that is not far beyond the curve's own falls may be one more swing. */
    double fall = curve_swings(curve, fmax(found.onset, SETTLED), 1).deepest_fall;
    return found.verdict == GROWTH_LEAK && judgement_growth(&found) < BEYOND_FALLS * fall
               ? ruled(found, GROWTH_INCONCLUSIVE, "within_swings")
               : found;
}
