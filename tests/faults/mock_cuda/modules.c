/* Modules, the linker and launches. Of PTX only the entries and their parameters are read. */
#include "tests/faults/mock_cuda/mock.h"

#include <elf.h>
#include <sys/stat.h>

enum { MAX_THREADS = 1024, NAME_SIZE = 128 };

/* A module has room for one function, which is the same object. */
struct CUmod_st {
    char name[NAME_SIZE];
    char sizes[MOCK_ARGUMENTS + 1];
    const struct mock_kernel *kernel;
    char text[]; /* empty for a cubin */
};

struct CUlinkState_st {
    char *image;
    size_t size;
};

static void compile_slowly(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++)
        hash = hash * 131 + (unsigned char)*text;
    const char *folder = getenv("CUDA_CACHE_PATH");
    bool caches = folder && !mock_setting("CUDA_CACHE_DISABLE", 0);
    char path[4096];
    snprintf(path, sizeof path, "%s/%llx", caches ? folder : "", (unsigned long long)hash);
    if (caches && access(path, F_OK) == 0)
        return;
    usleep(1000 * mock_setting("MOCK_CUDA_JIT_MS", 0));
    if (caches)
        mkdir(folder, 0700);
    FILE *file = caches ? fopen(path, "w") : NULL;
    if (file) {
        fputs("machine code\n", file);
        fclose(file);
    }
}

static CUresult check_image(const char *image, unsigned count, const CUjit_option *options,
                            void **values)
{
    if (*image == ELFMAG0)
        return CUDA_SUCCESS;
    REQUIRE(strstr(image, ".version"), INVALID_IMAGE);
    if (strchr(image, '}') && strstr(image, ".target")) {
        if (getenv("MOCK_CUDA_JIT_MS"))
            compile_slowly(image);
        return CUDA_SUCCESS;
    }
    if (count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER)
        snprintf(values[0], (size_t)values[1], "ptxas application ptx input: fatal: Parsing error");
    return CUDA_ERROR_INVALID_PTX;
}

static CUresult load(CUmodule *module, const char *image, unsigned count, CUjit_option *options,
                     void **values)
{
    CUresult status = check_image(image, count, options, values);
    if (status)
        return status;
    size_t length = *image == ELFMAG0 ? 0 : strlen(image);
    *module = mock_create(MODULE, sizeof **module + length + 1);
    memcpy((*module)->text, image, length);
    return CUDA_SUCCESS;
}

/* `.param .u32 name`, or for a struct `.param .align 8 .b8 name[24]`. */
static long parameter_size(const char *at)
{
    return at[strlen(".param .")] == 'a' ? strtol(strchr(at, '[') + 1, NULL, 10)
                                         : strtol(at + strlen(".param .u"), NULL, 10) / 8;
}

/* A built-in kernel also takes its pointers as the first members of one struct. */
static bool has_parameters_of(const char *sizes, const struct mock_kernel *kernel)
{
    size_t pointers = strspn(kernel->sizes, "8");
    return strcmp(sizes, kernel->sizes) == 0 ||
           (pointers > 1 && !kernel->sizes[pointers] && (size_t)*sizes >= '0' + 8 * pointers);
}

static bool read_entry(CUmodule module, const char *name)
{
    char entry[NAME_SIZE + 16];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    const char *at = strstr(module->text, entry);
    const char *end = at ? strchr(at, ')') : NULL;
    for (size_t i = 0; end && i < MOCK_ARGUMENTS && (at = strstr(at + 1, ".param .")) && at < end;)
        module->sizes[i++] = (char)('0' + parameter_size(at));
    return end != NULL;
}

static CUresult get_function(void *function, CUmodule module, const char *name)
{
    REQUIRE(mock_is(module, MODULE), INVALID_HANDLE);
    char *plain = (char *)name;
    size_t length = strncmp(name, "_Z", 2) == 0 ? strtoul(name + 2, &plain, 10) : strlen(name);
    snprintf(module->name, NAME_SIZE, "%.*s", (int)length, plain);
    module->kernel = mock_find_kernel(plain, length);
    REQUIRE(*module->text ? read_entry(module, name) : module->kernel != NULL, NOT_FOUND);
    if (!*module->text)
        snprintf(module->sizes, sizeof module->sizes, "%s", module->kernel->sizes);
    else if (module->kernel && !has_parameters_of(module->sizes, module->kernel))
        module->kernel = NULL;
    *(CUmodule *)function = module;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    BEGIN(0);
    return load(module, image, count, options, values);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    BEGIN(0);
    return get_function(function, module, name);
}

CUresult cuModuleUnload(CUmodule module)
{
    BEGIN(0);
    return mock_destroy(module, MODULE);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options,
                           void **values, unsigned count, unsigned *library_options,
                           void **library_values, unsigned library_count)
{
    BEGIN(library_count);
    (void)library_options, (void)library_values;
    return load((CUmodule *)library, image, count, options, values);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    BEGIN(0);
    return get_function(kernel, (CUmodule)library, name);
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    BEGIN(0);
    *function = (CUfunction)kernel;
    return mock_is(kernel, MODULE) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLibraryUnload(CUlibrary library)
{
    BEGIN(0);
    return mock_destroy(library, MODULE);
}

CUresult cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values, CUlinkState *linker)
{
    BEGIN(0);
    (void)count, (void)options, (void)values;
    *linker = mock_create(LINKER, sizeof **linker);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState linker, unsigned type, void *image, size_t size,
                          const char *name, unsigned count, CUjit_option *options, void **values)
{
    BEGIN(type);
    (void)name;
    REQUIRE(mock_is(linker, LINKER) && !linker->image, INVALID_HANDLE);
    REQUIRE(type == CU_JIT_INPUT_CUBIN || ((char *)image)[size - 1] == '\0', INVALID_VALUE);
    *linker = (struct CUlinkState_st){memcpy(malloc(size), image, size), size};
    return check_image(image, count, options, values);
}

CUresult cuLinkComplete(CUlinkState linker, void **image, size_t *size)
{
    BEGIN(0);
    REQUIRE(mock_is(linker, LINKER), INVALID_HANDLE);
    *image = linker->image;
    *size = linker->size;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState linker)
{
    BEGIN(0);
    REQUIRE(mock_is(linker, LINKER), INVALID_HANDLE);
    free(linker->image);
    return mock_destroy(linker, LINKER);
}

CUresult cuFuncGetAttribute(int *value, unsigned attribute, CUfunction function)
{
    BEGIN(attribute);
    *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? MAX_THREADS : 0;
    return mock_is(function, MODULE) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    BEGIN(index);
    REQUIRE(mock_is(function, MODULE), INVALID_HANDLE);
    REQUIRE(index < strlen(((CUmodule)function)->sizes), INVALID_VALUE);
    *offset = 8 * index;
    *size = (size_t)(((CUmodule)function)->sizes[index] - '0');
    return CUDA_SUCCESS;
}

static bool is_bad_run(const char *name)
{
    static uint64_t runs;
    const char *bad = getenv("MOCK_CUDA_BAD_KERNEL");
    size_t length = strlen(name);
    return bad && strncmp(bad, name, length) == 0 && bad[length] == ':' &&
           ++runs == strtoull(bad + length + 1, NULL, 0);
}

static CUresult launch(CUmodule function, const uint64_t grid[3], const uint64_t block[3],
                       CUstream stream, void **arguments)
{
    REQUIRE(mock_is(function, MODULE) && mock_owner(function) == mock_context(), INVALID_HANDLE);
    REQUIRE(block[0] * block[1] * block[2] - 1 < MAX_THREADS && grid[0] && grid[1] - 1 < UINT16_MAX,
            INVALID_VALUE);
    struct command command = {mock_run_kernel, .faults = is_bad_run(function->name),
                              .grid = {grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]},
                              .subject = function->kernel};
    for (size_t i = 0, word = 0; function->sizes[i]; i++) {
        size_t size = (size_t)(function->sizes[i] - '0');
        REQUIRE(8 * word + size <= sizeof command.values, INVALID_VALUE);
        memcpy(&command.values[word], arguments[i], size);
        word += (size + 7) / 8;
    }
    return mock_enqueue(stream, &command);
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
                        void **arguments, void **extra)
{
    BEGIN((uint64_t)block_x * block_y * block_z + shared);
    REQUIRE(!extra, INVALID_VALUE);
    return launch((CUmodule)function, (uint64_t[]){x, y, z},
                  (uint64_t[]){block_x, block_y, block_z}, stream, arguments);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned x, unsigned y, unsigned z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared, CUstream stream, void **arguments)
{
    BEGIN((uint64_t)block_x * block_y * block_z + shared);
    return launch((CUmodule)function, (uint64_t[]){x, y, z},
                  (uint64_t[]){block_x, block_y, block_z}, stream, arguments);
}

/* NVRTC asks for the driver's cache through this. */
CUresult cuGetExportTable(const void **table, const CUuuid *which);
CUresult cuGetExportTable(const void **table, const CUuuid *which)
{
    (void)which;
    *table = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}
