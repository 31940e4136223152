#pragma once

#include "jobs/repro/candidate.h"

/* Whether `whole` has the steps of the shrunk workload `part`, on objects that correspond. Where
 * the shrinker has left the plainest step or object of a kind, any other of that kind will do. */
bool workload_contains(const struct candidate *whole, const struct candidate *part);

/* The looser test: some step can stand for each of the part's, whatever its operands and place. */
bool workload_has_operations_of(const struct plan *whole, const struct plan *part);
