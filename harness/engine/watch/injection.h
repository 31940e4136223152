/* Brings the tracer into a program and its children, and keeps the logs of their calls. */
#pragma once

#include "core/base/words.h"
#include "core/journal/journal.h"
#include "inject/recorder/log.h"

struct tracer_settings {
    const char *marker; /* the call or kernel that marks an iteration, or NULL to find it */
    uint64_t wait_from; /* the iteration from which each launch is waited for, or 0 */
    bool wants_every_call;
};

struct injection {
    char *folder; /* private: the processes create their traces and logs in it */
    int logs[LOG_FILES];
    size_t log_count;
    int cleaner; /* a pipe to the process that removes the folder if soak is killed */
};

/* Adds NAME=VALUE settings for the program, which are the caller's to free.
 * Close it even if this fails. */
bool injection_open(struct injection *injection, struct words *settings,
                    const struct tracer_settings *tracer_settings, struct error *error);
void injection_close(struct injection *injection);

/* Opens new logs and removes their names, so that they take no room once soak has been killed. */
void injection_take_logs(struct injection *injection);

/* A traced process's wait status as its parent has told it, TRACE_EXECUTED, or -1. */
int injection_told_status(const struct injection *injection, pid_t pid);

/* Whether the program itself has sent that process SIGTERM. It answers once. */
bool injection_was_dismissed(const struct injection *injection, pid_t pid);
void injection_forget(const struct injection *injection, pid_t pid);

/* A copy of the log with the most calls, or NULL. The caller frees it. */
struct log *injection_snapshot(const struct injection *injection);

/* What a loop is captured from (jobs/capture). */
struct capture_source {
    const struct injection *injection;
    const struct log *snapshot;         /* an earlier one to use; may be NULL */
    const struct text_list *rare_calls; /* that the loop makes now and then; may be NULL */
};

typedef void capture_function(struct journal *journal, const struct capture_source *source,
                              const char *run_folder);
