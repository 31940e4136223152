/* Creating buffers, images, samplers, pipes and shared virtual memory. */
#include "backends/opencl/capture/layer.h"

static cl_mem made_buffer(cl_mem buffer, cl_mem_flags flags, const void *host, struct call call)
{
    call.type = OBJECT_BUFFER;
    call.op = "buffer";
    call.contents = host;
    if (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR))
        call.kind = flags & CL_MEM_USE_HOST_PTR ? "host_pointer" : "host_allocated";
    return made(buffer, &call);
}

static cl_mem on_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                                cl_int *status)
{
    return made_buffer(next.clCreateBuffer(context, flags, size, host, status), flags, host,
                       (struct call){.name = "clCreateBuffer", .home = context, .size = size});
}

static cl_mem on_clCreateBufferWithProperties(cl_context context,
                                              const cl_mem_properties *properties,
                                              cl_mem_flags flags, size_t size, void *host,
                                              cl_int *status)
{
    return made_buffer(
        next.clCreateBufferWithProperties(context, properties, flags, size, host, status), flags,
        host,
        (struct call){.name = "clCreateBufferWithProperties",
                      .kind = "properties",
                      .loss = properties && *properties ? "its properties are left out" : NULL,
                      .home = context,
                      .size = size});
}

static cl_mem on_clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                   const void *where, cl_int *status)
{
    cl_mem part = next.clCreateSubBuffer(buffer, flags, type, where, status);
    cl_buffer_region region = part ? *(const cl_buffer_region *)where : (cl_buffer_region){0};
    return made(part, &(struct call){.name = "clCreateSubBuffer",
                                     .type = OBJECT_BUFFER,
                                     .op = "subbuffer",
                                     .other = buffer,
                                     .size = region.size,
                                     .offset = region.origin});
}

static cl_mem made_image(cl_mem image, const cl_image_format *format, const cl_image_desc *shape,
                         const void *host, struct call call)
{
    call.type = OBJECT_IMAGE;
    call.op = "image";
    if (!image || !format || !shape)
        return made(image, &call);
    cl_mem_object_type type = shape->image_type;
    bool solid = type == CL_MEM_OBJECT_IMAGE3D;
    bool array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    bool has_rows = solid || type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    call.extent[LOG_WIDTH] = shape->image_width;
    call.extent[LOG_HEIGHT] = has_rows ? shape->image_height : 0;
    call.extent[LOG_DEPTH] = solid ? shape->image_depth : 0;
    call.extent[LOG_COUNT] = array ? shape->image_array_size : 0;
    call.other = type == CL_MEM_OBJECT_IMAGE1D_BUFFER ? shape->buffer : NULL;
    call.flags = host ? LOG_HAS_DATA : 0;
    if (format->image_channel_order != CL_RGBA ||
        format->image_channel_data_type != CL_UNSIGNED_INT8)
        call.loss = "the workload's image has another format: RGBA of unsigned bytes";
    return made(image, &call);
}

static cl_mem on_clCreateImage(cl_context context, cl_mem_flags flags,
                               const cl_image_format *format, const cl_image_desc *shape,
                               void *host, cl_int *status)
{
    return made_image(next.clCreateImage(context, flags, format, shape, host, status), format,
                      shape, host, (struct call){.name = "clCreateImage", .home = context});
}

static cl_mem on_clCreateImageWithProperties(cl_context context,
                                             const cl_mem_properties *properties,
                                             cl_mem_flags flags, const cl_image_format *format,
                                             const cl_image_desc *shape, void *host, cl_int *status)
{
    return made_image(
        next.clCreateImageWithProperties(context, properties, flags, format, shape, host, status),
        format, shape, host,
        (struct call){
            .name = "clCreateImageWithProperties", .kind = "properties", .home = context});
}

static cl_mem on_clCreateImage2D(cl_context context, cl_mem_flags flags,
                                 const cl_image_format *format, size_t width, size_t height,
                                 size_t pitch, void *host, cl_int *status)
{
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
    return made_image(
        next.clCreateImage2D(context, flags, format, width, height, pitch, host, status), format,
        &shape, host, (struct call){.name = "clCreateImage2D", .kind = "legacy", .home = context});
}

static cl_mem on_clCreateImage3D(cl_context context, cl_mem_flags flags,
                                 const cl_image_format *format, size_t width, size_t height,
                                 size_t depth, size_t row_pitch, size_t slice_pitch, void *host,
                                 cl_int *status)
{
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE3D,
                           .image_width = width,
                           .image_height = height,
                           .image_depth = depth};
    return made_image(next.clCreateImage3D(context, flags, format, width, height, depth, row_pitch,
                                           slice_pitch, host, status),
                      format, &shape, host,
                      (struct call){.name = "clCreateImage3D", .kind = "legacy", .home = context});
}

#define SAMPLER_LOSS "the workload's sampler takes the nearest pixel, whatever the program's does"

static cl_sampler on_clCreateSampler(cl_context context, cl_bool normalized,
                                     cl_addressing_mode addressing, cl_filter_mode filter,
                                     cl_int *status)
{
    return MAKE(clCreateSampler, (context, normalized, addressing, filter, status), SAMPLER,
                .op = "sampler", .home = context, .loss = SAMPLER_LOSS);
}

static cl_sampler on_clCreateSamplerWithProperties(cl_context context,
                                                   const cl_sampler_properties *properties,
                                                   cl_int *status)
{
    return MAKE(clCreateSamplerWithProperties, (context, properties, status), SAMPLER,
                .op = "sampler", .kind = "properties", .home = context, .loss = SAMPLER_LOSS);
}

static cl_mem on_clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet, cl_uint count,
                              const cl_pipe_properties *properties, cl_int *status)
{
    return MAKE(clCreatePipe, (context, flags, packet, count, properties, status), PIPE,
                .op = "pipe", .home = context, .extent[LOG_COUNT] = count,
                .loss = packet == 4 ? NULL : "the workload's packets have 4 bytes");
}

static void *on_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size,
                           unsigned alignment)
{
    return MAKE(clSVMAlloc, (context, flags, size, alignment), SVM, .op = "svm", .home = context,
                .size = size, .kind = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? "fine" : NULL);
}

static void on_clSVMFree(cl_context context, void *address)
{
    if (address)
        recorder_note(&(struct call){.name = "clSVMFree",
                                     .op = "release",
                                     .target = address,
                                     .flags = LOG_RELEASES | LOG_SHARED});
    next.clSVMFree(context, address);
}

static cl_int on_clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **addresses,
                                  void(CL_CALLBACK *callback)(cl_command_queue, cl_uint, void **,
                                                              void *),
                                  void *data, EVENT_PARAMETERS)
{
    cl_int status = next.clEnqueueSVMFree(queue, count, addresses, callback, data, EVENTS);
    for (cl_uint i = 0; addresses && i < count; i++) {
        struct call call = {.name = "clEnqueueSVMFree",
                            COMMAND("svm_free"),
                            .target = addresses[i],
                            .flags = LOG_RELEASES | LOG_SHARED,
                            .loss = callback    ? "the workload has the driver free the memory"
                                    : count > 1 ? "the workload frees one address a call"
                                                : NULL};
        call.event = i + 1 == count ? event : NULL;
        noted(status, &call);
    }
    return status;
}

void install_memory(cl_icd_dispatch *own)
{
    INSTALL(clCreateBuffer);
    INSTALL(clCreateBufferWithProperties);
    INSTALL(clCreateSubBuffer);
    INSTALL(clCreateImage);
    INSTALL(clCreateImageWithProperties);
    INSTALL(clCreateImage2D);
    INSTALL(clCreateImage3D);
    INSTALL(clCreateSampler);
    INSTALL(clCreateSamplerWithProperties);
    INSTALL(clCreatePipe);
    INSTALL(clSVMAlloc);
    INSTALL(clSVMFree);
    INSTALL(clEnqueueSVMFree);
}
