/* The shapes that growth takes. Each is judged on a curve, in the curve's own units. */
#pragma once

#include "analysis/curve.h"
#include "analysis/judge.h"
#include "analysis/jumps.h"

/* Growth in many small pieces, after any warm-up, plateau or late onset. */
struct judgement judge_trend(const struct curve *curve, const struct judge_options *options);

enum staircase { NO_STAIRS, IRREGULAR_STAIRS, REGULAR_STAIRS };

/* Growth in a few sudden steps. Regular ones are a leak. */
enum staircase judge_staircase(const struct curve *curve, const struct jumps *rises,
                               const struct judge_options *options, struct judgement *judgement);

/* The floor of a curve that climbs and drops again and again. False if it is no sawtooth. */
bool judge_sawtooth(const struct curve *curve, const struct judge_options *options,
                    struct judgement *judgement);
