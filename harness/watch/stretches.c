/* Turns a process's samples into series. Each phase of each process has its own. */
#include "base/escape.h"
#include "base/units.h"
#include "watch/places.h"
#include "watch/session.h"

enum {
    SETTLING_ITERATIONS = 16, /* or SETTLING_SECONDS, before a phase is recorded */
    JUDGED_ITERATIONS = 100,
    JUDGED_ITERATIONS_IF_LEFT = 1000,
    JUDGED_SHARE = 4, /* of the longest phase of its process */
};
#define SETTLING_SECONDS 1.0

static double iterations_of(const struct stretch *stretch)
{
    return (double)(stretch->latest.iteration - stretch->first.iteration);
}

static double seconds_of(const struct stretch *stretch)
{
    return (double)(stretch->latest.ns - stretch->first.ns) / 1e9;
}

/* With NULL, every series so far. */
static void show_without_judging(struct session *session, const struct stretch *stretch)
{
    const struct record *record = journal_record(session->journal);
    for (size_t i = 0; i < record->series_count; i++) {
        const json_t *about = record->series[i].about;
        if ((!stretch || json_get_number(about, "worker") == (double)stretch->worker.id) &&
            !json_text_is(about, "role", "context"))
            journal_amend_series(session->journal, i, json_pack("{ss}", "role", "context"));
    }
}

struct stretch *stretch_begin(struct session *session, pid_t pid, bool by_time)
{
    if (session->stretch_count == (by_time ? MAX_STRETCHES / 4 : MAX_STRETCHES)) {
        if (!session->is_full && !by_time)
            journal_doubt(session->journal, "Only the first %d phases and processes were recorded.",
                          MAX_STRETCHES);
        session->is_full |= !by_time;
        return NULL;
    }
    struct stretch *stretch = &session->stretches[session->stretch_count];
    *stretch = (struct stretch){.worker = {.id = session->stretch_count++, .pid = pid},
                                .by_time = by_time};
    struct error error;
    bool is_first = !session->monitors;
    if (is_first)
        session_open_monitors(session);
    if (monitors_worker_ready(session->monitors, &stretch->worker, &error) || !is_first)
        return stretch;
    if (!session->request->program) {
        session_end_as(session, "error", error.cause);
    } else if (!by_time) {
        print_safely(stderr, "soak: %s\n", error.cause);
        journal_doubt(session->journal, "%s.", error.cause);
    }
    return stretch;
}

void stretch_end(struct session *session, struct stretch *stretch)
{
    if (stretch->has_ended)
        return;
    stretch->has_ended = true;
    if (session->leader == stretch)
        session->leader = NULL;
    if (stretch->worker.pid)
        monitors_worker_ended(session->monitors, &stretch->worker, session_moment(session));
}

/* From here on the axis is iterations, and the monitors know the device. */
static void begin_loop(struct session *session, const struct process *process)
{
    if (session->monitors) {
        FOR_EACH_STRETCH (session, stretch)
            stretch->has_ended = true;
        monitors_close(session->monitors);
        session->monitors = NULL;
        show_without_judging(session, NULL);
    }
    session->has_loop = true;
    session->loop_began = (double)process->phase_start.ns / 1e9;
    journal_fact(session->journal, "environment",
                 json_pack("{so}", "libraries", places_libraries(process->trace)));
}

static void begin_phase(struct session *session, struct process *process)
{
    static const char *const kinds[STRETCH_SERIES][3] = {
        [SERIES_HEAP] = {"heap", "bytes", "judged"},
        [SERIES_HEAP_LIBC] = {"heap_libc", "bytes", "support"},
        [SERIES_OBJECTS] = {"objects", "count", "judged"},
        [SERIES_RATE] = {"rate", "per_second", "timing"},
    };
    if (!session->has_loop)
        begin_loop(session, process);
    struct stretch *stretch = process->stretch = stretch_begin(session, process->pid, false);
    if (!stretch)
        return;
    stretch->process = process->serial;
    stretch->phase = process->phase_start.phase;
    stretch->first = stretch->latest = process->phase_start;
    json_t *owner = monitor_worker_owner(&stretch->worker);
    for (size_t i = 0; i < STRETCH_SERIES; i++)
        stretch->series[i] =
            monitor_series(&session->host, owner, kinds[i][0], kinds[i][1], kinds[i][2]);
    json_decref(owner);
    const struct trace_signature *marker = trace_signature(process->trace, stretch->first.marker);
    stretch->marker = places_call(process->trace, marker ? marker->call : 0);
    if (!process->trace->counts_heap)
        monitor_announce(&session->host, "heap",
                         "the program has its own allocator, or was started without LD_PRELOAD");
    session->last_news = clock_seconds();
}

static void take_sample(struct session *session, struct process *process,
                        const struct trace_sample *sample)
{
    if (sample->phase != process->phase_start.phase) {
        if (process->stretch) {
            process->stretch->was_left = true;
            stretch_end(session, process->stretch);
        }
        process->stretch = NULL;
        process->phase_start = *sample;
    }
    if (!process->stretch &&
        (sample->iteration - process->phase_start.iteration >= SETTLING_ITERATIONS ||
         (double)(sample->ns - process->phase_start.ns) / 1e9 >= SETTLING_SECONDS))
        begin_phase(session, process);
    struct stretch *stretch = process->stretch;
    if (!stretch)
        return;
    const double values[STRETCH_SERIES] = {sample->heap, sample->heap_libc, sample->objects,
                                           (double)(sample->iteration - stretch->latest.iteration) *
                                               1e9 / (double)(sample->ns - stretch->latest.ns)};
    struct moment now = {(double)sample->iteration,
                         session_seconds(session, (double)sample->ns / 1e9)};
    for (size_t i = 0; i < STRETCH_SERIES; i++)
        monitor_record(&session->host, stretch->series[i], now, values[i]);
    stretch->latest = *sample;
    stretch->completed = sample->iteration;
}

/* The process has gone on since its sample, so what is read from outside has the present count. */
static void sample_from_outside(struct session *session, struct process *process)
{
    struct stretch *stretch = process->stretch;
    const struct trace *trace = process->trace;
    if (trace->phase != stretch->phase || trace->has_exited)
        return;
    struct moment now = {(double)stretch->completed, session_seconds(session, clock_seconds())};
    monitors_sample_worker(session->monitors, &stretch->worker, now);
    if (!session->leader) {
        session->leader = stretch;
        session->shared_offset = fmax(0, session->shared_iteration - now.iteration);
    }
    if (session->leader == stretch) {
        now.iteration = session->shared_iteration = now.iteration + session->shared_offset;
        monitors_sample_shared(session->monitors, now);
    }
}

void stretches_read_samples(struct session *session, struct process *process)
{
    const struct trace *trace = process->trace;
    uint64_t taken = trace->samples_taken;
    bool has_news = taken != process->samples_read;
    if (taken - process->samples_read > TRACE_SAMPLES - 16)
        process->samples_read = taken - (TRACE_SAMPLES - 16);
    for (; process->samples_read < taken; process->samples_read++) {
        struct trace_sample sample = trace->samples[process->samples_read % TRACE_SAMPLES];
        if (sample.marker)
            take_sample(session, process, &sample);
    }
    struct stretch *stretch = process->stretch;
    if (stretch)
        stretch->completed = trace_signature(trace, stretch->first.marker)->count;
    if (!stretch || !has_news)
        return;
    sample_from_outside(session, process);
    if (stretch->latest.iteration >= stretch->blame_due) {
        stretch->blame_due = stretch->latest.iteration + (uint64_t)(iterations_of(stretch) / 2) + 1;
        blame_gather(session, stretch, trace);
    }
}

void stretches_process_ended(struct session *session, struct process *process)
{
    struct stretch *stretch = process->stretch;
    if (!stretch)
        return;
    /* What follows a loop of one call, which fills a pool, may be too short to be a phase. */
    const struct trace *trace = process->trace;
    const struct trace_signature *marker = trace_signature(trace, stretch->first.marker);
    bool may_fill = round(stretch->latest.period) < 2 && !(marker->flags & CALL_BLOCKS);
    for (size_t i = 0; may_fill && i < TRACE_SIGNATURES; i++)
        stretch->was_left |=
            trace->signatures[i].count && trace->signatures[i].serial > marker->serial;
    blame_gather(session, stretch, trace);
    stretch_end(session, stretch);
}

static const struct stretch *longest_stretch(struct session *session, size_t process)
{
    const struct stretch *longest = NULL;
    FOR_EACH_STRETCH (session, stretch)
        if (!stretch->by_time && (!process || stretch->process == process) &&
            (!longest || seconds_of(stretch) > seconds_of(longest)))
            longest = stretch;
    return longest;
}

static json_t *describe(const struct stretch *stretch)
{
    json_t *entry = json_pack("{si si si}", "id", (int)stretch->worker.id, "device", 0, "pid",
                              (int)stretch->worker.pid);
    if (stretch->by_time)
        return entry;
    json_set_count(entry, "first_iteration", stretch->first.iteration);
    json_set_count(entry, "completed", stretch->completed);
    if (seconds_of(stretch) > 0)
        json_set_number(entry, "per_second", iterations_of(stretch) / seconds_of(stretch));
    json_object_set(entry, "marker", stretch->marker);
    json_set_number(entry, "calls_per_iteration", round(stretch->latest.period));
    return entry;
}

void stretches_write_progress(struct session *session)
{
    json_t *workers = json_array();
    FOR_EACH_STRETCH (session, stretch)
        if (stretch->worker.pid)
            json_array_append_new(workers, describe(stretch));
    const struct stretch *longest = longest_stretch(session, 0);
    uint64_t requested = session->request->iterations;
    json_t *iterations = json_pack("{so sI so}", "requested",
                                   requested ? json_integer((json_int_t)requested) : json_null(),
                                   "completed", (json_int_t)(longest ? longest->completed : 0),
                                   "seconds", json_quantity(session_moment(session).seconds));
    json_set_number(
        iterations, "per_second",
        longest && seconds_of(longest) > 0 ? iterations_of(longest) / seconds_of(longest) : 0);
    journal_fact(session->journal, "iterations", iterations);
    journal_fact(session->journal, "workers", workers);
}

/* Start-up has loops too, and they rightly take memory. One that the program left behind is taken
 * for such if it made a single call, or if it came first and was not the longest. */
static bool deserves_judging(struct session *session, const struct stretch *stretch)
{
    if (stretch->by_time)
        return false;
    bool is_first = true, was_left = stretch->was_left;
    FOR_EACH_STRETCH (session, other)
        is_first &= other >= stretch || other->process != stretch->process;
    const struct stretch *longest = longest_stretch(session, stretch->process);
    if (was_left && (round(stretch->latest.period) < 2 || (is_first && stretch != longest)))
        return false;
    return iterations_of(stretch) >= (was_left ? JUDGED_ITERATIONS_IF_LEFT : JUDGED_ITERATIONS) &&
           JUDGED_SHARE * seconds_of(stretch) >= seconds_of(longest);
}

void stretches_choose_judged(struct session *session)
{
    if (!session->has_loop)
        return;
    size_t judged = 0, shown = 0;
    FOR_EACH_STRETCH (session, stretch)
        judged += deserves_judging(session, stretch);
    /* The analysis says how much more it would need of the one that came closest. */
    const struct stretch *closest = judged ? NULL : longest_stretch(session, 0);
    FOR_EACH_STRETCH (session, stretch) {
        if (deserves_judging(session, stretch) ||
            (stretch == closest && iterations_of(stretch) < JUDGED_ITERATIONS)) {
            if (stretch == longest_stretch(session, stretch->process) && judged < 4)
                journal_note(session->journal, "An iteration of process %d is counted at %s.",
                             (int)stretch->worker.pid, json_string_value(stretch->marker));
        } else if (!stretch->by_time) {
            show_without_judging(session, stretch);
            shown++;
        }
    }
    if (shown)
        journal_note(session->journal, "%zu short phase%s of the program %s shown, not judged.",
                     shown, shown == 1 ? "" : "s", shown == 1 ? "is" : "are");
    if (!judged)
        journal_doubt(session->journal, "No loop of the program ran for long enough to be judged.");
}
