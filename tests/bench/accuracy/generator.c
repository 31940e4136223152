#include "generator.h"

#include <math.h>

const char *const shape_names[SHAPES] = {
    "steady",        "late onset",     "pool steps", "doubling", "rising sawtooth",
    "under warm-up", "under spikes",   "level",      "warm-up",  "filling cache",
    "single step",   "level sawtooth", "wander",     "backlog",
};

/* SplitMix64, so that a seed means the same on every C library. */
double random_uniform(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return ((double)((bits ^ (bits >> 31)) >> 11) + 0.5) / 0x1p53;
}

double random_normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(random_uniform(state)));
    return radius * cos(2 * M_PI * random_uniform(state));
}

static double between(uint64_t *state, double low, double high)
{
    return low + (high - low) * random_uniform(state);
}

static double log_between(uint64_t *state, double low, double high)
{
    return exp(between(state, log(low), log(high)));
}

/* A shape over x from 0 to 1. A leak grows by 1 from its onset to the end. */
struct plan {
    enum shape shape;
    int variant;
    double when, period, height, phase, time_constant;
    double burst_end, burst_height;
    uint64_t state;
};

static struct plan plan_shape(enum shape shape, size_t count, uint64_t *state)
{
    struct plan plan = {.shape = shape, .variant = (int)between(state, 0, 3)};
    plan.phase = random_uniform(state);
    plan.when =
        between(state, shape == FILLING_CACHE ? 0.1 : 0.05, shape == SINGLE_STEP ? 0.98 : 0.75);
    plan.period = 1 / log_between(state, 4, fmin(40, (double)count / 8));
    plan.height = log_between(state, 0.2, shape == UNDER_WARM_UP ? 20 : 3);
    plan.time_constant = log_between(state, 0.01, shape == UNDER_WARM_UP ? 0.12 : 0.25);
    plan.state = (uint64_t)(random_uniform(state) * 0x1p53);
    return plan;
}

static double tooth(const struct plan *plan, double x)
{
    return fmod(x / plan->period + plan->phase, 1);
}

/* Single high points, or stretches of up to 4% of the run. */
static double spike(struct plan *plan, double x, double width)
{
    bool is_wide = plan->variant == 0;
    if (x > plan->burst_end && random_uniform(&plan->state) < (is_wide ? 8 * width : 0.06)) {
        plan->burst_end = x + (is_wide ? between(&plan->state, 0, 0.04) : 0);
        plan->burst_height = plan->height * log_between(&plan->state, 0.5, 3);
    }
    return x <= plan->burst_end ? plan->burst_height : 0;
}

static double warm_up(const struct plan *plan, double x)
{
    double scaled = x / plan->time_constant;
    if (plan->shape == WARM_UP && plan->variant == 1)
        return 4 * scaled / (1 + 4 * scaled);
    if (plan->shape == WARM_UP && plan->variant == 2)
        return 1 - 0.6 * exp(-8 * scaled) - 0.4 * exp(-scaled);
    return 1 - exp(-scaled);
}

static double backlog(struct plan *plan, double x, double width)
{
    if (plan->variant == 0)
        return spike(plan, x, width);
    double peak = plan->variant == 1 ? 0.2 + plan->when : 0.999;
    return x < peak ? x / peak : fmax(0, 1 - (x - peak) / ((1 - peak) * plan->phase));
}

static double shape_at(struct plan *plan, double x, double width)
{
    double factor = plan->variant ? 2 : 1.5;
    switch (plan->shape) {
    case STEADY:
        return x;
    case LATE_ONSET:
        return fmax(0, x - plan->when) / (1 - plan->when);
    case POOL_STEPS:
        return floor(x / plan->period + plan->phase) * plan->period;
    case DOUBLING:
        return pow(factor, ceil(log(x + 1e-4) / log(factor) - plan->phase) + plan->phase);
    case RISING_SAWTOOTH:
        return x + plan->height * tooth(plan, x);
    case UNDER_WARM_UP:
        return x + plan->height * warm_up(plan, x);
    case UNDER_SPIKES:
        return x + spike(plan, x, width);
    case WARM_UP:
        return warm_up(plan, x);
    case FILLING_CACHE:
        x = fmin(1, x / plan->when);
        return plan->variant ? x : floor(x / plan->period) * plan->period;
    case SINGLE_STEP:
        return x > plan->when;
    case LEVEL_SAWTOOTH:
        return tooth(plan, x);
    case BACKLOG:
        return backlog(plan, x, width);
    default:
        return 0;
    }
}

enum noise_kind { NONE, WHITE, HEAVY_TAILED, CORRELATED, RANDOM_WALK, SMOOTH, NOISE_KINDS };

/* Of standard deviation 1; a random walk reaches that at its end. */
struct noise {
    enum noise_kind kind;
    double memory; /* share of the run over which it is correlated */
    double value, smoothed;
};

static double noise_next(struct noise *noise, double width, uint64_t *state)
{
    double fresh = random_normal(state);
    double kept = exp(-width / noise->memory);
    switch (noise->kind) {
    case WHITE:
        return fresh;
    case HEAVY_TAILED:
        return fresh * (random_uniform(state) < 0.05 ? 3.7 : 0.6);
    case RANDOM_WALK:
        return noise->value += fresh * sqrt(width);
    case CORRELATED:
        return noise->value = kept * noise->value + sqrt(1 - kept * kept) * fresh;
    case SMOOTH:
        kept *= kept;
        noise->value = kept * noise->value + sqrt(1 - kept * kept) * fresh;
        return noise->smoothed = kept * noise->smoothed + (1 - kept) * M_SQRT2 * noise->value;
    default:
        return 0;
    }
}

/* Evenly, at random, or closer together at first, as soak itself samples. */
static void place_points(struct generated *series, double iterations, uint64_t *state)
{
    int spacing = (int)between(state, 0, 3);
    double sum = 0;
    for (size_t i = 0; i < series->count; i++) {
        series->points[i].iteration = sum;
        double early = fmin(1, 0.05 + 3 * (double)i / (double)series->count);
        sum += spacing == 0 ? 1 : spacing == 1 ? between(state, 0.3, 1.7) : early;
    }
    double scale = iterations / series->points[series->count - 1].iteration;
    for (size_t i = 0; i < series->count; i++) {
        series->points[i].iteration = 1 + round(series->points[i].iteration * scale);
        series->points[i].seconds = NAN;
    }
}

void generate(enum shape shape, uint64_t seed, bool faint, struct generated *series)
{
    uint64_t state = seed * SHAPES + shape;
    state = (uint64_t)(random_uniform(&state) * 0x1p53);
    series->count = (size_t)log_between(&state, 60, random_uniform(&state) < 0.7 ? 500 : 5000);
    double iterations = round(log_between(&state, 1e5, 1e8));
    place_points(series, iterations, &state);
    struct plan plan = plan_shape(shape, series->count, &state);
    struct noise noise = {.memory = log_between(&state, 0.005, 0.1)};
    noise.kind =
        (enum noise_kind)between(&state, shape == WANDER ? CORRELATED : faint, NOISE_KINDS);
    noise.value = noise.smoothed = noise.kind == RANDOM_WALK ? 0 : random_normal(&state);

    double height = log_between(&state, 1e6, 1e9);
    double deviation =
        height / (faint ? log_between(&state, 5, 25) : log_between(&state, 25, 3000));
    double quantum = random_uniform(&state) < 0.4 ? height / log_between(&state, 30, 3000) : 1;
    double base = height * log_between(&state, 1, 100);
    for (size_t i = 0; i < series->count; i++) {
        struct point *point = &series->points[i];
        double width = i ? (point->iteration - point[-1].iteration) / iterations : 0;
        double value = base + height * shape_at(&plan, (point->iteration - 1) / iterations, width) +
                       deviation * noise_next(&noise, width, &state);
        point->value = quantum * floor(value / quantum);
    }
    double length = shape == LATE_ONSET ? 1 - plan.when : 1;
    series->rate = shape < FIRST_LOOK_ALIKE ? height / iterations / length : 0;
}
