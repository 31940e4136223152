/* A climb that was measured is at least a doubt, unless a rule here says why it is harmless. */
#include "judge/shapes/part.h"

#include "judge/shapes/shapes.h"

/* Shares of the limit. */
#define NEAR_LIMIT 0.9 /* the last sample of a process that dies of it may be this far below */
#define AT_LIMIT 0.98
#define LEAST_CLIMB_TO_LIMIT 0.03

/* Shares of where a climb began. */
#define LARGE_CLIMB 0.2
#define HUGE_CLIMB_BEFORE_EXIT 1.0
#define HUGE_CLIMB 4.0

/* Shares of the series, or times. */
#define MOST_OF_SERIES 0.5
#define LONG_CLIMB 0.2
#define LONG_BEFORE_EXIT 0.1
#define ONE_OF_MANY 0.05
#define LONG_CLIMB_SECONDS (1.5 * 3600)
#define VERY_LONG_CLIMB_SECONDS (3 * 3600.0)

/* How long a reading stayed after its climb, over how long it climbed. */
#define STILL_CLIMBING 0.25
#define PAUSED 1.0
#define STALLED 4.0
#define LOADED 10.0
#define QUICK_LOAD_SECONDS 120.0
#define SLOW_LOAD_SECONDS 300.0
#define LONGEST_LOAD_SECONDS 1800.0

#define EVEN_CLIMB 0.6    /* the widest interval, over the rate; steps between jobs give more */
#define STRAIGHT_PART 0.7 /* of a climb, that its even growth must cover */
#define LIKE_TEETH 2.0    /* times the height or the length of others */

enum { BEYOND_NOISE = 8 };

struct part {
    const struct series_trial *trial;
    const struct episode *episode;
    struct judgement fit;   /* of the whole episode */
    struct judgement found; /* the figures of its climb */
    double length, held;
    bool is_even;     /* to the episode's end */
    bool is_straight; /* up to its peak, unlike a warm-up */
    bool goes_on, is_large, is_tooth;
};

double trial_slope(const struct series_trial *trial, double gain, size_t from, size_t to)
{
    double rate = gain / (trial_along(trial, to) - trial_along(trial, from));
    return isfinite(2 * rate) ? rate : 0;
}

bool part_climbs(const struct series_trial *trial, const struct episode *episode)
{
    double gain = episode_gain(episode);
    return episode_is_gradual(episode) &&
           gain > fmax(trial->falls.least, BEYOND_NOISE * trial->falls.noise) &&
           trial_slope(trial, gain, episode->climb_first, episode->climb_last) > 0;
}

bool part_nears_limit(const struct series_trial *trial, const struct episode *episode)
{
    double limit = trial->options.limit, gain = episode_gain(episode);
    double step = gain / (double)(episode->climb_last - episode->climb_first + 1);
    return limit > 0 && episode->peak + step * episode->has_fallen >= NEAR_LIMIT * limit &&
           gain > fmax((limit - episode->start) / 2, LEAST_CLIMB_TO_LIMIT * limit);
}

static bool is_at_limit(const struct series_trial *trial, double value)
{
    return trial->options.limit > 0 && value >= AT_LIMIT * trial->options.limit;
}

static bool took(const struct part *part, double seconds)
{
    return part->trial->options.by_time && part->length >= seconds;
}

static bool spans(const struct part *part, double share)
{
    return part->length >= share * part->trial->span;
}

static bool held_at_most(const struct part *part, double times)
{
    return part->held <= times * part->length;
}

/* Filling memory soon and then keeping it is how models and pools start. */
static bool is_load(const struct part *part)
{
    if (part->trial->options.by_time && !took(part, SLOW_LOAD_SECONDS))
        return !held_at_most(part, took(part, QUICK_LOAD_SECONDS) ? STALLED : PAUSED);
    return !held_at_most(part, LOADED) && !(part->is_straight && took(part, LONGEST_LOAD_SECONDS));
}

static bool climbs_to_limit(const struct part *part)
{
    if (!part_nears_limit(part->trial, part->episode))
        return false;
    if (!is_at_limit(part->trial, part->episode->peak))
        return part->goes_on && (part->episode->has_fallen || part->fit.verdict != GROWTH_CLEAN);
    return held_at_most(part, PAUSED) ||
           (part->is_straight &&
            (took(part, LONG_CLIMB_SECONDS) ||
             (took(part, LONGEST_LOAD_SECONDS) && held_at_most(part, STALLED))));
}

static bool stalls_near_limit(const struct part *part)
{
    return part_nears_limit(part->trial, part->episode) &&
           (is_at_limit(part->trial, part->episode->peak) ||
            (part->episode->has_fallen &&
             held_at_most(part, part->is_straight ? STALLED : PAUSED)));
}

static bool levels_off(const struct part *part)
{
    bool only_paused =
        part->is_straight && took(part, LONG_CLIMB_SECONDS) && held_at_most(part, PAUSED);
    return part->fit.verdict == GROWTH_CLEAN &&
           !(part->episode->has_fallen && (part->goes_on || only_paused));
}

static bool grows_until_exit(const struct part *part)
{
    bool is_last_tooth = part->is_tooth && part->episode->follows_tooth;
    return part->episode->has_exited && part->is_even &&
           ((spans(part, LONG_BEFORE_EXIT) && !is_last_tooth) ||
            took(part, VERY_LONG_CLIMB_SECONDS));
}

static bool last_job_grows(const struct part *part)
{
    return !part->episode->has_fallen && part->episode->follows_exit && part->is_even &&
           part->is_large && !part->is_tooth &&
           (spans(part, LONG_CLIMB) || took(part, VERY_LONG_CLIMB_SECONDS));
}

static bool last_episode_climbs(const struct part *part)
{
    return !part->episode->has_fallen && !part->is_tooth &&
           (part->is_large || spans(part, LONG_CLIMB) || took(part, LONG_CLIMB_SECONDS));
}

static bool is_long_climb(const struct part *part, bool has_exited)
{
    bool is_long =
        spans(part, has_exited ? LONG_BEFORE_EXIT : LONG_CLIMB) ||
        (took(part, LONG_CLIMB_SECONDS) && (!part->is_tooth || spans(part, ONE_OF_MANY)));
    /* Against time, a fall need not be the doing of the process that grew. */
    bool is_very_long = took(part, VERY_LONG_CLIMB_SECONDS) ||
                        (part->trial->options.by_time && spans(part, MOST_OF_SERIES));
    return is_very_long ? part->is_large || part->is_even : part->is_large && is_long;
}

static bool long_climb_is_given_back(const struct part *part)
{
    return part->episode->has_fallen && is_long_climb(part, part->episode->has_exited);
}

static bool steep_climb_is_given_back(const struct part *part)
{
    const struct episode *episode = part->episode;
    return episode->has_fallen && part->goes_on && !part->is_tooth &&
           part->found.end - trial_along(part->trial, 0) > SETTLED * part->trial->span &&
           episode_gain(episode) >
               (episode->has_exited ? HUGE_CLIMB_BEFORE_EXIT : HUGE_CLIMB) * episode->start;
}

/* The first that applies decides. A climb to which none applies is brief or small. */
static const struct {
    const char *name;
    enum growth_verdict verdict;
    bool (*applies)(const struct part *part);
} part_rules[] = {
    {"episodes", GROWTH_CLEAN, is_load},
    {"climb_to_limit", GROWTH_LEAK, climbs_to_limit},
    {"climb_near_limit", GROWTH_INCONCLUSIVE, stalls_near_limit},
    {"episodes", GROWTH_CLEAN, levels_off},
    {"growth_in_episode", GROWTH_LEAK, grows_until_exit},
    {"growth_in_episode", GROWTH_LEAK, last_job_grows},
    {"last_episode_climbs", GROWTH_INCONCLUSIVE, last_episode_climbs},
    {"long_climb_given_back", GROWTH_INCONCLUSIVE, long_climb_is_given_back},
    {"steep_climb_given_back", GROWTH_INCONCLUSIVE, steep_climb_is_given_back},
};

/* A reading that has reached its limit can only stay there, so it is fitted up to that. */
static struct judgement fit_between(const struct series_trial *trial, size_t first, size_t last_end,
                                    double peak)
{
    size_t end = first + 1;
    while (end < last_end && !is_at_limit(trial, trial->points[end - 1].value))
        end++;
    struct judge_options options = trial->options;
    options.cut_short = true;
    struct judgement fit = judge_episode(trial->points + first, end - first, options);
    if (end < last_end)
        fit.gained += peak - trial->points[end - 1].value;
    return fit;
}

/* The figures of a climb that is too uneven for a fit. */
static struct judgement as_measured(const struct series_trial *trial, const struct episode *episode)
{
    const struct point *from = &trial->points[episode->climb_first],
                       *to = &trial->points[episode->climb_last];
    struct judgement found = {.onset = trial_along(trial, episode->climb_first),
                              .end = trial_along(trial, episode->climb_last),
                              .gained = episode_gain(episode),
                              .level = to->value};
    found.rate_from = found.onset;
    double rate =
        trial_slope(trial, to->value - from->value, episode->climb_first, episode->climb_last);
    return with_rate(found, rate, rate / sqrt((double)episode->rises + 1));
}

static bool is_even(const struct series_trial *trial, const struct episode *episode,
                    const struct judgement *fit)
{
    size_t fitted = 0;
    for (size_t at = episode->first; at < episode->end; at++)
        fitted += trial_along(trial, at) >= fit->onset && trial_along(trial, at) <= fit->end;
    return is_sharp_leak(fit, EVEN_CLIMB) && fitted >= LEAST_EPISODE_POINTS;
}

static bool is_straight(const struct part *part)
{
    const struct episode *episode = part->episode;
    struct judgement climb =
        fit_between(part->trial, episode->climb_first, episode->climb_last + 1, episode->peak);
    return is_sharp_leak(&climb, EVEN_CLIMB) &&
           judgement_growth(&climb) > STRAIGHT_PART * episode_gain(episode);
}

struct judgement judge_part(const struct series_trial *trial, const struct episode *episode)
{
    struct part part = {trial, episode, .fit = {0}};
    struct judgement harmless = {.rule = "episodes"};
    bool is_gradual = part_climbs(trial, episode);
    if (episode->end - episode->first >= LEAST_EPISODE_POINTS || is_gradual)
        part.fit = fit_between(trial, episode->first, episode->end, episode->peak);
    part.is_even = is_even(trial, episode, &part.fit);
    if (!part.is_even && !is_gradual)
        return harmless;
    part.found = part.is_even ? part.fit : as_measured(trial, episode);
    part.length = part.found.end - part.found.onset;
    part.held = trial_along(trial, episode->end - 1) - part.found.end;
    part.found.more = episode->has_fallen ? NAN : 2 * part.length;
    part.goes_on = held_at_most(&part, STILL_CLIMBING);
    part.is_straight = part.is_even || is_straight(&part);
    part.is_large = part.found.gained > LARGE_CLIMB * episode->start;
    part.is_tooth = episode_gain(episode) < LIKE_TEETH * trial->largest_climbs[TEETH - 1] &&
                    part.length < LIKE_TEETH * trial->longest_climbs[TEETH - 1];
    for (size_t i = 0; i < COUNT_OF(part_rules); i++)
        if (part_rules[i].applies(&part))
            return part_rules[i].verdict == GROWTH_CLEAN
                       ? harmless
                       : ruled(part.found, part_rules[i].verdict, part_rules[i].name);
    return harmless;
}

struct judgement judge_job_climb(const struct series_trial *trial, struct judgement fit,
                                 bool has_ended)
{
    struct part part = {trial, .length = fit.end - fit.onset, .is_even = true,
                        .is_large = fit.gained > LARGE_CLIMB * (fit.level - fit.gained)};
    if (!is_long_climb(&part, false))
        return (struct judgement){0};
    fit.more = has_ended ? NAN : 2 * part.length;
    return ruled(fit, GROWTH_INCONCLUSIVE,
                 has_ended ? "long_climb_given_back" : "last_episode_climbs");
}
