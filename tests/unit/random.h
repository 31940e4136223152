/* Seeded numbers for generated cases, each of which can be drawn again from its number alone. */
#pragma once

#include <math.h>
#include <stdlib.h>

static unsigned short random_state[3];

static inline void seed_case(unsigned number)
{
    random_state[0] = (unsigned short)number;
    /* Close numbers would else begin with close draws. */
    random_state[1] = (unsigned short)(number * 40503U);
    random_state[2] = 7;
}

static inline double between(double low, double high)
{
    return low + (high - low) * erand48(random_state);
}

static inline double in_decades(double low, double high)
{
    return exp(between(log(low), log(high)));
}
