#include "run/supervisor.h"

#include "analysis/analysis.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/units.h"
#include "run/environment.h"
#include "run/signals.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#define TICK_SECONDS 0.1
/* Of a longer gap between ticks, the rest is our own stall and says nothing of the worker. */
#define LONGEST_TICK_SECONDS 0.25
/* How long an interrupted worker has to drain its queues and tear down. */
#define INTERRUPT_GRACE_SECONDS 3.0
#define SYNC_PERIOD_SECONDS 30.0

enum { MAX_WAKE_FDS = 16 };

#define FOR_EACH_SEATED(supervisor, seat)                                                          \
    for (struct seat *seat = (supervisor)->seats; /* NOLINT(bugprone-macro-parentheses) */         \
         (seat) < (supervisor)->seats + (supervisor)->seat_count; (seat)++)                        \
        if ((seat)->state != SEAT_EMPTY)

double supervisor_seconds(const struct supervisor *supervisor, double clock)
{
    return supervisor->loop_began ? fmax(0, clock - supervisor->loop_began - supervisor->paused) : 0;
}

static bool ends_as(const struct supervisor *supervisor, const char *reason)
{
    return supervisor->end_reason && strcmp(supervisor->end_reason, reason) == 0;
}

void supervisor_stop(struct supervisor *supervisor, const char *reason, const char *detail)
{
    /* The first reason stands, unless it is that all was well. */
    if (!supervisor->end_reason || ends_as(supervisor, "done")) {
        supervisor->end_reason = reason;
        snprintf(supervisor->end_detail, sizeof supervisor->end_detail, "%s", detail);
    }
    FOR_EACH_SEATED (supervisor, seat)
        atomic_fetch_or(&seat->flight->request, REQUEST_STOP);
}

static void stop_for_monitor(void *supervisor, const char *reason, const char *detail)
{
    supervisor_stop(supervisor, reason, detail);
}

static char *error_sentence(const struct error *error)
{
    return xasprintf("%s%s%s", error->cause, error->remedy[0] ? "\n" : "", error->remedy);
}

void supervisor_fail(struct supervisor *supervisor, const struct error *error)
{
    if (supervisor->error->status == STATUS_PASS)
        *supervisor->error = *error;
    char *detail = error_sentence(error);
    supervisor_stop(supervisor, "error", detail);
    free(detail);
}

static size_t count_seats(const struct supervisor *supervisor, enum seat_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < supervisor->seat_count; i++)
        count += supervisor->seats[i].state == state;
    return count;
}

static bool is_looping(const struct supervisor *supervisor)
{
    FOR_EACH_SEATED (supervisor, seat) {
        if (FLIGHT_LOAD(seat->flight->phase) == PHASE_LOOP)
            return true;
    }
    return false;
}

static void signal_workers(struct supervisor *supervisor, int number)
{
    FOR_EACH_SEATED (supervisor, seat)
        kill(-seat->child.pid, number);
}

static void obey_signals(struct supervisor *supervisor)
{
    if (signals_interrupt()) {
        char detail[64];
        snprintf(detail, sizeof detail, "The run was interrupted by %s.",
                 format_signal(signals_interrupt()).text);
        supervisor_stop(supervisor, "interrupted", detail);
    }
    if (signals_pause_wanted()) {
        double began = clock_seconds();
        signal_workers(supervisor, SIGSTOP);
        signals_pause();
        supervisor->paused += supervisor->loop_began ? clock_seconds() - began : 0;
        signal_workers(supervisor, SIGCONT);
    }
}

/* A run that ends well waits for its teardown, in which a hang is still a finding. */
static void enforce_stop(struct supervisor *supervisor, double elapsed)
{
    if (!supervisor->end_reason || ends_as(supervisor, "done"))
        return;
    supervisor->stopping_for += elapsed;
    FOR_EACH_SEATED (supervisor, seat) {
        if (supervisor->stopping_for >= INTERRUPT_GRACE_SECONDS || signals_interrupt_count() > 2 ||
            seat->state == SEAT_STARTING)
            seat_vacate(supervisor, seat);
    }
}

static void show_observer(struct supervisor *supervisor)
{
    const struct run_request *request = supervisor->request;
    struct run_view view = {
        .record = journal_record(supervisor->journal),
        .looping = supervisor->loop_began > 0,
        .completed = sampling_completed(supervisor),
        .seconds = supervisor_seconds(supervisor, clock_seconds()),
    };
    if (request->observe)
        request->observe(request->context, &view);
    if (view.stop_reason)
        supervisor_stop(supervisor, view.stop_reason, view.stop_detail);
}

static void poll_monitors(struct supervisor *supervisor)
{
    struct moment now = sampling_run_moment(supervisor);
    monitors_poll(supervisor->monitors, now);
    supervisor->last_polled_iteration = (uint64_t)now.iteration;
}

static void keep_journal(struct supervisor *supervisor, double seconds)
{
    if (supervisor->loop_began && seconds >= supervisor->progress_due) {
        bool syncs = seconds >= supervisor->sync_due;
        sampling_write_progress(supervisor, syncs && seconds < 3600);
        supervisor->progress_due = seconds + fmin(fmax(seconds / 100, 0.5), SYNC_PERIOD_SECONDS);
        if (syncs && supervisor->sync_due > 0)
            journal_sync(supervisor->journal);
        supervisor->sync_due = syncs ? seconds + SYNC_PERIOD_SECONDS : supervisor->sync_due;
    }
    struct error error;
    if (!journal_healthy(supervisor->journal, &error))
        supervisor_fail(supervisor, &error);
}

static void tick(struct supervisor *supervisor, double elapsed)
{
    double seconds = supervisor_seconds(supervisor, clock_seconds());
    if (is_looping(supervisor))
        poll_monitors(supervisor);
    FOR_EACH_SEATED (supervisor, seat)
        deaths_check(supervisor, seat, elapsed);
    deaths_settle_driver_exit(supervisor, elapsed);
    keep_journal(supervisor, seconds);
    show_observer(supervisor);
    enforce_stop(supervisor, elapsed);
}

/* Sleeps until a worker or monitor has something to say, or for `seconds`. */
static void await_news(struct supervisor *supervisor, double seconds)
{
    struct pollfd *fds = xcalloc(MAX_WAKE_FDS + 2 * supervisor->seat_count, sizeof *fds);
    int wake_fds[MAX_WAKE_FDS];
    size_t monitor_count =
        is_looping(supervisor) ? monitors_wake_fds(supervisor->monitors, wake_fds, MAX_WAKE_FDS) : 0;
    size_t count = 0;
    for (; count < monitor_count; count++)
        fds[count] = (struct pollfd){wake_fds[count], POLLIN, 0};
    FOR_EACH_SEATED (supervisor, seat) {
        fds[count++] = (struct pollfd){seat->messages.fd, POLLIN, 0};
        fds[count++] = (struct pollfd){seat->output.fd, POLLIN, 0};
        if (seat->messages.fd < 0) /* it is on its way out */
            seconds = fmin(seconds, 0.002);
    }
    poll(fds, count, (int)ceil(fmax(seconds, 0) * 1e3));
    bool monitor_woke = false;
    for (size_t i = 0; i < monitor_count; i++)
        monitor_woke |= fds[i].revents != 0;
    free(fds);
    if (monitor_woke && is_looping(supervisor))
        poll_monitors(supervisor);
}

static void attend_workers(struct supervisor *supervisor)
{
    double duration = supervisor->options.duration;
    if (duration > 0 && supervisor_seconds(supervisor, clock_seconds()) >= duration)
        supervisor_stop(supervisor, "done", "The time was up.");
    FOR_EACH_SEATED (supervisor, seat) {
        seat_listen(supervisor, seat);
        if (seat->failure || seat->messages.fd < 0)
            deaths_check(supervisor, seat, 0);
    }
    /* Workers begin together, so that each has the others' company throughout. */
    bool all_ready = count_seats(supervisor, SEAT_STARTING) == 0;
    FOR_EACH_SEATED (supervisor, seat) {
        if (seat->state == SEAT_READY && all_ready) {
            show_observer(supervisor);
            seat_let_run(supervisor, seat);
        } else if (seat->state == SEAT_RUNNING) {
            sampling_request_if_due(supervisor, seat);
        }
    }
    journal_flush(supervisor->journal);
}

static void supervise(struct supervisor *supervisor)
{
    signals_defer_pause(true);
    double last_tick = clock_seconds();
    while (count_seats(supervisor, SEAT_EMPTY) < supervisor->seat_count) {
        /* Early on, a slow loop needs checkpoints more often than every tick. */
        double seconds = supervisor_seconds(supervisor, clock_seconds());
        double nap = supervisor->loop_began ? fmax(0.02, seconds / 32) : TICK_SECONDS;
        await_news(supervisor, fmin(nap, last_tick + TICK_SECONDS - clock_seconds()));
        obey_signals(supervisor);
        attend_workers(supervisor);
        double gap = clock_seconds() - last_tick;
        if (gap >= TICK_SECONDS) {
            last_tick += gap;
            tick(supervisor, fmin(gap, LONGEST_TICK_SECONDS));
        }
    }
    obey_signals(supervisor);
    deaths_settle_driver_exit(supervisor, 0);
    signals_defer_pause(false);
}

static void note_workload_and_devices(struct supervisor *supervisor)
{
    const struct plan *plan = &supervisor->plan;
    for (const struct symbol *each = plan->symbols; each < plan->symbols + plan->symbol_count; each++)
        if (each->leaked)
            journal_note(supervisor->journal,
                         "The workload leaks on purpose: it never releases the %s '%s' of line %d.",
                         object_type_name(each->type), each->name,
                         plan->steps[each->creator].statement->line);
    journal_fact(supervisor->journal, "workload", json_pack("{sb}", "leaks", plan->leaks));
    const json_t *devices = supervisor->request->devices;
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (json_text_is(json_array_get(devices, i), "type", "cpu"))
            journal_note(supervisor->journal,
                         "On a CPU device, device memory is the heap of the driver's process.");
    if (strcmp(supervisor->request->backend->name, "null") == 0)
        journal_note(supervisor->journal, "The null backend has no driver: it measures soak itself.");
    monitor_announce(&supervisor->host, "heap", NULL);
}

static struct journal *begin_journal(const struct run_request *request, struct error *error)
{
    struct journal *journal = journal_create(request->folder, error);
    if (!journal)
        return NULL;
    if (request->backend)
        journal_fact(journal, "backend", json_text(request->backend->name));
    if (request->devices) {
        journal_fact(journal, "device", json_deep_copy(json_array_get(request->devices, 0)));
        journal_fact(journal, "devices", json_deep_copy(request->devices));
    }
    json_t *iterations = json_pack("{sn si si si}", "requested", "completed", 0, "per_second", 0,
                                   "seconds", 0);
    if (request->options.iterations)
        json_set_count(iterations, "requested", request->options.iterations);
    journal_fact(journal, "iterations", iterations);
    journal_fact(journal, "workload", workload_to_json(request->workload));
    journal_fact(journal, "options", run_options_to_json(&request->options));
    journal_fact(journal, "environment", environment_describe(request->backend));
    return journal;
}

/* The report comes from the file, as `soak report` makes it, unless the disk has failed us. */
static json_t *end_journal(struct journal *journal, const char *folder, struct error *error)
{
    struct error trouble;
    struct record stored;
    json_t *report;
    if (journal_healthy(journal, &trouble) && record_load(&stored, folder, &trouble)) {
        journal_close(journal);
        report = analysis_report(&stored);
        record_free(&stored);
        return report;
    }
    trouble.status = STATUS_ERROR;
    *error = error->status == STATUS_PASS ? trouble : *error;
    char *detail = error_sentence(error);
    journal_end(journal, "error", detail);
    free(detail);
    report = analysis_report(journal_record(journal));
    journal_close(journal);
    return report;
}

json_t *run_refused(const struct run_request *request, const struct error *cause)
{
    struct error error = *cause;
    struct journal *journal = begin_journal(request, &error);
    if (!journal)
        return NULL;
    char *detail = error_sentence(cause);
    journal_end(journal, cause->status == STATUS_INCONCLUSIVE ? "interrupted" : "error", detail);
    free(detail);
    return end_journal(journal, request->folder, &error);
}

static void start_workers(struct supervisor *supervisor)
{
    supervisor->seat_count = json_array_size(supervisor->request->devices) * supervisor->options.procs;
    supervisor->seats = xcalloc(supervisor->seat_count, sizeof *supervisor->seats);
    for (size_t i = 0; i < supervisor->seat_count; i++)
        supervisor->seats[i] = (struct seat){.state = SEAT_EMPTY,
                                             .worker.device = i / supervisor->options.procs,
                                             .messages.fd = -1,
                                             .output.fd = -1};
    struct error error;
    for (size_t i = 0; i < supervisor->seat_count && !supervisor->end_reason; i++)
        if (!journal_healthy(supervisor->journal, &error) ||
            !seat_start(supervisor, &supervisor->seats[i], &error))
            supervisor_fail(supervisor, &error);
}

static void finish(struct supervisor *supervisor)
{
    monitors_close(supervisor->monitors);
    sampling_write_progress(supervisor, true);
    journal_fact(supervisor->journal, "driver_output", supervisor->driver_output);
    if (json_array_size(journal_record(supervisor->journal)->findings))
        supervisor_stop(supervisor, "death", "A worker or its device failed.");
    supervisor_stop(supervisor, "done", "All that was asked for ran.");
    journal_end(supervisor->journal, supervisor->end_reason, supervisor->end_detail);
    for (size_t i = 0; i < supervisor->seat_count; i++)
        seat_free(&supervisor->seats[i]);
    free(supervisor->seats);
    json_decref(supervisor->workers);
    words_free(&supervisor->options.monitors.driver_processes);
    plan_free(&supervisor->plan);
}

json_t *run_soak(const struct run_request *request, struct error *error)
{
    struct supervisor supervisor = {.request = request, .error = error};
    if (!run_check(request, error) || !plan_build(&supervisor.plan, request->workload, error))
        return NULL;
    if (!(supervisor.journal = begin_journal(request, error))) {
        plan_free(&supervisor.plan);
        return NULL;
    }
    signals_catch_interrupts();
    error_format(error, STATUS_PASS, "no error");
    run_options_from_json(&supervisor.options,
                          json_object_get(journal_record(supervisor.journal)->facts, "options"));
    supervisor.lane_count = supervisor.options.threads * supervisor.plan.loop_count;
    supervisor.workers = json_array();
    supervisor.driver_output = json_array();
    supervisor.host = (struct monitor_host){.journal = supervisor.journal,
                                            .settings = &supervisor.options.monitors,
                                            .devices = request->devices,
                                            .run = &supervisor,
                                            .driver_exited = deaths_note_driver_exit,
                                            .stop = stop_for_monitor};
    note_workload_and_devices(&supervisor);
    supervisor.monitors = monitors_open(&supervisor.host);
    start_workers(&supervisor);
    supervise(&supervisor);
    finish(&supervisor);
    return end_journal(supervisor.journal, request->folder, error);
}
