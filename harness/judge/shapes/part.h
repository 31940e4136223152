/* Judges one episode of a series, in the light of the others. */
#pragma once

#include "judge/shapes/episodes.h"

enum { TEETH = 3, LEAST_EPISODE_POINTS = 8 };

struct series_trial {
    const struct point *points;
    size_t count;
    struct judge_options options;
    double span;
    struct fall_limits falls;
    double largest_climbs[TEETH], longest_climbs[TEETH]; /* of its episodes, from the top */
};

static inline double trial_along(const struct series_trial *trial, size_t at)
{
    return point_along(&trial->points[at], trial->options.by_time);
}

/* 0 where the numbers give none. */
double trial_slope(const struct series_trial *trial, double gain, size_t from, size_t to);

/* Whether it rises bit by bit, and by more than noise. */
bool part_climbs(const struct series_trial *trial, const struct episode *episode);
bool part_nears_limit(const struct series_trial *trial, const struct episode *episode);

struct judgement judge_part(const struct series_trial *trial, const struct episode *episode);

/* A leak in a piece whose bounds may or may not be those of a job, so it is at most a doubt. */
struct judgement judge_job_climb(const struct series_trial *trial, struct judgement fit,
                                 bool has_ended);

/* Jobs whose ends the episodes do not show. In job_ends.c. */
struct judgement judge_hidden_jobs(const struct series_trial *trial);
