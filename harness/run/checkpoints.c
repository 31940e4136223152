#include "run/checkpoints.h"

#include "base/clock.h"
#include "base/files.h"
#include "probe/heap.h"
#include "run/attribution.h"
#include "run/worker.h"

#include <math.h>

#define EVEN_CHECKPOINTS 150.0
/* Checkpoints this far apart cost a loop next to nothing. */
#define CHEAP_PERIOD_SECONDS 0.04

/* A loop that reaches its next checkpoint sooner than this would outrun the readings of /proc. */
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

static double libc_heap_if_due(struct checkpoints *checkpoints, uint64_t now, bool is_last)
{
    enum { FREE_NS = 50000, COST_DIVISOR = 300 };
    if (now < checkpoints->libc_due_ns && !is_last)
        return NAN;
    double bytes = heap_libc_bytes();
    uint64_t cost = clock_ns() - now;
    checkpoints->libc_due_ns = cost > FREE_NS ? now + cost * COST_DIVISOR : 0;
    return bytes;
}

/* A supervisor that is stalled, by its disk for instance, costs samples but not the run. */
static void await_supervisor(struct checkpoints *checkpoints, uint32_t count, bool insist)
{
    double patience = checkpoints->supervisor_late && !insist ? 0 : SUPERVISOR_PATIENCE_SECONDS;
    checkpoints->supervisor_late = !flight_await_sampled(checkpoints->flight, count, patience);
}

void checkpoints_take(struct checkpoints *checkpoints, double iteration, bool is_last)
{
    struct flight *flight = checkpoints->flight;
    uint64_t now = clock_ns();
    struct checkpoint checkpoint = {.iteration = iteration, .ns = now, .heap = heap_live_bytes()};
    checkpoint.heap_libc = libc_heap_if_due(checkpoints, now, is_last);
    take_latencies(checkpoints, &checkpoint);

    uint32_t taken = atomic_load(&flight->checkpoints_taken);
    await_supervisor(checkpoints, taken, false);
    if (taken - atomic_load(&flight->checkpoints_sampled) < FLIGHT_CHECKPOINTS) {
        flight->checkpoints[taken % FLIGHT_CHECKPOINTS] = checkpoint;
        atomic_store(&flight->checkpoints_taken, ++taken);
        fd_write_all(WORKER_MESSAGE_FD, "\n", 1);
    }
    if (is_last || checkpoints->always_hold || now - checkpoints->last_ns < HOLD_BELOW_NS)
        await_supervisor(checkpoints, taken, is_last);
    attribution_checkpoint(&checkpoint, is_last);
    checkpoints->last_ns = clock_ns();
}
