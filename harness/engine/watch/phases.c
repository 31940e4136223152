/* Turns a process's samples into series. Each phase of each process has its own. */
#include "core/base/escape.h"
#include "engine/watch/watcher.h"

enum { SETTLING_ITERATIONS = 16 }; /* or SETTLING_SECONDS, before a phase is recorded */
enum { MAX_SNAPSHOTS = 4, MAX_PHASES_BY_TIME = MAX_PHASES / 4 };
enum { SAMPLES_IN_WRITING = 16 }; /* the oldest in the ring, which the process may be overwriting */
enum { REVIEWS_PER_AGE = 8 };
#define SETTLING_SECONDS 1.0
/* Reading /proc and NVML takes locks that the program needs, so it gets this share of the time.
 * A young phase is exempt: it may end before it has enough readings to be judged. */
#define OUTSIDE_SHARE 0.005
#define YOUNG_PHASE_SECONDS 1.0
#define OUTSIDE_SAMPLES_PER_AGE 12.0

struct live_phase *phase_begin(struct watcher *watcher, pid_t pid, bool by_time)
{
    struct session *session = &watcher->session;
    size_t most = by_time ? MAX_PHASES_BY_TIME : MAX_PHASES;
    if (watcher->phase_count >= most) {
        if (!by_time || watcher->request->pid)
            journal_doubt(session->journal,
                          "Only the first %zu phases and processes were recorded.", most);
        return NULL;
    }
    struct live_phase *phase = &watcher->phases[watcher->phase_count];
    *phase = (struct live_phase){.seen = watched_phase_new(),
                                 .worker = {.id = watcher->phase_count++, .pid = pid}};
    phase->seen.by_time = by_time;
    phase->seen.pid = pid;
    journal_phase(session->journal, phase->worker.id, &phase->seen);
    struct error error;
    bool is_first = !session->monitors;
    if (is_first)
        session_open_monitors(session);
    if (monitors_worker_ready(session->monitors, &phase->worker, &error) || !is_first)
        return phase;
    if (!watcher->request->program) {
        session_end_as(session, END_ERROR, error.cause);
    } else if (!by_time) {
        print_safely(stderr, "soak: %s\n", error.cause);
        journal_doubt(session->journal, "%s.", error.cause);
    }
    return phase;
}

void phase_end(struct watcher *watcher, struct live_phase *phase)
{
    phase->has_ended = true;
    if (watcher->leader == phase)
        watcher->leader = NULL;
    monitors_worker_ended(watcher->session.monitors, &phase->worker,
                          session_moment(&watcher->session));
}

/* From here on the axis is iterations, and the monitors know the device. */
static void begin_loop(struct watcher *watcher, const struct live_process *process)
{
    struct session *session = &watcher->session;
    FOR_EACH_PHASE(watcher, phase)
    phase->has_ended = true;
    session_close_monitors(session);
    watcher->has_loop = true;
    session->loop_began = (double)process->phase_start.ns / 1e9;
    session->progress_due = session->sync_due = 0;
    journal_fact(session->journal, "environment",
                 json_pack("{so}", "libraries", evidence_libraries(process->trace)));
}

static void begin_traced_phase(struct watcher *watcher, struct live_process *process)
{
    static const struct {
        enum metric_id metric;
        enum role role;
    } series[PHASE_SERIES] = {
        [SERIES_HEAP] = {METRIC_HEAP, ROLE_JUDGED},
        [SERIES_HEAP_LIBC] = {METRIC_HEAP_LIBC, ROLE_SUPPORT},
        [SERIES_HEAP_SIZE] = {METRIC_HEAP_SIZE, ROLE_SUPPORT},
        [SERIES_HEAP_FLOOR] = {METRIC_HEAP_FLOOR, ROLE_SUPPORT},
        [SERIES_OBJECTS] = {METRIC_OBJECTS, ROLE_JUDGED},
        [SERIES_RATE] = {METRIC_RATE, ROLE_TIMING},
    };
    if (!watcher->has_loop)
        begin_loop(watcher, process);
    struct live_phase *phase = process->phase = phase_begin(watcher, process->pid, false);
    if (!phase)
        return;
    phase->first = phase->latest = phase->earlier = phase->long_ago = process->phase_start;
    phase->waited_at = phase->first.iteration;
    const struct trace *trace = process->trace;
    struct watched_phase *seen = &phase->seen;
    seen->process = (double)process->id;
    seen->first_iteration = (double)phase->first.iteration;
    seen->longest_without_wait = 0;
    seen->launches = phase->first.loop_flags & CALL_LAUNCHES;
    seen->queues_commands = phase->first.loop_flags & CALL_PILES_UP;
    text_set(&seen->marker,
             trace_call_name(trace, trace_signature(trace, phase->first.marker)->call));
    phases_write(watcher, process);
    struct monitor_host *host = &watcher->session.host;
    struct source source = monitor_worker_source(&phase->worker);
    for (size_t i = 0; i < PHASE_SERIES; i++)
        phase->series[i] = monitor_series(host, &source, series[i].metric, series[i].role, NAN);
    source_free(&source);
    if (!trace->counts_heap)
        monitor_announce(host, "heap",
                         "the program has its own allocator, or was started without LD_PRELOAD");
    watcher->last_news = clock_seconds();
}

static void add_sample(struct watcher *watcher, struct live_phase *phase,
                       const struct trace_sample *sample)
{
    double rate = (double)(sample->iteration - phase->latest.iteration) * 1e9 /
                  (double)(sample->ns - phase->latest.ns);
    const double values[PHASE_SERIES] = {sample->heap,      sample->heap_libc,
                                         sample->heap_size, sample->heap_floor,
                                         sample->objects,   sample->is_look ? NAN : rate};
    struct moment now = {(double)sample->iteration,
                         session_seconds(&watcher->session, (double)sample->ns / 1e9)};
    for (size_t i = 0; i < PHASE_SERIES; i++)
        monitor_record(&watcher->session.host, phase->series[i], now, values[i]);
    phase->seen.longest_without_wait =
        fmax(phase->seen.longest_without_wait, (double)(sample->iteration - phase->waited_at));
    if (sample->has_waited)
        phase->waited_at = sample->iteration;
    phase->latest = *sample;
    if (sample->iteration - phase->first.iteration >=
        2 * (phase->earlier.iteration - phase->first.iteration)) {
        phase->long_ago = phase->earlier;
        phase->earlier = *sample;
    }
}

void phases_end_current(struct watcher *watcher, struct live_process *process)
{
    struct live_phase *phase = process->phase;
    if (phase)
        evidence_update_sites(phase, process->trace);
    phases_write(watcher, process);
    if (!phase)
        return;
    phase->rare_calls = evidence_rare_calls(phase, process->trace);
    phase_end(watcher, phase);
    process->phase = NULL;
}

static void take_sample(struct watcher *watcher, struct live_process *process,
                        const struct trace_sample *sample)
{
    if (sample->phase != process->phase_start.phase) {
        phases_end_current(watcher, process);
        process->phase_start = *sample;
    }
    if (!process->phase &&
        (sample->iteration - process->phase_start.iteration >= SETTLING_ITERATIONS ||
         (double)(sample->ns - process->phase_start.ns) / 1e9 >= SETTLING_SECONDS))
        begin_traced_phase(watcher, process);
    if (process->phase)
        add_sample(watcher, process->phase, sample);
}

/* The process has gone on since its sample, so what is read from outside has the present count. */
static void sample_from_outside(struct watcher *watcher, const struct live_process *process)
{
    struct session *session = &watcher->session;
    struct live_phase *phase = process->phase;
    const struct trace *trace = process->trace;
    double began = clock_seconds();
    if (trace->phase != phase->first.phase || trace->has_exited || began < phase->outside_due ||
        injection_told_status(&watcher->injection, process->pid) == TRACE_EXECUTED)
        return;
    struct moment now = {(double)trace_signature(trace, phase->first.marker)->count,
                         session_seconds(session, clock_seconds())};
    monitors_sample_worker(session->monitors, &phase->worker, now);
    if (!watcher->leader) {
        watcher->leader = phase;
        watcher->shared_offset = fmax(0, watcher->shared_iteration - now.iteration);
    }
    if (watcher->leader == phase) {
        now.iteration = watcher->shared_iteration = now.iteration + watcher->shared_offset;
        monitors_sample_shared(session->monitors, now);
    }
    double age = (double)(phase->latest.ns - phase->first.ns) / 1e9;
    if (age >= YOUNG_PHASE_SECONDS)
        phase->outside_due =
            began + fmin((clock_seconds() - began) / OUTSIDE_SHARE, age / OUTSIDE_SAMPLES_PER_AGE);
}

/* The log holds only the latest calls, and the program may yet go on to other things. */
static void keep_suspect_calls(struct watcher *watcher, struct live_phase *phase)
{
    const struct leak_site_list *sites = &phase->seen.heap_sites;
    if (phase->calls || watcher->snapshot_count == MAX_SNAPSHOTS || !sites->count ||
        text_is(sites->items[0].call, SITE_OF_PROGRAM) || phase->seen.unreleased.count)
        return;
    phase->calls = injection_snapshot(&watcher->injection);
    watcher->snapshot_count++;
}

void phases_read_samples(struct watcher *watcher, struct live_process *process)
{
    const struct trace *trace = process->trace;
    uint64_t taken = trace->samples_taken;
    bool has_news = taken != process->samples_read;
    if (taken - process->samples_read > TRACE_SAMPLES - SAMPLES_IN_WRITING)
        process->samples_read = taken - (TRACE_SAMPLES - SAMPLES_IN_WRITING);
    for (; process->samples_read < taken; process->samples_read++) {
        struct trace_sample sample = trace->samples[process->samples_read % TRACE_SAMPLES];
        if (sample.marker)
            take_sample(watcher, process, &sample);
    }
    struct live_phase *phase = process->phase;
    if (!phase || !has_news)
        return;
    sample_from_outside(watcher, process);
    uint64_t iteration = phase->latest.iteration;
    if (iteration >= phase->review_due) {
        phase->review_due = iteration + (iteration - phase->first.iteration) / REVIEWS_PER_AGE + 1;
        evidence_update_sites(phase, trace);
        phases_write(watcher, process);
        keep_suspect_calls(watcher, phase);
    }
}

void phases_read_last_look(struct watcher *watcher, struct live_process *process)
{
    struct trace_sample look = process->trace->look;
    struct live_phase *phase = process->phase;
    if (phase && look.is_look && look.phase == phase->first.phase &&
        look.iteration > phase->latest.iteration)
        add_sample(watcher, phase, &look);
}

void phases_write(struct watcher *watcher, struct live_process *process)
{
    FOR_EACH_PHASE(watcher, phase)
    {
        if (phase->seen.process != (double)process->id)
            continue;
        evidence_update(phase, process->trace);
        journal_phase(watcher->session.journal, phase->worker.id, &phase->seen);
    }
}
