#include "engine/shortage.h"

#include "core/base/alloc.h"
#include "core/base/files.h"
#include "core/base/units.h"
#include "engine/kernel_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A driver with a compiler maps about a gigabyte and opens some dozen files as it starts. */
#define LEAST_ADDRESS_SPACE (2048 * MIB)
#define SPARE_ADDRESS_SPACE (256 * MIB)
#define LEAST_FILE_SIZE (4 * MIB)
enum { FEWEST_DESCRIPTORS = 64, LEAST_DISK_BYTES = 256 << 10 };

static double limit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? (double)limit.rlim_cur
               : INFINITY;
}

static bool is_short(struct error *error, const char *what, const char *amount, char option)
{
    error_format(error, STATUS_ERROR, "the driver could not start within the limit of %s %s",
                 amount, what);
    error_format_remedy(error, "Raise it with 'ulimit -%c', or in the batch job.", option);
    return true;
}

bool shortage_of_limits(pid_t pid, struct error *error)
{
    char status[4096] = "";
    file_peek(status, sizeof status, "/proc/%d/status", (int)pid);
    double peak = 1024 * text_field(status, "VmPeak:"), space = limit_of(RLIMIT_AS);
    if (limit_of(RLIMIT_NOFILE) < FEWEST_DESCRIPTORS)
        return is_short(error, "open files", format_count(limit_of(RLIMIT_NOFILE)).text, 'n');
    if (isnan(peak) ? space < LEAST_ADDRESS_SPACE : space < peak + SPARE_ADDRESS_SPACE)
        return is_short(error, "of address space", format_bytes(space).text, 'v');
    if (limit_of(RLIMIT_DATA) < 1024 * fmax(text_field(status, "VmData:"), 0) + SPARE_ADDRESS_SPACE)
        return is_short(error, "of data", format_bytes(limit_of(RLIMIT_DATA)).text, 'd');
    return limit_of(RLIMIT_FSIZE) < LEAST_FILE_SIZE &&
           is_short(error, "for a file", format_bytes(limit_of(RLIMIT_FSIZE)).text, 'f');
}

bool shortage_of_time(const struct finding *death, struct error *error)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    double limit = limit_of(RLIMIT_CPU);
    /* Each of the two figures is rounded down. */
    bool has_used_it = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec + 2) >= limit;
    if (!has_used_it || !(text_is(death->signal, "SIGXCPU") || text_is(death->signal, "SIGKILL")))
        return false;
    error_format(error, STATUS_ERROR, "the worker used up its limit of %s of processor time",
                 format_duration(limit).text);
    error_format_remedy(error, "Raise it with 'ulimit -t', or in the batch job.");
    return true;
}

/* Writing tells of a quota too, which the free space does not. The folder may not exist yet. */
static bool is_full(const char *folder, struct error *error)
{
    char *copy = xstrdup(folder), *existing = copy;
    while (access(existing, F_OK) != 0 && errno == ENOENT && strlen(existing) > 1)
        existing = dirname(existing);
    char *path = xasprintf("%s/.soak-XXXXXX", existing);
    int fd = mkostemp(path, O_CLOEXEC);
    int failure = fd < 0 ? errno : posix_fallocate(fd, 0, LEAST_DISK_BYTES);
    if (fd >= 0) {
        unlink(path);
        close(fd);
    }
    free(path);
    free(copy);
    if (failure != ENOSPC && failure != EDQUOT)
        return false;
    error_format(error, STATUS_ERROR, "the driver cannot compile kernels in %s: %s", folder,
                 strerror(failure));
    error_format_remedy(error, "Make room there, and run it again.");
    return true;
}

bool shortage_of_disk(const struct backend *backend, const json_t *device,
                      const char *const *environment, struct error *error)
{
    const struct kernel_cache *cache = kernel_cache_of(backend, device);
    char *folder = cache ? kernel_cache_folder(cache) : NULL;
    size_t length = cache ? strlen(cache->folder_variable) : 0;
    for (; cache && environment && *environment; environment++) {
        if (strncmp(*environment, cache->folder_variable, length) == 0 &&
            (*environment)[length] == '=') {
            free(folder);
            folder = xstrdup(*environment + length + 1);
        }
    }
    bool is_short_of_room = (folder && is_full(folder, error)) ||
                            is_full(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", error);
    free(folder);
    return is_short_of_room;
}
