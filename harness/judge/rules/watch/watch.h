/* The rules for a watched program. rules.c has their names and their order. A journal in which the
 * watch wrote its own decisions has no processes and no phases, so none of these applies to it. */
#pragma once

#include "judge/rules/common.h"

enum { JUDGED_ITERATIONS = 100 }; /* the fewest of a phase that gets a verdict */

#define LEAST_TAKEN 0.5 /* of a leak by the side that took it, as their spans differ */

static inline const json_t *watch_option(const struct judge *judge, const char *name)
{
    return json_object_get(json_object_get(judge->record->facts, "options"), name);
}

/* The iterations over which the tracer has counted what each side took. */
static inline double taken_span(const struct watched_phase *phase)
{
    return phase->first_iteration + phase->iterations - phase->taken_since;
}

/* phases.c */
void select_phases(struct judge *judge);
void leave_out_teardown(struct judge *judge);
void describe_phases(struct judge *judge);
/* The phase of a series or a finding, and the process of a phase. Each may be NULL. */
const struct watched_phase *phase_of(const struct judge *judge, const struct source *source);
const struct watched_process *process_of(const struct judge *judge,
                                         const struct watched_phase *phase);
struct judged *phase_reading(const struct judge *judge, const struct watched_phase *phase,
                             enum metric_id metric);
bool has_loop(const struct judge *judge);

static inline bool reading_is_clean(const struct judged *reading)
{
    return reading && reading->is_judged && reading->judgement.verdict == GROWTH_CLEAN;
}

/* growth.c */
void clear_batched_objects(struct judge *judge);
void clear_heap_over_level_floor(struct judge *judge);
void doubt_filled_array(struct judge *judge);
void clear_tool_growth(struct judge *judge);
void doubt_tool_growth(struct judge *judge);
void doubt_backlog(struct judge *judge);
void doubt_loaded_kernels(struct judge *judge);
void doubt_late_rise(struct judge *judge);

/* holdings.c */
void bound_what_objects_hold(struct judge *judge);
void bound_what_heap_holds(struct judge *judge);
/* The part of the heap's rate that is taken for the kept objects', though the calls that create
 * them did not allocate it. NAN if it is too small to tell. */
double further_heap_of_objects(const struct judge *judge, const struct watched_phase *phase);

/* outside.c */
/* The bytes by which a phase's memory grew evenly, or 0 unless they are many. */
double phase_large_growth(const struct judge *judge, const struct watched_phase *phase,
                          bool may_load);
void doubt_growing_helpers(struct judge *judge);
void doubt_growth_at_exit(struct judge *judge);

/* sites.c */
struct site_owner {
    enum owner owner;
    const char *library, *entry_point; /* "" unless a library owns it */
};
struct site_owner owner_of_site(const struct judge *judge, const struct watched_process *process,
                                const struct leak_site *site);
/* For code that ran outside any call. */
struct site_owner owner_of_stack(const struct judge *judge, const struct watched_process *process,
                                 const struct frame_list *stack);
bool is_site_of_tool(const struct leak_site *site, const struct watched_process *process);
/* The innermost frame that does more than pass on a request, or NULL. */
const struct frame *first_own_frame(const struct frame_list *stack);
void locate_site(struct leak_site *site, const struct watched_process *process);
bool is_python(const struct watched_process *process);

/* leak_owners.c, death_owners.c */
void attribute_watched_leaks(struct judge *judge);
void attribute_watched_deaths(struct judge *judge);
/* What one side took of a metric, or NAN if the tracer does not count that by side. */
double amount_taken(const struct taken *taken, enum metric_id metric);
bool phase_holds_more(const struct judge *judge, const struct watched_phase *phase);

/* processes.c */
void require_device_use(struct judge *judge);
void require_good_ends(struct judge *judge);
void doubt_lost_child(struct judge *judge);
void name_processes(struct judge *judge);

/* known.c */
void accept_known_findings(struct judge *judge);
