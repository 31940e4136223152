/* The stand-alone program: how long it must run, and whether it fails. */
#include "jobs/repro/job.h"

#include "core/base/clock.h"
#include "core/base/json.h"
#include "core/base/units.h"
#include "engine/devices.h"
#include "engine/signals.h"
#include "jobs/repro/bundle.h"
#include "jobs/repro/scrub.h"
#include "jobs/repro/target.h"
#include "jobs/repro/tools.h"
#include "reports/export/vendor.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define COMFORTABLE_SECONDS 1.5
/* Unless --tries says otherwise, a program that has never missed is tried no longer. */
#define TRYING_SECONDS 30.0
/* Each try leaves a process that reuses memory with more of it. */
#define REUSE_MARGIN 6.0

static double speed_of(const struct job *job)
{
    const json_t *facts = job_evidence(job) ? job_evidence(job) : job->fault.report;
    double speed = json_get_number(json_object_get(facts, "iterations"), "per_second");
    return speed > 0 ? speed / (double)job->spec.procs : 1;
}

/* Growth that no noise or step of this reading comes near, even at a quarter. */
static double convincing_growth(const struct finding *finding)
{
    if (finding->unit != UNIT_BYTES)
        return 50;
    if (finding->metric->id == METRIC_VIRTUAL)
        return 1024 * MIB;
    if (finding->metric->id == METRIC_DEVICE_MEMORY)
        return 32 * MIB;
    if (finding_is_in_driver_process(finding))
        return MIB / 2; /* for each of several readings in a row */
    return finding->metric->id == METRIC_HEAP ? 2 * MIB : 16 * MIB;
}

static double leak_length(const struct job *job, const struct finding *finding, double seen_after)
{
    double rate = finding_strength(finding);
    double convincing = convincing_growth(finding) / rate;
    double half = fmin(convincing, fmax(COMFORTABLE_SECONDS * speed_of(job), convincing / 8));
    /* What took long to show may come in rare steps. A large leak must not fill the machine. */
    half = fmax(half, fmin(seen_after / 2, 16 * convincing));
    double onset = fmax(finding->onset_iteration, 0);
    if (!finding_is_in_driver_process(finding))
        return 2 * (half + onset);
    /* The trials met a process that may have been leaking already. The vendor's will be new. */
    double share = candidate_work_share(job->shrunk.best, job->original) *
                   (double)(job->spec.threads * job->spec.procs) /
                   (double)(job->original->threads * job->original->procs);
    onset = fmax(onset, job->fault.finding.onset_iteration / share);
    return 2 * (fmax(half, 3 * convincing) + onset) + REUSE_MARGIN * job->trials.hidden / rate;
}

static uint64_t rounded_up(double count)
{
    double unit = pow(10, fmax(0, floor(log10(count)) - 1));
    return (uint64_t)fmin(ceil(count / unit) * unit, 1e18);
}

static uint64_t program_length(const struct job *job)
{
    const struct finding *finding = job_finding(job);
    const json_t *iterations = json_object_get(job->fault.report, "iterations");
    double seen_after = job_evidence(job) ? (double)job->shrunk.sighting.iterations
                                          : (double)json_get_count(iterations, "completed") + 1;
    if (finding->phase == DIED_IN_TEARDOWN)
        return (uint64_t)seen_after;
    double margin = finding->kind == FINDING_SLOWDOWN ? 1 : job->trials.wanders ? 4 : 2;
    double length =
        finding->kind == FINDING_LEAK ? leak_length(job, finding, seen_after) : seen_after * margin;
    return rounded_up(fmax(length, 20 * (double)job->spec.depth));
}

static bool describe_program(struct job *job, struct error *error)
{
    const struct candidate *best = job->shrunk.best;
    struct program_spec *spec = &job->spec;
    *spec = (struct program_spec){.backend = job->trials.backend,
                                  .device = json_array_get(job->devices, 0),
                                  .plan = &best->plan,
                                  .depth = best->depth,
                                  .threads = best->threads,
                                  .procs = best->procs,
                                  .graph = best->graph};
    if (!finding_symptom(job_finding(job), spec->device, &spec->symptom, error))
        return false;
    spec->iterations = program_length(job);
    if (spec->symptom.process && spec->symptom.kind == SYMPTOM_LEAK)
        spec->symptom.period = rounded_up(
            fmax(convincing_growth(job_finding(job)) / finding_strength(job_finding(job)),
                 4 * (double)spec->depth));
    spec->symptom.patience = trials_patience(&job->trials);
    const char *shell = job->trials.options.monitors.driver_shell;
    if (spec->symptom.process && shell) {
        char *clean = scrub_text(job->secrets, shell);
        spec->symptom.shell = shell;
        spec->symptom.shell_is_private = strcmp(clean, shell) != 0;
        free(clean);
    }
    json_decref(job->calls);
    json_decref(job->title);
    job->calls = emit_loop_calls(spec);
    struct finding titled = *job_finding(job);
    if (job->trials.wanders) /* so one iteration would mislead */
        titled.iteration = NAN;
    job->title = vendor_title(&titled, job->calls, spec->device);
    spec->title = json_string_value(job->title);
    return true;
}

static bool showed_fault(const struct job *job, const struct child_result *result)
{
    int status = result->child.wait_status;
    if (result->was_cut_off)
        return false;
    if (WIFSIGNALED(status))
        return text_is(job_finding(job)->signal, format_signal(WTERMSIG(status)).text);
    return WEXITSTATUS(status) == PROGRAM_SAW_FAULT;
}

static bool run_program(struct job *job, struct child_result *result, struct error *error)
{
    struct words environment = {0};
    char *path = xasprintf("%s/repro", job->folder);

    char *pid = xasprintf("DRIVER_PID=%s", job->pid);
    devices_add_environment(&environment, job->spec.device);
    words_add(&environment, *job->pid ? pid : "DRIVER_PID");
    words_add(&environment, "DRIVER_SHELL");
    double seconds =
        90 + 2 * job->spec.symptom.patience + 10 * (double)job->spec.iterations / speed_of(job);
    bool ran =
        tool_run((const char *const[]){path, NULL}, environment.items, seconds, result, error);
    words_free(&environment);
    free(pid);

    free(path);
    return ran;
}

/* False if there is no use in another. */
static bool try_once(struct job *job, struct error *error)
{
    struct child_result result;
    if (!trials_restart_driver(&job->trials)) {
        *error = job->trials.error;
        return false;
    }
    if (!run_program(job, &result, error))
        return false;
    if (result.was_cut_off && signals_interrupt()) { /* which says nothing of the fault */
        child_result_free(&result);
        return false;
    }
    bool failed = showed_fault(job, &result);
    char end[64];
    child_describe_end(&result.child, end, sizeof end);
    job->tries++;
    job_say(job, "  try %llu: %s (it %s)", (unsigned long long)job->tries,
            failed ? "the fault showed" : "the fault did not show",
            result.was_cut_off ? "was stopped" : end);
    if (WIFSIGNALED(result.child.wait_status) && !result.was_cut_off)
        json_array_append_new(result.output, json_textf("(it %s)", end));
    if (failed || !job->failures) {
        json_decref(job->output);
        job->output = json_incref(result.output);
    }
    job->failures += failed;
    child_result_free(&result);

    bool killed_driver = failed && job->spec.symptom.kind == SYMPTOM_DRIVER_EXIT;
    return !result.was_cut_off && !signals_interrupt() && (!killed_driver || job->trials.restart);
}

static void try_program(struct job *job)
{
    struct error error = {0};
    /* Crashes are the point here, and their core files would land in the user's folder. */
    struct rlimit cores;
    if (getrlimit(RLIMIT_CORE, &cores) == 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, cores.rlim_max});
    job_say(job, "Building repro.c (%zu lines) and running it for up to %s iterations.", job->lines,
            format_count((double)job->spec.iterations).text);
    uint64_t tries =
        job->request->tries ? job->request->tries : (uint64_t)fmax(3, (double)job->trials.repeats);
    double enough = job->request->tries ? INFINITY : clock_seconds() + TRYING_SECONDS;
    if (bundle_build(job->folder, &error))
        while (job->tries < tries && try_once(job, &error))
            if (job->failures == job->tries && job->trials.repeats <= 1 && clock_seconds() > enough)
                break;
    if (error.status != STATUS_PASS)
        json_array_append_new(job->notes,
                              json_textf("repro.c could not be tried: %s", error.cause));
    bundle_clean(job->folder);
}

bool job_write_and_try(struct job *job, struct error *error)
{
    job->tries = job->failures = 0;
    /* A path that is scrubbed from the options of a kernel may be needed to build it here. */
    if (!describe_program(job, error) ||
        !bundle_write_program(job->folder, &job->spec, NULL, &job->lines, error))
        return false;
    bool lost_driver = job->trials.stop && strcmp(job->trials.stop, "driver") == 0;
    if (job_evidence(job) && !lost_driver)
        try_program(job);
    return bundle_write_program(job->folder, &job->spec, job->secrets, &job->lines, error);
}
