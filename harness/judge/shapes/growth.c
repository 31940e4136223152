/* The rules for one series. Its climb is judged first, and each rule may then replace that. */
#include "judge/shapes/shapes.h"
#include "judge/shapes/stats.h"

/* Intervals, relative to the rate. */
#define SHARP 0.3 /* a climb that is known this well needs no second look */
#define BLUNT 1.2 /* still better than no leak found */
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
#define UNCHANGED_ONSET 0.05
#define LONGEST_TOOTH 0.8
#define BEYOND_SMALL_STEPS 5.0 /* what a rising floor or rising waves must gain in the run */
#define BEYOND_CHANGES 1.5

/* Shares of the growth. */
#define GIVEN_BACK 0.75
#define BELOW_START 1.4 /* missing at a last point that does not count */
#define AT_FLOOR 0.02

/* Growth before the onset counts while each such part of the run has that share of the rate. */
#define SLOWER_PART 0.05
#define LEAST_SLOWER_RATE 0.02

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

enum { LEAST_POINTS = 5, LEAST_LEAK_POINTS = 8, MORE_FOR_FEW_POINTS = 4 };

/* Steps that a clean reading may take in a run: warm-up and chance. */
enum { CHANCE_STEPS = 2, CHANCE_SMALL_STEPS = 6 };

struct trial {
    const struct judge_options *options;
    const struct curve *raw, *curve; /* with and without spikes */
    double base;
    struct judgement climb;
};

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
    bool goes_on = was_clean && is_sharp_leak(found, SHARP) && length > LATE_STEP_PART;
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
               !whole.in_steps && found->low > 0 &&
               judgement_width(found) < judgement_width(&whole);
    if (whole.verdict != GROWTH_LEAK) {
        found->verdict =
            is_sharp_leak(found, SHARP_BETWEEN_SPURTS) ? GROWTH_LEAK : GROWTH_INCONCLUSIVE;
        return found->verdict > whole.verdict;
    }
    if (fabs(whole.rate - found->rate) < UNCHANGED_RATE * found->rate)
        return is_sharp_leak(found, SHARP_BETWEEN_SPURTS) &&
               fabs(whole.onset - found->onset) + fabs(whole.rate_from - found->rate_from) >
                   UNCHANGED_ONSET;
    bool is_sharper = is_twice_as_sharp(found, &whole);
    if (is_sharp_leak(&whole, SHARP_BETWEEN_SPURTS))
        found->high = fmax(found->high, whole.high);
    return is_sharper && !whole.in_steps;
}

/* A backlog climbs like a leak, until it is worked off. */
static bool was_given_back(const struct trial *trial, struct judgement *found)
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
static bool returns_to_floor(const struct trial *trial, struct judgement *found)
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

static bool has_too_few_for_a_leak(const struct trial *trial, struct judgement *found)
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
static bool rises_late(const struct trial *trial, struct judgement *found)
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
