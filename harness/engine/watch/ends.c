/* How the program's processes came to an end or a halt. A death is a finding; any other end is
 * evidence about its process. */
#include "core/base/escape.h"
#include "core/base/files.h"
#include "core/base/units.h"
#include "engine/deaths.h"
#include "engine/stacks.h"
#include "engine/watch/watcher.h"

#include <signal.h>
#include <sys/wait.h>

#define SUSPECT_STALL_SECONDS 60.0
/* A launcher ends the other ranks within this time after one has died. */
#define LAUNCHER_CLEAN_UP_SECONDS 10.0

enum { CALLS_AFTER_FATAL_ERROR = 16, CALLS_AFTER_FATAL_MISUSE = 256, KERNELS_LISTED = 16 };
enum { OTHER_DEATHS_READ = 32, SHELL_SIGNAL_BASE = 128 };

/* The thread that took the signal, else one inside a call, else the one that got furthest. */
static const struct flight_lane *lane_of_interest(const struct trace *trace)
{
    const struct flight_lane *best = &trace->lanes[0];
    if (trace->fatal_lane)
        return &trace->lanes[(unsigned)(trace->fatal_lane - 1) % TRACE_LANES];
    for (const struct flight_lane *lane = best; lane < trace->lanes + TRACE_LANES; lane++)
        if (lane->in_call != best->in_call ? lane->in_call : lane->iteration > best->iteration)
            best = lane;
    return best;
}

void ends_add_moment(struct finding *death, const struct trace *trace)
{
    const struct flight_lane *lane = lane_of_interest(trace);
    const struct flight_call *last = flight_last_call(lane);
    if (!last)
        return;
    death->iteration = (double)last->iteration;
    death->phase = last->iteration ? DIED_IN_LOOP : DIED_IN_SETUP;
    death->between_calls = !lane->in_call;
    death_add_calls(death, lane, (struct call_names){trace_call_name, trace}, 0);
}

static struct api_call describe_launch(const struct trace *trace, struct trace_launch launch)
{
    struct api_call call = api_call_new();
    call.iteration = (double)launch.iteration;
    text_set(&call.call, trace_call_name(trace, launch.call));
    TEXT_FROM_TRACE(&call.kernel, trace->kernel_names[launch.kernel % TRACE_KERNELS]);
    return call;
}

/* The latest launch of each kernel that nobody has waited for, oldest first. */
static void add_kernels_in_flight(struct finding *death, const struct trace *trace, uint64_t done,
                                  uint64_t made)
{
    struct trace_launch latest[KERNELS_LISTED];
    bool is_listed[TRACE_KERNELS] = {false};
    size_t count = 0;
    for (uint64_t n = made; n > done && made - n < TRACE_LAUNCHES && count < KERNELS_LISTED; n--) {
        struct trace_launch launch = trace->launches[(n - 1) % TRACE_LAUNCHES];
        if (!is_listed[launch.kernel % TRACE_KERNELS])
            latest[count++] = launch;
        is_listed[launch.kernel % TRACE_KERNELS] = true;
    }
    while (count)
        LIST_ADD(death->kernels_in_flight, describe_launch(trace, latest[--count]));
}

static struct finding death_of(enum finding_kind kind, const struct live_process *process)
{
    const struct trace *trace = process->trace;
    struct source source = source_of_kind(PROCESS_WORKER);
    source.pid = process->pid;
    source.worker = process->phase ? (double)process->phase->worker.id : NAN;
    struct finding death = finding_of_kind(kind, &source);
    source_free(&source);
    ends_add_moment(&death, trace);
    if (kind == FINDING_API_ERROR)
        add_kernels_in_flight(&death, trace, trace->failure.launches_done,
                              trace->failure.launches_made);
    else
        add_kernels_in_flight(&death, trace, trace->launches_done, trace->launches_made);
    const struct trace_misuse *misuse = &trace->misuse;
    if (misuse->at && trace->calls + 1 - misuse->at <= CALLS_AFTER_FATAL_MISUSE) {
        death.released_use.call = describe_launch(
            trace, (struct trace_launch){misuse->iteration, misuse->call, misuse->kernel});
        TEXT_FROM_TRACE(&death.released_use.type, misuse->type);
    }
    return death;
}

/* `process` is NULL for one that made no call. */
static void record_death(struct watcher *watcher, struct live_process *process,
                         struct finding *death)
{
    deaths_explain(&watcher->session, process && process->phase ? &process->phase->worker : NULL,
                   death, true);
    deaths_record(&watcher->session, death);
    watcher->last_death = clock_seconds();
    if (process)
        process->has_died = true;
}

static void record_hang(struct watcher *watcher, struct live_process *process)
{
    struct finding hang = death_of(FINDING_HANG, process);
    hang.stalled_seconds = process->stalled;
    record_death(watcher, process, &hang);
}

static void record_crash(struct watcher *watcher, struct live_process *process, int wait_status)
{
    const struct trace *trace = process->trace;
    struct finding crash = death_of(FINDING_CRASH, process);
    if (wait_status >= 0)
        death_add_end(&watcher->session, &crash, wait_status);
    else
        texts_addf(&crash.explanation,
                   "It went without exiting, so a signal ended it. Its parent did not say which.");
    if (wait_status > 0 && trace->fatal_signal == WTERMSIG(wait_status)) {
        crash.backtrace = stack_frames(&trace->fatal_stack);
        crash.crashed_thread =
            trace->fatal_lane || !trace->is_fatal_in_driver ? CRASHED_CALLER : CRASHED_DRIVER;
        /* A program's thread that makes no calls was in none, whatever the others were in. */
        crash.between_calls |= !trace->fatal_lane && !trace->is_fatal_in_driver &&
                               !stack_has_library(&crash.backtrace, process->seen.driver);
    }
    record_death(watcher, process, &crash);
}

static void record_api_error(struct watcher *watcher, struct live_process *process)
{
    const struct trace_failure *failure = &process->trace->failure;
    struct finding death = death_of(FINDING_API_ERROR, process);
    TEXT_FROM_TRACE(&death.error, failure->error);
    text_set(&death.call, trace_call_name(process->trace, failure->call));
    death.iteration = (double)failure->iteration;
    death.is_kernel_fault = failure->is_kernel_fault;
    death.between_calls = false;
    record_death(watcher, process, &death);
}

/* A program that makes no call is idle. It is stalled only inside one, with no other going on. */
void ends_check_stall(struct watcher *watcher, struct live_process *process, double elapsed)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < TRACE_LANES; i++)
        calls += process->trace->lanes[i].calls_made;
    const struct flight_lane *lane = lane_of_interest(process->trace);
    double before = process->stalled, limit = watcher->request->hang_timeout;
    process->stalled = calls == process->calls_seen && lane->in_call && !*process->seen.untraced
                           ? before + elapsed
                           : 0;
    if (!watcher_was_told_to_end(watcher))
        process->unseen =
            calls == process->calls_seen && process->trace->is_muted && !*process->seen.untraced
                ? process->unseen + elapsed
                : 0;
    process->calls_seen = calls;
    if (process->has_died)
        return;
    if (limit > 0 && process->stalled >= limit) {
        record_hang(watcher, process);
        session_stop(&watcher->session, END_DEATH,
                     "The program hung, and was ended as --hang-timeout asks.");
    } else if (limit == 0 && before < SUSPECT_STALL_SECONDS &&
               process->stalled >= SUSPECT_STALL_SECONDS) {
        const char *call = trace_call_name(process->trace, flight_last_call(lane)->call);
        print_safely(stderr,
                     "soak: process %d has been inside %s for a minute. If it is ended there, that "
                     "is reported as a hang.\n",
                     (int)process->pid, call);
        journal_note(watcher->session.journal, "At iteration %s, %s took more than a minute.",
                     format_count((double)lane->iteration).text, call);
    }
}

static bool is_request_to_end(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT ||
           signal == SIGPIPE;
}

static bool is_accepted(const struct watcher *watcher, int status)
{
    size_t index;
    const json_t *accepted;
    json_array_foreach (watcher->request->accepted_statuses, index, accepted)
        if (json_integer_value(accepted) == status)
            return true;
    return status == 0;
}

static void note_end(const struct watcher *watcher, struct watched_process *seen, int wait_status)
{
    seen->has_ended = true;
    seen->was_asked_to_end = watcher_was_told_to_end(watcher);
    if (wait_status >= 0 && WIFSIGNALED(wait_status))
        text_set(&seen->signal, format_signal(WTERMSIG(wait_status)).text);
    else if (wait_status >= 0)
        seen->exit_status = WEXITSTATUS(wait_status);
}

void ends_process_gone(struct watcher *watcher, struct live_process *process, int wait_status)
{
    const struct trace *trace = process->trace;
    if (wait_status < 0 && trace->fatal_signal)
        wait_status = W_EXITCODE(0, trace->fatal_signal);
    int signal = wait_status >= 0 && WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    bool has_failed =
        wait_status >= 0 && !signal && !is_accepted(watcher, WEXITSTATUS(wait_status));
    bool was_killed = signal == SIGKILL || (wait_status < 0 && wait_status != TRACE_EXECUTED);
    bool was_asked = watcher_was_told_to_end(watcher);
    bool follows_death =
        watcher->last_death && clock_seconds() - watcher->last_death < LAUNCHER_CLEAN_UP_SECONDS;
    bool has_just_failed = trace->failure.latest_at &&
                           trace->calls + 1 - trace->failure.latest_at <= CALLS_AFTER_FATAL_ERROR;
    if (process->has_died)
        return;
    if (process->stalled >= SUSPECT_STALL_SECONDS && watcher->request->hang_timeout == 0) {
        record_hang(watcher, process);
    } else if (trace->failure.is_kernel_fault ||
               (has_just_failed && (has_failed || signal == SIGABRT) && !was_asked)) {
        record_api_error(watcher, process);
    } else if (was_killed ? !was_asked && !follows_death
               : signal   ? !is_request_to_end(signal)
                          : has_failed && lane_of_interest(trace)->in_call && !was_asked) {
        record_crash(watcher, process, wait_status);
    } else {
        note_end(watcher, &process->seen, wait_status);
        bool was_dismissed =
            signal == SIGTERM && injection_was_dismissed(&watcher->injection, process->pid);
        process->seen.was_asked_to_end |=
            was_dismissed ||
            (signal == SIGTERM && is_accepted(watcher, SHELL_SIGNAL_BASE + signal));
        process->seen.iteration = (double)trace_iteration(trace);
        process->seen.stalled_seconds = process->stalled;
        /* A pool's worker is idle as a rule by the time it is dismissed. */
        if (process->seen.was_asked_to_end && (was_asked || !was_dismissed) && process->unseen > 0)
            process->seen.unseen_seconds = process->unseen;
    }
}

static bool is_recorded(const struct record *record, int pid)
{
    FOR_EACH (process, record->processes)
        if (process->pid == pid)
            return true;
    return false;
}

/* Such as a data loader's worker, which makes no API call. */
void ends_note_other_deaths(struct watcher *watcher)
{
    int deaths[OTHER_DEATHS_READ + 1][2]; /* the last is room for the NUL that file_peek adds */
    struct journal *journal = watcher->session.journal;
    ssize_t size = watcher->injection.folder
                       ? file_peek((char *)deaths, sizeof deaths, TRACE_OTHER_DEATHS_FORMAT,
                                   watcher->injection.folder)
                       : 0;
    for (; size > 0 && watcher->other_deaths_read < (size_t)size / sizeof *deaths;
         watcher->other_deaths_read++) {
        const int *death = deaths[watcher->other_deaths_read];
        if (is_recorded(journal_record(journal), death[0]))
            continue;
        struct watched_process seen = watched_process_new();
        seen.pid = death[0];
        text_set(&seen.command, "a child that made no API call");
        note_end(watcher, &seen, W_EXITCODE(0, death[1]));
        journal_process(journal, journal_record(journal)->processes.count, &seen);
        watched_process_free(&seen);
    }
}

void ends_program_gone(struct watcher *watcher)
{
    struct session *session = &watcher->session;
    int wait_status = watcher->program.wait_status;
    int signal = wait_status >= 0 && WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    struct watched_process seen =
        watched_process_copy(journal_record(session->journal)->processes.items);
    note_end(watcher, &seen, wait_status);
    journal_process(session->journal, 0, &seen);
    if (wait_status >= 0)
        journal_fact(session->journal, "program",
                     signal ? json_pack("{ss si}", "signal", seen.signal, "signal_number", signal)
                            : json_pack("{si}", "exit_status", WEXITSTATUS(wait_status)));
    if (signal && !is_request_to_end(signal) && !session->deaths && !seen.was_asked_to_end) {
        struct finding crash = finding_of_kind(FINDING_CRASH, NULL);
        crash.source = source_of_kind(PROCESS_WORKER);
        crash.source.pid = seen.pid;
        death_add_end(session, &crash, wait_status);
        record_death(watcher, NULL, &crash);
    }
    char *detail = signal ? xasprintf("The program was ended by %s.", seen.signal)
                   : wait_status < 0
                       ? xstrdup("The program ended.")
                       : xasprintf("The program exited with status %d.", WEXITSTATUS(wait_status));
    bool is_interrupted = signal || (wait_status && program_interrupt());
    if (!session->end_reason)
        session_end_as(session,
                       session->deaths  ? END_DEATH
                       : is_interrupted ? END_INTERRUPTED
                                        : END_DONE,
                       detail);
    free(detail);
    watched_process_free(&seen);
}
