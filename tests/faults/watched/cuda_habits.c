/* Users' loops that are awkward to record. Usage: watched_cuda_habits HABIT */
#include "cuda_program.h"

#include <string.h>

#define PTX(parameters) ".version 6.0\n.target sm_50\n.visible .entry own(" parameters "){ret;}\n"

enum { ITERATIONS = 100, SIZE = 1024 };

static const char narrow[256] = PTX(".param .u64 a");
static const char wide[256] = PTX(".param .u64 a, .param .u64 b, .param .u64 c");

static CUcontext primary;
static CUfunction kernel;
static CUdeviceptr data, other;
static CUstream first, second;
static CUevent event;

static void launch(CUfunction function, CUstream stream, CUdeviceptr address)
{
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&address}, NULL));
}

static void outlive_context(void)
{
    CUcontext context;
    CUlibrary library;
    CUkernel any;
    CHECK(cuCtxCreate_v2(&context, 0, 0));
    CHECK(cuLibraryLoadData(&library, narrow, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuCtxPopCurrent_v2(NULL) || cuLibraryGetKernel(&any, library, "own"));
    CHECK(cuCtxDestroy_v2(context) || cuLibraryUnload(library));
}

/* The same handle and name come again with fewer parameters, beyond which lie bad pointers. */
static void reuse_handle(void)
{
    for (int is_wide = 1; is_wide >= 0; is_wide--) {
        CUlibrary library;
        CUkernel any;
        CUfunction function;
        void *beyond = is_wide ? &data : (void *)8; // NOLINT(performance-no-int-to-ptr)
        CHECK(cuLibraryLoadData(&library, is_wide ? wide : narrow, NULL, NULL, 0, NULL, NULL, 0));
        CHECK(cuLibraryGetKernel(&any, library, "own") || cuKernelGetFunction(&function, any));
        CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&data, beyond, beyond},
                             NULL));
        CHECK(cuCtxSynchronize() || cuLibraryUnload(library));
    }
}

static void free_elsewhere(void)
{
    CUdeviceptr temporary;
    CHECK(cuMemAllocAsync(&temporary, SIZE, first));
    CHECK(cuEventRecord(event, first) || cuStreamWaitEvent(second, event, 0));
    launch(kernel, second, temporary);
    CHECK(cuMemFreeAsync(temporary, second) || cuCtxSynchronize());
}

static void work_beside_capture(void)
{
    CUgraph graph;
    CHECK(cuStreamBeginCapture_v2(first, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    CHECK(cuMemsetD8Async(other, 1, SIZE, second));
    launch(kernel, first, data);
    CHECK(cuStreamEndCapture(first, &graph) || cuGraphDestroy(graph) || cuCtxSynchronize());
}

static void send_table(size_t place, size_t from_write)
{
    static size_t writes;
    CUdeviceptr table[SIZE / sizeof other] = {1};
    table[place] = ++writes >= from_write ? other : 0;
    CHECK(cuMemcpyHtoD_v2(data, table, SIZE));
    launch(kernel, NULL, data);
}

static void send_deep_table(void)
{
    send_table(100, 1);
}

static void send_late_table(void)
{
    send_table(1, 2);
}

static void pass_stray_address(void)
{
    launch(kernel, NULL, (CUdeviceptr)stderr);
    CHECK(cuCtxSynchronize());
}

static void launch_three_kernels(void)
{
    static const char *const names[] = {"first", "second", "third"};
    static CUfunction kernels[3];
    for (size_t i = 0; i < 3; i++) {
        char code[256];
        CUmodule module;
        snprintf(code, sizeof code,
                 ".version 6.0\n.target sm_50\n.visible .entry %s(.param .u64 a){ret;}\n",
                 names[i]);
        CHECK(!kernels[i] && (cuModuleLoadDataEx(&module, code, 0, NULL, NULL) ||
                              cuModuleGetFunction(&kernels[i], module, names[i])));
        launch(kernels[i], NULL, data);
    }
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*iterate)(void);
    } habits[] = {{"outlive", outlive_context},  {"reuse", reuse_handle},
                  {"free", free_elsewhere},      {"beside", work_beside_capture},
                  {"deep", send_deep_table},     {"late", send_late_table},
                  {"stray", pass_stray_address}, {"three", launch_three_kernels}};
    CUmodule module;
    CHECK(argc != 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&primary, 0) ||
          cuCtxSetCurrent(primary));
    CHECK(cuModuleLoadDataEx(&module, narrow, 0, NULL, NULL) ||
          cuModuleGetFunction(&kernel, module, "own"));
    CHECK(cuMemAlloc_v2(&data, SIZE) || cuMemAlloc_v2(&other, SIZE) || cuEventCreate(&event, 0));
    CHECK(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING) ||
          cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
    for (size_t i = 0; i < sizeof habits / sizeof *habits; i++)
        for (int n = 0; n < ITERATIONS && strcmp(habits[i].name, argv[1]) == 0; n++)
            habits[i].iterate();
    return 0;
}
