/* Teeth, bursts and dips cut a job into short episodes, and hide where it gives way to the next.
 * So a series is also cut where its mean changes most, and so is each piece. */
#include "judge/shapes/part.h"
#include "judge/shapes/shapes.h"
#include "judge/shapes/stats.h"

#define SHORTEST_JOB 0.1   /* of the series */
#define FLOOR_QUANTILE 0.1 /* of what follows a job, so that one bad reading is not its floor */

/* Shares of a job's growth. With a smaller change after it, a cache may just have filled, perhaps
 * with its last block. */
#define LEAST_FALL 0.2
#define LEAST_RISE 0.55

enum { WINDOWS = 8, REACHES_IN_WINDOW = 4, MOST_CUTS_IN_DEPTH = 4, FLOOR_SAMPLES = 64 };

struct piece {
    size_t first, end;
};

static size_t window_of(struct piece piece)
{
    return 1 + (piece.end - piece.first) / WINDOWS;
}

/* The point whose window of later points differs most from that of the earlier ones. */
static size_t find_change(const struct point *points, struct piece piece, double *change)
{
    size_t window = window_of(piece), found = 0, from = piece.first, to = piece.first;
    double before = 0, after = 0, heaviest = 0;
    *change = 0;
    for (size_t at = piece.first + 1; at < piece.end; at++) {
        for (; to < piece.end && to < at + window; to++)
            after += points[to].value;
        after -= points[at - 1].value;
        before += points[at - 1].value;
        if (at - from > window)
            before -= points[from++].value;
        double earlier = (double)(at - from), later = (double)(to - at);
        double its = after / later - before / earlier;
        /* A window that an end cuts short proves less. */
        double weight = its * its * earlier * later / (earlier + later);
        if (weight > heaviest) {
            heaviest = weight;
            *change = its;
            found = at;
        }
    }
    return found;
}

/* Teeth shift the peak of the means a little, so a large step near it is taken. 0 if none. */
static size_t find_cut(const struct series_trial *trial, struct piece piece)
{
    double change, largest = 0;
    size_t near = find_change(trial->points, piece, &change), cut = 0;
    if (!(fabs(change) > fmax(trial->falls.least, trial->falls.noise)))
        return 0;
    size_t reach = window_of(piece) / REACHES_IN_WINDOW;
    for (size_t at = near > piece.first + reach ? near - reach : piece.first + 1;
         at <= near + reach && at < piece.end; at++) {
        double nearness = (double)(reach + 1) - fabs((double)at - (double)near);
        double step = nearness * (trial->points[at].value - trial->points[at - 1].value) / change;
        cut = step > largest ? at : cut;
        largest = fmax(largest, step);
    }
    return cut;
}

/* Whether the series stays where the job's growth had taken it, as when a cache has filled. */
static bool stays_after(const struct series_trial *trial, struct piece job,
                        const struct judgement *fit)
{
    double values[FLOOR_SAMPLES];
    size_t rest = trial->count - job.end, count = 0;
    size_t window = window_of((struct piece){0, trial->count}); /* to outlast a burst */
    if (!rest)
        return false;
    /* So near the end, a fall cannot show whether it is only one bad reading. */
    double share = rest < window ? 0 : FLOOR_QUANTILE;
    window = rest < window ? rest : window;
    for (size_t at = job.end; at < job.end + window; at += 1 + window / FLOOR_SAMPLES)
        values[count++] = trial->points[at].value;
    double change = (quantile(values, count, share) - fit->level) / judgement_growth(fit);
    return change > -LEAST_FALL && change < LEAST_RISE;
}

static struct judgement judge_job(const struct series_trial *trial, struct piece job)
{
    struct judgement fit =
        judge_episode(trial->points + job.first, job.end - job.first, trial->options);
    return fit.verdict == GROWTH_LEAK && !stays_after(trial, job, &fit)
               ? judge_job_climb(trial, fit, job.end < trial->count)
               : (struct judgement){0};
}

static struct judgement judge_piece(const struct series_trial *trial, struct piece piece, int depth)
{
    struct judgement found = {0};
    size_t count = piece.end - piece.first;
    if (count < LEAST_EPISODE_POINTS || (double)count < SHORTEST_JOB * (double)trial->count)
        return found;
    if (count < trial->count)
        found = judge_job(trial, piece);
    size_t cut =
        found.verdict == GROWTH_CLEAN && depth < MOST_CUTS_IN_DEPTH ? find_cut(trial, piece) : 0;
    if (!cut)
        return found;
    found = judge_piece(trial, (struct piece){piece.first, cut}, depth + 1);
    return found.verdict == GROWTH_CLEAN
               ? judge_piece(trial, (struct piece){cut, piece.end}, depth + 1)
               : found;
}

struct judgement judge_hidden_jobs(const struct series_trial *trial)
{
    /* The last samples may have caught a process as it ended and freed its memory. */
    size_t end = trial->count;
    while (end > 1 && trial->points[end - 1].value < trial->points[end - 2].value)
        end--;
    return judge_piece(trial, (struct piece){0, end}, 0);
}
