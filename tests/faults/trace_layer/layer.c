/* An OpenCL layer that appends each call and its arguments to the file $OPENCL_TRACE, from the
 * first context on. Objects are numbered as they are created, so two programs that make the same
 * calls leave the same text. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_layer.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HANDLES = 4096 };

static cl_icd_dispatch next, own;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *trace;
static const void *handles[MAX_HANDLES];
static size_t handle_count;

#define PRINT(...) (void)(trace && fprintf(trace, __VA_ARGS__))

static void begin(const char *call)
{
    pthread_mutex_lock(&lock);
    if (!trace && strcmp(call, "clCreateContext") == 0 && getenv("OPENCL_TRACE"))
        trace = fopen(getenv("OPENCL_TRACE"), "a");
    PRINT("%s", call);
}

static void end(void)
{
    PRINT("\n");
    if (trace)
        fflush(trace);
    pthread_mutex_unlock(&lock);
}

static void name_handle(const void *handle)
{
    pthread_mutex_lock(&lock);
    if (handle && handle_count < MAX_HANDLES)
        handles[handle_count++] = handle;
    pthread_mutex_unlock(&lock);
}

/* From 1, or 0 for what is no object. An address that is used again is the later object. */
static size_t number_of(const void *handle)
{
    size_t number = handle_count;
    while (number && handles[number - 1] != handle)
        number--;
    return number;
}

static void note_text(const char *text)
{
    PRINT(text ? " '%s'" : " NULL", text);
}

static void note_handles(const void *list, size_t count)
{
    for (size_t i = 0; list && i < count; i++)
        PRINT(" #%zu", number_of(((const void *const *)list)[i]));
}

static void note_sizes(const size_t *sizes, size_t count)
{
    for (size_t i = 0; sizes && i < count; i++)
        PRINT(" %zu", sizes[i]);
}

static void note_value(const void *value, size_t size)
{
    const void *handle = NULL;
    if (value && size == sizeof handle)
        memcpy(&handle, value, size);
    if (number_of(handle))
        note_handles(&handle, 1);
    else
        for (size_t i = 0; value && i < size; i++)
            PRINT("%s%02x", i ? "" : " 0x", ((const unsigned char *)value)[i]);
}

#include "wrappers.inc"

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    if (num_entries < sizeof next / sizeof(void *))
        return CL_INVALID_VALUE;
    own = next = *target_dispatch;
    install();
    *layer_dispatch_ret = &own;
    *num_entries_ret = sizeof own / sizeof(void *);
    return CL_SUCCESS;
}
