/* The report of a comparison. */
#include "reports/kinds/compare.h"

#include "reports/kinds/suite.h"
#include "reports/terminal/terminal.h"
#include "reports/words/finding.h"

enum { MOST_LINES = 30, MOST_DIFFERENCES = 10 };

static void write_speed(FILE *out, const struct change *change)
{
    fprintf(out, "%s takes %s, and took %s (%s times %s)",
            change->finding.metric->id == METRIC_STARTUP ? "starting" : "an iteration",
            format_duration(change->new_seconds).text, format_duration(change->old_seconds).text,
            format_number(change->times).text, change_kind_names[change->change]);
}

static void write_other_side(FILE *out, const struct change *change)
{
    const char *other = text_is(change->side, "new") ? "old" : "new";
    if (is_known(finding_rate(&change->old))) {
        fputs("; before, ", out);
        write_leak_rate(out, &change->old);
    } else if (is_known(change->old.iteration)) {
        fprintf(out, "; before, at iteration %s", format_count(change->old.iteration).text);
    } else if (change->change == CHANGE_UNDECIDED) {
        fprintf(out, " on the %s side; the %s one ", change->side, other);
        if (!is_known(change->other_iterations))
            fputs("has no run of this workload to hold against it", out);
        else
            fprintf(out, "%s in its %s iterations",
                    change->recurrence.comes_and_goes ? "may have escaped it by chance"
                                                      : "could not have shown it",
                    format_count(change->other_iterations).text);
    } else if (change->change == CHANGE_UNCHANGED && *change->side) {
        fprintf(out, "; the %s side grew alike", other);
    } else if (change->change == CHANGE_FIXED) {
        fputs(" on the old side only", out);
    }
}

static json_t *message_of(const json_t *json)
{
    struct change change = change_from_json(json);
    struct text text;
    FILE *out = text_open(&text);
    fprintf(out, "%s, %s: ", change.subject, change_kind_names[change.change]);
    if (is_known(change.times)) {
        write_speed(out, &change);
    } else {
        write_subject(out, &change.finding.source, NULL);
        fputc(' ', out);
        wording_of(&change.finding)->predicate(out, &change.finding);
        write_recurrence(out, &change.recurrence);
        fputs(change.slows_down ? ", and slows down with it" : "", out);
        write_other_side(out, &change);
    }
    change_free(&change);
    return text_close_json(&text);
}

static void write_summary(FILE *out, const struct report *report)
{
    const json_t *rows = report_get(report, "workloads");
    size_t compared = 0, open = count_with(rows, VERDICT_INCONCLUSIVE);
    for (size_t i = 0; i < json_array_size(rows); i++)
        compared += json_get_flag(json_array_get(rows, i), "compared");
    size_t regressions = report_count(report, "findings");
    if (regressions)
        fprintf(out, "%zu regression%s", regressions, plural((double)regressions));
    else
        fputs(report->verdict == VERDICT_PASS ? "No regression" : "No regression was seen", out);
    fprintf(out, " in %zu workload%s compared", compared, plural((double)compared));
    if (report_count(report, "fixed"))
        fprintf(out, "; %zu fixed or better", report_count(report, "fixed"));
    if (report_count(report, "unchanged"))
        fprintf(out, "; %zu finding%s unchanged", report_count(report, "unchanged"),
                plural((double)report_count(report, "unchanged")));
    if (open) {
        fputs("; it cannot tell for ", out);
        write_names_with(out, rows, VERDICT_INCONCLUSIVE);
    }
    fputc('.', out);
    if (compared && compared + open < json_array_size(rows))
        fputs(" The others were skipped.", out);
}

static void describe(FILE *out, const struct report *report, const char *folder)
{

    static const char *const lists[] = {"findings", "fixed", "unchanged", "undecided"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        size_t index;
        json_t *change;
        json_array_foreach (report_get(report, lists[i]), index, change)
            json_object_set_new(change, "message", message_of(change));
    }
    write_summary(out, report);
    const struct finding *drivers = report_advise_owners(report);
    /* The comparison's own folder also tells repro the last good version. */
    if (drivers && *json_get_text(drivers->extra, "run"))
        report_suggest(report, "Shrink a regression to a C program for the vendor:",
                       KEYS(report_program(report), "repro", folder));
    if (report->verdict == VERDICT_INCONCLUSIVE)
        report_suggest(
            report,
            "Run the same workloads on both sides, for the same --iters, and compare again.", NULL);
}

static void write_junit(struct junit *junit, const struct report *report)
{
    junit_suite(junit, "soak.compare");
    junit_property(junit, "old", json_get_text(report_get(report, "old"), "path"));
    junit_property(junit, "new", json_get_text(report_get(report, "new"), "path"));
    struct change_list changes = change_list_from_json(report_get(report, "findings"));
    struct finding_list findings = {0};
    FOR_EACH (change, changes) {
        text_set(&change->finding.workload, change->subject);
        LIST_ADD(findings, change->finding);
    }
    size_t index;
    const json_t *row;
    json_array_foreach (report_get(report, "workloads"), index, row) {
        struct junit_case test = {.name = json_get_text(row, "name"),
                                  .verdict = verdict_in(row),
                                  .message = json_get_text(row, "reason")};
        junit_findings_case(junit, test, findings);
    }
    FOR_EACH (finding, findings)
        if (finding->metric->id == METRIC_STARTUP &&
            is_known(changes.items[finding - findings.items].times))
            junit_findings_case(junit, (struct junit_case){.name = finding->workload}, findings);
    free(findings.items);
    change_list_free(&changes);
}

json_t *difference_text(const json_t *difference, const char *side)
{
    const json_t *value = json_object_get(difference, side);
    struct text text;
    FILE *out = text_open(&text);
    if (value_is_empty(value))
        fputs("none", out);
    else if (json_is_array(value) || json_is_object(value))
        json_dumpf(value, out, 0);
    else
        write_scalar(out, json_get_text(difference, "what"), value);
    return text_close_json(&text);
}

static void print_differences(FILE *out, const struct report *report)
{
    size_t count = report_count(report, "differences");
    for (size_t i = 0; i < count && i < MOST_DIFFERENCES; i++) {
        const json_t *difference = json_array_get(report_get(report, "differences"), i);
        json_t *old = difference_text(difference, "old");
        json_t *new = difference_text(difference, "new");
        char *line = xasprintf("%s: %s -> %s", json_get_text(difference, "what"), text_of(old),
                               text_of(new));
        terminal_paragraph(out, i ? "           " : "  Differs: ", line);
        free(line);
        json_decref(old);
        json_decref(new);
    }
    if (count > MOST_DIFFERENCES)
        fprintf(out, "           The report has %zu more.\n", count - MOST_DIFFERENCES);
}

/* Those that are open for another reason than an undecided finding. */
static void print_open_workloads(FILE *out, const struct report *report)
{
    size_t index, lines = 0;
    const json_t *row;
    json_array_foreach (report_get(report, "workloads"), index, row) {
        const json_t *new = json_object_get(row, "new");
        const char *summary = json_get_text(new, "summary");
        if (verdict_in(row) != VERDICT_INCONCLUSIVE || verdict_in(new) == VERDICT_PASS ||
            (verdict_in(new) == VERDICT_FAIL && !*summary) || lines++ >= MOST_LINES)
            continue;
        char *line = xasprintf("%s: %s%s%s", json_get_text(row, "name"),
                               json_get_text(row, "reason"), *summary ? " " : "", summary);
        terminal_paragraph(out, "  ? ", line);
        free(line);
    }
}

static void print_details(FILE *out, const struct report *report)
{
    static const char *const lists[][2] = {
        {"findings", "  * "}, {"fixed", "  + "}, {"undecided", "  ? "}};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *lines = json_array();
        size_t index;
        const json_t *change;
        json_array_foreach (report_get(report, lists[i][0]), index, change)
            json_array_append(lines, json_object_get(change, "message"));
        terminal_lines(out, lists[i][1], lines, MOST_LINES);
    }
    print_open_workloads(out, report);
    print_differences(out, report);
    terminal_remarks(out, report);
}

const struct report_kind compare_kind = {
    .name = "compare",
    .describe = describe,
    .write_junit = write_junit,
    .write_page = compare_write_page,
    .print_details = print_details,
};
