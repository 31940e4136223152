/* What the parts of the supervisor share: supervisor.c (the run's course), seat.c (one worker and
 * what it says), sampling.c (checkpoints to series) and deaths.c (ends to findings). */
#pragma once

#include "base/child.h"
#include "run/run.h"

enum { WORKER_SERIES = 6, OUTPUT_LINES = 40 };

enum seat_state { SEAT_STARTING, SEAT_READY, SEAT_RUNNING, SEAT_EMPTY };

struct lane_watch {
    uint64_t progress;
    double stalled; /* seconds of silence that the supervisor itself has seen */
};

/* The place of one worker process. */
struct seat {
    enum seat_state state;
    struct monitored_worker worker;
    uint64_t iterations_before; /* its first iteration is the one after these */
    struct child child;
    struct flight *flight;
    struct line_reader messages, output;
    json_t *failure; /* the worker's last word */
    json_t *summary; /* its entry in the report's `workers` */
    bool monitored;
    struct lane_watch lanes[FLIGHT_LANES];

    size_t series[WORKER_SERIES];
    uint32_t checkpoints_read;
    struct moment first_checkpoint, last_checkpoint;
};

/* A driver process has gone, and we wait to see what that does to the workers. */
struct driver_exit {
    json_t *finding;
    uint64_t last_seen_alive, noticed_at;
    double waited;
};

struct supervisor {
    const struct run_request *request;
    struct run_options options; /* with the defaults filled in */
    struct plan plan;
    size_t lane_count;
    struct journal *journal;
    struct monitor_host host;
    struct monitors *monitors;
    struct seat *seats;
    size_t seat_count;
    json_t *workers;       /* the report's */
    json_t *driver_output; /* its last OUTPUT_LINES lines */

    double loop_began, paused; /* on the monotonic clock; 0 before the loop */
    double progress_due, sync_due;
    uint64_t last_polled_iteration;
    struct driver_exit driver_exit;

    const char *end_reason; /* NULL while nothing has ended the run */
    char end_detail[sizeof(struct error)];
    double stopping_for;
    struct error *error;
};

/* supervisor.c */
void supervisor_stop(struct supervisor *supervisor, const char *reason, const char *detail);
void supervisor_fail(struct supervisor *supervisor, const struct error *error);
/* The loop's time at a reading of the monotonic clock. */
double supervisor_seconds(const struct supervisor *supervisor, double clock);

/* seat.c */
bool seat_start(struct supervisor *supervisor, struct seat *seat, struct error *error);
void seat_listen(struct supervisor *supervisor, struct seat *seat);
void seat_let_run(struct supervisor *supervisor, struct seat *seat);
/* Ends the worker if it is still there, and empties the seat. */
void seat_vacate(struct supervisor *supervisor, struct seat *seat);
void seat_free(struct seat *seat);
uint64_t seat_completed(const struct supervisor *supervisor, const struct seat *seat);

/* sampling.c */
void sampling_begin(struct supervisor *supervisor, struct seat *seat);
void sampling_read_checkpoints(struct supervisor *supervisor, struct seat *seat);
/* Asks for a checkpoint if the loop is too slow to have reached one. */
void sampling_request_if_due(const struct supervisor *supervisor, struct seat *seat);
void sampling_attach_evidence(struct supervisor *supervisor, const struct seat *seat,
                              json_t *evidence);
struct moment sampling_seat_moment(const struct supervisor *supervisor, const struct seat *seat);
struct moment sampling_run_moment(const struct supervisor *supervisor);
uint64_t sampling_completed(const struct supervisor *supervisor);
void sampling_write_progress(struct supervisor *supervisor, bool with_workers);

/* deaths.c */
/* `elapsed` is the time since the last call for which this process was running. */
void deaths_check(struct supervisor *supervisor, struct seat *seat, double elapsed);
void deaths_note_driver_exit(void *supervisor, json_t *finding);
void deaths_settle_driver_exit(struct supervisor *supervisor, double elapsed);
