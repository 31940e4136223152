#include "analysis/shapes.h"

#include <math.h>

struct judgement judge_series(const struct point *points, size_t count,
                              struct judge_options options)
{
    struct curve raw, curve;
    struct frame frame = curve_from_points(&raw, points, count, options.by_time, options.thinned);
    if (raw.count < 5)
        return (struct judgement){.verdict = GROWTH_INCONCLUSIVE, .more = 4 * frame.span + 1};
    curve_without_spikes(&raw, &curve);
    struct judgement found = judge_trend(&curve, &options);
    found.rate /= frame.span;
    found.low /= frame.span;
    found.high /= frame.span;
    found.could_miss /= frame.span;
    found.more *= frame.span;
    found.onset = frame.start + found.onset * frame.span;
    found.end = frame.start + found.end * frame.span;
    found.level += frame.base;
    return found;
}
