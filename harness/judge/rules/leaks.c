/* From leaking readings to findings: one for each leak, however many readings show it. */
#include "core/base/blocks.h"
#include "judge/rules/common.h"

#define SAME_ONSET 0.3 /* of the length of the earlier leak */
#define MINOR_PART 0.25
#define SAME_RATE 0.05
#define SAME_RATE_ON_DEVICE 0.2
#define SAME_RATE_IN_PROGRAM 0.2

/* The most of one reading that a unit of another accounts for. */
#define HEAP_PER_FD KIB
#define HEAP_PER_THREAD (4 * KIB) /* also for a mapping */
#define RESIDENT_PER_FD (2 * KIB)
#define MAPPINGS_PER_THREAD 6
#define RESIDENT_PER_BYTE 2    /* headers and scattered free space */
#define RESIDENT_PER_CHUNK 1.4 /* the same, where the headers are known */
#define SIZE_PRECISION 1.25
#define LEAST_EXCESS (512 * KIB)     /* of resident memory over the heap, to be a second leak */
#define SPACE_PER_HEAP 4             /* the same, and pages that are never touched */
#define HEAP_ARENAS (256 * MIB)      /* address space comes in arenas of 64 MiB */
#define HEAP_PER_MAPPING (100 * KIB) /* at least: malloc maps only large blocks */
#define BOOKKEEPING_SHARE 0.125      /* private memory for shared memory */

bool began_together(const struct judgement *a, const struct judgement *b)
{
    return fabs(a->onset - b->onset) < SAME_ONSET * (a->end - fmin(a->onset, b->onset));
}

/* Whether each leaked thread, descriptor or mapping can be what holds the other's growth. */
static bool drags_along(const struct judged *cause, const struct judged *other)
{
    double each = other->judgement.rate / cause->judgement.rate;
    enum metric_id measure = other->measure;
    if (is_heap(measure))
        return each < (cause->measure == METRIC_FDS ? HEAP_PER_FD : HEAP_PER_THREAD) &&
               began_together(&cause->judgement, &other->judgement);
    if (cause->measure == METRIC_FDS)
        return measure == METRIC_MEMORY_FILES || (is_resident(measure) && each < RESIDENT_PER_FD);
    if (measure == METRIC_MAPPINGS)
        return cause->measure == METRIC_THREADS && each < MAPPINGS_PER_THREAD;
    return is_resident(measure) || measure == METRIC_VIRTUAL || measure == METRIC_RSS_FILE;
}

static bool grow_alike(const struct judged *a, const struct judged *b)
{
    return a->about->unit == b->about->unit && began_together(&a->judgement, &b->judgement) &&
           fabs(a->judgement.rate - b->judgement.rate) < SAME_RATE * a->judgement.rate;
}

/* What the heap's blocks take, with their headers where the C library's figure gives those. */
static const struct judgement *chunks_of(const struct judged *heap)
{
    const struct judged *libc = reading_sibling(heap, METRIC_HEAP_LIBC);
    return libc && libc->judgement.verdict == GROWTH_LEAK &&
                   libc->judgement.rate >= heap->judgement.low
               ? &libc->judgement
               : NULL;
}

static bool heap_fills(const struct judged *heap, const struct judgement *resident)
{
    const struct judgement *chunks = chunks_of(heap), *ours = &heap->judgement;
    double most = chunks ? RESIDENT_PER_CHUNK * chunks->high : RESIDENT_PER_BYTE * ours->high;
    return resident->low <
               fmin(fmax(most, SIZE_PRECISION * heap->size_rate), heap->holds_at_most) ||
           (resident->rate - fmin(ours->rate, heap->holds_at_most)) *
                   (resident->end - resident->onset) <
               LEAST_EXCESS;
}

/* Whether the leak in `other`, of the same process, is the one that `best` shows better. */
static bool explains(const struct judged *best, const struct judged *other)
{
    const struct judgement *ours = &best->judgement;
    const struct judgement *theirs = &other->judgement;
    enum metric_id measure = other->measure;
    /* In a log, only the rate tells whether such columns are of one thing or of two. */
    if ((metric_table[best->measure].is_host_memory || best->measure == METRIC_OTHER) &&
        (measure == best->measure || measure == METRIC_OTHER))
        return grow_alike(best, other);
    switch (best->measure) {
    case METRIC_OBJECTS:
        return other->about->unit == UNIT_BYTES
                   ? theirs->low < best->holds_at_most ||
                         (measure == METRIC_VIRTUAL && judgement_growth(theirs) < HEAP_ARENAS)
                   : isinf(best->holds_at_most) || theirs->low < MAPPINGS_PER_THREAD * ours->high;
    case METRIC_FDS:
    case METRIC_THREADS:
    case METRIC_MAPPINGS:
        return drags_along(best, other);
    case METRIC_RSS_SHMEM:
        return measure == METRIC_MAPPINGS || measure == METRIC_VIRTUAL ||
               measure == METRIC_MEMORY_FILES ||
               (measure == METRIC_RSS && theirs->low < RESIDENT_PER_BYTE * ours->high) ||
               ((measure == METRIC_RSS_ANON || is_heap(measure)) &&
                theirs->rate < BOOKKEEPING_SHARE * ours->rate);
    case METRIC_DEVICE_MEMORY:
        return measure == METRIC_VIRTUAL || measure == METRIC_MAPPINGS ||
               measure == METRIC_RSS_FILE;
    case METRIC_RSS_FILE:
        return measure == METRIC_VIRTUAL;
    case METRIC_HEAP:
    case METRIC_HEAP_LIBC:
        if (measure == METRIC_MAPPINGS)
            return ours->rate > HEAP_PER_MAPPING * theirs->rate;
        if (measure == METRIC_VIRTUAL)
            return theirs->low < SPACE_PER_HEAP * ours->high ||
                   judgement_growth(theirs) < HEAP_ARENAS;
        return (is_resident(measure) && heap_fills(best, theirs)) ||
               (is_heap(measure) && best->measure == METRIC_HEAP_LIBC);
    case METRIC_RSS_ANON:
    case METRIC_RSS:
        return measure == METRIC_RSS || measure == METRIC_VIRTUAL;
    default:
        return false;
    }
}

bool leak_accounts_for(const struct judged *leak, const struct judged *other, double rate)
{
    struct judged supposed = *other;
    supposed.judgement.rate = supposed.judgement.low = rate;
    return other != leak && explains(leak, &supposed);
}

static bool is_cause(const struct judged *reading)
{
    return reading->cause == reading;
}

/* Makes a leak, with all the readings that it explains, a part of another. */
static void merge_into(struct judged *cause, const struct judged *part)
{
    FOR_EACH (sibling, part->siblings)
        if ((*sibling)->cause == part)
            (*sibling)->cause = cause;
}

static void assign_causes(struct judge *judge)
{
    /* Earlier ones have the first claim. */
    static const enum metric_id claims[] = {
        METRIC_OBJECTS,  METRIC_THREADS,  METRIC_RSS_SHMEM, METRIC_DEVICE_MEMORY, METRIC_HEAP_LIBC,
        METRIC_HEAP,     METRIC_MAPPINGS, METRIC_FDS,       METRIC_RSS_ANON,      METRIC_RSS,
        METRIC_RSS_FILE, METRIC_VIRTUAL,  METRIC_OTHER,
    };
    FOR_EACH (reading, judge->readings)
        reading->cause = reading_leaks(reading) ? reading : NULL;
    for (size_t turn = 0; turn < COUNT_OF(claims); turn++)
        FOR_EACH (best, judge->readings)
            FOR_EACH (other, best->siblings)
                if (best->measure == claims[turn] && is_cause(best) && *other != best &&
                    is_cause(*other) && explains(best, *other))
                    merge_into(best, *other);
}

/* A log may list a device, "GPU 0", beside its processes, "python3 on GPU 0". */
static void merge_devices_into_processes(struct judge *judge)
{
    FOR_EACH (device, judge->readings) {
        if (!is_cause(device) || device->measure != METRIC_DEVICE_MEMORY ||
            is_known(device->about->source.pid))
            continue;
        FOR_EACH (process, judge->readings) {
            const char *on = strstr(process->about->source.process, " on ");
            if (is_cause(device) && is_cause(process) && on &&
                text_is(on + strlen(" on "), device->about->source.process) &&
                fabs(process->judgement.rate / device->judgement.rate - 1) < SAME_RATE_ON_DEVICE)
                merge_into(process, device);
        }
    }
}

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
    merge_devices_into_processes(judge);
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
