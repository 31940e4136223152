/* The rules for one series. Its climb is judged first, and each rule may then replace that. */
#include "judge/shapes/checks.h"
#include "judge/shapes/stats.h"

/* Intervals, relative to the rate. */
#define SHARP 0.3  /* a climb that is known this well needs no second look */
#define BLUNT 1.2  /* still better than no leak found */
#define SMOOTH 0.5 /* unlike a leak in lumps */
#define EVEN_OVER_DIPS 0.8
#define SHARP_BETWEEN_SPURTS 0.2
#define UNCHANGED_RATE 0.04
#define ROUNDING 1e-3

#define ABOUT_AS_SHARP 1.5 /* one interval, relative to another */

#define BURST_REACH 0.08  /* a burst is gained and given back within this length */
#define BURSTS_A_LEAK 2.5 /* a leak under bursts lasts at least as long as so many */
#define FLOOR_SHARE 0.2   /* of the points, that must be left without the bursts */
#define LARGE_BURST 0.3   /* of the largest */
#define DIP_REACH 0.04
#define SHARE_OVER_DIPS 0.6 /* of the points, that must be left without the dips */
#define LEAK_OVER_DIPS 0.5  /* its least length */
#define LARGE_DROP 0.2
#define LEAST_PAST_DROP 0.06
#define UNCHANGED_ONSET 0.05
#define LONGEST_TOOTH 0.8
#define BEYOND_SMALL_STEPS 5.0 /* what a rising floor or rising waves must gain in the run */
#define BEYOND_CHANGES 1.5

/* Growth before the onset counts while each such part of the run has that share of the rate. */
#define SLOWER_PART 0.05
#define LEAST_SLOWER_RATE 0.02

enum { LEAST_POINTS = 5, MORE_FOR_FEW_POINTS = 4 };

/* Growth under what is gained and soon given back. */
static bool leaks_under_bursts(const struct trial *trial, struct judgement *found)
{
    if (is_sharp_leak(found, SHARP))
        return false;
    struct curve floor;
    size_t count = trial->curve->count;
    curve_without_bursts(trial->curve, BURST_REACH, &floor);
    if (floor.count == count ||
        floor.count < LEAST_LEAK_POINTS + (size_t)(FLOOR_SHARE * (double)count))
        return false;
    /* A burst that the end cut short had no time to be given back. */
    struct jumps rises = jumps_find(&floor, UPWARDS, LARGE_BURST);
    if (rises.count && rises.count <= 2 && rises.items[0].x > 1 - BURST_REACH)
        floor.count = rises.items[0].at;
    double widest = found->verdict == GROWTH_LEAK ? SHARP : BLUNT;
    *found = judge_climb(&floor, trial->options);
    return is_sharp_leak(found, widest) && found->end - found->onset > BURSTS_A_LEAK * BURST_REACH;
}

/* Growth above dips, as when a device is idle between jobs that each begin where the last ended. */
static bool leaks_over_dips(const struct trial *trial, struct judgement *found)
{
    if (found->verdict == GROWTH_LEAK)
        return false;
    struct curve mirrored = *trial->curve, top;
    for (size_t i = 0; i < mirrored.count; i++)
        mirrored.y[i] = -mirrored.y[i];
    curve_without_bursts(&mirrored, DIP_REACH, &top);
    if (top.count == mirrored.count ||
        top.count < LEAST_LEAK_POINTS + (size_t)(SHARE_OVER_DIPS * (double)mirrored.count))
        return false;
    for (size_t i = 0; i < top.count; i++)
        top.y[i] = -top.y[i];
    *found = judge_climb(&top, trial->options);
    return is_sharp_leak(found, EVEN_OVER_DIPS) && found->end - found->onset > LEAK_OVER_DIPS &&
           curve_swings(trial->curve, SETTLED, 1).deepest_fall >
               LARGE_DROP * judgement_growth(found);
}

/* Something given back once does not undo a leak that has since made up for it. */
static bool leaks_past_a_drop(const struct trial *trial, struct judgement *found)
{
    if (is_sharp_leak(&trial->climb, SHARP))
        return false;
    struct jumps drops = jumps_find(trial->curve, DOWNWARDS, LARGE_DROP);
    if (drops.count != 1)
        return false;
    bool was_clean = found->verdict == GROWTH_CLEAN;
    *found = judge_between(trial->curve, &drops, DOWNWARDS, trial->options);
    if (found->verdict != GROWTH_LEAK)
        return false;
    double length = found->end - fmax(found->onset, drops.items[0].x);
    if (found->rate * length > 2 * drops.items[0].size)
        return true;
    /* One drop makes no sawtooth, so an even climb that goes on after it cannot pass. */
    bool goes_on = was_clean && is_sharp_leak(found, SHARP) && length > LEAST_PAST_DROP;
    found->verdict = GROWTH_INCONCLUSIVE;
    return goes_on;
}

static double usual_change(const struct curve *curve)
{
    double changes[CURVE_MAX_POINTS];
    for (size_t i = 1; i < curve->count; i++)
        changes[i - 1] = fabs(curve->y[i] - curve->y[i - 1]);
    return median(changes, curve->count - 1);
}

/* A floor may only seem to rise because some teeth have lost their feet as spikes. */
static bool tells_more(const struct judgement *raw, const struct judgement *smooth)
{
    double slack = smooth->verdict == GROWTH_INCONCLUSIVE ? ABOUT_AS_SHARP : 1;
    return judgement_width(raw) < slack * judgement_width(smooth);
}

static bool is_sawtooth(const struct trial *trial, struct judgement *found)
{
    struct judgement teeth, raw_teeth;
    bool has_teeth = judge_sawtooth(trial->curve, trial->options, &teeth);
    /* Teeth of a few points each look like spikes. One at the very end is the teardown. Only this
     * rule leaves it out, since a backlog that is worked off can end the same way. */
    struct curve raw = *trial->raw;
    raw.count -= raw.x[raw.count - 1] > trial->curve->x[trial->curve->count - 1] &&
                 raw.y[raw.count - 1] < curve_quantile(trial->curve, 0, INFINITY, 0);
    if (trial->curve->count < raw.count && judge_sawtooth(&raw, trial->options, &raw_teeth) &&
        (!has_teeth || tells_more(&raw_teeth, &teeth))) {
        has_teeth = true;
        teeth = raw_teeth;
    }
    if (!has_teeth)
        return false;
    /* Growth must outlast the last tooth, and be more than the points' drift along the teeth. */
    if (found->verdict == GROWTH_LEAK &&
        found->end - found->onset > fmin(LONGEST_TOOTH, teeth.more / 2) &&
        judgement_growth(found) > 2 * usual_change(trial->raw) &&
        (teeth.verdict != GROWTH_LEAK || is_twice_as_sharp(found, &teeth)))
        return false;
    *found = teeth;
    return true;
}

static bool leaks_under_swings(const struct trial *trial, struct judgement *found)
{
    return found->verdict != GROWTH_LEAK &&
           (judge_floor(trial->raw, found) || judge_waves(trial->raw, found)) &&
           found->rate > fmax(BEYOND_SMALL_STEPS * trial->options->small_step,
                              BEYOND_CHANGES * usual_change(trial->raw));
}

/* Spurts may also be the leak's own lumps. So they stay in a leak that they hardly change, and else
 * within the interval of a sharp one. */
static bool leaks_between_spurts(const struct trial *trial, struct judgement *found)
{
    struct curve rest;
    if (!curve_without_spurts(trial->curve, found->onset, trial->options->step, &rest))
        return false;
    struct judgement whole = *found;
    *found = judge_climb(&rest, trial->options);
    struct trial calm = {trial->options, &rest, &rest, trial->base, *found};
    is_sawtooth(&calm, found);
    found->level += trial->curve->y[trial->curve->count - 1] - rest.y[rest.count - 1];
    /* A spurt can also make growth that slows down look even. */
    if (found->verdict != GROWTH_LEAK)
        return found->verdict == GROWTH_INCONCLUSIVE && whole.verdict == GROWTH_LEAK &&
               !whole.in_steps &&
               judgement_width(found) < fmin(judgement_width(&whole), SMOOTH * found->rate);
    if (whole.verdict != GROWTH_LEAK) {
        found->verdict =
            is_sharp_leak(found, SHARP_BETWEEN_SPURTS) ? GROWTH_LEAK : GROWTH_INCONCLUSIVE;
        return found->verdict > whole.verdict;
    }
    if (fabs(whole.rate - found->rate) < UNCHANGED_RATE * found->rate) {
        double earlier = whole.onset - found->onset + whole.rate_from - found->rate_from;
        /* Taking out a part of the warm-up may leave a dent, which is no onset. */
        return is_sharp_leak(found, SHARP_BETWEEN_SPURTS) &&
               (earlier > UNCHANGED_ONSET ||
                (earlier < -UNCHANGED_ONSET && found->onset > 2 * WARM_UP));
    }
    bool is_sharper = is_twice_as_sharp(found, &whole);
    if (is_sharp_leak(&whole, SHARP_BETWEEN_SPURTS))
        found->high = fmax(found->high, whole.high);
    return is_sharper && !whole.in_steps;
}

/* A rule changes a copy of the judgement so far, and returns whether that is to replace it. */
static const struct {
    const char *name;
    bool (*applies)(const struct trial *trial, struct judgement *found);
} series_rules[] = {
    /* Those that find growth. */
    {"growth_under_bursts", leaks_under_bursts},
    {"growth_over_dips", leaks_over_dips},
    {"growth_past_a_drop", leaks_past_a_drop},
    {"sawtooth", is_sawtooth},
    {"growth_under_swings", leaks_under_swings},
    {"growth_between_spurts", leaks_between_spurts},
    /* Those that check what was found. */
    {"given_back", was_given_back},
    {"returns_to_floor", returns_to_floor},
    {"late_rise", rises_late},
    {"too_few_samples", has_too_few_for_a_leak},
};

static bool is_constant(const struct curve *curve)
{
    for (size_t i = 1; i < curve->count; i++)
        if (curve->y[i] != curve->y[0])
            return false;
    return true;
}

static struct judgement judge_curve(const struct curve *raw, double base,
                                    const struct judge_options *options)
{
    if (raw->count + options->cut_short < LEAST_POINTS)
        return ruled((struct judgement){.end = 1, .more = MORE_FOR_FEW_POINTS}, GROWTH_INCONCLUSIVE,
                     "too_few_samples");
    if (is_constant(raw))
        return (struct judgement){.end = 1, .rule = "level"};
    struct curve smooth;
    curve_without_spikes(raw, &smooth);
    struct trial trial = {options, raw, .base = base,
                          .curve = smooth.count < LEAST_POINTS - 1 ? raw : &smooth};
    struct judgement found = trial.climb = judge_climb(trial.curve, options);
    for (size_t i = 0; i < COUNT_OF(series_rules); i++) {
        struct judgement changed = found;
        if (series_rules[i].applies(&trial, &changed))
            found = ruled(changed, changed.verdict, series_rules[i].name);
    }
    return found;
}

/* Where the growth began, if it went on more slowly before its onset. */
static size_t start_of_slower_growth(const struct curve *curve, size_t first, double rate)
{
    double noise = curve_noise(curve);
    while (first > 0) {
        size_t earlier = curve_index(curve, curve->x[first] - SLOWER_PART);
        earlier -= earlier == first;
        double gain = curve->y[first] - curve->y[earlier];
        double at_rate = rate * (curve->x[first] - curve->x[earlier]);
        if (gain < fmax(LEAST_SLOWER_RATE * at_rate, noise) || gain > at_rate * (1 + SHARP))
            break;
        first = earlier;
    }
    return first;
}

/* Teeth and bursts make single points a poor measure, so there the fit stands in. */
static double measure_gain(const struct curve *curve, const struct judgement *found)
{
    double fitted = judgement_growth(found);
    size_t first = curve_index(curve, found->onset);
    if (first >= curve->count ||
        curve_swings(curve, found->onset, 1).deepest_fall > AT_FLOOR * fitted)
        return fitted;
    first -= first && curve->x[first] > found->onset;
    double gain =
        curve->y[curve->count - 1] - curve->y[start_of_slower_growth(curve, first, found->rate)];
    return gain > fitted / 2 ? gain : fitted;
}

struct judgement judge_episode(const struct point *points, size_t count,
                               struct judge_options options)
{
    struct curve curve;
    struct scale scale = curve_from_points(&curve, points, count, options.by_time, options.thinned);
    struct judgement found = judge_curve(&curve, scale.base, &options);
    found.gained = measure_gain(&curve, &found);
    double span = scale.span > 0 ? scale.span : 1;
    if (found.verdict == GROWTH_LEAK)
        found.late_rate = quickened_rate(&curve, found.rate, &options) / span;
    double steps = options.step > options.small_step ? CHANCE_STEPS : CHANCE_SMALL_STEPS;
    found.could_miss = fmax(found.could_miss, steps * options.step) / span;
    /* Readings are rounded, so even a perfect line is not known perfectly. */
    found.low = fmin(found.low, found.rate - ROUNDING * fabs(found.rate));
    found.high = fmax(found.high, found.rate + ROUNDING * fabs(found.rate));
    found.rate /= span;
    found.low = (found.verdict == GROWTH_LEAK ? fmax(0, found.low) : found.low) / span;
    found.high /= span;
    found.more *= span;
    found.rate_from = scale.start + fmax(found.rate_from, found.onset) * span;
    found.onset = scale.start + found.onset * span;
    found.end = scale.start + (scale.span > 0 ? found.end * span : 0);
    found.level += scale.base;
    return found;
}
