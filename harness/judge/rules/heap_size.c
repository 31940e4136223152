/* How much resident growth is a leaking heap's own, with the free space that the leak scatters. */
#include "judge/rules/common.h"

#define LEAST_MAPPED (128 * KIB)
#define RATES_PRECISION 1.02 /* of a difference of two */

enum { SIZE_PARTS = 4 };

/* The private mappings apart from the heap, at those moments at which both were read. */
static struct judgement judge_mapped(const struct judged *data, const struct judged *size)
{
    struct LIST_OF(struct point) apart = {0};
    const struct point *ours = size->series->points;
    for (const struct point *all = data->series->points; all <= last_point(data); all++) {
        while (ours < last_point(size) && ours->iteration < all->iteration)
            ours++;
        if (ours->iteration == all->iteration)
            LIST_ADD(apart,
                     ((struct point){all->iteration, all->seconds, all->value - ours->value}));
    }
    struct judgement found =
        judge_series(apart.items, apart.count, (struct judge_options){.step = data->about->step});
    free(apart.items);
    return found;
}

/* A size that rises late or in steps may have no proven rate, so its rise is also held against that
 * of resident memory. That is done in parts, since one large block explains no slope. */
double rate_of_heap_size(const struct judged *size, bool by_time)
{
    double proven = size->judgement.verdict == GROWTH_LEAK ? size->judgement.high : 0;
    const struct judged *resident = reading_sibling(size, METRIC_RSS_ANON);
    if (!reading_leaks(resident))
        return proven;
    const struct judgement *theirs = &resident->judgement;
    const struct point *first = point_near(size, theirs->onset, by_time), *from = first;
    double shared = 0, length = (theirs->end - theirs->onset) / SIZE_PARTS;
    for (int part = 1; part <= SIZE_PARTS; part++) {
        const struct point *to = point_near(size, theirs->onset + part * length, by_time);
        shared += fmin(fmax(0, to->value - from->value),
                       theirs->rate * (point_along(to, by_time) - point_along(from, by_time)));
        from = to;
    }
    double span = point_along(from, by_time) - point_along(first, by_time);
    return span > 0 ? fmax(proven, shared / span) : proven;
}

/* A leak that fills the heap's free space, as after a kernel was compiled, takes no new pages. So
 * its rate does not tell how much of the resident growth is its own, but the heap's size does. */
void bound_heap_by_its_size(struct judge *judge)
{
    FOR_EACH (heap, judge->readings) {
        if (heap->measure != METRIC_HEAP || !reading_leaks(heap))
            continue;
        const struct judged *size = reading_sibling(heap, METRIC_HEAP_SIZE),
                            *data = reading_sibling(heap, METRIC_DATA),
                            *resident = reading_sibling(heap, METRIC_RSS_ANON);
        heap->size_rate = size ? rate_of_heap_size(size, judge->by_time) : 0;
        if (!size || !data || data->judgement.verdict != GROWTH_LEAK || !reading_leaks(resident))
            continue;
        struct judgement mapped = judge_mapped(data, size);
        /* Pages that are mapped need not be touched. */
        if (mapped.verdict == GROWTH_LEAK && judgement_growth(&mapped) > LEAST_MAPPED)
            heap->holds_at_most =
                RATES_PRECISION *
                fmax(0, fmax(resident->judgement.rate, data->judgement.rate) - mapped.rate);
    }
}
