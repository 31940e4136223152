/* Questions to the libcuda that the program has loaded. Ask them only inside a callback. */
#pragma once

#include "tracer/tracer.h"

/* The runtime's codes are the driver's, where both have one. */
void cuda_report_failure(const struct traced_call *call, int status);

/* Of the thread's current context. */
void cuda_describe_device(void);
