/* What keeps a run without findings from passing. */
#include "core/base/units.h"
#include "judge/rules/common.h"

#define ENDED_BEFORE 0.9 /* of the log */

enum { FLEETING_SHARE = 4 }; /* a process with under a quarter of its namesake's samples */

double more_needed(const struct judgement *judgement)
{
    /* Rounded up to two significant digits, as befits an estimate. */
    if (!is_known(judgement->more))
        return NAN;
    double more = fmax(judgement->more, 1);
    double unit = pow(10, fmax(0, floor(log10(more)) - 1));
    return ceil(more / unit) * unit;
}

static bool is_settled(const struct judge *judge)
{
    return judge->result.findings.count || judge->end == END_ERROR;
}

void doubt_no_readings(struct judge *judge)
{
    FOR_EACH (reading, judge->readings)
        if (reading->is_judged)
            return;
    if (!is_settled(judge) && !burn_has_verified(judge))
        judge_doubt(judge, "There are no readings to judge.");
}

/* A process that came and went within a few samples cannot be settled by running longer. */
static bool is_fleeting(const struct judge *judge, const struct judged *reading)
{
    const struct source *ours = &reading->about->source;
    if (reading->judgement.rate > 0)
        return false;
    FOR_EACH (other, judge->readings) {
        const struct source *theirs = &other->about->source;
        if (other->about->metric == reading->about->metric && other->is_judged &&
            other->judgement.verdict == GROWTH_CLEAN &&
            other->series->count > FLEETING_SHARE * reading->series->count &&
            text_is(ours->process, theirs->process) &&
            numbers_agree(ours->device, theirs->device) && !sources_same_process(ours, theirs))
            return true;
    }
    return false;
}

/* A leak in its process may be what moves it, unless it began later and the leak cannot account for
 * it. A death leaves every reading unsettled. */
static bool is_explained(const struct judge *judge, const struct judged *reading)
{
    const struct judgement *ours = &reading->judgement;
    FOR_EACH (sibling, reading->siblings)
        if (reading_leaks(*sibling) &&
            (!(ours->low > 0) || began_together(ours, &(*sibling)->judgement) ||
             leak_accounts_for(*sibling, reading, ours->low)))
            return true;
    return judge->result.findings.count &&
           (judge->end != END_DONE || !(reading->judgement.rate > 0));
}

/* The finding keeps the rate that is proven, so it must not count as one that has not changed. */
void doubt_quickening(struct judge *judge)
{
    FOR_EACH (reading, judge->readings) {
        const struct judgement *found = &reading->judgement;
        if (!reading_leaks(reading) || !(found->late_rate > 0) ||
            (reading->cause != reading &&
             (reading->cause->judgement.late_rate > 0 ||
              leak_accounts_for(reading->cause, reading, found->late_rate))))
            continue;
        char *name = reading_name(judge, reading);
        judge_doubt(judge,
                    "At the very end, %s grew %s times as fast as before, too briefly to judge. If "
                    "that lasts, the limit comes sooner.",
                    name, format_number(round(10 * found->late_rate / found->rate) / 10).text);
        free(name);
    }
}

/* More samples cannot come from a process or a job that has ended. */
static bool has_ended(const struct judge *judge, const struct judged *reading)
{
    double seconds =
        json_get_number(json_object_get(judge->record->facts, "iterations"), "seconds");
    double last = last_point(reading)->seconds;
    double spacing = (last - reading->series->points[0].seconds) / (double)reading->series->count;
    double end =
        is_known(reading->about->source.pid) ? seconds - spacing / 2 : ENDED_BEFORE * seconds;
    return !is_known(reading->judgement.more) || (is_log(judge) && last < end);
}

static void doubt_ended_growth(struct judge *judge, struct judged *reading)
{
    struct judgement *found = &reading->judgement;
    char *name = reading_name(judge, reading);
    found->more = NAN;
    if (found->rate > 0)
        judge_doubt(
            judge,
            "%s climbed by %s over %s%s, and then its process or job ended or gave that back. Only "
            "a longer life of one process can tell whether it leaks.",
            name,
            (reading->about->unit == UNIT_BYTES ? format_bytes : format_count)(found->gained).text,
            (judge->by_time ? format_duration : format_count)(found->end - found->onset).text,
            judge->by_time ? "" : " iterations");
    else
        judge_doubt(judge, "There is too little of %s to tell a leak from none, and it has ended.",
                    name);
    free(name);
}

void doubt_unsettled_growth(struct judge *judge)
{
    struct judged *worst = NULL, *ended = NULL;
    FOR_EACH (reading, judge->readings) {
        if (judge->end == END_ERROR || !reading->is_judged ||
            reading->judgement.verdict != GROWTH_INCONCLUSIVE || is_explained(judge, reading) ||
            is_fleeting(judge, reading))
            continue;
        if (has_ended(judge, reading))
            ended = !ended || reading->judgement.gained > ended->judgement.gained ? reading : ended;
        else if (!worst || reading->judgement.more > worst->judgement.more)
            worst = reading;
    }
    if (ended)
        doubt_ended_growth(judge, ended);
    if (!worst)
        return;
    double more = more_needed(&worst->judgement);
    struct formatted amount = judge->by_time ? format_duration(more) : format_count(more);
    const char *unit = judge->by_time ? "more" : "more iterations";
    char *name = reading_name(judge, worst);
    if (worst->judgement.rate > 0)
        judge_doubt(judge,
                    "The growth of %s cannot yet be told from warm-up or noise; about %s %s would "
                    "settle it.",
                    name, amount.text, unit);
    else
        judge_doubt(judge,
                    "There is too little to tell a leak from none; about %s %s would settle it.",
                    amount.text, unit);
    free(name);
}
