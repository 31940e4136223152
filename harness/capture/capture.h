/* Turns the steady loop of a watched program into a workload (docs/capture.md). */
#pragma once

#include "capture/log.h"
#include "journal/journal.h"

/* The OpenCL layer that records calls into the folder $CAPTURE_VARIABLE. */
#define CAPTURE_LAYER_FILE "libsoak-capture.so"

/* The latest calls of a program that still runs, or NULL. The caller frees it. */
struct log *capture_snapshot(const char *log_folder);

/* Writes the fact `capture`. If there is a loop in the logs, it also writes the facts `workload`,
 * `backend` and `device`, and the workload's files under `run_folder`. A `snapshot` stands in for
 * the logs. */
void capture_finish(struct journal *journal, const char *log_folder, const struct log *snapshot,
                    const char *run_folder);
