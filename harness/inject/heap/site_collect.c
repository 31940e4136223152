/* From the origins that grow to sites: stacks, each with its share of its origins' blocks. */
#include "core/base/blocks.h"
#include "core/base/libraries.h"
#include "inject/heap/site_review.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

/* Of all growth: less than this is too likely to be noise. */
#define LEAST_SHARE 0.02

enum { CANDIDATES = 64, BLAMED_ORIGINS = 128 };

static struct candidates {
    struct code_range outer;
    size_t count;
    struct site sites[CANDIDATES];
    const void *libraries[CANDIDATES];
    uint16_t first[SITE_ORIGINS], next[SITE_SLOTS]; /* each origin's survivors: slot + 1, or 0 */
} found;

static void add_size(struct site *site, size_t size, double blocks)
{
    struct site_size *least = site->sizes;
    for (struct site_size *each = site->sizes; each < site->sizes + SITE_SIZES; each++) {
        if (each->size == size) {
            each->blocks += blocks;
            return;
        }
        least = each->blocks < least->blocks ? each : least;
    }
    if (blocks > least->blocks)
        *least = (struct site_size){size, blocks};
}

static void add_blocks(struct site *site, size_t size, double bytes)
{
    site->bytes += bytes;
    site->blocks += bytes / (double)size;
    add_size(site, size, bytes / (double)size);
}

/* The library that asked for the block, past the C and C++ runtimes. */
static const void *allocating_library(void *const *frames, size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        struct library_of_code library = library_holding(frames[i]);
        if (!strstr(library.path, "/libstdc++") && !strstr(library.path, "/libc.so"))
            return library.base;
    }
    return NULL;
}

/* One line of a script reaches hundreds of places in a library, which are one site. NULL if there
 * is no room for another. */
static struct site *site_for(uint16_t call, void *const *frames, size_t depth,
                             const struct script_place *script)
{
    const void *library = script->line ? allocating_library(frames, depth) : NULL;
    for (size_t i = 0; i < depth; i++)
        if ((const char *)frames[i] >= found.outer.begin &&
            (const char *)frames[i] < found.outer.end)
            depth = i + 1;
    for (struct site *site = found.sites; site < found.sites + found.count; site++)
        if (site->call == call && site->script.line == script->line &&
            (script->line ? found.libraries[site - found.sites] == library &&
                                strcmp(site->script.file, script->file) == 0
                          : site->depth == depth &&
                                memcmp(site->frames, frames, depth * sizeof *frames) == 0))
            return site;
    if (found.count == CANDIDATES)
        return NULL;
    found.libraries[found.count] = library;
    struct site *site = &found.sites[found.count++];
    *site = (struct site){.call = call, .script = *script, .depth = depth};
    memcpy(site->frames, frames, depth * sizeof *frames);
    return site;
}

static void list_survivors(void)
{
    for (size_t slot = 0; slot < SITE_SLOTS; slot++) {
        if (site_survivor_bytes(slot) == 0)
            continue;
        uint16_t *first = &found.first[site_tables.blocks[slot].origin];
        found.next[slot] = *first;
        *first = (uint16_t)(slot + 1);
    }
}

/* The survivors that have a stack stand for all of the origin's. If none has, malloc's caller is
 * all that is known. */
static void add_origin(size_t index)
{
    const struct site_origin *origin = &site_tables.origins[index];
    double all = 0, with_stack = 0;
    for (size_t at = found.first[index]; at; at = found.next[at - 1]) {
        const struct site_block *block = &site_tables.blocks[at - 1];
        double bytes = site_survivor_bytes(at - 1);
        all += bytes;
        with_stack += block->stack ? bytes : 0;
    }
    for (size_t at = found.first[index]; at; at = found.next[at - 1]) {
        const struct site_block *block = &site_tables.blocks[at - 1];
        double bytes = site_survivor_bytes(at - 1);
        uint16_t number = bytes > 0 ? block->stack : 0;
        struct site *site = NULL;
        if (number && with_stack > 0) {
            const struct site_stack *stack = &site_tables.stacks[number - 1];
            site = site_for(origin->call, stack->frames, stack->depth, &stack->script);
            bytes *= all / with_stack;
        } else if (bytes > 0 && with_stack == 0) {
            site = site_for(origin->call, &origin->caller, 1, &(struct script_place){0});
        }
        if (site)
            add_blocks(site, block->size, bytes);
    }
}

static double survivors_of(size_t origin)
{
    double count = 0;
    for (size_t at = found.first[origin]; at; at = found.next[at - 1])
        count++;
    return count;
}

/* The origins that grow most, in that order. */
static size_t choose_origins(size_t chosen[BLAMED_ORIGINS])
{
    size_t count = 0;
    for (size_t origin = 0; origin < SITE_ORIGINS; origin++) {
        double growth = site_origin_growth(origin);
        if (growth == 0)
            continue;
        size_t at = count < BLAMED_ORIGINS ? count++ : count;
        for (; at > 0 && site_origin_growth(chosen[at - 1]) < growth; at--)
            if (at < BLAMED_ORIGINS)
                chosen[at] = chosen[at - 1];
        if (at < BLAMED_ORIGINS)
            chosen[at] = origin;
    }
    return count;
}

size_t sites_collect(struct site sites[SITES_REPORTED], struct code_range outer)
{
    size_t origins[BLAMED_ORIGINS];
    size_t origin_count = choose_origins(origins);
    memset(&found, 0, sizeof found);
    found.outer = outer;
    if (origin_count)
        list_survivors();
    /* A few large blocks may not be the leak, so they must not crowd out the rest. */
    double most = 0;
    for (size_t i = 0; i < origin_count; i++) {
        if (!site_is_few_blocks(survivors_of(origins[i])))
            most = fmax(most, site_origin_growth(origins[i]));
        if (site_origin_growth(origins[i]) >= most * LEAST_SHARE / 2)
            add_origin(origins[i]);
    }
    double total = 0;
    for (size_t i = 0; i < found.count; i++)
        total += site_is_few_blocks(found.sites[i].blocks) ? 0 : found.sites[i].bytes;
    size_t count = 0;
    for (; count < SITES_REPORTED && found.count; count++) {
        struct site *largest = found.sites;
        for (size_t i = 1; i < found.count; i++)
            largest = found.sites[i].bytes > largest->bytes ? &found.sites[i] : largest;
        if (largest->bytes < total * LEAST_SHARE)
            break;
        sites[count] = *largest;
        *largest = found.sites[--found.count];
    }
    return count;
}
