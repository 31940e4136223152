/* Which of a program's phases get a verdict. The others are only shown. */
#include "core/base/units.h"
#include "judge/rules/watch/watch.h"

#define START_UP_SECONDS 10.0 /* a driver may take this long to start */

enum {
    JUDGED_ITERATIONS_IF_LEFT = 1000,
    MOST_START_UP_ITERATIONS = 10000,
    JUDGED_SHARE = 4, /* of the longest phase of its process */
    MARKERS_NOTED = 4,
};

const struct watched_phase *phase_of(const struct judge *judge, const struct source *source)
{
    const struct watched_phase_list *phases = &judge->record->phases;
    return source->worker >= 0 && source->worker < (double)phases->count
               ? &phases->items[(size_t)source->worker]
               : NULL;
}

const struct watched_process *process_of(const struct judge *judge,
                                         const struct watched_phase *phase)
{
    const struct watched_process_list *processes = &judge->record->processes;
    return phase && phase->process >= 0 && phase->process < (double)processes->count
               ? &processes->items[(size_t)phase->process]
               : NULL;
}

struct judged *phase_reading(const struct judge *judge, const struct watched_phase *phase,
                             enum metric_id metric)
{
    FOR_EACH (reading, judge->readings)
        if (reading->about->metric->id == metric && reading->series->count &&
            phase_of(judge, &reading->about->source) == phase)
            return reading;
    return NULL;
}

bool has_loop(const struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases)
        if (*phase->marker)
            return true;
    return false;
}

/* Of the process of `sibling`, or with NULL of all. */
static const struct watched_phase *longest_phase(const struct judge *judge,
                                                 const struct watched_phase *sibling)
{
    const struct watched_phase *longest = NULL;
    FOR_EACH (phase, judge->record->phases)
        if (*phase->marker && (!sibling || phase->process == sibling->process) &&
            (!longest || phase->seconds > longest->seconds))
            longest = phase;
    return longest;
}

/* The first loop, if it keeps only memory and a much longer one follows. It may launch kernels. */
static bool loads_data(const struct judge *judge, const struct watched_phase *phase)
{
    bool keeps_memory = phase->unreleased.count, longer_follows = false;
    FOR_EACH (site, phase->unreleased)
        keeps_memory &= is_known(site->bytes_each);
    FOR_EACH (other, judge->record->phases) {
        if (other->process != phase->process)
            continue;
        keeps_memory &= other >= phase || other->iterations < JUDGED_ITERATIONS;
        longer_follows |= other > phase && other->iterations >= 2 * phase->iterations;
    }
    return keeps_memory && longer_follows;
}

/* Start-up has loops too, which create and fill things and so rightly take memory. */
static bool is_start_up(const struct judge *judge, const struct watched_phase *phase)
{
    if (phase->was_inner || loads_data(judge, phase))
        return true;
    if (!phase->was_left || phase->launches)
        return false;
    bool is_first = true, launches_follow = phase->launches_follow;
    FOR_EACH (other, judge->record->phases) {
        if (other->process != phase->process)
            continue;
        is_first &= other >= phase;
        launches_follow |= other > phase && other->launches;
    }
    return phase->calls_per_iteration < 2 ||
           (is_first && (launches_follow || phase != longest_phase(judge, phase)));
}

/* The longest, start-up aside. */
static const struct watched_phase *main_phase(const struct judge *judge)
{
    const struct watched_phase *best = NULL;
    FOR_EACH (phase, judge->record->phases)
        if (*phase->marker && (!best || phase->seconds > best->seconds) &&
            !is_start_up(judge, phase))
            best = phase;
    return best ? best : longest_phase(judge, NULL);
}

static bool lasts_long(const struct judge *judge, const struct watched_phase *phase)
{
    FOR_EACH (other, judge->record->phases)
        if (other->process == phase->process && other->seconds > JUDGED_SHARE * phase->seconds &&
            !is_start_up(judge, other))
            return false;
    return true;
}

static bool deserves_judging(const struct judge *judge, const struct watched_phase *phase)
{
    return *phase->marker && !is_start_up(judge, phase) && lasts_long(judge, phase) &&
           phase->iterations >= (phase->was_left ? JUDGED_ITERATIONS_IF_LEFT : JUDGED_ITERATIONS);
}

/* Start-up and a few iterations that others follow rightly take memory. But a loop of very many
 * iterations and much of the time may only look like start-up. */
static bool rightly_grows(const struct judge *judge, const struct watched_phase *phase)
{
    if (is_start_up(judge, phase))
        return phase->was_inner || phase->iterations < MOST_START_UP_ITERATIONS ||
               !lasts_long(judge, phase);
    return phase->was_left && phase->iterations < JUDGED_ITERATIONS_IF_LEFT;
}

static bool precedes_first_judged(const struct judge *judge, const struct watched_phase *phase)
{
    FOR_EACH (other, judge->record->phases)
        if (other->process == phase->process && deserves_judging(judge, other))
            return other > phase;
    return false;
}

static void set_phase_aside(struct judge *judge, const struct watched_phase *phase)
{
    double growth = rightly_grows(judge, phase)
                        ? 0
                        : phase_large_growth(judge, phase, precedes_first_judged(judge, phase));
    if (growth > 0)
        judge_doubt(judge, "Process %.0f grew by %s in a loop of %s iterations at %s, which %s.",
                    phase->pid, format_bytes(growth).text, format_count(phase->completed).text,
                    phase->marker,
                    is_start_up(judge, phase) ? "may be a leak or the loading of data"
                                              : "is too short to tell a leak from loading");
    FOR_EACH (reading, judge->readings)
        if (phase_of(judge, &reading->about->source) == phase)
            judge_set_aside(judge, reading, NULL);
    char *what = xasprintf("the loop of process %.0f at %s", phase->pid, phase->marker);
    judge_leave_out(judge, what,
                    is_start_up(judge, phase) ? "It is like start-up." : "It is short.");
    free(what);
}

static void explain_lack_of_loop(struct judge *judge)
{
    const json_t *facts = judge->record->facts;
    const char *marker = json_get_text(json_object_get(facts, "options"), "marker");
    bool has_calls = false, has_untraced = false;
    FOR_EACH (process, judge->record->processes) {
        has_calls |= *process->api != '\0';
        has_untraced |= *process->untraced != '\0';
    }
    bool is_brief =
        has_calls && !has_untraced &&
        json_get_number(json_object_get(facts, "iterations"), "seconds") < START_UP_SECONDS;
    FOR_EACH (reading, judge->readings)
        if (is_brief)
            judge_set_aside(judge, reading, NULL);
    if (has_calls && *marker)
        judge_doubt(judge, "The program did not keep calling %s, which --marker names.", marker);
    else if (is_brief)
        judge_doubt(judge, "The program ended before it had repeated its calls. Its growth may be "
                           "a driver's start-up, so it is not judged: watch it for longer.");
    else if (has_calls)
        judge_note(judge, "No repeating calls were seen, so the program is judged against time.");
    else if (has_untraced)
        judge_note(judge, "The calls of a process that runs already cannot be traced, so it is "
                          "judged against time.");
    else
        judge_note(
            judge,
            "No call of a compute API was seen, so the program is judged against time. Calls "
            "cannot be traced in a static or set-uid program, in one that clears its "
            "environment, or beside a profiler that the driver loads.");
}

void select_phases(struct judge *judge)
{
    if (!has_loop(judge)) {
        if (judge->record->processes.count)
            explain_lack_of_loop(judge);
        return;
    }
    /* What was read against time, before the first loop, is start-up. */
    FOR_EACH (reading, judge->readings)
        if (reading->series->count && !is_known(last_point(reading)->iteration))
            judge_set_aside(judge, reading, NULL);
    size_t judged = 0, shown = 0;
    FOR_EACH (phase, judge->record->phases)
        judged += deserves_judging(judge, phase);
    /* The rules for series say how much more they would need of the one that came closest. */
    const struct watched_phase *closest = judged ? NULL : main_phase(judge);
    FOR_EACH (phase, judge->record->phases) {
        if (deserves_judging(judge, phase) ||
            (phase == closest && phase->iterations < JUDGED_ITERATIONS)) {
            if (judged < MARKERS_NOTED)
                judge_note(judge, "An iteration of process %.0f is counted at %s.", phase->pid,
                           phase->marker);
        } else if (*phase->marker) {
            set_phase_aside(judge, phase);
            shown++;
        }
    }
    if (shown)
        judge_note(judge,
                   "%zu phase%s of the program, short or like start-up, %s shown but not judged.",
                   shown, shown == 1 ? "" : "s", shown == 1 ? "is" : "are");
    if (!judged)
        judge_doubt(judge,
                    "No loop of the program, start-up aside, ran for long enough to be judged.");
}

/* A reading from outside may by chance come after the loop, as the program frees all it has. */
void leave_out_teardown(struct judge *judge)
{
    FOR_EACH (reading, judge->readings) {
        const struct watched_phase *phase = phase_of(judge, &reading->about->source);
        const struct watched_process *process = process_of(judge, phase);
        if (!process || !process->has_ended || reading->series->count < 2)
            continue;
        const struct point *last = last_point(reading);
        reading->left_out = last->iteration >= phase->completed && last->value < last[-1].value &&
                            !is_heap(reading->measure) && reading->measure != METRIC_OBJECTS;
    }
}

/* The phase's entry may be older than its samples. */
static double completed_by(const struct judge *judge, const struct watched_phase *phase)
{
    const struct judged *objects = phase_reading(judge, phase, METRIC_OBJECTS);
    return fmax(phase->completed, objects ? last_point(objects)->iteration : 0);
}

static json_t *describe_phase(const struct judge *judge, const struct watched_phase *phase)
{
    json_t *entry = json_pack("{si si so}", "id", (int)(phase - judge->record->phases.items),
                              "device", 0, "pid", json_quantity(phase->pid));
    if (!*phase->marker)
        return entry;
    json_set_number(entry, "first_iteration", phase->first_iteration);
    json_set_number(entry, "completed", completed_by(judge, phase));
    if (phase->seconds > 0)
        json_set_number(entry, "per_second", phase->iterations / phase->seconds);
    json_set_text(entry, "marker", phase->marker);
    json_set_number(entry, "calls_per_iteration", phase->calls_per_iteration);
    const struct watched_process *process = process_of(judge, phase);
    if (process && is_known(process->rank))
        json_set_number(entry, "rank", process->rank);
    return entry;
}

/* The report's `workers` and `iterations`. */
void describe_phases(struct judge *judge)
{
    json_t *facts = judge->result.facts, *iterations = json_object_get(facts, "iterations");
    if (!judge->record->phases.count && !judge->record->processes.count)
        return;
    json_object_set_new(facts, "workers", json_array());
    FOR_EACH (phase, judge->record->phases)
        if (phase->pid > 0)
            json_append(facts, "workers", describe_phase(judge, phase));
    const struct watched_phase *phase = main_phase(judge);
    if (!phase)
        return;
    judge->result.main_phase = (double)(phase - judge->record->phases.items);
    json_set_number(iterations, "completed", completed_by(judge, phase));
    json_set_number(iterations, "per_second",
                    phase->seconds > 0 ? phase->iterations / phase->seconds : 0);
}
