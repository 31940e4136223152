/* Waves that are large beside a leak hide it from the trend. The test here asks for even growth
 * from the end of warm-up to the end of the run, so it places no onset. */
#include "judge/shapes/shapes.h"
#include "judge/shapes/stats.h"

/* The gain of waves is how much higher the curve is one period later. */
#define PERIOD_STEP 0.005 /* the periods that are tried are multiples of this length */
#define EVEN_GAIN 4.0     /* the gain, in units of its scatter */
#define PERIODIC 2.5      /* the scatter over half a period, relative to that over a whole one */
#define LEAST_FALL 0.03   /* of the gain */
#define LEAST_MARGIN 0.05 /* of the rate */

enum { WAVE_BLOCKS = 96, SHORTEST_PERIOD = 16, LONGEST_PERIOD = 66, LEAST_POINTS = 60 };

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
    *judgement = with_rate((struct judgement){GROWTH_LEAK, .end = 1, .level = level}, rate,
                           2 * best.deviation / sqrt(period) + LEAST_MARGIN * rate);
    return true;
}
