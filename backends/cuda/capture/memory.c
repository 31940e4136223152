/* Allocations of every kind, arrays and textures. */
#include "backends/cuda/capture/rules.h"

#include "backends/cuda/types.h"

static void allocate_rows(struct seen *seen)
{
    seen->call.extent[LOG_WIDTH] = word_behind(seen->words[1]);
    seen->call.size = seen->call.extent[LOG_WIDTH] * seen->words[3];
}

static void allocate_host(struct seen *seen)
{
    seen->call.loss = "the workload calls cuMemHostAlloc";
}

/* The device's own pool was never created. */
static void allocate_from_pool(struct seen *seen)
{
    if (!recorder_knows(seen->call.other))
        seen->call.other = NULL;
}

static void belong_to_no_context(struct seen *seen)
{
    seen->call.home = NULL;
}

static void map(struct seen *seen)
{
    struct call *call = &seen->call;
    call->obstacle = "it takes mapped virtual memory, and may reach into the next mapping";
    call->home = call->created;
    if (recorder_knows(call->home) && recorder_knows(call->other))
        return;
    call->op = "buffer";
    call->home = call->other = NULL;
    call->loss = "the workload has a plain buffer for a mapping within a range";
}

static void prefetch_by_ordinal(struct seen *seen)
{
    seen->call.kind = (int)seen->words[2] == CU_DEVICE_CPU ? "host" : NULL;
}

static void prefetch_by_location(struct seen *seen)
{
    seen->call.kind = (unsigned)seen->words[2] == CU_MEM_LOCATION_TYPE_DEVICE ? NULL : "host";
}

static void advise(struct seen *seen)
{
    unsigned advice = (unsigned)seen->words[2];
    seen->call.kind = advice == CU_MEM_ADVISE_SET_READ_MOSTLY ? NULL : "default";
    if (advice > CU_MEM_ADVISE_UNSET_READ_MOSTLY)
        seen->call.loss = "the workload gives other advice";
}

/* The descriptor for two dimensions begins like that for three. */
static void shape_flat_array(struct seen *seen)
{
    const CUDA_ARRAY3D_DESCRIPTOR *shape = as_pointer(seen->words[1]);
    seen->call.extent[LOG_WIDTH] = shape->Width;
    seen->call.extent[LOG_HEIGHT] = shape->Height;
    seen->call.loss = "the workload's array has one 32-bit word to an element";
}

static void shape_array(struct seen *seen)
{
    const CUDA_ARRAY3D_DESCRIPTOR *shape = as_pointer(seen->words[1]);
    shape_flat_array(seen);
    seen->call.extent[LOG_DEPTH] = shape->Height ? shape->Depth : 0;
}

static void texture(struct seen *seen)
{
    struct call *call = &seen->call;
    const CUDA_RESOURCE_DESC *source = call->created ? as_pointer(seen->words[1]) : NULL;
    if (source && source->resType == CU_RESOURCE_TYPE_ARRAY)
        call->other = source->res.array.hArray;
    else if (source)
        call->op = NULL;
    retag(call, TAG_TEXTURE);
}

static void surface(struct seen *seen)
{
    struct call *call = &seen->call;
    if (call->created)
        call->other = ((const CUDA_RESOURCE_DESC *)as_pointer(seen->words[1]))->res.array.hArray;
    retag(call, TAG_SURFACE);
}

const struct rule memory_rules[] = {
    {"cuMemAlloc_v2", "an", "buffer", NULL, 0, OBJECT_BUFFER, NULL},
    {"cuMemAllocPitch_v2", "a", "allocate", "pitched", 0, OBJECT_BUFFER, allocate_rows},
    {"cuMemAllocManaged", "an", "allocate", "managed", 0, OBJECT_BUFFER, NULL},
    {"cuMemAllocHost_v2", "an", "allocate", "pinned", RECORDER_ON_HOST, OBJECT_BUFFER,
     allocate_host},
    {"cuMemHostAlloc", "an", "allocate", "pinned", RECORDER_ON_HOST, OBJECT_BUFFER, NULL},
    {"cuMemHostRegister_v2", "An", "allocate", "registered", RECORDER_ON_HOST, OBJECT_BUFFER, NULL},
    {"cuMemHostGetDevicePointer_v2", "", NULL, NULL, LOG_SILENT | LOG_ASKS, 0, NULL},
    {"cuMemAllocAsync", "anq", "allocate_async", NULL, 0, OBJECT_BUFFER, NULL},
    {"cuMemAllocFromPoolAsync", "anoq", "allocate_async", NULL, 0, OBJECT_BUFFER,
     allocate_from_pool},
    RELEASE_OF("cuMemFree_v2", "m", NULL),
    RELEASE_OF("cuMemFreeHost", "m", NULL),
    RELEASE_OF("cuMemHostUnregister", "m", NULL),
    RELEASE_OF("cuMemFreeAsync", "mq", NULL),

    {"cuMemPoolCreate", "c", "pool", NULL, 0, OBJECT_POOL, belong_to_no_context},
    {"cuMemPoolTrimTo", "t", "trim", NULL, 0, 0, NULL},
    RELEASE_OF("cuMemPoolDestroy", "t", NULL),

    {"cuMemAddressReserve", "cn", "reserve", NULL, 0, OBJECT_RANGE, belong_to_no_context},
    {"cuMemCreate", "cn", "physical", NULL, 0, OBJECT_PHYSICAL, belong_to_no_context},
    {"cuMemMap", "An-o", "attach", NULL, 0, OBJECT_BUFFER, map},
    {"cuMemSetAccess", "", NULL, NULL, LOG_SILENT | LOG_ASKS, 0, NULL},
    RELEASE_OF("cuMemUnmap", "m", NULL),
    RELEASE_OF("cuMemRelease", "t", NULL),
    RELEASE_OF("cuMemAddressFree", "t", NULL),

    {"cuMemPrefetchAsync", "mn-q", "prefetch", NULL, 0, 0, prefetch_by_ordinal},
    {"cuMemPrefetchAsync_v2", "mn--q", "prefetch", NULL, 0, 0, prefetch_by_location},
    {"cuMemAdvise", "mn", "advise", NULL, 0, 0, advise},
    {"cuMemAdvise_v2", "mn", "advise", NULL, 0, 0, advise},
    {"cuMemGetInfo_v2", "", "inquire", NULL, LOG_ASKS, 0, NULL},
    {"cuPointerGetAttribute", "--m", "inquire", NULL, LOG_ASKS, 0, NULL},

    {"cuArrayCreate_v2", "c", "array", NULL, 0, OBJECT_IMAGE, shape_flat_array},
    {"cuArray3DCreate_v2", "c", "array", NULL, 0, OBJECT_IMAGE, shape_array},
    {"cuMipmappedArrayCreate", "c", "array", "mipmapped", 0, OBJECT_IMAGE, shape_array},
    RELEASE_OF("cuArrayDestroy", "t", NULL),
    RELEASE_OF("cuMipmappedArrayDestroy", "t", NULL),
    {"cuTexObjectCreate", "c", "texture", NULL, 0, OBJECT_SAMPLER, texture},
    {"cuSurfObjectCreate", "c", "texture", "surface", 0, OBJECT_SAMPLER, surface},
    RELEASE_OF("cuTexObjectDestroy", "t", texture),
    RELEASE_OF("cuSurfObjectDestroy", "t", surface),
    {0},
};
