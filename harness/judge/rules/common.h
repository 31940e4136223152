/* The rules that hold for every record. rules.c has their names and their order. */
#pragma once

#include "judge/rules/rule.h"

#define RESIDENT_PER_BYTE 2 /* of the heap, at most: headers and scattered free space */

/* readings.c */
void readings_init(struct judge *judge);
void readings_free(struct judge *judge);
void judge_each_series(struct judge *judge);
void require_enough_iterations(struct judge *judge);

/* cross_check.c */
void clear_heap_freed_uncounted(struct judge *judge);
void judge_uncounted_heap(struct judge *judge);
void confirm_heap_by_resident(struct judge *judge);
void clear_creep(struct judge *judge);
void judge_file_pages(struct judge *judge);

/* heap_size.c */
void bound_heap_by_its_size(struct judge *judge);
/* How fast a reading of the heap's size, free space included, grows beside resident memory. */
double rate_of_heap_size(const struct judged *size, bool by_time);

/* causes.c */
void assign_causes(struct judge *judge);
/* Makes a leak, with all the readings that it explains, a part of another. */
void merge_into(struct judged *cause, const struct judged *part);
/* What the heap's blocks take, with their headers where the C library's figure gives those. */
const struct judgement *chunks_of(const struct judged *heap);
bool began_together(const struct judgement *a, const struct judgement *b);
/* Whether the leak would explain growth at this rate in another reading of its process. */
bool leak_accounts_for(const struct judged *leak, const struct judged *other, double rate);

static inline bool is_cause(const struct judged *reading)
{
    return reading->cause == reading;
}

/* leaks.c, slowdown.c, limits.c */
void find_leaks(struct judge *judge);
void find_slowdowns(struct judge *judge);
void blame_leaking_workload(struct judge *judge);

/* A copy without the sites of a few large blocks, where the others account for the leak's rate. */
struct leak_site_list sites_of_leak(struct leak_site_list sites, const struct judged *leak);

/* The limit that a leak reaches first, which may be none. */
struct forecast leak_forecast(const struct judge *judge, const struct judged *leak);

/* burn.c */
void set_timing_aside(struct judge *judge);
void set_unsettled_aside(struct judge *judge);
void find_bad_health(struct judge *judge);
void find_slow_devices(struct judge *judge);
void blame_hardware(struct judge *judge);
bool burn_has_verified(const struct judge *judge);

/* doubts.c */
void doubt_no_readings(struct judge *judge);
void doubt_quickening(struct judge *judge);
void doubt_unsettled_growth(struct judge *judge);

/* About how much more of the run would settle an inconclusive reading. */
double more_needed(const struct judgement *judgement);

static inline bool is_log(const struct judge *judge)
{
    return json_text_is(judge->record->facts, "kind", "log");
}

static inline bool is_heap(enum metric_id measure)
{
    return measure == METRIC_HEAP || measure == METRIC_HEAP_LIBC;
}

static inline bool is_resident(enum metric_id measure)
{
    return measure == METRIC_RSS_ANON || measure == METRIC_RSS;
}
