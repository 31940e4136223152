#include "core/base/process.h"

#include "core/base/files.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

/* Numbered as in proc(5). */
enum field {
    PARENT = 4,
    MINOR_FAULTS = 10,
    CHILD_MINOR_FAULTS,
    USER_TIME = 14,
    SYSTEM_TIME,
    CHILD_USER_TIME,
    CHILD_SYSTEM_TIME,
    THREADS = 20,
    START_TIME = 22,
    EXIT_CODE = 52,
};

enum { STAT_SIZE = 2048 };

static bool parse(const char *text, struct process_stat *stat)
{
    /* The name may hold spaces and parentheses itself. */
    const char *name = strchr(text, '(');
    char *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) < sizeof ") S")
        return false;
    *stat = (struct process_stat){.state = rest[2]};
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(rest - name - 1), name + 1);
    rest += 3;
    uint64_t field[EXIT_CODE + 1] = {0};
    int count = PARENT;
    for (; count <= EXIT_CODE && *rest == ' '; count++)
        field[count] = strtoull(rest, &rest, 10);
    stat->parent = (pid_t)field[PARENT];
    stat->threads = (unsigned)field[THREADS];
    stat->page_faults = (double)(field[MINOR_FAULTS] + field[CHILD_MINOR_FAULTS]);
    stat->ticks = (double)(field[USER_TIME] + field[SYSTEM_TIME] + field[CHILD_USER_TIME] +
                           field[CHILD_SYSTEM_TIME]);
    stat->began = field[START_TIME] + 1;
    stat->wait_status = count > EXIT_CODE ? (int)field[EXIT_CODE] : -1;
    return true;
}

bool process_stat(pid_t pid, struct process_stat *stat)
{
    char text[STAT_SIZE];
    return file_peek(text, sizeof text, "/proc/%d/stat", (int)pid) > 0 && parse(text, stat);
}

bool thread_stat(pid_t pid, pid_t tid, struct process_stat *stat)
{
    char text[STAT_SIZE];
    return file_peek(text, sizeof text, "/proc/%d/task/%d/stat", (int)pid, (int)tid) > 0 &&
           parse(text, stat);
}

uint64_t process_start_time(pid_t pid)
{
    struct process_stat stat;
    /* A zombie with more threads has only lost its main one. */
    return process_stat(pid, &stat) && (stat.state != 'Z' || stat.threads > 1) ? stat.began : 0;
}

pid_t process_living_thread(pid_t pid)
{
    struct process_stat stat;
    if (!process_stat(pid, &stat) || stat.state != 'Z')
        return pid;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *folder = opendir(path);
    pid_t living = pid;
    for (const struct dirent *entry; folder && living == pid && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            living = (pid_t)strtol(entry->d_name, NULL, 10);
    if (folder)
        closedir(folder);
    return living;
}

bool process_is_stopped(pid_t pid)
{
    struct process_stat stat;
    return process_stat(pid, &stat) && (stat.state == 'T' || stat.state == 't');
}
