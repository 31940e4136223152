/* The rules that hold for every record, in the order in which they apply. */
#include "judge/rules/common.h"

static void add_observed(struct judge *judge)
{
    FOR_EACH (finding, judge->record->findings)
        judge_add_finding(judge, NULL, finding_copy(finding));
}

static void blame_own_kernel(struct judge *judge)
{
    FOR_EACH (finding, judge->result.findings)
        if (finding->is_kernel_fault && !judge->record->processes.count)
            finding->owner = OWNER_PROGRAM;
}

const struct rule common_rules[] = {
    {"burn_timing", STAGE_SELECT, set_timing_aside},
    {"series", STAGE_MEASURE, judge_each_series},
    {"too_few_iterations", STAGE_MEASURE, require_enough_iterations},
    {"heap_freed_uncounted", STAGE_HEAP, clear_heap_freed_uncounted},
    {"heap_allocated_uncounted", STAGE_HEAP, judge_uncounted_heap},
    {"heap_climbs_with_resident", STAGE_HEAP, confirm_heap_by_resident},
    {"pages_of_files", STAGE_CHECK, judge_file_pages},
    {"creep_under_level_heap", STAGE_CHECK, clear_creep},
    {"mapped_beside_heap", STAGE_CHECK, bound_heap_by_its_size},
    {"leak", STAGE_FIND, find_leaks},
    {"rising_latency", STAGE_FIND, find_slowdowns},
    {"observed", STAGE_FIND, add_observed},
    {"device_health", STAGE_FIND, find_bad_health},
    {"behind_equals", STAGE_FIND, find_slow_devices},
    {"burn_too_short", STAGE_REVIEW, set_unsettled_aside},
    {"hardware", STAGE_ATTRIBUTE, blame_hardware},
    {"workload_leaks", STAGE_ATTRIBUTE, blame_leaking_workload},
    {"own_kernel", STAGE_ATTRIBUTE, blame_own_kernel},
    {"no_readings", STAGE_DOUBT, doubt_no_readings},
    {"leak_quickens", STAGE_DOUBT, doubt_quickening},
    {"unsettled_growth", STAGE_DOUBT, doubt_unsettled_growth},
    {0},
};
