/* Whether a finding is known. An entry is an object: `workload` (a pattern), `kind`, `marks` (words
 * that the finding must bear), `highest` for a leak, and `line`. */
#pragma once

#include "core/model/finding.h"

/* The most lenient entry about this finding, whatever its rate, or NULL. */
const json_t *known_entry_for(const json_t *known, const struct finding *finding);

/* Whether the finding is no worse than its entry allows. */
bool known_allows(const json_t *entry, const struct finding *finding);
bool known_covers(const json_t *known, const struct finding *finding);

/* All that a run's findings ask entries for: themselves, then each `further_heap` as a leak. */
struct finding_list known_demands(struct finding_list findings);

/* A heap's leak has a finding for each owner, and an entry's rate is for the sum of those that it
 * is about. Gives a shallow copy of `leak` with that sum. A NULL `entry` is about all. */
struct finding known_sum(const json_t *entry, struct finding_list demands,
                         const struct finding *leak);
