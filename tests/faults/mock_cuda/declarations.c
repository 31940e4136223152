/* Holds backends/cuda/declarations.h against the CUDA Toolkit: the test is that this compiles.
 * With this macro cuda.h declares every version of a call under its own symbol. */
#ifdef WITH_TOOLKIT
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <cudaTypedefs.h>
#include <nvrtc.h>

#include "backends/cuda/declarations.h"

#include <stddef.h>

#define SAME(one, other) _Static_assert(__builtin_types_compatible_p(one, other), #one);

#define X(name, type) SAME(name, type)
CUDA_TYPES(X)
#undef X

#define X(name, parameters) SAME(name, void(*) parameters)
CUDA_CALLBACKS(X)
#undef X

#define X(name, value) _Static_assert((name) == (value), #name);
CUDA_CONSTANTS(X)
#undef X

#define F(type, name, dimension) type name dimension;
#define X(name, fields)                                                                            \
    struct our_##name {                                                                            \
        fields                                                                                     \
    };
CUDA_STRUCTS(X, F)
#undef X
#undef F

#define F(type, name, dimension)                                                                   \
    _Static_assert(offsetof(theirs, name) == offsetof(ours, name) &&                               \
                       sizeof((theirs){0}.name) == sizeof((ours){0}.name),                         \
                   #name);
#define X(name, fields)                                                                            \
    {                                                                                              \
        typedef name theirs;                                                                       \
        typedef struct our_##name ours;                                                            \
        _Static_assert(sizeof(theirs) == sizeof(ours), #name);                                     \
        fields                                                                                     \
    }
void compare_structs(void);
void compare_structs(void){CUDA_STRUCTS(X, F)}
#undef X

#define X(call, suffix, version, parameters)                                                       \
    SAME(__typeof__(call##suffix), CUresult parameters)                                            \
    SAME(PFN_##call##_v##version, CUresult(*) parameters)
CUDA_CALLS(X)
#undef X

#define X(call) SAME(__typeof__(call), __typeof__(call##_v2))
    CUDA_OLDER_CALLS(X)
#undef X

#define X(call, optional, parameters) SAME(__typeof__(call), nvrtcResult parameters)
        NVRTC_CALLS(X)
#undef X
#endif
