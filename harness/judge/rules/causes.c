/* Which leaking readings show one and the same leak. */
#include "judge/rules/common.h"

#define SAME_ONSET 0.3 /* of the length of the earlier leak */
#define SAME_RATE 0.05
#define SAME_RATE_ON_DEVICE 0.2

/* The most of one reading that a unit of another accounts for. */
#define HEAP_PER_FD KIB
#define HEAP_PER_THREAD (4 * KIB) /* also for a mapping */
#define RESIDENT_PER_FD (2 * KIB)
#define MAPPINGS_PER_THREAD 6
#define RESIDENT_PER_CHUNK 1.4       /* scattered free space, where the headers are known */
#define SIZE_PRECISION 1.25          /* the same, for a byte of the heap's size */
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

const struct judgement *chunks_of(const struct judged *heap)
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
    double excess = resident->rate - fmin(fmax(ours->rate, heap->size_rate), heap->holds_at_most);
    return resident->low <
               fmin(fmax(most, SIZE_PRECISION * heap->size_rate), heap->holds_at_most) ||
           excess * (resident->end - resident->onset) < LEAST_EXCESS;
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
        if (other->is_beyond_objects)
            return false;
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

void merge_into(struct judged *cause, const struct judged *part)
{
    FOR_EACH (sibling, part->siblings)
        if ((*sibling)->cause == part)
            (*sibling)->cause = cause;
}

static void assign_within_processes(struct judge *judge)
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

void assign_causes(struct judge *judge)
{
    assign_within_processes(judge);
    merge_devices_into_processes(judge);
}
