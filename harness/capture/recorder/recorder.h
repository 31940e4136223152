/* Runs inside a watched process, and writes its calls into a log (capture/log.h). It allocates
 * nothing, and after recorder_open makes no system call unless threads collide. Any thread may call
 * it. */
#pragma once

#include "capture/recorder/blobs.h"
#include "workload/op.h"

/* One call, as struct log_entry describes it. `name` to `loss` are literals. */
struct call {
    const char *name, *op, *kind, *mode, *loss;
    const char *text;
    const void *contents; /* `size` bytes from the host */
    struct pieces code;
    unsigned flags;
    enum object_type type;
    const void *created, *target, *other, *home;
    const void *waits; /* an array of handles */
    size_t wait_count;
    const void *event; /* where the handle of the new event is, or NULL */
    uint64_t size, offset, extent[6];
};

/* Until this has succeeded the others do nothing. A child made by fork is not recorded. */
void recorder_open(void);

/* Follows a call; but precedes one that releases, after which another thread may get the handle. */
void recorder_note(const struct call *call);

/* A `value` of NULL is local memory. With a `size` of 0 it is an address in shared memory. */
void recorder_set_argument(const void *kernel, size_t index, size_t size, const void *value);

bool recorder_is_shared(const void *address);
void recorder_set_fact(enum log_fact fact, const char *text);
