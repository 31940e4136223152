/* What a rule is, what it sees and what it may do. The tables are in rules.c and watch/rules.c. */
#pragma once

#include "core/base/units.h"
#include "judge/result.h"
#include "judge/shapes/growth.h"

/* A series of the record, with what the rules have made of it so far. */
struct judged {
    const struct series *series;
    const struct about *about;
    enum metric_id measure; /* the resource that it stands for, or METRIC_OTHER */
    enum role role;         /* the series' own, until a rule sets it aside */
    bool is_judged;         /* its verdict counts; a supporting series has a judgement too */
    size_t left_out;        /* how many of its last points are not judged */
    struct judgement alone; /* before it was held against other readings */
    struct judgement judgement;
    const char *remark;   /* why another reading changed its verdict, or NULL */
    struct judged *cause; /* if it leaks: the reading whose finding it is part of */
    double holds_at_most; /* the bytes an iteration of other readings that it accounts for */
    double size_rate; /* of a heap: how fast it grows with the free space that its leak scatters */
    bool is_beyond_objects; /* the objects that the program keeps cannot be what grows here */
    struct LIST_OF(struct judged *) siblings; /* of its process, with points, itself included */
};

struct judge {
    const struct record *record;
    struct LIST_OF(struct judged) readings; /* one for each series, in their order */
    enum end_reason end;
    bool by_time;
    bool live;
    const char *rule; /* the one being applied, which is recorded with all that it decides */
    size_t set_aside; /* how many readings have been */
    struct result result;
};

enum stage {
    STAGE_SELECT,  /* sets readings aside before any is judged */
    STAGE_MEASURE, /* judges each series alone */
    STAGE_HEAP,    /* settles the heap's verdict, on which those of other readings depend */
    STAGE_CHECK,   /* corrects the verdicts of a process's readings by one another */
    STAGE_FIND,    /* makes the findings */
    /* Looks at the findings and may set readings aside. Then HEAP to FIND are done anew, and the
     * rule is applied again, since a reading that is gone no longer explains others. */
    STAGE_REVIEW,
    STAGE_ATTRIBUTE, /* adds owners, sites and the like to the findings, which are now final */
    STAGE_DOUBT,     /* says what keeps the run from passing */
    STAGE_COUNT,
};

struct rule {
    const char *name;
    enum stage stage;
    void (*apply)(struct judge *judge);
};

/* Each ends with an empty row. Within a stage they apply in this order, row by row. */
extern const struct rule common_rules[], watch_rules[];

/* The reading is only shown from now on. A judged one is listed under `unjudged` with `reason`,
 * unless that is NULL. */
void judge_set_aside(struct judge *judge, struct judged *reading, const char *reason);

/* The reading is clean after all, though a leak at the rate `could_miss` may hide in it. */
void judge_overrule(const struct judge *judge, struct judged *reading, double could_miss,
                    const char *remark);

/* Lists something other than a series under `unjudged`. */
void judge_leave_out(struct judge *judge, const char *what, const char *reason);

/* A sentence that is there already is not added again. */
void judge_doubt(struct judge *judge, const char *format, ...) PRINTF_LIKE(2);
void judge_note(struct judge *judge, const char *format, ...) PRINTF_LIKE(2);

/* Takes the finding. `reading` is the one that shows it, or NULL. */
void judge_add_finding(struct judge *judge, const struct judged *reading, struct finding finding);

/* The reading that shows a finding, or NULL. */
struct judged *finding_reading(const struct judge *judge, const struct finding *finding);

/* A reading of the same process that has points, or NULL. */
struct judged *reading_sibling(const struct judged *reading, enum metric_id measure);

/* "heap in worker". The caller frees it. */
char *reading_name(const struct judge *judge, const struct judged *reading);

static inline bool reading_leaks(const struct judged *reading)
{
    return reading && reading->is_judged && reading->judgement.verdict == GROWTH_LEAK;
}

static inline const struct point *last_point(const struct judged *reading)
{
    return &reading->series->points[reading->series->count - 1];
}

/* The first point at or after `along`, or else the last. */
static inline const struct point *point_near(const struct judged *reading, double along,
                                             bool by_time)
{
    const struct series *series = reading->series;
    return &series->points[points_search(series->points, series->count, along, by_time)];
}
