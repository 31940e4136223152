/* Host memory filled with, or held against, the 32-bit words of a pattern. */
#pragma once

#include "workload/value.h"

static inline uint32_t pattern_word(struct value pattern, uint64_t iteration, size_t index)
{
    return (uint32_t)value_at(pattern, iteration) + (uint32_t)pattern.per_index * (uint32_t)index;
}

static inline void pattern_fill(uint32_t *words, size_t count, struct value pattern,
                                uint64_t iteration)
{
    for (size_t i = 0; i < count; i++)
        words[i] = pattern_word(pattern, iteration, i);
}

/* Has no early exit, so that the compiler can vectorise it. */
static inline size_t pattern_mismatches(const uint32_t *words, size_t count, struct value pattern,
                                        uint64_t iteration)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += words[i] != pattern_word(pattern, iteration, i);
    return wrong;
}
