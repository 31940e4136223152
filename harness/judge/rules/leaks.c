/* From leaking readings to findings: one for each leak, however many readings show it. */
#include "core/base/blocks.h"
#include "judge/rules/common.h"

#define MINOR_PART 0.25
#define SAME_RATE_IN_PROGRAM 0.2

/* Resident memory holds the heap, so beside a leak in that, only the rest is a leak of its own. */
static void subtract_heap(const struct judge *judge, const struct judged *leak,
                          struct finding *finding)
{
    const struct judged *heap = reading_sibling(leak, METRIC_HEAP);
    if (!is_resident(leak->measure) || !reading_leaks(heap) || heap->cause == leak)
        return;
    const struct judgement *part = chunks_of(heap) ? chunks_of(heap) : &heap->judgement;
    double share = fmin(1, heap->holds_at_most / part->rate), rate = share * part->rate;
    if (rate >= leak->judgement.low)
        return;
    finding->explained_rate = rate;
    *(judge->by_time ? &finding->per_second : &finding->per_iteration) -= rate;
    finding->interval = (struct range){fmax(0, finding->interval.low - share * part->high),
                                       finding->interval.high - share * part->low};
    finding->growth *= 1 - rate / leak->judgement.rate;
}

static bool sites_agree(const struct leak_site_list *a, const struct leak_site_list *b)
{
    if (!a->count || !b->count)
        return true;
    const struct frame_list *one = &a->items->stack, *other = &b->items->stack;
    return text_is(a->items->call, b->items->call) &&
           (!one->count || !other->count ||
            (text_is(one->items->library, other->items->library) &&
             one->items->offset == other->items->offset));
}

/* A program's processes and phases need not run the same loop. */
static bool may_run_same_loop(const struct judge *judge, const struct judged *a,
                              const struct judged *b)
{
    const struct watched_phase_list *phases = &judge->record->phases;
    double first = a->about->source.worker, second = b->about->source.worker;
    if (!(first >= 0 && second >= 0 && fmax(first, second) < (double)phases->count))
        return true;
    const struct watched_phase *one = &phases->items[(size_t)first],
                               *other = &phases->items[(size_t)second];
    return a->about->metric == b->about->metric &&
           fabs(a->judgement.rate / b->judgement.rate - 1) < SAME_RATE_IN_PROGRAM &&
           sites_agree(&one->heap_sites, &other->heap_sites) &&
           sites_agree(&one->unreleased, &other->unreleased);
}

/* Workers of one device run the same loop, so a leak of one kind in them is one leak. */
static bool is_repeat(const struct judged *a, const struct judged *b)
{
    const struct source *first = &a->about->source, *second = &b->about->source;
    return first->worker != second->worker && text_is(first->process, second->process) &&
           numbers_agree(first->device, second->device) &&
           (a->about->metric == b->about->metric ||
            !reading_leaks(reading_sibling(b, a->measure))) &&
           (a->about->metric == b->about->metric ||
            (metric_table[a->measure].is_host_memory && metric_table[b->measure].is_host_memory));
}

static struct finding describe(const struct judge *judge, const struct judged *leak)
{
    const struct judgement *found = &leak->judgement;
    struct finding finding = finding_of_kind(FINDING_LEAK, NULL);
    text_set(&finding.rule, found->rule);
    finding.metric = leak->about->metric->id == METRIC_HEAP_LIBC ? &metric_table[METRIC_HEAP]
                                                                 : leak->about->metric;
    finding.unit = leak->about->unit;
    *(judge->by_time ? &finding.per_second : &finding.per_iteration) = found->rate;
    finding.interval = (struct range){found->low, found->high};
    if (judge->by_time)
        finding.onset_seconds = found->rate_from;
    else
        finding.onset_iteration = round(found->rate_from);
    finding.growth = found->gained;
    subtract_heap(judge, leak, &finding);
    finding.limit = leak_forecast(judge, leak);
    return finding;
}

/* Adds what the readings of `part`'s process that belong to the leak have to say. */
static void add_readings(struct finding *finding, json_t *evidence, const struct judged *leak,
                         const struct judged *part)
{
    FOR_EACH (sibling, part->siblings) {
        const struct about *about = (*sibling)->about;
        if ((*sibling)->cause != leak || *sibling == leak)
            continue;
        if (!finding_shows_in(finding, about->metric))
            LIST_ADD(finding->also_in, about->metric);
        /* The sites of a small part of the growth are not its cause. */
        if (about->unit != leak->about->unit ||
            (*sibling)->judgement.rate > MINOR_PART * leak->judgement.rate ||
            !is_heap((*sibling)->measure))
            json_object_update_missing(evidence, about->evidence);
    }
    double worker = part->about->source.worker;
    FOR_EACH (known, finding->also_in_workers)
        if (*known == worker)
            return;
    if (part != leak && is_known(worker))
        LIST_ADD(finding->also_in_workers, worker);
}

struct leak_site_list sites_of_leak(struct leak_site_list sites, const struct judged *leak)
{
    double few = 0, others = 0;
    FOR_EACH (site, sites)
        *(site_is_few_blocks(site->blocks) ? &few : &others) += site->bytes;
    bool others_explain = others > 0 && others + few / 2 > judgement_growth(&leak->judgement);
    struct leak_site_list kept = {0};
    FOR_EACH (site, sites)
        if (!others_explain || !site_is_few_blocks(site->blocks))
            LIST_ADD(kept, leak_site_copy(site));
    return kept;
}

static void add_leak(struct judge *judge, struct judged *leak)
{
    struct finding finding = describe(judge, leak);
    json_t *evidence = json_pack("{s[]}", "also_in"); /* written even if it stays empty */
    json_object_update(evidence, leak->about->evidence);
    add_readings(&finding, evidence, leak, leak);
    struct judged *end = judge->readings.items + judge->readings.count;
    for (struct judged *later = leak + 1; is_known(leak->about->source.worker) && later < end;
         later++)
        if (is_cause(later) && is_repeat(leak, later) && may_run_same_loop(judge, leak, later)) {
            merge_into(leak, later);
            add_readings(&finding, evidence, leak, later);
        }
    /* A reading's evidence has a null for what must not come from another's. */
    const char *key;
    void *next;
    json_t *value;
    json_object_foreach_safe (evidence, next, key, value)
        if (json_is_null(value))
            json_object_del(evidence, key);
    struct finding stated = finding_from_json(evidence);
    if (is_heap(leak->measure) && stated.sites.count) {
        struct leak_site_list all = stated.sites;
        stated.sites = sites_of_leak(all, leak);
        leak_site_list_free(&all);
    }
    model_fill(finding_model(), &finding, &stated);
    finding_free(&stated);
    json_decref(evidence);
    judge_add_finding(judge, leak, finding);
}

void find_leaks(struct judge *judge)
{
    assign_causes(judge);
    FOR_EACH (reading, judge->readings)
        if (is_cause(reading))
            add_leak(judge, reading);
}

/* A workload may say that it keeps what it creates. */
void blame_leaking_workload(struct judge *judge)
{
    if (!json_get_flag(json_object_get(judge->record->facts, "workload"), "leaks"))
        return;
    FOR_EACH (finding, judge->result.findings)
        if (finding->kind == FINDING_LEAK && finding_reading(judge, finding))
            finding->owner = OWNER_PROGRAM;
}
