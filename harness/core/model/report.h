/* The members that every kind of report has, and those of comparisons (docs/report-json.md). */
#pragma once

#include "core/model/finding.h"
#include "core/model/verdict.h"

#define REPORT_FILE "report.json"

enum { REPORT_SCHEMA = 1 };

/* A typed view of a report, or of a suite's entry for one run. Its texts belong to the JSON. */
struct report {
    json_t *json; /* borrowed; NULL reads as an empty report */
    enum verdict verdict;
    enum end_reason end;
    const char *kind, *end_detail, *workload, *backend;
    const json_t *device, *environment;
    bool by_time;
    double completed; /* 0 if absent */
    double requested, seconds, per_second;
    struct finding_list findings;
    struct reading_list readings;
};

struct report report_open(const json_t *json);
void report_close(struct report *report);

/* A report without a verdict, in which each of the NULL-terminated `lists` is empty. */
json_t *report_new(const char *kind, const char *const *lists);

double completed_in(const json_t *report);

static inline json_t *report_get(const struct report *report, const char *key)
{
    return json_object_get(report->json, key);
}

static inline size_t report_count(const struct report *report, const char *list)
{
    return json_array_size(report_get(report, list));
}

/* The reading that shows a finding of this report, or NULL. */
const struct reading *report_reading_of(const struct report *report, const struct finding *finding);
/* The first finding of this kind, or NULL. */
const struct finding *report_finding(const struct report *report, enum finding_kind kind);

/* The most bytes an iteration that the clean readings of memory could have overlooked, or NAN. */
double report_could_miss(const struct report *report);

/* How often a death came, in how many runs. */
#define RECURRENCE_MEMBERS(M)                                                                      \
    M(NUMBER, runs)                                                                                \
    M(NUMBER, deaths)                                                                              \
    M(NUMBER, iterations)                                                                          \
    M(ANSWER, comes_and_goes)
DECLARE_MODEL(recurrence, RECURRENCE_MEMBERS);

/* What a hunt has done. It is a suite, whose workloads are those that showed a fault. */
#define HUNT_FIGURES_MEMBERS(M)                                                                    \
    M(NUMBER, seed)                                                                                \
    M(NUMBER, workloads)                                                                           \
    M(NUMBER, iterations)                                                                          \
    M(NUMBER, combinations)                                                                        \
    M(NUMBER, avoided)                                                                             \
    M(NUMBER, duplicates) M(NUMBER, passed_over) M(NUMBER, screening_seconds) M(TEXTS, unconfirmed)
DECLARE_MODEL(hunt_figures, HUNT_FIGURES_MEMBERS);

enum change_kind {
    CHANGE_NONE,
    CHANGE_NEW,
    CHANGE_WORSE,
    CHANGE_SLOWER,
    CHANGE_FIXED,
    CHANGE_BETTER,
    CHANGE_FASTER,
    CHANGE_UNCHANGED,
    CHANGE_UNDECIDED,
};
extern const char *const change_kind_names[];

/* A finding of either side of a comparison. */
#define CHANGE_MEMBERS(M)                                                                          \
    M(INLINE, finding, finding)                                                                    \
    M(ENUM, change, change_kind)                                                                   \
    M(TEXT, subject)                                                                               \
    M(TEXT, side)                                                                                  \
    M(TEXT, run)                                                                                   \
    M(STRUCT, old, finding)                                                                        \
    M(NUMBER, other_iterations)                                                                    \
    M(STRUCT, recurrence, recurrence)                                                              \
    M(FLAG, slows_down)                                                                            \
    M(NUMBER, times)                                                                               \
    M(NUMBER, old_seconds)                                                                         \
    M(NUMBER, new_seconds)                                                                         \
    M(NUMBER, chart)
DECLARE_MODEL(change, CHANGE_MEMBERS);

/* A GPU with less than this share of the speed of most of its equals is a finding of a burn. */
#define BEHIND_EQUALS 0.9
/* Fewer iterations time a GPU too roughly for others to be held to its speed. */
enum { LEAST_TIMED_ITERATIONS = 5 };
#define SLOW_BUT_SHARED "Device %.0f is slower than its equals, but other processes were using it."

/* Transfers do not count, since the links of equal GPUs may differ by design. */
static inline bool burn_compares_speed(const char *workload)
{
    return strncmp(workload, "burn-", strlen("burn-")) == 0 && !strstr(workload, "link") &&
           !strstr(workload, "transfer");
}
