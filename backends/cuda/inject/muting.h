/* CUPTI's callbacks are most of the cost of a watch. Those of calls that a steady loop can be
 * traced without are switched off between the recorder's bursts. */
#pragma once

#include "backends/cuda/inject/cupti.h"

/* Names a call that may be muted. Only before the first callback. */
void muting_add(int domain, uint32_t id);

/* Around such a call. If the first is false the call is muted, and the second must not follow. */
bool muting_enter(void);
void muting_leave(void);

/* Muting is put off while a thread is inside such a call, since CUPTI would not tell of its end. */
void muting_set(const struct cupti *cupti, bool is_wanted);

/* Whether the driver's launch that this thread begins may lie inside a muted one of the runtime's.
 * Ask at each of its launches. */
bool muting_may_hide_launch(void);

/* Returns once no thread is still switching callbacks. */
void muting_wait(void);
