#include "monitors/process/process_watch.h"

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/process.h"
#include "monitors/process/descriptors.h"
#include "monitors/process/process_table.h"
#include "monitors/process/procfs.h"

#include <math.h>
#include <unistd.h>

#define LIMITS_PERIOD_SECONDS 2.0

static const struct {
    enum metric_id metric;
    enum role role;
} metrics[PROCESS_METRICS] = {
    [USAGE_RSS] = {METRIC_RSS, ROLE_CONTEXT},
    [USAGE_RSS_ANON] = {METRIC_RSS_ANON, ROLE_JUDGED},
    [USAGE_RSS_SHMEM] = {METRIC_RSS_SHMEM, ROLE_JUDGED},
    [USAGE_SWAP] = {METRIC_SWAP, ROLE_SUPPORT},
    [USAGE_VIRTUAL] = {METRIC_VIRTUAL, ROLE_JUDGED},
    [USAGE_DATA] = {METRIC_DATA, ROLE_SUPPORT},
    [USAGE_THREADS] = {METRIC_THREADS, ROLE_JUDGED},
    [USAGE_FDS] = {METRIC_FDS, ROLE_JUDGED},
    [USAGE_MAPPINGS] = {METRIC_MAPPINGS, ROLE_JUDGED},
    [USAGE_RSS_FILE] = {METRIC_RSS_FILE, ROLE_JUDGED},
    [USAGE_MEMORY_FILES] = {METRIC_MEMORY_FILES, ROLE_JUDGED},
};

static enum role role_of(enum process_metric metric, bool has_rss_anon)
{
    return metric == USAGE_RSS && !has_rss_anon ? ROLE_JUDGED : metrics[metric].role;
}

bool process_metric_is_size(enum process_metric metric)
{
    return metric_table[metrics[metric].metric].unit == UNIT_BYTES;
}

size_t process_series(const struct monitor_host *host, const struct source *source,
                      enum process_metric metric, bool has_rss_anon)
{
    return monitor_series(host, source, metrics[metric].metric, role_of(metric, has_rss_anon),
                          process_metric_is_size(metric) ? (double)getpagesize() : NAN);
}

static bool choose_thread(struct process_watch *watch, struct process_usage *usage)
{
    pid_t thread = process_living_thread(watch->pid);
    if (!process_read(thread, usage))
        return false;
    watch->thread = thread;
    watch->thread_began = usage->began;
    return true;
}

bool process_watch_start(struct process_watch *watch, const struct monitor_host *host, pid_t pid,
                         const struct source *source, bool judged)
{
    struct process_usage usage;
    *watch = (struct process_watch){.host = host, .pid = pid, .first_fds = NAN};
    if (!choose_thread(watch, &usage))
        return false;
    watch->began = process_start_time(pid);
    cgroups_find(&watch->cgroups, watch->thread);

    for (size_t i = 0; i < PROCESS_METRICS; i++) {
        watch->series[i] = process_series(host, source, i, !isnan(usage.rss_anon));
        if (!judged)
            journal_set_role(host->journal, watch->series[i], ROLE_CONTEXT);
    }

    if (judged && isnan(procfs_descriptors(watch->thread, NULL, NULL))) {
        char *name = xasprintf("descriptors and mappings of %s", source->process);
        monitor_announce(host, name, "it belongs to another user, so only root may read them");
        free(name);
    }
    return true;
}

void process_watch_judge(const struct process_watch *watch)
{
    struct process_usage usage = {0};
    process_read(watch->thread, &usage);
    for (size_t i = 0; i < PROCESS_METRICS; i++)
        journal_set_role(watch->host->journal, watch->series[i],
                         role_of(i, !isnan(usage.rss_anon)));
}

static void set_limit(const struct process_watch *watch, enum process_metric metric,
                      const char *name, double value)
{
    journal_limit(watch->host->journal, watch->series[metric], name, value);
}

static void update_limits(const struct process_watch *watch, const double *values)
{
    char text[4096];
    file_peek(text, sizeof text, "/proc/%d/limits", (int)watch->thread);
    set_limit(watch, USAGE_DATA, "RLIMIT_DATA", text_field(text, "Max data size"));
    set_limit(watch, USAGE_VIRTUAL, "RLIMIT_AS", text_field(text, "Max address space"));
    set_limit(watch, USAGE_FDS, "RLIMIT_NOFILE", text_field(text, "Max open files"));
    set_limit(watch, USAGE_THREADS, "RLIMIT_NPROC", text_field(text, "Max processes"));
    set_limit(watch, USAGE_THREADS, "the limit on tasks",
              values[USAGE_THREADS] + headroom_tasks(&watch->cgroups).left);
    file_peek(text, sizeof text, "/proc/sys/vm/max_map_count");
    set_limit(watch, USAGE_MAPPINGS, "vm.max_map_count", *text ? strtod(text, NULL) : NAN);

    file_peek(text, sizeof text, "/proc/meminfo");
    double ram = headroom_ram(text).left;
    double cgroup = headroom_cgroup_memory(&watch->cgroups).left;
    set_limit(watch, USAGE_MEMORY_FILES, LIMIT_RAM, values[USAGE_MEMORY_FILES] + ram);
    double given = (double)watch->host->settings->memory_limit;
    for (enum process_metric resident = USAGE_RSS; resident <= USAGE_RSS_SHMEM; resident++) {
        set_limit(watch, resident, LIMIT_RAM, values[resident] + ram);
        set_limit(watch, resident, LIMIT_CGROUP, values[resident] + cgroup);
        if (given > 0)
            set_limit(watch, resident, "--memory-limit",
                      values[resident] + given - values[USAGE_RSS]);
    }
}

/* Mappings cost more to count than all other readings together, and tens of thousands take many
 * milliseconds. So they are counted less often while the address space is at rest. */
static double count_mappings_if_due(struct process_watch *watch)
{
    enum { AT_REST_AFTER = 12, AT_REST_STRIDE = 4 };
    double start = clock_seconds();
    if (start < watch->mappings_due ||
        (++watch->samples_at_rest > AT_REST_AFTER && watch->samples_at_rest % AT_REST_STRIDE))
        return NAN;
    double count = procfs_mappings(watch->thread);
    if (count != watch->last_mappings)
        watch->samples_at_rest = 0;
    watch->last_mappings = count;
    watch->mappings_due = count > 2000 ? start + 20 * (clock_seconds() - start) : 0;
    return count;
}

/* It takes a system call for each descriptor, so it gets a fixed share of the time. */
static double measure_files_if_due(struct process_watch *watch, double descriptors)
{
    enum { ALWAYS_UP_TO = 16, TIME_DIVISOR = 200 };
    double start = clock_seconds();
    if (start < watch->files_due && descriptors > ALWAYS_UP_TO)
        return NAN;
    double bytes = procfs_memory_files(watch->thread);
    watch->files_due = start + TIME_DIVISOR * (clock_seconds() - start);
    return bytes;
}

/* Looks again whenever their growth has doubled, since the process may not live to the end. */
static void describe_descriptors(struct process_watch *watch, double count)
{
    if (isnan(watch->first_fds)) {
        watch->first_fds = watch->described_fds = count;
        json_decref(watch->first_descriptors);
        watch->first_descriptors = descriptors_tally(watch->thread);
    }
    if (!(count - watch->first_fds >= fmax(3, 2 * (watch->described_fds - watch->first_fds))))
        return;
    watch->described_fds = count;
    struct about about =
        journal_record(watch->host->journal)->series[watch->series[USAGE_FDS]].about;
    about.evidence = json_pack("{so}", "descriptors",
                               descriptors_grown(watch->thread, watch->first_descriptors));
    journal_amend_series(watch->host->journal, watch->series[USAGE_FDS], &about);
    json_decref(about.evidence);
}

void process_watch_sample(struct process_watch *watch, struct moment now)
{
    /* These two come first: if the process is still whole afterwards, so were they. */
    double fds = procfs_descriptors(watch->thread, NULL, NULL);
    double mappings = count_mappings_if_due(watch);
    double files = measure_files_if_due(watch, fds);
    struct process_usage usage;
    if (!process_read(watch->thread, &usage) || usage.began != watch->thread_began) {
        if (process_watch_alive(watch))
            choose_thread(watch, &usage);
        return;
    }
    if (usage.virtual != watch->last_virtual)
        watch->samples_at_rest = 0;
    watch->last_virtual = usage.virtual;
    const double values[PROCESS_METRICS] = {usage.rss,
                                            usage.rss_anon,
                                            usage.rss_shmem,
                                            usage.swap,
                                            usage.virtual,
                                            usage.data,
                                            usage.threads,
                                            fds,
                                            mappings,
                                            usage.rss - usage.rss_anon - usage.rss_shmem,
                                            files};
    for (size_t i = 0; i < PROCESS_METRICS; i++)
        monitor_record(watch->host, watch->series[i], now, values[i]);
    if (!isnan(fds))
        describe_descriptors(watch, fds);
    if (clock_seconds() >= watch->limits_due) {
        update_limits(watch, values);
        watch->limits_due = clock_seconds() + fmax(LIMITS_PERIOD_SECONDS, now.seconds / 50);
    }
}

bool process_watch_alive(const struct process_watch *watch)
{
    struct process_usage usage;
    return watch->began && process_start_time(watch->pid) == watch->began &&
           process_read(process_living_thread(watch->pid), &usage);
}

void process_watch_stop(struct process_watch *watch)
{
    cgroups_free(&watch->cgroups);
    json_decref(watch->first_descriptors);
    *watch = (struct process_watch){0};
}
