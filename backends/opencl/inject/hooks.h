/* Every parameter and result of an OpenCL call travels as one 64-bit word, so one function can
 * trace them all. */
#pragma once

#include "backends/opencl/headers.h"
#include "backends/opencl/inject/calls.h"
#include "tracer/tracer.h"

typedef uintptr_t word;

enum { MOST_PARAMETERS = 14 };

#define X(name, arity, action, operand) HOOK_##name,
enum hook { TRACED_CALLS(X) HOOK_COUNT };
#undef X

/* The two ways in: a function that this library exports, and the loader's layer. */
enum route { BY_EXPORT, BY_LAYER };

/* Passes a call on without tracing it. */
word opencl_forward(enum route route, enum hook hook, const word *arguments, void *caller);

word opencl_trace(enum route route, enum hook hook, word *arguments, void *caller);

void opencl_describe_device(enum route route, word device, void *caller);

void opencl_report_failure(const struct traced_call *call, cl_int status);
