/* The rules for a watched program, in the order in which they apply. */
#include "judge/rules/watch/watch.h"

const struct rule watch_rules[] = {
    /* The first doubt is the summary's, and a bad end often explains the others. */
    {"process_end", STAGE_SELECT, require_good_ends},
    {"device_unused", STAGE_SELECT, require_device_use},
    {"phase_not_judged", STAGE_SELECT, select_phases},
    {"teardown", STAGE_SELECT, leave_out_teardown},
    {"main_phase", STAGE_SELECT, describe_phases},
    {"level_floor", STAGE_HEAP, clear_heap_over_level_floor},
    {"heap_holds", STAGE_CHECK, bound_what_heap_holds},
    {"objects_hold", STAGE_CHECK, bound_what_objects_hold},
    {"tool_explains", STAGE_CHECK, clear_tool_growth},
    {"objects_in_batches", STAGE_REVIEW, clear_batched_objects},
    {"array_being_filled", STAGE_REVIEW, doubt_filled_array},
    {"tool_grows", STAGE_REVIEW, doubt_tool_growth},
    {"backlog", STAGE_REVIEW, doubt_backlog},
    {"kernels_being_loaded", STAGE_REVIEW, doubt_loaded_kernels},
    {"leak_owner", STAGE_ATTRIBUTE, attribute_watched_leaks},
    {"death_owner", STAGE_ATTRIBUTE, attribute_watched_deaths},
    {"process_names", STAGE_ATTRIBUTE, name_processes},
    {"known", STAGE_ATTRIBUTE, accept_known_findings},
    {"late_rise", STAGE_DOUBT, doubt_late_rise},
    {"growth_at_exit", STAGE_DOUBT, doubt_growth_at_exit},
    {"helpers_grow", STAGE_DOUBT, doubt_growing_helpers},
    {"child_ended", STAGE_DOUBT, doubt_lost_child},
    {0},
};
