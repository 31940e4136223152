/* A store that is emptied now and then is judged by what stays in it each time. */
#include "judge/shapes/shapes.h"
#include "judge/shapes/stats.h"

#define LARGE_DROP 0.25  /* of the largest */
#define SUDDEN_RISE 0.75 /* of the drop: a burst goes up as suddenly as it comes down */
#define LEAST_CLIMB 0.4  /* of the drop */
#define LONG_TOOTH 0.2   /* of the run */
#define OVERDUE 1.6      /* times the longest tooth, and OVERDUE_SLACK of the run */
#define OVERDUE_SLACK 0.03
#define FULL_CORRELATION 1.01 /* a little over 1, to divide by the difference */
#define BEYOND_BLUR 1.5
#define LONE_STEP 3.0 /* times any other change between two troughs */

/* The floor's slope, in units of its margin. */
#define LEAK_AMONG_FEW 1.7
#define LEAK_AMONG_MANY 1.25

/* The slope of the floor's second half, relative to that of the whole. */
#define KEEPS_UP 0.55
#define STOPS 0.25

enum { FEW_TROUGHS = 5, TREND_TROUGHS = 10, MARGIN_ERRORS = 3, MORE_TEETH = 4 };

struct troughs {
    struct curve floor;
    double blur;       /* how far a tooth climbs between two points, which hides its true foot */
    double noise;      /* the standard error of a trough from the scatter within its tooth */
    double step;       /* that was taken out of the floor */
    bool ends_in_step; /* which is left in, since it may be the start of a leak */
};

static double usual_slope(const double *x, const double *y, size_t count)
{
    double slopes[CURVE_MAX_POINTS];
    size_t lag = (count + 3) / 4;
    for (size_t i = lag; i < count; i++)
        slopes[i - lag] = (y[i] - y[i - lag]) / (x[i] - x[i - lag]);
    return median(slopes, count - lag);
}

/* Each tooth's line, followed back to the drop before it. False unless the teeth climb. */
static bool find_troughs(const struct curve *curve, const struct jumps *drops,
                         struct troughs *troughs)
{
    double blurs[MOST_JUMPS], noises[MOST_JUMPS], climbs[MOST_JUMPS];
    size_t teeth = 0;
    troughs->floor.count = 0;
    for (size_t i = 0; i < drops->count; i++) {
        const struct jump *drop = &drops->items[i];
        size_t count = (i + 1 < drops->count ? drop[1].at : curve->count) - drop->at;
        const double *x = curve->x + drop->at, *y = curve->y + drop->at;
        if (count < 3)
            continue;
        struct line line = line_fit(x, y, count);
        double residuals[CURVE_MAX_POINTS];
        double squares = 0, steepest = 0;
        for (size_t j = 0; j < count; j++) {
            residuals[j] = y[j] - line_at(line, x[j]);
            steepest = fmax(steepest, j ? y[j] - y[j - 1] : 0);
            squares += residuals[j] * residuals[j] / (double)(count - 2);
        }
        double serial = serial_correlation(residuals, count);
        noises[teeth] =
            sqrt(squares * fmin(2, 4 * (1 + serial) / (FULL_CORRELATION - serial) / (double)count));
        blurs[teeth] = fabs(line.slope) * 2 * (x[0] - drop->x);
        double climb = usual_slope(x, y, count) * (x[count - 1] - x[0]);
        climbs[teeth++] = steepest < SUDDEN_RISE * drop->size ? climb / drop->size : 0;
        curve_add(&troughs->floor, drop->x, line_at(line, drop->x));
    }
    troughs->blur = quantile(blurs, teeth, 1 - QUARTILE);
    troughs->noise = median(noises, teeth);
    return teeth >= 2 && median(climbs, teeth) > LEAST_CLIMB;
}

static double usual_rise(const struct curve *floor)
{
    double changes[MOST_JUMPS];
    for (size_t i = 1; i < floor->count; i++)
        changes[i - 1] = floor->y[i] - floor->y[i - 1];
    return median(changes, floor->count - 1);
}

/* The largest change between neighbours, but for the two that lead up to `top`. */
static double largest_change_apart(const struct curve *floor, size_t top)
{
    double largest = 0;
    for (size_t i = 1; i < floor->count; i++)
        if (i != top && i != top - 1)
            largest = fmax(largest, fabs(floor->y[i] - floor->y[i - 1]));
    return largest;
}

/* One step, as when a larger job follows, is no leak. The tooth in which it comes has a false
 * trough, so it is measured across that. */
static void remove_step(struct troughs *troughs)
{
    struct curve *floor = &troughs->floor;
    if (floor->count < FEW_TROUGHS)
        return;
    double usual = usual_rise(floor), step = 0, clearest = 0;
    size_t top = 0;
    for (size_t i = 2; i < floor->count; i++) {
        double height = floor->y[i] - floor->y[i - 2] - 2 * usual;
        double excess = height - LONE_STEP * largest_change_apart(floor, i);
        if (excess > clearest) {
            clearest = excess;
            step = height;
            top = i;
        }
    }
    /* A floor that otherwise falls is part of a wave. */
    if (!top || floor->y[floor->count - 1] - floor->y[0] < step - step / LONE_STEP)
        return;
    troughs->ends_in_step =
        top + 1 == floor->count && floor->y[top] - floor->y[top - 1] > step / LONE_STEP;
    if (troughs->ends_in_step)
        return;
    troughs->step = step;
    floor->y[top - 1] = floor->y[top - 2] + usual;
    for (size_t i = top; i < floor->count; i++)
        floor->y[i] -= step;
}

/* Too few troughs to show their own scatter, but the teeth say how exact they are. */
static void judge_few_troughs(const struct troughs *troughs, struct judgement *judgement)
{
    const struct curve *floor = &troughs->floor;
    struct floor_fit fit = fit_floor(floor);
    double rate = fit.line.slope, span = curve_end(floor) - fmax(floor->x[0], fit.onset);
    double scatter = floor->count > 2 ? sqrt(fit.squares / (double)(floor->count - 2)) : 0;
    double each = fmax(scatter, hypot(troughs->noise, troughs->blur / 3));
    double margin = MARGIN_ERRORS * each / sqrt(fit.spread) + troughs->blur / span / 2;
    *judgement = with_rate((struct judgement){.onset = fit.onset, .level = line_at(fit.line, 1)},
                           rate, margin);
    judgement->could_miss = fmax(0, rate) + margin;

    size_t rising = floor->count - curve_index(floor, fit.onset);
    size_t middle = floor->count - (rising > 2 ? (rising + 1) / 2 : 2);
    double late = line_fit(floor->x + middle, floor->y + middle, floor->count - middle).slope;
    if (rate > (rising > FEW_TROUGHS ? LEAK_AMONG_MANY : LEAK_AMONG_FEW) * margin && rising > 2 &&
        late > KEEPS_UP * rate && !troughs->ends_in_step)
        judgement->verdict = GROWTH_LEAK;
    else if (rate > margin && late > STOPS * rate)
        judgement->verdict = GROWTH_INCONCLUSIVE;
}

bool judge_sawtooth(const struct curve *curve, const struct judge_options *options,
                    struct judgement *judgement)
{
    struct jumps drops = jumps_find(curve, DOWNWARDS, LARGE_DROP);
    struct troughs troughs = {.step = 0};
    if (drops.count < 2 || !find_troughs(curve, &drops, &troughs))
        return false;
    double longest = 0;
    for (size_t i = 1; i < drops.count; i++)
        longest = fmax(longest, drops.items[i].x - drops.items[i - 1].x);
    if (1 - drops.items[drops.count - 1].x > OVERDUE * longest + OVERDUE_SLACK)
        return false;

    remove_step(&troughs);
    judge_few_troughs(&troughs, judgement);
    if (troughs.floor.count >= TREND_TROUGHS) {
        struct judgement trend = judge_trend(&troughs.floor, options);
        /* Where in a tooth the points fall can drift evenly, by up to the blur. */
        if (judgement_growth(&trend) < BEYOND_BLUR * troughs.blur)
            trend.verdict = GROWTH_CLEAN;
        bool has_changed = trend.onset > troughs.floor.x[0] &&
                           trend.onset < troughs.floor.x[troughs.floor.count - 3];
        bool rises_late = judgement->onset > 0 && judgement->verdict > trend.verdict;
        if (trend.verdict == GROWTH_LEAK || (has_changed && !rises_late)) {
            double slack = troughs.blur / (trend.end - trend.onset) / 2;
            trend.low -= slack;
            trend.high += slack;
            trend.level += trend.rate * (1 - trend.end);
            trend.onset = trend.onset > troughs.floor.x[0] ? trend.onset : 0;
            *judgement = trend;
        }
    }
    /* So few teeth may each be a leak that a restart gave back. */
    if (longest > LONG_TOOTH)
        judgement->could_miss =
            fmax(judgement->could_miss, (jumps_largest(&drops) + options->step) / longest);
    judgement->level += troughs.step;
    judgement->could_miss += troughs.step;
    judgement->end = 1;
    judgement->more = fmax(1, MORE_TEETH * longest);
    return true;
}
