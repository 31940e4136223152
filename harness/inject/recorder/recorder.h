/* Runs inside a watched process, and writes its calls into a log (capture/log.h). It allocates
 * nothing, and after recorder_open makes hardly a system call. Any thread may call
 * it. */
#pragma once

#include "core/model/object_type.h"
#include "inject/recorder/blobs.h"
#include "inject/recorder/pace.h"

/* Flags of a call besides those of enum log_flag. */
enum recorder_flag {
    RECORDER_AT_ADDRESS = 1 << 16,  /* `created` is memory of `size` bytes */
    RECORDER_ON_HOST = 1 << 17,     /* and it is the host's */
    RECORDER_UNCOUNTED = 1 << 18,   /* `created` has one reference, and lasts until its release */
    RECORDER_TAKES_ALONG = 1 << 19, /* a release ends the objects that were made from its target */
    RECORDER_UNTRUSTED = 1 << 20,   /* `contents` may be on the device */
    RECORDER_FILLS = 1 << 21,       /* with `filled_word` */
};

/* The arguments of an API that passes them with each launch. */
struct launch {
    const void *const *values;
    const uint16_t *sizes;
    size_t count;
    bool (*may_be_texture)(uintptr_t word, bool (*is_object)(const void *handle));
};

/* One call, as struct log_entry describes it. `name` to `loss` are literals. */
struct call {
    const char *name, *op, *kind, *mode, *loss;
    const char *obstacle; /* a literal: why no kernel that takes `created` can be replayed */
    const char *text;
    const struct launch *launch;
    const void *contents; /* `size` bytes from the host */
    struct pieces code;
    unsigned flags;
    uint32_t filled_word;
    enum object_type type;
    const void *created, *target, *other, *home;
    const void *waits; /* an array of handles */
    size_t wait_count;
    const void *event; /* where the handle of the new event is, or NULL */
    uint64_t size, offset, extent[6];
};

static inline bool call_changes_objects(const struct call *call)
{
    return call->created || call->contents ||
           (call->flags & (LOG_RELEASES | LOG_RETAINS | LOG_BUILDS | LOG_COMPILES | LOG_HAS_DATA |
                           RECORDER_FILLS));
}

static inline _Atomic uint8_t *call_heard(const struct call *call)
{
    return pace_heard(call->name, call->flags & LOG_LAUNCHES ? call->target : NULL);
}

/* Whether a call need not be noted. Inlined, this spares a fast loop even filling in `call`. */
static inline __attribute__((always_inline)) bool recorder_skips(const struct call *call)
{
    return atomic_load_explicit(&pace.rests, memory_order_relaxed) && !call_changes_objects(call) &&
           ((call->flags & LOG_OFF_BEAT) || pace_skips_beat(call_heard(call)));
}

/* The library that holds the recorder defines it. */
extern const char recorder_backend[];

/* Until this has succeeded the others do nothing. A child made by fork is not recorded. */
void recorder_open(void);
bool recorder_is_open(void);

/* Follows a call; but precedes one that releases, after which another thread may get the handle. */
void recorder_note(const struct call *call);

/* Follows what a call creates, and does not log it. */
void recorder_adopt(const struct call *call);

/* Takes what the host has put into a mapping, before it ends. */
void recorder_read_mapping(const void *buffer, const void *mapping);

/* Code that kernels may come from. */
void recorder_keep_image(const void *bytes, size_t size);

/* A `value` of NULL is local memory. With a `size` of 0 it is an address in shared memory. */
void recorder_set_argument(const void *kernel, size_t index, size_t size, const void *value);

enum residence { RESIDES_ELSEWHERE, RESIDES_ON_DEVICE, RESIDES_PINNED };

enum residence recorder_residence(const void *address);
bool recorder_knows(const void *handle);
/* `name` and the `parent` that it was made from may be NULL, for any. */
bool recorder_knows_as(const void *handle, const char *name, const void *parent);

/* A literal: a sentence on how any workload differs from this process. */
void recorder_set_caveat(const char *sentence);
void recorder_set_fact(enum log_fact fact, const char *text);
