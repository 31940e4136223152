/* A series made fit for judging: ordered, of bounded size, with x running from 0 to 1. */
#pragma once

#include "core/journal/series.h"

#include <stdbool.h>

enum { CURVE_MAX_POINTS = 512 };

struct curve {
    double x[CURVE_MAX_POINTS]; /* rises strictly */
    double y[CURVE_MAX_POINTS];
    size_t count;
};

/* What x = 0, a length of 1 and y = 0 stand for. */
struct scale {
    double start, span, base;
};

/* Of many points it keeps a low value of each block: the lower quartile, or the least if they
 * were thinned to extremes before, since thinning changes every other quantile. */
struct scale curve_from_points(struct curve *curve, const struct point *points, size_t count,
                               bool by_time, bool thinned);

static inline void curve_add(struct curve *curve, double x, double y)
{
    curve->x[curve->count] = x;
    curve->y[curve->count++] = y;
}

/* The first point at or after x, or the count. */
size_t curve_index(const struct curve *curve, double x);

static inline double curve_end(const struct curve *curve)
{
    return curve->x[curve->count - 1];
}

/* Of the points from one x to another, or of the next point if there are none. */
double curve_quantile(const struct curve *curve, double from, double to, double share);

/* The means of at most `blocks` equally wide blocks from `from` to the end. */
void curve_blocks(const struct curve *curve, double from, size_t blocks, struct curve *means);

struct swings {
    double peak, deepest_fall; /* of means over a few percent of the curve */
};

struct swings curve_swings(const struct curve *curve, double from, double to);

/* The standard deviation of single points around their neighbours. */
double curve_noise(const struct curve *curve);

/* Leaves out points that stand far above, or far below, their neighbours on both sides. */
void curve_without_spikes(const struct curve *curve, struct curve *kept);

/* Leaves out points whose height was gained and given back, each within `reach`. */
void curve_without_bursts(const struct curve *curve, double reach, struct curve *kept);

/* Takes out the few quick changes that stand apart from the growth since `onset`, in a reading that
 * moves by `step`. False if there are none. */
bool curve_without_spurts(const struct curve *curve, double onset, double step, struct curve *rest);

/* Sudden changes of level. */
enum { MOST_JUMPS = 128 };

struct jumps {
    struct jump {
        size_t at;       /* the first point at the new level */
        double x;        /* midway between that and the point before */
        double size;     /* positive, also for a drop */
    } items[MOST_JUMPS]; /* in the order of x */
    size_t count;
};

enum direction { DOWNWARDS = -1, UPWARDS = 1 };

/* Those that have at least this share of the size of the largest. */
struct jumps jumps_find(const struct curve *curve, enum direction direction, double share);

/* Keeps those of at least this size. */
void jumps_keep(struct jumps *jumps, double least);

double jumps_largest(const struct jumps *jumps);
