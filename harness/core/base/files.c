#include "core/base/files.h"

#include "core/base/alloc.h"
#include "core/base/escape.h"
#include "core/base/units.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <iconv.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

char *file_read(const char *path, size_t limit, size_t *size, struct error *error)
{
    FILE *in = fopen(path, "re");
    if (!in) {
        error_format(error, STATUS_USAGE, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    struct stat status;
    bool too_large = fstat(fileno(in), &status) == 0 && (size_t)status.st_size > limit;
    char *bytes = NULL;
    size_t used = 0;
    for (size_t room = 4096; !too_large; room *= 2) {
        room = room > limit ? limit + 1 : room;
        bytes = xrealloc(bytes, room + 1, 1);
        used += fread(bytes + used, 1, room - used, in);
        too_large = used > limit;
        if (used < room)
            break;
    }
    int failure = ferror(in) ? errno : 0;
    fclose(in);
    if (too_large || failure) {
        if (failure)
            error_format(error, STATUS_USAGE, "cannot read %s: %s", path, strerror(failure));
        else
            error_format(error, STATUS_USAGE, "%s is larger than the limit of %s", path,
                         format_bytes((double)limit).text);
        free(bytes);
        return NULL;
    }
    bytes[used] = '\0';
    if (size)
        *size = used;
    return bytes;
}

/* The byte-order mark says which order it is. What cannot be converted is left out. */
static char *from_utf16(const char *bytes, size_t *size)
{
    size_t room = *size * 2;
    char *text = xcalloc(room + 1, 1), *out = text;
    iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16");
    if (converter != (iconv_t)-1) {
        iconv(converter, (char **)&bytes, size, &out, &room);
        iconv_close(converter);
    }
    *size = (size_t)(out - text);
    return text;
}

char *text_normalise(const char *bytes, size_t size)
{
    enum { CHECKED_BYTES = 1024 };
    bool is_utf16 = size >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || !memcmp(bytes, "\xFE\xFF", 2));
    char *text = is_utf16 ? from_utf16(bytes, &size) : memcpy(xcalloc(size + 1, 1), bytes, size);
    char *out = text;
    for (const char *in = text; in < text + size; in++)
        if (*in)
            *out++ = *in;
    *out = '\0';
    const char *in = text;
    while (strncmp(in, "\xEF\xBB\xBF", 3) == 0)
        in += 3;
    for (out = text; *in; in++) {
        if (*in != '\r')
            *out++ = *in;
        else if (in[1] != '\n' && !(in[1] == '\r' && in[2] == '\n'))
            *out++ = '\n';
    }
    *out = '\0';
    size_t control = strcspn(text, "\1\2\3\4\5\6\177");
    if (!text[control] || control >= CHECKED_BYTES)
        return text;
    free(text);
    return NULL;
}

char *file_read_text(const char *path, size_t limit, struct error *error)
{
    size_t size;
    char *bytes = file_read(path, limit, &size, error);
    if (!bytes)
        return NULL;
    char *text = text_normalise(bytes, size);
    free(bytes);
    if (!text)
        error_format(error, STATUS_USAGE, "%s is not a text file", path);
    return text;
}

ssize_t file_peek(char *buffer, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    buffer[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t length = read(fd, buffer, size - 1);
    close(fd);
    if (length > 0)
        buffer[length] = '\0';
    return length;
}

double text_field(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++) {
        if (at != text && at[-1] != '\n')
            continue;
        char *end;
        double value = strtod(at + strlen(key), &end);
        if (end != at + strlen(key))
            return value;
    }
    return NAN;
}

bool fd_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            done += (size_t)written;
    }
    return true;
}

bool file_replace(const char *path, const void *bytes, size_t size, struct error *error)
{
    char *draft = xasprintf("%s.%d.tmp", path, (int)getpid());
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    int failure = fd >= 0 && fd_write_all(fd, bytes, size) ? 0 : errno;
    if (fd >= 0 && close(fd) != 0 && !failure)
        failure = errno;
    if (!failure && rename(draft, path) != 0)
        failure = errno;
    if (failure) {
        unlink(draft);
        error_format(error, STATUS_ERROR, "cannot write %s: %s", path, strerror(failure));
        error_format_remedy(error, "Make room there, or choose another place with --out.");
    }
    free(draft);
    return !failure;
}

bool folder_replace_file(const char *folder, const char *name, const void *bytes, size_t size,
                         struct error *error)
{
    char *path = xasprintf("%s/%s", folder, name);
    bool saved = file_replace(path, bytes, size, error);
    free(path);
    return saved;
}

off_t folder_file_size(const char *folder, const char *name)
{
    struct stat status;
    char *path = xasprintf("%s/%s", folder, name);
    off_t size = stat(path, &status) == 0 ? status.st_size : -1;
    free(path);
    return size;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    enum { OPEN_FOLDERS = 16 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool folder_create(const char *path, struct error *error)
{
    char *partial = xstrdup(path);
    for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(partial, 0777);
        *slash = '/';
    }
    free(partial);
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return true;
    error_format(error, STATUS_ERROR, "cannot create the folder %s: %s", path, strerror(errno));
    return error_remedy(error, "Choose a place that you can write to with --out.");
}

static bool check_empty(const char *path, struct error *error)
{
    DIR *folder = opendir(path);
    if (!folder) {
        error_format(error, errno == ENOTDIR ? STATUS_USAGE : STATUS_ERROR,
                     "cannot use %s as a folder: %s", path, strerror(errno));
        return error_remedy(error, "Give --out a new or empty folder.");
    }
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(folder));)
        empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
                !strcmp(entry->d_name, "lost+found");
    closedir(folder);
    if (empty)
        return true;
    error_format(error, STATUS_USAGE, "%s is not empty, and soak never overwrites a run", path);
    return error_remedy(error, "Give --out a new or empty folder.");
}

static char *create_dated_folder(const char *label, struct error *error)
{
    if (!folder_create("soak-runs", error))
        return NULL;
    char date[32];
    struct tm local;
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    char name[48];
    snprintf(name, sizeof name, "%s", label);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '-';

    for (int attempt = 1;; attempt++) {
        char *path = attempt == 1 ? xasprintf("soak-runs/%s-%s", date, name)
                                  : xasprintf("soak-runs/%s-%s-%d", date, name, attempt);
        if (mkdir(path, 0777) == 0)
            return path;
        int failure = errno;
        free(path);
        if (failure != EEXIST) {
            error_format(error, STATUS_ERROR, "cannot create a folder in soak-runs: %s",
                         strerror(failure));
            error_format_remedy(error, "Choose a place that you can write to with --out.");
            return NULL;
        }
    }
}

char *folder_for_output(const char *requested, const char *label, struct error *error)
{
    if (!requested)
        return create_dated_folder(label, error);
    if (!folder_create(requested, error) || !check_empty(requested, error))
        return NULL;
    size_t length = strlen(requested);
    while (length > 1 && requested[length - 1] == '/')
        length--;
    return xstrndup(requested, length);
}
