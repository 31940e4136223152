/* A pool that grows by a block, or a table that doubles, is level nearly all of the time. What
 * tells it from a warm-up is that the steps keep coming, each as large as the wait was long. */
#include "judge/shapes/shapes.h"
#include "judge/shapes/stats.h"

/* How far heights and waits may differ, as the logarithm of their ratio. */
#define CLOSELY 0.13 /* three steps */
#define LOOSELY 0.3  /* more */
#define MOST_FOR_NOISE 0.3
#define EQUAL 0.2
#define IN_PROPORTION 0.25
#define ROUGHLY 0.5
#define TWO_ERRORS 1.5 /* a difference of two measures is this much less exact than one */

/* By how much each step may exceed the one before. */
#define LEAST_FACTOR 0.8
#define MOST_FACTOR 5.0
#define GROWING_FACTOR 1.25
#define LEAST_DOUBLING 1.3
#define MOST_DOUBLING 4.5

/* What the curve gained, relative to its steps. */
#define LEAST_KEPT 0.65
#define MOST_KEPT 1.7

/* A step's height, in standard deviations of the noise. */
#define CLEAR_HEIGHT 25.0
#define EXACT_HEIGHT 30.0 /* no earlier step of its table could have been hidden */

#define OVERDUE 1.15      /* of the wait that the next step should take */
#define LEAST_LENGTH 0.15 /* of regular steps */
#define LEAST_LENGTH_AMONG_OTHERS 0.45
#define LEAST_MARGIN 0.02 /* of the rate */
#define LEAST_LOW 0.1

/* Steps at random moments. Their worth is their number, with small ones counting less. */
#define SMALL_WORTH 0.25
#define SUSPECT_WORTH 1.7
#define LEAK_WORTH 4.6
#define SUSPECT_LATE_SHARE 0.2 /* of their heights, in the second half of their time */
#define LEAK_LATE_SHARE 0.33
#define QUIET_OVER_LONGEST 1.2 /* the wait since the last, relative to those before */
#define QUIET_OVER_USUAL 2.5
#define BOUND_FROM 0.4 /* later ones may be a leak's, and so enter the bound */

enum { MOST_STEPS = 14 }; /* more are a trend */
enum { LEAST_STEPS = 3, LEAST_SMALL_STEPS = 5, MORE_STEPS = 3 };
enum { NEAR_POINTS = 3, NEAR_POINTS_IN_NOISE = 16, FINAL_POINTS = 7 };

struct stairs {
    const struct curve *curve;
    struct jumps steps;
    double heights[MOST_JUMPS]; /* from one plateau to the next */
    double tops[MOST_JUMPS];    /* the plateau after each step */
    double end;
    double noise;
};

static double median_between(const struct curve *curve, size_t first, size_t end)
{
    return curve_quantile(curve, curve->x[first], end < curve->count ? curve->x[end] : INFINITY,
                          MEDIAN);
}

static void measure_steps(struct stairs *stairs)
{
    const struct jumps *steps = &stairs->steps;
    for (size_t i = 0; i < steps->count; i++) {
        size_t at = steps->items[i].at;
        size_t start = i ? steps->items[i - 1].at : 0;
        size_t end = i + 1 < steps->count ? steps->items[i + 1].at : stairs->curve->count;
        /* Only points near the step: a warm-up may lie under the plateaus. */
        size_t near = steps->items[i].size > CLEAR_HEIGHT * stairs->noise ? NEAR_POINTS
                                                                          : NEAR_POINTS_IN_NOISE;
        start = at - start > near ? at - near : start;
        stairs->tops[i] = median_between(stairs->curve, at, end);
        stairs->heights[i] = median_between(stairs->curve, at, end - at > near ? at + near : end) -
                             median_between(stairs->curve, start, at);
    }
}

static double wait_before(const struct stairs *stairs, size_t step)
{
    return stairs->steps.items[step].x - stairs->steps.items[step - 1].x;
}

/* A step's place is known only to within the points around it. */
static double blur_of(const struct stairs *stairs, size_t step)
{
    size_t at = stairs->steps.items[step].at;
    return stairs->curve->x[at] - stairs->curve->x[at - 1];
}

static bool alike(double a, double b, double tolerance)
{
    return a > 0 && b > 0 && fabs(log(a / b)) < tolerance;
}

/* The first of the last steps whose heights and waits all grow by one factor, such as 1 or 2. */
static size_t first_regular(const struct stairs *stairs, double slack)
{
    double noise = stairs->noise;
    size_t last = stairs->steps.count - 1;
    const double *heights = stairs->heights;
    double factor = heights[last] / heights[last - 1];
    double pace = heights[last] / wait_before(stairs, last);
    size_t first = last - 1;
    for (; first > 0; first--) {
        double wait = wait_before(stairs, first);
        double in_time = TWO_ERRORS * blur_of(stairs, first) / wait;
        double in_height =
            slack + fmin(MOST_FOR_NOISE, TWO_ERRORS * noise / fabs(heights[first - 1]));
        if (factor < LEAST_FACTOR || factor > MOST_FACTOR ||
            !alike(heights[first] / heights[first - 1], factor, TWO_ERRORS * in_height) ||
            !alike(heights[first] / wait, pace, in_time + in_height))
            break;
    }
    return first;
}

/* Whether the steps from `first` on are what the curve gained, and it kept them. */
static bool steps_explain(const struct stairs *stairs, size_t first)
{
    size_t last = stairs->steps.count - 1;
    double sum = 0;
    for (size_t i = first; i <= last; i++)
        sum += stairs->steps.items[i].size;
    const struct curve *curve = stairs->curve;
    size_t at = stairs->steps.items[last].at;
    double final = median_between(
        curve, at + FINAL_POINTS < curve->count ? curve->count - FINAL_POINTS : at, curve->count);
    double gained = final - (stairs->tops[first] - stairs->heights[first]);
    return gained > LEAST_KEPT * sum && gained < MOST_KEPT * sum;
}

static void describe(const struct stairs *stairs, size_t first, struct judgement *judgement)
{
    size_t last = stairs->steps.count - 1;
    const struct jump *steps = stairs->steps.items;
    double span = steps[last].x - steps[first].x;
    double before = stairs->heights[first], after = 0;
    for (size_t i = first + 1; i <= last; i++) {
        before += i < last ? stairs->heights[i] : 0;
        after += stairs->heights[i];
    }
    /* A step pays for the wait before it, or for the one after: the rate lies between. */
    double slow = fmin(before, after) / span, fast = fmax(before, after) / span;
    double scatter = 0;
    for (size_t i = first + 1; i <= last; i++)
        scatter += pow(stairs->heights[i] - after / span * wait_before(stairs, i), 2);
    double waits = (double)(last - first);
    double margin =
        waits > 1 ? student_95(last - first - 1) * sqrt(scatter * waits / (waits - 1)) : after;
    margin = (margin + fast * blur_of(stairs, last)) / span + LEAST_MARGIN * fast;
    bool doubles = fast > GROWING_FACTOR * slow;
    double onset = steps[first].x - stairs->heights[first] / (after / span);
    *judgement = (struct judgement){
        .onset = onset < WARM_UP || (doubles && first > 0) ? 0 : onset,
        .end = stairs->end,
        .level = stairs->tops[last],
        .low = fmax(slow - margin, LEAST_LOW * slow),
        .high = fast + margin,
        .more = MORE_STEPS * wait_before(stairs, last),
    };
    double average = (after + stairs->heights[first] * fast / (fast - slow + TINY)) /
                     (stairs->end - judgement->onset);
    judgement->rate = doubles ? fmin(fast, fmax(slow, average)) : (slow + fast) / 2;
}

/* Noise may hide all but the last two steps of a table that doubles. They are then in proportion
 * to their places, and to all that came before them. */
static bool doubles_from_start(const struct stairs *stairs)
{
    size_t last = stairs->steps.count - 1;
    double factor = stairs->steps.items[last].x / stairs->steps.items[last - 1].x;
    double height = stairs->heights[last - 1];
    double before = stairs->tops[last - 1] - height - median_between(stairs->curve, 0, 2);
    return factor > LEAST_DOUBLING && factor < MOST_DOUBLING &&
           alike(stairs->heights[last] / height, factor, IN_PROPORTION) &&
           alike(before, height / (factor - 1), ROUGHLY) && stairs->noise > height / EXACT_HEIGHT;
}

/* A step of another origin breaks the row, but the leak began earlier if steps came as often. */
static double onset_past_others(const struct stairs *stairs, size_t first)
{
    double wait = wait_before(stairs, first + 1);
    size_t earliest = first;
    while (earliest && wait_before(stairs, earliest) < OVERDUE * wait + blur_of(stairs, earliest))
        earliest--;
    double onset = stairs->steps.items[earliest].x - wait;
    return first - earliest < LEAST_STEPS ? INFINITY : onset < WARM_UP ? 0 : onset;
}

static bool judge_regular(const struct stairs *stairs, double small, struct judgement *judgement)
{
    size_t count = stairs->steps.count;
    if (count < 2)
        return false;
    size_t last = count - 1;
    size_t first = first_regular(stairs, LOOSELY);
    first = count - first > LEAST_STEPS ? first : first_regular(stairs, CLOSELY);
    bool doubles =
        count - first == 2 && stairs->heights[last] > small && doubles_from_start(stairs);
    const struct jump *steps = stairs->steps.items;
    double factor =
        fmax(1, count - first > 2 ? wait_before(stairs, last) / wait_before(stairs, last - 1)
                                  : steps[last].x / steps[first].x);
    double next = steps[last].x + OVERDUE * factor * wait_before(stairs, last);
    double length = stairs->end - steps[first].x;
    bool stands_alone = first == 0 || wait_before(stairs, first) > 2 * wait_before(stairs, last);
    bool is_enough =
        count - first >= (stairs->heights[last] > small ? LEAST_STEPS : LEAST_SMALL_STEPS) &&
        length > (stands_alone ? LEAST_LENGTH : LEAST_LENGTH_AMONG_OTHERS);
    if (!(is_enough || doubles) || next + 2 * blur_of(stairs, last) < stairs->end ||
        !steps_explain(stairs, first))
        return false;
    describe(stairs, first, judgement);
    *judgement = ruled(*judgement, GROWTH_LEAK, "regular_steps");
    judgement->in_steps = true;
    judgement->onset = doubles ? 0 : fmin(judgement->onset, onset_past_others(stairs, first));
    return true;
}

/* Steps at random moments are a leak if there are enough, and they do not thin out. */
static enum growth_verdict judge_irregular(const struct stairs *stairs, size_t first, double small)
{
    size_t count = stairs->steps.count - first;
    const struct jump *steps = stairs->steps.items + first;
    double middle = (steps[0].x + stairs->end) / 2;
    double longest = 0, total = 0, late = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double height = fmax(0, stairs->heights[first + i]);
        longest = fmax(longest, i ? steps[i].x - steps[i - 1].x : 0);
        total += height;
        squares += height * height;
        late += steps[i].x > middle ? height : 0;
    }
    /* One large step among small ones counts as one. */
    double worth = total * total / squares * (squares / total > small ? 1 : SMALL_WORTH);
    double quiet = stairs->end - steps[count - 1].x;
    double usual = (steps[count - 1].x - steps[0].x) / (double)(count - 1);
    if (!(worth > SUSPECT_WORTH) ||
        quiet > fmax(QUIET_OVER_LONGEST * longest, QUIET_OVER_USUAL * usual) ||
        late < SUSPECT_LATE_SHARE * total)
        return GROWTH_CLEAN;
    if (worth > LEAK_WORTH && late > LEAK_LATE_SHARE * total && steps[0].x < 1 - LEAST_LENGTH &&
        quiet < QUIET_OVER_USUAL * usual)
        return GROWTH_LEAK;
    /* Two steps are suspect only as the start of a pool's or a doubling table's. */
    double factor = stairs->heights[first + 1] / stairs->heights[first];
    bool may_go_on = (alike(factor, 1, EQUAL) && quiet < usual) ||
                     alike(factor, steps[1].x / steps[0].x, IN_PROPORTION);
    return count > 2 || may_go_on ? GROWTH_INCONCLUSIVE : GROWTH_CLEAN;
}

static size_t first_after_warm_up(const struct jumps *steps)
{
    size_t first = 0;
    while (first < steps->count && steps->items[first].x < WARM_UP)
        first++;
    return first;
}

enum staircase judge_staircase(const struct curve *curve, const struct jumps *rises,
                               const struct judge_options *options, struct judgement *judgement)
{
    struct stairs stairs = {.curve = curve, .end = curve_end(curve), .noise = curve_noise(curve)};
    double largest = 0;
    for (size_t i = first_after_warm_up(rises); i < rises->count; i++)
        largest = fmax(largest, rises->items[i].size);
    if (largest == 0)
        return NO_STAIRS;
    /* Small steps of another origin may stand between those of the leak, so those below each
     * of these shares of the largest are left out in turn. */
    static const double shares[] = {0.02, 0.4, 0.1};
    struct judgement earliest = {.onset = INFINITY};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        stairs.steps = *rises;
        jumps_keep(&stairs.steps, shares[i] * largest);
        measure_steps(&stairs);
        if (judge_regular(&stairs, options->small_step, judgement) &&
            judgement->onset < earliest.onset - WARM_UP)
            earliest = *judgement;
    }
    if (earliest.verdict == GROWTH_LEAK) {
        *judgement = earliest;
        return REGULAR_STAIRS;
    }
    size_t first = first_after_warm_up(&stairs.steps);
    size_t count = stairs.steps.count - first;
    if (count > MOST_STEPS || !steps_explain(&stairs, first))
        return NO_STAIRS;
    *judgement = (struct judgement){.end = stairs.end};
    if (count > 1) {
        describe(&stairs, first, judgement);
        judgement->verdict = judge_irregular(&stairs, first, options->small_step);
    }
    judgement->rule = judgement->verdict == GROWTH_CLEAN ? "few_steps" : "irregular_steps";
    for (size_t i = first; i < stairs.steps.count; i++)
        if (stairs.steps.items[i].x > BOUND_FROM)
            judgement->could_miss +=
                (stairs.steps.items[i].size + options->step) / (1 - BOUND_FROM);
    return IRREGULAR_STAIRS;
}
