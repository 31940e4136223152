/* A fault that was observed or concluded. docs/report-json.md says what each member means. */
#pragma once

#include "core/model/reading.h"
#include "core/model/stack.h"

/* Its id, its name in JSON, its title, and whether it ends a process's loop. The name also makes
 * that of its wording, `NAME_wording` in reports/words/kinds.c. */
#define FINDING_KINDS(ROW)                                                                         \
    ROW(LEAK, leak, "Leak", false)                                                                 \
    ROW(CRASH, crash, "Crash", true)                                                               \
    ROW(HANG, hang, "Hang", true)                                                                  \
    ROW(API_ERROR, api_error, "API error", true)                                                   \
    ROW(WRONG_RESULT, wrong_result, "Wrong result", true)                                          \
    ROW(DRIVER_EXIT, driver_exit, "Driver exit", true)                                             \
    ROW(SLOWDOWN, slowdown, "Slowdown", false)                                                     \
    ROW(DEVICE_FAULT, device_fault, "Device fault", true)                                          \
    ROW(HEALTH, health, "Device health", false)

#define FINDING_ID(id, ...) FINDING_##id,
/* FINDING_OTHER is a kind from a newer release. */
enum finding_kind { FINDING_OTHER, FINDING_KINDS(FINDING_ID) FINDING_KIND_COUNT };
extern const char *const finding_kind_names[];

enum owner { OWNER_UNKNOWN, OWNER_DRIVER, OWNER_PROGRAM, OWNER_LIBRARY, OWNER_HARDWARE };
extern const char *const owner_names[];

enum death_phase { DIED_UNKNOWN, DIED_IN_START, DIED_IN_SETUP, DIED_IN_LOOP, DIED_IN_TEARDOWN };
extern const char *const death_phase_names[];

enum crashed_thread { CRASHED_UNKNOWN, CRASHED_CALLER, CRASHED_DRIVER };
extern const char *const crashed_thread_names[];

enum replay_outcome {
    REPLAY_NONE,
    REPLAY_REPRODUCED,
    REPLAY_PASSED,
    REPLAY_DIFFERENT,
    REPLAY_SKIPPED,
    REPLAY_UNFINISHED,
    REPLAY_IMPOSSIBLE,
};
extern const char *const replay_outcome_names[];

#define ADVICE_MEMBERS(M) M(TEXT, text) M(TEXT, command)
DECLARE_MODEL(advice, ADVICE_MEMBERS);

/* When a leak reaches a limit. */
#define FORECAST_MEMBERS(M)                                                                        \
    M(TEXT, name)                                                                                  \
    M(NUMBER, value)                                                                               \
    M(METRIC, metric)                                                                              \
    M(NUMBER, iteration)                                                                           \
    M(NUMBER, seconds)                                                                             \
    M(NUMBER, seconds_left)
DECLARE_MODEL(forecast, FORECAST_MEMBERS);

/* One API call, with the workload's operation and line or the program's kernel. */
#define API_CALL_MEMBERS(M)                                                                        \
    M(NUMBER, iteration)                                                                           \
    M(TEXT, call)                                                                                  \
    M(TEXT, operation)                                                                             \
    M(NUMBER, line)                                                                                \
    M(TEXT, kernel)
DECLARE_MODEL(api_call, API_CALL_MEMBERS);

/* A call that was given an object which the program had released. */
#define RELEASED_USE_MEMBERS(M) M(INLINE, call, api_call) M(TEXT, type)
DECLARE_MODEL(released_use, RELEASED_USE_MEMBERS);

/* A word that a checker on the device found wrong, in memory or in a product. */
#define WRONG_WORD_MEMBERS(M)                                                                      \
    M(NUMBER, offset)                                                                              \
    M(TEXT, address)                                                                               \
    M(TEXT, expected)                                                                              \
    M(TEXT, actual)                                                                                \
    M(TEXT, second_read) M(NUMBER, sm) M(TEXT, pattern) M(NUMBER, row) M(NUMBER, column)
DECLARE_MODEL(wrong_word, WRONG_WORD_MEMBERS);

#define REPLAY_MEMBERS(M)                                                                          \
    M(ENUM, outcome, replay_outcome) M(NUMBER, surfaced_at) M(NUMBER, seconds_needed)
DECLARE_MODEL(replay, REPLAY_MEMBERS);

#define FINDING_MEMBERS(M)                                                                         \
    M(ENUM, kind, finding_kind)                                                                    \
    M(TEXT, message)                                                                               \
    M(TEXT, rule)                                                                                  \
    M(INLINE, source, source)                                                                      \
    M(ENUM, owner, owner)                                                                          \
    M(TEXT, entry_point)                                                                           \
    M(TEXT, library)                                                                               \
    M(FLAG, provisional)                                                                           \
    M(TEXTS, explanation)                                                                          \
    M(LIST, advice, advice)                                                                        \
    /* In a suite or a fleet */                                                                    \
    M(TEXT, workload, .listed = true)                                                              \
    M(TEXT, node, .listed = true)                                                                  \
    M(TEXT, folder, .listed = true)                                                                \
    M(TEXT, workload_file, .listed = true)                                                         \
    M(NUMBER, highest_known, .listed = true)                                                       \
    /* Leaks and slowdowns */                                                                      \
    M(METRIC, metric)                                                                              \
    M(ENUM, unit, unit)                                                                            \
    M(NUMBER, per_iteration)                                                                       \
    M(NUMBER, per_second)                                                                          \
    M(RANGE, interval)                                                                             \
    M(NUMBER, onset_iteration)                                                                     \
    M(NUMBER, onset_seconds)                                                                       \
    M(NUMBER, explained_rate)                                                                      \
    M(NUMBER, growth)                                                                              \
    M(NUMBER, reading)                                                                             \
    M(METRICS, also_in)                                                                            \
    M(NUMBERS, also_in_workers)                                                                    \
    M(STRUCT, limit, forecast)                                                                     \
    M(LIST, sites, leak_site, .listed = true)                                                      \
    M(NUMBER, further_heap, .listed = true)                                                        \
    M(NUMBER, drivers_share, .listed = true)                                                       \
    M(JSON, descriptors, .listed = true)                                                           \
    M(NUMBER, unreturned_bytes)                                                                    \
    M(NUMBER, per_process)                                                                         \
    M(NUMBER, compile_seconds)                                                                     \
    M(NUMBER, from_seconds)                                                                        \
    M(NUMBER, to_seconds)                                                                          \
    M(NUMBER, factor)                                                                              \
    /* Deaths */                                                                                   \
    M(NUMBER, iteration)                                                                           \
    M(NUMBER, seconds, .listed = true)                                                             \
    M(RANGE, iteration_range)                                                                      \
    M(ENUM, phase, death_phase)                                                                    \
    M(TEXT, call)                                                                                  \
    M(TEXT, operation)                                                                             \
    M(NUMBER, line)                                                                                \
    M(NUMBER, thread, .listed = true)                                                              \
    M(LIST, last_calls, api_call, .listed = true)                                                  \
    M(STRUCT, caused_by, api_call)                                                                 \
    M(LIST, kernels_in_flight, api_call)                                                           \
    M(FLAG, is_kernel_fault)                                                                       \
    M(STRUCT, released_use, released_use)                                                          \
    M(FLAG, between_calls)                                                                         \
    M(STRUCT, replay, replay)                                                                      \
    M(TEXT, awaited_call, .listed = true)                                                          \
    M(ANSWER, sticky)                                                                              \
    M(ANSWER, new_process_works)                                                                   \
    M(NUMBER, xid)                                                                                 \
    M(NUMBER, worker_iteration)                                                                    \
    M(RANGE, worker_unverified)                                                                    \
    M(NUMBER, worker_seconds)                                                                      \
    M(TEXT, worker_outcome)                                                                        \
    M(TEXT, signal)                                                                                \
    M(NUMBER, exit_status)                                                                         \
    M(TEXT, address, .listed = true)                                                               \
    M(ENUM, crashed_thread, crashed_thread, .listed = true)                                        \
    M(ANSWER, core_dumped, .listed = true)                                                         \
    M(ANSWER, out_of_memory)                                                                       \
    M(LIST, backtrace, frame, .listed = true)                                                      \
    M(NUMBER, stalled_seconds)                                                                     \
    M(TEXT, ended_by, .listed = true)                                                              \
    M(FLAG, unkillable, .listed = true)                                                            \
    M(LIST, threads, thread_state, .listed = true)                                                 \
    M(TEXT, error)                                                                                 \
    M(TEXT, detail, .listed = true)                                                                \
    M(NUMBER, offset)                                                                              \
    M(NUMBER, expected)                                                                            \
    M(NUMBER, actual)                                                                              \
    M(NUMBER, wrong_words)                                                                         \
    M(TEXT, wrong_bits)                                                                            \
    M(NUMBERS, sms)                                                                                \
    M(LIST, wrong_samples, wrong_word, .listed = true)                                             \
    M(TEXT, reread)
DECLARE_MODEL(finding, FINDING_MEMBERS);

/* `source` is copied, and may be NULL. */
struct finding finding_of_kind(enum finding_kind kind, const struct source *source);

/* The `findings` of a report, or of a part of one. */
struct finding_list findings_in(const json_t *report);

/* These know a kind from a newer release by its name. */
const char *finding_kind_name(const struct finding *finding);
const char *finding_kind_title(const struct finding *finding);
bool finding_is_death(const struct finding *finding);

/* Whether nobody but the driver is known to own it, so that its vendor may want to hear of it. */
static inline bool finding_may_be_drivers(const struct finding *finding)
{
    return finding->owner == OWNER_UNKNOWN || finding->owner == OWNER_DRIVER;
}
bool finding_ran_out_of_memory(const struct finding *death);

/* The call that is to blame, as far as the finding knows; else "". */
const char *finding_culprit(const struct finding *finding);

/* A leak's rate: an iteration, or a second where there are no iterations. */
double finding_rate(const struct finding *finding);

/* Whether a leak shows in this metric, first or besides. */
bool finding_shows_in(const struct finding *finding, const struct metric *metric);

/* Each includes the ones before it. */
enum strictness {
    SAME_KIND,    /* one kind in one process; for leaks, of one resource */
    SAME_SYMPTOM, /* one signal, exit status and error; for leaks, a metric that both show in */
    SAME_PHASE,   /* at the same stage of the run */
    SAME_CALL,    /* in one call, or caused by one; for leaks, allocated in one, if that is known */
};

/* Whether `found` is the fault `wanted` again. */
bool findings_match(const struct finding *wanted, const struct finding *found,
                    enum strictness strictness);
