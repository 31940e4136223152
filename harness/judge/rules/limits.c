/* When a leak will reach a limit. */
#include "judge/rules/common.h"

/* The mean number of seconds that a unit of x took since the leak began. NAN if unknown. */
static double seconds_per_unit(const struct judge *judge, const struct judged *leak)
{
    if (judge->by_time)
        return 1;
    const struct point *from = leak->series->points, *to = last_point(leak);
    from += points_search(from, (size_t)(to - from), leak->judgement.onset, false);
    return (to->seconds - from->seconds) / (to->iteration - from->iteration);
}

/* Resident memory lags the heap or runs ahead of it by megabytes, so its own rate is believed only
 * once it, or the heap, has grown by much more than that. */
#define TELLING_GROWTH (64 * MIB)
#define STILL_RUNS 0.9     /* its last sample, relative to the leak's */
#define MOST_OVERHEAD 1.35 /* of the smallest blocks, for their headers */

static bool follows_cause(const struct judged *leak, const struct judged *other)
{
    return is_heap(leak->measure) && is_resident(other->measure) &&
           fmax(leak->judgement.gained, other->judgement.gained) < TELLING_GROWTH;
}

/* How a series of the leak's process will grow. False if it will not. */
static bool outlook(const struct judged *leak, const struct judged *other, double *level,
                    double *rate)
{
    bool is_space = other->measure == METRIC_DATA || other->measure == METRIC_VIRTUAL;
    bool grows = other->judgement.verdict == GROWTH_LEAK;
    if (other->cause == leak ||
        (grows && !other->is_judged && is_space && leak->measure != METRIC_FDS)) {
        *level = other->judgement.level;
        *rate = follows_cause(leak, other) ? fmin(fmax(other->judgement.rate, leak->judgement.rate),
                                                  MOST_OVERHEAD * leak->judgement.rate)
                                           : other->judgement.rate;
        return true;
    }
    /* Free space in the heap, or a coarse reading, delays what must come. */
    *level = last_point(other)->value;
    *rate = leak->judgement.rate;
    return metric_table[leak->measure].is_host_memory && !grows &&
           (is_space || is_resident(other->measure));
}

/* A run's workers go on together, though some finish first. */
static bool runs_meanwhile(const struct judge *judge, const struct judged *leak,
                           const struct judged *other)
{
    double end = last_point(leak)->seconds;
    return !(judge->record->phases.count || is_log(judge)) ||
           (other->series->points[0].seconds < end &&
            last_point(other)->seconds > STILL_RUNS * end);
}

/* What other processes of its machine leak meanwhile, for a unit of the leak's own x. */
static double others_rate(const struct judge *judge, const struct judged *leak)
{
    double rate = 0;
    FOR_EACH (other, judge->readings) {
        if (!reading_leaks(other) ||
            sources_same_process(&leak->about->source, &other->about->source) ||
            !text_is(leak->about->source.host, other->about->source.host) ||
            !runs_meanwhile(judge, leak, other))
            continue;
        bool is_heaps = reading_leaks(reading_sibling(other, METRIC_HEAP));
        if (is_heaps ? other->measure == METRIC_HEAP : is_resident(other->measure))
            rate += fmax(0, other->judgement.rate * seconds_per_unit(judge, leak) /
                                seconds_per_unit(judge, other));
    }
    return rate;
}

struct forecast leak_forecast(const struct judge *judge, const struct judged *leak)
{
    struct forecast nearest = forecast_new();
    double least = INFINITY, of_others = others_rate(judge, leak);
    FOR_EACH (other, leak->siblings) {
        double level, rate;
        if (!outlook(leak, *other, &level, &rate))
            continue;
        const char *name;
        const json_t *value;
        json_object_foreach ((*other)->series->limits, name, value) {
            double shared = text_is(name, LIMIT_RAM) || text_is(name, LIMIT_CGROUP) ? of_others : 0;
            double remaining = fmax(0, (json_number_value(value) - level) / (rate + shared));
            if (!json_is_number(value) || !(remaining < least))
                continue;
            least = remaining;
            text_set(&nearest.name, name);
            nearest.value = json_number_value(value);
            nearest.metric = (*other)->about->metric;
        }
    }
    if (isinf(least))
        return nearest;
    if (!judge->by_time)
        nearest.iteration = round(leak->judgement.end + least);
    nearest.seconds_left = least * seconds_per_unit(judge, leak);
    nearest.seconds =
        (judge->by_time ? leak->judgement.end : last_point(leak)->seconds) + nearest.seconds_left;
    return nearest;
}
