/* The commands that move, fill and map memory. */
#include "backends/opencl/capture/layer.h"

#include <string.h>

#define BLOCKING(blocks) ((blocks) ? 0 : LOG_ASYNC)
#define WHOLE_IMAGE .loss = "the workload takes the whole image"
#define RECTANGLE(operation, memory)                                                               \
    COMMAND(operation), .kind = "rect", .target = (memory), .extent[0] = region ? region[0] : 0,   \
                        .size = region ? region[0] * region[1] * region[2] : 0,                    \
                        .loss = "its origins and pitches are left out"
#define PITCHES size_t row, size_t slice, size_t other_row, size_t other_slice
#define RECTANGLE_ARGUMENTS origin, other_origin, region, row, slice, other_row, other_slice

static cl_int on_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                     size_t offset, size_t size, void *host, EVENT_PARAMETERS)
{
    return PASS(clEnqueueReadBuffer, (queue, buffer, blocks, offset, size, host, EVENTS),
                COMMAND("read"), .target = buffer, .flags = BLOCKING(blocks), .size = size,
                .offset = offset);
}

static cl_int on_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                      size_t offset, size_t size, const void *host,
                                      EVENT_PARAMETERS)
{
    return PASS(clEnqueueWriteBuffer, (queue, buffer, blocks, offset, size, host, EVENTS),
                COMMAND("write"), .target = buffer, .flags = BLOCKING(blocks), .size = size,
                .offset = offset, .contents = host);
}

static cl_int on_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t offset,
                                     size_t to_offset, size_t size, EVENT_PARAMETERS)
{
    return PASS(clEnqueueCopyBuffer, (queue, from, to, offset, to_offset, size, EVENTS),
                COMMAND("copy"), .target = from, .other = to, .size = size, .offset = offset,
                .loss = to_offset ? "the workload copies to the start of the buffer" : NULL);
}

static cl_int on_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                         const size_t *origin, const size_t *other_origin,
                                         const size_t *region, PITCHES, void *host,
                                         EVENT_PARAMETERS)
{
    return PASS(clEnqueueReadBufferRect, (queue, buffer, blocks, RECTANGLE_ARGUMENTS, host, EVENTS),
                RECTANGLE("read", buffer), .flags = BLOCKING(blocks));
}

static cl_int on_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                          const size_t *origin, const size_t *other_origin,
                                          const size_t *region, PITCHES, const void *host,
                                          EVENT_PARAMETERS)
{
    return PASS(clEnqueueWriteBufferRect,
                (queue, buffer, blocks, RECTANGLE_ARGUMENTS, host, EVENTS),
                RECTANGLE("write", buffer), .flags = BLOCKING(blocks) | LOG_HAS_DATA);
}

static cl_int on_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                                         const size_t *origin, const size_t *other_origin,
                                         const size_t *region, PITCHES, EVENT_PARAMETERS)
{
    return PASS(clEnqueueCopyBufferRect, (queue, from, to, RECTANGLE_ARGUMENTS, EVENTS),
                RECTANGLE("copy", from), .other = to);
}

static cl_int on_clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                                    const size_t *origin, const size_t *region, size_t row,
                                    size_t slice, void *host, EVENT_PARAMETERS)
{
    return PASS(clEnqueueReadImage,
                (queue, image, blocks, origin, region, row, slice, host, EVENTS), COMMAND("read"),
                .target = image, .flags = BLOCKING(blocks), WHOLE_IMAGE);
}

static cl_int on_clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                                     const size_t *origin, const size_t *region, size_t row,
                                     size_t slice, const void *host, EVENT_PARAMETERS)
{
    return PASS(clEnqueueWriteImage,
                (queue, image, blocks, origin, region, row, slice, host, EVENTS), COMMAND("write"),
                .target = image, .flags = BLOCKING(blocks) | LOG_HAS_DATA, WHOLE_IMAGE);
}

static cl_int on_clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to,
                                    const size_t *origin, const size_t *to_origin,
                                    const size_t *region, EVENT_PARAMETERS)
{
    return PASS(clEnqueueCopyImage, (queue, from, to, origin, to_origin, region, EVENTS),
                COMMAND("copy"), .target = from, .other = to, WHOLE_IMAGE);
}

static cl_int on_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
                                            const size_t *origin, const size_t *region,
                                            size_t offset, EVENT_PARAMETERS)
{
    return PASS(clEnqueueCopyImageToBuffer, (queue, from, to, origin, region, offset, EVENTS),
                COMMAND("copy"), .target = from, .other = to, WHOLE_IMAGE);
}

static cl_int on_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem from, cl_mem to,
                                            size_t offset, const size_t *origin,
                                            const size_t *region, EVENT_PARAMETERS)
{
    return PASS(clEnqueueCopyBufferToImage, (queue, from, to, offset, origin, region, EVENTS),
                COMMAND("copy"), .target = from, .other = to, .offset = offset, WHOLE_IMAGE,
                .size = region ? 4 * region[0] * region[1] * region[2] : 0);
}

/* The word that a fill repeats goes into the last extent. */
static cl_int noted_fill(cl_int status, const unsigned char *pattern, size_t size, struct call call)
{
    unsigned char bytes[4] = {0};
    for (size_t i = 0; status == CL_SUCCESS && size && (i < size || i < sizeof bytes); i++) {
        if (i < sizeof bytes)
            bytes[i] = pattern[i % size];
        else if (pattern[i] != bytes[i % sizeof bytes])
            call.loss = "the workload repeats only the first 4 bytes of its pattern";
    }
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    call.extent[LOG_VALUE] = call.filled_word = word;
    call.flags |= RECORDER_FILLS;
    return noted(status, &call);
}

static cl_int on_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                                     size_t pattern_size, size_t offset, size_t size,
                                     EVENT_PARAMETERS)
{
    return noted_fill(
        next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, EVENTS),
        pattern, pattern_size,
        (struct call){.name = "clEnqueueFillBuffer",
                      COMMAND("fill"),
                      .target = buffer,
                      .size = size,
                      .offset = offset});
}

static cl_int on_clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour,
                                    const size_t *origin, const size_t *region, EVENT_PARAMETERS)
{
    return PASS(clEnqueueFillImage, (queue, image, colour, origin, region, EVENTS), COMMAND("fill"),
                .target = image, .loss = "the workload fills the whole image with zeros");
}

static cl_int on_clEnqueueSVMMemFill(cl_command_queue queue, void *address, const void *pattern,
                                     size_t pattern_size, size_t size, EVENT_PARAMETERS)
{
    return noted_fill(next.clEnqueueSVMMemFill(queue, address, pattern, pattern_size, size, EVENTS),
                      pattern, pattern_size,
                      (struct call){.name = "clEnqueueSVMMemFill",
                                    COMMAND("fill"),
                                    .target = address,
                                    .flags = LOG_SHARED,
                                    .size = size});
}

static cl_int on_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocks, void *to,
                                    const void *from, size_t size, EVENT_PARAMETERS)
{
    bool leaves = recorder_residence(from) != RESIDES_ELSEWHERE;
    bool arrives = recorder_residence(to) != RESIDES_ELSEWHERE;
    const char *operation = !leaves ? "write" : arrives ? "copy" : "read";
    return PASS(clEnqueueSVMMemcpy, (queue, blocks, to, from, size, EVENTS), COMMAND(operation),
                .target = leaves ? from : to, .other = leaves && arrives ? to : NULL,
                .contents = leaves ? NULL : from, .flags = LOG_SHARED | BLOCKING(blocks),
                .size = size);
}

static struct call *mapping(struct call *call, cl_bool blocks, cl_map_flags flags)
{
    call->type = OBJECT_MAPPING;
    call->mode = flags == CL_MAP_READ                      ? "read"
                 : flags == CL_MAP_WRITE                   ? "write"
                 : flags == CL_MAP_WRITE_INVALIDATE_REGION ? "invalidate"
                                                           : NULL;
    call->flags |= flags == CL_MAP_READ ? 0 : LOG_HAS_DATA;
    if (!blocks)
        call->loss = "the workload waits for the mapping";
    return call;
}

static void *on_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                   cl_map_flags flags, size_t offset, size_t size, EVENT_PARAMETERS,
                                   cl_int *status)
{
    struct call call = {.name = "clEnqueueMapBuffer",
                        COMMAND("map"),
                        .target = buffer,
                        .size = size,
                        .offset = offset};
    return made(next.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, EVENTS, status),
                mapping(&call, blocks, flags));
}

static void *on_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                                  cl_map_flags flags, const size_t *origin, const size_t *region,
                                  size_t *row, size_t *slice, EVENT_PARAMETERS, cl_int *status)
{
    struct call call = {.name = "clEnqueueMapImage", COMMAND("map"), .target = image, WHOLE_IMAGE};
    return made(next.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row, slice,
                                       EVENTS, status),
                mapping(&call, blocks, flags));
}

static cl_int on_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocks, cl_map_flags flags,
                                 void *address, size_t size, EVENT_PARAMETERS)
{
    struct call call = {.name = "clEnqueueSVMMap",
                        COMMAND("map"),
                        .target = address,
                        .created = address,
                        .flags = LOG_SHARED,
                        .size = size};
    return noted(next.clEnqueueSVMMap(queue, blocks, flags, address, size, EVENTS),
                 mapping(&call, blocks, flags));
}

static cl_int on_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *address,
                                         EVENT_PARAMETERS)
{
    recorder_read_mapping(memory, address);
    return PASS(clEnqueueUnmapMemObject, (queue, memory, address, EVENTS), COMMAND("unmap"),
                .target = address, .flags = LOG_RELEASES | LOG_MAPPING);
}

static cl_int on_clEnqueueSVMUnmap(cl_command_queue queue, void *address, EVENT_PARAMETERS)
{
    return PASS(clEnqueueSVMUnmap, (queue, address, EVENTS), COMMAND("unmap"), .target = address,
                .flags = LOG_RELEASES | LOG_MAPPING);
}

#define MIGRATION(objects)                                                                         \
    COMMAND("migrate"), .target = count && (objects) ? (objects)[0] : NULL,                        \
                        .mode = flags & CL_MIGRATE_MEM_OBJECT_HOST ? "host" : NULL,                \
                        .loss = count > 1 ? "the workload moves only its first object" : NULL

static cl_int on_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count,
                                            const cl_mem *objects, cl_mem_migration_flags flags,
                                            EVENT_PARAMETERS)
{
    return PASS(clEnqueueMigrateMemObjects, (queue, count, objects, flags, EVENTS),
                MIGRATION(objects));
}

static cl_int on_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count,
                                        const void **addresses, const size_t *sizes,
                                        cl_mem_migration_flags flags, EVENT_PARAMETERS)
{
    return PASS(clEnqueueSVMMigrateMem, (queue, count, addresses, sizes, flags, EVENTS),
                MIGRATION(addresses), .flags = LOG_SHARED);
}

void install_transfers(cl_icd_dispatch *own)
{
    INSTALL(clEnqueueReadBuffer);
    INSTALL(clEnqueueWriteBuffer);
    INSTALL(clEnqueueCopyBuffer);
    INSTALL(clEnqueueReadBufferRect);
    INSTALL(clEnqueueWriteBufferRect);
    INSTALL(clEnqueueCopyBufferRect);
    INSTALL(clEnqueueReadImage);
    INSTALL(clEnqueueWriteImage);
    INSTALL(clEnqueueCopyImage);
    INSTALL(clEnqueueCopyImageToBuffer);
    INSTALL(clEnqueueCopyBufferToImage);
    INSTALL(clEnqueueFillBuffer);
    INSTALL(clEnqueueFillImage);
    INSTALL(clEnqueueSVMMemFill);
    INSTALL(clEnqueueSVMMemcpy);
    INSTALL(clEnqueueMapBuffer);
    INSTALL(clEnqueueMapImage);
    INSTALL(clEnqueueSVMMap);
    INSTALL(clEnqueueUnmapMemObject);
    INSTALL(clEnqueueSVMUnmap);
    INSTALL(clEnqueueMigrateMemObjects);
    INSTALL(clEnqueueSVMMigrateMem);
}
