/* What a device can do: noted when it is listed, and asked later without calling its driver. */
#pragma once

#include "backends/opencl/api.h"

/* Adds `opencl_version` (30 for 3.0), `capabilities` and `alignment` to a device's description. */
void opencl_add_capabilities(json_t *json, cl_device_id device);

/* Why the device falls short of this version or capability (which may be NULL), or else NULL. */
const char *opencl_lacks(const json_t *device, int version, const char *capability);

/* Defines an operation's `unsupported` from two expressions, which may use `plan` and `step`. */
#define DEFINE_NEEDS(function, version, capability)                                                \
    static const char *function(const json_t *device, const struct plan *plan,                     \
                                const struct step *step)                                           \
    {                                                                                              \
        (void)plan, (void)step;                                                                    \
        return opencl_lacks(device, version, capability);                                          \
    }
