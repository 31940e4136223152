#include "jobs/repro/trials.h"

#include "core/base/clock.h"
#include "core/base/escape.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/units.h"
#include "core/model/report.h"
#include "engine/signals.h"
#include "jobs/repro/target.h"
#include "jobs/repro/tools.h"
#include "judge/judge.h"
#include "reports/reports.h"

#include <math.h>
#include <string.h>

/* The chance that a candidate which has the fault is taken for sound. */
#define ACCEPTED_RISK 0.02
#define MOST_ITERATIONS 1e15
#define PROGRESS_SECONDS 10.0
#define FASTER_THAN_LEAK 1.5
#define SLOWER_THAN_RUN 3.0
#define LEAST_WARM_UP_SECONDS 5.0

enum { BASELINE_RUNS = 6, MOST_REPEATS = 16 };

struct trial {
    struct trials *trials;
    uint64_t length;
    double least_rate; /* at which a leak ends the trial early; INFINITY for never */
    double look_due, progress_due;
    struct finding live; /* the one that ended it, if it has a kind */
    uint64_t decided_at, reached;
    bool is_doubtful;
};

static const struct finding *wanted_of(const struct trials *trials)
{
    return &trials->fault->finding;
}

static bool must_stop(struct trials *trials)
{
    if (!trials->stop && signals_interrupt())
        trials->stop = "interrupted";
    if (!trials->stop && clock_seconds() > trials->deadline)
        trials->stop = "budget";
    return trials->stop != NULL;
}

static const struct finding *find_match(const struct trials *trials, struct finding_list findings)
{
    const struct finding *best = NULL;
    FOR_EACH (finding, findings)
        if (target_is_met(wanted_of(trials), finding, trials->any_call) &&
            (!best || finding->metric == wanted_of(trials)->metric))
            best = finding;
    return best;
}

/* Less growth than this may be a step of the reading or warm-up, and gives no rate to compare. */
static double telling_growth(const struct finding *wanted)
{
    double least = wanted->unit != UNIT_BYTES                   ? 10
                   : wanted->metric->id == METRIC_HEAP          ? MIB / 8
                   : wanted->metric->id == METRIC_DEVICE_MEMORY ? 8 * MIB
                                                                : MIB / 2;
    return fmin(least, wanted->growth / 2);
}

static double original_speed(const struct trials *trials)
{
    return json_get_number(json_object_get(trials->fault->report, "iterations"), "per_second");
}

/* A cache that fills faster than the leak looks like it, until the trial is past the leak's onset.
 * That is also bounded in time, since one captured iteration may stand for many of a program's. */
static bool may_be_warm_up(const struct trials *trials, const struct finding *found,
                           const struct run_view *view)
{
    const struct finding *wanted = wanted_of(trials);
    double past_onset = 2 * wanted->onset_iteration;
    return !finding_is_in_driver_process(wanted) &&
           found->per_iteration > FASTER_THAN_LEAK * wanted->per_iteration &&
           (double)view->completed < past_onset &&
           view->seconds <
               LEAST_WARM_UP_SECONDS + SLOWER_THAN_RUN * past_onset / original_speed(trials);
}

static void observe(void *context, struct run_view *view)
{
    struct trial *trial = context;
    trial->reached = view->completed;
    if (must_stop(trial->trials)) {
        view->stop_reason = END_INTERRUPTED;
        return;
    }
    if (view->seconds > trial->progress_due) {
        trial->progress_due += fmax(PROGRESS_SECONDS, view->seconds / 4);
        fprintf(trial->trials->progress, "  trial %zu is at iteration %s of at most %s\n",
                trial->trials->run_count, format_count((double)view->completed).text,
                format_count((double)trial->length).text);
        fflush(trial->trials->progress);
    }
    if (!view->looping || trial->live.kind || wanted_of(trial->trials)->kind != FINDING_LEAK ||
        isinf(trial->least_rate) || view->seconds < trial->look_due)
        return;
    trial->look_due = view->seconds * 1.1;
    struct finding_list findings = judge_findings(view->record);
    const struct finding *finding = find_match(trial->trials, findings);
    if (finding && !may_be_warm_up(trial->trials, finding, view) &&
        finding_strength_as(wanted_of(trial->trials), finding, (struct reading_list){0}) >=
            trial->least_rate &&
        finding->growth >= telling_growth(wanted_of(trial->trials))) {
        trial->live = finding_copy(finding);
        trial->decided_at = view->completed;
        view->stop_reason = END_DONE;
    }
    finding_list_free(&findings);
}

bool trials_restart_driver(struct trials *trials)
{
    if (!trials->restart || tool_restart_driver(trials->restart, &trials->error))
        return true;
    trials->stop = "error";
    return false;
}

double trials_patience(const struct trials *trials)
{
    double speed = original_speed(trials);
    double least = wanted_of(trials)->kind == FINDING_HANG ? 3 : 10;
    double enough = fmax(least, speed > 0 ? 50 * (double)trials->options.depth / speed : INFINITY);
    return fmin(trials->options.hang_timeout > 0 ? trials->options.hang_timeout : 60, enough);
}

static json_t *soak(struct trial *trial, const struct candidate *candidate)
{
    struct trials *trials = trial->trials;
    struct run_request request = {
        .backend = trials->backend,
        .devices = trials->devices,
        .workload = &candidate->workload,
        .options = {.iterations = trial->length,
                    .depth = candidate->depth,
                    .threads = candidate->threads,
                    .procs = candidate->procs,
                    .graph = candidate->graph,
                    .no_diagnosis = !*wanted_of(trials)->caused_by.call,
                    .hang_timeout = trials_patience(trials),
                    .monitors = trials->options.monitors},
        .folder = trials->folder,
        .observe = observe,
        .context = trial,
    };
    trials->run_count++;
    json_t *report =
        folder_create(trials->folder, &trials->error) ? run_soak(&request, &trials->error) : NULL;
    folder_remove(trials->folder);
    if (report)
        report_describe(report, ".");
    return report;
}

static bool is_still_in_doubt(const struct finding *wanted, const struct report *run)
{
    FOR_EACH (reading, run->readings)
        if (reading->verdict == READING_INCONCLUSIVE && reading->about.metric == wanted->metric &&
            text_is(reading->about.source.process, wanted->source.process))
            return true;
    return false;
}

/* Without its process no later trial would mean anything. */
static void notice_lost_driver(struct trials *trials, const struct report *run)
{
    const struct finding *loss = report_finding(run, FINDING_DRIVER_EXIT);
    if (!loss || trials->restart)
        return;
    trials->stop = "driver";
    error_format(&trials->error, STATUS_ERROR, "%s died in trial %zu", loss->source.process,
                 trials->run_count);
}

static struct sighting record_sighting(struct trial *trial, const struct report *run,
                                       const struct finding *finding)
{
    struct trials *trials = trial->trials;
    const struct reading *reading = report_reading_of(run, finding);
    json_t *facts = json_pack("{so*}", "reading", reading ? reading_to_json(reading) : NULL);
    json_copy_members(facts, run->json, KEYS("environment", "iterations", "driver_output"));
    LIST_ADD(trials->sightings, ((struct evidence){finding_copy(finding), facts}));
    double taken = finding->phase     ? finding->iteration
                   : trial->live.kind ? (double)trial->decided_at
                                      : run->completed;
    return (struct sighting){finding_strength_as(wanted_of(trials), finding, run->readings),
                             (uint64_t)fmax(taken, 1), trials->sightings.count - 1};
}

/* One run. The strength is 0 if the fault did not show. */
static struct sighting run_once(struct trial *trial, const struct candidate *candidate,
                                double length)
{
    struct trials *trials = trial->trials;
    struct sighting sighting = {0};
    if (must_stop(trials) || !trials_restart_driver(trials))
        return sighting;
    *trial = (struct trial){
        .trials = trials,
        .length = (uint64_t)ceil(fmin(length, MOST_ITERATIONS)),
        .least_rate = trial->least_rate,
        .progress_due = PROGRESS_SECONDS,
        .live = finding_new(),
    };
    json_t *report = soak(trial, candidate);
    struct report run = report_open(report);
    const struct finding *finding = find_match(trials, run.findings);
    if (finding || trial->live.kind)
        sighting = record_sighting(trial, &run, finding ? finding : &trial->live);
    trial->is_doubtful =
        wanted_of(trials)->kind == FINDING_LEAK && is_still_in_doubt(wanted_of(trials), &run);
    notice_lost_driver(trials, &run);
    finding_free(&trial->live);
    report_close(&run);
    json_decref(report);
    must_stop(trials);
    return sighting;
}

static const struct finding *finding_at(const struct trials *trials,
                                        const struct sighting *sighting)
{
    return &trials->sightings.items[sighting->trial].finding;
}

/* A process that outlives its clients fills what they left free before it grows again. */
static bool may_reuse_memory(const struct trials *trials)
{
    const struct finding *wanted = wanted_of(trials);
    return !trials->restart && finding_is_in_driver_process(wanted) && wanted->unit == UNIT_BYTES;
}

static void learn_of_reuse(struct trials *trials, const struct sighting *sighting)
{
    if (!may_reuse_memory(trials) || !(sighting->strength > 0))
        return;
    double onset = finding_at(trials, sighting)->onset_iteration;
    double usual = wanted_of(trials)->onset_iteration;
    bool is_late = onset * sighting->strength > MIB / 2 && fabs(onset - usual) > 0.05 * usual;
    if (!(trials->hidden > 0 || is_late))
        return;
    trials->hidden = fmax(trials->hidden, (double)sighting->iterations * sighting->strength);
    trials->deadline = fmin(trials->deadline, clock_seconds() + trials->reuse_budget);
}

/* Teardown comes at the end, and each further iteration of a slowdown is slower still. */
static bool needs_no_margin(const struct finding *wanted)
{
    return wanted->phase == DIED_IN_TEARDOWN || wanted->kind == FINDING_SLOWDOWN;
}

static double baseline_length(const struct trials *trials)
{
    const struct finding *wanted = wanted_of(trials);
    double completed = completed_in(trials->fault->report);
    if (needs_no_margin(wanted))
        return fmax(completed, 1);
    if (wanted->phase)
        return 3 * fmax(wanted->iteration, 0) + 100;
    double reusable = may_reuse_memory(trials) ? 96 * MIB / finding_strength(wanted) : 0;
    return 1.5 * completed + 100 + fmin(reusable, 100 * completed);
}

static bool is_as_strong(const struct trials *trials, const struct sighting *sighting)
{
    /* The run may have had several devices, and the trials have one. */
    double devices = (double)json_array_size(json_object_get(trials->fault->report, "devices"));
    return sighting->strength >= finding_strength(wanted_of(trials)) / 3 / fmax(devices, 1);
}

/* A leak at its rate, or a death at its very iteration, needs no second look. */
static bool is_faithful(const struct trials *trials, const struct sighting *sighting)
{
    const struct finding *wanted = wanted_of(trials);
    return !wanted->phase || wanted->kind == FINDING_DRIVER_EXIT ||
           wanted->iteration == (double)sighting->iterations;
}

static bool is_baseline_done(const struct trials *trials)
{
    if (trials->stop || trials->baseline_runs == BASELINE_RUNS)
        return true;
    if (!trials->baseline_failures)
        return trials->baseline_runs == BASELINE_RUNS / 2;
    return trials->baseline_failures == trials->baseline_runs &&
           (!trials->wanders || trials->baseline_runs == BASELINE_RUNS / 2);
}

static void count_baseline(struct trials *trials, const struct sighting *seen,
                           struct sighting *kept, bool *calls_vary)
{
    trials->baseline_failures++;
    trials->wanders |= !is_faithful(trials, seen);
    *calls_vary |= !target_is_met(wanted_of(trials), finding_at(trials, seen), false);
    learn_of_reuse(trials, seen);
    if (seen->iterations > kept->iterations)
        *kept = *seen;
}

bool trials_baseline(struct trials *trials, const struct candidate *candidate,
                     struct sighting *sighting)
{
    bool calls_vary = false;
    struct trial trial = {.trials = trials,
                          .least_rate = finding_strength(wanted_of(trials)) * 0.7};
    *sighting = (struct sighting){0};
    trials->any_call = true;
    while (!is_baseline_done(trials)) {
        struct sighting seen = run_once(&trial, candidate, baseline_length(trials));
        bool showed = seen.strength > 0 && is_as_strong(trials, &seen);
        trials->baseline_runs += showed || !trials->stop;
        if (showed)
            count_baseline(trials, &seen, sighting, &calls_vary);
        else if (!trials->stop && trials->error.status != STATUS_PASS)
            trials->stop = "error";
    }
    trials->any_call = calls_vary;
    double misses = (double)(trials->baseline_runs - trials->baseline_failures);
    /* A few runs tell little, so reckon with one more that missed. */
    double miss_rate = (misses + 1) / ((double)trials->baseline_runs + 1);
    trials->repeats = misses > 0 && miss_rate < 1
                          ? (size_t)fmin(ceil(log(ACCEPTED_RISK) / log(miss_rate)), MOST_REPEATS)
                          : 1 + (size_t)trials->wanders;
    return trials->baseline_failures > 0;
}

static double trial_length(const struct trials *trials, const struct sighting *best, double share)
{
    double needed = (double)best->iterations / share;
    if (needs_no_margin(wanted_of(trials)))
        return needed;
    if (wanted_of(trials)->phase)
        return needed * (trials->wanders ? 3 : 1.25) + 100;
    return 2 * needed + 100 + 4 * trials->hidden / (best->strength * share);
}

bool trials_run(void *context, const struct candidate *candidate, const struct sighting *best,
                double share, struct sighting *sighting)
{
    struct trials *trials = context;
    struct trial trial = {.trials = trials, .least_rate = best->strength * share * 0.7};
    double length = trial_length(trials, best, share);
    *sighting = (struct sighting){0};
    /* If what slows down is all still there, a longer run would take very much longer. */
    if (wanted_of(trials)->kind == FINDING_SLOWDOWN && share < 1)
        *sighting = run_once(&trial, candidate, (double)best->iterations);
    for (size_t i = 0; i < trials->repeats && !(sighting->strength > 0) && !trials->stop; i++) {
        *sighting = run_once(&trial, candidate, length);
        if (!(sighting->strength > 0) && trial.is_doubtful)
            *sighting = run_once(&trial, candidate, 4 * length);
    }
    learn_of_reuse(trials, sighting);
    /* One that was cut off may have leaked all along. */
    if (trials->stop && trials->hidden > 0)
        trials->hidden = fmax(trials->hidden, (double)trial.reached * best->strength * share);
    /* A look comes only so often, and luck may end a trial early: neither moves the yardstick. */
    uint64_t expected = (uint64_t)fmin((double)best->iterations / share, MOST_ITERATIONS);
    if (!wanted_of(trials)->phase ? sighting->iterations > expected
                                  : trials->wanders && sighting->iterations < expected)
        sighting->iterations = expected;
    return sighting->strength > 0 || !trials->stop;
}

void trials_confirm(struct trials *trials, const struct candidate *candidate,
                    struct sighting *sighting)
{
    /* In a driver's process there are no sites to learn, and every run brings its end nearer. */
    if (wanted_of(trials)->kind != FINDING_LEAK || finding_is_in_driver_process(wanted_of(trials)))
        return;
    struct trial trial = {.trials = trials, .least_rate = INFINITY};
    struct sighting seen = run_once(&trial, candidate, 3.0 * (double)sighting->iterations);
    if (seen.strength > sighting->strength / 2) {
        sighting->strength = seen.strength;
        sighting->trial = seen.trial;
    }
}
