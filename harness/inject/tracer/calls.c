/* The path that every call takes: it is counted, and now and then sets off a review or a sample. */
#include "inject/tracer/internal.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNATURE_PROBES = 32, CALLS_BETWEEN_STREAKS = 64 };
enum { CALLS_TO_SURVIVE = 16 }; /* good ones after an error: the program expected that error */

static pthread_mutex_t naming = PTHREAD_MUTEX_INITIALIZER;
static char name_texts[TRACE_CALLS][TRACE_NAME] = {"another call"};
static uint16_t name_count = 1;
static char kernel_names[TRACE_KERNELS][TRACE_KERNEL_NAME];
static uint16_t kernel_count = 1;

/* What the user has asked for. */
static _Atomic uint16_t named_marker;
static _Atomic bool kernel_marks[TRACE_KERNELS];
static uint64_t wait_from = UINT64_MAX;

static struct schedule {
    _Atomic uint64_t review_due, sample_due, sample_overdue, look_due;
    _Atomic uint64_t phase_began;  /* `calls` at that time */
    _Atomic bool may_have_backlog; /* at the latest sample */
    _Atomic uint32_t signatures, lanes;
    _Atomic bool is_busy;
} schedule;

static _Thread_local struct {
    const struct trace *trace;
    struct flight_lane *lane, *between_calls;
    unsigned depth; /* a callback may make calls inside a call */
} thread;

void calls_start(struct trace *trace)
{
    schedule = (struct schedule){0};
    pthread_mutex_lock(&naming);
    const char *first_wait = getenv(TRACE_WAIT_VARIABLE);
    wait_from = first_wait ? strtoull(first_wait, NULL, 10) : UINT64_MAX;
    memcpy(trace->kernel_names, kernel_names, sizeof kernel_names);
    memcpy(trace->call_names, name_texts, sizeof name_texts);
    pthread_mutex_unlock(&naming);
}

void calls_after_fork(void)
{
    naming = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    thread.depth = 0;
}

/* C++ mangles a name into its length and itself. */
static bool is_marker(const char *kernel)
{
    const char *marker = getenv(TRACE_MARKER_VARIABLE);
    if (!marker)
        return false;
    char mangled[TRACE_KERNEL_NAME];
    snprintf(mangled, sizeof mangled, "%zu%s", strlen(marker), marker);
    return strcmp(kernel, marker) == 0 ||
           (strncmp(kernel, "_Z", 2) == 0 && strstr(kernel, mangled));
}

uint16_t tracer_name_kernel(const char *name)
{
    steady_reset();
    pthread_mutex_lock(&naming);
    uint16_t kernel = 1;
    while (kernel < kernel_count && strncmp(kernel_names[kernel], name, TRACE_KERNEL_NAME - 1) != 0)
        kernel++;
    if (kernel == kernel_count && kernel < TRACE_KERNELS) {
        snprintf(kernel_names[kernel_count++], TRACE_KERNEL_NAME, "%s", name);
        kernel_marks[kernel] = is_marker(name);
        if (tracer_trace)
            memcpy(tracer_trace->kernel_names[kernel], kernel_names[kernel], TRACE_KERNEL_NAME);
    }
    pthread_mutex_unlock(&naming);
    return kernel % TRACE_KERNELS;
}

uint16_t tracer_name_call(const char *name)
{
    pthread_mutex_lock(&naming);
    uint16_t call = 1;
    while (call < name_count && strncmp(name_texts[call], name, TRACE_NAME - 1) != 0)
        call++;
    if (call == name_count && call < TRACE_CALLS - 1) {
        snprintf(name_texts[name_count++], TRACE_NAME, "%s", name);
        const char *marker = getenv(TRACE_MARKER_VARIABLE);
        if (marker && strcmp(marker, name) == 0)
            named_marker = call;
    } else if (call == name_count) {
        memcpy(name_texts[call], name_texts[0], TRACE_NAME);
    }
    if (tracer_trace)
        memcpy(tracer_trace->call_names[call], name_texts[call], TRACE_NAME);
    pthread_mutex_unlock(&naming);
    return call;
}

/* Returns its index + 1, or 0 if the table is full. */
static uint32_t find_signature(struct trace *trace, uint16_t call, uintptr_t caller, unsigned flags,
                               uint64_t detail)
{
    uint64_t key =
        ((caller ^ detail) * 0x9E3779B97F4A7C15U + (call << 8 | flags)) * 0xD6E8FEB86659FD93U | 1;
    for (uint32_t n = 0; n < SIGNATURE_PROBES; n++) {
        uint32_t index = ((uint32_t)(key >> 40) + n) % TRACE_SIGNATURES;
        struct trace_signature *signature = &trace->signatures[index];
        uint64_t found = FLIGHT_LOAD(signature->key);
        if (!found && atomic_compare_exchange_strong(&signature->key, &found, key)) {
            signature->first_iteration = trace_iteration(trace);
            signature->caller = caller;
            signature->call = call;
            signature->flags = (uint16_t)flags;
            signature->serial = schedule.signatures++;
            return index + 1;
        }
        if (found == key)
            return index + 1;
    }
    return 0;
}

static uint32_t find_named_marker(struct trace *trace, uint16_t call)
{
    uint32_t signature = find_signature(trace, call, 0, CALL_BLOCKS, 0);
    if (!FLIGHT_LOAD(trace->marker)) {
        trace->phase = 1;
        trace->marker = signature;
    }
    return signature;
}

static void count_call(struct trace *trace, struct trace_signature *signature)
{
    uint64_t before = FLIGHT_LOAD(signature->latest_call);
    uint64_t now = atomic_fetch_add_explicit(&trace->calls, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&signature->count, 1, memory_order_relaxed);
    FLIGHT_STORE(signature->latest_call, now);
    /* Two threads at once only lose a gap. */
    struct trace_gaps gaps = signature->gaps;
    double gap = (double)(int64_t)(now - before);
    signature->gaps =
        before > FLIGHT_LOAD(schedule.phase_began)
            ? (struct trace_gaps){gaps.count + 1, gaps.sum + gap, gaps.squares + gap * gap}
            : (struct trace_gaps){0};
}

void tracer_enter(struct traced_call *call, unsigned flags, uint64_t detail)
{
    struct trace *trace = tracer_trace;
    if (__builtin_expect(thread.trace != trace, 0)) {
        thread.trace = trace;
        thread.lane = &trace->lanes[schedule.lanes++ % TRACE_LANES];
    }
    if (thread.depth++ == 0)
        thread.between_calls = flight_current_lane ? thread.lane : NULL;
    flight_current_lane = thread.lane;

    call->signature =
        call->call == FLIGHT_LOAD(named_marker) || FLIGHT_LOAD(kernel_marks[call->kernel])
            ? find_named_marker(trace, call->call)
            : find_signature(trace, call->call, (uintptr_t)call->caller, flags, detail);
    if (call->signature) {
        struct trace_signature *signature = &trace->signatures[call->signature - 1];
        FLIGHT_STORE(trace->latest, call->signature);
        if (!(signature->flags & CALL_MINOR))
            count_call(trace, signature);
    }
    uint64_t iteration = trace_iteration(trace);
    call->flags = (uint16_t)flags;
    call->launches_before = FLIGHT_LOAD(trace->launches_made);
    if (flags & CALL_LAUNCHES) {
        /* Not an atomic addition: two threads at once only lose one entry of the list. */
        trace->launches[call->launches_before % TRACE_LAUNCHES] =
            (struct trace_launch){iteration, call->call, call->kernel};
        FLIGHT_STORE(trace->launches_made, call->launches_before + 1);
    }
    FLIGHT_STORE(thread.lane->iteration, iteration);
    FLIGHT_STORE(thread.lane->step, call->kernel);
    flight_enter(thread.lane, call->call);
}

/* A sample waits a while for a call that blocks, so that a backlog does not look like a leak. If it
 * gives up, another is taken at the next such call, which may be the program's last. */
static bool is_sample_due(const struct trace *trace, uint32_t signature)
{
    const struct trace_signature *marker = trace_signature(trace, FLIGHT_LOAD(trace->marker));
    if (!marker || !signature)
        return false;
    const struct trace_signature *own = trace_signature(trace, signature);
    if (FLIGHT_LOAD(marker->count) < FLIGHT_LOAD(schedule.sample_due))
        return FLIGHT_LOAD(schedule.may_have_backlog) && own->flags & CALL_BLOCKS;
    if (marker->flags & CALL_BLOCKS)
        return own == marker;
    return own->flags & CALL_BLOCKS ||
           (own == marker && FLIGHT_LOAD(marker->count) >= FLIGHT_LOAD(schedule.sample_overdue));
}

static bool is_look_due(const struct trace *trace, uint32_t signature)
{
    const struct trace_signature *marker = trace_signature(trace, FLIGHT_LOAD(trace->marker));
    const struct trace_signature *own = trace_signature(trace, signature);
    return marker && own && own->flags & CALL_BLOCKS &&
           (own == marker || !(marker->flags & CALL_BLOCKS)) &&
           FLIGHT_LOAD(marker->count) >= FLIGHT_LOAD(schedule.look_due);
}

static __attribute__((noinline)) void do_what_is_due(struct trace *trace, uint32_t signature)
{
    if (atomic_exchange(&schedule.is_busy, true))
        return;
    int saved = errno;
    if (trace->calls >= schedule.review_due) {
        uint32_t phase = trace->phase;
        schedule.review_due = period_review(trace);
        if (trace->phase != phase) {
            schedule.sample_due = schedule.sample_overdue = 0;
            schedule.phase_began = trace->calls;
            steady_reset();
        }
    }
    if (is_sample_due(trace, signature)) {
        uint64_t iteration = trace_signature(trace, trace->marker)->count;
        bool has_waited = trace_signature(trace, signature)->flags & CALL_BLOCKS;
        schedule.may_have_backlog = !has_waited && period_flags() & CALL_PILES_UP;
        schedule.sample_due = samples_take(trace, iteration, has_waited);
        schedule.sample_overdue = 2 * schedule.sample_due - iteration;
        schedule.look_due = iteration + 1;
        if (!named_marker) /* which might be left out */
            steady_review(trace);
    } else if (is_look_due(trace, signature)) {
        schedule.look_due = samples_look(trace, trace_signature(trace, trace->marker)->count);
    }
    errno = saved;
    schedule.is_busy = false;
}

bool tracer_wants_wait(void)
{
    return FLIGHT_LOAD(thread.lane->iteration) >= wait_from;
}

static void note_success(struct trace *trace, const struct traced_call *call)
{
    if (call->flags & CALL_USES_DEVICE && !FLIGHT_LOAD(trace->has_used_device)) {
        trace->has_used_device = true;
        ends_catch_faults();
    }
    if ((call->flags & (CALL_BLOCKS | CALL_MINOR)) == CALL_BLOCKS)
        FLIGHT_STORE(trace->launches_done, call->launches_before);
    else if (call->flags & CALL_LAUNCHES && tracer_wants_wait())
        FLIGHT_STORE(trace->launches_done, call->launches_before + 1);
}

void tracer_leave(const struct traced_call *call)
{
    struct trace *trace = tracer_trace;
    if (!thread.depth || --thread.depth || !trace)
        return;
    if (!call->has_failed)
        note_success(trace, call);
    flight_leave(thread.lane);
    flight_current_lane = thread.between_calls;
    if (FLIGHT_LOAD(trace->calls) >= FLIGHT_LOAD(schedule.review_due) ||
        is_sample_due(trace, call->signature) || is_look_due(trace, call->signature))
        do_what_is_due(trace, call->signature);
}

bool tracer_is_in_call(void)
{
    return thread.depth > 0;
}

/* Whether the same error came from the same place before, and the program went on. */
static bool is_expected(struct trace *trace, const struct traced_call *call, int status)
{
    if (!call->signature)
        return false;
    struct trace_signature *signature = &trace->signatures[call->signature - 1];
    int64_t good_calls = (int64_t)(trace->calls - trace->failure.count);
    if (signature->status != status) {
        signature->status = status;
        signature->failed_after = good_calls;
    }
    return good_calls - signature->failed_after > CALLS_TO_SURVIVE;
}

void tracer_fail(struct traced_call *call, int status, const char *error, bool is_kernel_fault)
{
    struct trace *trace = tracer_trace;
    call->has_failed = true;
    if (!trace)
        return;
    struct trace_failure *failure = &trace->failure;
    failure->count++;
    steady_reset();
    if (is_expected(trace, call, status) && !is_kernel_fault)
        return;
    if (!failure->latest_at || trace->calls + 1 - failure->latest_at > CALLS_BETWEEN_STREAKS ||
        is_kernel_fault > failure->is_kernel_fault) {
        failure->call = call->call;
        failure->iteration = FLIGHT_LOAD(thread.lane->iteration);
        failure->launches_made = trace->launches_made;
        failure->launches_done = trace->launches_done;
        failure->is_kernel_fault = is_kernel_fault;
        snprintf(failure->error, sizeof failure->error, "%s", error);
    }
    failure->latest_at = trace->calls + 1;
}
