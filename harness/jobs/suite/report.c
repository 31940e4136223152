/* A suite's report, from its state and the digests of its runs. */
#include "jobs/suite/suite.h"

#include "core/base/json.h"
#include "core/base/units.h"
#include "core/model/report.h"
#include "jobs/suite/digest.h"
#include "jobs/suite/known.h"
#include "jobs/suite/qualification.h"
#include "jobs/suite/recurrence.h"
#include "jobs/suite/turn.h"
#include "reports/kinds/suite.h"
#include "reports/words/finding.h"
#include "reports/words/text.h"

#include <string.h>

/* A run numbers only the devices that it had. */
static void renumber_device(json_t *about, const json_t *member)
{
    json_t *index =
        json_array_get(json_object_get(member, "devices"), json_get_count(about, "device"));
    if (index && json_is_integer(json_object_get(about, "device")))
        json_object_set(about, "device", index);
}

static json_t *recurrence_for(const json_t *member, const struct report *run)
{
    json_t *repeated = json_object_get(member, "recurrence");
    return !death_in_loop(run) ? NULL : repeated ? repeated : report_get(run, "recurrence");
}

static void add_name_to_message(struct finding *finding, const json_t *member,
                                const struct report *run)
{
    struct text text;
    struct recurrence recurrence = recurrence_from_json(recurrence_for(member, run));
    fprintf(text_open(&text), "%s: %s", finding->folder, finding->message);
    if (finding->phase == DIED_IN_LOOP)
        write_recurrence(text.out, &recurrence);
    char *message = text_close(&text);
    text_set(&finding->message, message);
    free(message);
    recurrence_free(&recurrence);
}

/* What is wrong with a device shows under each load, and is one finding. */
static bool is_told_already(const json_t *list, const json_t *finding)
{
    size_t index;
    const json_t *other;
    json_array_foreach (list, index, other)
        if (json_text_is(other, "kind", finding_kind_names[FINDING_HEALTH]) &&
            json_text_is(other, "error", json_get_text(finding, "error")) &&
            json_get_count(other, "device") == json_get_count(finding, "device"))
            return true;
    return false;
}

/* Returns whether the finding is a known one. `is_excused` if all before it were, such as a leak.
 */
static bool add_finding(json_t *report, const struct suite *suite, const json_t *member,
                        const struct report *run, size_t index, bool is_excused)
{
    struct finding *finding = &run->findings.items[index];
    const char *name = json_get_text(member, "name");
    const char *repeats = json_get_text(member, "repeats");
    text_set(&finding->workload, *repeats ? repeats : name);
    text_set(&finding->folder, name);
    if (json_object_get(member, "found_after"))
        text_setf(&finding->workload_file, "%s/" SUITE_FAULTS "/%s" WORKLOAD_EXTENSION,
                  suite->folder, name);
    add_name_to_message(finding, member, run);
    advice_list_free(&finding->advice);
    finding->reading = NAN;
    const json_t *shown = json_array_get(report_get(run, "charts"), index);
    if (json_is_object(shown)) {
        json_t *chart = json_deep_copy(shown);
        renumber_device(chart, member);
        json_set_text(chart, "workload", name);
        finding->reading = (double)json_array_size(json_object_get(report, "readings"));
        json_append(report, "readings", chart);
    }
    const json_t *entry = known_entry_for(json_object_get(suite->state, "known"), finding);
    bool is_known =
        entry ? known_allows(entry, finding) : is_excused && follows_from_leak(run, finding);
    finding->highest_known = json_get_number(entry, "highest");
    json_t *json = finding_to_json(finding);
    renumber_device(json, member);
    const char *list = is_known ? "known_findings" : "findings";
    if (is_told_already(json_object_get(report, list), json))
        json_decref(json);
    else
        json_append(report, list, json);
    return is_known;
}

static void add_libraries(json_t *report, const json_t *digest)
{
    json_t *environment = json_object_get(report, "environment");
    json_copy_members(environment, digest, KEYS("loader"));
    size_t index;
    json_t *library;
    json_array_foreach (json_object_get(digest, "libraries"), index, library) {
        const char *path = json_get_text(library, "path");
        const json_t *listed = json_object_get(environment, "libraries");
        size_t at = 0;
        while (at < json_array_size(listed) &&
               !json_text_is(json_array_get(listed, at), "path", path))
            at++;
        if (strstr(path, "/" CACHE_FOLDER "/"))
            continue;
        if (at == json_array_size(listed))
            json_append(environment, "libraries", json_incref(library));
        else if (!json_text_is(json_array_get(listed, at), "build_id",
                               json_get_text(library, "build_id")))
            json_set_text(report, "replaced_library", path);
    }
}

static void judge_run(json_t *entry, json_t *report, const struct suite *suite,
                      const json_t *member, const json_t *digest)
{
    struct report run = report_open(digest);
    json_copy_members(entry, digest,
                      KEYS("verdict", "summary", "iterations", "end", "could_miss", "fingerprint",
                           "readings", "startup", "rate", "quickest_seconds", "others_cpu",
                           "journal_bytes", "load"));
    json_set_text(entry, "folder", json_get_text(member, "name"));
    json_set_count(entry, "runs", json_get_count(member, "runs"));
    if (recurrence_for(member, &run))
        json_object_set(entry, "recurrence", recurrence_for(member, &run));
    size_t index;
    json_t *reading;
    json_array_foreach (json_object_get(entry, "readings"), index, reading)
        renumber_device(reading, member);
    json_array_foreach (json_object_get(entry, "load"), index, reading)
        renumber_device(reading, member);
    add_libraries(report, digest);

    size_t known = 0;
    for (size_t i = 0; i < run.findings.count; i++)
        known += add_finding(report, suite, member, &run, i, known > 0 && known == i);
    if (known && known == run.findings.count) {
        /* A known leak says nothing of what else is open. */
        bool is_open = run.end == END_DONE && report_count(&run, "doubts");
        verdict_set(entry, is_open ? VERDICT_INCONCLUSIVE : VERDICT_KNOWN);
        if (is_open)
            json_object_set(entry, "summary", json_array_get(report_get(&run, "doubts"), 0));
    }
    if (run.verdict == VERDICT_PASS && run.completed < run.requested) {
        verdict_set(entry, VERDICT_INCONCLUSIVE);
        json_object_set_new(entry, "summary",
                            json_textf("The suite's time allowed only %s of the iterations.",
                                       format_count(run.completed).text));
    }
    report_close(&run);
}

static json_t *entry_of(json_t *report, const struct suite *suite, const json_t *member)
{
    const json_t *digest = json_object_get(suite->digests, json_get_text(member, "name"));
    const char *skipped = json_get_text(member, "skipped");
    json_t *entry = json_object();
    json_copy_members(entry, member, KEYS("name", "tags"));
    json_copy_members(entry, json_object_get(member, "workload"), KEYS("about"));
    if (digest) {
        judge_run(entry, report, suite, member, digest);
    } else {
        bool is_skipped = *skipped && !member_can_run(member);
        verdict_set(entry, is_skipped ? VERDICT_SKIPPED : VERDICT_INCONCLUSIVE);
        json_set_text(entry, "summary", is_skipped ? skipped : "The suite ended before its turn.");
    }
    json_copy_members(entry, member, KEYS("tested_bytes", "found_after"));
    if (*skipped)
        json_set_text(entry, "reason", skipped);
    if (*skipped && member_can_run(member))
        json_append(report, "notes",
                    json_textf("%s was skipped on some devices: %s", json_get_text(member, "name"),
                               skipped));
    return entry;
}

static void add_totals(json_t *report)
{
    json_t *counts = json_pack("{si si si si si si}", "pass", 0, "fail", 0, "known", 0,
                               "inconclusive", 0, "error", 0, "skipped", 0);
    double completed = 0, seconds = 0;
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, "workloads"), index, entry) {
        const char *verdict = json_get_text(entry, "verdict");
        const json_t *iterations = json_object_get(entry, "iterations");
        json_set_count(counts, verdict, json_get_count(counts, verdict) + 1);
        completed += (double)json_get_count(iterations, "completed");
        seconds += json_number_value(json_object_get(iterations, "seconds"));
    }
    json_object_set_new(report, "counts", counts);
    json_object_set_new(report, "iterations",
                        json_pack("{sn so so so}", "requested", "completed",
                                  json_quantity(completed), "per_second",
                                  json_quantity(seconds > 0 ? completed / seconds : 0), "seconds",
                                  json_quantity(seconds)));
}

/* An entry that nothing matches would hide the fault if it came back. */
static void note_unused_entries(json_t *report, const struct suite *suite)
{
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(suite->state, "known"), index, entry) {
        const char *name = json_get_text(entry, "workload");
        if (verdict_in(json_object_get(suite->digests, name)) == VERDICT_PASS)
            json_append(report, "notes",
                        json_textf("The known %s of %s (line %.0f) did not show in this run.",
                                   json_get_text(entry, "kind"), name,
                                   json_get_number(entry, "line")));
    }
}

static enum verdict verdict_of(json_t *report)
{
    const json_t *entries = json_object_get(report, "workloads");
    enum end_reason end = end_reason_in(report); /* unknown while it goes on in this process */
    if (end && end != END_DONE && end != END_ERROR)
        json_append(report, "doubts",
                    json_text(json_get_text(json_object_get(report, "end"), "detail")));
    if (*json_get_text(report, "replaced_library"))
        json_append(report, "doubts",
                    json_textf("%s was replaced while the suite ran.",
                               json_get_text(report, "replaced_library")));
    json_object_del(report, "replaced_library");
    struct tally tally = {.errors = end == END_ERROR || count_with(entries, VERDICT_SKIPPED) ==
                                                            json_array_size(entries),
                          .doubts = json_array_size(json_object_get(report, "doubts")) + !end};
    for (size_t i = 0; i < json_array_size(entries); i++)
        tally_add(&tally, verdict_in(json_array_get(entries, i)));
    return tally_verdict(tally);
}

/* The workloads that showed nothing are one entry. */
static void add_search(json_t *report, const struct suite *suite)
{
    struct hunt_figures hunt = hunt_figures_from_json(json_object_get(suite->state, "hunt"));
    json_t *entry =
        json_pack("{ss ss s{so so}}", "name", "search", "about",
                  "The generated workloads that showed no new fault", "iterations", "completed",
                  json_quantity(hunt.iterations), "seconds", json_quantity(hunt.screening_seconds));
    FOR_EACH (file, hunt.unconfirmed)
        json_append(
            report, "doubts",
            json_textf("%s/%s showed a fault that could not be confirmed.", suite->folder, *file));
    verdict_set(entry, hunt.workloads > 0 && !hunt.unconfirmed.count ? VERDICT_PASS
                                                                     : VERDICT_INCONCLUSIVE);
    json_object_set_new(
        entry, "summary",
        json_textf("%s workloads ran, and %zu showed a fault that could not be confirmed.",
                   format_count(hunt.workloads).text, hunt.unconfirmed.count));
    json_append(report, "workloads", entry);
    json_copy_members(report, suite->state, KEYS("hunt"));
    hunt_figures_free(&hunt);
}

json_t *suite_report(const struct suite *suite)
{
    json_t *report = report_new(
        "suite", KEYS("findings", "known_findings", "doubts", "notes", "workloads", "readings"));
    json_copy_members(report, suite->state,
                      KEYS("backend", "devices", "options", "seconds", "end", "environment"));
    json_object_set(report, "device", json_array_get(json_object_get(report, "devices"), 0));
    size_t index;
    const json_t *member;
    json_array_foreach (suite_members(suite), index, member)
        if (json_object_get(report, "device"))
            json_append(report, "workloads", entry_of(report, suite, member));
    if (json_object_get(suite->state, "hunt"))
        add_search(report, suite);
    add_totals(report);
    note_unused_entries(report, suite);
    if (json_text_is(json_object_get(report, "options"), "preset", QUALIFICATION))
        json_object_set_new(report, "load", qualification_load(suite));
    verdict_set(report, verdict_of(report));
    return report;
}
