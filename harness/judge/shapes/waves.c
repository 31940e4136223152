/* Swings that are large beside a leak hide it from the trend. Both tests here ask for even growth
 * from the end of warm-up to the end of the run, so neither places an onset. */
#include "judge/shapes/shapes.h"
#include "judge/shapes/stats.h"

/* Waves. Their gain is how much higher the curve is one period later. */
#define PERIOD_STEP 0.005 /* the periods that are tried are multiples of this length */
#define EVEN_GAIN 4.0     /* the gain, in units of its scatter */
#define PERIODIC 2.5      /* the scatter over half a period, relative to that over a whole one */
#define LEAST_FALL 0.03   /* of the gain */
#define LEAST_MARGIN 0.05 /* of the rate */

/* The floor. */
#define EVEN_FLOOR 20.0 /* its rise, in units of its scatter */
#define FLOOR_MARGIN 4.0
#define LARGE_SWINGS 0.2    /* their height, relative to that rise */
#define SWING_QUANTILE 0.85 /* of the heights above it, since bursts may be the fewer points */
#define KEEPS_UP 0.7        /* its late slope, relative to that of the whole */

enum { WAVE_BLOCKS = 96, SHORTEST_PERIOD = 16, LONGEST_PERIOD = 66, LEAST_POINTS = 60 };
enum { FLOOR_BLOCKS = 12, LATE_BLOCKS = 4, COVERED_BLOCKS = 1, LEAST_FLOOR_POINTS = 48 };

static struct judgement even_leak(double rate, double margin, double level)
{
    return with_rate((struct judgement){GROWTH_LEAK, .end = 1, .level = level}, rate, margin);
}

struct gains {
    double mean, deviation, least;
};

/* How much each point stands below the curve `lag` later. */
static struct gains gains_over(const struct curve *curve, double lag)
{
    double count = 0, sum = 0, squares = 0, least = INFINITY;
    for (size_t i = 0, at = 1; curve->x[i] + lag < curve_end(curve); i++) {
        while (curve->x[at] < curve->x[i] + lag)
            at++;
        double share = (curve->x[i] + lag - curve->x[at - 1]) / (curve->x[at] - curve->x[at - 1]);
        double gain = curve->y[at - 1] + share * (curve->y[at] - curve->y[at - 1]) - curve->y[i];
        count++;
        sum += gain;
        squares += gain * gain;
        least = fmin(least, gain);
    }
    double mean = sum / fmax(count, 1);
    return (struct gains){mean, sqrt(fmax(0, squares / fmax(count, 1) - mean * mean)), least};
}

bool judge_waves(const struct curve *curve, struct judgement *judgement)
{
    struct curve blocks;
    curve_blocks(curve, WARM_UP, WAVE_BLOCKS, &blocks);
    double period = 0;
    struct gains best = {.deviation = INFINITY};
    for (int step = SHORTEST_PERIOD; blocks.count >= LEAST_POINTS && step <= LONGEST_PERIOD;
         step++) {
        double lag = step * PERIOD_STEP;
        struct gains gains = gains_over(&blocks, lag);
        if (gains.deviation < best.deviation) {
            best = gains;
            period = lag;
        }
    }
    /* Only in a wave does a whole period scatter far less than half of one. */
    if (!period || best.least <= 0 || best.mean < EVEN_GAIN * best.deviation ||
        gains_over(&blocks, period / 2).deviation < PERIODIC * best.deviation)
        return false;
    double rate = best.mean / period;
    /* A curve that never falls is a staircase, whose few steps must meet stricter terms. */
    if (curve_swings(curve, WARM_UP, 1).deepest_fall < LEAST_FALL * best.mean)
        return false;
    struct line line = line_fit(blocks.x, blocks.y, blocks.count);
    double level = line_at(line, MEDIAN) + rate / 2;
    *judgement = even_leak(rate, 2 * best.deviation / sqrt(period) + LEAST_MARGIN * rate, level);
    return true;
}

/* A burst may cover a whole block, whose lowest point is then not on the floor. */
static void drop_highest(struct curve *lows)
{
    struct line line = line_fit(lows->x, lows->y, lows->count);
    size_t highest = 0;
    for (size_t i = 1; i < lows->count; i++)
        if (lows->y[i] - line_at(line, lows->x[i]) >
            lows->y[highest] - line_at(line, lows->x[highest]))
            highest = i;
    size_t later = (--lows->count - highest) * sizeof(double);
    memmove(lows->x + highest, lows->x + highest + 1, later);
    memmove(lows->y + highest, lows->y + highest + 1, later);
}

bool judge_floor(const struct curve *curve, struct judgement *judgement)
{
    struct curve lows = {.count = 0};
    size_t first = curve_index(curve, WARM_UP);
    size_t count = curve->count - first;
    if (count < LEAST_FLOOR_POINTS)
        return false;
    for (size_t block = 0; block < FLOOR_BLOCKS; block++) {
        size_t low = first + block * count / FLOOR_BLOCKS;
        for (size_t i = low; i < first + (block + 1) * count / FLOOR_BLOCKS; i++)
            low = curve->y[i] < curve->y[low] ? i : low;
        curve_add(&lows, curve->x[low], curve->y[low]);
    }
    for (int i = 0; i < COVERED_BLOCKS; i++)
        drop_highest(&lows);
    struct plane fit = plane_fit(lows.x, NULL, lows.y, lows.count);
    double scatter = sqrt(fit.squares / (double)(lows.count - 2));
    size_t late = lows.count - LATE_BLOCKS;
    double heights[CURVE_MAX_POINTS];
    for (size_t i = 0; i < count; i++)
        heights[i] = curve->y[first + i] - fit.constant - fit.u * curve->x[first + i];
    /* Without large swings the trend has seen all that there is to see. */
    if (fit.u <= EVEN_FLOOR * scatter ||
        quantile(heights, count, SWING_QUANTILE) < LARGE_SWINGS * fit.u ||
        line_fit(lows.x + late, lows.y + late, LATE_BLOCKS).slope < KEEPS_UP * fit.u)
        return false;
    *judgement = even_leak(fit.u, FLOOR_MARGIN * scatter, fit.constant + fit.u);
    return true;
}
