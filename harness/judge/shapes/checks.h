/* The rules for one series that check what the others found. growth.c has their order. */
#pragma once

#include "judge/shapes/shapes.h"

#define AT_FLOOR 0.02 /* of the growth */

enum { LEAST_LEAK_POINTS = 8 };

/* Steps that a clean reading may take in a run: warm-up and chance. */
enum { CHANCE_STEPS = 2, CHANCE_SMALL_STEPS = 6 };

struct trial {
    const struct judge_options *options;
    const struct curve *raw, *curve; /* with and without spikes */
    double base;
    struct judgement climb;
};

bool was_given_back(const struct trial *trial, struct judgement *found);
bool returns_to_floor(const struct trial *trial, struct judgement *found);
bool rises_late(const struct trial *trial, struct judgement *found);
bool has_too_few_for_a_leak(const struct trial *trial, struct judgement *found);
