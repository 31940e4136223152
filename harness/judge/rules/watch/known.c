/* The findings that --known lists do not count, and must hide no others. */
#include "core/model/known.h"
#include "core/base/units.h"
#include "judge/rules/watch/watch.h"

static bool is_covered(const json_t *known, struct finding_list demands,
                       const struct finding *demand)
{
    const json_t *entry = known_entry_for(known, demand);
    struct finding sum = known_sum(entry, demands, demand);
    return entry && known_allows(entry, &sum);
}

void accept_known_findings(struct judge *judge)
{
    const json_t *known = watch_option(judge, "known");
    if (!known)
        return;
    struct finding_list all = judge->result.findings, others = {0};
    const char *workload = json_get_text(json_object_get(judge->record->facts, "workload"), "name");
    FOR_EACH (finding, all)
        text_set(&finding->workload, workload);
    struct finding_list demands = known_demands(all);
    const struct finding *further = demands.items + all.count;
    FOR_EACH (finding, all) {
        bool is_heap_covered =
            !is_known(finding->further_heap) || is_covered(known, demands, further++);
        if (!is_covered(known, demands, &demands.items[finding - all.items])) {
            LIST_ADD(others, finding_copy(finding));
            continue;
        }
        json_append(judge->result.facts, "known_findings", finding_to_json(finding));
        judge_note(judge, "It showed a known %s%s%s, which does not count.",
                   finding_kind_name(finding), finding->metric->id ? " of " : "",
                   finding->metric->id ? finding->metric->label : "");
        if (!is_heap_covered)
            judge_doubt(judge,
                        "The heap of process %.0f grows by %s an iteration more than the calls "
                        "that create the known objects allocate. The objects may hold that, or it "
                        "may be another leak. To accept it, list a leak of heap as known too.",
                        finding->source.pid, format_bytes(finding->further_heap).text);
    }
    finding_list_free(&demands);
    finding_list_free(&all);
    judge->result.findings = others;
}
