/* What the reviews at checkpoints have learnt of each origin. */
#pragma once

#include "inject/heap/site_blocks.h"

/* The bytes that a slot's block stands for, or 0 if the slot is empty or the block may only be in
 * flight. */
double site_survivor_bytes(size_t slot);

/* How much an origin has lately grown, or 0 if it holds only warm-up or a bounded amount. */
double site_origin_growth(size_t origin);

void site_review_start(void);
void site_review_restart(void);

/* Tallies the origins' blocks, if that is wanted or progress has doubled; less often once an origin
 * is blamed. */
void site_review(double progress, bool is_wanted);

/* After this, free does not look for them. */
void site_review_drop_small_blocks(void);

/* Whether much of the growth has hardly a stack, since it comes among very many temporaries. */
bool site_review_is_starved(void);

double site_review_blamed_growth(void); /* of all origins, at the last review */
