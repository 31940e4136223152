#include "judge/rules/rule.h"

#include <stdarg.h>

void judge_leave_out(struct judge *judge, const char *what, const char *reason)
{
    struct unjudged entry = unjudged_new();
    text_set(&entry.what, what);
    text_set(&entry.reason, reason);
    LIST_ADD(judge->result.unjudged, entry);
}

void judge_set_aside(struct judge *judge, struct judged *reading, const char *reason)
{
    if (reading->role == ROLE_CONTEXT)
        return;
    if (reading->is_judged && reason) {
        char *name = reading_name(judge, reading);
        judge_leave_out(judge, name, reason);
        free(name);
    }
    reading->role = ROLE_CONTEXT;
    reading->is_judged = false;
    reading->alone = reading->judgement = (struct judgement){.rule = judge->rule};
    judge->set_aside++;
}

void judge_doubt(struct judge *judge, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct doubt doubt = doubt_new();
    doubt.text = xvasprintf(format, arguments);
    va_end(arguments);
    FOR_EACH (known, judge->result.doubts)
        if (text_is(known->text, doubt.text)) {
            doubt_free(&doubt);
            return;
        }
    text_set(&doubt.rule, judge->rule);
    LIST_ADD(judge->result.doubts, doubt);
}

void judge_note(struct judge *judge, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *note = xvasprintf(format, arguments);
    va_end(arguments);
    FOR_EACH (known, judge->result.notes)
        if (text_is(*known, note)) {
            text_set(&note, NULL);
            return;
        }
    LIST_ADD(judge->result.notes, note);
}

void judge_add_finding(struct judge *judge, const struct judged *reading, struct finding finding)
{
    if (!*finding.rule)
        text_set(&finding.rule, judge->rule);
    if (reading) {
        model_fill(source_model(), &finding.source, &reading->about->source);
        finding.reading = (double)(reading - judge->readings.items);
        finding.provisional = judge->live;
    }
    LIST_ADD(judge->result.findings, finding);
}

struct judged *finding_reading(const struct judge *judge, const struct finding *finding)
{
    return finding->reading >= 0 && finding->reading < (double)judge->readings.count
               ? &judge->readings.items[(size_t)finding->reading]
               : NULL;
}

struct judged *reading_sibling(const struct judged *reading, enum metric_id measure)
{
    FOR_EACH (other, reading->siblings)
        if ((*other)->measure == measure)
            return *other;
    return NULL;
}

char *reading_name(const struct judge *judge, const struct judged *reading)
{
    bool is_program =
        judge->record->processes.count && source_kind(&reading->about->source) == PROCESS_WORKER;
    const char *process = is_program ? "the program" : reading->about->source.process;
    return xasprintf("%s%s%s", reading->about->metric->name, *process ? " in " : "", process);
}

void judge_overrule(const struct judge *judge, struct judged *reading, double could_miss,
                    const char *remark)
{
    reading->judgement.verdict = GROWTH_CLEAN;
    reading->judgement.rule = judge->rule;
    reading->judgement.could_miss = could_miss;
    reading->remark = remark;
}
