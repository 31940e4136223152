/* What hunt.c (the search), steering.c and investigate.c (from a sighting to a finding) share. */
#pragma once

#include "jobs/hunt/contains.h"
#include "jobs/hunt/hunt.h"
#include "jobs/hunt/likeness.h"
#include "jobs/hunt/screen.h"

/* A workload that is known to go wrong, and that others are steered around. */
struct trigger {
    struct candidate *candidate;
    struct finding seen; /* in screening */
    double hits, misses; /* of the workloads that contain it and were run all the same */
    double credit;       /* towards running one more */
    double duplicates;   /* sightings that resembled it, and shrank to a fault already found */
    double passed_over;  /* such sightings since the last that was investigated */
    bool is_contained;   /* in the workload at hand */
};

struct hunter {
    struct suite *suite;
    const struct hunt_request *request;
    struct screen screen;
    struct hunt_figures figures;
    struct LIST_OF(struct trigger) triggers;
    struct LIST_OF(struct specimen) faults; /* their workloads belong to the triggers */
    bool is_over;
};

double hunter_seconds_left(const struct hunter *hunter);
void hunter_end(struct hunter *hunter, enum end_reason reason, const char *detail);
void hunter_save(struct hunter *hunter);
/* Screens a workload. What the specification allows is no finding. */
struct finding hunter_screen(struct hunter *hunter, const struct candidate *candidate,
                             struct screen_length length);
/* Whether a fault like this one must not be set off again. */
bool hunter_must_stop_at(const struct hunter *hunter, const struct finding *finding);

/* steering.c. This takes the candidate. Without `seen`, no workload that contains it is ever run.
 */
void hunter_add_trigger(struct hunter *hunter, struct candidate *candidate,
                        const struct finding *seen);
/* Asked of each workload; and then, if it was run, told how it went. */
bool hunter_avoids(struct hunter *hunter, const struct candidate *candidate);
void hunter_count_outcome(struct hunter *hunter, const struct finding *seen);
/* Whether the triggers that a workload contains account for what it showed. */
bool hunter_can_explain(const struct hunter *hunter, const struct candidate *candidate,
                        const struct finding *seen);
/* Whether a sighting is too likely a duplicate to be worth shrinking; and, of one that was shrunk,
 * that it turned out to be one. */
bool hunter_passes_over(struct hunter *hunter, const struct candidate *candidate,
                        const struct finding *seen);
void hunter_count_duplicate(struct hunter *hunter, const struct candidate *candidate,
                            const struct finding *seen);

enum fault_outcome {
    FAULT_GONE,      /* it did not come back */
    FAULT_DUPLICATE, /* it shrank to one that has been found */
    FAULT_HANDLED,   /* in any other way, or the hunt is ending */
};

/* Confirms, shrinks, merges and saves. `name` is NULL unless the fault is known by one. */
enum fault_outcome investigate(struct hunter *hunter, const struct candidate *candidate,
                               const struct finding *seen, const char *name);
/* Saves a workload as it is, with what it showed. */
void keep_as_seen(struct hunter *hunter, const struct candidate *candidate,
                  const struct finding *seen);
/* For a fault that was seen only once. */
void keep_as_doubt(struct hunter *hunter, const struct candidate *candidate,
                   const struct finding *seen);
