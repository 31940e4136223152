#include "rules.h"

#include <math.h>

#define ONE_SIDED_1_PERCENT 2.33

static bool least_squares(const struct point *points, size_t count)
{
    double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        mean_x += points[i].iteration / (double)count;
        mean_y += (points[i].value - points[0].value) / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        double x = points[i].iteration - mean_x;
        double y = points[i].value - points[0].value - mean_y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    double unexplained = fmax(0, yy - xy * xy / xx) / (double)(count - 2);
    return xy / sqrt(xx) > ONE_SIDED_1_PERCENT * sqrt(unexplained);
}

/* On at most 500 evenly chosen points, since it compares every pair. */
static bool mann_kendall(const struct point *points, size_t count)
{
    size_t stride = (count + 499) / 500;
    double used = 0;
    double score = 0;
    for (size_t i = 0; i < count; i += stride) {
        used++;
        for (size_t j = i + stride; j < count; j += stride)
            score += (points[j].value > points[i].value) - (points[j].value < points[i].value);
    }
    return score > ONE_SIDED_1_PERCENT * sqrt(used * (used - 1) * (2 * used + 5) / 18);
}

static double mean_of_tenths(const struct point *points, size_t count, size_t from, size_t to)
{
    size_t first = count * from / 10;
    size_t end = count * to / 10;
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += points[i].value - points[0].value;
    return points[0].value + sum / (double)(end - first);
}

static bool five_percent(const struct point *points, size_t count)
{
    return mean_of_tenths(points, count, 9, 10) > 1.05 * mean_of_tenths(points, count, 1, 2);
}

static bool every_window(const struct point *points, size_t count)
{
    for (size_t tenth = 2; tenth < 10; tenth += 2)
        if (mean_of_tenths(points, count, tenth, tenth + 2) <=
            mean_of_tenths(points, count, tenth - 2, tenth))
            return false;
    return true;
}

const struct rule usual_rules[RULES] = {
    {"least squares", least_squares},
    {"Mann-Kendall", mann_kendall},
    {"5% growth", five_percent},
    {"every window grows", every_window},
};
