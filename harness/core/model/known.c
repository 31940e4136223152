#include "core/model/known.h"

#include <fnmatch.h>
#include <strings.h>

static bool bears(const struct finding *finding, const char *mark)
{
    const char *marks[] = {finding->source.process, finding->metric->name, finding->call,
                           finding->signal,         finding->error,        finding->library};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strcasecmp(marks[i], mark) == 0)
            return true;
    /* Which reading shows a leak best may change from run to run. */
    FOR_EACH (other, finding->also_in)
        if ((*other)->is_host_memory && finding->metric->is_host_memory &&
            strcasecmp((*other)->name, mark) == 0)
            return true;
    return false;
}

static bool is_about(const json_t *entry, const struct finding *finding)
{
    const json_t *marks = json_object_get(entry, "marks");
    for (size_t i = 0; i < json_array_size(marks); i++)
        if (!json_is_string(json_array_get(marks, i)) ||
            !bears(finding, json_string_value(json_array_get(marks, i))))
            return false;
    /* A bare rate is in bytes, and must not cover a leak of descriptors or threads. */
    if (!json_array_size(marks) && finding->unit == UNIT_COUNT)
        return false;
    return json_text_is(entry, "kind", finding_kind_name(finding)) &&
           fnmatch(json_get_text(entry, "workload"), finding->workload, FNM_CASEFOLD) == 0;
}

const json_t *known_entry_for(const json_t *known, const struct finding *finding)
{
    const json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(known); i++) {
        const json_t *entry = json_array_get(known, i);
        if (is_about(entry, finding) &&
            (!best || json_get_number(entry, "highest") > json_get_number(best, "highest")))
            best = entry;
    }
    return best;
}

bool known_allows(const json_t *entry, const struct finding *finding)
{
    return finding->kind != FINDING_LEAK ||
           finding_rate(finding) <= json_get_number(entry, "highest");
}

bool known_covers(const json_t *known, const struct finding *finding)
{
    const json_t *entry = known_entry_for(known, finding);
    return entry && known_allows(entry, finding);
}

struct finding_list known_demands(struct finding_list findings)
{
    struct finding_list demands = {0};
    FOR_EACH (finding, findings)
        LIST_ADD(demands, finding_copy(finding));
    FOR_EACH (finding, findings) {
        if (!is_known(finding->further_heap))
            continue;
        struct finding heap = finding_of_kind(FINDING_LEAK, &finding->source);
        text_set(&heap.workload, finding->workload);
        heap.metric = &metric_table[METRIC_HEAP];
        heap.unit = UNIT_BYTES;
        heap.per_iteration = heap.interval.high = finding->further_heap;
        LIST_ADD(demands, heap);
    }
    return demands;
}

struct finding known_sum(const json_t *entry, struct finding_list demands,
                         const struct finding *leak)
{
    struct finding sum = *leak;
    FOR_EACH (other, demands)
        if (other != leak && *leak->source.command && other->metric == leak->metric &&
            other->source.worker == leak->source.worker && (!entry || is_about(entry, other))) {
            sum.per_iteration += other->per_iteration;
            sum.interval.high += other->interval.high;
        }
    return sum;
}
