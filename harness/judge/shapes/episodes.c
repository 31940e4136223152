#include "judge/shapes/episodes.h"

#include <math.h>

#define EXIT_LEVEL 0.5     /* of where the episode began: no living process falls so low */
#define LEAST_FALL 0.02    /* of where it began */
#define STEP_MEMORY 0.99   /* so that a job's loading is forgotten */
#define BACK_FROM_DIP 0.04 /* of the level before it */

/* Shares of what the episode has gained. */
#define SUDDEN_FALL 0.6
#define FALL_TO_NEXT_JOB 0.2
#define CLIMB_MARGIN 0.02 /* a climb begins and ends this near the start and the peak */
#define LEAST_RISE (1 / 16.0)

/* A sudden fall takes so many points, or that share of the episode's. */
enum { FALL_POINTS = 2, EPISODE_OVER_FALL = 8 };
enum { DIP_POINTS = 8, BACK_IN_STEPS = 8, BEYOND_NOISE = 16 };
enum { LEAST_POINTS_BEFORE_JUMP = 32, LAST_PARTS = 4, CLIMB_OVER_STEP = 8, JUMP_OVER_STEP = 4 };
enum { MANY_RISES = 6, RISES_IN_A_ROW = 3 };
enum { CLIMB_OVER_BURST = 40 }; /* rises that are closer together are one, such as a job's start */

static void measure_climb(struct episode *episode, const struct point *points)
{
    double gain = episode_gain(episode);
    size_t last = episode->first;
    while (last + 1 < episode->end && points[last].value < episode->peak - CLIMB_MARGIN * gain)
        last++;
    size_t first = last;
    while (first > episode->first && points[first].value > episode->start + CLIMB_MARGIN * gain)
        first--;
    episode->climb_first = first;
    episode->climb_last = last;
    double level = points[first].value;
    for (size_t at = first, latest = 0; at <= last; at++) {
        if (points[at].value > level + LEAST_RISE * gain) {
            level = points[at].value;
            episode->rises += !latest || at - latest > (last - first) / CLIMB_OVER_BURST;
            latest = at;
        }
    }
}

/* One low sample is a bad reading, if the next is where the series would have been. */
static bool is_bad_reading(const struct point *points, size_t at, size_t low, size_t count,
                           struct fall_limits falls)
{
    double value = points[at].value, step = at ? fabs(value - points[at - 1].value) : 0;
    return low + 1 < count && fabs(points[low + 1].value - value) <
                                  fmin((value - points[low].value) / 2,
                                       falls.least + BACK_IN_STEPS * fmax(step, falls.noise));
}

static bool is_dip(const struct point *points, size_t at, size_t low, size_t count)
{
    for (size_t next = low + 1; next < count && next <= low + DIP_POINTS; next++)
        if (fabs(points[next].value - points[at].value) < BACK_FROM_DIP * points[at].value)
            return true;
    return false;
}

/* Whether the episode ends after this point. */
static bool falls_after(struct episode *episode, const struct point *points, size_t at,
                        size_t count, enum episode_end ends, struct fall_limits falls)
{
    size_t low = at, longest = (at - episode->first) / EPISODE_OVER_FALL;
    while (low + 1 < count && low < at + (longest > FALL_POINTS ? longest : FALL_POINTS) &&
           points[low + 1].value < points[low].value)
        low++;
    double fall = points[at].value - points[low].value, gain = episode_gain(episode);
    bool has_exited = points[low].value < EXIT_LEVEL * episode->start;
    /* The next job may follow at once, and need nearly as much. */
    bool is_new_job = low == at + 1 &&
                      fall > fmax(FALL_TO_NEXT_JOB * gain, BEYOND_NOISE * falls.noise) &&
                      !is_dip(points, at, low, count);
    bool is_deep = fall > LEAST_FALL * episode->start && (fall > SUDDEN_FALL * gain || is_new_job);
    if (fall <= falls.least || is_bad_reading(points, at, low, count, falls) ||
        !(ends == AT_FALL ? has_exited || is_deep : has_exited && !is_dip(points, at, low, count)))
        return false;
    episode->after = points[low].value;
    episode->has_exited = has_exited;
    return true;
}

/* A job that was still climbing gives way to one of any size. */
static bool jumps_after(const struct episode *episode, const struct point *points, size_t at,
                        size_t count, double largest_step, struct fall_limits falls)
{
    size_t length = at - episode->first;
    double gain = episode_gain(episode);
    return length >= LEAST_POINTS_BEFORE_JUMP && at + DIP_POINTS < count &&
           points[at].value - points[at - length / LAST_PARTS].value > gain / LAST_PARTS / 2 &&
           gain > CLIMB_OVER_STEP * largest_step &&
           fabs(points[at + 1].value - points[at].value) >
               fmax(falls.least, JUMP_OVER_STEP * largest_step) &&
           !is_dip(points, at, at + 1, count);
}

struct episode episode_next(const struct point *points, size_t first, size_t count,
                            enum episode_end ends, struct fall_limits falls)
{
    /* The rest of the fall before it. */
    while (first && first + 1 < count &&
           points[first + 1].value < points[first].value - falls.least)
        first++;
    struct episode episode = {.first = first, .start = points[first].value, .peak = -INFINITY};
    size_t at = first;
    double largest_step = 0; /* of late */
    for (; at < count && !episode.has_fallen; at++) {
        if (at > first && episode.peak <= EXIT_LEVEL * points[at].value &&
            episode.peak <= episode.start / EXIT_LEVEL) {
            episode.first = at;
            episode.start = points[at].value;
        }
        episode.peak = fmax(episode.peak, points[at].value);
        largest_step = at > episode.first ? fmax(largest_step * STEP_MEMORY,
                                                 fabs(points[at].value - points[at - 1].value))
                                          : 0;
        episode.has_fallen =
            falls_after(&episode, points, at, count, ends, falls) ||
            (ends == AT_FALL && jumps_after(&episode, points, at, count, largest_step, falls));
    }
    episode.end = at;
    measure_climb(&episode, points);
    return episode;
}

bool episode_is_gradual(const struct episode *episode)
{
    return episode->rises >= MANY_RISES ||
           (episode->rises >= RISES_IN_A_ROW &&
            2 * episode->rises >= episode->climb_last - episode->climb_first);
}
