/* What the tracker of heap blocks and the judge must agree on. */
#pragma once

#include <stdbool.h>

/* A site with so few may have taken each just once, beside the leak. One block alone is only
 * reported if it is an array that keeps growing. */
static inline bool site_is_few_blocks(double blocks)
{
    enum { MOST_TAKEN_ONCE = 3 };
    return blocks > 1 && blocks <= MOST_TAKEN_ONCE;
}
