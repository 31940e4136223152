/* The OpenCL calls that we make, as pointers into the ICD loader. */
#pragma once

#include "backends/backend.h"
#include "backends/opencl/headers.h"

/* X(call, the version that has it), by version. A loader may lack those after 1.2. */
/* clang-format off */
#define OPENCL_CALLS(X) \
    X(clGetPlatformIDs, 10) X(clGetPlatformInfo, 10) X(clGetDeviceIDs, 10) X(clGetDeviceInfo, 10) \
    X(clCreateContext, 10) X(clReleaseContext, 10) X(clCreateCommandQueue, 10) \
    X(clReleaseCommandQueue, 10) X(clFlush, 10) X(clFinish, 10) X(clCreateBuffer, 10) \
    X(clReleaseMemObject, 10) X(clEnqueueReadBuffer, 10) X(clEnqueueWriteBuffer, 10) \
    X(clEnqueueCopyBuffer, 10) X(clEnqueueMapBuffer, 10) X(clEnqueueUnmapMemObject, 10) \
    X(clCreateProgramWithSource, 10) X(clBuildProgram, 10) X(clGetProgramBuildInfo, 10) \
    X(clReleaseProgram, 10) X(clCreateKernel, 10) X(clReleaseKernel, 10) X(clSetKernelArg, 10) \
    X(clEnqueueNDRangeKernel, 10) X(clWaitForEvents, 10) X(clReleaseEvent, 10) \
    X(clCreateContextFromType, 10) X(clRetainContext, 10) X(clGetContextInfo, 10) \
    X(clRetainCommandQueue, 10) X(clGetCommandQueueInfo, 10) X(clRetainMemObject, 10) \
    X(clGetMemObjectInfo, 10) X(clCreateImage2D, 10) X(clCreateImage3D, 10) \
    X(clEnqueueReadImage, 10) X(clEnqueueWriteImage, 10) X(clEnqueueCopyImage, 10) \
    X(clEnqueueCopyImageToBuffer, 10) X(clEnqueueCopyBufferToImage, 10) X(clEnqueueMapImage, 10) \
    X(clCreateSampler, 10) X(clRetainSampler, 10) X(clReleaseSampler, 10) X(clGetSamplerInfo, 10) \
    X(clCreateProgramWithBinary, 10) X(clRetainProgram, 10) X(clGetProgramInfo, 10) \
    X(clCreateKernelsInProgram, 10) X(clRetainKernel, 10) X(clGetKernelInfo, 10) \
    X(clEnqueueTask, 10) X(clEnqueueNativeKernel, 10) X(clRetainEvent, 10) X(clGetEventInfo, 10) \
    X(clGetEventProfilingInfo, 10) X(clEnqueueMarker, 10) X(clEnqueueBarrier, 10) \
    X(clEnqueueWaitForEvents, 10) X(clCreateSubBuffer, 11) X(clSetMemObjectDestructorCallback, 11) \
    X(clEnqueueReadBufferRect, 11) X(clEnqueueWriteBufferRect, 11) X(clEnqueueCopyBufferRect, 11) \
    X(clCreateUserEvent, 11) X(clSetUserEventStatus, 11) X(clSetEventCallback, 11) \
    X(clEnqueueFillBuffer, 12) X(clEnqueueMarkerWithWaitList, 12) X(clCreateSubDevices, 12) \
    X(clRetainDevice, 12) X(clReleaseDevice, 12) X(clCreateImage, 12) X(clEnqueueFillImage, 12) \
    X(clEnqueueMigrateMemObjects, 12) X(clEnqueueBarrierWithWaitList, 12) \
    X(clCreateProgramWithBuiltInKernels, 12) X(clCompileProgram, 12) X(clLinkProgram, 12) \
    X(clUnloadPlatformCompiler, 12) X(clCreateCommandQueueWithProperties, 20) \
    X(clCreateSamplerWithProperties, 20) X(clCreatePipe, 20) X(clSVMAlloc, 20) X(clSVMFree, 20) \
    X(clEnqueueSVMFree, 20) X(clEnqueueSVMMemcpy, 20) X(clEnqueueSVMMemFill, 20) \
    X(clEnqueueSVMMap, 20) X(clEnqueueSVMUnmap, 20) X(clSetKernelArgSVMPointer, 20) \
    X(clSetKernelExecInfo, 20) X(clEnqueueSVMMigrateMem, 21) X(clCreateProgramWithIL, 21) \
    X(clCloneKernel, 21) X(clSetDefaultDeviceCommandQueue, 21) \
    X(clSetProgramSpecializationConstant, 22) X(clSetProgramReleaseCallback, 22) \
    X(clCreateBufferWithProperties, 30) X(clCreateImageWithProperties, 30) \
    X(clSetContextDestructorCallback, 30)

#define X(call, version) CALL_##call,
enum opencl_call { OPENCL_CALLS(X) OPENCL_CALL_TOTAL };
#undef X
#define X(call, version) __typeof__(call) *call; // NOLINT(bugprone-macro-parentheses)
struct opencl_api { OPENCL_CALLS(X) };
#undef X
/* clang-format on */

extern struct opencl_api cl;
extern const char *const opencl_call_names[];
extern const int opencl_call_versions[];

bool opencl_load(struct error *error);

/* The latest version, such as 21, of which the loader has every call. */
int opencl_loader_version(void);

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

/* Asks for a property while listing devices, and is true if it came. */
#define DEVICE_INFO(device, what, value)                                                           \
    (cl.clGetDeviceInfo(device, what, sizeof(value), &(value), NULL) == CL_SUCCESS)
