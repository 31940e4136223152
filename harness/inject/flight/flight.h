/* The flight recorder: memory that a worker shares with its supervisor. The worker writes it with
 * plain stores before each driver call, so it tells where the worker was even after SIGKILL. */
#pragma once

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/libraries.h"
#include "inject/heap/sites.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FLIGHT_CALLS = 32, /* a power of two */
    FLIGHT_LANES = 256,
    FLIGHT_CHECKPOINTS = 256,
    FLIGHT_STACKS = 32,
    FLIGHT_FRAMES = 32,
    FLIGHT_PATH = 320,
    FLIGHT_NO_STEP = UINT16_MAX,
};

enum phase { PHASE_START, PHASE_SETUP, PHASE_LOOP, PHASE_TEARDOWN, PHASE_DONE };

enum flight_request { REQUEST_CHECKPOINT = 1, REQUEST_STOP = 2 };

/* Ordinary moves on every processor that we run on. */
#define FLIGHT_LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define FLIGHT_STORE(field, value) atomic_store_explicit(&(field), (value), memory_order_relaxed)

struct flight_call {
    uint64_t iteration;
    uint16_t call; /* index into the backend's call_names */
    uint16_t step; /* index into the plan */
};

/* One thread of the loop. Iterations are the worker's own, from 1. */
struct flight_lane {
    _Alignas(128) _Atomic uint64_t calls_made;
    _Atomic uint64_t iteration; /* the latest that has begun */
    _Atomic uint64_t verified;
    _Atomic bool in_call;
    _Atomic bool waiting; /* for other lanes, or finished: its silence is no hang */
    _Atomic uint16_t step;
    _Atomic uint16_t awaited_call; /* in a replay: 1 + the call whose work is being waited for */
    _Atomic int tid;
    _Atomic uint64_t driver_started_ns, finished_ns;
    struct flight_call calls[FLIGHT_CALLS];
};

/* Taken with every queue drained and every lane at rest. NAN is a reading that was not taken. */
struct checkpoint {
    double iteration; /* the mean over the lanes */
    uint64_t ns;
    double heap, heap_libc, heap_size;
    double latency, latency_min, latency_max;
    bool wants_readings; /* of the monitors too */
};

/* Seconds. Each is 0 until it has been measured. */
struct flight_startup {
    double driver, context, build, setup, first_launch;
};

struct flight_frame {
    uint64_t address, offset;
    char library[FLIGHT_PATH], build_id[BUILD_ID_SIZE];
};

struct flight_stack {
    _Atomic int tid; /* 0 until the frames are complete */
    unsigned depth;
    struct flight_frame frames[FLIGHT_FRAMES];
};

/* Where the blocks of a heap that grows were allocated. */
struct flight_sites {
    _Atomic uint32_t version; /* odd while the rest is being written */
    uint32_t count;
    struct site sites[SITES_REPORTED];
    struct flight_stack stacks[SITES_REPORTED];
};

/* A signal such as SIGSEGV that is being handled. */
struct flight_fault {
    _Atomic int tid;       /* 0 if there is none */
    _Atomic bool is_fatal; /* else the driver's own handler has it, and may recover */
    bool has_address;
    int signal;
    uint64_t address, ns;
    uint64_t calls_made; /* flight_calls_made at the time */
    struct flight_stack stack;
};

struct flight {
    /* Written by the supervisor, and by a lane that wants the others to meet. */
    _Alignas(128) _Atomic unsigned request;
    _Atomic uint32_t checkpoints_sampled; /* a futex */
    _Atomic bool readings_rise;           /* so the worker must stand still while they are taken */

    _Alignas(128) _Atomic int phase;
    _Atomic uint32_t checkpoints_taken;
    _Atomic uint64_t loop_began_ns, loop_ended_ns;
    struct flight_startup startup;
    struct checkpoint checkpoints[FLIGHT_CHECKPOINTS];
    struct flight_lane lanes[FLIGHT_LANES];

    struct flight_fault fault;
    _Atomic unsigned stacks_begun;
    struct flight_stack stacks[FLIGHT_STACKS]; /* of the threads of a worker that hangs */
    struct flight_sites heap_sites;
};

/* Makes a recorder, and the descriptor through which a worker attaches to it. */
struct flight *flight_create(int *fd, struct error *error);
struct flight *flight_attach(int fd, struct error *error);
void flight_detach(struct flight *flight);

/* The worker waits until the supervisor has sampled `count` checkpoints. False if it gave up. */
bool flight_await_sampled(struct flight *flight, uint32_t count, double seconds);
void flight_mark_sampled(struct flight *flight, uint32_t count);

/* Sets `depth` and `frames`. It allocates nothing, and works in a signal's handler. */
void flight_stack_fill(struct flight_stack *stack, void *const *addresses, size_t count);

/* Of all lanes together. */
uint64_t flight_calls_made(const struct flight *flight);

/* The lane of the calling thread, or NULL on a driver's own thread. */
extern _Thread_local struct flight_lane *flight_current_lane;

static inline void flight_enter(struct flight_lane *lane, uint16_t call)
{
    uint64_t made = FLIGHT_LOAD(lane->calls_made);
    lane->calls[made % FLIGHT_CALLS] =
        (struct flight_call){FLIGHT_LOAD(lane->iteration), call, FLIGHT_LOAD(lane->step)};
    atomic_store_explicit(&lane->calls_made, made + 1, memory_order_release);
    FLIGHT_STORE(lane->in_call, true);
}

static inline void flight_leave(struct flight_lane *lane)
{
    FLIGHT_STORE(lane->in_call, false);
}

/* For a backend's `open`: the driver has started and found the device, and the context comes next.
 */
static inline void flight_driver_started(struct flight_lane *lane)
{
    FLIGHT_STORE(lane->driver_started_ns, clock_ns());
}

/* The call in progress or last made, or NULL before the first. */
static inline const struct flight_call *flight_last_call(const struct flight_lane *lane)
{
    uint64_t made = atomic_load_explicit(&lane->calls_made, memory_order_acquire);
    return made ? &lane->calls[(made - 1) % FLIGHT_CALLS] : NULL;
}
