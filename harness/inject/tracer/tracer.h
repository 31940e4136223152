/* What each API's hooks (backends/NAME/inject) tell the tracer. Any thread may call these. */
#pragma once

#include "inject/tracer/trace.h"

struct traced_api {
    const char *backend;
    /* Parts of the file names of libraries that stand between the program and the hooks. */
    const char *const *go_betweens;
    /* The first of them holds the function that was called, unless the program has linked it in. */
    bool may_be_linked_in;
};

struct traced_call {
    const struct traced_api *api;
    uint16_t call;
    uint16_t kernel; /* of a launch, from tracer_name_kernel; else 0 */
    uint16_t flags;
    bool has_failed;
    uint32_t signature;
    uint64_t launches_before;
    void *caller; /* NULL if unknown */
};

/* Makes this process known to soak. False if it is not being watched. */
bool tracer_attach(const struct traced_api *api);

/* Says why this API's calls cannot be traced. */
void tracer_give_up(const struct traced_api *api, const char *reason);

/* `code` lies in the library through which we trace, whose memory is not the program's. */
void tracer_set_tool(const void *code);

/* The number of a call, which is never 0. */
uint16_t tracer_name_call(const char *name);

/* The number of a kernel, or 0 if there is no room for its name. */
uint16_t tracer_name_kernel(const char *name);

/* `detail` tells apart calls of one name and caller. `flags` are of enum call_flag. */
void tracer_enter(struct traced_call *call, unsigned flags, uint64_t detail);
void tracer_leave(const struct traced_call *call);

bool tracer_is_in_call(void); /* on this thread */

/* Before tracer_leave. `status` is the API's code for `error`. */
void tracer_fail(struct traced_call *call, int status, const char *error, bool is_kernel_fault);

/* Whether the hook is to wait for the launch that has just been made, before tracer_leave. */
bool tracer_wants_wait(void);

/* Whether the hook may leave out calls that tell little, to save time; and whether it does. */
bool tracer_is_steady(void);
void tracer_set_muted(bool is_muted);

/* Whether soak has yet to learn of a device. One that is set again replaces the first. */
bool tracer_wants_device(void);
void tracer_set_device(const struct trace_device *device);
void trace_device_set_uuid(struct trace_device *device, const unsigned char bytes[16]);

/* A handle is told from others by its type, a string that lives for ever and is compared by its
 * address. Tell of a release before the driver sees it, since the handle may be reused at once. */
void tracer_created(const struct traced_call *call, const char *type, uintptr_t handle,
                    size_t bytes); /* 0 if unknown */
void tracer_retained(const struct traced_call *call, const char *type, uintptr_t handle);
size_t tracer_released(const char *type, uintptr_t handle); /* its bytes, or 0 */
bool tracer_knows(const char *type, uintptr_t handle);

/* For a call that takes along all objects but those of one type. */
void tracer_released_all_but(const char *type);

/* As tracer_released, for an object that must not be used after its last release. */
void tracer_released_for_good(const char *type, uintptr_t handle);

/* Tells soak if the word is the handle of such an object, and no new one has that handle. */
void tracer_check_use(const struct traced_call *call, uintptr_t word);

/* The next definition of a function that we export, as `caller` would have found it. */
void *find_next_symbol(const char *name, const void *caller);
