/* The lowest points of a curve, which show a leak under swings that hide it from the trend. */
#include "judge/shapes/shapes.h"

#define CLEARLY_BENT 0.33 /* of the squares that a straight floor leaves */
#define EVEN_FLOOR 20.0   /* its rise, in units of its scatter */
#define FLOOR_MARGIN 4.0
#define LARGE_SWINGS 0.2    /* their height, relative to that rise */
#define SWING_QUANTILE 0.85 /* of the heights above it, since bursts may be the fewer points */
#define KEEPS_UP 0.7        /* its late slope, relative to that of the whole */

enum { FLOOR_BLOCKS = 12, LATE_BLOCKS = 4, LEAST_FLOOR_POINTS = 48 };
enum { ONSETS_TRIED = 32, LEAST_POINTS_TO_BEND = 5 };

static struct floor_fit fit_from(const struct curve *floor, double onset)
{
    double x[CURVE_MAX_POINTS];
    for (size_t i = 0; i < floor->count; i++)
        x[i] = fmax(floor->x[i], onset);
    struct plane fit = plane_fit(x, NULL, floor->y, floor->count);
    return (struct floor_fit){{fit.constant, fit.u}, onset, fit.squares, fit.spread};
}

struct floor_fit fit_floor(const struct curve *floor)
{
    struct floor_fit straight = fit_from(floor, 0), best = straight;
    double first = floor->x[0], latest = floor->x[floor->count - 2];
    for (int i = 1; i <= ONSETS_TRIED && floor->count >= LEAST_POINTS_TO_BEND; i++) {
        struct floor_fit bent = fit_from(floor, first + (latest - first) * i / ONSETS_TRIED);
        best = bent.line.slope > 0 && bent.squares < best.squares ? bent : best;
    }
    return best.squares < CLEARLY_BENT * straight.squares ? best : straight;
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

/* A line fits one late step too, if it may begin where it likes. */
static bool keeps_rising(const struct curve *lows, double rate)
{
    for (size_t i = lows->count - LATE_BLOCKS + 1; i < lows->count; i++)
        if (lows->y[i] - lows->y[i - 1] < rate * (lows->x[i] - lows->x[i - 1]) / 2)
            return false;
    return true;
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
    drop_highest(&lows);
    struct floor_fit fit = fit_floor(&lows);
    double rate = fit.line.slope, rise = rate * (1 - fit.onset);
    double scatter = sqrt(fit.squares / (double)(lows.count - 2));
    size_t late = lows.count - LATE_BLOCKS;
    double heights[CURVE_MAX_POINTS];
    for (size_t i = 0; i < count; i++)
        heights[i] = curve->y[first + i] - line_at(fit.line, fmax(curve->x[first + i], fit.onset));
    /* Without large swings the trend has seen all that there is to see. */
    if (rise <= EVEN_FLOOR * scatter || (fit.onset > 0 && !keeps_rising(&lows, rate)) ||
        quantile(heights, count, SWING_QUANTILE) < LARGE_SWINGS * rise ||
        line_fit(lows.x + late, lows.y + late, LATE_BLOCKS).slope < KEEPS_UP * rate)
        return false;
    struct judgement leak = {GROWTH_LEAK, .onset = fit.onset, .end = 1,
                             .level = line_at(fit.line, 1)};
    *judgement = with_rate(leak, rate, FLOOR_MARGIN * scatter / (1 - fit.onset));
    return true;
}
