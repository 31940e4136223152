/* Whether the loop is so steady that hooks may leave out calls which tell little. */
#include "inject/tracer/internal.h"

#include <stdlib.h>

/* A short run gains little from it, and a loop's first seconds bring most of its surprises. */
#define STEADY_AFTER_SECONDS 5.0

static _Atomic double unsteady_at;
static _Atomic bool is_steady;

/* At the latest review. */
static struct {
    bool heap_grows, launches;
    uint64_t launches_made;
    int64_t most_taken[USAGE_KINDS];
} earlier;

void steady_reset(void)
{
    is_steady = false;
    unsteady_at = clock_seconds();
}

/* What grows is the driver's if it is taken inside a call, so all calls must be known until it is
 * clear that the program takes it. */
static bool has_growth_to_explain(const struct trace_sample *sample)
{
    bool has_growth =
        sites_see_growth() && (!earlier.heap_grows || sites_rise_in_driver(is_driver_code));
    earlier.heap_grows = sites_see_growth();
    for (size_t what = 0; what < USAGE_KINDS; what++) {
        int64_t taken = sample->usage[SIDE_PROGRAM][what] + sample->usage[SIDE_DRIVER][what];
        if (taken > earlier.most_taken[what]) {
            earlier.most_taken[what] = taken;
            has_growth = true;
        }
    }
    return has_growth;
}

/* They may be failing in the part that is left out. */
static bool have_launches_ceased(const struct trace_sample *sample)
{
    bool launched = earlier.launches;
    earlier.launches = sample->launches > earlier.launches_made;
    earlier.launches_made = sample->launches;
    return launched && !earlier.launches;
}

void steady_review(const struct trace *trace)
{
    const struct trace_sample *sample = &trace->samples[(trace->samples_taken - 1) % TRACE_SAMPLES];
    if (has_growth_to_explain(sample))
        steady_reset();
    if (have_launches_ceased(sample))
        steady_reset();
    is_steady =
        clock_seconds() - unsteady_at >= STEADY_AFTER_SECONDS && !getenv(TRACE_EVERY_CALL_VARIABLE);
}

bool tracer_is_steady(void)
{
    return is_steady;
}

void tracer_set_muted(bool is_muted)
{
    tracer_trace->is_muted = is_muted;
}
