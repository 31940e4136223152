/* Tells soak how a process ended. Only a parent learns a wait status, and soak is not the parent of
 * a script's or a launcher's children. So the process reports what it can see coming, and its
 * parent, into which this library is preloaded too, reports the status. */
#include "inject/tracer/internal.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANDLERS_KEPT = 4, HANDLER_FRAMES = 2 };

static char watch_folder[PATH_MAX];

/* The actions that ours has displaced, the latest last. */
static struct displaced {
    struct sigaction actions[HANDLERS_KEPT];
    _Atomic int count;
} displaced[NSIG];

static struct {
    __typeof__(wait4) *wait4;
    __typeof__(waitid) *waitid;
} next;

/* Without O_CREAT in `flags`, nothing happens for a process that is not traced, and it is false. */
static bool write_end(pid_t pid, int flags, const int *status)
{
    char path[PATH_MAX];
    int saved = errno;
    snprintf(path, sizeof path, TRACE_END_FORMAT, watch_folder, (int)pid);
    int fd = *watch_folder ? open(path, O_WRONLY | O_CLOEXEC | flags, 0600) : -1;
    if (fd >= 0) {
        if (status && write(fd, status, sizeof *status) < 0)
            unlink(path);
        close(fd);
    }
    errno = saved;
    return fd >= 0;
}

static void mark_dismissed(pid_t pid)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, TRACE_DISMISSED_FORMAT, watch_folder, (int)pid);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
}

static bool runs_our_program(pid_t pid)
{
    char path[PATH_MAX];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/exe", (int)pid);
    return stat("/proc/thread-self/exe", &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* A program may kill a helper that makes no API call, and end the workers of its own pool. */
static void note_signal(pid_t pid, int signal)
{
    int saved = errno;
    pid_t target = pid ? abs(pid) : getpgrp();
    if (*watch_folder && pid != getpid() &&
        (write_end(target, 0, NULL) ? signal == SIGTERM && pid > 0 && runs_our_program(pid)
                                    : signal == SIGKILL))
        mark_dismissed(target);
    errno = saved;
}

static void tell_end(pid_t pid, int status)
{
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0, saved = errno;
    bool has_died = signal == SIGKILL || signal == SIGSEGV || signal == SIGBUS ||
                    signal == SIGILL || signal == SIGFPE || signal == SIGABRT;
    if (write_end(pid, 0, &status) || !*watch_folder || !has_died)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, TRACE_DISMISSED_FORMAT, watch_folder, (int)pid);
    bool was_dismissed = unlink(path) == 0;
    snprintf(path, sizeof path, TRACE_OTHER_DEATHS_FORMAT, watch_folder);
    int fd = was_dismissed ? -1 : open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    int death[] = {pid, signal};
    if (fd >= 0) {
        (void)!write(fd, death, sizeof death);
        close(fd);
    }
    errno = saved;
}

static void find_next(void)
{
    next.waitid = dlsym(RTLD_NEXT, "waitid");
    next.wait4 = dlsym(RTLD_NEXT, "wait4");
}

static __attribute__((constructor)) void note_new_program(void)
{
    const char *folder = getenv(TRACE_FOLDER_VARIABLE);
    snprintf(watch_folder, sizeof watch_folder, "%s", folder ? folder : "");
    find_next();
    if (!tracer_trace)
        write_end(getpid(), 0, &(int){TRACE_EXECUTED});
}

static void note_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    struct trace *trace = tracer_trace;
    if (trace && !atomic_exchange(&trace->fatal_signal, number)) {
        uintptr_t lane =
            ((uintptr_t)flight_current_lane - (uintptr_t)trace->lanes) / sizeof *trace->lanes;
        trace->fatal_lane = lane < TRACE_LANES ? (int)lane + 1 : 0;
        trace->is_fatal_in_driver = thread_side() == SIDE_DRIVER;
        void *frames[HANDLER_FRAMES + FLIGHT_FRAMES];
        int depth = backtrace(frames, HANDLER_FRAMES + FLIGHT_FRAMES) - HANDLER_FRAMES;
        flight_stack_fill(&trace->fatal_stack, frames + HANDLER_FRAMES,
                          depth > 0 ? (size_t)depth : 0);
    }
    int place = --displaced[number].count;
    sigaction(number, place >= 0 ? &displaced[number].actions[place] : &(struct sigaction){0},
              NULL);
    /* A fault comes again by itself, with its address, when the instruction is retried. */
    if (info->si_code <= 0)
        raise(number);
    errno = saved;
}

/* A handler that stays installed may recover, as Java's does, and is left alone. One that resets
 * itself only reports the crash, as LLVM's and Open MPI's do. */
void ends_catch_faults(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        struct displaced *kept = &displaced[faults[i]];
        struct sigaction action;
        if (kept->count < 0 || kept->count == HANDLERS_KEPT ||
            sigaction(faults[i], NULL, &action) != 0 ||
            !(action.sa_handler == SIG_DFL || action.sa_flags & SA_RESETHAND))
            continue;
        kept->actions[kept->count] = action;
        kept->count++;
        sigaction(
            faults[i],
            &(struct sigaction){.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            NULL);
    }
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    struct trace *trace = tracer_trace;
    /* The child of a vfork shares our memory. */
    if (trace && trace->pid == getpid()) {
        trace->exit_status = status & 0xFF;
        trace->has_exited = true;
    }
}

static void note_orderly_exit(int status, void *unused)
{
    struct trace *trace = tracer_trace;
    if (trace && trace->pid == getpid())
        at_exit_read(trace);
    note_exit(status, unused);
}

void ends_start(const char *folder)
{
    snprintf(watch_folder, sizeof watch_folder, "%s", folder);
    write_end(getpid(), O_CREAT | O_TRUNC, NULL);
    ends_catch_faults();
    on_exit(note_orderly_exit, NULL);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
void _exit(int status)
{
    note_exit(status, NULL);
    for (;;)
        syscall(SYS_exit_group, status);
}

void _Exit(int status)
{
    _exit(status);
}

int kill(pid_t pid, int signal)
{
    if (signal == SIGKILL || signal == SIGTERM)
        note_signal(pid, signal);
    return (int)syscall(SYS_kill, pid, signal);
}

int killpg(pid_t group, int signal)
{
    return group < 0 ? (errno = EINVAL, -1) : kill(-group, signal);
}

pid_t wait4(pid_t wanted, int *status, int options, struct rusage *usage)
{
    int own_status;
    status = status ? status : &own_status;
    if (!next.wait4)
        find_next();
    pid_t pid = next.wait4(wanted, status, options, usage);
    if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
        tell_end(pid, *status);
    return pid;
}

pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}

pid_t waitpid(pid_t wanted, int *status, int options)
{
    return wait4(wanted, status, options, NULL);
}

pid_t wait(int *status)
{
    return wait4(-1, status, 0, NULL);
}

int waitid(idtype_t type, id_t wanted, siginfo_t *info, int options)
{
    if (!next.wait4)
        find_next();
    int failure = next.waitid(type, wanted, info, options);
    int code = !failure && info && info->si_pid ? info->si_code : 0;
    if (code == CLD_EXITED || code == CLD_KILLED || code == CLD_DUMPED)
        tell_end(info->si_pid,
                 code == CLD_EXITED ? W_EXITCODE(info->si_status, 0) : info->si_status);
    return failure;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
