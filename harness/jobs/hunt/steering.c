/* Keeps the faults that have been found from masking others, and from being looked into again. */
#include "jobs/hunt/hunter.h"

/* Of the workloads that contain a trigger, this share is run at first. */
#define FIRST_SHARE_RUN (1.0 / 8)
#define RATE_TOLERANCE 0.02
#define STEPPED_RATE_TOLERANCE 0.5
enum { MOST_MULTIPLES = 200 };

void hunter_add_trigger(struct hunter *hunter, struct candidate *candidate,
                        const struct finding *seen)
{
    LIST_ADD(hunter->triggers, ((struct trigger){.candidate = candidate,
                                                 .seen = seen ? finding_copy(seen) : finding_new(),
                                                 .hits = seen ? 0 : INFINITY}));
}

/* A trigger may be in workloads that lack some circumstance of its fault. To avoid all of those
 * would hide other faults, so the share that is run follows how many of them pass. */
static bool lets_one_run(struct trigger *trigger)
{
    trigger->credit +=
        (trigger->misses + 1) / (trigger->misses + (1 + trigger->hits) / FIRST_SHARE_RUN);
    if (trigger->credit < 1)
        return false;
    trigger->credit--;
    return true;
}

bool hunter_avoids(struct hunter *hunter, const struct candidate *candidate)
{
    FOR_EACH (trigger, hunter->triggers)
        if ((trigger->is_contained = workload_contains(candidate, trigger->candidate)) &&
            !lets_one_run(trigger))
            return true;
    return false;
}

void hunter_count_outcome(struct hunter *hunter, const struct finding *seen)
{
    FOR_EACH (trigger, hunter->triggers) {
        trigger->hits += trigger->is_contained && seen->kind == trigger->seen.kind;
        trigger->misses += trigger->is_contained && !seen->kind;
    }
}

/* The heap is counted exactly, so a workload that sets a leak off several times has a multiple of
 * its rate. A rate that is not a whole number of words comes in steps, and varies. */
static bool is_multiple(double rate, double known)
{
    double times = fmax(round(rate / known), 1);
    return times <= MOST_MULTIPLES &&
           fabs(rate / known - times) <
               (fmod(known, 8) == 0 ? RATE_TOLERANCE : STEPPED_RATE_TOLERANCE * times);
}

static double rate_per_thread(const struct finding *leak, const struct candidate *candidate)
{
    return leak->per_iteration / (double)candidate->threads;
}

static bool resembles(const struct trigger *trigger, const struct candidate *candidate,
                      const struct finding *seen)
{
    return findings_match(&trigger->seen, seen, SAME_SYMPTOM) &&
           (seen->kind == FINDING_LEAK
                ? is_multiple(rate_per_thread(seen, candidate),
                              rate_per_thread(&trigger->seen, trigger->candidate))
                : text_is(trigger->seen.call, seen->call)) &&
           workload_has_operations_of(&candidate->plan, &trigger->candidate->plan);
}

/* A fault has more forms than its trigger shows, and each takes seconds to shrink. The more often
 * that was in vain, the more are passed over; but never all, as another fault may look the same. */
bool hunter_passes_over(struct hunter *hunter, const struct candidate *candidate,
                        const struct finding *seen)
{
    FOR_EACH (trigger, hunter->triggers) {
        if (!trigger->duplicates || !resembles(trigger, candidate, seen))
            continue;
        bool is_due = trigger->passed_over >= 2 * trigger->duplicates * trigger->duplicates;
        trigger->passed_over = is_due ? 0 : trigger->passed_over + 1;
        hunter->figures.passed_over += !is_due;
        return !is_due;
    }
    return false;
}

void hunter_count_duplicate(struct hunter *hunter, const struct candidate *candidate,
                            const struct finding *seen)
{
    FOR_EACH (trigger, hunter->triggers)
        trigger->duplicates += resembles(trigger, candidate, seen);
}

bool hunter_can_explain(const struct hunter *hunter, const struct candidate *candidate,
                        const struct finding *seen)
{
    double rate = rate_per_thread(seen, candidate), other_rate = NAN;
    FOR_EACH (trigger, hunter->triggers) {
        if (!findings_match(&trigger->seen, seen, SAME_SYMPTOM) ||
            !workload_contains(candidate, trigger->candidate))
            continue;
        double known = rate_per_thread(&trigger->seen, trigger->candidate);
        /* With two leaks in it, the rate tells nothing. */
        if (seen->kind != FINDING_LEAK || is_multiple(rate, known) ||
            (is_known(other_rate) && other_rate != known))
            return true;
        other_rate = known;
    }
    return false;
}
