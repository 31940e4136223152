/* Memory that is taken or freed once, at a stroke or over a short while, bends the fit of a leak
 * beside it. The rate comes out wrong, the leak seems to begin there, or it passes for a swing. */
#include "core/model/model.h"
#include "judge/shapes/shapes.h"

#define WINDOW 0.02        /* of the points */
#define CLEAR_SPURT 4.5    /* standard deviations */
#define LEAST_EXCESS 0.5   /* over the usual slope, relative to that */
#define SHORTEST_USUAL 0.3 /* the length at the end that gives the usual slope */
#define LEAST_KEPT 0.7     /* of the points */
#define BEYOND_OWN 2.5     /* times the leak's own lumps */
#define LONGEST_SPURT 0.1  /* of the run */
#define LEVEL_BEFORE 0.1   /* the length before a fall that shows whether the leak had begun */
#define LEVEL_SHARE 0.1    /* of the usual slope: under this it had not */
#define SAME_SIZE 0.1      /* of a burst's fall and its rise */
#define MOST_DROP 0.33     /* of what the usual slope gains; one of two level teeth drops by more */

enum { LEAST_POINTS = 24, MOST_SPURTS = 3 }; /* more of a size are the leak's own lumps */

struct pace {
    const struct curve *curve;
    size_t window;
    double slope, least; /* the last: of a spurt */
};

struct spurts {
    struct spurt {
        size_t first, last;
        double size; /* beyond the usual slope; negative for a fall */
        bool is_foreign;
    } items[CURVE_MAX_POINTS];
    size_t count;
};

static double excess(const struct pace *pace, size_t from, size_t to)
{
    const struct curve *curve = pace->curve;
    return curve->y[to] - curve->y[from] - pace->slope * (curve->x[to] - curve->x[from]);
}

static struct pace usual_pace(const struct curve *curve, double onset, double step)
{
    struct pace pace = {curve, 1 + (size_t)(WINDOW * (double)curve->count), 0, 0};
    size_t first = curve_index(curve, fmin(onset, curve_end(curve) - SHORTEST_USUAL)), count = 0;
    double values[CURVE_MAX_POINTS];
    for (size_t at = first; at + pace.window < curve->count; at++)
        values[count++] =
            excess(&pace, at, at + pace.window) / (curve->x[at + pace.window] - curve->x[at]);
    pace.slope = fmax(0, median(values, count));
    for (size_t i = 0; i < count; i++)
        values[i] = excess(&pace, first + i, first + i + pace.window);
    pace.least = fmax(step, CLEAR_SPURT * robust_deviation(values, count));
    return pace;
}

/* A fall must really go down, since a leak that has yet to begin is below the usual slope too. */
static bool spurts_from(const struct pace *pace, size_t at, enum direction direction)
{
    const struct curve *curve = pace->curve;
    size_t to = at + pace->window;
    if (to >= curve->count)
        return false;
    double usual = pace->slope * (curve->x[to] - curve->x[at]);
    return direction == UPWARDS ? excess(pace, at, to) > fmax(pace->least, LEAST_EXCESS * usual)
                                : curve->y[at] - curve->y[to] > pace->least;
}

/* The windows that hold a spurt reach beyond it on both sides. */
static struct spurt trimmed(const struct pace *pace, size_t first, size_t last)
{
    double slight = excess(pace, first, last) / (double)(last - first) / 2;
    while (first + 1 < last && excess(pace, first, first + 1) / slight < 1)
        first++;
    while (first + 1 < last && excess(pace, last - 1, last) / slight < 1)
        last--;
    return (struct spurt){first, last, excess(pace, first, last), false};
}

/* Before a leak begins there is no usual slope, and a fall there is only as deep as it looks. */
static struct pace pace_before_fall(const struct pace *pace, size_t at)
{
    const struct curve *curve = pace->curve;
    size_t from = curve_index(curve, curve->x[at] - LEVEL_BEFORE);
    double usual = pace->slope * (curve->x[at] - curve->x[from]);
    struct pace own = *pace;
    if (fabs(curve->y[at] - curve->y[from]) < LEVEL_SHARE * usual)
        own.slope = 0;
    return own;
}

static void find_spurts(const struct pace *pace, struct spurts *spurts)
{
    spurts->count = 0;
    for (size_t at = 0; at < pace->curve->count;) {
        enum direction direction = spurts_from(pace, at, UPWARDS) ? UPWARDS : DOWNWARDS;
        size_t end = at;
        for (size_t from = at; from <= end && (from == at || end > at); from++)
            if (spurts_from(pace, from, direction))
                end = from + pace->window;
        if (end > at) {
            struct pace own = direction == DOWNWARDS ? pace_before_fall(pace, at) : *pace;
            spurts->items[spurts->count++] = trimmed(&own, at, end);
        }
        at = end > at ? spurts->items[spurts->count - 1].last : at + 1;
    }
}

/* The rise that comes too often to be foreign, or 0. Warm-up has any number. */
static double own_lump(const struct pace *pace, const struct spurts *spurts)
{
    double sizes[CURVE_MAX_POINTS];
    size_t count = 0;
    FOR_EACH (spurt, *spurts)
        if (spurt->size > 0 && pace->curve->x[spurt->first] > WARM_UP)
            sizes[count++] = spurt->size;
    return count > MOST_SPURTS ? quantile(sizes, count, 1 - MOST_SPURTS / (double)(count - 1)) : 0;
}

/* One that is long, or goes on at either end, is a change of pace. */
static bool is_passing(const struct pace *pace, const struct spurt *spurt)
{
    const struct curve *curve = pace->curve;
    return spurt->last == spurt->first + 1 ||
           (spurt->first >= pace->window && spurt->last + pace->window < curve->count &&
            curve->x[spurt->last] - curve->x[spurt->first] < LONGEST_SPURT);
}

static bool ends_a_burst(const struct pace *pace, const struct spurts *spurts,
                         const struct spurt *fall)
{
    return fall > spurts->items && fall[-1].is_foreign &&
           fabs(fall[-1].size + fall->size) < pace->least - SAME_SIZE * fall->size;
}

/* Falls may be a sawtooth's. So a burst's must be far deeper than the others, and any other must be
 * the only one, and one that the leak has made up for. */
static void mark_foreign(const struct pace *pace, struct spurts *spurts)
{
    double lump = own_lump(pace, spurts), deepest = 0, end = curve_end(pace->curve);
    size_t drops = 0;
    FOR_EACH (spurt, *spurts) {
        spurt->is_foreign = spurt->size > BEYOND_OWN * lump && is_passing(pace, spurt);
        if (spurt->size < 0 && !ends_a_burst(pace, spurts, spurt)) {
            deepest = fmax(deepest, -spurt->size);
            drops++;
        }
    }
    FOR_EACH (fall, *spurts) {
        double made_up = pace->slope * fmin(end - pace->curve->x[fall->last], MOST_DROP * end);
        if (fall->size < 0)
            fall->is_foreign = ends_a_burst(pace, spurts, fall)
                                   ? -fall->size > BEYOND_OWN * deepest
                                   : drops == 1 && -fall->size < made_up;
    }
}

bool curve_without_spurts(const struct curve *curve, double onset, double step, struct curve *rest)
{
    if (curve->count < LEAST_POINTS)
        return false;
    struct pace pace = usual_pace(curve, onset, step);
    struct spurts spurts;
    find_spurts(&pace, &spurts);
    mark_foreign(&pace, &spurts);
    double taken = 0;
    size_t at = 0, foreign = 0;
    rest->count = 0;
    FOR_EACH (spurt, spurts) {
        if (!spurt->is_foreign)
            continue;
        for (; at <= spurt->first; at++)
            curve_add(rest, curve->x[at], curve->y[at] - taken);
        taken += spurt->size;
        at = spurt->last;
        foreign++;
    }
    for (; at < curve->count; at++)
        curve_add(rest, curve->x[at], curve->y[at] - taken);
    return foreign && (double)rest->count >= LEAST_KEPT * (double)curve->count;
}
