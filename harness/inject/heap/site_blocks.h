/* The tracker's tables, and the part of it that runs inside malloc and free. */
#pragma once

#include "inject/heap/sites.h"

#include <stdatomic.h>
#include <stdbool.h>

enum {
    SITE_SET_BITS = 13,
    SITE_WAYS = 4,
    SITE_SLOTS = SITE_WAYS << SITE_SET_BITS,
    SITE_ORIGINS = 4096,
    SITE_STACKS = 2048,
    SITE_GROUP_BITS = 12,
    SITE_LARGE_BLOCK = 4096, /* followed without growth, and one origin whatever its size */
};

struct site_block {
    float bytes;            /* that it stands for */
    _Atomic uint32_t epoch; /* checkpoints before it was allocated; 0 while being written */
    uint32_t size;
    uint16_t origin;
    _Atomic uint16_t stack; /* index + 1, or 0 */
};

struct site_origin {
    _Atomic uint64_t key; /* 0 while unused */
    void *caller;
    uint16_t call, group; /* the group is a hash of the caller and the size */
    _Atomic uint16_t stacks, stack_limit;
    _Atomic uint32_t largest_survivor;
    _Atomic uint64_t larger_sizes; /* a bit for each hash of one that has come since the review */
};

struct site_stack {
    _Atomic bool is_taken;
    uint16_t origin, depth;
    void *frames[SITE_FRAMES];
    struct script_place script;
};

struct site_tables {
    _Alignas(64) _Atomic size_t follow_above; /* malloc's limit of size, or 0 before the start */
    _Atomic size_t look_up_above;             /* that of free, which is never higher */
    _Atomic float threshold;
    _Atomic uint32_t epoch;
    _Atomic bool skips_temporaries; /* most small blocks of a group that does not rise */
    _Atomic float stack_chance; /* spreads the budget, or a periodic leak might always miss it */
    _Alignas(64) _Atomic int stack_budget, stack_demand;
    _Atomic unsigned next_stack;
    _Atomic uint64_t stack_ns; /* what the latest stacks took, each */
    script_finder *find_script;
    /* How many ways of each set are taken. Unlike the addresses, it can stay in the cache. */
    _Alignas(64) _Atomic uint8_t taken[SITE_SLOTS / SITE_WAYS];
    _Atomic bool group_rises[1 << SITE_GROUP_BITS];
    _Alignas(64) _Atomic(void *) addresses[SITE_SLOTS];
    struct site_block blocks[SITE_SLOTS];
    struct site_origin origins[SITE_ORIGINS];
    struct site_stack stacks[SITE_STACKS];
};

extern struct site_tables site_tables __attribute__((visibility("hidden")));

#define SITE_LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)

void site_follow(void *block, size_t size, void *caller);
void site_unfollow(void *block);
void site_forget(size_t slot, void *block);
void site_drop_stack(struct site_block *block);

/* A block is in the sample if its size passes a random fraction of the threshold. It then stands
 * for max(size, threshold) bytes, which makes sums unbiased (priority sampling). The fraction is a
 * hash of the address, so free can tell without a cache miss that a block is not followed. */
static inline bool site_is_sampled(const void *block, size_t size, size_t above)
{
    if (__builtin_expect(size <= above || !above, 1))
        return false;
    uint64_t hash = (uintptr_t)block * 0xD6E8FEB86659FD93U;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93U;
    float fraction = (float)(int32_t)(hash >> 40) * 0x1p-24F;
    return (float)(int64_t)size > fraction * SITE_LOAD(site_tables.threshold);
}

static inline void site_allocated(void *block, size_t size, void *caller)
{
    if (site_is_sampled(block, size, SITE_LOAD(site_tables.follow_above)))
        site_follow(block, size, caller);
}

/* Before the block goes back to the allocator. */
static inline void site_freed(void *block, size_t size)
{
    if (site_is_sampled(block, size, SITE_LOAD(site_tables.look_up_above)))
        site_unfollow(block);
}
