/* What the tracer's files share. */
#pragma once

#include "inject/tracer/tracer.h"

/* NULL until the process has attached, and again in the child of a fork. */
extern struct trace *_Atomic tracer_trace;

/* The lane of the program's threads until they make a call. */
extern struct flight_lane tracer_idle_lane;

/* Each forgets what it knew, and touches its memory so that no reading moves later. */
void calls_start(struct trace *trace);
void period_start(void);
void samples_start(struct trace *trace);
void objects_start(void);
void python_start(void);
void ends_start(const char *folder);

/* Puts our handler of fatal signals in front again, where that cannot disturb the program. */
void ends_catch_faults(void);

/* Frees the locks, which a thread that was not forked may have held. */
void calls_after_fork(void);

/* These two are for one thread at a time. The review returns `calls` at which the next is due, and
 * the sample the marker's count at which the next is due. */
uint64_t period_review(struct trace *trace);
uint64_t samples_take(struct trace *trace, uint64_t iteration, bool has_waited);

/* The same for a quick look after a wait, between two samples. */
uint64_t samples_look(struct trace *trace, uint64_t iteration);

/* The first is for anything new: a loop, a kernel or an error. The second follows each sample. */
void steady_reset(void);
void steady_review(const struct trace *trace);

void at_exit_read(struct trace *trace);

/* Calls an iteration, by the latest review. */
double period_length(void);

/* Of the calls that made up an iteration when the marker was chosen. */
uint16_t period_flags(void);

/* Returns the references that the program holds. */
double objects_sample(struct trace *trace, bool has_doubled, bool is_new_phase);

/* The innermost line of the program's own. The place stays as it is if there is none. */
void python_find_place(struct script_place *place);
bool python_is_present(void);

/* Whose code the calling thread runs. */
enum side thread_side(void);

bool is_driver_code(const void *address);
void usage_add(const void *caller, enum usage what, int64_t amount);
void usage_sample(struct trace_sample *sample);

void libraries_publish(struct trace *trace);
