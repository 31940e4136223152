/* Pairs the runs of two sides, and gives the verdict. */
#include "jobs/compare/changes.h"

#include "core/base/alloc.h"
#include "core/base/json.h"
#include "core/model/report.h"
#include "engine/environment.h"
#include "jobs/compare/side.h"
#include "jobs/suite/digest.h"
#include "jobs/suite/turn.h"
#include "reports/words/text.h"

#include <stdlib.h>
#include <string.h>

struct comparison {
    json_t *report;
    struct side old, new;
    const struct compare_options *options;
    bool has_same_shape; /* the loops were submitted alike, so their speeds can be compared */
};

static bool has_same_shape(const json_t *old, const json_t *new)
{
    static const char *const keys[] = {"depth", "threads", "procs", "pinned", "graph", "churn"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *before = json_object_get(json_object_get(old, "options"), keys[i]);
        const json_t *now = json_object_get(json_object_get(new, "options"), keys[i]);
        if (before != now && !json_equal(before, now))
            return false;
    }
    return true;
}

static bool has_run(const json_t *subject)
{
    return completed_in(subject) > 0 || json_array_size(json_object_get(subject, "findings")) ||
           verdict_in(subject) == VERDICT_PASS;
}

/* It had its share of a suite's time, which on this machine is not enough. */
static bool is_too_slow(const json_t *subject)
{
    return verdict_in(subject) == VERDICT_INCONCLUSIVE &&
           completed_in(subject) < FEWEST_ITERATIONS && end_reason_in(subject) == END_DONE;
}

static bool differs(const json_t *old, const json_t *new)
{
    const char *before = json_get_text(old, "fingerprint");
    return *before && *json_get_text(new, "fingerprint") &&
           !json_text_is(new, "fingerprint", before);
}

/* Why the two cannot be held against each other, or NULL. */
static const char *obstacle_of(const json_t *old, const json_t *new)
{
    if (!has_run(old) || !has_run(new))
        return has_run(old)   ? "It ran on the old side only."
               : has_run(new) ? "It ran on the new side only."
                              : "It ran on neither side.";
    if (is_too_slow(old) && is_too_slow(new))
        return "It ran too few iterations for a verdict on either side.";
    /* A burn tests whatever memory is free. */
    if (differs(old, new) &&
        !(json_object_get(old, "tested_bytes") && json_object_get(new, "tested_bytes")))
        return "The workload or its parameters differ between the two sides.";
    return NULL;
}

static json_t *row_of(const json_t *old, const json_t *new)
{
    const json_t *either = new ? new : old;
    const char *node = json_get_text(either, "node");
    const char *name = json_get_text(either, "name");
    json_t *row =
        json_pack("{so so s[]}", "name", json_textf("%s%s%s", node, *node ? "/" : "", name),
                  "workload", json_text(name), "changes");
    json_copy_members(row, either, KEYS("node"));
    for (int i = 0; i < 2; i++) {
        if (!(i ? new : old))
            continue;
        json_t *brief = json_object();
        json_copy_members(brief, i ? new : old, KEYS("verdict", "iterations", "startup"));
        json_object_set_new(row, i ? "new" : "old", brief);
    }
    return row;
}

static bool has_change(const json_t *row, const char *change)
{
    const json_t *changes = json_object_get(row, "changes");
    for (size_t i = 0; i < json_array_size(changes); i++)
        if (strcmp(json_string_value(json_array_get(changes, i)), change) == 0)
            return true;
    return false;
}

static bool differ_only_in_figures(const char *one, const char *other)
{
    static const char figures[] = "0123456789.,";
    for (;; one++, other++) {
        one += strspn(one, figures);
        other += strspn(other, figures);
        if (!*one || *one != *other)
            return *one == *other;
    }
}

/* A finding that both sides have says nothing of what else is open. NULL if there is none. */
static json_t *new_doubt(const json_t *old, const json_t *new)
{
    if (verdict_in(new) != VERDICT_FAIL || end_reason_in(new) != END_DONE)
        return NULL;
    size_t index, n;
    json_t *doubt, *known;
    json_array_foreach (json_object_get(new, "doubts"), index, doubt) {
        bool is_shared = false;
        json_array_foreach (json_object_get(old, "doubts"), n, known)
            is_shared |= differ_only_in_figures(text_of(doubt), text_of(known));
        if (!is_shared)
            return doubt;
    }
    return NULL;
}

/* Whether the new side left open what the old one would be held against. */
static const char *doubt_of(const struct pair *pair, const json_t *old, const json_t *new,
                            bool is_open)
{
    if (verdict_in(new) == VERDICT_SKIPPED)
        return has_run(old) ? "The new device or driver cannot run it any more." : NULL;
    if (verdict_in(new) == VERDICT_ERROR)
        return "It could not run on the new side.";
    if (verdict_in(new) == VERDICT_INCONCLUSIVE && !(is_too_slow(old) && is_too_slow(new)) &&
        !(pair->old.run.json && doubts_are_shared(&pair->new, &pair->old)))
        return "It is inconclusive on the new side.";
    if (new_doubt(old, new))
        return "Beside its findings, the new side has a doubt.";
    /* What the new side was not asked to run is no question. */
    return is_open && new
               ? "One side did not run or see far enough to speak of the other's finding."
               : NULL;
}

static void judge_row(const struct pair *pair, const json_t *old, const json_t *new,
                      const char *obstacle, bool is_open)
{
    json_t *row = pair->row;
    const char *doubt = doubt_of(pair, old, new, is_open);
    bool is_worse = has_change(row, "new") || has_change(row, "worse") || has_change(row, "slower");
    verdict_set(row, is_worse   ? VERDICT_FAIL
                     : doubt    ? VERDICT_INCONCLUSIVE
                     : obstacle ? VERDICT_SKIPPED
                                : VERDICT_PASS);
    json_object_set_new(row, "compared", json_boolean(!obstacle));
    if (!is_worse && (doubt || obstacle))
        json_set_text(row, "reason",
                      obstacle && has_run(new) ? obstacle
                      : doubt                  ? doubt
                                               : obstacle);
    if (verdict_in(new) == VERDICT_ERROR || verdict_in(new) == VERDICT_SKIPPED)
        json_copy_members(json_object_get(row, "new"), new, KEYS("summary"));
    json_t *beside_findings = new_doubt(old, new);
    if (beside_findings)
        json_object_set(json_object_get(row, "new"), "summary", beside_findings);
    json_append(pair->report, "workloads", row);
}

static void add_overview(const struct pair *pair)
{
    FOR_EACH (curve, pair->new.curves) {
        const struct about *about = &curve->about;
        if (curve_of(&pair->new, &about->source, about->metric) == curve &&
            (about->role == ROLE_JUDGED || about->metric->id == METRIC_RATE))
            chart_add(pair, &about->source, about->metric, true);
    }
}

static struct compared compared_open(const struct side *side, const json_t *subject,
                                     bool with_curves)
{
    json_t *curves = with_curves ? side_curves(side, subject) : NULL;
    struct compared compared = {report_open(subject), reading_list_from_json(curves),
                                recurrence_from_json(json_object_get(subject, "recurrence"))};
    json_decref(curves);
    return compared;
}

static void compared_close(struct compared *compared)
{
    report_close(&compared->run);
    reading_list_free(&compared->curves);
    recurrence_free(&compared->recurrence);
}

/* Lists the findings of two runs that cannot be held against each other. */
static bool list_apart(const struct pair *pair)
{
    struct pair only_old = *pair, only_new = *pair;
    only_old.new = only_new.old = compared_open(NULL, NULL, false);
    bool is_open = changes_in_findings(&only_old);
    return changes_in_findings(&only_new) || is_open;
}

static void compare_pair(const struct comparison *comparison, const json_t *old, const json_t *new)
{
    const char *obstacle = obstacle_of(old, new);
    bool is_alone = json_array_size(comparison->new.subjects) == 1;
    bool is_quiet = verdict_in(old) == VERDICT_PASS && verdict_in(new) == VERDICT_PASS;
    bool wants_curves = !obstacle && (is_alone || !is_quiet);
    char *folder = side_folder_of(&comparison->new, new);
    struct pair pair = {comparison->report, row_of(old, new),
                        compared_open(&comparison->old, old, wants_curves),
                        compared_open(&comparison->new, new, wants_curves), folder};
    bool is_open = obstacle ? list_apart(&pair) : changes_in_findings(&pair);
    if (!obstacle && comparison->has_same_shape && !differs(old, new))
        changes_in_speed(&pair, comparison->options);
    if (is_alone)
        add_overview(&pair);
    judge_row(&pair, old, new, obstacle, is_open);
    free(folder);
    compared_close(&pair.old);
    compared_close(&pair.new);
}

static json_t *key_of(const json_t *subject, const char *place)
{
    return json_textf("%s/%s/%s", place, json_get_text(subject, place),
                      json_get_text(subject, "name"));
}

/* A node is held against itself, or where the fleets had other nodes against one like it. */
static const char *const places[] = {"node", "model"};

static json_t *index_subjects(const json_t *subjects)
{
    json_t *index = json_object();
    for (size_t i = 0; i < json_array_size(subjects) * COUNT_OF(places); i++) {
        const json_t *subject = json_array_get(subjects, i / COUNT_OF(places));
        json_t *key = key_of(subject, places[i % COUNT_OF(places)]);
        if (!json_object_get(index, json_string_value(key)))
            json_object_set_new(index, json_string_value(key),
                                json_integer((json_int_t)(i / COUNT_OF(places))));
        json_decref(key);
    }
    return index;
}

static void compare_subjects(const struct comparison *comparison)
{
    const json_t *olds = comparison->old.subjects;
    const json_t *news = comparison->new.subjects;
    json_t *index = index_subjects(olds);
    bool *is_paired = xcalloc(json_array_size(olds) + 1, sizeof *is_paired);
    for (size_t i = 0; i < json_array_size(news); i++) {
        const json_t *new = json_array_get(news, i);
        /* Two runs are a pair, whatever their workloads are called. */
        bool are_runs = json_array_size(olds) == 1 && json_array_size(news) == 1;
        size_t at = are_runs ? 0 : json_array_size(olds);
        for (size_t n = 0; n < COUNT_OF(places) && at == json_array_size(olds); n++) {
            json_t *key = key_of(new, places[n]);
            if (json_object_get(index, json_string_value(key)))
                at = json_get_count(index, json_string_value(key));
            json_decref(key);
        }
        is_paired[at] = true;
        compare_pair(comparison, json_array_get(olds, at), new);
    }
    for (size_t i = 0; i < json_array_size(olds); i++)
        if (!is_paired[i])
            compare_pair(comparison, json_array_get(olds, i), NULL);
    free(is_paired);
    json_decref(index);
}

static enum verdict verdict_of(json_t *report)
{
    struct tally tally = {.findings = json_array_size(json_object_get(report, "findings"))};
    size_t index;
    const json_t *row;
    json_array_foreach (json_object_get(report, "workloads"), index, row) {
        tally.settled += json_get_flag(row, "compared");
        tally.doubts += verdict_in(row) == VERDICT_INCONCLUSIVE;
    }
    if (!tally.settled)
        json_append(report, "doubts", json_text("No workload ran alike on both sides."));
    return tally_verdict(tally);
}

static json_t *describe_side(const struct side *side)
{
    json_t *about = json_pack("{so}", "path", json_text(side->path));
    json_copy_members(about, side->report, KEYS("kind", "verdict", "summary"));
    json_copy_members(about, side->typical, KEYS("backend", "device"));
    json_copy_members(about, json_object_get(side->report, "environment"), KEYS("host", "started"));
    return about;
}

static json_t *compare_sides(struct comparison *comparison)
{
    const json_t *old = comparison->old.typical;
    const json_t *new = comparison->new.typical;
    json_t *report = comparison->report =
        report_new("compare", KEYS("findings", "fixed", "unchanged", "undecided", "doubts", "notes",
                                   "differences", "workloads", "charts"));
    json_object_set_new(report, "old", describe_side(&comparison->old));
    json_object_set_new(report, "new", describe_side(&comparison->new));
    json_object_set_new(report, "environment", environment_describe(NULL));
    json_copy_members(report, new, KEYS("backend", "device"));
    comparison->has_same_shape = has_same_shape(old, new);
    if (!comparison->has_same_shape)
        json_append(report, "notes",
                    json_text("Speed is not compared: the two sides ran with different options."));
    compare_subjects(comparison);
    changes_in_startup(report);
    changes_in_environment(report, old, new);
    verdict_set(report, verdict_of(report));
    return report;
}

json_t *compare_paths(const char *old_path, const char *new_path,
                      const struct compare_options *options, struct error *error)
{
    struct comparison comparison = {.options = options};
    bool loaded =
        side_load(&comparison.old, old_path, error) && side_load(&comparison.new, new_path, error);
    json_t *report = loaded ? compare_sides(&comparison) : NULL;
    side_free(&comparison.old);
    side_free(&comparison.new);
    return report;
}
