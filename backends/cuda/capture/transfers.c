/* Copies and fills. */
#include "backends/cuda/capture/rules.h"

#include "backends/cuda/types.h"

#define CONTIGUOUS "the workload's rows have no gaps between them"

static void note_host(struct call *call, const void *host)
{
    if (!pace.rests && recorder_residence(host) == RESIDES_PINNED)
        call->flags |= LOG_PINNED;
}

static void write_from_host(struct seen *seen)
{
    note_host(&seen->call, seen->call.contents);
}

static void read_to_host(struct seen *seen)
{
    note_host(&seen->call, as_pointer(seen->words[0]));
}

/* A copy from `target` to `other`, of which either may be the host's. */
static void choose_direction(struct call *call, bool from_device, bool to_device)
{
    if (from_device && to_device)
        return;
    const void *host = from_device ? call->other : call->target;
    call->op = from_device ? "read" : "write";
    call->target = from_device ? call->target : call->other;
    call->other = call->kind = NULL;
    call->extent[LOG_WIDTH] = 0;
    note_host(call, host);
}

static bool is_on_device(const void *address)
{
    return recorder_residence(address) == RESIDES_ON_DEVICE;
}

static void copy_unified(struct seen *seen)
{
    struct call *call = &seen->call;
    const void *from = call->target;
    bool from_device = is_on_device(from);
    choose_direction(call, from_device, is_on_device(call->other));
    call->flags &= ~LOG_HAS_DATA;
    call->contents = from_device ? NULL : from;
}

struct side {
    unsigned type;
    const void *host, *array;
    CUdeviceptr device;
};

#define SIDE(copy, end)                                                                            \
    (struct side)                                                                                  \
    {                                                                                              \
        (copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Array, (copy)->end##Device        \
    }

static const void *place_of(struct side side)
{
    return side.type == CU_MEMORYTYPE_HOST    ? side.host
           : side.type == CU_MEMORYTYPE_ARRAY ? side.array
                                              : as_pointer(side.device);
}

static void copy_rows(struct call *call, struct side from, struct side to, size_t width,
                      size_t rows)
{
    call->target = place_of(from);
    call->other = place_of(to);
    bool from_buffer = from.type != CU_MEMORYTYPE_ARRAY && is_on_device(call->target);
    bool to_buffer = to.type != CU_MEMORYTYPE_ARRAY && is_on_device(call->other);
    bool has_array = from.type == CU_MEMORYTYPE_ARRAY || to.type == CU_MEMORYTYPE_ARRAY;
    call->size = has_array ? 0 : width * rows;
    call->loss = has_array ? "the workload takes the whole array" : CONTIGUOUS;
    call->flags |= has_array ? 0 : LOG_SHARED;
    if (has_array || width % 4) {
        call->op = "copy";
        call->kind = NULL;
    } else {
        call->extent[LOG_WIDTH] = width;
    }
    choose_direction(call, from_buffer || from.type == CU_MEMORYTYPE_ARRAY,
                     to_buffer || to.type == CU_MEMORYTYPE_ARRAY);
    if (has_array && (from_buffer || to_buffer)) {
        call->op = NULL;
        call->loss = "a copy between an array and a buffer is not captured";
    }
}

static void copy_2d(struct seen *seen)
{
    const CUDA_MEMCPY2D *copy = as_pointer(seen->words[0]);
    copy_rows(&seen->call, SIDE(copy, src), SIDE(copy, dst), copy->WidthInBytes, copy->Height);
}

static void copy_3d(struct seen *seen)
{
    const CUDA_MEMCPY3D *copy = as_pointer(seen->words[0]);
    copy_rows(&seen->call, SIDE(copy, src), SIDE(copy, dst), copy->WidthInBytes,
              copy->Height * copy->Depth);
}

/* Sizes count elements. Beside a narrow value, its word holds whatever was on the stack. */
static void set_8(struct seen *seen)
{
    seen->call.extent[LOG_VALUE] &= UINT8_MAX;
    seen->call.filled_word = (uint32_t)seen->call.extent[LOG_VALUE] * 0x01010101U;
}

static void set_16(struct seen *seen)
{
    seen->call.extent[LOG_VALUE] &= UINT16_MAX;
    seen->call.filled_word = (uint32_t)seen->call.extent[LOG_VALUE] * 0x00010001U;
    seen->call.size *= 2;
}

static void set_32(struct seen *seen)
{
    seen->call.filled_word = (uint32_t)seen->call.extent[LOG_VALUE];
    seen->call.size *= 4;
}

static void set_rows(struct seen *seen)
{
    struct call *call = &seen->call;
    call->loss = seen->words[1] == call->size ? NULL : CONTIGUOUS;
    call->size *= seen->words[4];
}

static void set_rows_8(struct seen *seen)
{
    set_8(seen);
    set_rows(seen);
}

static void set_rows_16(struct seen *seen)
{
    set_16(seen);
    set_rows(seen);
}

static void set_rows_32(struct seen *seen)
{
    set_32(seen);
    seen->call.extent[LOG_WIDTH] = seen->call.size;
    set_rows(seen);
}

#define BOTH_FORMS(stem, version, roles, op, kind, flags, refine)                                  \
    {stem version, roles, op, kind, flags, 0, refine},                                             \
    {                                                                                              \
        stem "Async" version, roles "q", op, kind, (flags) | LOG_ASYNC, 0, refine                  \
    }

/* Only the blocking form of these got a second version. */
#define SETS(stem, roles, op, kind, refine)                                                        \
    {stem "_v2", roles, op, kind, RECORDER_FILLS, 0, refine},                                      \
    {                                                                                              \
        stem "Async", roles "q", op, kind, RECORDER_FILLS | LOG_ASYNC, 0, refine                   \
    }

const struct rule transfer_rules[] = {
    BOTH_FORMS("cuMemcpyHtoD", "_v2", "mhn", "write", NULL, 0, write_from_host),
    BOTH_FORMS("cuMemcpyDtoH", "_v2", "-mn", "read", NULL, 0, read_to_host),
    BOTH_FORMS("cuMemcpyDtoD", "_v2", "dmn", "copy", NULL, 0, NULL),
    BOTH_FORMS("cuMemcpy", "", "dmn", "memcpy", "unified", LOG_HAS_DATA, copy_unified),
    BOTH_FORMS("cuMemcpyPeer", "", "d-m-n", "memcpy", "peer", 0, NULL),
    BOTH_FORMS("cuMemcpy2D", "_v2", "-", "memcpy", "2d", 0, copy_2d),
    BOTH_FORMS("cuMemcpy3D", "_v2", "-", "memcpy", "3d", 0, copy_3d),
    {"cuMemcpy2DUnaligned_v2", "-", "memcpy", "2d", 0, 0, copy_2d},
    SETS("cuMemsetD8", "mvn", "memset", "8", set_8),
    SETS("cuMemsetD16", "mvn", "memset", "16", set_16),
    SETS("cuMemsetD32", "mvn", "fill", NULL, set_32),
    SETS("cuMemsetD2D8", "m-vn-", "memset", "8", set_rows_8),
    SETS("cuMemsetD2D16", "m-vn-", "memset", "16", set_rows_16),
    SETS("cuMemsetD2D32", "m-vn-", "memset", "2d", set_rows_32),
    {0},
};
