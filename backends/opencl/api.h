/* The OpenCL calls that we make, as pointers into the ICD loader. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "backends/backend.h"

/* X(call, the version that has it). A loader may lack those after 1.2. */
/* clang-format off */
#define OPENCL_CALLS(X) \
    X(clGetPlatformIDs, 10) X(clGetPlatformInfo, 10) X(clGetDeviceIDs, 10) X(clGetDeviceInfo, 10) \
    X(clCreateContext, 10) X(clReleaseContext, 10) X(clCreateCommandQueue, 10) \
    X(clReleaseCommandQueue, 10) X(clFlush, 10) X(clFinish, 10) X(clCreateBuffer, 10) \
    X(clReleaseMemObject, 10) X(clEnqueueReadBuffer, 10) X(clEnqueueWriteBuffer, 10) \
    X(clEnqueueCopyBuffer, 10) X(clEnqueueFillBuffer, 12) X(clEnqueueMapBuffer, 10) \
    X(clEnqueueUnmapMemObject, 10) X(clCreateProgramWithSource, 10) X(clBuildProgram, 10) \
    X(clGetProgramBuildInfo, 10) X(clReleaseProgram, 10) X(clCreateKernel, 10) \
    X(clReleaseKernel, 10) X(clSetKernelArg, 10) X(clEnqueueNDRangeKernel, 10) \
    X(clEnqueueMarkerWithWaitList, 12) X(clWaitForEvents, 10) X(clReleaseEvent, 10)

#define X(call, version) CALL_##call,
enum opencl_call { OPENCL_CALLS(X) OPENCL_CALL_TOTAL };
#undef X
#define X(call, version) __typeof__(call) *call; // NOLINT(bugprone-macro-parentheses)
struct opencl_api { OPENCL_CALLS(X) };
#undef X
/* clang-format on */

extern struct opencl_api cl;
extern const char *const opencl_call_names[];

bool opencl_load(struct error *error);

/* "CL_OUT_OF_RESOURCES", or "OpenCL error -9999". Valid until the thread's next call. */
const char *opencl_error_name(cl_int status);

struct opencl_session {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
};

static inline bool opencl_check(struct lane *lane, cl_int status)
{
    flight_leave(lane->flight);
    return __builtin_expect(status == CL_SUCCESS, 1) ||
           lane_fail(lane, opencl_error_name(status), NULL);
}

/* Records a call, makes it, and is true if it succeeded. */
#define CL_CALL(lane, call, ...)                                                                   \
    (flight_enter((lane)->flight, CALL_##call), opencl_check((lane), cl.call(__VA_ARGS__)))

/* The same for a call that returns a handle and puts its status into its last argument. */
#define CL_CREATE(lane, handle, call, ...)                                                         \
    __extension__({                                                                                \
        cl_int created_status = CL_SUCCESS;                                                        \
        flight_enter((lane)->flight, CALL_##call);                                                 \
        (handle) = cl.call(__VA_ARGS__, &created_status);                                          \
        opencl_check((lane), created_status);                                                      \
    })
