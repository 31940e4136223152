/* Contexts, queues and events, and what can be done to any object. */
#include "backends/opencl/capture/layer.h"

#include <pthread.h>

#include <string.h>

enum { TEXT_SIZE = 256, MAX_DEVICES = 64 };

static void set_trimmed(enum log_fact fact, char *text)
{
    for (char *end = text + strlen(text); end > text && end[-1] == ' ';)
        *--end = '\0';
    recorder_set_fact(fact, text + strspn(text, " "));
}

static void note_device_text(enum log_fact fact, cl_device_id device, cl_device_info what)
{
    char text[TEXT_SIZE] = "";
    next.clGetDeviceInfo(device, what, sizeof text - 1, text, NULL);
    set_trimmed(fact, text);
}

static void note_device(cl_device_id device)
{
    static cl_device_id _Atomic known;
    if (device == known)
        return;
    known = device;
    note_device_text(LOG_NAME, device, CL_DEVICE_NAME);
    note_device_text(LOG_VENDOR, device, CL_DEVICE_VENDOR);
    note_device_text(LOG_DRIVER, device, CL_DRIVER_VERSION);
    cl_device_type type = CL_DEVICE_TYPE_CPU;
    next.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    recorder_set_fact(LOG_TYPE, type & CL_DEVICE_TYPE_CPU   ? "cpu"
                                : type & CL_DEVICE_TYPE_GPU ? "gpu"
                                                            : "accelerator");
    cl_platform_id platform;
    char name[TEXT_SIZE] = "";
    if (next.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) == 0)
        next.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    set_trimmed(LOG_PLATFORM, name);
}

typedef void CL_CALLBACK context_callback(const char *, const void *, size_t, void *);

static cl_context on_clCreateContext(const cl_context_properties *properties, cl_uint count,
                                     const cl_device_id *devices, context_callback *callback,
                                     void *data, cl_int *status)
{
    recorder_open();
    cl_context context =
        MAKE(clCreateContext, (properties, count, devices, callback, data, status), CONTEXT,
             .op = "context", .loss = count > 1 ? "the workload's context has one device" : NULL);
    if (context)
        note_device(devices[0]);
    return context;
}

static cl_context on_clCreateContextFromType(const cl_context_properties *properties,
                                             cl_device_type type, context_callback *callback,
                                             void *data, cl_int *status)
{
    recorder_open();
    cl_context context = MAKE(clCreateContextFromType, (properties, type, callback, data, status),
                              CONTEXT, .op = "context", .kind = "type");
    cl_device_id devices[MAX_DEVICES];
    if (context &&
        next.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL) == 0)
        note_device(devices[0]);
    return context;
}

static cl_command_queue made_queue(cl_command_queue queue, cl_device_id device,
                                   cl_command_queue_properties bits, struct call call)
{
    bool unordered = bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    bool profiles = bits & CL_QUEUE_PROFILING_ENABLE;
    call.type = OBJECT_QUEUE;
    call.op = bits & CL_QUEUE_ON_DEVICE ? NULL : "queue";
    call.mode = unordered ? "out_of_order" : profiles ? "profiling" : NULL;
    call.loss = unordered && profiles ? "the workload's queue does not profile" : NULL;
    if (queue)
        note_device(device);
    return made(queue, &call);
}

static cl_command_queue on_clCreateCommandQueue(cl_context context, cl_device_id device,
                                                cl_command_queue_properties bits, cl_int *status)
{
    return made_queue(next.clCreateCommandQueue(context, device, bits, status), device, bits,
                      (struct call){.name = "clCreateCommandQueue", .home = context});
}

static cl_command_queue on_clCreateCommandQueueWithProperties(cl_context context,
                                                              cl_device_id device,
                                                              const cl_queue_properties *properties,
                                                              cl_int *status)
{
    cl_command_queue_properties bits = 0;
    for (const cl_queue_properties *each = properties; each && *each; each += 2)
        bits |= *each == CL_QUEUE_PROPERTIES ? each[1] : 0;
    return made_queue(
        next.clCreateCommandQueueWithProperties(context, device, properties, status), device, bits,
        (struct call){
            .name = "clCreateCommandQueueWithProperties", .kind = "properties", .home = context});
}

static cl_int on_clCreateSubDevices(cl_device_id device, const cl_device_partition_property *how,
                                    cl_uint room, cl_device_id *parts, cl_uint *count)
{
    return PASS(clCreateSubDevices, (device, how, room, parts, count), .op = NULL);
}

static cl_event on_clCreateUserEvent(cl_context context, cl_int *status)
{
    return MAKE(clCreateUserEvent, (context, status), EVENT, .op = "user_event", .home = context);
}

/* The program's callbacks that have yet to be called. Ours stands before each, so that a signal
 * from within it is known to follow its event. */
enum { MOST_CALLBACKS = 1024 };
static struct pending_callback {
    atomic_flag is_taken;
    void(CL_CALLBACK *function)(cl_event, cl_int, void *);
    void *data;
} callbacks[MOST_CALLBACKS];
static pthread_key_t calling_back; /* the event */

static void CL_CALLBACK call_back(cl_event event, cl_int state, void *slot)
{
    struct pending_callback *pending = slot,
                            copy = {.function = pending->function, .data = pending->data};
    void *outer = pthread_getspecific(calling_back);
    atomic_flag_clear(&pending->is_taken);
    pthread_setspecific(calling_back, event);
    copy.function(event, state, copy.data);
    pthread_setspecific(calling_back, outer);
}

/* It is noted first, and off the beat, since a callback comes when it likes. */
static cl_int on_clSetUserEventStatus(cl_event event, cl_int state)
{
    cl_event cause = pthread_getspecific(calling_back);
    recorder_note(&(struct call){.name = "clSetUserEventStatus",
                                 .op = "signal",
                                 .target = event,
                                 .mode = state < 0 ? "error" : NULL,
                                 .waits = &cause,
                                 .wait_count = cause != NULL,
                                 .flags = cause ? LOG_IN_CALLBACK : 0});
    return next.clSetUserEventStatus(event, state);
}

#define CALLBACK_LOSS "the workload's callback does nothing"

static cl_int on_clSetEventCallback(cl_event event, cl_int state,
                                    void(CL_CALLBACK *callback)(cl_event, cl_int, void *),
                                    void *data)
{
    /* The callback may release the event before this call returns. */
    recorder_note(&(struct call){
        .name = "clSetEventCallback", .op = "notify", .target = event, .loss = CALLBACK_LOSS});
    for (struct pending_callback *slot = callbacks; callback && slot < callbacks + MOST_CALLBACKS;
         slot++) {
        if (atomic_flag_test_and_set(&slot->is_taken))
            continue;
        slot->function = callback;
        slot->data = data;
        cl_int status = next.clSetEventCallback(event, state, call_back, slot);
        if (status != CL_SUCCESS)
            atomic_flag_clear(&slot->is_taken);
        return status;
    }
    return next.clSetEventCallback(event, state, callback, data);
}

#define NOTIFIES(function, handle_type)                                                            \
    static cl_int on_##function(handle_type handle,                                                \
                                void(CL_CALLBACK * callback)(handle_type, void *), void *data)     \
    {                                                                                              \
        return PASS(function, (handle, callback, data), .op = "notify", .target = handle,          \
                    .loss = CALLBACK_LOSS);                                                        \
    }

NOTIFIES(clSetMemObjectDestructorCallback, cl_mem)
NOTIFIES(clSetContextDestructorCallback, cl_context)
NOTIFIES(clSetProgramReleaseCallback, cl_program)

#define ASKS(function, handle_type, operation, object)                                             \
    static cl_int on_##function(handle_type handle, cl_uint what, size_t room, void *value,        \
                                size_t *size)                                                      \
    {                                                                                              \
        if (room == OPENCL_OWN_QUERY_SIZE)                                                         \
            return next.function(handle, what, room, value, size);                                 \
        return PASS(function, (handle, what, room, value, size), .op = (operation),                \
                    .target = (object), .flags = LOG_ASKS,                                         \
                    .loss = (operation) ? "the workload may ask for another property" : NULL);     \
    }

#define ASKS_OF_DEVICE(function, handle_type)                                                      \
    static cl_int on_##function(handle_type handle, cl_device_id device, cl_uint what,             \
                                size_t room, void *value, size_t *size)                            \
    {                                                                                              \
        return PASS(function, (handle, device, what, room, value, size), .flags = LOG_ASKS);       \
    }

#define COUNTED(noun, handle_type, question)                                                       \
    static cl_int on_clRetain##noun(handle_type handle)                                            \
    {                                                                                              \
        return PASS(clRetain##noun, (handle), .op = "retain", .target = handle,                    \
                    .flags = LOG_RETAINS);                                                         \
    }                                                                                              \
    static cl_int on_clRelease##noun(handle_type handle)                                           \
    {                                                                                              \
        recorder_note(&(struct call){                                                              \
            .name = "clRelease" #noun, .op = "release", .target = handle, .flags = LOG_RELEASES}); \
        return next.clRelease##noun(handle);                                                       \
    }                                                                                              \
    ASKS(question, handle_type, "query", handle)

/* clang-format off */
#define COUNTED_TYPES(X) \
    X(Context, cl_context, clGetContextInfo) X(CommandQueue, cl_command_queue, clGetCommandQueueInfo) \
    X(MemObject, cl_mem, clGetMemObjectInfo) X(Sampler, cl_sampler, clGetSamplerInfo) \
    X(Program, cl_program, clGetProgramInfo) X(Kernel, cl_kernel, clGetKernelInfo) \
    X(Event, cl_event, clGetEventInfo)

COUNTED_TYPES(COUNTED)
ASKS(clGetDeviceInfo, cl_device_id, "query", NULL)
ASKS(clGetPlatformInfo, cl_platform_id, NULL, NULL)
ASKS(clGetImageInfo, cl_mem, "query", handle)
ASKS(clGetEventProfilingInfo, cl_event, "profile", handle)
ASKS_OF_DEVICE(clGetProgramBuildInfo, cl_program)
ASKS_OF_DEVICE(clGetKernelWorkGroupInfo, cl_kernel)
/* clang-format on */

static void *on_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    void *function = next.clGetExtensionFunctionAddressForPlatform(platform, name);
    if (function) {
        recorder_open();
        recorder_set_fact(LOG_EXTENSION, name);
    }
    return function;
}

#define INSTALL_COUNTED(noun, handle_type, question)                                               \
    INSTALL(clRetain##noun);                                                                       \
    INSTALL(clRelease##noun);                                                                      \
    INSTALL(question);

void install_objects(cl_icd_dispatch *own)
{
    COUNTED_TYPES(INSTALL_COUNTED)
    INSTALL(clCreateContext);
    INSTALL(clCreateContextFromType);
    INSTALL(clCreateCommandQueue);
    INSTALL(clCreateCommandQueueWithProperties);
    INSTALL(clCreateSubDevices);
    INSTALL(clCreateUserEvent);
    if (pthread_key_create(&calling_back, NULL) == 0) {
        INSTALL(clSetUserEventStatus);
        INSTALL(clSetEventCallback);
    }
    INSTALL(clSetMemObjectDestructorCallback);
    INSTALL(clSetContextDestructorCallback);
    INSTALL(clSetProgramReleaseCallback);
    INSTALL(clGetDeviceInfo);
    INSTALL(clGetPlatformInfo);
    INSTALL(clGetImageInfo);
    INSTALL(clGetEventProfilingInfo);
    INSTALL(clGetProgramBuildInfo);
    INSTALL(clGetKernelWorkGroupInfo);
    INSTALL(clGetExtensionFunctionAddressForPlatform);
}
