/* Turns the steady loop of a watched program into a workload (docs/capture.md). */
#pragma once

#include "capture/log.h"
#include "journal/journal.h"

/* The OpenCL layer that records calls into the folder $CAPTURE_VARIABLE. */
#define CAPTURE_LAYER_FILE "libsoak-capture.so"

/* Writes the fact `capture`. If there is a loop in the logs, it also writes the facts `workload`,
 * `backend` and `device`, and the workload's files under `run_folder`. */
void capture_finish(struct journal *journal, const char *log_folder, const char *run_folder,
                    bool used_cuda);
