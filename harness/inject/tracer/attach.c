/* Makes the process known to soak. */
#include "inject/tracer/internal.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

struct trace *_Atomic tracer_trace;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool has_tried;

static void detach_child(void)
{
    tracer_trace = NULL;
    has_tried = false;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    flight_current_lane = &tracer_idle_lane;
    calls_after_fork();
}

static __attribute__((constructor)) void begin(void)
{
    flight_current_lane = flight_current_lane ? flight_current_lane : &tracer_idle_lane;
    pthread_atfork(NULL, NULL, detach_child);
}

static int find_rank(void)
{
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PMI_RANK"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        if (value && *value >= '0' && *value <= '9')
            return (int)strtol(value, NULL, 10);
    }
    return -1;
}

static void read_command(struct trace *trace)
{
    int fd = open("/proc/thread-self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    for (ssize_t at = read(fd, trace->command, sizeof trace->command - 1) - 2; at >= 0; at--)
        if (!trace->command[at])
            trace->command[at] = ' ';
    close(fd);
}

/* Its blocks are reserved first, or a full disk would raise SIGBUS in the program. */
static struct trace *map_new_file(const char *path)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct trace))
        return NULL;
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    void *memory =
        posix_fallocate(fd, 0, sizeof(struct trace))
            ? MAP_FAILED
            : mmap(NULL, sizeof(struct trace), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (memory == MAP_FAILED) {
        unlink(path);
        return NULL;
    }
    return memset(memory, 0, sizeof(struct trace));
}

/* soak passes over a name that begins with a dot, so it never sees half a file. */
static void attach(const struct traced_api *api)
{
    const char *folder = getenv(TRACE_FOLDER_VARIABLE);
    if (!folder)
        return;
    char draft[PATH_MAX], path[PATH_MAX];
    unsigned long long now = clock_ns();
    snprintf(draft, sizeof draft, "%s/.%020llu-%d.trace", folder, now, (int)getpid());
    snprintf(path, sizeof path, "%s/%020llu-%d.trace", folder, now, (int)getpid());
    struct trace *trace = map_new_file(draft);
    if (!trace)
        return;
    trace->pid = getpid();
    trace->rank = find_rank();
    read_command(trace);
    snprintf(trace->backend, sizeof trace->backend, "%s", api->backend);
    calls_start(trace);
    period_start();
    objects_start();
    python_start();
    samples_start(trace);
    ends_start(folder);
    rename(draft, path);
    tracer_trace = trace;
}

bool tracer_attach(const struct traced_api *api)
{
    if (__builtin_expect(!has_tried, 0)) {
        int saved = errno;
        pthread_mutex_lock(&lock);
        if (!has_tried)
            attach(api);
        has_tried = true;
        pthread_mutex_unlock(&lock);
        errno = saved;
    }
    return tracer_trace != NULL;
}

void tracer_give_up(const struct traced_api *api, const char *reason)
{
    if (tracer_attach(api))
        snprintf(tracer_trace->problem, sizeof tracer_trace->problem, "%s", reason);
}

bool tracer_wants_device(void)
{
    return tracer_trace && !FLIGHT_LOAD(tracer_trace->device_version);
}

void tracer_set_device(const struct trace_device *device)
{
    pthread_mutex_lock(&lock);
    if (tracer_trace) {
        tracer_trace->device = *device;
        tracer_trace->device_version++;
    }
    pthread_mutex_unlock(&lock);
}

void trace_device_set_uuid(struct trace_device *device, const unsigned char bytes[16])
{
    char *text = device->uuid;
    for (int i = 0; i < 16; i++)
        text += sprintf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
}

/* A Python module brings its libraries in a scope of its own. */
void *find_next_symbol(const char *name, const void *caller)
{
    Dl_info info, ours;
    void *found = dlsym(RTLD_NEXT, name), *scope;
    if (!found && dladdr(caller, &info) &&
        (scope = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)))
        found = dlsym(scope, name);
    bool is_ours =
        found && dladdr(found, &info) && dladdr(&lock, &ours) && info.dli_fbase == ours.dli_fbase;
    return is_ours ? NULL : found;
}
