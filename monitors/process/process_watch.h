/* The series and limits of one process on this machine. */
#pragma once

#include "monitors/monitor.h"
#include "monitors/system/headroom.h"

enum process_metric {
    USAGE_RSS,
    USAGE_RSS_ANON,
    USAGE_RSS_SHMEM,
    USAGE_SWAP,
    USAGE_VIRTUAL,
    USAGE_DATA,
    USAGE_THREADS,
    USAGE_FDS,
    USAGE_MAPPINGS,
    USAGE_RSS_FILE,
    USAGE_MEMORY_FILES,
    PROCESS_METRICS,
};

struct process_watch {
    const struct monitor_host *host;
    pid_t pid;
    uint64_t began; /* 0 if it is not watched */
    pid_t thread;   /* through which it is read */
    uint64_t thread_began;
    size_t series[PROCESS_METRICS];
    struct cgroups cgroups;
    double limits_due, mappings_due, files_due; /* on the monotonic clock */
    double last_mappings, last_virtual;
    unsigned samples_at_rest;
    double first_fds, described_fds;
    json_t *first_descriptors;
};

bool process_metric_is_size(enum process_metric metric);

/* Declares its series. Without `rss_anon`, which old kernels lack, `rss` is judged. */
size_t process_series(const struct monitor_host *host, const struct source *source,
                      enum process_metric metric, bool has_rss_anon);

/* False if the process is not there. Unless it is `judged`, its series are context. */
bool process_watch_start(struct process_watch *watch, const struct monitor_host *host, pid_t pid,
                         const struct source *source, bool judged);
/* Makes the series of a process that was only shown judged after all. */
void process_watch_judge(const struct process_watch *watch);
void process_watch_sample(struct process_watch *watch, struct moment now);
bool process_watch_alive(const struct process_watch *watch);
void process_watch_stop(struct process_watch *watch);
