/* What a call of the driver or runtime API means to the tracer, going by its name. */
#pragma once

#include "inject/tracer/tracer.h"

enum effect {
    NO_EFFECT,
    CREATES,   /* the parameter points at the new handle */
    REGISTERS, /* the parameter is the new handle */
    RELEASES,
    RESETS, /* takes along everything in a context */
    UNMAPS, /* the parameter is an address, and the next one a size */
    BEGINS_CAPTURE,
    ENDS_CAPTURE,
    LAUNCHES,
    COPIES, /* the parameter is the direction */
};

struct meaning {
    char name[TRACE_NAME];
    bool is_ignored;     /* it is so frequent and so trivial that a callback would only cost time */
    bool only_describes; /* a kernel, node or pointer, without going to the device */
    unsigned flags;
    enum effect effect;
    unsigned parameter;
    const char *type;
    bool has_size; /* of what it creates, as its second parameter */
};

extern const char cuda_context_type[];

/* `symbol` may end in a version, such as _v2 or _ptsz_v7000. */
void cuda_meaning(const char *symbol, struct meaning *meaning);
