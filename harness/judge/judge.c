/* Applies the rules, stage by stage. */
#include "judge/judge.h"

#include "judge/rules/common.h"

enum { CHART_POINTS = 500 };

static void apply_stage(struct judge *judge, enum stage stage);

static void find_anew(struct judge *judge)
{
    finding_list_free(&judge->result.findings);
    FOR_EACH (reading, judge->readings) {
        reading->is_judged = reading->role == ROLE_JUDGED && reading->series->count;
        reading->judgement = reading->alone;
        reading->remark = NULL;
    }
    for (enum stage stage = STAGE_HEAP; stage <= STAGE_FIND; stage++)
        apply_stage(judge, stage);
}

static void apply_rule(struct judge *judge, const struct rule *rule)
{
    for (;;) {
        size_t set_aside = judge->set_aside;
        judge->rule = rule->name;
        rule->apply(judge);
        if (rule->stage != STAGE_REVIEW || judge->set_aside == set_aside)
            return;
        find_anew(judge);
    }
}

static void apply_stage(struct judge *judge, enum stage stage)
{
    static const struct rule *const tables[] = {common_rules, watch_rules};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct rule *rule = tables[i]; rule->name; rule++)
            if (rule->stage == stage)
                apply_rule(judge, rule);
}

/* Applies all stages before `until`. */
static void judge_until(struct judge *judge, const struct record *record, enum stage until)
{
    *judge = (struct judge){.record = record,
                            .end = end_reason_in(record->facts),
                            .result = result_from_facts(record->facts)};
    judge->live = judge->end == END_RUNNING || !json_object_get(record->facts, "end");
    readings_init(judge);
    apply_stage(judge, STAGE_SELECT);
    apply_stage(judge, STAGE_MEASURE);
    find_anew(judge);
    for (enum stage stage = STAGE_REVIEW; stage < until; stage++)
        apply_stage(judge, stage);
}

static void add_points(struct plot *plot, const struct series *series, bool by_time)
{
    struct point kept[CHART_POINTS];
    size_t count = points_thin(series->points, series->count, kept, CHART_POINTS);
    for (size_t i = 0; i < count; i++) {
        double x = point_along(&kept[i], by_time);
        if (isfinite(x) && isfinite(kept[i].value)) {
            LIST_ADD(plot->x, x);
            LIST_ADD(plot->y, kept[i].value);
        }
    }
}

static void add_judgement(struct reading *entry, const struct judgement *found, bool by_time)
{
    static const enum reading_verdict verdicts[] = {[GROWTH_CLEAN] = READING_CLEAN,
                                                    [GROWTH_INCONCLUSIVE] = READING_INCONCLUSIVE,
                                                    [GROWTH_LEAK] = READING_LEAK};
    entry->verdict = verdicts[found->verdict];
    if (found->verdict == GROWTH_CLEAN)
        entry->could_miss = found->could_miss;
    if (found->verdict == GROWTH_INCONCLUSIVE)
        *(by_time ? &entry->more_seconds : &entry->more_iterations) = more_needed(found);
    if (found->verdict != GROWTH_CLEAN && found->rate > 0) {
        entry->fit.from = (struct range){
            found->rate_from, found->level - found->rate * (found->end - found->rate_from)};
        entry->fit.to = (struct range){found->end, found->level};
    }
}

static struct reading describe_reading(const struct judged *reading, bool by_time)
{
    struct reading entry = reading_new();
    entry.about = about_copy(reading->about);
    json_decref(entry.about.evidence);
    entry.about.evidence = NULL;
    entry.about.role = reading->role;
    entry.verdict = READING_UNJUDGED;
    if (reading->is_judged)
        add_judgement(&entry, &reading->judgement, by_time);
    if (reading->is_judged || reading->role != reading->about->role)
        text_set(&entry.rule, reading->judgement.rule);
    text_set(&entry.remark, reading->remark);
    entry.limits = json_deep_copy(reading->series->limits);
    entry.extra = json_pack("{s{}}", "limits"); /* written even if there are none */
    add_points(&entry.points, reading->series, by_time);
    return entry;
}

struct result judge_record(const struct record *record)
{
    struct judge judge;
    judge_until(&judge, record, STAGE_COUNT);
    struct result result = judge.result;
    result.by_time = judge.by_time;
    FOR_EACH (reading, judge.readings)
        LIST_ADD(result.readings, describe_reading(reading, judge.by_time));
    result.verdict = tally_verdict((struct tally){.findings = result.findings.count,
                                                  .errors = judge.end == END_ERROR,
                                                  .doubts = result.doubts.count,
                                                  .settled = judge.end == END_DONE});
    readings_free(&judge);
    return result;
}

json_t *judge_report(const struct record *record)
{
    struct result result = judge_record(record);
    json_t *report = result_to_json(&result);
    result_free(&result);
    return report;
}

struct finding_list judge_findings(const struct record *record)
{
    struct judge judge;
    judge_until(&judge, record, STAGE_DOUBT);
    struct finding_list findings = judge.result.findings;
    judge.result.findings = (struct finding_list){0};
    result_free(&judge.result);
    readings_free(&judge);
    return findings;
}

/* Address space grows by whole arenas and stacks, so it counts only where nothing else grows. */
static int rank_of(const struct judged *reading)
{
    return 2 * (int)reading->judgement.verdict + (reading->measure != METRIC_VIRTUAL);
}

bool judge_worst_growth(const struct record *record, enum unit unit, struct growth *worst)
{
    struct judge judge;
    judge_until(&judge, record, STAGE_ATTRIBUTE);
    int best_rank = 0;
    *worst = (struct growth){0};
    FOR_EACH (reading, judge.readings) {
        double amount = judgement_growth(&reading->judgement);
        if (!reading->is_judged || reading->judgement.verdict == GROWTH_CLEAN || !(amount > 0) ||
            reading->about->unit != unit)
            continue;
        int rank = rank_of(reading);
        if (rank > best_rank || (rank == best_rank && amount > worst->amount)) {
            best_rank = rank;
            *worst = (struct growth){(size_t)(reading - judge.readings.items), amount,
                                     reading->judgement};
        }
    }
    result_free(&judge.result);
    readings_free(&judge);
    return best_rank > 0;
}
