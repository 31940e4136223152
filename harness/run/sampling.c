#include "run/supervisor.h"

#include "base/clock.h"
#include "base/json.h"

#include <math.h>

enum { HEAP, HEAP_LIBC, RATE, LATENCY, LATENCY_MIN, LATENCY_MAX };

void sampling_begin(struct supervisor *supervisor, struct seat *seat)
{
    static const char *const about[WORKER_SERIES][3] = {
        [HEAP] = {"heap", "bytes", "judged"},
        [HEAP_LIBC] = {"heap_libc", "bytes", "support"},
        [RATE] = {"rate", "per_second", "timing"},
        [LATENCY] = {"latency", "seconds", "timing"},
        [LATENCY_MIN] = {"latency_min", "seconds", "timing"},
        [LATENCY_MAX] = {"latency_max", "seconds", "timing"},
    };
    json_t *owner = monitor_worker_owner(&seat->worker);
    for (size_t i = 0; i < WORKER_SERIES; i++)
        seat->series[i] =
            monitor_series(&supervisor->host, owner, about[i][0], about[i][1], about[i][2]);
    json_decref(owner);
}

void sampling_attach_evidence(struct supervisor *supervisor, const struct seat *seat,
                              json_t *evidence)
{
    journal_amend_series(supervisor->journal, seat->series[HEAP],
                         json_pack("{so}", "evidence", evidence));
}

struct moment sampling_seat_moment(const struct supervisor *supervisor, const struct seat *seat)
{
    double sum = 0;
    for (size_t i = 0; seat->flight && i < supervisor->lane_count; i++)
        sum += (double)FLIGHT_LOAD(seat->flight->lanes[i].verified);
    return (struct moment){(double)seat->iterations_before + sum / (double)supervisor->lane_count,
                           supervisor_seconds(supervisor, clock_seconds())};
}

struct moment sampling_run_moment(const struct supervisor *supervisor)
{
    struct moment mean = {0};
    for (size_t i = 0; i < supervisor->seat_count; i++) {
        struct moment moment = sampling_seat_moment(supervisor, &supervisor->seats[i]);
        mean.iteration += moment.iteration / (double)supervisor->seat_count;
        mean.seconds = moment.seconds;
    }
    return mean;
}

static void record_checkpoint(struct supervisor *supervisor, struct seat *seat,
                              const struct checkpoint *checkpoint)
{
    struct moment at = {(double)seat->iterations_before + checkpoint->iteration,
                        supervisor_seconds(supervisor, (double)checkpoint->ns / 1e9)};
    struct moment before = seat->last_checkpoint;
    at.seconds = fmax(at.seconds, before.seconds);
    /* The first iteration may compile a kernel, and says nothing of the loop's speed. */
    bool timed = seat->first_checkpoint.iteration > 0 && at.iteration > before.iteration;
    double rate = (at.iteration - before.iteration) / (at.seconds - before.seconds);
    const double values[WORKER_SERIES] = {
        checkpoint->heap,    checkpoint->heap_libc,   rate * (double)supervisor->options.threads,
        checkpoint->latency, checkpoint->latency_min, checkpoint->latency_max};
    for (size_t i = 0; i < (timed ? WORKER_SERIES : RATE); i++)
        monitor_record(&supervisor->host, seat->series[i], at, values[i]);
    if (seat->first_checkpoint.iteration == 0)
        seat->first_checkpoint = at;
    seat->last_checkpoint = at;
}

static bool leads(const struct supervisor *supervisor, const struct seat *seat)
{
    const struct seat *leader = supervisor->seats;
    while (leader < seat && (leader->state != SEAT_RUNNING ||
                             FLIGHT_LOAD(leader->flight->phase) != PHASE_LOOP))
        leader++;
    return leader == seat;
}

void sampling_read_checkpoints(struct supervisor *supervisor, struct seat *seat)
{
    struct flight *flight = seat->flight;
    uint32_t taken = atomic_load(&flight->checkpoints_taken);
    /* A driver's stray write may have hit the recorder. */
    if (taken == seat->checkpoints_read || taken - seat->checkpoints_read > FLIGHT_CHECKPOINTS)
        return;
    for (; seat->checkpoints_read != taken; seat->checkpoints_read++)
        record_checkpoint(supervisor, seat,
                          &flight->checkpoints[seat->checkpoints_read % FLIGHT_CHECKPOINTS]);
    /* A worker that has given up waiting for us may be tearing down by now. */
    if (FLIGHT_LOAD(flight->phase) == PHASE_LOOP && !seat->child.ended) {
        monitors_sample_worker(supervisor->monitors, &seat->worker,
                               sampling_seat_moment(supervisor, seat));
        if (leads(supervisor, seat))
            monitors_sample_shared(supervisor->monitors, sampling_run_moment(supervisor));
        if (FLIGHT_LOAD(flight->loop_ended_ns))
            monitors_poll(supervisor->monitors, sampling_run_moment(supervisor));
    }
    flight_mark_sampled(flight, taken);
}

void sampling_request_if_due(const struct supervisor *supervisor, struct seat *seat)
{
    double now = supervisor_seconds(supervisor, clock_seconds());
    double period = fmin(fmax(now / 16, 0.02), 1);
    if (supervisor->options.duration > 0)
        period = fmin(period, fmax(supervisor->options.duration / 100, 0.02));
    if (now - seat->last_checkpoint.seconds >= period)
        atomic_fetch_or(&seat->flight->request, REQUEST_CHECKPOINT);
}

uint64_t sampling_completed(const struct supervisor *supervisor)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < supervisor->seat_count; i++) {
        uint64_t completed = seat_completed(supervisor, &supervisor->seats[i]);
        least = completed < least ? completed : least;
    }
    return least;
}

static double seat_rate(const struct supervisor *supervisor, const struct seat *seat)
{
    struct moment first = seat->first_checkpoint;
    struct moment last = seat->last_checkpoint;
    if (last.iteration <= first.iteration)
        first = (struct moment){(double)seat->iterations_before, 0};
    double rate = (last.iteration - first.iteration) / (last.seconds - first.seconds);
    return isfinite(rate) ? rate * (double)supervisor->options.threads : 0;
}

void sampling_write_progress(struct supervisor *supervisor, bool with_workers)
{
    double total_rate = 0;
    double seconds = 0;
    for (struct seat *seat = supervisor->seats; seat < supervisor->seats + supervisor->seat_count;
         seat++) {
        if (!seat->summary)
            continue;
        json_set_count(seat->summary, "completed", seat_completed(supervisor, seat));
        json_set_number(seat->summary, "per_second", seat_rate(supervisor, seat));
        total_rate += seat_rate(supervisor, seat);
        uint64_t ended_ns = FLIGHT_LOAD(seat->flight->loop_ended_ns);
        seconds = fmax(seconds, supervisor_seconds(supervisor, ended_ns ? (double)ended_ns / 1e9
                                                                        : clock_seconds()));
    }
    json_t *iterations = json_object();
    json_set_count(iterations, "completed", sampling_completed(supervisor));
    json_set_number(iterations, "per_second", round(total_rate * 1e3) / 1e3);
    json_set_number(iterations, "seconds", round(seconds * 1e6) / 1e6);
    journal_fact(supervisor->journal, "iterations", iterations);
    if (with_workers)
        journal_fact(supervisor->journal, "workers", json_incref(supervisor->workers));
}
