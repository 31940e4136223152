#include "jobs/hunt/hunter.h"

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/base/units.h"
#include "engine/signals.h"
#include "workload/generator/generator.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#define SAVE_PERIOD_SECONDS 5.0
/* Most faults show at once. Every so many workloads one runs long, for races and rare leaks. */
static const struct screen_length usual_length = {.rounds = 6, .leak_rounds = 128, .seconds = 0.25},
                                  long_length = {.rounds = 256, .leak_rounds = 512, .seconds = 0.1};
enum { LONG_ONE_IN = 16 };

struct target {
    const struct backend *backend;
    const json_t *device;
};

static bool supports(const void *context, const struct plan *plan, const struct step *step)
{
    const struct target *target = context;
    struct error ignored;
    return backend_supports_step(target->backend, target->device, plan, step, &ignored);
}

static struct generator generator_for(const struct hunt_request *request,
                                      const struct target *target)
{
    return (struct generator){.seed = request->seed,
                              .language = language_of(request->backend->name),
                              .supports = supports,
                              .context = target,
                              .has_slow_contexts = !json_text_is(target->device, "type", "cpu")};
}

#define NOTHING_TO_GENERATE "the device supports too few operations to make a workload of"

bool hunt_write_workloads(const struct hunt_request *request, const json_t *device,
                          const char *folder, struct error *error)
{
    struct target target = {request->backend, device};
    struct generator generator = generator_for(request, &target);
    bool written = true;
    while (written && generator.count < request->workloads && !signals_interrupt()) {
        struct workload generated = {0};
        written = generator_next(&generator, &generated) ||
                  error_set(error, STATUS_ERROR, NOTHING_TO_GENERATE);
        char *text = workload_text(&generated, false),
             *path = xasprintf("%s/%06llu" WORKLOAD_EXTENSION, folder,
                               (unsigned long long)generator.count);
        written = written && file_replace(path, text, strlen(text), error);
        free(text);
        free(path);
        workload_free(&generated);
    }
    generator_free(&generator);
    return written;
}

double hunter_seconds_left(const struct hunter *hunter)
{
    return hunter->request->began + hunter->request->duration - clock_seconds();
}

void hunter_end(struct hunter *hunter, enum end_reason reason, const char *detail)
{
    if (!hunter->is_over)
        suite_set_end(hunter->suite, reason, detail);
    hunter->is_over = true;
}

void hunter_save(struct hunter *hunter)
{
    struct error error;
    json_set_number(hunter->suite->state, "seconds", clock_seconds() - hunter->request->began);
    json_object_set_new(hunter->suite->state, "hunt", hunt_figures_to_json(&hunter->figures));
    if (!suite_save(hunter->suite, &error))
        hunter_end(hunter, END_ERROR, error.cause);
}

static bool terminates(const struct candidate *candidate)
{
    struct simulation simulation = simulate(&candidate->plan, candidate_shape(candidate), true);
    free(simulation.steps);
    return simulation.terminates;
}

struct finding hunter_screen(struct hunter *hunter, const struct candidate *candidate,
                             struct screen_length length)
{
    struct finding finding = screen_run(&hunter->screen, candidate, length);
    if (finding.owner == OWNER_PROGRAM ||
        (finding.kind == FINDING_API_ERROR && !is_known(finding.xid) && terminates(candidate)))
        finding.kind = FINDING_OTHER;
    const struct error *error = &hunter->screen.error;
    if (error->status) {
        char *detail = xasprintf("%s%s%s", error->cause, *error->remedy ? "\n" : "", error->remedy);
        hunter_end(hunter, END_ERROR, detail);
        free(detail);
    }
    hunter->request->observe(hunter->request->context, &hunter->figures, NULL);
    return finding;
}

bool hunter_must_stop_at(const struct hunter *hunter, const struct finding *finding)
{
    return screen_is_on_gpu(&hunter->screen) && !hunter->request->keeps_going &&
           (finding->kind == FINDING_HANG || finding->kind == FINDING_DEVICE_FAULT ||
            is_known(finding->xid));
}

/* The fault may also be a late effect of the workload before. */
static void follow_up(struct hunter *hunter, const struct candidate *candidate,
                      const struct candidate *previous, const struct finding *seen)
{
    if (hunter_must_stop_at(hunter, seen)) {
        keep_as_seen(hunter, candidate, seen);
        return;
    }
    if (hunter_can_explain(hunter, candidate, seen) || hunter_passes_over(hunter, candidate, seen))
        return;
    enum fault_outcome outcome = investigate(hunter, candidate, seen, NULL);
    if (outcome == FAULT_DUPLICATE)
        hunter_count_duplicate(hunter, candidate, seen);
    /* Growth that stops is no fault. */
    if (outcome != FAULT_GONE || seen->kind == FINDING_LEAK)
        return;
    if (!previous || seen->iteration > 1 || investigate(hunter, previous, seen, NULL) == FAULT_GONE)
        keep_as_doubt(hunter, candidate, seen);
}

static void try_workload(struct hunter *hunter, const struct candidate *candidate,
                         const struct candidate *previous, bool is_long)
{
    double began = clock_seconds();
    struct finding seen = hunter_screen(hunter, candidate, is_long ? long_length : usual_length);
    hunter->figures.workloads += is_known(seen.iteration) || seen.kind;
    hunter->figures.iterations += fmax(seen.iteration, 0);
    hunter->figures.screening_seconds += clock_seconds() - began;
    hunter_count_outcome(hunter, &seen);
    if (seen.kind)
        follow_up(hunter, candidate, previous, &seen);
    finding_free(&seen);
}

/* A known finding's workload is in the catalogue, or was saved beside the file that lists it. */
static struct candidate *load_known(const struct hunter *hunter, const char *name)
{
    char *copy = xstrdup(hunter->request->known_path);
    const char *folder = dirname(copy);
    char *places[] = {xasprintf("%s/" SUITE_FAULTS "/%s" WORKLOAD_EXTENSION, folder, name),
                      xasprintf("%s/%s" WORKLOAD_EXTENSION, folder, name), xstrdup(name)};
    struct workload workload;
    struct error ignored;
    bool is_loaded = false;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        is_loaded =
            is_loaded || (!strchr(name, '/') && workload_load(&workload, places[i], &ignored));
        free(places[i]);
    }
    free(copy);
    struct candidate *candidate =
        is_loaded ? candidate_simulated(workload, language_of(hunter->request->backend->name))
                  : NULL;
    if (candidate && candidate->threads <= SCREENING_MOST_THREADS &&
        backend_supports(hunter->request->backend, json_array_get(hunter->screen.devices, 0),
                         &candidate->plan, &ignored))
        return candidate;
    candidate_free(candidate);
    return NULL;
}

/* So that each known fault is met under its own name, and steered around from the start. */
static void try_known_workloads(struct hunter *hunter)
{
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(hunter->suite->state, "known"), index, entry) {
        const char *name = json_get_text(entry, "workload");
        bool may_stop_gpu =
            screen_is_on_gpu(&hunter->screen) && !hunter->request->keeps_going &&
            (json_text_is(entry, "kind", "hang") || json_text_is(entry, "kind", "device_fault"));
        struct candidate *candidate =
            hunter->is_over || json_object_get(hunter->suite->digests, name)
                ? NULL
                : load_known(hunter, name);
        if (candidate && may_stop_gpu) {
            hunter_add_trigger(hunter, candidate, NULL);
        } else if (candidate) {
            struct finding seen = hunter_screen(hunter, candidate, long_length);
            if (hunter_must_stop_at(hunter, &seen))
                keep_as_seen(hunter, candidate, &seen);
            else if (seen.kind)
                investigate(hunter, candidate, &seen, name);
            finding_free(&seen);
            candidate_free(candidate);
        }
    }
}

static void search(struct hunter *hunter)
{
    const struct hunt_request *request = hunter->request;
    struct target target = {request->backend, json_array_get(hunter->screen.devices, 0)};
    struct generator generator = generator_for(request, &target);
    struct candidate *previous = NULL;
    double save_due = 0;
    while (!hunter->is_over && !signals_interrupt() &&
           (!generator.count || hunter_seconds_left(hunter) > 0) &&
           (!request->workloads || generator.count < request->workloads)) {
        struct workload workload;
        uint64_t covered = generator.combinations;
        struct candidate *candidate = generator_next(&generator, &workload)
                                          ? candidate_simulated(workload, generator.language)
                                          : NULL;
        if (!candidate) {
            hunter_end(hunter, END_ERROR, NOTHING_TO_GENERATE);
            break;
        }
        if (hunter_avoids(hunter, candidate)) {
            hunter->figures.avoided++;
            candidate_free(candidate);
            continue;
        }
        hunter->figures.combinations += (double)(generator.combinations - covered);
        try_workload(hunter, candidate, previous, generator.count % LONG_ONE_IN == 0);
        candidate_free(previous);
        previous = candidate;
        if (clock_seconds() > save_due) {
            hunter_save(hunter);
            save_due = clock_seconds() + SAVE_PERIOD_SECONDS;
        }
    }
    struct finding late = screen_last_fault(&hunter->screen);
    if (late.kind && previous && !hunter->is_over)
        keep_as_seen(hunter, previous, &late);
    finding_free(&late);
    candidate_free(previous);
    generator_free(&generator);
}

void hunt_run(struct suite *suite, const struct hunt_request *request)
{
    struct hunter hunter = {
        .suite = suite,
        .request = request,
        .figures = {.seed = (double)request->seed},
        .screen = {.backend = request->backend,
                   .devices = json_object_get(suite->state, "devices"),
                   .hang_timeout = request->hang_timeout},
    };
    screen_open(&hunter.screen);
    hunter_save(&hunter);
    try_known_workloads(&hunter);
    search(&hunter);
    screen_close(&hunter.screen);
    char detail[64];
    snprintf(detail, sizeof detail, "The hunt was interrupted by %s.",
             format_signal(signals_interrupt()).text);
    hunter_end(&hunter, signals_interrupt() ? END_INTERRUPTED : END_DONE,
               signals_interrupt() ? detail : "The hunt ran to its end.");
    hunter_save(&hunter);
    FOR_EACH (trigger, hunter.triggers) {
        candidate_free(trigger->candidate);
        finding_free(&trigger->seen);
    }
    FOR_EACH (fault, hunter.faults)
        finding_free(&fault->finding);
    free(hunter.triggers.items);
    free(hunter.faults.items);
    hunt_figures_free(&hunter.figures);
}
