/* Memory that is taken once, at a stroke or over a short while, bends the fit of a leak beside it:
 * the rate comes out too high, and the leak seems to begin there. */
#include "judge/shapes/shapes.h"

#define WINDOW 0.02        /* of the points */
#define CLEAR_SPURT 4.5    /* standard deviations */
#define LEAST_EXCESS 0.5   /* over the usual slope, relative to that */
#define LEAST_KEPT 0.7     /* of the points */
#define SHORTEST_USUAL 0.3 /* the length at the end whose slope is taken as the usual one */

enum { LEAST_POINTS = 24, MOST_SPURTS = 3 }; /* more than that are the leak's own lumps */

struct pace {
    size_t window;
    double slope, noise;
};

static double excess(const struct curve *curve, size_t from, size_t to, double slope)
{
    return curve->y[to] - curve->y[from] - slope * (curve->x[to] - curve->x[from]);
}

static struct pace usual_pace(const struct curve *curve, double onset)
{
    struct pace pace = {.window = 1 + (size_t)(WINDOW * (double)curve->count)};
    size_t first = curve_index(curve, fmin(onset, curve_end(curve) - SHORTEST_USUAL)), count = 0;
    double values[CURVE_MAX_POINTS];
    for (size_t at = first; at + pace.window < curve->count; at++)
        values[count++] =
            excess(curve, at, at + pace.window, 0) / (curve->x[at + pace.window] - curve->x[at]);
    pace.slope = median(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = excess(curve, first + i, first + i + pace.window, pace.slope);
    pace.noise = robust_deviation(values, count);
    return pace;
}

static bool spurts_from(const struct curve *curve, size_t at, const struct pace *pace, double step)
{
    size_t to = at + pace->window;
    return to < curve->count &&
           excess(curve, at, to, pace->slope) >
               fmax(fmax(CLEAR_SPURT * pace->noise, step),
                    LEAST_EXCESS * pace->slope * (curve->x[to] - curve->x[at]));
}

bool judge_between_spurts(const struct curve *curve, double onset,
                          const struct judge_options *options, struct judgement *judgement)
{
    if (curve->count < LEAST_POINTS)
        return false;
    struct pace pace = usual_pace(curve, onset);
    struct curve rest = {.count = 0};
    double taken = 0;
    size_t spurts = 0;
    for (size_t at = 0; at < curve->count;) {
        curve_add(&rest, curve->x[at], curve->y[at] - taken);
        size_t end = at;
        for (size_t from = at; from <= end; from++)
            if (spurts_from(curve, from, &pace, options->step))
                end = from + pace.window;
        taken += excess(curve, at, end, pace.slope);
        spurts += end > at && curve->x[at] > WARM_UP;
        at = end > at ? end : at + 1;
    }
    if (!(pace.slope > 0 && taken > 0) || spurts > MOST_SPURTS ||
        (double)rest.count < LEAST_KEPT * (double)curve->count)
        return false;
    *judgement = judge_trend(&rest, options);
    judgement->level += taken;
    return judgement->verdict == GROWTH_LEAK;
}
