#include "inject/heap/site_blocks.h"

#include "inject/flight/flight.h"

#include <errno.h>
#include <execinfo.h>
#include <string.h>

enum { ORIGIN_PROBES = 16, STACK_PROBES = 16, OWN_FRAMES = 6 };

/* Of temporaries that are skipped some are still followed: one in so many bytes, and at least this
 * share. One survivor among them has its whole group followed. */
#define BYTES_PER_TEMPORARY_FOLLOWED 1024.0F
#define LEAST_SHARE_FOLLOWED (1.0F / 32)

struct site_tables site_tables;

static _Thread_local struct {
    uint64_t random;
    bool is_inside; /* the unwinder and the C library's thread storage may allocate */
} thread __attribute__((tls_model("initial-exec")));

/* In (0, 1], by xorshift. */
static float random_fraction(void)
{
    uint64_t x = thread.random ? thread.random : (uintptr_t)&thread * 0x9E3779B97F4A7C15U | 1;
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
    thread.random = x;
    return (float)(int32_t)((x >> 40) + 1) * 0x1p-24F;
}

static uint16_t call_in_progress(void)
{
    const struct flight_lane *lane = flight_current_lane;
    if (!lane)
        return SITE_DRIVER_THREAD;
    const struct flight_call *last = flight_last_call(lane);
    return last && FLIGHT_LOAD(lane->in_call) ? last->call : SITE_BETWEEN_CALLS;
}

/* The size is exact while small, since C++ allocates everything from one caller. */
static uint64_t hash_of(const void *caller, size_t size)
{
    size_t rounded = size >= SITE_LARGE_BLOCK ? 1 : size >= 1024 ? 2 : size;
    return ((uintptr_t)caller << 12 ^ rounded) * 0x9E3779B97F4A7C15U;
}

static uint16_t group_of(const void *caller, size_t size)
{
    return (uint16_t)(hash_of(caller, size) >> (64 - SITE_GROUP_BITS));
}

static struct site_origin *find_origin(void *caller, size_t size)
{
    uint16_t call = call_in_progress();
    uint64_t key = (hash_of(caller, size) + call) * 0xD6E8FEB86659FD93U | 1;
    struct site_origin *vacant = NULL;
    /* Reviews free origins, so ours may lie beyond a vacant place. */
    for (size_t n = 0; n < ORIGIN_PROBES; n++) {
        struct site_origin *origin = &site_tables.origins[((key >> 40) + n) % SITE_ORIGINS];
        uint64_t found = SITE_LOAD(origin->key);
        if (found == key)
            return origin;
        vacant = vacant || found ? vacant : origin;
    }
    if (!vacant || !atomic_compare_exchange_strong(&vacant->key, &(uint64_t){0}, key))
        return NULL;
    vacant->caller = caller;
    vacant->call = call;
    vacant->group = group_of(caller, size);
    return vacant;
}

static void unwind(struct site_stack *stack, void *caller)
{
    void *frames[OWN_FRAMES + SITE_FRAMES];
    int saved = errno;
    int depth = backtrace(frames, OWN_FRAMES + SITE_FRAMES), first = 0;
    errno = saved;
    while (first < depth && frames[first] != caller)
        first++;
    stack->frames[0] = caller;
    stack->depth = 1;
    while (++first < depth && stack->depth < SITE_FRAMES)
        stack->frames[stack->depth++] = frames[first];
}

static bool deserves_stack(struct site_origin *origin, uint32_t size)
{
    uint16_t limit = SITE_LOAD(origin->stack_limit);
    /* The next step of an array that doubles comes only once. A large temporary comes all the time,
     * so each size gets one stack between two reviews. */
    if (limit && size >= SITE_LARGE_BLOCK && size > SITE_LOAD(origin->largest_survivor)) {
        uint64_t bit = (uint64_t)1 << (size * 0x9E3779B97F4A7C15U >> 58);
        if (!(atomic_fetch_or(&origin->larger_sizes, bit) & bit))
            return true;
    }
    if (SITE_LOAD(origin->stacks) >= limit)
        return false;
    site_tables.stack_demand++;
    return SITE_LOAD(site_tables.stack_budget) > 0 &&
           random_fraction() <= SITE_LOAD(site_tables.stack_chance) && site_tables.stack_budget--;
}

static uint16_t take_stack(struct site_origin *origin, void *caller)
{
    for (int n = 0; n < STACK_PROBES; n++) {
        size_t index = site_tables.next_stack++ % SITE_STACKS;
        struct site_stack *stack = &site_tables.stacks[index];
        if (atomic_exchange(&stack->is_taken, true))
            continue;
        origin->stacks++;
        stack->origin = (uint16_t)(origin - site_tables.origins);
        uint64_t began = clock_ns();
        unwind(stack, caller);
        stack->script.line = 0;
        if (site_tables.find_script)
            site_tables.find_script(&stack->script);
        site_tables.stack_ns = (15 * site_tables.stack_ns + clock_ns() - began) / 16;
        return (uint16_t)(index + 1);
    }
    return 0;
}

void site_drop_stack(struct site_block *block)
{
    uint16_t number = SITE_LOAD(block->stack) ? atomic_exchange(&block->stack, 0) : 0;
    if (!number)
        return;
    struct site_stack *stack = &site_tables.stacks[number - 1];
    site_tables.origins[stack->origin].stacks--;
    stack->is_taken = false;
}

static size_t first_slot(const void *block)
{
    return (size_t)((uintptr_t)block * 0x9E3779B97F4A7C15U >> (64 - SITE_SET_BITS)) * SITE_WAYS;
}

void site_unfollow(void *block)
{
    size_t first = first_slot(block);
    if (!SITE_LOAD(site_tables.taken[first / SITE_WAYS]))
        return;
    for (size_t slot = first; slot < first + SITE_WAYS; slot++)
        if (SITE_LOAD(site_tables.addresses[slot]) == block)
            site_forget(slot, block);
}

static struct site_block *claim_slot(void *block)
{
    size_t first = first_slot(block);
    /* An entry that is still there was freed behind our back (RTLD_DEEPBIND). */
    site_unfollow(block);
    for (size_t slot = first; slot < first + SITE_WAYS; slot++) {
        void *vacant = NULL;
        if (!SITE_LOAD(site_tables.addresses[slot]) &&
            atomic_compare_exchange_strong(&site_tables.addresses[slot], &vacant, block)) {
            site_tables.taken[slot / SITE_WAYS]++;
            return &site_tables.blocks[slot];
        }
    }
    return NULL;
}

/* Apart from its caller, so that the many blocks that are skipped pay for none of this. */
static __attribute__((noinline)) void add_block(void *block, size_t size, void *caller)
{
    thread.is_inside = true;
    struct site_origin *origin = find_origin(caller, size);
    struct site_block *entry = origin ? claim_slot(block) : NULL;
    if (entry) {
        site_drop_stack(entry); /* a review may have vacated the slot while it was being filled */
        float threshold = SITE_LOAD(site_tables.threshold);
        entry->bytes = (float)size > threshold ? (float)size : threshold;
        entry->size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
        entry->origin = (uint16_t)(origin - site_tables.origins);
        if (deserves_stack(origin, entry->size))
            entry->stack = take_stack(origin, caller);
        atomic_store_explicit(&entry->epoch, SITE_LOAD(site_tables.epoch), memory_order_release);
    }
    thread.is_inside = false;
}

static bool is_skipped(size_t size, const void *caller)
{
    if (!SITE_LOAD(site_tables.skips_temporaries) ||
        SITE_LOAD(site_tables.group_rises[group_of(caller, size)]))
        return false;
    float fraction = random_fraction();
    return fraction > LEAST_SHARE_FOLLOWED && fraction * BYTES_PER_TEMPORARY_FOLLOWED > (float)size;
}

void site_follow(void *block, size_t size, void *caller)
{
    if (!is_skipped(size, caller) && !thread.is_inside)
        add_block(block, size, caller);
}

/* If a review and a free meet here, the worst is that one other block drops out of the sample. */
void site_forget(size_t slot, void *block)
{
    atomic_store_explicit(&site_tables.blocks[slot].epoch, 0, memory_order_relaxed);
    site_drop_stack(&site_tables.blocks[slot]);
    if (block && atomic_compare_exchange_strong(&site_tables.addresses[slot], &block, NULL))
        site_tables.taken[slot / SITE_WAYS]--;
}
