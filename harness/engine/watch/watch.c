/* A watch from its request to its report. */
#include "core/base/escape.h"
#include "core/base/files.h"
#include "engine/environment.h"
#include "engine/supervisor/run.h"
#include "engine/watch/watcher.h"
#include "judge/judge.h"

#include <string.h>

static void record_request(struct journal *journal, const struct watch_request *request)
{
    json_t *options =
        run_options_to_json(&(struct run_options){.iterations = request->iterations,
                                                  .duration = request->duration,
                                                  .hang_timeout = request->hang_timeout,
                                                  .monitors = request->monitors});
    json_object_update_new(
        options, json_pack("{so* so* sO* sO*}", "marker",
                           request->tracer.marker ? json_text(request->tracer.marker) : NULL,
                           "expect_device",
                           request->expected_device ? json_text(request->expected_device) : NULL,
                           "accept_status", request->accepted_statuses, "known", request->known));
    if (request->tracer.wait_from)
        json_set_count(options, "wait_from", request->tracer.wait_from);
    journal_fact(journal, "options", options);
    journal_fact(journal, "environment", environment_describe(NULL));
    journal_fact(
        journal, "iterations",
        json_pack("{so si si si}", "requested",
                  request->iterations ? json_integer((json_int_t)request->iterations) : json_null(),
                  "completed", 0, "seconds", 0, "per_second", 0));
}

/* The program is the first of the record's processes. */
static void record_program(struct watcher *watcher, const char *name, const char *command)
{
    struct journal *journal = watcher->session.journal;
    journal_fact(journal, "program", json_pack("{so}", "command", json_text(command)));
    journal_fact(journal, "workload", json_pack("{so}", "name", json_text(basename(name))));
    if (!watcher->program.pid)
        return;
    journal_fact(journal, "program", json_pack("{si}", "pid", (int)watcher->program.pid));
    struct watched_process seen = watched_process_new();
    seen.pid = watcher->program.pid;
    seen.is_program = true;
    text_set(&seen.command, command);
    text_set(&seen.untraced, watcher->request->pid ? "it was running already" : NULL);
    journal_process(journal, 0, &seen);
    watched_process_free(&seen);
}

static bool launch(struct watcher *watcher, struct error *error)
{
    const struct watch_request *request = watcher->request;
    struct words settings = {0};
    struct tracer_settings tracer = request->tracer;
    tracer.wants_every_call = request->hang_timeout > 0 || tracer.wait_from;
    bool has_started = injection_open(&watcher->injection, &settings, &tracer, error) &&
                       program_start(&watcher->program, request->program, &settings,
                                     request->diverts_output, error);
    for (size_t i = 0; i < settings.count; i++)
        free((char *)settings.items[i]);
    words_free(&settings);
    char *command = shell_command((const char *const *)request->program);
    record_program(watcher, request->program[0], command);
    free(command);
    return has_started;
}

static bool adopt(struct watcher *watcher, struct error *error)
{
    pid_t pid = watcher->request->pid;
    if (!program_adopt(&watcher->program, pid, error))
        return false;
    char text[4096];
    struct words words = {0};
    ssize_t size = file_peek(text, sizeof text, "/proc/%d/cmdline", (int)pid);
    for (const char *word = text; word == text || word < text + size; word += strlen(word) + 1)
        words_add(&words, word);
    char *command = shell_command(words.items);
    record_program(watcher, text, command);
    free(command);
    words_free(&words);
    json_array_extend(watcher->devices, watcher->request->devices);
    journal_fact(watcher->session.journal, "devices", json_deep_copy(watcher->devices));
    return true;
}

/* The first phase whose heap leaks, if the program went on to another, and else the main one. */
static void capture_loop(struct watcher *watcher)
{
    struct journal *journal = watcher->session.journal;
    struct record ended = *journal_record(journal);
    ended.facts = json_pack("{s{ss}}", "end", "reason", end_reason_names[END_DONE]);
    struct result result = judge_record(&ended);
    const struct live_phase *longest =
        is_known(result.main_phase) ? &watcher->phases[(size_t)result.main_phase] : NULL;
    const struct live_phase *leaking = NULL;
    FOR_EACH (leak, result.findings)
        if (!leaking && leak->metric->id == METRIC_HEAP && is_known(leak->source.worker))
            leaking = &watcher->phases[(size_t)leak->source.worker];
    result_free(&result);
    json_decref(ended.facts);
    const struct log *snapshot = leaking && leaking->seen.was_left ? leaking->calls : NULL;
    injection_take_logs(&watcher->injection);
    watcher->request->capture(journal,
                              &(struct capture_source){.injection = &watcher->injection,
                                                       .snapshot = snapshot,
                                                       .rare_calls = snapshot ? &leaking->rare_calls
                                                                     : longest
                                                                         ? &longest->rare_calls
                                                                         : NULL},
                              watcher->request->folder);
}

static void conclude(struct watcher *watcher)
{
    struct session *session = &watcher->session;
    if (watcher->processes.count && program_interrupt())
        session_end_as(session, END_INTERRUPTED, "Watching was ended by a signal.");
    if (watcher->program.has_ended)
        ends_program_gone(watcher);
    program_subject.write_progress(session);
    processes_release(watcher);
    session_close_monitors(session);
    if (watcher->processes_seen)
        capture_loop(watcher);
    if (!session->end_reason)
        session_end_as(session, END_INTERRUPTED, "The program could not be ended.");
}

json_t *watch_run(const struct watch_request *request, struct error *error)
{
    struct journal *journal = journal_create(request->folder, error);
    if (!journal)
        return NULL;
    struct watcher *watcher = xcalloc(1, sizeof *watcher);
    struct session *session = &watcher->session;
    watcher->request = request;
    watcher->devices = json_array();
    watcher->began = watcher->last_news = watcher->last_alive = clock_seconds();
    *session = (struct session){
        .subject = &program_subject,
        .journal = journal,
        .host = {.settings = &request->monitors,
                 .devices = watcher->devices,
                 .workers_came_first = true},
        .observe = request->observe,
        .context = request->context,
        .leaves_running = request->program || request->pid,
        .loop_began = watcher->began,
        .error = error,
    };
    session_begin(session);
    record_request(journal, request);
    program_relay_signals();
    struct error refusal;
    if (request->program ? launch(watcher, &refusal) : !request->pid || adopt(watcher, &refusal))
        session_run(session);
    else
        session_end_as(session, END_ERROR, refusal.cause);
    conclude(watcher);
    json_t *report = session_report(session, request->folder);
    FOR_EACH_PHASE(watcher, phase)
    {
        watched_phase_free(&phase->seen);
        texts_free(&phase->rare_calls);
        free(phase->calls);
    }
    free(watcher->helpers.pids.items);
    injection_close(&watcher->injection);
    json_decref(watcher->devices);
    free(watcher);
    return report;
}
