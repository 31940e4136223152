/* Finds the last regime, a length of even slope, and asks whether it is real, long enough and
 * lasting. */
#include "judge/shapes/drift.h"
#include "judge/shapes/shapes.h"

/* Chances that noise alone rises so evenly. */
#define LEAK_CHANCE 2e-4
#define LIVE_LEAK_CHANCE 1e-5 /* for one look of many */
#define SUSPECT_CHANCE 0.012
#define SUSPECT_AMONG_FEW 0.05 /* a dozen points can hardly do better */

/* Strengths of a bend, in standard errors. */
#define CLEAR_BEND 3.5
#define LIKELY_STOP 2.3
#define LIKELY_ONSET 2.0
#define FAINT_BEND 1.5

/* Gains in fit: see struct saturation. */
#define CLEAR_GAIN 9.0
#define NO_GAIN 3.0

/* Lengths. */
#define LEAST_LENGTH 0.15       /* of a leak */
#define LEAST_FASTER_LENGTH 0.2 /* of a pace that is less than twice the one before */
#define LEAST_PLATEAU 0.1
#define SHORTEST_REGIME 0.04
#define LONG_REGIME 0.5
#define LATE_ONSET 0.35 /* after this, a climb is held against the swings before it */
#define SWING_OVERLAP 0.03
#define BOUND_LENGTH 0.25 /* a shorter regime would bound the rate too loosely */

/* Shares of a regime. */
#define STEEP_START 0.03
#define LONG_START 0.25
#define LATE_PART 0.4

/* Ratios of one slope to another, mostly of a later to an earlier one. */
#define UNCHANGED 0.95
#define KEEPS_UP 0.8
#define SLOWS 0.75
#define FADES 0.7
#define HALVES 0.5
#define FALLS_OFF 0.4
#define STOPS 0.25
#define MOST_LINE 1.3 /* of the line under a warm-up, to the fastest that the regime allows */
#define SPURT 1.5

/* Heights over the earlier peak, in units of the deepest earlier fall. */
#define WITHIN_SWINGS 0.4
#define BEYOND_SWINGS 1.5

enum { MOST_BENDS = 8, FEW_POINTS = 12, LEAST_POINTS_BEFORE_SPURT = 20 };

struct regime {
    double from;   /* the slope is even from here on */
    double onset;  /* growth began here, perhaps faster at first */
    bool slowed;   /* since the onset */
    bool faltered; /* it may have stopped near the end, but noise hides that */
};

/* A warm-up far back pulls a bend aside, so look again from nearer. */
static double refine_onset(const struct curve *curve, double from, double onset)
{
    double end = curve_end(curve);
    struct bend bend = bend_since(curve, onset - fmin((onset - from) / 2, end - onset));
    return bend.strength > CLEAR_BEND && bend.after > bend.before ? bend.x : onset;
}

static bool has_slowed(const struct curve *curve, const struct bend *bend)
{
    if (bend->strength < CLEAR_BEND || bend->strength > 2 * CLEAR_BEND)
        return bend->strength > CLEAR_BEND;
    struct drift after = drift_since(curve, bend->x);
    return after.line.slope + after.margin / 2 < KEEPS_UP * bend->before;
}

/* Two bends hide each other, since each is noise to the fit of the other. The later one shows once
 * the start is left out. */
static struct bend next_bend(const struct curve *curve, double from)
{
    struct bend whole = bend_since(curve, from);
    double length = curve_end(curve) - from;
    for (int quarters = 1; quarters <= 2 && whole.strength < CLEAR_BEND && length > LONG_REGIME;
         quarters++) {
        struct bend later = bend_since(curve, from + length * quarters / 4);
        if (later.strength > 2 * CLEAR_BEND)
            return later;
    }
    return whole;
}

static struct regime last_regime(const struct curve *curve)
{
    double end = curve_end(curve);
    struct regime regime = {.from = curve->x[0], .onset = curve->x[0]};
    for (int cuts = 0; cuts < MOST_BENDS; cuts++) {
        struct bend bend = next_bend(curve, regime.from);
        bool slows = bend.before > 0 && bend.after < SLOWS * bend.before;
        bool is_plain = bend.strength > 2 * CLEAR_BEND && end - bend.x > LEAST_FASTER_LENGTH;
        bool quickens = bend.after > bend.before &&
                        bend.before < (is_plain ? SLOWS : HALVES) * fabs(bend.after);
        if (end - bend.x < SHORTEST_REGIME || !(slows || quickens))
            break;
        /* A doubtful onset costs little: the growth after it must still prove itself. */
        bool starts = quickens && bend.strength > LIKELY_ONSET && bend.before < STOPS * bend.after;
        if (slows ? !has_slowed(curve, &bend) : bend.strength < CLEAR_BEND && !starts) {
            regime.faltered = slows && bend.strength > LIKELY_STOP &&
                              bend.after < STOPS * bend.before && end - bend.x > LEAST_PLATEAU &&
                              bend.after < FADES * drift_since(curve, regime.from).line.slope;
            break;
        }
        if (slows && bend.after > FALLS_OFF * bend.before && end - bend.x < LEAST_LENGTH)
            break;
        regime.slowed = slows;
        regime.from = slows ? bend.x : refine_onset(curve, regime.from, bend.x);
        regime.onset = slows ? regime.onset : regime.from;
    }
    return regime;
}

/* How far the end stands above the highest level before `from`, in units of the deepest fall that
 * came before. A curve that has swung as far before may just be swinging again. */
static double height_over_swings(const struct curve *curve, double from, double level)
{
    struct swings swings = curve_swings(curve, SETTLED, from + SWING_OVERLAP);
    return swings.deepest_fall > 0 ? (level - swings.peak) / swings.deepest_fall : INFINITY;
}

/* Real growth is a leak unless a curve that levels off explains it as well. */
static struct judgement judge_lasting(const struct curve *curve, const struct regime *regime,
                                      struct judgement found)
{
    struct saturation fits = saturation_since(curve, regime->onset, STEEP_START);
    double length = found.end - regime->from;
    double late_rate = drift_since(curve, found.end - LATE_PART * length).line.slope;
    if (fits.curved < CLEAR_GAIN || (!regime->slowed && late_rate > KEEPS_UP * found.rate))
        return length >= LEAST_LENGTH ? ruled(found, GROWTH_LEAK, "steady_growth")
                                      : ruled(found, GROWTH_INCONCLUSIVE, "recent_growth");
    struct judgement slowing = ruled(found, GROWTH_INCONCLUSIVE, "slowing_growth");
    if (fits.lasting < CLEAR_GAIN) {
        double overall = drift_since(curve, regime->onset).line.slope;
        bool nearly_over = fmin(found.rate, fits.final_slope) < STOPS * overall;
        return nearly_over && fits.lasting < NO_GAIN ? ruled(found, GROWTH_CLEAN, "levels_off")
                                                     : slowing;
    }
    found = ruled(found, GROWTH_LEAK, "growth_after_warm_up");
    if (fits.warm_up_fits && fits.rate > HALVES * fits.final_slope &&
        fits.rate < MOST_LINE * found.high && fits.rate > FALLS_OFF * found.rate) {
        /* A warm-up with a long tail leaves a line that shrinks as the start is left out. */
        struct saturation later = saturation_since(curve, regime->onset, LONG_START);
        if (later.curved > CLEAR_GAIN && later.rate < FADES * fits.rate)
            return slowing;
        found.rate_from = found.onset;
        double apart = fabs(fits.rate - found.rate);
        return length < LONG_REGIME || apart < found.high - found.rate
                   ? with_rate(found, fits.rate, fmax(fits.margin, apart))
                   : found;
    }
    struct bend bend = bend_since(curve, regime->from);
    /* The last of a warm-up bends the very start, and leaves the rate as it is. */
    bool is_remnant =
        bend.x - regime->from < SHORTEST_REGIME && bend.after > UNCHANGED * found.rate;
    bool still_slows = bend.strength > FAINT_BEND && bend.after < FADES * bend.before &&
                       !is_remnant && found.end - bend.x > LEAST_PLATEAU;
    return length >= 2 * LEAST_LENGTH && !still_slows ? found : slowing;
}

static struct judgement judge_regime(const struct curve *curve, const struct regime *regime,
                                     double chance, const struct judge_options *options,
                                     struct judgement found)
{
    double length = found.end - regime->from;
    if (chance > (curve->count > FEW_POINTS ? SUSPECT_CHANCE : SUSPECT_AMONG_FEW)) {
        bool just_stopped = regime->slowed && length < LEAST_PLATEAU &&
                            drift_since(curve, regime->onset).chance < SUSPECT_CHANCE;
        return just_stopped ? ruled(found, GROWTH_INCONCLUSIVE, "recent_plateau")
                            : ruled(found, GROWTH_CLEAN, "level");
    }
    double height = regime->onset > LATE_ONSET
                        ? height_over_swings(curve, regime->onset, found.level)
                        : INFINITY;
    if (height < WITHIN_SWINGS && length < LONG_REGIME)
        return ruled(found, GROWTH_CLEAN, "within_swings");
    found = judge_lasting(curve, regime, found);
    bool proven = chance < (options->live ? LIVE_LEAK_CHANCE : LEAK_CHANCE) &&
                  height > BEYOND_SWINGS && !regime->faltered;
    return found.verdict == GROWTH_LEAK && !proven
               ? ruled(found, GROWTH_INCONCLUSIVE, "noisy_growth")
               : found;
}

/* Twice the margin is about where a rate would have become suspect. */
static double hidden_by(struct drift drift)
{
    return fmax(0, drift.line.slope) + 2 * drift.margin;
}

static struct judgement judge_last_regime(const struct curve *curve,
                                          const struct judge_options *options)
{
    struct regime regime = last_regime(curve);
    struct drift drift = drift_since(curve, regime.from);
    struct judgement judgement = {.onset = regime.onset, .end = curve_end(curve)};
    judgement.rate_from = regime.from > WARM_UP ? regime.from : regime.onset;
    judgement.level = line_at(drift.line, judgement.end);
    judgement = with_rate(judgement, drift.line.slope, drift.margin);
    judgement = judge_regime(curve, &regime, drift.chance, options, judgement);
    if (judgement.verdict != GROWTH_LEAK)
        judgement.onset = regime.from;
    judgement.could_miss = hidden_by(drift);
    if (judgement.end - regime.from < BOUND_LENGTH)
        judgement.could_miss =
            fmin(judgement.could_miss,
                 hidden_by(drift_since(curve, (1 - BOUND_LENGTH) * judgement.end)));
    judgement.more = regime.slowed || drift.chance > LEAK_CHANCE ? 1 : LONG_REGIME;
    return judgement;
}

struct judgement judge_trend(const struct curve *curve, const struct judge_options *options)
{
    struct judgement last = judge_last_regime(curve, options);
    struct curve before = *curve;
    before.count = curve_index(curve, last.onset);
    if (last.verdict == GROWTH_LEAK || last.rate <= 0 || before.count < LEAST_POINTS_BEFORE_SPURT)
        return last;
    struct judgement found = judge_last_regime(&before, options);
    /* A spurt at the end proves nothing by itself, but it does not undo the leak before it. */
    if (found.verdict == GROWTH_LEAK && last.end - last.onset < LEAST_LENGTH &&
        last.rate >= SPURT * found.rate &&
        last.level >= found.level + found.rate * (last.end - found.end)) {
        found.end = last.end;
        found.level = last.level;
        return found;
    }
    /* Nor does a rise that is too rough to tell from that leak, as between its lumps. */
    bool may_go_on = found.verdict != GROWTH_CLEAN && last.rate > STOPS * found.rate &&
                     last.high > KEEPS_UP * found.rate && last.level > found.level;
    return last.verdict == GROWTH_CLEAN && may_go_on
               ? ruled(last, GROWTH_INCONCLUSIVE, "recent_plateau")
               : last;
}
