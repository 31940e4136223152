/* One reading of one process or device over a run, in bounded memory. */
#pragma once

#include "core/model/reading.h"

enum { SERIES_MAX_POINTS = 4096 };

struct point {
    double iteration; /* NAN where there are no iterations */
    double seconds;   /* since the loop began; NAN where a log has no times */
    double value;
};

static inline double point_along(const struct point *point, bool by_time)
{
    return by_time ? point->seconds : point->iteration;
}

static inline double point_position(const struct point *point)
{
    return point_along(point, isnan(point->iteration));
}

/* The index of the first that is at or after `along`, or of the last. */
static inline size_t points_search(const struct point *points, size_t count, double along,
                                   bool by_time)
{
    size_t at = 0;
    while (at + 1 < count && point_along(&points[at], by_time) < along)
        at++;
    return at;
}

/* The limits that processes share. */
#define LIMIT_RAM "RAM"
#define LIMIT_CGROUP "the cgroup's memory limit"

struct series {
    struct about about;
    json_t *limits; /* the name of each limit, with the value at which the reading reaches it */
    struct point *points;
    size_t count;
    size_t appended; /* more than `count` once the series has been thinned */
};

/* A full series is thinned to the lowest and highest point of equally wide stretches. */
void series_append(struct series *series, struct point point);
void series_free(struct series *series);

/* Copies at most `limit` points (4 or more) to `kept`, which may be `points` itself: the first,
 * the last, and the lowest and highest of each stretch. Returns how many. */
size_t points_thin(const struct point *points, size_t count, struct point *kept, size_t limit);
