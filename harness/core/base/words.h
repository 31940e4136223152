/* A growing list of strings that it does not own. `items` is NULL or ends in NULL, like argv. */
#pragma once

#include "core/base/alloc.h"

#include <stdlib.h>
#include <string.h>

struct words {
    const char **items;
    size_t count;
};

static inline void words_add(struct words *words, const char *word)
{
    words->items = xrealloc(words->items, words->count + 2, sizeof *words->items);
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

static inline bool words_have(const struct words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return true;
    return false;
}

static inline void words_free(struct words *words)
{
    free(words->items);
    *words = (struct words){0};
}
