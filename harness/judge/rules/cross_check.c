/* No one reading is enough: each has ways to mislead that another does not share. */
#include "judge/rules/common.h"

#define TCACHE_BYTES (256 * KIB)      /* the most that glibc keeps for one thread */
#define LEAST_BYTES_APART (128 * KIB) /* of the two heap figures, if one misses blocks */
#define EXACT_WIDTH 0.1               /* of a rate's interval, relative to the rate */
#define CREEP_BYTES (2 * MIB)         /* irregular growth that scattered free space accounts for */
#define CREEP_SHARE 0.1               /* the same, as a share of the level before it */
#define MOST_CREEP_BYTES (32 * MIB)   /* of resident memory, however large the process */
#define CODE_PAGES_BYTES (16 * MIB)   /* of libraries, that a process may touch late */
#define EVEN_CREEP_BYTES (256 * KIB)
#define EVEN_SHARE 0.7 /* growth is even if its interval begins above this share of the rate */

enum { LEAST_CACHES = 2, USUAL_CACHES = 4, MOST_CACHES = 16, MOST_LIBC_OVERHEAD = 4 };

/* The C library's figure beside our count of the heap. Under another allocator it is of an arena
 * that nobody uses, and there is none. */
static struct judged *libc_beside(const struct judged *heap)
{
    if (!heap->is_judged || heap->measure != METRIC_HEAP)
        return NULL;
    struct judged *libc = reading_sibling(heap, METRIC_HEAP_LIBC);
    double value = libc ? last_point(libc)->value : 0;
    return value > 0 && value >= heap->series->points[0].value / 2 ? libc : NULL;
}

/* The C library is asked seldom where that is slow, so its few samples of a rise may look like
 * spikes to the judge. */
static bool rose_alike(const struct judged *libc, const struct judgement *ours, bool by_time)
{
    const struct point *from = libc->series->points, *last = last_point(libc);
    while (from < last && point_along(from + 1, by_time) <= ours->onset)
        from++;
    double expected = ours->rate * (point_along(last, by_time) - ours->onset);
    double rise = last->value - from->value;
    return rise > expected / 2 && rise < MOST_LIBC_OVERHEAD * expected;
}

/* A library opened with RTLD_DEEPBIND frees without our count seeing it. */
void clear_heap_freed_uncounted(struct judge *judge)
{
    FOR_EACH (heap, judge->readings) {
        const struct judged *libc = libc_beside(heap);
        if (!libc)
            continue;
        const struct judgement *ours = &heap->judgement, *theirs = &libc->judgement;
        if (ours->verdict != GROWTH_CLEAN && theirs->verdict == GROWTH_CLEAN &&
            theirs->could_miss < ours->low / 2 && theirs->end > (ours->onset + ours->end) / 2 &&
            !rose_alike(libc, ours, judge->by_time))
            judge_overrule(
                judge, heap, theirs->could_miss,
                "The C library's own figure is level: blocks are freed past soak's count.");
    }
}

/* How far the two figures moved against each other. Teeth, which may look like growth in one of
 * them by chance, are the same in both. */
static double moved_apart(const struct judged *libc, const struct judged *heap)
{
    const struct point *ours = heap->series->points;
    double least = INFINITY, most = -INFINITY;
    for (const struct point *theirs = libc->series->points; theirs <= last_point(libc); theirs++) {
        while (ours < last_point(heap) && point_position(ours + 1) <= point_position(theirs))
            ours++;
        least = fmin(least, theirs->value - ours->value);
        most = fmax(most, theirs->value - ours->value);
    }
    return most - least;
}

/* Our own count's rate in the second half of the C library's growth. Its samples may end early,
 * while a cache was still filling. */
static double rate_meanwhile(const struct judged *heap, const struct judgement *theirs,
                             bool by_time)
{
    double half = (theirs->end - theirs->onset) / 2;
    return (point_near(heap, theirs->end, by_time)->value -
            point_near(heap, theirs->end - half, by_time)->value) /
           half;
}

/* Such a library also allocates without our count seeing it. */
void judge_uncounted_heap(struct judge *judge)
{
    FOR_EACH (heap, judge->readings) {
        struct judged *libc = libc_beside(heap);
        if (!libc || libc->judgement.verdict != GROWTH_LEAK)
            continue;
        struct judgement *theirs = &libc->judgement;
        const struct judged *threads = reading_sibling(heap, METRIC_THREADS);
        double caches = judgement_width(theirs) < EXACT_WIDTH * theirs->rate ? 1
                        : threads
                            ? fmin(fmax(last_point(threads)->value, LEAST_CACHES), MOST_CACHES)
                            : USUAL_CACHES;
        /* Headers make the smallest blocks a third larger than their usable size. */
        double counted = 2 * fmax(reading_leaks(heap) ? heap->judgement.high : 0,
                                  rate_meanwhile(heap, theirs, judge->by_time));
        if ((theirs->low - counted) * (theirs->end - theirs->onset) > caches * TCACHE_BYTES &&
            moved_apart(libc, heap) > LEAST_BYTES_APART) {
            libc->is_judged = true;
            theirs->rule = judge->rule;
            libc->remark = "These blocks are allocated past soak's count, as under RTLD_DEEPBIND.";
        }
    }
}

/* After a fall, a climb of the heap alone is only a doubt. If resident memory has a leak of that
 * rate, the run fails anyway, and only the heap can tell whose it is. */
void confirm_heap_by_resident(struct judge *judge)
{
    FOR_EACH (heap, judge->readings) {
        struct judgement *ours = &heap->judgement;
        if (!heap->is_judged || heap->measure != METRIC_HEAP ||
            !text_is(ours->rule, "last_episode_climbs"))
            continue;
        const struct judged *resident = reading_sibling(heap, METRIC_RSS_ANON);
        if (reading_leaks(resident) && ours->low < resident->judgement.high &&
            resident->judgement.low < RESIDENT_PER_BYTE * ours->high) {
            ours->verdict = GROWTH_LEAK;
            ours->rule = judge->rule;
        }
    }
}

static bool only_creeps(const struct judged *reading)
{
    const struct judged *heap = reading_sibling(reading, METRIC_HEAP);
    const struct judgement *found = &reading->judgement;
    if (!heap || heap->judgement.verdict != GROWTH_CLEAN || found->verdict == GROWTH_CLEAN ||
        reading_leaks(reading_sibling(reading, METRIC_HEAP_LIBC)))
        return false;
    double growth = judgement_growth(found);
    if (found->verdict != GROWTH_LEAK || !(found->low > EVEN_SHARE * found->rate))
        return growth < fmax(CREEP_BYTES, CREEP_SHARE * (found->level - growth)) &&
               (reading->measure == METRIC_VIRTUAL || growth < MOST_CREEP_BYTES);
    const struct judged *space = reading_sibling(reading, METRIC_VIRTUAL);
    return space && space->judgement.verdict != GROWTH_LEAK && growth < EVEN_CREEP_BYTES;
}

/* With the heap level, resident and virtual size still creep as free space scatters and as new
 * threads get arenas. A leak past malloc is not so irregular, or soon outgrows that. */
void clear_creep(struct judge *judge)
{
    static const enum metric_id creeping[] = {METRIC_VIRTUAL, METRIC_RSS_ANON, METRIC_RSS};
    for (size_t turn = 0; turn < COUNT_OF(creeping); turn++)
        FOR_EACH (reading, judge->readings)
            if (reading->is_judged && reading->measure == creeping[turn] && only_creeps(reading))
                judge_overrule(judge, reading,
                               fmax(reading->judgement.could_miss, reading->judgement.high),
                               "It creeps a little while the heap is level, which is no leak.");
}

/* The kernel can take back the pages of a file, so they leak only if the mapping grows too. */
void judge_file_pages(struct judge *judge)
{
    FOR_EACH (pages, judge->readings) {
        struct judgement *found = &pages->judgement;
        if (!pages->is_judged || pages->measure != METRIC_RSS_FILE ||
            found->verdict == GROWTH_CLEAN)
            continue;
        const struct judged *space = reading_sibling(pages, METRIC_VIRTUAL);
        if (found->verdict == GROWTH_LEAK && space && space->alone.verdict == GROWTH_LEAK)
            continue;
        if (judgement_growth(found) < CODE_PAGES_BYTES) {
            judge_overrule(judge, pages, fmax(found->could_miss, found->high),
                           "Code that runs for the first time becomes resident, which is no leak.");
        } else {
            found->verdict = GROWTH_INCONCLUSIVE;
            found->rule = judge->rule;
            pages->remark = "It may be a mapped file that is being read through.";
        }
    }
}
