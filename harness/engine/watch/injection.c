#include "engine/watch/injection.h"

#include "backends/backend.h"
#include "core/base/files.h"
#include "inject/tracer/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACER_FILE "libsoak-tracer.so"

enum { ROOM_WANTED = 256 << 20, INHERITED_FDS = 1024 };

static char *create_folder(struct error *error)
{
    struct statvfs disk;
    bool has_room = statvfs("/dev/shm", &disk) == 0 && disk.f_bavail * disk.f_frsize >= ROOM_WANTED;
    const char *const parents[] = {has_room ? "/dev/shm" : NULL, getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || *parents[i] != '/' || strpbrk(parents[i], " :"))
            continue;
        char *folder = xasprintf("%s/soak-watch-XXXXXX", parents[i]);
        if (mkdtemp(folder))
            return folder;
        free(folder);
    }
    error_format(error, STATUS_ERROR, "cannot make a temporary folder: %s", strerror(errno));
    return NULL;
}

/* Beside soak in the build tree, or above it under a prefix. */
static char *find_library(const char *name, struct error *error)
{
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0)
        *strrchr(self, '/') = '\0';
    static const char *const places[] = {"lib/soak", "../lib/soak"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *guess = xasprintf("%s/%s/%s", self, places[i], name);
        char *path = realpath(guess, NULL);
        free(guess);
        if (path)
            return path;
    }
    error_format(error, STATUS_ERROR, "%s is in neither %s/%s nor %s/%s", name, self, places[0],
                 self, places[1]);
    return NULL;
}

/* The lists in which a library is named are split at spaces and colons. */
static char *make_listable(char *path, const char *folder)
{
    if (!strpbrk(path, " :"))
        return path;
    char *link = xasprintf("%s%s", folder, strrchr(path, '/'));
    bool is_linked = symlink(path, link) == 0;
    free(is_linked ? path : link);
    return is_linked ? link : path;
}

/* NAME=first:what the user has:last */
static void add_around(struct words *settings, const char *name, const char *first,
                       const char *last)
{
    const char *value = getenv(name), *users = value ? value : "";
    const char *colon = *users ? ":" : "";
    words_add(settings, first ? xasprintf("%s=%s%s%s", name, first, colon, users)
                              : xasprintf("%s=%s%s%s", name, users, colon, last));
}

/* A process that outlives soak just long enough to remove the folder. It is in a session of its
 * own, so that a signal to the whole job spares it. Returns the pipe whose closing wakes it. */
static int start_cleaner(const char *folder)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0 && setsid() > 0 && fork() == 0) {
        dup2(ends[0], STDIN_FILENO);
        for (int fd = STDOUT_FILENO; fd <= ends[1] || fd < INHERITED_FDS; fd++)
            close(fd);
        char nothing;
        while (read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR)
            continue;
        folder_remove(folder);
    }
    if (pid == 0)
        _exit(0);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    close(ends[0]);
    return ends[1];
}

bool injection_open(struct injection *injection, struct words *settings,
                    const struct tracer_settings *tracer_settings, struct error *error)
{
    *injection = (struct injection){.folder = create_folder(error)};
    injection->cleaner = injection->folder ? start_cleaner(injection->folder) : -1;
    char *tracer = injection->folder ? find_library(TRACER_FILE, error) : NULL;
    if (!tracer)
        return false;
    tracer = make_listable(tracer, injection->folder);
    words_add(settings, xasprintf(TRACE_FOLDER_VARIABLE "=%s", injection->folder));
    if (tracer_settings->marker)
        words_add(settings, xasprintf(TRACE_MARKER_VARIABLE "=%s", tracer_settings->marker));
    if (tracer_settings->wait_from)
        words_add(settings, xasprintf(TRACE_WAIT_VARIABLE "=%llu",
                                      (unsigned long long)tracer_settings->wait_from));
    if (tracer_settings->wants_every_call)
        words_add(settings, xstrdup(TRACE_EVERY_CALL_VARIABLE "=1"));
    add_around(settings, "LD_PRELOAD", tracer, NULL);
    char *layers = xasprintf("%.*s/libsoak-capture.so:%s", (int)(strrchr(tracer, '/') - tracer),
                             tracer, tracer);
    words_add(settings, xasprintf(CAPTURE_VARIABLE "=%s", injection->folder));
    for (size_t i = 0; backend_at(i); i++) {
        const struct backend_watch *watch = backend_at(i)->watch;
        if (watch && (watch->takes_list || !getenv(watch->variable)))
            add_around(settings, watch->variable, NULL, watch->takes_list ? layers : tracer);
    }
    free(layers);
    /* Or a program built with AddressSanitizer would refuse to start behind a preloaded library. */
    add_around(settings, "ASAN_OPTIONS", "verify_asan_link_order=0", NULL);
    free(tracer);
    return true;
}

void injection_close(struct injection *injection)
{
    if (injection->folder) {
        folder_remove(injection->folder);
        close(injection->cleaner);
    }
    while (injection->log_count)
        close(injection->logs[--injection->log_count]);
    free(injection->folder);
    injection->folder = NULL;
}

void injection_take_logs(struct injection *injection)
{
    while (injection->folder && injection->log_count < LOG_FILES) {
        char path[PATH_MAX], link[PATH_MAX];
        snprintf(path, sizeof path, LOG_PATH_FORMAT, injection->folder, (int)injection->log_count);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return;
        injection->logs[injection->log_count++] = fd;
        /* A link takes its place, so that no later process gets the same number. */
        snprintf(link, sizeof link, "%s/.link", injection->folder);
        if (symlink("taken", link) == 0)
            rename(link, path);
    }
}

struct log *injection_snapshot(const struct injection *injection)
{
    struct log *busiest = NULL;
    for (size_t i = 0; i < injection->log_count; i++) {
        struct log *log = xcalloc(1, sizeof *log);
        bool is_busier = pread(injection->logs[i], log, sizeof *log, 0) == sizeof *log &&
                         log->magic == LOG_MAGIC &&
                         (!busiest || log->entry_count > busiest->entry_count);
        free(is_busier ? busiest : log);
        busiest = is_busier ? log : busiest;
    }
    return busiest;
}

int injection_told_status(const struct injection *injection, pid_t pid)
{
    int status[2]; /* the second is room for the NUL that file_peek adds */
    return file_peek((char *)status, sizeof status, TRACE_END_FORMAT, injection->folder,
                     (int)pid) == sizeof *status
               ? *status
               : -1;
}

bool injection_was_dismissed(const struct injection *injection, pid_t pid)
{
    char *path = xasprintf(TRACE_DISMISSED_FORMAT, injection->folder, (int)pid);
    bool was = unlink(path) == 0;
    free(path);
    return was;
}

void injection_forget(const struct injection *injection, pid_t pid)
{
    char *path = xasprintf(TRACE_END_FORMAT, injection->folder, (int)pid);
    unlink(path);
    free(path);
}
