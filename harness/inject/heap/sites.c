/* How much the tracker may do until the next checkpoint: which blocks it follows, and how many
 * stacks it takes. */
#include "inject/heap/site_review.h"
#include "inject/heap/work_clock.h"

#include <math.h>
#include <string.h>

/* Stacks take from 2 to 200 microseconds each. They get a share of the time between two
 * checkpoints, up to a limit, so a long run pays next to nothing. A leak that is starved of them
 * gets more until a few of its blocks have one. */
#define STACK_TIME_SHARE 0.005
#define STACK_TIME_SHARE_IF_STARVED 0.02
#define MOST_STACKS_SECONDS 1e-3
#define LEAST_STACKS_SECONDS 2e-4
#define QUICKEST_STACK_SECONDS 1.5e-6

/* Small blocks are kept through a pause, since a leak may come in bursts. The pause may last this
 * share of the progress for each checkpoint of growth, and at most as long as the run. */
#define PAUSE_PER_CHECKPOINT 0.125

#define EXPLAINED_SHARE 0.75 /* of the heap's growth, by the origins that are blamed */

enum {
    LEAST_STACKS = 32, /* between two checkpoints, if they fit into LEAST_STACKS_SECONDS */
    FLOOR_SPAN = 4,
    FLOORS = 4,
    RECENT_HEAPS = FLOOR_SPAN * FLOORS,
    HIGHS = 3,
};

static struct trend {
    double heaps[RECENT_HEAPS], highest, highs_at[HIGHS];
    double highest_earlier, highest_long_ago, next_doubling; /* at the last two doublings */
    double pause, keeps_until;
    bool is_clear;
} trend;

static double allotted_at; /* on the clock of work */

void sites_start(script_finder *find_script)
{
    site_tables.follow_above = site_tables.look_up_above = 0;
    memset(&site_tables, 0, sizeof site_tables);
    site_review_start();
    trend = (struct trend){0};
    allotted_at = work_clock_seconds();
    site_tables.find_script = find_script;
    site_tables.epoch = 1;
    site_tables.follow_above = site_tables.look_up_above = SITE_LARGE_BLOCK - 1;
}

void sites_restart(void)
{
    if (!site_tables.follow_above)
        return;
    site_review_restart();
    trend = (struct trend){0};
    site_tables.epoch = 1;
    site_tables.skips_temporaries = false;
}

static bool floor_is_rising(uint32_t epoch)
{
    double later = INFINITY;
    for (uint32_t span = 0; span < FLOORS; span++) {
        double lowest = INFINITY;
        for (uint32_t n = 0; n < FLOOR_SPAN; n++)
            lowest = fmin(lowest, trend.heaps[(epoch - span * FLOOR_SPAN - n) % RECENT_HEAPS]);
        if (lowest >= later)
            return false;
        later = lowest;
    }
    return epoch >= RECENT_HEAPS;
}

/* Several new highs in the latest half of the run, or a floor that rises below an earlier high. */
static bool heap_is_growing(uint32_t epoch, double progress, double heap)
{
    trend.heaps[epoch % RECENT_HEAPS] = heap;
    if (heap > trend.highest) {
        trend.highest = heap;
        memmove(trend.highs_at + 1, trend.highs_at, (HIGHS - 1) * sizeof *trend.highs_at);
        trend.highs_at[0] = progress;
    }
    return trend.highs_at[HIGHS - 1] > progress / 2 || floor_is_rising(epoch);
}

/* Whether it has lately gained more than it ever fell between two recent checkpoints. */
static bool growth_exceeds_noise(uint32_t epoch, double progress)
{
    if (progress >= trend.next_doubling) {
        trend.next_doubling = 2 * progress;
        trend.highest_long_ago = trend.highest_earlier;
        trend.highest_earlier = trend.highest;
    }
    double noise = 0, latest = trend.heaps[epoch % RECENT_HEAPS], later = latest;
    for (uint32_t back = 1; back < RECENT_HEAPS && back < epoch; back++) {
        double heap = trend.heaps[(epoch - back) % RECENT_HEAPS];
        noise = fmax(noise, heap - later);
        later = heap;
    }
    return fmax(trend.highest - trend.highest_long_ago, latest - later) > noise;
}

static void allot_stacks(void)
{
    double now = work_clock_seconds(), worked = now - allotted_at;
    double seconds = site_review_is_starved()
                         ? worked * STACK_TIME_SHARE_IF_STARVED
                         : fmin(worked * STACK_TIME_SHARE, MOST_STACKS_SECONDS);
    double each = fmax(QUICKEST_STACK_SECONDS, (double)site_tables.stack_ns / 1e9);
    double least = fmin(LEAST_STACKS, fmax(1, LEAST_STACKS_SECONDS / each));
    double budget = fmin(1e6, least + seconds / each);
    site_tables.stack_chance =
        (float)(budget / fmax(1, atomic_exchange(&site_tables.stack_demand, 0)));
    site_tables.stack_budget = (int)(2 * budget);
    allotted_at = now;
}

void sites_checkpoint(double progress, double heap_bytes)
{
    if (!site_tables.follow_above)
        return;
    uint32_t epoch = site_tables.epoch++;
    bool was_growing = site_tables.follow_above == 1, is_high = heap_bytes > trend.highest;
    bool is_growing = heap_is_growing(epoch, progress, heap_bytes);
    if (is_growing) {
        trend.pause = fmin(1, trend.pause + PAUSE_PER_CHECKPOINT);
        trend.keeps_until = progress * (1 + trend.pause);
        site_tables.look_up_above = 1;
    }
    site_tables.follow_above = is_growing ? 1 : SITE_LARGE_BLOCK - 1;
    if (progress > trend.keeps_until && site_tables.look_up_above == 1) {
        trend.pause = 0;
        site_review_drop_small_blocks();
    }
    allot_stacks();
    site_review(progress, is_growing || was_growing || is_high);
    /* To follow every temporary costs a busy program a tenth of its speed. That is worth it only to
     * find the origin of a growth that is real. */
    bool is_real = growth_exceeds_noise(epoch, progress);
    trend.is_clear = is_growing && is_real;
    double blamed = site_review_blamed_growth(), gained = heap_bytes - trend.highest_long_ago;
    site_tables.skips_temporaries = !is_real || blamed > fmax(0, EXPLAINED_SHARE * gained);
}

bool sites_see_growth(void)
{
    return trend.is_clear;
}
