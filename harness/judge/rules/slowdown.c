/* Iterations that take ever longer, for a reason other than a busy machine or a hot device. */
#include "judge/rules/common.h"
#include "judge/shapes/stats.h"

#define LEAST_FACTOR 1.5 /* from the onset to the end */
#define ECHO_FACTOR 1.25 /* in the other measure of latency */
#define LOAD_FACTOR 1.3  /* of the share that others leave us, within which load is equal */
#define LEAST_LENGTH 0.2 /* share of the run */

/* A shorter rise has too few readings of the load, five a second, to show other work begin. */
#define LEAST_SECONDS 0.5
#define LEAST_SECONDS_WITHOUT_FASTEST 1.0

#define FULL_LOAD 102 /* percent; a little over 100, since we always get some time */

enum { LEAST_POINTS = 20, LEVEL_PARTS = 6, LOAD_PARTS = 5 };

struct conditions {
    const struct series *load, *throttled;
    double usual_load;
};

struct samples {
    struct point *points;
    size_t count;
};

/* The series of this metric that is about the reading's worker, device or host. */
static const struct series *series_beside(const struct judge *judge, const struct judged *reading,
                                          enum metric_id metric)
{
    const struct source *ours = &reading->about->source;
    FOR_EACH (other, judge->readings) {
        const struct source *theirs = &other->about->source;
        if (other->series->count && other->about->metric->id == metric &&
            (metric == METRIC_OTHERS_CPU  ? text_is(ours->host, theirs->host)
             : metric == METRIC_THROTTLED ? numbers_agree(ours->device, theirs->device)
                                          : numbers_agree(ours->worker, theirs->worker)))
            return other->series;
    }
    return NULL;
}

static double median_value(const struct point *points, size_t count)
{
    double *values = xcalloc(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = points[i].value;
    double middle = median(values, count);
    free(values);
    return middle;
}

/* What counts is the share left over: from 90% to 95% busy halves it. */
static double crowding(double load, double reference)
{
    return (FULL_LOAD - reference) / (FULL_LOAD - load);
}

static bool equally_busy(double load, double reference)
{
    return fabs(log(crowding(load, reference))) < log(LOAD_FACTOR);
}

/* A sample tells of the time before it, so the one that covers a moment is the next. */
static double value_covering(const struct series *series, double seconds, size_t *at)
{
    while (*at + 1 < series->count && series->points[*at].seconds < seconds)
        ++*at;
    return series->points[*at].value;
}

/* The seconds an iteration, at those times at which the conditions were as usual. */
static struct samples comparable(const struct series *series, const struct conditions *conditions)
{
    struct samples kept = {xcalloc(series->count + 1, sizeof *kept.points), 0};
    bool is_rate = series->about.metric->id == METRIC_RATE;
    size_t load_at = 0, throttled_at = 0;
    for (size_t i = 0; i < series->count; i++) {
        struct point point = series->points[i];
        if (!(point.value > 0) ||
            (conditions->load &&
             !equally_busy(value_covering(conditions->load, point.seconds, &load_at),
                           conditions->usual_load)) ||
            (conditions->throttled &&
             value_covering(conditions->throttled, point.seconds, &throttled_at) > 0))
            continue;
        point.value = is_rate ? 1 / point.value : point.value;
        kept.points[kept.count++] = point;
    }
    return kept;
}

static size_t sample_at(struct samples samples, double iteration)
{
    return points_search(samples.points, samples.count, iteration, false);
}

/* The median of the first or last part of the growth that a judgement is about. */
static double level_of(struct samples samples, const struct judgement *found, bool at_end)
{
    double part = (found->end - found->onset) / LEVEL_PARTS;
    double from = at_end ? found->end - part : found->onset;
    size_t first = sample_at(samples, from), end = first + 1;
    while (end < samples.count && samples.points[end].iteration <= from + part)
        end++;
    return median_value(samples.points + first, end - first);
}

static double factor_of(struct samples samples, const struct judgement *found)
{
    return level_of(samples, found, true) / level_of(samples, found, false);
}

static bool keeps_rising(struct samples samples, double last_iteration, double least_seconds,
                         struct judgement *found)
{
    if (samples.count < LEAST_POINTS)
        return false;
    /* Times are noisier than memory, so they always need a live look's evidence. */
    *found = judge_series(samples.points, samples.count, (struct judge_options){.live = true});
    double length = found->end - found->onset;
    double run = last_iteration - samples.points[0].iteration;
    /* NAN in a log without times, which is judged by its iterations alone. */
    double seconds = samples.points[sample_at(samples, found->end)].seconds -
                     samples.points[sample_at(samples, found->onset)].seconds;
    return found->verdict == GROWTH_LEAK && !(seconds < least_seconds) &&
           found->low > found->rate / 2 && length > LEAST_LENGTH * run &&
           last_iteration - found->end < length / 2 && factor_of(samples, found) > LEAST_FACTOR;
}

/* Other work delays many iterations but hardly the fastest, so both measures must have risen. */
static struct finding slowdown_under(const struct series *typical, const struct series *fastest,
                                     const struct conditions *conditions)
{
    struct samples usual = comparable(typical, conditions);
    struct samples least = comparable(fastest ? fastest : typical, conditions);
    double last = typical->points[typical->count - 1].iteration;
    double seconds = fastest ? LEAST_SECONDS : LEAST_SECONDS_WITHOUT_FASTEST;
    struct judgement found;
    struct finding finding = finding_new();
    if (usual.count && least.count &&
        ((keeps_rising(usual, last, seconds, &found) && factor_of(least, &found) > ECHO_FACTOR) ||
         (fastest && keeps_rising(least, last, seconds, &found) &&
          factor_of(usual, &found) > ECHO_FACTOR))) {
        finding.kind = FINDING_SLOWDOWN;
        finding.metric = &metric_table[METRIC_LATENCY];
        finding.unit = UNIT_SECONDS;
        finding.interval = (struct range){found.low, found.high};
        finding.per_iteration = found.rate;
        finding.onset_iteration = round(found.onset);
        finding.from_seconds = level_of(usual, &found, false);
        finding.to_seconds = level_of(usual, &found, true);
        finding.factor = factor_of(usual, &found);
    }
    free(usual.points);
    free(least.points);
    return finding;
}

static bool grew_busier(const struct series *load, double onset)
{
    size_t first = points_search(load->points, load->count, onset, false);
    size_t part = (load->count - first + LOAD_PARTS - 1) / LOAD_PARTS;
    return crowding(median_value(load->points + load->count - part, part),
                    median_value(load->points + first, part)) > LOAD_FACTOR;
}

/* What else may have caused a slowdown from `onset` on, or NULL. */
static const char *other_cause(const struct conditions *conditions, double onset)
{
    for (size_t i = 0; conditions->throttled && i < conditions->throttled->count; i++)
        if (conditions->throttled->points[i].value > 0)
            return "the device was throttled";
    return conditions->load && grew_busier(conditions->load, onset)
               ? "other work on the machine grew too"
               : NULL;
}

/* Returns what else may have caused the slowdown that there is, or NULL. */
static const char *slowdown_of(const struct judge *judge, const struct judged *reading,
                               struct finding *finding)
{
    const struct series *fastest = series_beside(judge, reading, METRIC_LATENCY_MIN);
    struct conditions conditions = {
        .load = series_beside(judge, reading, METRIC_OTHERS_CPU),
        .throttled = series_beside(judge, reading, METRIC_THROTTLED),
    };
    if (conditions.load)
        conditions.usual_load = median_value(conditions.load->points, conditions.load->count);
    *finding = slowdown_under(reading->series, fastest, &conditions);
    if (finding->kind)
        return NULL;
    *finding = slowdown_under(reading->series, fastest, &(struct conditions){0});
    return finding->kind ? other_cause(&conditions, finding->onset_iteration) : NULL;
}

static bool times_iterations(const struct judge *judge, const struct judged *reading)
{
    enum metric_id metric = reading->about->metric->id;
    return !judge->by_time && reading->role == ROLE_TIMING &&
           reading->series->count >= LEAST_POINTS &&
           (metric == METRIC_LATENCY ||
            (metric == METRIC_RATE && !series_beside(judge, reading, METRIC_LATENCY)));
}

static bool has_slowdown(const struct judge *judge, double device)
{
    FOR_EACH (finding, judge->result.findings)
        if (finding->kind == FINDING_SLOWDOWN && fmax(finding->source.device, 0) == fmax(device, 0))
            return true;
    return false;
}

void find_slowdowns(struct judge *judge)
{
    size_t excused = 0;
    FOR_EACH (reading, judge->readings) {
        if (!times_iterations(judge, reading) || has_slowdown(judge, reading->about->source.device))
            continue;
        struct finding finding;
        const char *cause = slowdown_of(judge, reading, &finding);
        if (finding.kind && !cause)
            judge_add_finding(judge, reading, finding);
        else if (cause && !excused++)
            judge_note(judge, "Iterations became %.1f times slower, but %s, so that is no finding.",
                       finding.factor, cause);
    }
}
