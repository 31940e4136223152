/* How much of the growth in other readings a leak accounts for, so that it hides no second one. */
#include "judge/rules/watch/watch.h"

#include <string.h>

/* The most that a kept object holds, beyond twice its size and what its creating call allocated. */
#define EVENT_BYTES (1 * KIB)
#define BUFFER_BYTES (8 * KIB)
#define KERNEL_BYTES (16 * KIB)
#define WRAPPER_BYTES (1 * KIB) /* of the program's own heap */
#define WITHOUT_SITES 4         /* times as much, where nothing says what that call allocated */

#define SITES_PRECISION 1.15
#define CHUNKS_PRECISION 1.05
#define LEAST_OF_OTHERS 0.01 /* of the heap's growth */
#define BLOCKS_PER_OBJECT 32
#define LEAST_MAPPED (512 * KIB)
#define DATA_PER_HEAP_SIZE 2 /* the two are read at different moments */
#define MAPPED_PARTS 8 /* mappings below one such part of the data segment's growth are none */

/* A program or a context may hold anything. */
static double most_in_driver(const struct leak_site *kept)
{
    if (is_known(kept->bytes_each))
        return 2 * kept->bytes_each + BUFFER_BYTES;
    return strcasestr(kept->type, "event")    ? EVENT_BYTES
           : strcasestr(kept->type, "kernel") ? KERNEL_BYTES
                                              : INFINITY;
}

static double most_in_program(const struct leak_site *kept)
{
    return fmax(WRAPPER_BYTES, 2 * kept->bytes_each);
}

/* Each site counts by its rate, so that a rare large buffer does not speak for many events. */
static double mean_over_kept(const struct watched_phase *phase,
                             double (*most)(const struct leak_site *))
{
    double sum = 0, rate = 0;
    FOR_EACH (kept, phase->unreleased) {
        sum += kept->per_iteration * most(kept);
        rate += kept->per_iteration;
    }
    return sum / rate;
}

/* A kept object holds others that the program has released, as a kernel does its program and an
 * event its queue and buffers. So growth that begins where those are made has no bound, unless it
 * is far more blocks than the few buffers of each kept object would be. */
static bool may_hold_others(const struct watched_phase *phase, double bytes_per_object)
{
    double all = 0, of_others = 0;
    FOR_EACH (site, phase->heap_sites)
        all += site->bytes;
    FOR_EACH (site, phase->heap_sites) {
        bool makes = strstr(site->call, "Program") || strstr(site->call, "Queue") ||
                     strstr(site->call, "Context") ||
                     (strstr(site->call, "Create") &&
                      !(site->blocks / all * bytes_per_object > BLOCKS_PER_OBJECT));
        FOR_EACH (kept, phase->unreleased)
            makes &= !text_is(kept->call, site->call);
        of_others += makes ? site->bytes : 0;
    }
    return of_others > LEAST_OF_OTHERS * all;
}

/* The shares of the heap's growth that were allocated by the calls which create the kept objects,
 * and outside the driver. */
static void share_heap(const struct watched_phase *phase, double *creators, double *outside)
{
    double all = 0;
    FOR_EACH (site, phase->heap_sites)
        all += site->bytes;
    FOR_EACH (site, phase->heap_sites) {
        bool creates = false;
        FOR_EACH (kept, phase->unreleased)
            creates |= text_is(kept->call, site->call);
        *creators += creates ? site->bytes / all : 0;
        *outside += text_is(site->call, SITE_OF_PROGRAM) ? site->bytes / all : 0;
    }
}

/* Only objects without a bound, such as queues, hold descriptors or threads. Threads and pages that
 * the program took between its calls are no part of any, but for what their wrappers may need. */
static bool is_beyond_objects(const struct watched_phase *phase, const struct judged *reading,
                              bool are_bounded, double in_wrappers)
{
    double taken = amount_taken(&phase->taken_by_program, reading->measure) / taken_span(phase),
           rate = reading->judgement.rate;
    if (reading->measure == METRIC_FDS || reading->measure == METRIC_THREADS)
        return are_bounded || taken > LEAST_TAKEN * rate;
    const struct judged *heap = reading_sibling(reading, METRIC_HEAP);
    return reading->about->unit == UNIT_BYTES && taken > in_wrappers &&
           rate - (reading_leaks(heap) ? heap->judgement.rate : 0) > in_wrappers;
}

void bound_what_objects_hold(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases) {
        struct judged *objects = phase_reading(judge, phase, METRIC_OBJECTS);
        if (!reading_leaks(objects) || !phase->unreleased.count)
            continue;
        double in_driver = mean_over_kept(phase, most_in_driver),
               in_program = mean_over_kept(phase, most_in_program), count = objects->judgement.high;
        const struct judged *heap = reading_sibling(objects, METRIC_HEAP);
        if (reading_leaks(heap) && may_hold_others(phase, heap->judgement.rate / count))
            in_driver = INFINITY;
        FOR_EACH (other, objects->siblings)
            (*other)->is_beyond_objects =
                is_beyond_objects(phase, *other, isfinite(in_driver), in_program * count);
        objects->holds_at_most = WITHOUT_SITES * in_driver * count;
        if (!reading_leaks(heap) || !phase->heap_sites.count)
            continue;
        double rate = heap->judgement.rate, creators = 0, outside = 0;
        share_heap(phase, &creators, &outside);
        double held = creators * rate + fmin(outside * rate, in_program * count) +
                      fmin((1 - creators - outside) * rate, in_driver * count);
        objects->holds_at_most =
            SITES_PRECISION * held < heap->judgement.low
                ? held
                : fmax(objects->holds_at_most, RESIDENT_PER_BYTE * heap->judgement.high);
    }
}

double further_heap_of_objects(const struct judge *judge, const struct watched_phase *phase)
{
    const struct judged *heap = phase_reading(judge, phase, METRIC_HEAP);
    if (!reading_leaks(heap) || heap->cause->measure != METRIC_OBJECTS || !phase->heap_sites.count)
        return NAN;
    double creators = 0, outside = 0;
    share_heap(phase, &creators, &outside);
    return SITES_PRECISION * creators < 1 ? (1 - creators) * heap->judgement.rate : NAN;
}

/* Pages also come without a mapping that is counted, as by mprotect or sbrk. Where the heap's own
 * size was read during the resident leak, it shows that. */
static bool outgrows_heap(const struct judged *data, bool by_time)
{
    const struct judged *size = reading_sibling(data, METRIC_HEAP_SIZE),
                        *resident = reading_sibling(data, METRIC_RSS_ANON);
    if (!size || !reading_leaks(resident))
        return false;
    const struct point *from = point_near(size, resident->judgement.onset, by_time),
                       *to = last_point(size);
    double rise = point_near(data, point_along(to, by_time), by_time)->value -
                  point_near(data, point_along(from, by_time), by_time)->value;
    return rise > DATA_PER_HEAP_SIZE * (to->value - from->value) + LEAST_MAPPED;
}

/* Where mappings were counted too, resident memory beyond the heap's chunks is theirs. Without any,
 * the data segment also stands for the heap's size, which may be read seldom. */
void bound_what_heap_holds(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases) {
        struct judged *heap = phase_reading(judge, phase, METRIC_HEAP);
        const struct judged *chunks = phase_reading(judge, phase, METRIC_HEAP_LIBC),
                            *data = phase_reading(judge, phase, METRIC_DATA);
        double mapped = phase->taken_by_program.bytes + phase->taken_by_driver.bytes;
        if (!reading_leaks(heap))
            continue;
        if (mapped > LEAST_MAPPED && chunks && chunks->judgement.verdict == GROWTH_LEAK)
            heap->holds_at_most = CHUNKS_PRECISION * chunks->judgement.high;
        else if (data && mapped <= fmax(0, data->judgement.gained) / MAPPED_PARTS &&
                 !outgrows_heap(data, judge->by_time))
            heap->size_rate = fmax(heap->size_rate, rate_of_heap_size(data, judge->by_time));
    }
}
