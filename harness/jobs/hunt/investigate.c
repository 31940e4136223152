#include "jobs/hunt/hunter.h"

#include "core/base/clock.h"
#include "core/base/files.h"
#include "engine/signals.h"
#include "jobs/repro/edits.h"
#include "jobs/repro/shrink.h"
#include "reports/reports.h"
#include "workload/generator/generator.h"

#include <stdlib.h>
#include <string.h>

#define SHRINK_SECONDS 30.0
/* A fault that is met as the time runs out may take this much longer. */
#define OVERTIME_SECONDS 10.0
#define TRIAL_SECONDS 0.3
#define RUN_SECONDS 3.0
#define LEAK_RUN_SECONDS 12.0
#define RUN_HANG_SECONDS 2.0
#define RUN_LEAKED_BYTES (256.0 * 1024 * 1024)
enum { RUN_ITERATIONS = 4000, FEWEST_RUN_ITERATIONS = 300, MOST_DOUBTS = 20, CONFIRMING_TRIES = 2 };

/* A race may need thousands of iterations. */
static const struct screen_length death_length = {.rounds = 4096, .seconds = 1},
                                  leak_length = {
                                      .rounds = 16, .leak_rounds = 512, .seconds = TRIAL_SECONDS};

struct inquiry {
    struct hunter *hunter;
    struct finding *best; /* what the smallest so far has shown */
    bool stops_at_known, is_known;
    struct screen_length length;
    double deadline;
};

static bool leaks_on_device(const struct finding *finding)
{
    return finding->kind == FINDING_LEAK && finding->metric->id == METRIC_DEVICE_MEMORY;
}

static struct finding screen_again(struct hunter *hunter, const struct candidate *candidate,
                                   struct screen_length length)
{
    struct finding found = hunter_screen(hunter, candidate, length);
    if (hunter_must_stop_at(hunter, &found))
        keep_as_seen(hunter, candidate, &found);
    return found;
}

static bool run_trial(void *context, const struct candidate *candidate, const struct sighting *best,
                      double share, struct sighting *sighting)
{
    (void)best, (void)share;
    struct inquiry *inquiry = context;
    struct hunter *hunter = inquiry->hunter;
    struct error ignored;
    if (!backend_supports(hunter->request->backend, json_array_get(hunter->screen.devices, 0),
                          &candidate->plan, &ignored))
        return true;
    struct finding found = screen_again(hunter, candidate, inquiry->length);
    bool is_again = found.kind && findings_match(inquiry->best, &found, SAME_PHASE);
    bool goes_on = !hunter->is_over && !signals_interrupt() && clock_seconds() < inquiry->deadline;
    inquiry->is_known =
        is_again && inquiry->stops_at_known && hunter_can_explain(hunter, candidate, &found);
    /* The shrinker keeps each that shows it, however much of a leak is left. */
    sighting->strength = is_again;
    finding_free(is_again && goes_on ? inquiry->best : &found);
    if (is_again && goes_on)
        *inquiry->best = found;
    return goes_on && !inquiry->is_known;
}

static struct candidate *copy_of(const struct candidate *candidate)
{
    return draft_finish(candidate_draft(candidate), candidate);
}

/* NULL if it turns out to be a fault that has been found, or the hunt ends. `found` becomes what
 * the result showed. */
static struct candidate *shrunk_copy(struct hunter *hunter, const struct candidate *candidate,
                                     struct finding *found, double latest, bool stops_at_known)
{
    enum { LEAST_ROUNDS = 16, RACE_MARGIN = 16, LEAK_ROUNDS = 128 };
    bool leaks = found->kind == FINDING_LEAK;
    double rounds = leaks ? 0 : latest / (double)candidate->depth;
    struct inquiry inquiry = {
        hunter,
        found,
        stops_at_known,
        false,
        {rounds > 2 ? RACE_MARGIN * (rounds + LEAST_ROUNDS) : LEAST_ROUNDS, leaks ? LEAK_ROUNDS : 0,
         TRIAL_SECONDS, found->kind == FINDING_HANG, leaks_on_device(found)},
        clock_seconds() +
            fmin(SHRINK_SECONDS, fmax(hunter_seconds_left(hunter), 0) + OVERTIME_SECONDS)};
    struct shrunk shrunk = {.best = copy_of(candidate), .sighting.strength = 1};
    shrink(&shrunk,
           &(struct shrink_oracle){.run = run_trial,
                                   .context = &inquiry,
                                   .is_wrong_result = found->kind == FINDING_WRONG_RESULT});
    hunter->figures.duplicates += inquiry.is_known;
    struct candidate *least =
        !inquiry.is_known && !hunter->is_over ? edit_rename(shrunk.best) : NULL;
    candidate_free(shrunk.best);
    if (!least || found->kind != FINDING_HANG)
        return least;
    /* The trials were quick to call it a hang. */
    struct finding again = screen_again(hunter, least, death_length);
    bool hangs = again.kind == FINDING_HANG;
    found->stalled_seconds = fmax(found->stalled_seconds, again.stalled_seconds);
    finding_free(&again);
    if (hangs)
        return least;
    candidate_free(least);
    return copy_of(candidate);
}

/* Writes FOLDER/NAME.soak within the hunt's, and loads it so that its lines are those of the file.
 */
static bool save_workload(struct hunter *hunter, const struct candidate *candidate,
                          const char *folder, const char *name, struct workload *saved,
                          struct error *error)
{
    struct candidate headed = *candidate;
    headed.workload.about = xasprintf("Found by soak hunt --seed %.0f", hunter->figures.seed);
    headed.workload.tags = (char *)GENERATED_TAG;
    headed.workload.depth = candidate->depth > 1 ? candidate->depth : 0;
    headed.workload.threads = candidate->threads > 1 ? candidate->threads : 0;
    char *text = candidate_text(&headed), *home = xasprintf("%s/%s", hunter->suite->folder, folder);
    char *path = xasprintf("%s/%s" WORKLOAD_EXTENSION, home, name);
    bool is_saved = folder_create(home, error) && file_replace(path, text, strlen(text), error) &&
                    workload_load(saved, path, error);
    free(headed.workload.about);
    free(text);
    free(home);
    free(path);
    return is_saved;
}

static void remove_from_folder(const struct hunter *hunter, const char *name)
{
    char *run = xasprintf("%s/%s", hunter->suite->folder, name);
    char *file =
        xasprintf("%s/" SUITE_FAULTS "/%s" WORKLOAD_EXTENSION, hunter->suite->folder, name);
    folder_remove(run);
    remove(file);
    free(run);
    free(file);
}

static char *unused_name(const struct hunter *hunter, const struct candidate *candidate,
                         const struct finding *seen, const char *wanted)
{
    char *stem = wanted ? xstrdup(wanted) : fault_name(candidate, finding_kind_name(seen)),
         *name = xstrdup(stem);
    for (int number = 2; json_object_get(hunter->suite->digests, name); number++) {
        free(name);
        name = xasprintf("%s-%d", stem, number);
    }
    free(stem);
    return name;
}

static json_t *run_afresh(const struct run_request *request, const struct finding *recorded,
                          struct error *error)
{
    folder_remove(request->folder);
    if (!folder_create(request->folder, error))
        return NULL;
    return recorded ? run_recorded(request, recorded, error) : run_soak(request, error);
}

/* An ordinary run with every monitor has the last word on a leak. A death that two workers have met
 * stands even if this one does not. */
static json_t *judge_in_run(struct hunter *hunter, struct run_request *request,
                            const struct finding *seen, bool may_run, struct error *error)
{
    bool leaks = seen->kind == FINDING_LEAK;
    double iterations = leaks ? fmin(RUN_ITERATIONS, fmax(RUN_LEAKED_BYTES / seen->per_iteration,
                                                          FEWEST_RUN_ITERATIONS))
                              : RUN_ITERATIONS + 20 * fmax(seen->iteration, 0);
    double hang_timeout = hunter->request->hang_timeout;
    request->options = (struct run_options){
        .iterations =
            (uint64_t)(seen->unit == UNIT_COUNT && leaks ? FEWEST_RUN_ITERATIONS : iterations),
        .duration = leaks ? LEAK_RUN_SECONDS : RUN_SECONDS,
        .no_diagnosis = true,
        .hang_timeout = hang_timeout > 0 || seen->kind != FINDING_HANG
                            ? hang_timeout
                            : fmax(RUN_HANG_SECONDS, seen->stalled_seconds)};
    json_t *report = may_run ? run_afresh(request, NULL, error) : NULL;
    if (leaks || (may_run && (!report || json_array_size(json_object_get(report, "findings")))))
        return report;
    json_decref(report);
    return run_afresh(request, seen, error);
}

static bool is_duplicate(const struct hunter *hunter, const struct specimen *specimen)
{
    FOR_EACH (fault, hunter->faults)
        if (faults_are_one(fault, specimen))
            return true;
    return false;
}

static void add_member(struct hunter *hunter, const char *name, const struct workload *workload,
                       json_t *report)
{
    struct error error;
    json_t *member = json_pack("{so s[i] si so so}", "name", json_text(name), "devices", 0, "runs",
                               1, "workload", workload_to_json(workload), "found_after",
                               json_quantity(clock_seconds() - hunter->request->began));
    json_array_append_new(suite_members(hunter->suite), member);
    suite_add_run(hunter->suite, name, report);
    char *folder = xasprintf("%s/%s", hunter->suite->folder, name);
    if (!report_write_files(report, folder, &error))
        hunter_end(hunter, END_ERROR, error.cause);
    free(folder);
    hunter_save(hunter);
    hunter->request->observe(hunter->request->context, &hunter->figures, name);
}

/* Takes the candidate. */
static enum fault_outcome keep(struct hunter *hunter, struct candidate *candidate,
                               const struct finding *seen, const char *wanted_name, bool may_run)
{
    struct error error;
    struct workload workload = {0};
    char *name = unused_name(hunter, candidate, seen, wanted_name),
         *folder = xasprintf("%s/%s", hunter->suite->folder, name);
    struct run_request request = {.backend = hunter->request->backend,
                                  .devices = hunter->screen.devices,
                                  .workload = &workload,
                                  .folder = folder};
    hunter_add_trigger(hunter, candidate, seen);
    screen_end_worker(&hunter->screen);
    json_t *report = save_workload(hunter, candidate, SUITE_FAULTS, name, &workload, &error)
                         ? judge_in_run(hunter, &request, seen, may_run, &error)
                         : NULL;
    struct report run = report_open(report);
    struct specimen specimen = {candidate, run.findings.count ? finding_copy(run.findings.items)
                                                              : finding_new()};
    bool is_new = run.findings.count && (wanted_name || !is_duplicate(hunter, &specimen));
    if (!report)
        hunter_end(hunter, END_ERROR, error.cause);
    else if (hunter_must_stop_at(hunter, &specimen.finding))
        hunter_end(
            hunter, END_DEATH,
            "The hunt stopped at the first hang or Xid of the GPU. --keep-going would go on.");
    enum fault_outcome outcome = run.findings.count && !is_new ? FAULT_DUPLICATE : FAULT_HANDLED;
    hunter->figures.duplicates += outcome == FAULT_DUPLICATE;
    if (is_new) {
        LIST_ADD(hunter->faults, specimen);
        add_member(hunter, name, &workload, report);
    } else {
        finding_free(&specimen.finding);
        remove_from_folder(hunter, name);
        if (report && !run.findings.count && run.verdict != VERDICT_PASS)
            keep_as_doubt(hunter, candidate, seen);
    }
    report_close(&run);
    json_decref(report);
    workload_free(&workload);
    free(name);
    free(folder);
    return outcome;
}

void keep_as_seen(struct hunter *hunter, const struct candidate *candidate,
                  const struct finding *seen)
{
    keep(hunter, copy_of(candidate), seen, NULL, false);
}

void keep_as_doubt(struct hunter *hunter, const struct candidate *candidate,
                   const struct finding *seen)
{
    struct error error;
    struct workload saved;
    if (hunter->figures.unconfirmed.count == MOST_DOUBTS)
        return;
    char *name =
        xasprintf("%s-%zu", finding_kind_name(seen), hunter->figures.unconfirmed.count + 1);
    if (save_workload(hunter, candidate, SUITE_UNCONFIRMED, name, &saved, &error))
        workload_free(&saved);
    else
        hunter_end(hunter, END_ERROR, error.cause);
    texts_addf(&hunter->figures.unconfirmed, SUITE_UNCONFIRMED "/%s" WORKLOAD_EXTENSION, name);
    free(name);
    hunter_save(hunter);
}

/* A death must come again in a new worker. Growth must go on in the same one, where a cache would
 * be full by now; its last run is in a new one too. */
static struct finding confirm(struct hunter *hunter, const struct candidate *candidate,
                              const struct finding *seen)
{
    if (seen->kind == FINDING_LEAK)
        return screen_again(hunter, candidate, leak_length);
    struct finding again = finding_new();
    for (int tries = 0; tries < CONFIRMING_TRIES && !again.kind && !hunter->is_over; tries++) {
        finding_free(&again);
        screen_end_worker(&hunter->screen);
        again = screen_again(hunter, candidate, death_length);
    }
    return again;
}

/* Several threads that die at once may each die in another way. */
static enum fault_outcome investigate_in_one_thread(struct hunter *hunter,
                                                    const struct candidate *candidate,
                                                    const struct finding *seen, const char *name)
{
    struct candidate *draft = candidate_draft(candidate);
    draft->threads = 1;
    struct candidate *single = draft_finish(draft, candidate);
    if (!single)
        return FAULT_GONE;
    struct finding found = screen_again(hunter, single, leak_length);
    enum fault_outcome outcome = FAULT_GONE;
    if (found.kind == seen->kind)
        outcome = !name && hunter_can_explain(hunter, single, &found)
                      ? FAULT_HANDLED
                      : investigate(hunter, single, &found, name);
    finding_free(&found);
    candidate_free(single);
    return outcome;
}

static enum fault_outcome shrink_and_keep(struct hunter *hunter, const struct candidate *candidate,
                                          struct finding *found, double latest, const char *name)
{
    struct candidate *least = shrunk_copy(hunter, candidate, found, latest, !name);
    if (!least)
        return hunter->is_over ? FAULT_HANDLED : FAULT_DUPLICATE;
    /* A run would wait long for a first iteration, which may be compiling. */
    bool is_slow_to_run = found->kind == FINDING_HANG && found->iteration <= 1;
    return keep(hunter, least, found, name,
                found->kind == FINDING_LEAK || (!signals_interrupt() && !is_slow_to_run));
}

enum fault_outcome investigate(struct hunter *hunter, const struct candidate *candidate,
                               const struct finding *seen, const char *name)
{
    enum fault_outcome outcome = candidate->threads > 1
                                     ? investigate_in_one_thread(hunter, candidate, seen, name)
                                     : FAULT_GONE;
    if (outcome != FAULT_GONE)
        return outcome;
    struct finding again = confirm(hunter, candidate, seen);
    bool came_back = again.kind != FINDING_OTHER;
    if (signals_interrupt() && !came_back && seen->kind != FINDING_LEAK)
        keep_as_doubt(hunter, candidate, seen);
    if (came_back && !hunter->is_over)
        outcome = shrink_and_keep(hunter, candidate, &again, fmax(again.iteration, seen->iteration),
                                  name);
    else if (came_back || signals_interrupt())
        outcome = FAULT_HANDLED;
    finding_free(&again);
    return outcome;
}
