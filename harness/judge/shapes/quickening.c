/* A second fault that begins just before the end is too brief to change the rate of the first. */
#include "judge/shapes/shapes.h"

#define SHORTEST_END 0.02
#define LONGEST_END 0.2
#define USUAL_QUANTILE 0.9 /* of the earlier slopes, which thus leaves out a few spurts */
#define FASTER 1.6         /* than those, and than the leak */

enum { LEAST_POINTS_AT_END = 4, BEYOND_NOISE = 8, BEYOND_STEPS = 8 };

static double slope_between(const struct curve *curve, size_t from, size_t to)
{
    return (curve->y[to] - curve->y[from]) / (curve->x[to] - curve->x[from]);
}

static double usual_slope(const struct curve *curve, size_t end, double length)
{
    double slopes[CURVE_MAX_POINTS];
    size_t count = 0;
    for (size_t from = curve_index(curve, WARM_UP), to = from; from < end; from++) {
        while (to <= end && curve->x[to] < curve->x[from] + length)
            to++;
        if (to <= end)
            slopes[count++] = slope_between(curve, from, to);
    }
    return quantile(slopes, count, USUAL_QUANTILE);
}

double quickened_rate(const struct curve *curve, double rate, const struct judge_options *options)
{
    size_t last = curve->count - 1;
    double least = fmax(BEYOND_NOISE * curve_noise(curve),
                        BEYOND_STEPS * fmax(options->step, options->small_step));
    for (int doublings = 0; ldexp(SHORTEST_END, doublings) < LONGEST_END; doublings++) {
        size_t first = curve_index(curve, curve->x[last] - ldexp(SHORTEST_END, doublings));
        if (last - first < LEAST_POINTS_AT_END)
            continue;
        /* One step would raise only one half. */
        size_t middle = (first + last) / 2;
        double slope =
            fmin(slope_between(curve, first, middle), slope_between(curve, middle, last));
        double length = curve->x[last] - curve->x[first];
        if ((slope - rate) * length > least &&
            slope > FASTER * fmax(rate, usual_slope(curve, first, length / 2)))
            return slope;
    }
    return 0;
}
