/* A series may span several processes or jobs, each of which gives its memory back when it ends. */
#pragma once

#include "judge/shapes/growth.h"

struct episode {
    size_t first, end; /* `first` is past samples of an idle device or a process that is loading */
    double start, peak;
    double after;                     /* the level that it fell to */
    bool has_fallen, has_exited;      /* the second, so far that no process can have lived on */
    bool follows_exit, follows_tooth; /* the second: a fall that was no exit */

    /* Its climb from the start to the peak, as measured and whatever its shape. */
    size_t climb_first, climb_last;
    size_t rises;
};

/* AT_EXIT passes over dips, as when a process empties its cache and fills it again. */
enum episode_end { AT_FALL, AT_EXIT };

struct fall_limits {
    double least; /* that may end an episode */
    double noise; /* from one point to the next */
};

/* The one that begins at `first`. */
struct episode episode_next(const struct point *points, size_t first, size_t count,
                            enum episode_end ends, struct fall_limits falls);

static inline double episode_gain(const struct episode *episode)
{
    return episode->peak - episode->start;
}

/* Whether it climbed bit by bit, and not by a few steps between levels. */
bool episode_is_gradual(const struct episode *episode);
