/* What the parts of the supervisor share. Each section below names its file. */
#pragma once

#include "core/base/child.h"
#include "engine/deaths.h"
#include "engine/driver_output.h"
#include "engine/supervisor/leftovers.h"
#include "engine/supervisor/run.h"
#include "engine/worker/worker.h"

#define CORE_DUMP_SECONDS 30.0

enum { WORKER_SERIES = 7 };

enum slot_state { SLOT_EMPTY, SLOT_STARTING, SLOT_READY, SLOT_RUNNING };

struct lane_watch {
    uint64_t progress;
    double stalled;   /* seconds of silence that the supervisor itself has seen */
    double compiling; /* those of them in which a compiler seemed to be at work */
};

struct worker_process {
    struct child child;
    struct flight *flight;
    struct line_reader messages, output;
    int spare_messages;         /* through which it opens its pipe again, if a driver closes it */
    double output_due;          /* its output is not read again before this */
    uint64_t iterations_before; /* its first iteration is the one after these */
    struct worker_failure failure; /* its finding has no kind until it reports one */
    double failed_for;             /* seconds since then */
    bool monitored, died;
    double started, ready; /* on the monotonic clock */
    double let_run_at;     /* in the loop's seconds */
    double page_faults, latency;
    struct lane_watch lanes[FLIGHT_LANES];
    uint32_t checkpoints_read;
};

/* Holds one worker at a time: after a death, or with --churn, the next takes over. */
struct slot {
    enum slot_state state;
    struct monitored_worker worker;
    struct worker_process process;
    size_t starts;
    bool needs_worker;
    size_t latest_death; /* 1 + the id of the finding that the next start says something about */
    json_t *summary;     /* its entry in the report's `workers` */
    size_t series[WORKER_SERIES], work_series;
    struct moment first_checkpoint, last_checkpoint;
    uint64_t shares[FLIGHT_LANES]; /* each lane's iterations while all were running */
};

/* One more worker with one lane, unmonitored, which answers a question after the run. */
struct trial {
    size_t device;
    uint64_t iterations;
    uint64_t careful_from; /* from this iteration on each operation is waited for; 0 for none */
    const char *variable;  /* NAME=VALUE; may be NULL */
    double seconds, hang_timeout;

    struct finding death; /* the caller's to free; it has no kind if the worker survived */
    bool was_ready, cut_short;
    uint64_t completed;
    double compile_seconds;
};

struct starts {
    size_t count;
    double first_compile, quickest_later_compile, first_total;
};

struct supervisor {
    struct session session; /* it has no monitors in a trial */
    const struct run_request *request;
    struct run_options options; /* with the defaults filled in */
    struct plan plan;
    bool is_burn;
    struct work work; /* of an iteration of a burn */
    size_t lane_count;
    struct trial *trial; /* NULL in the run itself */
    struct slot *slots;
    size_t slot_count;
    json_t *workers; /* the report's */
    double workers_due;
    struct driver_output *output;

    struct starts starts;
    struct leftovers leftovers;
    size_t restarts;
    double shared_seconds;
    bool shares_final;
    double stopping_for, stopped_for, overtime; /* seconds */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `slot` is a name that is being declared. */
#define FOR_EACH_SLOT(run, slot)                                                                   \
    for (struct slot *slot = (run)->slots; slot < (run)->slots + (run)->slot_count; slot++)
#define FOR_EACH_WORKER(run, slot)                                                                 \
    FOR_EACH_SLOT (run, slot)                                                                      \
        if (slot->state != SLOT_EMPTY)
/* NOLINTEND(bugprone-macro-parentheses) */

/* supervisor.c */
extern const struct subject workers_subject;
/* Starts the workers, and returns when the last has gone. */
void supervise(struct supervisor *run);
size_t supervisor_count_slots(const struct supervisor *run, enum slot_state state);

/* run.c: from a request to a report */
/* `activity` tells the observer what the wait is for. */
void run_trial(struct supervisor *run, struct trial *trial, const char *activity);

/* slot.c: one worker and what it says */
bool slot_start(struct supervisor *run, struct slot *slot, struct error *error);
void slot_listen(struct supervisor *run, struct slot *slot);
void slot_let_run(struct supervisor *run, struct slot *slot);
/* Ends the worker if it is still there, and empties the slot. */
void slot_vacate(struct supervisor *run, struct slot *slot);

void slot_free(struct slot *slot);
uint64_t slot_completed(const struct supervisor *run, const struct slot *slot);

/* sampling.c: checkpoints to series */
void sampling_begin(struct supervisor *run, struct slot *slot);
void sampling_read_checkpoints(struct supervisor *run, struct slot *slot);
/* Asks for a checkpoint if the loop is too slow to have reached one. */
void sampling_request_if_due(const struct supervisor *run, struct slot *slot);
void sampling_read_sites(struct supervisor *run, const struct slot *slot);
struct moment sampling_slot_moment(const struct supervisor *run, const struct slot *slot);
double sampling_iteration(const struct session *session);
uint64_t sampling_completed(const struct session *session);
/* Brings the slot's entry in `workers` up to date. */
void sampling_summarise(const struct supervisor *run, struct slot *slot);
void sampling_write_progress(struct session *session);

/* sharing.c: how threads and processes divide a device */
void sharing_observe(struct supervisor *run);
void sharing_summarise_threads(const struct supervisor *run, struct slot *slot);
void sharing_report(struct supervisor *run);

/* ends.c: how a worker has ended */
/* `elapsed` is the time since the last call for which this process was running. */
void ends_check(struct supervisor *run, struct slot *slot, double elapsed);

/* postmortem.c: what the flight recorder says of a death */
struct finding postmortem_failure(const struct supervisor *run, const struct slot *slot);
struct finding postmortem_crash(struct supervisor *run, const struct slot *slot);
struct finding postmortem_hang(const struct supervisor *run, const struct slot *slot, size_t lane);
/* Marks a death that the evidence places inside a kernel of the user's. */
void postmortem_own_kernel(const struct supervisor *run, struct finding *death);

/* hangs.c: when silence is a hang */
/* The lane that has hung, or -1. */
int hangs_check(const struct supervisor *run, struct slot *slot, double elapsed);

/* restarts.c: new workers, after deaths and with --churn */
/* Decides whether another worker follows the one that has just left. */
void restarts_plan(struct supervisor *run, struct slot *slot);
/* Starts the workers that are due. Returns whether any slot is, or will again be, taken. */
bool restarts_proceed(struct supervisor *run);
/* Tells the slot's latest death whether a new process could use the device. */
void restarts_note_start(struct supervisor *run, struct slot *slot, bool succeeded);

/* recurrence.c: the pattern in a run's deaths */
void recurrence_report(struct supervisor *run);

/* startup.c: how long starts take */
void startup_write(struct supervisor *run, const struct slot *slot);
/* Once the worker has gone. */
void startup_note(struct supervisor *run, struct slot *slot);
void startup_judge(struct supervisor *run);

/* diagnosis.c: replays and probes, after the run */
void diagnose_deaths(struct supervisor *run);
