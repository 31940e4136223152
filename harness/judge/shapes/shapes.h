/* The shapes that growth takes. Each is judged on a curve, in the curve's own units: a length is a
 * share of the run. The thresholds in these files were tuned on tests/bench/accuracy, which shows
 * what a change to one costs. */
#pragma once

#include "judge/shapes/curve.h"
#include "judge/shapes/growth.h"
#include "judge/shapes/stats.h"

#define WARM_UP 0.08 /* steps and swings before this prove nothing */
#define SETTLED 0.1  /* levels before this are not yet the process's own */

/* All the rules of growth.c, for points that are taken to be of one process and one job. */
struct judgement judge_episode(const struct point *points, size_t count,
                               struct judge_options options);

/* Growth in many small pieces, after any warm-up, plateau or late onset. */
struct judgement judge_trend(const struct curve *curve, const struct judge_options *options);

/* The trend that is left between the jumps, at the level that the curve really has. */
struct judgement judge_between(const struct curve *curve, const struct jumps *jumps,
                               enum direction direction, const struct judge_options *options);

/* A trend, a staircase or a table that doubles, whichever shows the growth best. */
struct judgement judge_climb(const struct curve *curve, const struct judge_options *options);

enum staircase { NO_STAIRS, IRREGULAR_STAIRS, REGULAR_STAIRS };

/* Growth in a few sudden steps. Regular ones are a leak. */
enum staircase judge_staircase(const struct curve *curve, const struct jumps *rises,
                               const struct judge_options *options, struct judgement *judgement);

/* A floor that is level up to `onset`, and follows the line from there. */
struct floor_fit {
    struct line line;
    double onset;
    double squares, spread; /* sums of squares: of the residuals, and of x around its mean */
};

/* Its onset is 0 unless a later one fits far better. */
struct floor_fit fit_floor(const struct curve *floor);

/* The floor of a curve that climbs and drops again and again. False if it is no sawtooth. */
bool judge_sawtooth(const struct curve *curve, const struct judge_options *options,
                    struct judgement *judgement);

/* The slope at the very end of a leak, if that is far beyond its `rate` and any before; or 0. */
double quickened_rate(const struct curve *curve, double rate, const struct judge_options *options);

/* Each of these is false unless it sees a leak. */

/* A table that has grown by half or by double since the start, up to the last large rise. */
bool judge_doubling(const struct curve *curve, const struct jumps *rises,
                    const struct judge_options *options, struct judgement *judgement);

/* Three waves or more of any form, each as much higher than the one before. */
bool judge_waves(const struct curve *curve, struct judgement *judgement);

/* A floor that rises evenly under swings too many to be told apart. */
bool judge_floor(const struct curve *curve, struct judgement *judgement);

static inline struct judgement with_rate(struct judgement judgement, double rate, double margin)
{
    judgement.rate = rate;
    judgement.low = rate - margin;
    judgement.high = rate + margin;
    return judgement;
}

static inline struct judgement ruled(struct judgement judgement, enum growth_verdict verdict,
                                     const char *rule)
{
    judgement.verdict = verdict;
    judgement.rule = rule;
    return judgement;
}

/* A leak whose interval is narrower than `width` times its rate. */
static inline bool is_sharp_leak(const struct judgement *found, double width)
{
    return found->verdict == GROWTH_LEAK && judgement_width(found) < width * found->rate;
}

static inline bool is_twice_as_sharp(const struct judgement *found, const struct judgement *other)
{
    return judgement_width(found) < judgement_width(other) / 2;
}
