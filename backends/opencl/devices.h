/* Finds OpenCL's drivers, platforms and devices. */
#pragma once

#include "backends/opencl/api.h"

json_t *opencl_sources(void);
bool opencl_list(json_t *listing, struct error *error);

/* Sets the session's platform and device to those of a listed device. */
bool opencl_find_device(struct lane *lane, const json_t *device, struct opencl_session *session);
