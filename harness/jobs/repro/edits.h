/* The ways to make a candidate smaller. Each gives a new, valid candidate, or NULL where it does
 * not apply. An expectation goes along with whatever helped to produce its value. */
#pragma once

#include "jobs/repro/candidate.h"

/* Removes the statements that are `chosen`, and all that cannot be without them. */
struct candidate *edit_remove(const struct candidate *parent, const bool *chosen);
struct candidate *edit_remove_range(const struct candidate *parent, size_t first, size_t count);
/* Removes an event, with the steps that are about it. The command that gave it stays. */
struct candidate *edit_remove_event(const struct candidate *parent, size_t symbol);
/* Removes from set-up and teardown whatever the loops do not name, directly or not. */
struct candidate *edit_remove_unneeded(const struct candidate *parent);

/* Drops every expectation but that of `spared_line`. */
struct candidate *edit_drop_expectations(const struct candidate *parent, int spared_line);
/* Replaces everything with a write of just what the read on this line expects, and that read. */
struct candidate *edit_feed_read(const struct candidate *parent, int line);

/* These edit the statement `index`, or with EVERY_STATEMENT all to which they apply. */
#define EVERY_STATEMENT SIZE_MAX
struct candidate *edit_empty_kernel(const struct candidate *parent, size_t index);
/* `key` is KEY_TOTAL for all that are mere variations, such as `pinned`. */
struct candidate *edit_drop_operand(const struct candidate *parent, size_t index, enum key key);
bool key_is_variation(enum key key);

/* These divide by `divisor`, down to the least that makes sense. */
struct candidate *edit_repeat(const struct candidate *parent, size_t index, uint64_t divisor);
struct candidate *edit_parameter(const struct candidate *parent, size_t index, uint64_t divisor);
struct candidate *edit_sizes(const struct candidate *parent, size_t index, uint64_t divisor);

/* Has each step that can overwrite its arguments. */
struct candidate *edit_overwrite(const struct candidate *parent);

/* Names each object after its type. */
struct candidate *edit_rename(const struct candidate *parent);

/* The edits of one statement that only a simulation makes safe, by number from 0. Returns false
 * when there is no such number. */
bool edit_simulated(const struct candidate *parent, size_t index, size_t number,
                    struct candidate **edited);

/* Drops the expectations that depend on the `changed` steps of the parent. */
void draft_drop_dependent_expectations(struct candidate *draft, const struct candidate *parent,
                                       const bool *changed);
void draft_drop_all_expectations(struct candidate *draft);

/* Puts `name` for `old` in one operand, which may be a list; NULL takes it out. */
void draft_replace_name(struct candidate *draft, size_t index, enum key key, const char *old,
                        const char *name);
/* The same wherever the parent's `plan` refers to the symbol. */
void draft_rename(struct candidate *draft, const struct plan *plan, const struct symbol *symbol,
                  const char *name);
