#include "engine/supervisor/supervisor.h"

#include "core/base/clock.h"
#include "core/base/json.h"
#include "engine/stacks.h"

#include <math.h>

enum { HEAP, HEAP_LIBC, HEAP_SIZE, RATE, LATENCY, LATENCY_MIN, LATENCY_MAX };

void sampling_begin(struct supervisor *run, struct slot *slot)
{
    static const struct {
        enum metric_id metric;
        enum role role;
    } kinds[WORKER_SERIES] = {
        [HEAP] = {METRIC_HEAP, ROLE_JUDGED},
        [HEAP_LIBC] = {METRIC_HEAP_LIBC, ROLE_SUPPORT},
        [HEAP_SIZE] = {METRIC_HEAP_SIZE, ROLE_SUPPORT},
        [RATE] = {METRIC_RATE, ROLE_TIMING},
        [LATENCY] = {METRIC_LATENCY, ROLE_TIMING},
        [LATENCY_MIN] = {METRIC_LATENCY_MIN, ROLE_TIMING},
        [LATENCY_MAX] = {METRIC_LATENCY_MAX, ROLE_TIMING},
    };
    struct journal *journal = run->session.journal;
    struct source source = monitor_worker_source(&slot->worker);
    for (size_t i = 0; i < WORKER_SERIES; i++) {
        struct about about = about_metric(&source, kinds[i].metric, kinds[i].role);
        slot->series[i] = journal_series(journal, &about);
        /* Under churn a worker's series are only context. But the heap at the end of each worker
         * is level, unless something that outlives workers feeds it. */
        if (i == HEAP && run->options.churn)
            journal_amend_series(journal, slot->series[i], &about);
        about_free(&about);
    }
    if (run->is_burn)
        slot->work_series = monitor_series(
            &run->session.host, &source,
            run->work.operations > 0 ? METRIC_ARITHMETIC : METRIC_BANDWIDTH, ROLE_CONTEXT, NAN);
    source_free(&source);
}

void sampling_read_sites(struct supervisor *run, const struct slot *slot)
{
    stacks_journal_heap_sites(run->session.journal, slot->series[HEAP],
                              &slot->process.flight->heap_sites, run->request->backend);
}

struct moment sampling_slot_moment(const struct supervisor *run, const struct slot *slot)
{
    double sum = 0;
    for (size_t i = 0; slot->process.flight && i < run->lane_count; i++)
        sum += (double)FLIGHT_LOAD(slot->process.flight->lanes[i].verified);
    return (struct moment){(double)slot->process.iterations_before + sum / (double)run->lane_count,
                           session_seconds(&run->session, clock_seconds())};
}

double sampling_iteration(const struct session *session)
{
    const struct supervisor *run = (const struct supervisor *)session;
    double sum = 0;
    FOR_EACH_SLOT (run, slot)
        sum += sampling_slot_moment(run, slot).iteration;
    return sum / (double)run->slot_count;
}

static void record_checkpoint(struct supervisor *run, struct slot *slot,
                              const struct checkpoint *checkpoint)
{
    struct moment at = {(double)slot->process.iterations_before + checkpoint->iteration,
                        session_seconds(&run->session, (double)checkpoint->ns / 1e9)};
    struct moment before = slot->last_checkpoint;
    at.seconds = fmax(at.seconds, before.seconds);
    /* The first iteration may compile a kernel, and says nothing of the loop's speed. */
    bool timed = slot->first_checkpoint.iteration > 0 && at.iteration > before.iteration;
    double rate = (at.iteration - before.iteration) / (at.seconds - before.seconds);
    const double values[WORKER_SERIES] = {
        checkpoint->heap,       checkpoint->heap_libc,
        checkpoint->heap_size,  rate * (double)run->options.threads,
        checkpoint->latency,    checkpoint->latency_min,
        checkpoint->latency_max};
    size_t recorded = timed ? WORKER_SERIES : RATE;
    if (run->options.churn)
        recorded = checkpoint->iteration == (double)run->options.churn ? RATE : 0;
    if (checkpoint->iteration > (double)run->options.depth && checkpoint->latency > 0)
        slot->process.latency = checkpoint->latency;
    for (size_t i = 0; i < recorded; i++)
        monitor_record(&run->session.host, slot->series[i], at, values[i]);
    if (run->is_burn && recorded > RATE)
        monitor_record(&run->session.host, slot->work_series, at,
                       values[RATE] *
                           (run->work.operations > 0 ? run->work.operations : run->work.bytes));
    if (slot->first_checkpoint.iteration == 0)
        slot->first_checkpoint = at;
    slot->last_checkpoint = at;
}

static bool leads(const struct supervisor *run, const struct slot *slot)
{
    const struct slot *leader = run->slots;
    while (leader < slot && (leader->state != SLOT_RUNNING ||
                             FLIGHT_LOAD(leader->process.flight->phase) != PHASE_LOOP))
        leader++;
    return leader == slot;
}

/* A reading that is taken while the loop goes on belongs to a later iteration than it is filed
 * under. That matters only if it rises. The heap is exempt, since the worker reads it itself. */
static bool readings_rise(const struct supervisor *run, const struct slot *slot)
{
    const struct record *record = journal_record(run->session.journal);
    for (size_t i = 0; i < record->series_count; i++) {
        const struct series *series = &record->series[i];
        if (series->about.role == ROLE_JUDGED && series->about.source.pid == slot->worker.pid &&
            i != slot->series[HEAP] && series->count >= 2 &&
            series->points[series->count - 1].value > series->points[series->count - 2].value)
            return true;
    }
    return false;
}

void sampling_read_checkpoints(struct supervisor *run, struct slot *slot)
{
    struct flight *flight = slot->process.flight;
    uint32_t taken = atomic_load(&flight->checkpoints_taken);
    /* A driver's stray write may have hit the recorder. */
    if (taken == slot->process.checkpoints_read ||
        taken - slot->process.checkpoints_read > FLIGHT_CHECKPOINTS)
        return;
    bool is_first = slot->process.checkpoints_read == 1;
    bool is_wanted = false;
    for (; slot->process.checkpoints_read != taken; slot->process.checkpoints_read++) {
        const struct checkpoint *checkpoint =
            &flight->checkpoints[slot->process.checkpoints_read % FLIGHT_CHECKPOINTS];
        record_checkpoint(run, slot, checkpoint);
        is_wanted |= checkpoint->wants_readings;
    }
    if (is_first)
        startup_write(run, slot);
    if (is_first && !run->options.churn)
        sampling_write_progress(&run->session);
    is_wanted &= !run->options.churn || is_first || FLIGHT_LOAD(flight->loop_ended_ns);
    /* A worker that has given up waiting for us may be tearing down by now. */
    if (slot->process.monitored && is_wanted && FLIGHT_LOAD(flight->phase) == PHASE_LOOP &&
        !slot->process.child.ended) {
        monitors_sample_worker(run->session.monitors, &slot->worker,
                               sampling_slot_moment(run, slot));
        FLIGHT_STORE(flight->readings_rise, !run->options.churn && readings_rise(run, slot));
        if (leads(run, slot) && !run->options.churn)
            monitors_sample_shared(run->session.monitors, session_moment(&run->session));
        /* A fast leak takes gigabytes before the next tick. */
        if (run->options.max_growth && !run->trial)
            session_show_observer(&run->session);
        if (FLIGHT_LOAD(flight->loop_ended_ns)) {
            session_poll_monitors(&run->session);
            monitors_loop_ended(run->session.monitors, &slot->worker);
        }
    }
    flight_mark_sampled(flight, taken);
}

void sampling_request_if_due(const struct supervisor *run, struct slot *slot)
{
    double now = session_seconds(&run->session, clock_seconds());
    double period = fmin(fmax(now / 16, 0.02), 1);
    if (run->options.duration > 0)
        period = fmin(period, fmax(run->options.duration / 100, 0.02));
    if (now - slot->last_checkpoint.seconds >= period)
        atomic_fetch_or(&slot->process.flight->request, REQUEST_CHECKPOINT);
}

uint64_t sampling_completed(const struct session *session)
{
    const struct supervisor *run = (const struct supervisor *)session;
    uint64_t least = UINT64_MAX;
    FOR_EACH_SLOT (run, slot) {
        uint64_t completed = slot_completed(run, slot);
        least = completed < least ? completed : least;
    }
    return least;
}

static double slot_rate(const struct supervisor *run, const struct slot *slot)
{
    struct moment first = slot->first_checkpoint;
    struct moment last = slot->last_checkpoint;
    if (last.iteration <= first.iteration)
        first = (struct moment){(double)slot->process.iterations_before, slot->process.let_run_at};
    double rate = (last.iteration - first.iteration) / (last.seconds - first.seconds);
    return isfinite(rate) ? rate * (double)run->options.threads : 0;
}

void sampling_summarise(const struct supervisor *run, struct slot *slot)
{
    json_set_count(slot->summary, "completed", slot_completed(run, slot));
    json_set_number(slot->summary, "per_second", slot_rate(run, slot));
    sharing_summarise_threads(run, slot);
}

/* The list of workers can be long, so it is written ever more seldom. */
static void write_workers_if_due(struct supervisor *run)
{
    double now = session_seconds(&run->session, clock_seconds());
    if (now < run->workers_due)
        return;
    run->workers_due = now + fmax(10, now / 4);
    FOR_EACH_WORKER (run, slot)
        sampling_summarise(run, slot);
    journal_fact(run->session.journal, "workers", json_incref(run->workers));
}

void sampling_write_progress(struct session *session)
{
    struct supervisor *run = (struct supervisor *)session;
    double total_rate = 0;
    double seconds = 0;
    FOR_EACH_SLOT (run, slot) {
        if (!slot->summary || !slot->process.flight)
            continue;
        total_rate += slot_rate(run, slot);
        uint64_t ended_ns = FLIGHT_LOAD(slot->process.flight->loop_ended_ns);
        seconds = fmax(seconds, session_seconds(&run->session, ended_ns ? (double)ended_ns / 1e9
                                                                        : clock_seconds()));
    }

    /* The last of several workers may have lived for only a moment. */
    if (run->restarts && seconds > 0)
        total_rate = session_moment(&run->session).iteration *
                     (double)(run->slot_count * run->options.threads) / seconds;
    json_t *iterations = json_object();
    json_set_count(iterations, "completed", sampling_completed(session));
    json_set_number(iterations, "per_second", round(total_rate * 1e3) / 1e3);
    json_set_number(iterations, "seconds", seconds);
    journal_fact(run->session.journal, "iterations", iterations);
    write_workers_if_due(run);
}
