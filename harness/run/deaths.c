#include "run/supervisor.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/units.h"
#include "monitors/procfs.h"
#include "run/signals.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

/* Starting a driver and compiling kernels, which some do at the first launch, takes its time. */
#define START_UP_FACTOR 10.0
#define LONGEST_START_UP_SECONDS 600.0
/* A client hears of its server's end a moment before the server has gone. */
#define DRIVER_EXIT_LAG_SECONDS 0.25
/* How long a worker has to show what the exit of a driver process does to it. */
#define DRIVER_EXIT_GRACE_SECONDS 2.0

static const char *call_name(const struct supervisor *supervisor, const struct flight_call *call)
{
    const struct backend *backend = supervisor->request->backend;
    return call && call->call < backend->call_count ? backend->call_names[call->call] : "";
}

static json_t *last_calls(const struct supervisor *supervisor, const struct seat *seat,
                          const struct flight_lane *lane)
{
    json_t *calls = json_array();
    uint64_t made = FLIGHT_LOAD(lane->calls_made);
    for (uint64_t n = made > FLIGHT_CALLS ? made - FLIGHT_CALLS : 0; n < made; n++) {
        const struct flight_call *call = &lane->calls[n % FLIGHT_CALLS];
        json_array_append_new(calls, json_pack("{sI ss}", "iteration",
                                               (json_int_t)(seat->iterations_before + call->iteration),
                                               "call", call_name(supervisor, call)));
    }
    return calls;
}

static void add_step(const struct supervisor *supervisor, json_t *finding, size_t index)
{
    if (index >= supervisor->plan.step_count)
        return;
    const struct step *step = &supervisor->plan.steps[index];
    char *text = step_describe(&supervisor->plan, step);
    json_set_text(finding, "operation", text);
    free(text);
    if (step->statement)
        json_set_number(finding, "line", step->statement->line);
}

/* Says where a lane was: phase, iteration, call and the iterations in flight. */
static void locate(const struct supervisor *supervisor, const struct seat *seat, size_t index,
                   json_t *finding)
{
    static const char *const phases[] = {"start", "setup", "loop", "teardown", "teardown"};
    const struct flight_lane *lane = &seat->flight->lanes[index];
    unsigned phase = (unsigned)FLIGHT_LOAD(seat->flight->phase);
    uint64_t iteration = seat->iterations_before + FLIGHT_LOAD(lane->iteration);
    uint64_t first_unverified = seat->iterations_before + FLIGHT_LOAD(lane->verified) + 1;
    json_set_count(finding, "iteration", iteration);
    if (first_unverified < iteration)
        json_object_set_new(finding, "iteration_range",
                            json_pack("[II]", (json_int_t)first_unverified, (json_int_t)iteration));
    json_set_text(finding, "call",
                  phase == PHASE_DONE ? "exit" : call_name(supervisor, flight_last_call(lane)));
    json_set_text(finding, "phase", phases[phase % COUNT_OF(phases)]);
    add_step(supervisor, finding, FLIGHT_LOAD(lane->step));
    json_set_count(finding, "worker", seat->worker.id);
    json_set_count(finding, "device", seat->worker.device);
    if (supervisor->lane_count > 1)
        json_set_count(finding, "thread", index);
    json_object_set_new(finding, "last_calls", last_calls(supervisor, seat, lane));
}

/* At a depth, a wrong result shows after later iterations have been submitted. */
static void locate_wrong_result(const struct supervisor *supervisor, const struct seat *seat,
                                size_t lane, json_t *finding)
{
    uint64_t iteration = seat->iterations_before + json_get_count(finding, "iteration");
    size_t step = json_get_count(finding, "step");
    json_object_del(finding, "step");
    locate(supervisor, seat, lane, finding);
    json_object_del(finding, "iteration_range");
    json_set_count(finding, "iteration", iteration);
    add_step(supervisor, finding, step);
    const struct flight_lane *recorded = &seat->flight->lanes[lane];
    uint64_t made = FLIGHT_LOAD(recorded->calls_made);
    for (uint64_t n = made > FLIGHT_CALLS ? made - FLIGHT_CALLS : 0; n < made; n++)
        if (recorded->calls[n % FLIGHT_CALLS].step == step)
            json_set_text(finding, "call", call_name(supervisor, &recorded->calls[n % FLIGHT_CALLS]));
}

static bool any_looping(const struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->seat_count; i++)
        if (supervisor->seats[i].state != SEAT_EMPTY)
            return true;
    return false;
}

static void record_death(struct supervisor *supervisor, json_t *finding)
{
    journal_finding(supervisor->journal, finding);
    sampling_write_progress(supervisor, true);
    journal_fact(supervisor->journal, "driver_output", json_incref(supervisor->driver_output));
    journal_sync(supervisor->journal);
}

/* The worker's death was the doing of the driver process: one fault, one finding. */
static json_t *blame_driver_exit(struct supervisor *supervisor, json_t *finding)
{
    json_object_set(finding, "worker_outcome", json_object_get(finding, "kind"));
    json_object_update(finding, supervisor->driver_exit.finding);
    json_decref(supervisor->driver_exit.finding);
    supervisor->driver_exit.finding = NULL;
    supervisor_stop(supervisor, "death", "A driver process ended.");
    return finding;
}

static void await_driver_exit(struct supervisor *supervisor)
{
    for (double end = clock_seconds() + DRIVER_EXIT_LAG_SECONDS;; clock_sleep(0.01)) {
        monitors_poll(supervisor->monitors, sampling_run_moment(supervisor));
        if (supervisor->driver_exit.finding || clock_seconds() >= end)
            return;
    }
}

/* What fails before the loop has begun says that the workload cannot run here, not that the driver
 * wears out. */
static void refuse(struct supervisor *supervisor, const json_t *finding, bool bad_input)
{
    char *text;
    size_t size;
    FILE *out = xmemstream(&text, &size);
    if (json_object_get(finding, "line"))
        fprintf(out, "%s:%llu: ", supervisor->plan.workload->origin,
                (unsigned long long)json_get_count(finding, "line"));
    const char *call = json_get_text(finding, "call");
    fprintf(out, "%s failed with %s", *call ? call : "starting the driver",
            json_get_text(finding, "error"));
    const json_t *sentences = json_object_get(finding, "explanation");
    for (size_t i = 0; i < json_array_size(sentences); i++)
        fprintf(out, "\n%s", json_string_value(json_array_get(sentences, i)));
    if (*json_get_text(finding, "detail"))
        fprintf(out, "\n%s", json_get_text(finding, "detail"));
    fclose(out);

    struct error error;
    error_format(&error, bad_input ? STATUS_USAGE : STATUS_ERROR, "%s", text);
    error_format_remedy(&error, bad_input ? "Correct the workload or its kernel."
                                          : "Check that the device is free and large enough for "
                                            "the workload; 'soak devices' describes it.");
    free(text);
    supervisor_fail(supervisor, &error);
}

static void conclude(struct supervisor *supervisor, struct seat *seat, json_t *finding)
{
    bool looped = seat->state == SEAT_RUNNING;
    bool bad_input = json_get_flag(seat->failure, "bad_input") && json_get_count(finding, "iteration") <= 1;
    json_set_text(finding, "process", "worker");
    if (looped && !bad_input && !json_text_is(finding, "phase", "teardown"))
        await_driver_exit(supervisor);
    monitors_explain(supervisor->monitors, &seat->worker, finding);
    seat_vacate(supervisor, seat);
    if (json_text_is(finding, "kind", "api_error") && (!looped || bad_input)) {
        refuse(supervisor, finding, bad_input);
        json_decref(finding);
        return;
    }
    record_death(supervisor,
                 supervisor->driver_exit.finding ? blame_driver_exit(supervisor, finding) : finding);
    if (!any_looping(supervisor))
        supervisor_stop(supervisor, "death", "The worker did not survive the loop.");
}

static json_t *describe_failure(const struct supervisor *supervisor, const struct seat *seat)
{
    json_t *finding = json_deep_copy(json_object_get(seat->failure, "value"));
    size_t lane = json_get_count(seat->failure, "lane") % supervisor->lane_count;
    if (json_text_is(finding, "kind", "wrong_result"))
        locate_wrong_result(supervisor, seat, lane, finding);
    else
        locate(supervisor, seat, lane, finding);
    return finding;
}

static json_t *describe_crash(const struct supervisor *supervisor, const struct seat *seat)
{
    json_t *finding = json_pack("{ss}", "kind", "crash");
    int status = seat->child.wait_status;
    if (WIFSIGNALED(status))
        json_set_text(finding, "signal", format_signal(WTERMSIG(status)).text);
    else
        json_set_number(finding, "exit_status", WEXITSTATUS(status));
    size_t guilty = 0;
    for (size_t i = 0; i < supervisor->lane_count; i++) {
        const struct flight_lane *lane = &seat->flight->lanes[i];
        bool crashed = FLIGHT_LOAD(lane->tid) == FLIGHT_LOAD(seat->flight->crashed_tid);
        if (crashed || FLIGHT_LOAD(lane->in_call))
            guilty = i;
        if (crashed)
            break;
    }
    locate(supervisor, seat, guilty, finding);
    return finding;
}

/* A batch system or a shutdown signals every process at once, in no particular order. */
static bool was_interrupted_with_us(const struct seat *seat)
{
    int number = WIFSIGNALED(seat->child.wait_status) ? WTERMSIG(seat->child.wait_status) : 0;
    if (number != SIGTERM && number != SIGINT && number != SIGHUP)
        return false;
    for (int tries = 0; tries < 50 && !signals_interrupt(); tries++)
        clock_sleep(0.01);
    return signals_interrupt();
}

static bool is_stopped(pid_t pid)
{
    struct process_status status;
    return procfs_status(pid, &status) && (status.state == 'T' || status.state == 't');
}

/* Adds `elapsed` to the silence of each lane, and returns the lane that has been silent longest. */
static size_t watch_lanes(struct supervisor *supervisor, struct seat *seat, double elapsed)
{
    size_t quietest = 0;
    for (size_t i = 0; i < supervisor->lane_count; i++) {
        const struct flight_lane *lane = &seat->flight->lanes[i];
        uint64_t progress = FLIGHT_LOAD(lane->calls_made) + FLIGHT_LOAD(lane->verified);
        bool excused = FLIGHT_LOAD(lane->waiting) || seat->state == SEAT_READY ||
                       (i > 0 && !FLIGHT_LOAD(lane->tid));
        struct lane_watch *watch = &seat->lanes[i];
        watch->stalled = excused || progress != watch->progress ? 0 : watch->stalled + elapsed;
        watch->progress = progress;
        quietest = watch->stalled > seat->lanes[quietest].stalled ? i : quietest;
    }
    if (seat->lanes[quietest].stalled > 0 && is_stopped(seat->child.pid))
        for (size_t i = 0; i < supervisor->lane_count; i++)
            seat->lanes[i].stalled = 0;
    return quietest;
}

static double patience(const struct supervisor *supervisor, const struct seat *seat, size_t lane)
{
    double timeout = supervisor->options.hang_timeout;
    if (supervisor->driver_exit.finding)
        return fmin(timeout, DRIVER_EXIT_GRACE_SECONDS);
    if (FLIGHT_LOAD(seat->flight->lanes[lane].verified) > 0)
        return timeout;
    return fmax(timeout, fmin(START_UP_FACTOR * timeout, LONGEST_START_UP_SECONDS));
}

void deaths_check(struct supervisor *supervisor, struct seat *seat, double elapsed)
{
    if (seat->failure) {
        conclude(supervisor, seat, describe_failure(supervisor, seat));
    } else if (child_wait(&seat->child, 0)) {
        seat_listen(supervisor, seat);
        bool finished =
            seat->child.wait_status == 0 && FLIGHT_LOAD(seat->flight->phase) == PHASE_DONE;
        if (seat->failure)
            conclude(supervisor, seat, describe_failure(supervisor, seat));
        else if (finished || was_interrupted_with_us(seat))
            seat_vacate(supervisor, seat);
        else
            conclude(supervisor, seat, describe_crash(supervisor, seat));
    } else if (elapsed > 0) {
        size_t lane = watch_lanes(supervisor, seat, elapsed);
        if (seat->lanes[lane].stalled < patience(supervisor, seat, lane))
            return;
        json_t *finding = json_pack("{ss}", "kind", "hang");
        json_set_number(finding, "stalled_seconds", round(seat->lanes[lane].stalled * 10) / 10);
        locate(supervisor, seat, lane, finding);
        conclude(supervisor, seat, finding);
    }
}

void deaths_note_driver_exit(void *opaque, json_t *finding)
{
    struct supervisor *supervisor = opaque;
    struct driver_exit *pending = &supervisor->driver_exit;
    if (signals_interrupt() || pending->finding) {
        journal_note(supervisor->journal, "%s ended too.", json_get_text(finding, "process"));
        json_decref(finding);
        return;
    }
    *pending = (struct driver_exit){
        .finding = finding,
        .last_seen_alive = supervisor->last_polled_iteration,
        .noticed_at = (uint64_t)sampling_run_moment(supervisor).iteration,
    };
}

void deaths_settle_driver_exit(struct supervisor *supervisor, double elapsed)
{
    struct driver_exit *pending = &supervisor->driver_exit;
    if (!pending->finding)
        return;
    pending->waited += elapsed;
    if (pending->waited < 2 * DRIVER_EXIT_GRACE_SECONDS && any_looping(supervisor))
        return;
    json_t *finding = pending->finding;
    pending->finding = NULL;
    json_set_count(finding, "iteration", pending->noticed_at);
    if (pending->last_seen_alive < pending->noticed_at)
        json_object_set_new(finding, "iteration_range",
                            json_pack("[II]", (json_int_t)pending->last_seen_alive,
                                      (json_int_t)pending->noticed_at));
    json_set_text(finding, "call", "");
    json_set_text(finding, "phase", "loop");
    json_set_text(finding, "worker_outcome", "unaffected");
    record_death(supervisor, finding);
    supervisor_stop(supervisor, "death", "A driver process ended.");
}
