/* Whether the loop is so steady that hooks may leave out calls which tell little. */
#include "inject/tracer/internal.h"

#include <stdlib.h>
#include <string.h>

/* A short run gains little from it, and a loop's first seconds bring most of its surprises. */
#define STEADY_AFTER_SECONDS 5.0

static _Atomic double unsteady_at;
static _Atomic bool is_steady;

void steady_reset(void)
{
    is_steady = false;
    unsteady_at = clock_seconds();
}

/* The call in progress says where the driver leaks, and that the leak is the driver's. */
static bool driver_may_leak(const struct trace *trace)
{
    for (size_t i = 0; i < trace->library_count; i++) {
        const struct trace_library *library = &trace->libraries[i];
        if (strcmp(library->path, trace->device.library) == 0)
            return sites_rise_within(library->begin, library->end);
    }
    return false;
}

void steady_review(const struct trace *trace)
{
    is_steady = clock_seconds() - unsteady_at >= STEADY_AFTER_SECONDS &&
                !getenv(TRACE_EVERY_CALL_VARIABLE) && !driver_may_leak(trace);
}

bool tracer_is_steady(void)
{
    return is_steady;
}
