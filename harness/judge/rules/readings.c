/* The series of a record, each judged alone. */
#include "judge/rules/common.h"

enum {
    LEAST_ITERATIONS = 90, /* between the first and the last sample of a run of 100 */
    ADVISED_ITERATIONS = 1000,
    FATAL_BYTES = 4 << 20, /* growth that may have ended a run within a few iterations */
    FATAL_COUNT = 30,

    SMALLEST_BLOCK = 24, /* of malloc */
    TWO_PAGES = 8 << 10,
    FAULT_AROUND = 256 << 10, /* the kernel maps the pages of a file in runs */
    LEAST_ROWS = 10,          /* of a log that passes */
    /* Whenever more threads than ever run at once, a process gains a stack and an arena. */
    THREAD_SPACE = 80 << 20,
    THREAD_MAPPINGS = 4,
};

static int compare_names(const struct judged *a, const struct judged *b)
{
    int order = strcmp(a->about->source.process, b->about->source.process);
    return order ? order : strcmp(a->about->source.host, b->about->source.host);
}

static double pid_of(const struct judged *reading)
{
    return is_known(reading->about->source.pid) ? reading->about->source.pid : -INFINITY;
}

static int by_place(const void *left, const void *right)
{
    const struct judged *a = *(struct judged *const *)left, *b = *(struct judged *const *)right;
    return (a > b) - (a < b);
}

static int by_process(const void *left, const void *right)
{
    const struct judged *a = *(struct judged *const *)left, *b = *(struct judged *const *)right;
    int order = compare_names(a, b);
    return order ? order : (pid_of(a) > pid_of(b)) - (pid_of(a) < pid_of(b));
}

/* A log may hold thousands of processes, so only neighbours in a sorted list are compared. A
 * series without a pid comes first, and may belong to any process of its name. */
static void link_siblings(struct judge *judge)
{
    size_t count = judge->readings.count;
    struct judged **sorted = xcalloc(count + 1, sizeof(struct judged *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &judge->readings.items[i];
    qsort(sorted, count, sizeof(struct judged *), by_process);
    for (size_t i = 0; i < count; i++) {
        struct judged *a = sorted[i];
        for (size_t j = i; j < count && compare_names(a, sorted[j]) == 0; j++) {
            struct judged *b = sorted[j];
            if (is_known(a->about->source.pid) && pid_of(a) != pid_of(b))
                break;
            if (!sources_same_process(&a->about->source, &b->about->source))
                continue;
            if (b->series->count)
                LIST_ADD(a->siblings, b);
            if (a->series->count && a != b)
                LIST_ADD(b->siblings, a);
        }
        if (a->siblings.count)
            qsort(a->siblings.items, a->siblings.count, sizeof(struct judged *), by_place);
    }
    free(sorted);
}

void readings_init(struct judge *judge)
{
    bool has_iterations = false, has_times = false;
    for (size_t i = 0; i < judge->record->series_count; i++) {
        const struct series *series = &judge->record->series[i];
        enum metric_id measure = about_measure(&series->about)->id;
        *ARRAY_APPEND(judge->readings.items, judge->readings.count) = (struct judged){
            .series = series,
            .about = &series->about,
            .measure = measure <= METRIC_OBJECTS ? measure : METRIC_OTHER,
            .role = series->about.role,
            .holds_at_most = INFINITY,
            .is_judged = series->count && series->about.role == ROLE_JUDGED,
        };
        has_iterations |= series->count && series->points[series->count - 1].iteration > 0;
        has_times |= series->count && is_known(series->points[0].seconds);
    }
    judge->by_time = has_times && !has_iterations;
    link_siblings(judge);
}

void readings_free(struct judge *judge)
{
    FOR_EACH (reading, judge->readings)
        free(reading->siblings.items);
    free(judge->readings.items);
}

/* Pages that were swapped out have left RSS, but are still held. NULL if there are none. */
static struct point *with_swap(const struct judged *reading)
{
    const struct judged *sibling = reading_sibling(reading, METRIC_SWAP);
    bool is_of_machine = reading->measure == METRIC_OTHER && reading->about->unit == UNIT_BYTES;
    if (!(is_resident(reading->measure) || is_of_machine) || !sibling)
        return NULL;
    const struct series *resident = reading->series;
    const struct series *swap = sibling->series;
    struct point *sums = xcalloc(resident->count, sizeof *sums);
    for (size_t i = 0, at = 0; i < resident->count; i++) {
        sums[i] = resident->points[i];
        while (at + 1 < swap->count &&
               point_position(&swap->points[at + 1]) <= point_position(&sums[i]))
            at++;
        sums[i].value += swap->points[at].value;
    }
    return sums;
}

static double step_of(const struct about *about)
{
    return about->step > 0             ? about->step
           : about->unit == UNIT_BYTES ? SMALLEST_BLOCK
                                       : about->unit == UNIT_COUNT;
}

static double small_step_of(const struct judged *reading)
{
    switch (reading->measure) {
    case METRIC_VIRTUAL:
        return THREAD_SPACE;
    case METRIC_MAPPINGS:
        return THREAD_MAPPINGS;
    case METRIC_THREADS:
        return 1;
    case METRIC_RSS_FILE:
        return FAULT_AROUND;
    default:
        return reading->about->unit == UNIT_BYTES ? TWO_PAGES : 0;
    }
}

static bool was_cut_short(const struct judge *judge)
{
    return judge->record->findings.count || judge->end == END_GUARD || judge->end == END_BUDGET;
}

static double nearest_limit(const struct series *series)
{
    double nearest = NAN;
    const char *name;
    const json_t *value;
    json_object_foreach (series->limits, name, value)
        nearest = fmin(nearest, json_number_value(value));
    return nearest;
}

static bool gets_judgement(const struct judged *reading)
{
    return reading->is_judged || (reading->role == ROLE_SUPPORT && reading->series->count);
}

void judge_each_series(struct judge *judge)
{
    FOR_EACH (reading, judge->readings) {
        if (!gets_judgement(reading))
            continue;
        const struct series *series = reading->series;
        struct judge_options options = {
            .by_time = judge->by_time,
            .thinned = series->appended > series->count,
            .live = judge->live,
            .cut_short = was_cut_short(judge),
            .limit = nearest_limit(series),
            .least_clean_points = is_log(judge) ? LEAST_ROWS : 0,
            .step = step_of(reading->about),
            .small_step = small_step_of(reading),
        };
        struct point *sums = with_swap(reading);
        reading->alone =
            judge_series(sums ? sums : series->points, series->count - reading->left_out, options);
        free(sums);
    }
}

/* A few iterations are all warm-up, unless they took so much that the run died of it. */
void require_enough_iterations(struct judge *judge)
{
    /* A log's "iteration" may be an epoch of hours, so this holds for our own runs only. */
    const char *kind = json_get_text(judge->record->facts, "kind");
    if (judge->by_time || (*kind && !text_is(kind, "run")))
        return;
    FOR_EACH (reading, judge->readings) {
        struct judgement *found = &reading->alone;
        double much = reading->about->unit == UNIT_BYTES ? FATAL_BYTES : FATAL_COUNT;
        bool is_fatal =
            was_cut_short(judge) && found->verdict == GROWTH_LEAK && judgement_growth(found) > much;
        if (gets_judgement(reading) && !is_fatal &&
            found->end - reading->series->points[0].iteration < LEAST_ITERATIONS) {
            found->verdict = GROWTH_INCONCLUSIVE;
            found->rule = judge->rule;
            found->more = fmax(found->more, ADVISED_ITERATIONS);
        }
    }
}
