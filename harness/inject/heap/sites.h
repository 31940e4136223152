/* Finds where the blocks of a heap leak were allocated (docs/attribution.md).
 *
 * Blocks are grouped by origin: the code that called malloc, the API call in progress and the size.
 * Small blocks are followed only while the heap grows, and stacks are taken only at origins whose
 * blocks survive. All memory is static, and nothing here allocates.
 *
 * Any thread may allocate; the functions below are for one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SITE_FRAMES = 32, SITE_SIZES = 6, SITES_REPORTED = 8 };

/* In place of an index into the call names. */
enum { SITE_DRIVER_THREAD = UINT16_MAX, SITE_BETWEEN_CALLS = UINT16_MAX - 1 };

/* In a Python script. The line is 0 if it is unknown. */
struct script_place {
    uint32_t line;
    char file[124];
};
typedef void script_finder(struct script_place *place);

/* Bytes and blocks are estimates, from a sample, of those that were allocated while the tracker
 * looked and are still there. */
struct site {
    uint16_t call;
    double bytes, blocks;
    struct site_size {
        size_t size; /* usable; 0 ends the list */
        double blocks;
    } sizes[SITE_SIZES];
    struct script_place script;
    size_t depth;
    void *frames[SITE_FRAMES]; /* return addresses, from malloc's caller outwards */
};

/* Forgets everything, touches the tracker's memory and loads the unwinder. Call it before the first
 * reading that is judged. `find_script` may be NULL. */
void sites_start(script_finder *find_script);

/* Forgets every block and origin while other threads go on. Progress then begins anew. */
void sites_restart(void);

/* Tells the tracker the heap at a moment of rest. `progress` is the iteration, or any other measure
 * that rises from 0. */
void sites_checkpoint(double progress, double heap_bytes);

/* Whether the heap was clearly growing at the latest checkpoint. */
bool sites_see_growth(void);

/* Whether an API call, a driver's thread or its code has lately kept more blocks than ever, if only
 * once. The code tells where the call was not traced. */
bool sites_rise_in_driver(bool (*is_driver_code)(const void *));

struct code_range {
    const char *begin, *end;
};

/* The sites that are still growing, largest first. Returns how many. A stack ends with its first
 * frame in `outer`, so that two paths to one call are one site. */
size_t sites_collect(struct site sites[SITES_REPORTED], struct code_range outer);
