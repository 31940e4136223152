/* Growth outside the judged loops: in a short one, beside them, or after the last sample. */
#include "core/base/units.h"
#include "judge/rules/watch/watch.h"

/* Less may be a program's results, or what it loads to write them. */
#define LEAST_BYTES (32 * MIB)
#define LEAST_SHARE 0.1 /* of the most that it held before */
#define JUMP_SHARE 0.01 /* of a reading's growth */
#define ALIKE 0.1
#define SAME 0.02 /* narrower, since among many pairs some are alike by chance */
enum { LEAST_COUNT = 32, MOST_JUMPS_OF_LOADING = 8 };

static struct judgement judge_alone(const struct judged *reading)
{
    return judge_series(reading->series->points, reading->series->count,
                        (struct judge_options){.step = reading->about->step});
}

static double large_growth(const struct judged *reading)
{
    if (!reading->series->count ||
        last_point(reading)->value - reading->series->points[0].value < LEAST_BYTES)
        return 0;
    struct judgement found = judge_alone(reading);
    return found.verdict == GROWTH_LEAK && found.gained >= LEAST_BYTES ? found.gained : 0;
}

/* A new loop is noticed late, so most of its growth may lie between the last sample of the loop
 * before and its own first. That counts if it still grows fast enough to have caused it. */
static double growth_before_samples(const struct judge *judge, const struct watched_phase *phase,
                                    const struct judged *reading)
{
    const struct judged *before = NULL;
    FOR_EACH (other, judge->record->phases)
        if (other < phase && other->process == phase->process)
            before = phase_reading(judge, other, reading->about->metric->id);
    const struct point *first = reading->series->points, *last = last_point(reading);
    if (!before || !(last->iteration > first->iteration))
        return 0;
    double rate = (last->value - first->value) / (last->iteration - first->iteration);
    double growth = fmin(rate * last->iteration, last->value - last_point(before)->value);
    return growth >= LEAST_BYTES && judge_alone(reading).verdict != GROWTH_CLEAN ? growth : 0;
}

static bool repeats_earlier_jump(const struct point *points, size_t at)
{
    double jump = points[at].value - points[at - 1].value;
    for (size_t i = 1; i < at; i++)
        if (fabs((points[i].value - points[i - 1].value) / jump - 1) < SAME)
            return true;
    return false;
}

/* Libraries and compiled kernels come in a few jumps of any size. A leak's jumps are alike or come
 * round again, and an array's grow by one factor. */
static bool grows_like_loading(const struct judged *reading)
{
    const struct point *points = reading->series->points;
    double growth = last_point(reading)->value - points[0].value, rest = growth;
    double last_jump = NAN, last_factor = NAN;
    size_t jumps = 0;
    for (size_t i = 1; i < reading->series->count; i++) {
        double jump = points[i].value - points[i - 1].value, factor = jump / last_jump;
        /* Falls too, or a block that is freed would hide as much steady growth. */
        if (fabs(jump) > JUMP_SHARE * growth)
            rest -= jump;
        if (!(jump > JUMP_SHARE * growth))
            continue;
        if (fabs(factor - 1) < ALIKE || fabs(factor / last_factor - 1) < ALIKE ||
            repeats_earlier_jump(points, i))
            return false;
        jumps++;
        last_jump = jump;
        last_factor = factor;
    }
    return jumps <= MOST_JUMPS_OF_LOADING && 2 * jumps < reading->series->count &&
           rest < LEAST_BYTES;
}

double phase_large_growth(const struct judge *judge, const struct watched_phase *phase,
                          bool may_load)
{
    static const enum metric_id metrics[] = {METRIC_HEAP, METRIC_RSS_ANON, METRIC_DEVICE_MEMORY};
    /* A driver may take a buffer's memory only when it is first used. */
    double growth = 0;
    FOR_EACH (kept, phase->unreleased)
        growth +=
            fmax(0, kept->bytes_each * fmin(kept->live, kept->per_iteration * phase->completed));
    growth = growth >= LEAST_BYTES ? growth : 0;
    for (size_t i = 0; i < COUNT_OF(metrics) && growth == 0; i++) {
        const struct judged *reading = phase_reading(judge, phase, metrics[i]);
        if (reading && !(may_load && grows_like_loading(reading)))
            growth = fmax(large_growth(reading), growth_before_samples(judge, phase, reading));
    }
    return growth;
}

/* Only a doubt: a helper may rightly gather results, and nothing tells who allocates in it. */
void doubt_growing_helpers(struct judge *judge)
{
    FOR_EACH (reading, judge->readings) {
        double growth =
            source_kind(&reading->about->source) == PROCESS_HELPERS ? large_growth(reading) : 0;
        if (growth > 0)
            judge_doubt(judge,
                        "Processes of the program that have no loop of API calls, such as a "
                        "launcher or a data loader's workers, grew by %s. `soak watch --pid` "
                        "judges each of them.",
                        format_bytes(growth).text);
    }
}

/* NAN if it was never read. */
static double most_held(const struct judge *judge, const struct watched_process *process,
                        enum metric_id metric)
{
    double most = NAN;
    FOR_EACH (phase, judge->record->phases) {
        const struct judged *reading =
            process_of(judge, phase) == process ? phase_reading(judge, phase, metric) : NULL;
        for (size_t i = 0; reading && i < reading->series->count; i++)
            most = fmax(most, reading->series->points[i].value);
    }
    return most;
}

static bool has_finding(const struct judge *judge, const struct watched_process *process)
{
    FOR_EACH (finding, judge->result.findings)
        if (finding->source.pid == process->pid)
            return true;
    return false;
}

static void doubt_process(struct judge *judge, const struct watched_process *process)
{
    const struct holdings *held = &process->at_exit;
    const struct {
        enum metric_id metric;
        double value;
    } readings[] = {
        {METRIC_OBJECTS, held->objects},           {METRIC_FDS, held->fds},
        {METRIC_MEMORY_FILES, held->memory_files}, {METRIC_HEAP, held->heap},
        {METRIC_RSS_ANON, held->rss_anon},
    };
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        const struct metric *metric = &metric_table[readings[i].metric];
        double most = most_held(judge, process, metric->id), gain = readings[i].value - most;
        /* That series begins only when there is such a file. */
        if (metric->id == METRIC_MEMORY_FILES && !is_known(most) &&
            is_known(most_held(judge, process, METRIC_FDS)))
            gain = readings[i].value;
        /* What was freed stays resident, as after a driver has compiled a kernel. */
        if (metric->id == METRIC_RSS_ANON && is_known(held->heap))
            gain = held->newly_mapped < gain ? held->newly_mapped : gain;
        if (gain >=
            fmax(metric->unit == UNIT_BYTES ? LEAST_BYTES : LEAST_COUNT, LEAST_SHARE * most)) {
            judge_doubt(judge,
                        "Process %.0f held %s more %s when it exited than in any sample. It took "
                        "that at its very end, where soak cannot judge it.",
                        process->pid,
                        (metric->unit == UNIT_BYTES ? format_bytes : format_count)(gain).text,
                        metric->label);
            return;
        }
    }
}

void doubt_growth_at_exit(struct judge *judge)
{
    if (judge->result.doubts.count ||
        json_array_size(json_object_get(judge->result.facts, "known_findings")))
        return;
    FOR_EACH (process, judge->record->processes)
        if (!has_finding(judge, process))
            doubt_process(judge, process);
}
