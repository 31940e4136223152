/* What the process still holds as it exits. It may have taken that after its last sample, and soak
 * cannot read it from outside once the process has gone. */
#include "inject/heap/heap.h"
#include "inject/tracer/internal.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static double field_of(const char *status, const char *name)
{
    const char *at = strstr(status, name);
    return at ? strtod(at + strlen(name), NULL) : NAN;
}

static void count_files(struct trace_holdings *held)
{
    DIR *folder = opendir("/proc/thread-self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char target[16] = "";
        struct stat file;
        held->fds += readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0;
        if ((strncmp(target, "/memfd:", strlen("/memfd:")) == 0 ||
             strncmp(target, "/dev/shm/", strlen("/dev/shm/")) == 0) &&
            fstatat(dirfd(folder), entry->d_name, &file, 0) == 0)
            held->memory_files += (double)file.st_blocks * S_BLKSIZE;
    }
    if (folder)
        closedir(folder);
}

static double newly_mapped(const struct trace *trace)
{
    enum { SAMPLES_BACK = 3 }; /* soak reads /proc less often than we take samples */
    struct trace_sample now = {0};
    usage_sample(&now);
    uint64_t taken = trace->samples_taken;
    const struct trace_sample *then =
        &trace->samples[(taken > SAMPLES_BACK ? taken - SAMPLES_BACK : 0) % TRACE_SAMPLES];
    double bytes = 0;
    for (size_t side = 0; side < SIDES; side++)
        bytes += (double)(now.usage[side][USAGE_BYTES] - then->usage[side][USAGE_BYTES]);
    return bytes;
}

void at_exit_read(struct trace *trace)
{
    char status[4096] = "";
    int fd = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    bool is_read = read(fd, status, sizeof status - 1) > 0;
    close(fd);
    trace->at_exit = (struct trace_holdings){.heap = trace->counts_heap ? heap_live_bytes() : NAN,
                                             .rss_anon = 1024 * field_of(status, "RssAnon:"),
                                             .newly_mapped = newly_mapped(trace)};
    count_files(&trace->at_exit);
    trace->has_read_at_exit = is_read;
}
