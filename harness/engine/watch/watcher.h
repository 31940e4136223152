/* The user's program as the subject of a session: what the files of this folder share. They write
 * evidence to the journal, and judge/rules/watch/ draws the conclusions. */
#pragma once

#include "engine/watch/program.h"
#include "engine/watch/watch.h"
#include "inject/tracer/trace.h"

enum { MAX_PHASES = 256 };

enum phase_series {
    SERIES_HEAP,
    SERIES_HEAP_LIBC,
    SERIES_HEAP_SIZE,
    SERIES_HEAP_FLOOR,
    SERIES_OBJECTS,
    SERIES_RATE,
    PHASE_SERIES
};

/* One loop of one process, which the monitors and the report take for a worker. */
struct live_phase {
    struct watched_phase seen;
    struct monitored_worker worker;
    bool has_ended;
    uint32_t sites_version;
    uint64_t sites_reached; /* its iterations when those were read */
    struct trace_sample first, latest;
    struct trace_sample earlier, long_ago; /* at the last two doublings */
    double outside_due;                    /* on the clock */
    uint64_t waited_at, review_due;        /* in iterations */
    size_t series[PHASE_SERIES];
    struct text_list rare_calls; /* those that its loop makes now and then */
    struct log *calls;           /* from while the driver seemed to leak in it, or NULL */
};

/* A process that has made an API call. */
struct live_process {
    struct watched_process seen;
    size_t id;
    pid_t pid;
    uint64_t began;
    const struct trace *trace;
    uint64_t samples_read, calls_seen;
    uint32_t device_version;
    struct trace_sample phase_start;
    struct live_phase *phase; /* NULL until one has lasted */
    double stalled, gone_at;
    double unseen; /* seconds without a call while some are muted, until it is told to end */
    bool has_died; /* and that is a finding */
};

/* The program's processes, as last searched for. Those without a loop are its helpers. */
struct helpers {
    struct LIST_OF(pid_t) pids;
    bool has_series;
    size_t series;
    double iteration;              /* of the latest sample */
    double search_due, sample_due; /* on the monotonic clock */
};

struct watcher {
    struct session session;
    const struct watch_request *request;
    struct program program;
    struct injection injection;
    json_t *devices;
    double began;

    struct LIST_OF(struct live_process) processes;
    struct live_phase phases[MAX_PHASES];
    size_t processes_seen, phase_count, snapshot_count, other_deaths_read;
    bool has_loop;
    struct helpers helpers;

    /* What the processes have in common goes by the iterations of one of them. */
    const struct live_phase *leader;
    double shared_iteration, shared_offset;

    /* On the monotonic clock. */
    double time_sample_due, search_due, last_news, last_alive, last_death;
    double kill_at; /* 0 unless the user has asked for the program to be ended */
};

#define FOR_EACH_PHASE(watcher, each)                                                              \
    for (struct live_phase * (each) = (watcher)->phases;                                           \
         (each) < (watcher)->phases + (watcher)->phase_count; (each)++)

/* Copies a string of a trace, which may lack its end. */
#define TEXT_FROM_TRACE(member, field) text_setf((member), "%.*s", (int)sizeof(field), (field))

static inline bool watcher_was_told_to_end(const struct watcher *watcher)
{
    return watcher->kill_at > 0 || program_interrupt();
}

extern const struct subject program_subject;

/* processes.c */
/* Visits every process of the program, traced or not. Returns when the next search is due, if
 * searches are to take at most `share` of a core. */
double processes_search(const struct watcher *watcher, double share, void (*visit)(void *, pid_t),
                        void *context);
void processes_attend(struct watcher *watcher);
void processes_release(struct watcher *watcher);
void process_write(struct watcher *watcher, struct live_process *process);

/* phases.c */
struct live_phase *phase_begin(struct watcher *watcher, pid_t pid, bool by_time);
void phase_end(struct watcher *watcher, struct live_phase *phase);
void phases_read_samples(struct watcher *watcher, struct live_process *process);
void phases_read_last_look(struct watcher *watcher, struct live_process *process);
void phases_write(struct watcher *watcher, struct live_process *process);
void phases_end_current(struct watcher *watcher, struct live_process *process);

/* evidence.c: what a trace says, in the model's terms. */
const char *trace_call_name(const void *trace, unsigned call);
void evidence_update(struct live_phase *phase, const struct trace *trace);
void evidence_update_sites(struct live_phase *phase, const struct trace *trace);
struct text_list evidence_rare_calls(const struct live_phase *phase, const struct trace *trace);
void evidence_at_exit(struct holdings *held, const struct trace *trace);
json_t *evidence_libraries(const struct trace *trace);
json_t *evidence_device(const struct trace *trace);

/* by_time.c: for as long as no process has shown a period. */
void by_time_sample(struct watcher *watcher);

/* helpers.c */
void helpers_sample(struct watcher *watcher);

/* ends.c. A wait status is negative if it is unknown. */
void ends_check_stall(struct watcher *watcher, struct live_process *process, double elapsed);
void ends_process_gone(struct watcher *watcher, struct live_process *process, int wait_status);
void ends_note_other_deaths(struct watcher *watcher);
void ends_program_gone(struct watcher *watcher);
void ends_add_moment(struct finding *death, const struct trace *trace);
