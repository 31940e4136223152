#include "engine/worker/checkpoints.h"

#include "core/base/clock.h"
#include "engine/worker/attribution.h"
#include "engine/worker/worker.h"
#include "inject/heap/heap.h"

#include <math.h>

#define EVEN_CHECKPOINTS 150.0
/* Checkpoints this far apart cost a loop next to nothing. */
#define CHEAP_PERIOD_SECONDS 0.04

/* The heap costs microseconds to read, and the monitors half a millisecond. So a fast loop has them
 * read at only some checkpoints: by time, but often enough for a verdict however short the run. */
#define READINGS_PERIOD_SECONDS 0.1
#define EVEN_READINGS 40.0
#define READINGS_GROWTH 0.25

/* A loop that wants its next readings sooner than this would outrun them. */
#define HOLD_BELOW_NS 1000000
#define SUPERVISOR_PATIENCE_SECONDS 2.0

uint64_t checkpoints_stride(uint64_t iteration, uint64_t planned_iterations, double seconds)
{
    double reached = (double)iteration;
    double densest = fmax(8, reached / 64);
    double sparsest = fmax(64, reached / 16);
    double stride = fmin(fmax(reached / seconds * CHEAP_PERIOD_SECONDS, densest), sparsest);
    if (planned_iterations)
        stride = fmin(stride, (double)planned_iterations / EVEN_CHECKPOINTS + 1);
    return (uint64_t)stride;
}

void checkpoints_add_latency(struct checkpoints *checkpoints, double seconds)
{
    bool first = checkpoints->latency_count == 0;
    checkpoints->latency_min = first ? seconds : fmin(checkpoints->latency_min, seconds);
    checkpoints->latency_max = first ? seconds : fmax(checkpoints->latency_max, seconds);
    checkpoints->latencies[checkpoints->latency_count++ % LATENCY_SAMPLES] = seconds;
}

/* An insertion sort, because qsort may allocate. */
static double median(double *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        double value = values[i];
        size_t place = i;
        for (; place > 0 && values[place - 1] > value; place--)
            values[place] = values[place - 1];
        values[place] = value;
    }
    return values[count / 2];
}

static void take_latencies(struct checkpoints *checkpoints, struct checkpoint *checkpoint)
{
    size_t count = checkpoints->latency_count;
    checkpoints->latency_count = 0;
    checkpoint->latency =
        count ? median(checkpoints->latencies, count < LATENCY_SAMPLES ? count : LATENCY_SAMPLES)
              : NAN;
    checkpoint->latency_min = count ? checkpoints->latency_min : NAN;
    checkpoint->latency_max = count ? checkpoints->latency_max : NAN;
}

static struct libc_heap libc_heap_if_due(struct checkpoints *checkpoints, uint64_t now,
                                         bool is_last)
{
    enum { FREE_NS = 50000, COST_DIVISOR = 300 };
    if (now < checkpoints->libc_due_ns && !is_last)
        return (struct libc_heap){NAN, NAN};
    struct libc_heap heap = heap_of_libc();
    uint64_t cost = clock_ns() - now;
    checkpoints->libc_due_ns = cost > FREE_NS ? now + cost * COST_DIVISOR : 0;
    return heap;
}

/* A supervisor that is stalled, by its disk for instance, costs samples but not the run. */
static void await_supervisor(struct checkpoints *checkpoints, uint32_t count, bool insist)
{
    double patience = checkpoints->supervisor_late && !insist ? 0 : SUPERVISOR_PATIENCE_SECONDS;
    checkpoints->supervisor_late = !flight_await_sampled(checkpoints->flight, count, patience);
}

static bool readings_are_due(const struct checkpoints *checkpoints, double iteration, uint64_t now)
{
    double stride = iteration * READINGS_GROWTH;
    double period = READINGS_PERIOD_SECONDS;
    if (checkpoints->planned_iterations)
        stride = fmin(stride, (double)checkpoints->planned_iterations / EVEN_READINGS);
    if (checkpoints->planned_seconds > 0)
        period = fmin(period, checkpoints->planned_seconds / EVEN_READINGS);
    return iteration - checkpoints->readings_iteration >= stride ||
           (double)(now - checkpoints->readings_ns) / 1e9 >= period;
}

void checkpoints_take(struct checkpoints *checkpoints, double iteration, bool is_last)
{
    struct flight *flight = checkpoints->flight;
    uint64_t now = clock_ns();
    struct checkpoint checkpoint = {.iteration = iteration, .ns = now, .heap = heap_live_bytes()};
    struct libc_heap libc = libc_heap_if_due(checkpoints, now, is_last);
    checkpoint.heap_libc = libc.used;
    checkpoint.heap_size = libc.size;
    bool holds = is_last || checkpoints->always_hold || FLIGHT_LOAD(flight->readings_rise);
    checkpoint.wants_readings =
        holds || checkpoints->always_read || readings_are_due(checkpoints, iteration, now);
    take_latencies(checkpoints, &checkpoint);

    if (checkpoint.wants_readings)
        await_supervisor(checkpoints, checkpoints->readings_awaited, false);
    uint32_t taken = atomic_load(&flight->checkpoints_taken);
    if (taken - atomic_load(&flight->checkpoints_sampled) < FLIGHT_CHECKPOINTS) {
        flight->checkpoints[taken % FLIGHT_CHECKPOINTS] = checkpoint;
        atomic_store(&flight->checkpoints_taken, ++taken);
    }
    if (checkpoint.wants_readings) {
        worker_send_text("\n");
        if (holds || now - checkpoints->readings_ns < HOLD_BELOW_NS)
            await_supervisor(checkpoints, taken, is_last);
        checkpoints->readings_awaited = taken;
        checkpoints->readings_iteration = iteration;
        checkpoints->readings_ns = clock_ns();
    }
    attribution_checkpoint(&checkpoint, is_last);
}
