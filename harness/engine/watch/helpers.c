/* While a loop runs, the memory of the program's processes that have none, such as a launcher or a
 * data loader's workers. They come and go by the thousand, so one series holds their sum. */
#include "core/base/process.h"
#include "engine/watch/watcher.h"
#include "monitors/process/process_table.h"

#include <unistd.h>

#define READING_SHARE 0.002 /* of a core, for the searches and again for the samples */
#define LEAST_SAMPLES_PER_AGE 12.0

static bool has_had_loop(const struct watcher *watcher, pid_t pid)
{
    for (size_t i = 0; i < watcher->phase_count; i++)
        if (watcher->phases[i].worker.pid == pid && !watcher->phases[i].seen.by_time)
            return true;
    return false;
}

static void add_helper(void *opaque, pid_t pid)
{
    LIST_ADD(((struct helpers *)opaque)->pids, pid);
}

static double resident_memory(const struct watcher *watcher)
{
    double sum = 0;
    struct process_usage usage;
    FOR_EACH (pid, watcher->helpers.pids)
        if (!has_had_loop(watcher, *pid) && process_read(process_living_thread(*pid), &usage))
            sum += is_known(usage.rss_anon) ? usage.rss_anon : usage.rss;
    return sum;
}

void helpers_sample(struct watcher *watcher)
{
    struct helpers *helpers = &watcher->helpers;
    struct monitor_host *host = &watcher->session.host;
    if (watcher->shared_iteration <= helpers->iteration || clock_seconds() < helpers->sample_due)
        return;
    if (clock_seconds() >= helpers->search_due) {
        helpers->pids.count = 0;
        helpers->search_due = processes_search(watcher, READING_SHARE, add_helper, helpers);
    }
    double began = clock_seconds(), sum = resident_memory(watcher);
    struct moment now = session_moment(&watcher->session);
    helpers->iteration = now.iteration;
    helpers->sample_due = began + fmin((clock_seconds() - began) / READING_SHARE,
                                       now.seconds / LEAST_SAMPLES_PER_AGE);
    if (sum == 0)
        return;
    if (!helpers->has_series) {
        struct source source = source_of_kind(PROCESS_HELPERS);
        helpers->series =
            monitor_series(host, &source, METRIC_RSS_ANON, ROLE_CONTEXT, getpagesize());
        helpers->has_series = true;
        source_free(&source);
    }
    monitor_record(host, helpers->series, now, sum);
}
