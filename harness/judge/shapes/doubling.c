/* Noise, or a coarse reading, hides the early steps of a table that doubles. But its last step says
 * where they must be and how high, so the whole staircase can be fitted at once. */
#include "judge/shapes/shapes.h"
#include "judge/shapes/stats.h"

#include <float.h>

#define CLEAR_GAIN 12.0    /* in fit, in units of the noise */
#define LARGE_STEP 0.6     /* of the largest */
#define OVERDUE 1.05       /* of the x at which the next step should come */
#define CROWDED_START 0.04 /* before this x, steps are closer together than the points */
#define MOST_CORRELATION 0.9
#define MARGIN 0.1 /* of the rate */

/* The misfit that is allowed. */
#define MOST_MISFIT 0.12    /* of the last step */
#define EXACT_MISFIT 0.03   /* the same, beyond what these two explain: */
#define ROUNDING_MISFIT 0.4 /* of the finest change */
#define NOISE_MISFIT 3.0

#define FINEST_CHANGE 0.85 /* of the step before the last: the reading shows smaller ones too */
#define MOST_DECLINE 0.25  /* of the rest of the curve, relative to the table's size */

enum { LEAST_POINTS = 30, WARM_UP_LENGTHS = 10, MISFIT_BLOCKS = 16 };

struct table {
    double factor;
    double last;      /* the x of its last step */
    struct plane fit; /* u multiplies its size, v multiplies x */
    double gain;      /* over a single step */
    double misfit;    /* the deviation of block means from the fit */
    double blur;      /* how much of that the noise and coarseness of the reading explain */
    double finest;    /* the least change between points */
};

/* 1 after the last step. */
static double size_at(const struct table *table, double x)
{
    double steps_to_come = floor(log(table->last / fmax(x, FLT_EPSILON)) / log(table->factor)) + 1;
    return pow(table->factor, -fmax(0, steps_to_come));
}

/* The least squares that a single step leaves, with a warm-up or a filling cache before it. */
static double squares_of_one_step(const struct curve *curve, double at)
{
    double step[CURVE_MAX_POINTS], warm_up[CURVE_MAX_POINTS], cache[CURVE_MAX_POINTS];
    double least = INFINITY;
    for (int shorter = 0; shorter <= WARM_UP_LENGTHS; shorter++) {
        double length = pow(M_SQRT1_2, shorter);
        for (size_t i = 0; i < curve->count; i++) {
            step[i] = curve->x[i] > at;
            warm_up[i] = exp(-curve->x[i] / length);
            cache[i] = fmin(curve->x[i], length);
        }
        least = fmin(least, plane_fit(step, warm_up, curve->y, curve->count).squares);
        least = fmin(least, plane_fit(step, cache, curve->y, curve->count).squares);
    }
    return least;
}

static double finest_change(const struct curve *curve)
{
    double finest = DBL_MAX;
    for (size_t i = 1; i < curve->count; i++)
        if (curve->y[i] != curve->y[i - 1])
            finest = fmin(finest, fabs(curve->y[i] - curve->y[i - 1]));
    return finest;
}

static struct table fit_table(const struct curve *curve, const struct jump *last, double factor)
{
    struct table table = {.factor = factor, .last = last->x};
    double gap = (curve->x[last->at] - curve->x[last->at - 1]) / 2;
    double sizes[CURVE_MAX_POINTS];
    struct curve sure = {.count = 0};
    for (size_t i = 0; i < curve->count; i++) {
        double x = curve->x[i];
        bool may_be_either_side =
            i + 1 < last->at && size_at(&table, x - gap) != size_at(&table, x + gap);
        if (x < CROWDED_START || may_be_either_side)
            continue;
        sizes[sure.count] = size_at(&table, x);
        curve_add(&sure, x, curve->y[i]);
    }
    if (sure.count < LEAST_POINTS)
        return table;
    table.fit = plane_fit(sizes, sure.x, sure.y, sure.count);
    double other = squares_of_one_step(&sure, last->x);
    table.finest = finest_change(&sure);
    table.blur = ROUNDING_MISFIT * table.finest + NOISE_MISFIT * curve_noise(&sure);
    for (size_t i = 0; i < sure.count; i++)
        sure.y[i] -= table.fit.constant + table.fit.u * sizes[i] + table.fit.v * sure.x[i];
    double serial = fmin(MOST_CORRELATION, serial_correlation(sure.y, sure.count));
    double variance = table.fit.squares / (double)sure.count * (1 + serial) / (1 - serial);
    table.gain = (other - table.fit.squares) / (variance + TINY);
    struct curve blocks;
    curve_blocks(&sure, 0, MISFIT_BLOCKS, &blocks);
    for (size_t i = 0; i < blocks.count; i++)
        table.misfit = hypot(table.misfit, blocks.y[i] / sqrt((double)blocks.count));
    return table;
}

/* Two steps of an exact reading are often in proportion by chance, so it must show more, and fit
 * closely. */
static bool is_credible(const struct table *table, double small_step)
{
    double height = table->fit.u * (1 - 1 / table->factor);
    double step_before = height / table->factor;
    return step_before > small_step && table->finest < FINEST_CHANGE * step_before &&
           table->misfit < fmin(MOST_MISFIT * height, EXACT_MISFIT * height + table->blur) &&
           table->fit.v > -MOST_DECLINE * table->fit.u;
}

bool judge_doubling(const struct curve *curve, const struct jumps *rises,
                    const struct judge_options *options, struct judgement *judgement)
{
    static const double factors[] = {1.5, 2};
    struct jumps large = *rises;
    jumps_keep(&large, LARGE_STEP * jumps_largest(rises));
    if (!large.count)
        return false;
    const struct jump *last = &large.items[large.count - 1];
    double end = curve_end(curve);
    struct table best = {.gain = CLEAR_GAIN};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        if (OVERDUE * factors[i] * last->x < end)
            continue;
        struct table table = fit_table(curve, last, factors[i]);
        if (table.gain > best.gain && is_credible(&table, options->small_step))
            best = table;
    }
    if (!best.factor)
        return false;
    /* Its rate just after a step, and just before one. */
    double fast = best.fit.u / best.last + best.fit.v;
    double slow = best.fit.u / best.last / best.factor + best.fit.v;
    *judgement = (struct judgement){
        .verdict = GROWTH_LEAK,
        .rule = "doubling_table",
        .in_steps = true,
        .rate = fmin(fast, fmax(slow, best.fit.u / end + best.fit.v)),
        .low = (1 - MARGIN) * slow,
        .high = (1 + MARGIN) * fast,
        .end = end,
        .level = best.fit.constant + best.fit.u + best.fit.v * end,
    };
    return true;
}
