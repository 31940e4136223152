/* The end of a process undoes no leak, so each episode of a series is judged besides the whole. */
#include "judge/shapes/part.h"
#include "judge/shapes/shapes.h"
#include "judge/shapes/stats.h"

#define BETWEEN_JOBS 0.75    /* of the growth of a series whose jobs only differ in size */
#define EVEN_ACROSS_JOBS 1.0 /* the widest interval, over the rate */
#define EXITS_GO_ON 0.75     /* of the series */
#define CLEARLY_LARGER 1.2   /* else the first of two climbs is the one that is told */

enum { BEYOND_STEPS = 8, NOISE_SAMPLES = 1024, MORE_FOR_FEW_POINTS = 4 };

/* From second differences, which an even climb does not have. */
static double noise_of(const struct point *points, size_t count)
{
    double bends[NOISE_SAMPLES];
    size_t taken = 0;
    for (size_t at = 2; at < count; at += (count / NOISE_SAMPLES + 1) | 1)
        bends[taken++] = fabs(points[at].value - 2 * points[at - 1].value + points[at - 2].value);
    return median(bends, taken);
}

static struct episode episode_after(const struct series_trial *trial, struct episode before,
                                    enum episode_end ends)
{
    struct episode next = episode_next(trial->points, before.end, trial->count, ends, trial->falls);
    next.follows_exit = before.has_exited;
    next.follows_tooth = before.has_fallen && !before.has_exited;
    return next;
}

static bool is_graver(const struct judgement *one, const struct judgement *other)
{
    return one->verdict != other->verdict ? one->verdict > other->verdict
                                          : one->gained > CLEARLY_LARGER * other->gained;
}

static void keep_largest(double largest[TEETH], double value)
{
    for (double *known = largest; known < largest + TEETH; known++) {
        double smaller = fmin(*known, value);
        *known = fmax(*known, value);
        value = smaller;
    }
}

static void find_largest_climbs(struct series_trial *trial)
{
    for (struct episode episode = {0}; episode.end < trial->count;) {
        episode = episode_after(trial, episode, AT_FALL);
        if (!part_climbs(trial, &episode))
            continue;
        keep_largest(trial->largest_climbs, episode_gain(&episode));
        keep_largest(trial->longest_climbs, trial_along(trial, episode.climb_last) -
                                                trial_along(trial, episode.climb_first));
    }
}

/* What the episodes of one kind come to. */
struct parts {
    struct judgement worst;
    struct episode last;
    size_t count;
    double fastest;                    /* climb, which the end of a process may have undone */
    double gains;                      /* within them all */
    struct LIST_OF(struct point) idle; /* what stayed after each exit */
};

static struct parts judge_parts(const struct series_trial *trial, enum episode_end ends)
{
    struct parts parts = {0};
    for (struct episode *episode = &parts.last; episode->end < trial->count; parts.count++) {
        *episode = episode_after(trial, *episode, ends);
        if (!parts.count && !episode->has_fallen && !part_nears_limit(trial, episode))
            continue;
        struct judgement part = judge_part(trial, episode);
        parts.worst = is_graver(&part, &parts.worst) ? part : parts.worst;
        parts.gains += episode_gain(episode);
        if (ends == AT_EXIT && episode->has_exited)
            LIST_ADD(parts.idle,
                     ((struct point){trial->points[episode->end].iteration,
                                     trial->points[episode->end].seconds, episode->after}));
        if (episode->end - episode->first >= LEAST_EPISODE_POINTS || part_climbs(trial, episode))
            parts.fastest =
                fmax(parts.fastest, trial_slope(trial, episode_gain(episode) + trial->options.step,
                                                episode->first, episode->end - 1));
    }
    return parts;
}

/* Jobs of different sizes are no growth, so only the one that still runs can be in doubt. */
static struct judgement judge_jobs(const struct series_trial *trial, struct judgement whole,
                                   const struct parts *jobs)
{
    /* Teeth are gains too, so gains count only if the whole grows evenly. */
    double gains = is_sharp_leak(&whole, EVEN_ACROSS_JOBS) ? jobs->gains : 0;
    double idle_rise = jobs->idle.items[jobs->idle.count - 1].value - jobs->idle.items[0].value;
    if (whole.verdict == GROWTH_CLEAN ||
        (whole.verdict == GROWTH_LEAK &&
         gains + fabs(idle_rise) > (1 - BETWEEN_JOBS) * judgement_growth(&whole)))
        return whole;
    struct judgement last = judge_episode(trial->points + jobs->last.first,
                                          jobs->last.end - jobs->last.first, trial->options);
    return last.verdict == GROWTH_CLEAN || whole.verdict == GROWTH_LEAK ? last : whole;
}

/* What stays after each exit belongs to something that outlives the jobs, whatever their sizes. */
static struct judgement judge_idle_levels(const struct series_trial *trial,
                                          const struct parts *jobs)
{
    struct judge_options options = trial->options;
    options.cut_short = true;
    struct judgement found = judge_episode(jobs->idle.items, jobs->idle.count, options);
    /* A job whose bursts double its memory seems to exit after each, but not for long. */
    bool goes_on = found.end - trial_along(trial, 0) > EXITS_GO_ON * trial->span;
    bool is_proven = goes_on && jobs->idle.count >= LEAST_EPISODE_POINTS &&
                     is_sharp_leak(&found, EVEN_ACROSS_JOBS);
    if (found.verdict != GROWTH_LEAK || found.gained <= trial->falls.least)
        return (struct judgement){0};
    found.more = found.end - found.onset;
    return ruled(found, is_proven ? GROWTH_LEAK : GROWTH_INCONCLUSIVE, "growth_between_jobs");
}

struct judgement judge_series(const struct point *points, size_t count,
                              struct judge_options options)
{
    struct judgement whole = judge_episode(points, count, options);
    if (whole.verdict == GROWTH_CLEAN && count < options.least_clean_points) {
        whole.more = MORE_FOR_FEW_POINTS * (whole.end - point_along(points, options.by_time));
        whole.rate = 0;
        return ruled(whole, GROWTH_INCONCLUSIVE, "too_few_samples");
    }
    if (!count)
        return whole;
    struct series_trial trial = {
        .points = points,
        .count = count,
        .options = options,
        .span = whole.end - point_along(points, options.by_time),
        .falls = {BEYOND_STEPS * fmax(options.step, options.small_step), noise_of(points, count)}};
    find_largest_climbs(&trial);
    /* A job may leak under teeth of its own, and then has the truer figures. */
    struct parts jobs = judge_parts(&trial, AT_EXIT), teeth = judge_parts(&trial, AT_FALL);
    struct judgement worst = teeth.worst.verdict > jobs.worst.verdict ? teeth.worst : jobs.worst;
    bool has_exit = jobs.count > 1;
    if (has_exit) {
        whole = judge_jobs(&trial, whole, &jobs);
        struct judgement idle = judge_idle_levels(&trial, &jobs);
        whole = idle.verdict > whole.verdict ? idle : whole;
        whole.could_miss = fmax(whole.could_miss, fmax(jobs.fastest, teeth.fastest));
    }
    free(jobs.idle.items);
    if (worst.verdict == GROWTH_CLEAN && whole.verdict == GROWTH_CLEAN)
        worst = judge_hidden_jobs(&trial);
    bool says_more = has_exit || whole.verdict == GROWTH_INCONCLUSIVE;
    return worst.verdict > whole.verdict ||
                   (worst.verdict == whole.verdict && worst.verdict != GROWTH_CLEAN && says_more)
               ? worst
               : whole;
}
