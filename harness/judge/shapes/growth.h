/* Judges one series of readings (docs/method.md). */
#pragma once

#include "core/journal/series.h"

#include <stdbool.h>

enum growth_verdict { GROWTH_CLEAN, GROWTH_INCONCLUSIVE, GROWTH_LEAK };

/* All may be left zero. */
struct judge_options {
    bool by_time;   /* x is seconds, not iterations */
    bool thinned;   /* the points are the extremes of many more */
    bool live;      /* this is one look of many, so it takes more evidence */
    bool cut_short; /* the run died: there will be no more points, so a few must do */
    double limit;   /* the value at which the resource runs out */
    size_t least_clean_points;
    double step;       /* the reading moves in steps of this size */
    double small_step; /* a few steps of up to this size, such as pages, happen in any process */
};

/* Rates are for a unit of x. They describe the last even growth, whatever the verdict. */
struct judgement {
    enum growth_verdict verdict;
    const char *rule;       /* the name of the one that decided it */
    double rate, low, high; /* with its 95% interval */
    double late_rate; /* of a leak that is far faster at the very end, too briefly to judge; or 0 */
    double onset;     /* the x at which that growth began */
    double rate_from; /* and from which it has had this rate: later, if it was faster at first */
    double gained;    /* what the reading rose by since the onset, as measured */
    double end;       /* the last x, or that at which the episode ended */
    bool in_steps;    /* regular ones, which are thus its own */
    double level;     /* the fitted value there */
    double could_miss; /* when clean: the largest rate that could have been overlooked */
    double more; /* when inconclusive: about how much more x would settle it; NAN if none would */
};

struct judgement judge_series(const struct point *points, size_t count,
                              struct judge_options options);

/* How much the fit has grown since its onset. */
static inline double judgement_growth(const struct judgement *judgement)
{
    return judgement->rate * (judgement->end - judgement->onset);
}

static inline double judgement_width(const struct judgement *judgement)
{
    return judgement->high - judgement->low;
}
