#include "inject/recorder/pace.h"

#include "core/base/clock.h"

#include <math.h>

/* To record a launch takes up to 3 microseconds, so a slower lap costs less than 0.5%. */
#define FAST_LAP_SECONDS 5.0
#define SHORTEST_REST_SECONDS 1.0
#define LONGEST_REST_SECONDS 60.0
#define MOST_LAPS_SKIPPED 64.0
#define REST_GROWTH 8.0

struct pace pace = {.lap = 1};

static _Atomic double lap_began; /* during a rest, when the next will */
static _Atomic double rest_began;
/* It starts low and grows, since the first laps of a loop may be those of mere set-up. */
static _Atomic double laps_to_skip = 1;

static void wake(double now)
{
    lap_began = now;
    pace.lap = pace.lap % UINT8_MAX + 1;
    pace.rests = false;
}

void pace_beat(struct log *log, _Atomic uint8_t *heard)
{
    uint64_t beats = atomic_load_explicit(&pace.beats, memory_order_relaxed) + 1;
    atomic_store_explicit(&pace.beats, beats, memory_order_relaxed);
    atomic_store_explicit(&log->beat_count, beats, memory_order_relaxed);
    if (!*heard) {
        laps_to_skip = 1;
        if (pace.rests || beats == 1)
            wake(clock_seconds());
    } else if (pace.rests && *heard != pace.lap) {
        /* The ring lacks this call. It may be a rare one of the same loop, so the rest goes on. */
        laps_to_skip = 1;
        lap_began = rest_began + SHORTEST_REST_SECONDS;
    } else if (beats % PACE_BEATS_PER_LOOK == 0 && pace.rests && clock_seconds() >= lap_began) {
        wake(clock_seconds());
    }
    atomic_store_explicit(heard, pace.lap, memory_order_relaxed);
}

void pace_end_lap(void)
{
    double now = clock_seconds(), seconds = now - lap_began;
    if (seconds >= FAST_LAP_SECONDS) {
        wake(now);
        return;
    }
    rest_began = now;
    lap_began =
        now + fmin(fmax(seconds * laps_to_skip, SHORTEST_REST_SECONDS), LONGEST_REST_SECONDS);
    laps_to_skip = fmin(REST_GROWTH * laps_to_skip, MOST_LAPS_SKIPPED);
    pace.rests = true;
}
