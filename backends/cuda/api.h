/* The CUDA calls that we make, as pointers into libcuda. */
#pragma once

#include "backends/backend.h"
#include "backends/cuda/types.h"

/* clang-format off */
#define X(call, suffix, version, parameters) CUDA_CALL_##call,
enum cuda_call { CUDA_CALLS(X) CUDA_CALL_nvrtcCompileProgram, CUDA_CALL_TOTAL };
#undef X
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define X(call, suffix, version, parameters) CUresult (*call) parameters;
struct cuda_api { CUDA_CALLS(X) };
#undef X
/* clang-format on */

extern struct cuda_api cu;
extern const char *const cuda_call_names[];

bool cuda_load(struct error *error);

/* Whether the loaded driver has the call. */
bool cuda_has(enum cuda_call call);

/* "CUDA_ERROR_ILLEGAL_ADDRESS", or "CUDA error 9999". Valid until the thread's next call. */
const char *cuda_error_name(CUresult status);

static inline bool cuda_check(struct lane *lane, CUresult status)
{
    flight_leave(lane->flight);
    return __builtin_expect(status == CUDA_SUCCESS, 1) ||
           lane_fail(lane, cuda_error_name(status), NULL);
}

/* Records a call and makes it. Its status must go to cuda_check. */
#define CU_STATUS(lane, call, ...)                                                                 \
    (flight_enter((lane)->flight, CUDA_CALL_##call), cu.call(__VA_ARGS__))

/* Records a call, makes it, and is true if it succeeded. */
#define CU_CALL(lane, call, ...) cuda_check((lane), CU_STATUS(lane, call, __VA_ARGS__))
