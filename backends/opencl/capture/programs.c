/* Programs, kernels and their arguments. */
#include "backends/opencl/capture/layer.h"

enum { NAME_SIZE = 512 };

typedef void CL_CALLBACK build_callback(cl_program, void *);

static cl_program on_clCreateProgramWithSource(cl_context context, cl_uint count,
                                               const char **sources, const size_t *lengths,
                                               cl_int *status)
{
    return MAKE(clCreateProgramWithSource, (context, count, sources, lengths, status), PROGRAM,
                .op = "program", .home = context, .code = {sources, lengths, count});
}

static cl_program on_clCreateProgramWithIL(cl_context context, const void *code, size_t size,
                                           cl_int *status)
{
    return MAKE(clCreateProgramWithIL, (context, code, size, status), PROGRAM, .op = "program",
                .kind = "il", .home = context, .code = {(const char *[]){code}, &size, 1});
}

static cl_program on_clCreateProgramWithBinary(cl_context context, cl_uint count,
                                               const cl_device_id *devices, const size_t *sizes,
                                               const unsigned char **binaries, cl_int *statuses,
                                               cl_int *status)
{
    return MAKE(clCreateProgramWithBinary,
                (context, count, devices, sizes, binaries, statuses, status), PROGRAM,
                .op = "program", .kind = "binary", .home = context,
                .code = {(const char *const *)binaries, sizes, 1},
                .loss = "a binary runs on this driver alone. For source, turn off the program's "
                        "cache, as with PYOPENCL_NO_CACHE=1");
}

static cl_program on_clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count,
                                                       const cl_device_id *devices,
                                                       const char *names, cl_int *status)
{
    return MAKE(clCreateProgramWithBuiltInKernels, (context, count, devices, names, status),
                PROGRAM, .home = context);
}

static cl_int on_clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size,
                                                    const void *value)
{
    return PASS(clSetProgramSpecializationConstant, (program, id, size, value), .op = NULL);
}

static cl_int on_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                                const char *options, build_callback *callback, void *data)
{
    return PASS(clBuildProgram, (program, count, devices, options, callback, data), .op = "build",
                .mode = callback ? "callback" : NULL, .target = program, .text = options,
                .flags = LOG_BUILDS);
}

static cl_int on_clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                                  const char *options, cl_uint header_count,
                                  const cl_program *headers, const char **names,
                                  build_callback *callback, void *data)
{
    return PASS(clCompileProgram,
                (program, count, devices, options, header_count, headers, names, callback, data),
                .op = "build", .kind = "object", .mode = callback ? "callback" : NULL,
                .target = program, .text = options, .flags = LOG_COMPILES,
                .loss = header_count ? "its headers are left out" : NULL);
}

static cl_program on_clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                                   const char *options, cl_uint input_count,
                                   const cl_program *inputs, build_callback *callback, void *data,
                                   cl_int *status)
{
    bool single = inputs && input_count == 1;
    return MAKE(clLinkProgram,
                (context, count, devices, options, input_count, inputs, callback, data, status),
                PROGRAM, .op = single ? "link" : NULL, .home = context, .text = options,
                .other = single ? inputs[0] : NULL,
                .loss = single ? NULL : "only a link of one program is captured");
}

static cl_int on_clUnloadPlatformCompiler(cl_platform_id platform)
{
    return PASS(clUnloadPlatformCompiler, (platform), .op = "unload_compiler");
}

static cl_kernel on_clCreateKernel(cl_program program, const char *name, cl_int *status)
{
    return MAKE(clCreateKernel, (program, name, status), KERNEL, .op = "extract", .other = program,
                .text = name);
}

static cl_int on_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels,
                                          cl_uint *count_returned)
{
    cl_uint count = 0;
    cl_uint *counter = count_returned ? count_returned : &count;
    cl_int status = next.clCreateKernelsInProgram(program, room, kernels, counter);
    for (cl_uint i = 0; status == CL_SUCCESS && kernels && i < *counter && i < room; i++) {
        char name[NAME_SIZE] = "";
        next.clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, NULL);
        made(kernels[i],
             &(struct call){.name = "clCreateKernelsInProgram",
                            .type = OBJECT_KERNEL,
                            .op = "extract",
                            .kind = *counter == 1 ? "all" : NULL,
                            .loss = *counter == 1 ? NULL : "the workload creates each by its name",
                            .other = program,
                            .text = name});
    }
    return status;
}

static cl_kernel on_clCloneKernel(cl_kernel kernel, cl_int *status)
{
    return MAKE(clCloneKernel, (kernel, status), KERNEL, .op = "clone", .other = kernel);
}

static cl_int on_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    cl_int status = next.clSetKernelArg(kernel, index, size, value);
    if (status == CL_SUCCESS && size)
        recorder_set_argument(kernel, index, size, value);
    return status;
}

static cl_int on_clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *address)
{
    cl_int status = next.clSetKernelArgSVMPointer(kernel, index, address);
    if (status == CL_SUCCESS)
        recorder_set_argument(kernel, index, 0, address);
    return status;
}

static cl_int on_clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info what, size_t size,
                                     const void *value)
{
    return PASS(clSetKernelExecInfo, (kernel, what, size, value), .op = NULL);
}

void install_programs(cl_icd_dispatch *own)
{
    INSTALL(clCreateProgramWithSource);
    INSTALL(clCreateProgramWithIL);
    INSTALL(clCreateProgramWithBinary);
    INSTALL(clCreateProgramWithBuiltInKernels);
    INSTALL(clSetProgramSpecializationConstant);
    INSTALL(clBuildProgram);
    INSTALL(clCompileProgram);
    INSTALL(clLinkProgram);
    INSTALL(clUnloadPlatformCompiler);
    INSTALL(clCreateKernel);
    INSTALL(clCreateKernelsInProgram);
    INSTALL(clCloneKernel);
    INSTALL(clSetKernelArg);
    INSTALL(clSetKernelArgSVMPointer);
    INSTALL(clSetKernelExecInfo);
}
