#include "core/model/finding.h"

DEFINE_MODEL(advice, ADVICE_MEMBERS);
DEFINE_MODEL(forecast, FORECAST_MEMBERS);
DEFINE_MODEL(api_call, API_CALL_MEMBERS);
DEFINE_MODEL(released_use, RELEASED_USE_MEMBERS);
DEFINE_MODEL(wrong_word, WRONG_WORD_MEMBERS);
DEFINE_MODEL(replay, REPLAY_MEMBERS);
DEFINE_MODEL(finding, FINDING_MEMBERS);

#define KIND_NAME(id, name, ...) #name,
const char *const finding_kind_names[] = {"", FINDING_KINDS(KIND_NAME) NULL};
const char *const owner_names[] = {"", "driver", "program", "library", "hardware", NULL};
const char *const death_phase_names[] = {"", "start", "setup", "loop", "teardown", NULL};
const char *const crashed_thread_names[] = {"", "caller", "driver", NULL};
const char *const replay_outcome_names[] = {"",        "reproduced", "passed",     "different",
                                            "skipped", "unfinished", "impossible", NULL};

#define KIND_ROW(id, name, ...) [FINDING_##id] = {__VA_ARGS__},
static const struct {
    const char *title;
    bool is_death;
} kinds[] = {[FINDING_OTHER] = {NULL, true}, FINDING_KINDS(KIND_ROW)};

struct finding finding_of_kind(enum finding_kind kind, const struct source *source)
{
    struct finding finding = finding_new();
    finding.kind = kind;
    if (source)
        finding.source = source_copy(source);
    return finding;
}

struct finding_list findings_in(const json_t *report)
{
    return finding_list_from_json(json_object_get(report, "findings"));
}

const char *finding_kind_name(const struct finding *finding)
{
    return finding->kind ? finding_kind_names[finding->kind]
                         : json_get_text(finding->extra, "kind");
}

const char *finding_kind_title(const struct finding *finding)
{
    return finding->kind ? kinds[finding->kind].title : finding_kind_name(finding);
}

bool finding_is_death(const struct finding *finding)
{
    return kinds[finding->kind].is_death;
}

const char *finding_culprit(const struct finding *finding)
{
    const char *call = *finding->caused_by.call        ? finding->caused_by.call
                       : finding->kind != FINDING_LEAK ? finding->call
                       : finding->sites.count          ? finding->sites.items[0].call
                                                       : "";
    return strchr(call, ' ') ? "" : call; /* such as "a driver thread" */
}

double finding_rate(const struct finding *finding)
{
    return is_known(finding->per_iteration) ? finding->per_iteration : finding->per_second;
}

bool finding_shows_in(const struct finding *finding, const struct metric *metric)
{
    FOR_EACH (other, finding->also_in)
        if (*other == metric)
            return true;
    return finding->metric == metric;
}

static bool may_show_in(const struct finding *leak, const struct metric *metric)
{
    return finding_shows_in(leak, metric) ||
           (leak->metric->is_host_memory && metric->is_host_memory);
}

/* Unless the leak's sites are known, and none of them is in that call. */
static bool may_allocate_in(const struct finding *leak, const char *call)
{
    FOR_EACH (site, leak->sites)
        if (text_is(site->call, call))
            return true;
    return !*call || !*finding_culprit(leak);
}

static bool leaks_match(const struct finding *wanted, const struct finding *found,
                        enum strictness strictness)
{
    bool share_metric =
        finding_shows_in(found, wanted->metric) || finding_shows_in(wanted, found->metric);
    return wanted->unit == found->unit &&
           (share_metric || (strictness == SAME_KIND && may_show_in(wanted, found->metric))) &&
           (strictness < SAME_CALL || may_allocate_in(found, finding_culprit(wanted)));
}

static bool symptoms_match(const struct finding *a, const struct finding *b)
{
    /* The Xid that comes with another kind of death depends on the monitor's timing. */
    return text_is(a->signal, b->signal) && numbers_agree(a->exit_status, b->exit_status) &&
           text_is(a->error, b->error) &&
           (a->kind != FINDING_DEVICE_FAULT || numbers_agree(a->xid, b->xid));
}

static bool calls_match(const struct finding *a, const struct finding *b)
{
    return text_is(a->call, b->call) ||
           (*finding_culprit(a) && text_is(finding_culprit(a), finding_culprit(b)));
}

bool findings_match(const struct finding *wanted, const struct finding *found,
                    enum strictness strictness)
{
    if (!text_is(finding_kind_name(wanted), finding_kind_name(found)) ||
        !text_is(wanted->source.process, found->source.process))
        return false;
    if (wanted->kind == FINDING_LEAK)
        return leaks_match(wanted, found, strictness);
    /* The other members of a driver's exit describe the worker, which may be anywhere. */
    if (strictness == SAME_KIND || wanted->kind == FINDING_DRIVER_EXIT)
        return true;
    return symptoms_match(wanted, found) &&
           (strictness < SAME_PHASE || !wanted->phase ||
            (wanted->phase == found->phase &&
             (strictness < SAME_CALL || calls_match(wanted, found))));
}

bool finding_ran_out_of_memory(const struct finding *death)
{
    return death->out_of_memory == ANSWER_YES || strstr(death->error, "OUT_OF_") ||
           strstr(death->error, "ALLOCATION_FAILURE");
}
