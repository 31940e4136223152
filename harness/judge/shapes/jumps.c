#include "judge/shapes/curve.h"
#include "judge/shapes/stats.h"

#define CLEAR_JUMP 4.5 /* standard deviations */
#define FLICKER_QUANTILE 0.02
#define BEYOND_FLICKER 1.5
#define SUDDEN 0.8 /* the most that the curve changes on both sides, relative to the jump */
#define ROUNDING 1e-6

enum { LONGEST_REACH = 9, REACH_FACTOR = 3, REACHES_IN_CURVE = 16 };

/* How much the `reach` points from each one on stand above the `reach` before, beyond what the
 * usual slope gives. */
static void contrasts_of(const struct curve *curve, size_t reach, double *contrasts, double *widths)
{
    double slopes[CURVE_MAX_POINTS];
    size_t count = 0;
    memset(contrasts, 0, curve->count * sizeof *contrasts);
    for (size_t at = reach; at + reach <= curve->count; at++) {
        widths[at] = 0;
        for (size_t i = at; i < at + reach; i++) {
            contrasts[at] += (curve->y[i] - curve->y[i - reach]) / (double)reach;
            widths[at] += (curve->x[i] - curve->x[i - reach]) / (double)reach;
        }
        slopes[count++] = contrasts[at] / widths[at];
    }
    double usual = median(slopes, count);
    for (size_t at = reach; at + reach <= curve->count; at++) {
        double expected = usual * widths[at];
        contrasts[at] -= expected;
        if (fabs(contrasts[at]) < ROUNDING * fabs(expected))
            contrasts[at] = 0;
    }
}

/* Whether the change is over within `reach` points, unlike the steep part of a warm-up. */
static bool is_sudden(const double *contrasts, size_t count, size_t at, size_t reach)
{
    size_t first = at > reach ? at - reach : 0;
    for (size_t i = first; i <= at + reach && i < count; i++) {
        double share = contrasts[i] / contrasts[at];
        if (share > 1 || (share == 1 && i < at))
            return false;
    }
    double before = at >= 2 * reach + 1 ? contrasts[at - reach - 1] : 0;
    double after = at + reach + 1 < count ? contrasts[at + reach + 1] : 0;
    return (before + after) / contrasts[at] < SUDDEN;
}

/* What a jump's contrast owes to a slope around it that is clearly not the usual one, as where a
 * cache has stopped filling. */
static double from_local_slope(const double *contrasts, const double *widths, size_t count,
                               size_t at, size_t reach, double threshold)
{
    if (at < 2 * reach + 1 || at + 2 * reach + 1 > count)
        return 0;
    size_t before = at - reach - 1, after = at + reach + 1;
    double slopes[] = {contrasts[before] / widths[before], 0, contrasts[after] / widths[after]};
    double part = median(slopes, COUNT_OF(slopes)) * widths[at];
    return fabs(part) > threshold ? part : 0;
}

static void insert(struct jumps *jumps, struct jump jump, size_t reach)
{
    size_t place = 0;
    for (size_t i = 0; i < jumps->count; i++) {
        size_t other = jumps->items[i].at;
        if (other < jump.at + reach && jump.at < other + reach)
            return;
        place += other < jump.at;
    }
    if (jumps->count == MOST_JUMPS)
        return;
    memmove(&jumps->items[place + 1], &jumps->items[place], (jumps->count++ - place) * sizeof jump);
    jumps->items[place] = jump;
}

struct jumps jumps_find(const struct curve *curve, enum direction direction, double share)
{
    struct jumps jumps = {.count = 0};
    /* Longer reaches find smaller jumps in noise. */
    for (size_t reach = 1; reach <= LONGEST_REACH; reach *= REACH_FACTOR) {
        if (curve->count < (reach == 1 ? 3 : reach * REACHES_IN_CURVE))
            break;
        double contrasts[CURVE_MAX_POINTS], widths[CURVE_MAX_POINTS], sorted[CURVE_MAX_POINTS];
        contrasts_of(curve, reach, contrasts, widths);
        size_t count = curve->count - 2 * reach + 1;
        memcpy(sorted, contrasts + reach, count * sizeof *sorted);
        double threshold = CLEAR_JUMP * robust_deviation(sorted, count);
        /* Noise that is mostly zero, as when a reading flickers by a page, goes both ways. */
        double opposite =
            -direction *
            quantile(sorted, count, direction == UPWARDS ? FLICKER_QUANTILE : 1 - FLICKER_QUANTILE);
        threshold = fmax(threshold, BEYOND_FLICKER * opposite);
        for (size_t at = reach; at < reach + count; at++) {
            double size = direction * contrasts[at];
            if (!(size > threshold && size > 0 && is_sudden(contrasts, curve->count, at, reach)))
                continue;
            size -=
                direction * from_local_slope(contrasts, widths, curve->count, at, reach, threshold);
            if (size > 0)
                insert(&jumps, (struct jump){at, (curve->x[at - 1] + curve->x[at]) / 2, size},
                       reach);
        }
    }
    jumps_keep(&jumps, share * jumps_largest(&jumps));
    return jumps;
}

void jumps_keep(struct jumps *jumps, double least)
{
    size_t kept = 0;
    for (size_t i = 0; i < jumps->count; i++)
        if (jumps->items[i].size >= least)
            jumps->items[kept++] = jumps->items[i];
    jumps->count = kept;
}

double jumps_largest(const struct jumps *jumps)
{
    double largest = 0;
    for (size_t i = 0; i < jumps->count; i++)
        largest = fmax(largest, jumps->items[i].size);
    return largest;
}
