#include "backends/cuda/inject/meanings.h"

#include "backends/cuda/inject/objects.h"

#include <stdio.h>
#include <string.h>

const char cuda_context_type[] = "CUcontext";
static const char memory_type[] = "device allocation", pinned_type[] = "pinned allocation",
                  registered_type[] = "registered host range",
                  physical_type[] = "physical allocation", mapping_type[] = "device mapping",
                  range_type[] = "address range", pool_type[] = "CUmemoryPool",
                  array_type[] = "CUarray", texture_type[] = "CUtexObject",
                  surface_type[] = "CUsurfObject", stream_type[] = "CUstream",
                  event_type[] = "CUevent", module_type[] = "CUmodule",
                  library_type[] = "CUlibrary", link_type[] = "CUlinkState",
                  graph_type[] = "CUgraph", executable_type[] = "CUgraphExec";

#define X(call, effect, parameter, type) {#call, effect, parameter, type##_type},
static const struct {
    const char *name;
    enum effect effect;
    unsigned parameter;
    const char *type;
} effects[] = {{"cudaDeviceReset", RESETS, 0, NULL},
               {"cuDevicePrimaryCtxReset", RESETS, 0, NULL},
               {"cuStreamBeginCapture", BEGINS_CAPTURE, 0, NULL},
               {"cudaStreamBeginCapture", BEGINS_CAPTURE, 0, NULL},
               {"cuStreamEndCapture", ENDS_CAPTURE, 0, NULL},
               {"cudaStreamEndCapture", ENDS_CAPTURE, 0, NULL},
               {"cudaMemcpy", COPIES, 3, NULL},
               {"cudaMemcpyAsync", COPIES, 3, NULL},
               CUDA_OBJECT_CALLS(X)};
#undef X

static bool has_any(const char *name, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(name, *parts))
            return true;
    return false;
}

void cuda_meaning(const char *symbol, struct meaning *meaning)
{
    static const char *const trivial[] = {
        "GetCurrent",         "CtxGetDevice",      "cudaGetDevice",
        "GetLastError",       "PeekAtLastError",   "GetError",
        "GetState",           "CallConfiguration", "ProcAddress",
        "IsCapturing",        "GetName",           "CaptureInfo",
        "DeviceGetAttribute", "ChannelDesc",       "ParamInfo",
        "KernelGetAttribute", "CtxSetCurrent",     NULL};
    static const char *const minor[] = {"Get",     "Set",         "Query",    "Occupancy",
                                        "Current", "ElapsedTime", "Exchange", NULL};
    static const char *const describing[] = {"Attribute", "Occupancy", "NodeSetParams",
                                             "KernelGetFunction", NULL};
    static const char *const transfers[] = {"Memcpy", "Memset", "MemPrefetch", NULL};
    static const char *const shaped[] = {"Pitch", "3D", NULL};
    *meaning = (struct meaning){0};
    char *name = meaning->name;
    const char *version = strchr(symbol + strspn(symbol, "_"), '_');
    snprintf(name, TRACE_NAME, "%.*s", version ? (int)(version - symbol) : TRACE_NAME, symbol);
    for (size_t i = 0; i < sizeof effects / sizeof *effects; i++) {
        if (strcmp(name, effects[i].name) == 0) {
            meaning->effect = effects[i].effect;
            meaning->parameter = effects[i].parameter;
            meaning->type = effects[i].type;
        }
    }
    if (strstr(name, "LaunchKernel") ||
        (strstr(name, "LaunchCooperativeKernel") && !strstr(name, "MultiDevice")))
        meaning->effect = LAUNCHES;
    meaning->has_size = (meaning->type == memory_type || meaning->type == pinned_type ||
                         meaning->type == physical_type) &&
                        meaning->effect == CREATES && !has_any(name, shaped);
    meaning->has_size |= meaning->type == mapping_type;
    meaning->is_ignored = has_any(name, trivial) || name[0] == '_';
    if (meaning->effect == RELEASES || has_any(name, minor))
        meaning->flags = CALL_MINOR;
    else if (strstr(name, "Synchronize") || (strstr(name, "Memcpy") && !strstr(name, "Async")))
        meaning->flags = CALL_BLOCKS;
    else if (meaning->effect == LAUNCHES || strstr(name, "GraphLaunch"))
        meaning->flags = CALL_LAUNCHES;
    meaning->only_describes = meaning->flags == CALL_MINOR && has_any(name, describing);
    if (meaning->flags == CALL_LAUNCHES ||
        (meaning->flags != CALL_MINOR && has_any(name, transfers) && !strstr(name, "Node")))
        meaning->flags |= CALL_USES_DEVICE;
    if (meaning->type == mapping_type && meaning->effect == RELEASES)
        meaning->effect = UNMAPS;
}
