/* A driver's own processes on this machine: those that the user names, and well-known ones. */
#include "base/clock.h"
#include "base/json.h"
#include "monitors/process_table.h"
#include "monitors/process_watch.h"
#include "monitors/serving.h"

#include <math.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

enum { MAX_PROCESSES = 64, KERNEL_NAME_LENGTH = 15 };

static const char *const well_known[] = {"mic_server", "pocld", "nvidia-cuda-mps-server"};

struct driver_process {
    struct process_watch watch; /* its pid is 0 once it has gone */
    char *name;
    const char *request; /* the --driver-process that it answers, or NULL */
    bool judged, served;
    int pidfd;
    size_t worker; /* the one that was ready when it was found */
};

struct state {
    const struct monitor_host *host;
    struct driver_process processes[MAX_PROCESSES];
    size_t count;
    int exits; /* an epoll set of pidfds, so that an exit is seen at its iteration */
    struct monitored_worker worker;
    double next_search;
};

static void *open_monitor(const struct monitor_host *host)
{
    if (host->settings->driver_shell)
        return NULL;
    struct state *state = xcalloc(1, sizeof *state);
    state->host = host;
    state->exits = epoll_create1(EPOLL_CLOEXEC);
    return state;
}

static bool is_pid(const char *request)
{
    return request[strspn(request, "0123456789")] == '\0';
}

/* The kernel cuts a name to 15 characters. The command line has all of it, unless it is a script.
 */
static bool has_name(const char *wanted, const char *name, const char *program)
{
    if (strcmp(wanted, program) == 0)
        return true;
    bool is_another = strlen(wanted) > KERNEL_NAME_LENGTH && !strncmp(program, name, strlen(name));
    return !is_another && strlen(name) == strnlen(wanted, KERNEL_NAME_LENGTH) &&
           strncmp(wanted, name, KERNEL_NAME_LENGTH) == 0;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void watch_process(struct state *state, pid_t pid, const char *name, const char *request)
{
    const struct monitor_host *host = state->host;
    const json_t *device = json_array_get(host->devices, state->worker.device);
    bool served = process_serves(pid, &state->worker);
    bool judged = request || served ||
                  (!strcmp(name, "mic_server") && json_text_is(device, "type", "accelerator"));
    struct driver_process *process = &state->processes[state->count];
    json_t *owner = json_pack("{so si}", "process", json_text(name), "pid", (int)pid);
    if (process_watch_start(&process->watch, host, pid, owner, judged)) {
        state->count++;
        process->name = xstrdup(name);
        process->request = request;
        process->judged = judged;
        process->served = served;
        process->worker = state->worker.id;
        process->pidfd = judged ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
        epoll_ctl(state->exits, EPOLL_CTL_ADD, process->pidfd,
                  &(struct epoll_event){.events = EPOLLIN | EPOLLONESHOT});
        char *title = xasprintf("%s (pid %d)", name, (int)pid);
        monitor_announce(host, title, NULL);
        if (!judged)
            journal_note(host->journal, "%s does not serve this device: it is shown, not judged.",
                         title);
        free(title);
    }
    json_decref(owner);
}

static void consider(void *opaque, pid_t pid, const char *name, const char *program)
{
    struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++)
        if (state->processes[i].watch.pid == pid)
            return;
    if (state->count == MAX_PROCESSES || pid == getpid() || pid == state->worker.pid)
        return;
    const struct words *requests = &state->host->settings->driver_processes;
    for (size_t i = 0; i < requests->count; i++) {
        const char *request = requests->items[i];
        if (is_pid(request) ? strtoll(request, NULL, 10) == pid
                            : has_name(base_name(request), name, program)) {
            const char *own_name = strncmp(program, name, strlen(name)) ? name : program;
            watch_process(state, pid, is_pid(request) ? own_name : base_name(request), request);
            return;
        }
    }
    for (size_t i = 0; i < COUNT_OF(well_known); i++)
        if (has_name(well_known[i], name, program))
            watch_process(state, pid, well_known[i], NULL);
}

static void search(struct state *state)
{
    double start = clock_seconds();
    process_for_each(consider, state);
    state->next_search = start + fmax(5, 2000 * (clock_seconds() - start));
}

static bool is_answered(const struct state *state, const char *request)
{
    for (size_t i = 0; i < state->count; i++) {
        const struct driver_process *process = &state->processes[i];
        if (process->watch.pid &&
            (is_pid(request) ? strtoll(request, NULL, 10) == process->watch.pid
                             : !strcmp(base_name(request), process->name)))
            return true;
    }
    return false;
}

static void forget(struct driver_process *process)
{
    if (process->watch.pid && process->pidfd >= 0)
        close(process->pidfd);
    process_watch_stop(&process->watch);
}

/* Only now, because some drivers start their process when a context is created. */
static bool worker_ready(void *opaque, const struct monitored_worker *worker, struct error *error)
{
    struct state *state = opaque;
    state->worker = *worker;
    for (size_t i = 0; i < state->count; i++)
        if (state->processes[i].watch.pid && !process_watch_alive(&state->processes[i].watch))
            forget(&state->processes[i]);
    search(state);
    state->worker.peers = NULL;
    const struct words *requests = &state->host->settings->driver_processes;
    for (size_t i = 0; i < requests->count; i++) {
        if (is_answered(state, requests->items[i]))
            continue;
        error_format(error, STATUS_ERROR, "--driver-process: no process %s %s is running",
                     is_pid(requests->items[i]) ? "with pid" : "named", requests->items[i]);
        return error_remedy(error, "Check with 'ps -e'. If it is on another host, add "
                                   "--driver-shell 'ssh HOST'.");
    }
    return true;
}

static void sample_shared(void *opaque, struct moment now)
{
    struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++)
        if (state->processes[i].watch.pid)
            process_watch_sample(&state->processes[i].watch, now);
}

/* Of several processes of one name, one that never served us may leave with its own client. */
static bool is_bystander(const struct state *state, const struct driver_process *process)
{
    for (size_t i = 0; i < state->count; i++) {
        const struct driver_process *other = &state->processes[i];
        if (!process->served && other->served && other->watch.pid && process->request &&
            other->request == process->request)
            return true;
    }
    return false;
}

static void poll_processes(void *opaque, struct moment now)
{
    (void)now;
    struct state *state = opaque;
    struct epoll_event event;
    bool some_exit = epoll_wait(state->exits, &event, 1, 0) > 0;
    for (struct driver_process *each = state->processes; each < state->processes + state->count;
         each++) {
        pid_t pid = each->watch.pid;
        if (!pid || !each->judged || (each->pidfd >= 0 && !some_exit) ||
            process_watch_alive(&each->watch))
            continue;
        forget(each);
        if (is_bystander(state, each))
            journal_note(state->host->journal, "%s (pid %d) ended. It did not serve this run.",
                         each->name, (int)pid);
        else
            state->host->driver_exited(state->host->run,
                                       json_pack("{ss so si}", "kind", "driver_exit", "process",
                                                 json_text(each->name), "pid", (int)pid));
    }
    if (state->host->settings->driver_processes.count && clock_seconds() >= state->next_search)
        search(state);
}

static int wake_fd(void *opaque)
{
    return ((struct state *)opaque)->exits;
}

/* A process that went along with its worker has not died. */
static void worker_ended(void *opaque, const struct monitored_worker *worker, struct moment now)
{
    (void)now;
    struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++) {
        struct driver_process *process = &state->processes[i];
        if (process->watch.pid && process->served && process->worker == worker->id &&
            !process_watch_alive(&process->watch))
            forget(process);
    }
}

static void close_monitor(void *opaque)
{
    struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++) {
        forget(&state->processes[i]);
        free(state->processes[i].name);
    }
    close(state->exits);
    free(state);
}

const struct monitor driver_monitor = {
    .name = "driver",
    .open = open_monitor,
    .worker_ready = worker_ready,
    .sample_shared = sample_shared,
    .poll = poll_processes,
    .wake_fd = wake_fd,
    .worker_ended = worker_ended,
    .close = close_monitor,
};
