/* Contexts, streams, events and graphs. */
#include "backends/cuda/capture/rules.h"

#include "backends/cuda/inject/driver.h"
#include "backends/cuda/types.h"

#include <stdio.h>

static _Atomic bool has_captured;

bool stream_is_captured(uintptr_t stream)
{
    return has_captured && stream >= STREAM_PER_THREAD && cuda_is_capturing(as_pointer(stream));
}

static void begin_capture(struct seen *seen)
{
    (void)seen;
    has_captured = true;
}

static void count_nodes(struct seen *seen)
{
    size_t count = cuda_count_nodes(as_pointer(seen->words[1]));
    seen->call.home = NULL;
    seen->call.extent[LOG_COUNT] = count;
    seen->call.loss = "the workload's graph has an empty kernel for each node";
}

static void create_context(struct seen *seen)
{
    layouts_forget_all(); /* which touches its pages before any reading */
    seen->call.home = NULL;
}

static void destroy_context(struct seen *seen)
{
    layouts_forget_all();
    seen->call.flags |= RECORDER_TAKES_ALONG;
    seen->call.loss = "the workload first releases what is left in the context";
}

static void retain_primary_context(struct seen *seen)
{
    char name[32];
    snprintf(name, sizeof name, "CUDA device %d", (int)seen->words[1]);
    recorder_set_fact(LOG_NAME, name);
    seen->call.created = tagged((unsigned)seen->words[1], TAG_PRIMARY_CONTEXT);
    create_context(seen);
}

static void reset_primary_context(struct seen *seen)
{
    (void)seen;
    layouts_forget_all();
}

static void release_primary_context(struct seen *seen)
{
    layouts_forget_all();
    seen->call.target = tagged((unsigned)seen->words[0], TAG_PRIMARY_CONTEXT);
}

static void synchronize(struct seen *seen)
{
    seen->call.home = seen_context(seen);
}

static void create_stream(struct seen *seen)
{
    if (seen->words[1] & CU_STREAM_NON_BLOCKING)
        seen->call.op = "stream";
}

static void create_stream_with_priority(struct seen *seen)
{
    bool has_priority = seen->words[1] >> 32;
    if (has_priority || !(seen->words[1] & CU_STREAM_NON_BLOCKING))
        seen->call.kind = "priority";
}

static void create_event(struct seen *seen)
{
    if (seen->words[1] & CU_EVENT_BLOCKING_SYNC)
        seen->call.kind = "sleeping";
    if (seen->words[1] & CU_EVENT_DISABLE_TIMING)
        seen->call.loss = "the workload's event keeps time";
}

static void call_host(struct seen *seen)
{
    seen->call.loss = "the workload's function only counts its calls";
}

#define SILENT(symbol, flags, refine)                                                              \
    {                                                                                              \
        symbol, "", NULL, NULL, LOG_SILENT | (flags), 0, refine                                    \
    }
#define CONTEXT_FROM(symbol)                                                                       \
    {                                                                                              \
        symbol, "c", "context", NULL, 0, OBJECT_CONTEXT, create_context                            \
    }
#define GRAPH_FROM(symbol)                                                                         \
    {                                                                                              \
        symbol, "c", "graph", NULL, 0, OBJECT_GRAPH, count_nodes                                   \
    }

const struct rule stream_rules[] = {
    CONTEXT_FROM("cuCtxCreate_v2"),
    CONTEXT_FROM("cuCtxCreate_v3"),
    CONTEXT_FROM("cuCtxCreate_v4"),
    RELEASE_OF("cuCtxDestroy_v2", "t", destroy_context),
    {"cuDevicePrimaryCtxRetain", "c", "primary_context", NULL, 0, OBJECT_CONTEXT,
     retain_primary_context},
    RELEASE_OF("cuDevicePrimaryCtxRelease", "", release_primary_context),
    RELEASE_OF("cuDevicePrimaryCtxRelease_v2", "", release_primary_context),
    {"cuDevicePrimaryCtxReset", "", NULL, NULL, LOG_RELEASES, 0, reset_primary_context},
    {"cuDevicePrimaryCtxReset_v2", "", NULL, NULL, LOG_RELEASES, 0, reset_primary_context},
    {"cuCtxSynchronize", "", "synchronize", NULL, 0, 0, synchronize},
    {"cuCtxSynchronize_v2", "", "synchronize", NULL, 0, 0, synchronize},

    {"cuStreamCreate", "c", "queue", NULL, 0, OBJECT_QUEUE, create_stream},
    {"cuStreamCreateWithPriority", "c", "stream", NULL, 0, OBJECT_QUEUE,
     create_stream_with_priority},
    RELEASE_OF("cuStreamDestroy_v2", "t", NULL),
    {"cuStreamSynchronize", "q", "finish", NULL, 0, 0, NULL},
    {"cuStreamQuery", "q", "flush", NULL, LOG_ASKS, 0, NULL},
    {"cuStreamWaitEvent", "qe", "mark", NULL, 0, 0, NULL},
    {"cuLaunchHostFunc", "q", "host_function", NULL, 0, 0, call_host},
    {"cuStreamAddCallback", "q", "host_function", "callback", 0, 0, call_host},
    {"cuStreamWriteValue32", "qmv", "write_value", NULL, 0, 0, NULL},
    {"cuStreamWriteValue32_v2", "qmv", "write_value", NULL, 0, 0, NULL},

    {"cuEventCreate", "c", "timer", NULL, 0, OBJECT_EVENT, create_event},
    RELEASE_OF("cuEventDestroy_v2", "t", NULL),
    {"cuEventRecord", "tq", "record", NULL, 0, 0, NULL},
    {"cuEventRecordWithFlags", "tq", "record", NULL, 0, 0, NULL},
    {"cuEventSynchronize", "e", "wait", NULL, 0, 0, NULL},
    {"cuEventQuery", "t", "inquire", NULL, LOG_ASKS, 0, NULL},
    {"cuEventElapsedTime", "-to", "elapsed", NULL, LOG_ASKS, 0, NULL},
    {"cuEventElapsedTime_v2", "-to", "elapsed", NULL, LOG_ASKS, 0, NULL},

    SILENT("cuStreamBeginCapture_v2", 0, begin_capture),
    SILENT("cuStreamBeginCaptureToGraph", 0, begin_capture),
    SILENT("cuStreamEndCapture", 0, NULL),
    SILENT("cuGraphDestroy", LOG_ASKS, NULL),
    GRAPH_FROM("cuGraphInstantiate"),
    GRAPH_FROM("cuGraphInstantiate_v2"),
    GRAPH_FROM("cuGraphInstantiateWithFlags"),
    GRAPH_FROM("cuGraphInstantiateWithParams"),
    RELEASE_OF("cuGraphExecDestroy", "t", NULL),
    {"cuGraphExecUpdate", "t", "graph_update", NULL, 0, 0, NULL},
    {"cuGraphExecUpdate_v2", "t", "graph_update", NULL, 0, 0, NULL},
    {"cuGraphUpload", "tq", "graph_upload", NULL, 0, 0, NULL},
    {"cuGraphLaunch", "tq", "replay", NULL, 0, 0, NULL},
    {0},
};
