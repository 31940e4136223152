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
#define CLEARLY_BENT 0.33 /* of the squares that a straight floor leaves */
#define ONE_STEP 0.85     /* of all that the floor has gained */

/* The floor's slope, in units of its margin. */
#define LEAK_AMONG_FEW 1.7
#define LEAK_AMONG_MANY 1.25

/* The slope of the floor's second half, relative to that of the whole. */
#define KEEPS_UP 0.55
#define STOPS 0.25

enum { FEW_TROUGHS = 5, TREND_TROUGHS = 10, MARGIN_ERRORS = 3, MORE_TEETH = 4 };
enum { ONSETS_TRIED = 32 };

struct troughs {
    struct curve floor;
    double blur;  /* how far a tooth climbs between two points, which hides its true foot */
    double noise; /* the standard error of a trough from the scatter within its tooth */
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

/* As when a larger job with teeth follows a smaller one. */
static bool rises_in_one_step(const struct curve *floor)
{
    /* The tooth in which it comes may get a trough between the two levels. */
    size_t reach = floor->count > FEW_TROUGHS ? 2 : 1;
    double largest = 0;
    for (size_t i = reach; i < floor->count; i++)
        largest = fmax(largest, floor->y[i] - floor->y[i - reach]);
    return largest > ONE_STEP * (floor->y[floor->count - 1] - floor->y[0]);
}

/* A floor that is level up to `onset`, and follows the line from there. */
struct floor_fit {
    struct line line;
    double onset;
    double squares, spread; /* sums of squares: of the residuals, and of x around its mean */
};

static struct floor_fit fit_from(const struct curve *floor, double onset)
{
    double x[MOST_JUMPS], mean = 0;
    for (size_t i = 0; i < floor->count; i++) {
        x[i] = fmax(floor->x[i], onset);
        mean += x[i] / (double)floor->count;
    }
    struct floor_fit fit = {line_fit(x, floor->y, floor->count), onset, 0, 0};
    for (size_t i = 0; i < floor->count; i++) {
        fit.squares += pow(floor->y[i] - line_at(fit.line, x[i]), 2);
        fit.spread += pow(x[i] - mean, 2);
    }
    return fit;
}

static struct floor_fit fit_floor(const struct curve *floor)
{
    struct floor_fit straight = fit_from(floor, 0), best = straight;
    double first = floor->x[0], latest = floor->x[floor->count - 2];
    for (int i = 1; i <= ONSETS_TRIED && floor->count >= FEW_TROUGHS; i++) {
        struct floor_fit bent = fit_from(floor, first + (latest - first) * i / ONSETS_TRIED);
        best = bent.line.slope > 0 && bent.squares < best.squares ? bent : best;
    }
    return best.squares < CLEARLY_BENT * straight.squares ? best : straight;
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
        late > KEEPS_UP * rate && !rises_in_one_step(floor))
        judgement->verdict = GROWTH_LEAK;
    else if (rate > margin && late > STOPS * rate)
        judgement->verdict = GROWTH_INCONCLUSIVE;
}

bool judge_sawtooth(const struct curve *curve, const struct judge_options *options,
                    struct judgement *judgement)
{
    struct jumps drops = jumps_find(curve, DOWNWARDS, LARGE_DROP);
    struct troughs troughs;
    if (drops.count < 2 || !find_troughs(curve, &drops, &troughs))
        return false;
    double longest = 0;
    for (size_t i = 1; i < drops.count; i++)
        longest = fmax(longest, drops.items[i].x - drops.items[i - 1].x);
    if (1 - drops.items[drops.count - 1].x > OVERDUE * longest + OVERDUE_SLACK)
        return false;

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
    judgement->end = 1;
    judgement->more = fmax(1, MORE_TEETH * longest);
    return true;
}
