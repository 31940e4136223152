#include "inject/heap/site_review.h"

#include "core/base/clock.h"
#include "core/base/libraries.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* Shares of the time that go into stacks, which take from 2 to 200 microseconds each. A leak among
 * very many temporaries of its kind is starved of them, and gets more until a few of its blocks
 * have one. */
#define STACK_TIME_SHARE 0.005
#define STACK_TIME_SHARE_IF_STARVED 0.02
#define LEAST_STACKS_SECONDS 4e-4 /* what the least stacks between two checkpoints may take */
#define QUICKEST_STACK_SECONDS 1.5e-6

enum {
    SAMPLE_SIZE = 2048, /* survivors, beyond which the sample is thinned */
    CROWDED_ORIGINS = SITE_ORIGINS / 2,
    ENOUGH_STACKS = 3,
    LEAST_STACKS = 32, /* between two checkpoints */
    STACKS_PER_ORIGIN = 24,
    STACKS_IF_STARVED = 512,
    FLOOR_SPAN = 4,
    FLOORS = 4,
    RECENT_HEAPS = FLOOR_SPAN * FLOORS,
    HIGHS = 3,
    RISES_TO_BLAME = 3,
};

struct history {
    float bytes, variance, peak;
    float bytes_earlier, bytes_long_ago; /* at the last two doublings of progress */
    float last_rise, longest_gap;        /* in units of progress */
    uint32_t first_rise_epoch, greatest_age, largest;
    uint16_t rises, stacks;
    bool has_blocks, has_newcomer, has_turnover, is_large, is_vetted, is_unwinder;
};

static struct review {
    double progress, reviewed_progress, next_doubling;
    double heaps[RECENT_HEAPS], highest, highs_at[HIGHS];
    uint32_t reviewed_epoch;
    bool is_starved;
    double seconds, cpu_seconds; /* a restart keeps these, and clears what comes before */
    const void *unwinder;
    struct history histories[SITE_ORIGINS];
} review;

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

void sites_start(script_finder *find_script)
{
    site_tables.least_size = 0;
    memset(&site_tables, 0, sizeof site_tables);
    memset(&review, 0, sizeof review);
    void *frame;
    backtrace(&frame, 1);
    void *unwinder = dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD);
    review.unwinder = unwinder ? library_holding(dlsym(unwinder, "_Unwind_Backtrace")).base : NULL;
    review.seconds = clock_seconds();
    review.cpu_seconds = cpu_seconds();
    site_tables.find_script = find_script;
    site_tables.epoch = 1;
    site_tables.least_size = SITE_LARGE_BLOCK - 1;
}

static bool floor_is_rising(uint32_t epoch)
{
    double later = INFINITY;
    for (uint32_t span = 0; span < FLOORS; span++) {
        double lowest = INFINITY;
        for (uint32_t n = 0; n < FLOOR_SPAN; n++)
            lowest = fmin(lowest, review.heaps[(epoch - span * FLOOR_SPAN - n) % RECENT_HEAPS]);
        if (lowest >= later)
            return false;
        later = lowest;
    }
    return epoch >= RECENT_HEAPS;
}

/* Several new highs in the latest half of the run, or a floor that rises below an earlier high. */
static bool heap_is_growing(uint32_t epoch, double heap)
{
    review.heaps[epoch % RECENT_HEAPS] = heap;
    if (heap > review.highest) {
        review.highest = heap;
        memmove(review.highs_at + 1, review.highs_at, (HIGHS - 1) * sizeof *review.highs_at);
        review.highs_at[0] = review.progress;
    }
    return review.highs_at[HIGHS - 1] > review.progress / 2 || floor_is_rising(epoch);
}

/* A small block counts once it has outlived a whole stretch between checkpoints. A large one may be
 * an array that is moved whenever it grows. */
static uint32_t first_counted_at(const struct site_block *block, uint32_t epoch)
{
    return epoch + (block->size >= SITE_LARGE_BLOCK ? 1 : 2);
}

double site_survivor_bytes(size_t slot)
{
    if (!SITE_LOAD(site_tables.addresses[slot]))
        return 0;
    const struct site_block *block = &site_tables.blocks[slot];
    uint32_t epoch = block->epoch;
    if (!epoch || first_counted_at(block, epoch) > SITE_LOAD(site_tables.epoch))
        return 0;
    return block->bytes;
}

/* While an origin rises its old stacks make way for new ones, so that warm-up does not speak for a
 * later leak. */
static void keep_or_drop_stack(struct history *history, size_t slot)
{
    struct site_block *block = &site_tables.blocks[slot];
    bool is_replaced =
        history->last_rise == (float)review.reviewed_progress &&
        SITE_LOAD(site_tables.origins[block->origin].stacks) >= STACKS_PER_ORIGIN / 2 &&
        (slot + site_tables.epoch) % 8 == 0;
    if (is_replaced || history->stacks == STACKS_PER_ORIGIN)
        site_drop_stack(block);
    else
        history->stacks++;
}

/* Returns how many blocks are followed. */
static size_t tally_survivors(void)
{
    for (size_t i = 0; i < SITE_ORIGINS; i++) {
        review.histories[i].bytes = review.histories[i].variance = 0;
        review.histories[i].has_blocks = review.histories[i].has_newcomer = false;
        review.histories[i].greatest_age = review.histories[i].largest = 0;
        review.histories[i].stacks = 0;
    }
    size_t followed = 0;
    for (size_t slot = 0; slot < SITE_SLOTS; slot++) {
        if (!SITE_LOAD(site_tables.addresses[slot]))
            continue;
        followed++;
        struct site_block *block = &site_tables.blocks[slot];
        struct history *history = &review.histories[block->origin];
        history->has_blocks = true;
        double bytes = site_survivor_bytes(slot);
        if (bytes == 0)
            continue;
        history->bytes += (float)bytes;
        history->variance += (float)(bytes * (bytes - block->size));
        uint32_t age = SITE_LOAD(site_tables.epoch) - block->epoch;
        history->greatest_age = age > history->greatest_age ? age : history->greatest_age;
        history->is_large = block->size >= SITE_LARGE_BLOCK;
        history->has_newcomer |= first_counted_at(block, block->epoch) > review.reviewed_epoch;
        history->largest = block->size > history->largest ? block->size : history->largest;
        if (SITE_LOAD(block->stack))
            keep_or_drop_stack(history, slot);
    }
    return followed;
}

static void thin_sample(void)
{
    float threshold = fmaxf(16, site_tables.threshold * 2);
    site_tables.threshold = threshold;
    for (size_t slot = 0; slot < SITE_SLOTS; slot++) {
        void *address = SITE_LOAD(site_tables.addresses[slot]);
        struct site_block *block = &site_tables.blocks[slot];
        if (!address || !block->epoch)
            continue;
        if (block->priority <= threshold)
            site_forget(slot, address);
        else
            block->bytes = fmaxf(block->bytes, threshold);
    }
}

/* It has not been silent for much longer than it ever was. An array that doubles is silent for as
 * long again as the run has lasted. */
static bool is_still_rising(const struct history *history)
{
    double patience = history->rises > 1 ? 4.0 * history->longest_gap : history->last_rise;
    if (history->is_large)
        patience = fmax(patience, history->last_rise);
    return history->rises && review.progress - history->last_rise <= patience;
}

static void update_history(struct history *history, struct site_origin *origin)
{
    history->has_turnover |= history->has_newcomer;
    if (history->has_newcomer && history->bytes > history->peak) {
        float gap = (float)review.progress - history->last_rise;
        history->longest_gap = history->rises ? fmaxf(history->longest_gap, gap) : 0;
        history->last_rise = (float)review.progress;
        if (!history->rises)
            history->first_rise_epoch = site_tables.epoch;
        history->rises += history->rises < UINT16_MAX;
        history->peak = history->bytes;
        history->has_turnover = false;
    }
    /* The unwinder allocates while it holds its own lock. */
    if (history->rises && !history->is_vetted) {
        history->is_vetted = true;
        history->is_unwinder =
            review.unwinder && library_holding(origin->caller).base == review.unwinder;
    }
    bool wants_stacks = is_still_rising(history) && !history->is_unwinder;
    bool is_starved = wants_stacks && history->rises >= RISES_TO_BLAME && !history->is_large &&
                      history->stacks < ENOUGH_STACKS;
    review.is_starved |= is_starved;
    origin->stack_limit = is_starved ? STACKS_IF_STARVED : wants_stacks ? STACKS_PER_ORIGIN : 0;
    origin->largest_survivor = history->largest;
}

static bool is_settled(const struct history *history)
{
    return history->bytes > 0 && !history->has_turnover && !is_still_rising(history);
}

/* Warm-up and full caches give up their places in the sample, for a smaller leak's sake. */
static void retire_settled_origins(void)
{
    bool any = false;
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        any |= is_settled(&review.histories[i]);
    for (size_t slot = 0; any && slot < SITE_SLOTS; slot++)
        if (site_survivor_bytes(slot) > 0 &&
            is_settled(&review.histories[site_tables.blocks[slot].origin]))
            site_forget(slot, site_tables.addresses[slot]);
    for (size_t i = 0; any && i < SITE_ORIGINS; i++)
        if (is_settled(&review.histories[i])) {
            review.histories[i] = (struct history){0};
            site_tables.origins[i].stack_limit = 0;
        }
}

static void free_origin(size_t index)
{
    review.histories[index] = (struct history){0};
    site_tables.origins[index].stack_limit = 0;
    site_tables.origins[index].key = 0;
}

/* A compiler allocates from thousands of places, which would leave none for a later leak. */
static void free_idle_origins(void)
{
    size_t taken = 0;
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        taken += SITE_LOAD(site_tables.origins[i].key) != 0;
    for (size_t i = 0; taken > CROWDED_ORIGINS && i < SITE_ORIGINS; i++)
        if (SITE_LOAD(site_tables.origins[i].key) && !review.histories[i].has_blocks &&
            !is_still_rising(&review.histories[i]))
            free_origin(i);
}

void sites_restart(void)
{
    if (!site_tables.least_size)
        return;
    for (size_t slot = 0; slot < SITE_SLOTS; slot++)
        if (SITE_LOAD(site_tables.addresses[slot]) && site_tables.blocks[slot].epoch)
            site_forget(slot, site_tables.addresses[slot]);
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        free_origin(i);
    site_tables.threshold = 0;
    site_tables.epoch = 1;
    memset(&review, 0, offsetof(struct review, seconds));
}

static void review_origins(void)
{
    bool has_doubled = review.progress >= review.next_doubling;
    if (has_doubled)
        review.next_doubling = 2 * review.progress;
    for (size_t i = 0; has_doubled && i < SITE_ORIGINS; i++) {
        struct history *history = &review.histories[i];
        history->bytes_long_ago = history->bytes_earlier;
        history->bytes_earlier = history->bytes;
    }
    size_t followed = tally_survivors();
    review.is_starved = false;
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        if (review.histories[i].bytes > 0 || review.histories[i].rises)
            update_history(&review.histories[i], &site_tables.origins[i]);
    free_idle_origins();
    if (site_tables.threshold > 0)
        retire_settled_origins();
    if (followed < SAMPLE_SIZE / 4)
        site_tables.threshold = site_tables.threshold > 16 ? site_tables.threshold / 2 : 0;
    if (followed > SAMPLE_SIZE) {
        do
            thin_sample();
        while (tally_survivors() > SAMPLE_SIZE);
        for (size_t i = 0; i < SITE_ORIGINS; i++)
            review.histories[i].peak = review.histories[i].bytes;
    }
    review.reviewed_epoch = site_tables.epoch;
    review.reviewed_progress = review.progress;
}

void sites_checkpoint(double progress, double heap_bytes)
{
    if (!site_tables.least_size)
        return;
    uint32_t epoch = site_tables.epoch++;
    bool was_growing = site_tables.least_size == 1, is_high = heap_bytes > review.highest;
    review.progress = progress;
    bool is_growing = heap_is_growing(epoch, heap_bytes);
    site_tables.least_size = is_growing ? 1 : SITE_LARGE_BLOCK - 1;
    double now = clock_seconds(), cpu = is_growing ? cpu_seconds() : review.cpu_seconds;
    double each = fmax(QUICKEST_STACK_SECONDS, (double)site_tables.stack_ns / 1e9);
    double share = review.is_starved ? STACK_TIME_SHARE_IF_STARVED : STACK_TIME_SHARE;
    double least = fmin(LEAST_STACKS, fmax(1, LEAST_STACKS_SECONDS / each));
    /* Time in which the program was idle earns no stacks. */
    double worked = fmin(now - review.seconds, cpu - review.cpu_seconds);
    double budget = fmin(1e6, least + share / each * worked);
    site_tables.stack_chance =
        (float)(budget / fmax(1, atomic_exchange(&site_tables.stack_demand, 0)));
    site_tables.stack_budget = (int)(2 * budget);
    review.seconds = now;
    review.cpu_seconds = cpu;
    if (is_growing || was_growing || is_high || progress >= review.next_doubling)
        review_origins();
}

double site_origin_growth(size_t origin)
{
    const struct history *history = &review.histories[origin];
    if (!history->rises)
        return 0;
    double growth = history->bytes - history->bytes_long_ago;
    bool is_repeated = history->rises >= RISES_TO_BLAME - history->is_large;
    bool is_clear = growth > history->bytes / 8 && growth * growth > 16.0 * history->variance;
    /* A queue of the latest so many blocks has no old ones. */
    bool keeps = history->is_large ||
                 history->greatest_age * 8 >= site_tables.epoch - history->first_rise_epoch;
    return is_repeated && keeps && is_clear && is_still_rising(history) ? growth : 0;
}
