/* What the blocks of each origin have done from one review to the next. */
#include "inject/heap/site_review.h"

#include "core/base/libraries.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <math.h>
#include <string.h>

/* Of all growth: an origin with less is not worth more time than the usual for its stacks. */
#define LEAST_SHARE_TO_STARVE 0.05

/* A review takes up to a millisecond and empties the cache, so a known leak gets fewer. */
#define LEAST_STEP_ONCE_BLAMED 1.05

enum {
    SAMPLE_SIZE = 2048, /* survivors, beyond which the sample is thinned */
    CROWDED_ORIGINS = SITE_ORIGINS / 2,
    ENOUGH_STACKS = 3,
    STACKS_PER_ORIGIN = 24,
    STACKS_IF_STARVED = 512,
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
    double all_growth, blamed_growth;
    uint32_t reviewed_epoch;
    bool is_starved;
    struct history histories[SITE_ORIGINS];
} review;

static const void *unwinder;

void site_review_start(void)
{
    memset(&review, 0, sizeof review);
    void *frame;
    backtrace(&frame, 1);
    void *library = dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD);
    unwinder = library ? library_holding(dlsym(library, "_Unwind_Backtrace")).base : NULL;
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

/* A block that free would no longer look for must go. */
static bool stays_in_sample(size_t slot)
{
    void *address = SITE_LOAD(site_tables.addresses[slot]);
    struct site_block *block = &site_tables.blocks[slot];
    if (!block->epoch)
        return true;
    if (!site_is_sampled(address, block->size, SITE_LOAD(site_tables.look_up_above))) {
        site_forget(slot, address);
        return false;
    }
    if (block->bytes < SITE_LOAD(site_tables.threshold))
        block->bytes = SITE_LOAD(site_tables.threshold);
    return true;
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
        struct site_block *block = &site_tables.blocks[slot];
        if (!SITE_LOAD(site_tables.addresses[slot]) || !stays_in_sample(slot))
            continue;
        followed++;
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

/* It has not been silent for much longer than it ever was. An array that doubles is silent for as
 * long again as the run has lasted. */
static bool is_still_rising(const struct history *history)
{
    double patience = history->rises > 1 ? 4.0 * history->longest_gap : history->last_rise;
    if (history->is_large)
        patience = fmax(patience, history->last_rise);
    return history->rises && review.progress - history->last_rise <= patience;
}

static double growth_of(const struct history *history)
{
    return history->bytes - history->bytes_long_ago;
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
        history->is_unwinder = unwinder && library_holding(origin->caller).base == unwinder;
    }
    bool wants_stacks = is_still_rising(history) && !history->is_unwinder;
    /* An array that doubles is one block, and can never have more stacks. */
    bool has_many = history->bytes >= (float)history->largest * ENOUGH_STACKS;
    bool is_starved = wants_stacks && history->rises >= RISES_TO_BLAME &&
                      (has_many || !history->is_large) && history->stacks < ENOUGH_STACKS;
    review.is_starved |=
        is_starved && growth_of(history) >= review.all_growth * LEAST_SHARE_TO_STARVE;
    origin->stack_limit = is_starved ? STACKS_IF_STARVED : wants_stacks ? STACKS_PER_ORIGIN : 0;
    origin->largest_survivor = history->largest;
    origin->larger_sizes = 0;
}

static bool is_settled(const struct history *history)
{
    return history->bytes > 0 && !history->has_turnover && !is_still_rising(history);
}

static void forget_history(size_t index)
{
    review.histories[index] = (struct history){0};
    site_tables.origins[index].stack_limit = 0;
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
        if (is_settled(&review.histories[i]))
            forget_history(i);
}

static void free_origin(size_t index)
{
    forget_history(index);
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

void site_review_drop_small_blocks(void)
{
    site_tables.look_up_above = SITE_LARGE_BLOCK - 1;
    tally_survivors();
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        if (!review.histories[i].is_large)
            forget_history(i);
    site_tables.threshold = 0;
}

void site_review_restart(void)
{
    for (size_t slot = 0; slot < SITE_SLOTS; slot++)
        if (SITE_LOAD(site_tables.addresses[slot]) && site_tables.blocks[slot].epoch)
            site_forget(slot, site_tables.addresses[slot]);
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        free_origin(i);
    site_tables.threshold = 0;
    memset(&review, 0, sizeof review);
}

static void mark_rising_groups(void)
{
    bool rises[1 << SITE_GROUP_BITS] = {false};
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        if (is_still_rising(&review.histories[i]))
            rises[site_tables.origins[i].group] = true;
    for (size_t i = 0; i < sizeof rises; i++)
        atomic_store_explicit(&site_tables.group_rises[i], rises[i], memory_order_relaxed);
}

void site_review(double progress, bool is_wanted)
{
    if (review.blamed_growth > 0 && progress < review.reviewed_progress * LEAST_STEP_ONCE_BLAMED)
        return;
    review.progress = progress;
    bool has_doubled = progress >= review.next_doubling;
    if (!is_wanted && !has_doubled)
        return;
    if (has_doubled)
        review.next_doubling = 2 * review.progress;
    for (size_t i = 0; has_doubled && i < SITE_ORIGINS; i++) {
        struct history *history = &review.histories[i];
        history->bytes_long_ago = history->bytes_earlier;
        history->bytes_earlier = history->bytes;
    }
    size_t followed = tally_survivors();
    review.is_starved = false;
    review.all_growth = 0;
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        if (is_still_rising(&review.histories[i]))
            review.all_growth += fmax(0, growth_of(&review.histories[i]));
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
            site_tables.threshold = fmaxf(16, site_tables.threshold * 2);
        while (tally_survivors() > SAMPLE_SIZE);
        for (size_t i = 0; i < SITE_ORIGINS; i++)
            review.histories[i].peak = review.histories[i].bytes;
    }
    mark_rising_groups();
    review.blamed_growth = 0;
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        review.blamed_growth += site_origin_growth(i);
    review.reviewed_epoch = site_tables.epoch;
    review.reviewed_progress = review.progress;
}

bool sites_rise_in_driver(bool (*is_driver_code)(const void *))
{
    for (size_t i = 0; i < SITE_ORIGINS; i++)
        if (is_still_rising(&review.histories[i]) &&
            (site_tables.origins[i].call != SITE_BETWEEN_CALLS ||
             is_driver_code(site_tables.origins[i].caller)))
            return true;
    return false;
}

double site_review_blamed_growth(void)
{
    return review.blamed_growth;
}

bool site_review_is_starved(void)
{
    return review.is_starved;
}

double site_origin_growth(size_t origin)
{
    const struct history *history = &review.histories[origin];
    if (!history->rises)
        return 0;
    double growth = growth_of(history);
    bool is_repeated = history->rises >= RISES_TO_BLAME - history->is_large;
    bool is_clear = growth > history->bytes / 8 && growth * growth > 16.0 * history->variance;
    /* A queue of the latest so many blocks has no old ones. */
    bool keeps = history->is_large ||
                 history->greatest_age * 8 >= site_tables.epoch - history->first_rise_epoch;
    return is_repeated && keeps && is_clear && is_still_rising(history) ? growth : 0;
}
