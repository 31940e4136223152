#include "inject/recorder/pace.h"

#include "core/base/clock.h"

/* To record a launch takes up to 3 microseconds, so a slower lap costs less than 0.5%. */
#define FAST_LAP_SECONDS 5.0
#define SHORTEST_REST_SECONDS 1.0
#define LONGEST_REST_SECONDS 60.0
enum { MOST_SKIPPED_BEATS = 24 * LOG_ENTRIES };

struct pace pace;

static _Atomic double began; /* the lap, or the rest */
static _Atomic uint64_t beats_before_rest, beats_before_news;

static void wake(double now)
{
    began = now;
    pace.rests = false;
}

/* A rest is no longer than what came since the last new call, which may have been mere set-up. */
static bool has_rested_enough(uint64_t beats)
{
    uint64_t skipped = beats - beats_before_rest;
    bool has_skipped_enough =
        skipped >= MOST_SKIPPED_BEATS || skipped >= beats_before_rest - beats_before_news;
    return clock_seconds() - began >=
           (has_skipped_enough ? SHORTEST_REST_SECONDS : LONGEST_REST_SECONDS);
}

void pace_beat(struct log *log, _Atomic bool *heard)
{
    uint64_t beats = atomic_load_explicit(&pace.beats, memory_order_relaxed) + 1;
    atomic_store_explicit(&pace.beats, beats, memory_order_relaxed);
    atomic_store_explicit(&log->beat_count, beats, memory_order_relaxed);
    if (!*heard) {
        *heard = true;
        beats_before_news = beats;
        if (pace.rests || beats == 1)
            wake(clock_seconds());
    } else if (beats % PACE_BEATS_PER_LOOK == 0 && pace.rests && has_rested_enough(beats)) {
        wake(clock_seconds());
    }
}

void pace_end_lap(void)
{
    double now = clock_seconds();
    bool rests = now - began < FAST_LAP_SECONDS;
    began = now;
    beats_before_rest = pace.beats;
    pace.rests = rests;
}
