/* When the recorder writes. A fast loop is recorded in bursts, and between them the recorder rests:
 * it follows objects, and writes nothing until the time is up or it hears a new call. */
#pragma once

#include "inject/recorder/log.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { PACE_HEARD_BITS = 11, PACE_BEATS_PER_LOOK = 256 };

struct pace {
    _Atomic bool rests;
    _Atomic uint8_t lap;    /* its number, which wraps and is never 0 */
    _Atomic uint64_t beats; /* roughly, since threads may overwrite each other's count */
    _Atomic uint8_t heard[1 << PACE_HEARD_BITS]; /* the latest lap that had each call, or 0 */
};

extern struct pace pace __attribute__((visibility("hidden")));

/* `kernel` is that of a launch, or NULL. */
static inline _Atomic uint8_t *pace_heard(const char *call, const void *kernel)
{
    uint64_t key = (uintptr_t)call * 31 + (uintptr_t)kernel;
    return &pace.heard[key * 0x9e3779b97f4a7c15ULL >> (64 - PACE_HEARD_BITS)];
}

/* Counts a beat if that is all there is to do for it. */
static inline bool pace_skips_beat(const _Atomic uint8_t *heard)
{
    uint64_t beats = atomic_load_explicit(&pace.beats, memory_order_relaxed) + 1;
    if (beats % PACE_BEATS_PER_LOOK == 0 ||
        atomic_load_explicit(heard, memory_order_relaxed) !=
            atomic_load_explicit(&pace.lap, memory_order_relaxed))
        return false;
    atomic_store_explicit(&pace.beats, beats, memory_order_relaxed);
    return true;
}

/* Counts a beat that was not skipped, which may end a rest. */
void pace_beat(struct log *log, _Atomic uint8_t *heard);

/* The ring has been filled once more. */
void pace_end_lap(void);
