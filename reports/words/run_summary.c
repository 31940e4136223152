#include "reports/kinds/run.h"

#include "reports/words/finding.h"

enum { SUMMARY_FINDINGS = 3, SUMMARY_BLIND_SPOTS = 3 };

void write_span(FILE *out, double span, const struct report *report)
{
    if (report->by_time)
        fputs(format_duration(span).text, out);
    else
        fprintf(out, "%s iteration%s", format_count(span).text, plural(span));
}

static char *subject_of(const struct finding *finding, const struct report *report)
{
    struct text text;
    write_finding_subject(text_open(&text), finding, report);
    return text_close(&text);
}

/* A finding that follows another in one sentence. */
static void write_clause(FILE *out, const struct finding *finding, const struct finding *before,
                         const struct report *report)
{
    char *subject = subject_of(finding, report);
    char *earlier = subject_of(before, report);
    fprintf(out, "%s ", text_is(subject, earlier) ? "it" : subject);
    wording_of(finding)->predicate(out, finding);
    free(subject);
    free(earlier);
}

/* Leaks first, as they lead to deaths, but a death is never crowded out by them. */
static size_t choose_findings(struct finding_list findings, const struct finding **chosen)
{
    bool has_others = false;
    FOR_EACH (finding, findings)
        has_others |= finding->kind != FINDING_LEAK;
    size_t count = 0;
    FOR_EACH (finding, findings)
        if (finding->kind == FINDING_LEAK && count + has_others < SUMMARY_FINDINGS)
            chosen[count++] = finding;
    FOR_EACH (finding, findings)
        if (finding->kind != FINDING_LEAK && count < SUMMARY_FINDINGS)
            chosen[count++] = finding;
    return count;
}

static void write_failure(FILE *out, const struct report *report)
{
    const struct finding *chosen[SUMMARY_FINDINGS];
    size_t count = choose_findings(report->findings, chosen);
    for (size_t i = 0; i < count; i++) {
        const char *message = chosen[i]->message;
        size_t length = strlen(message);
        char *usual = finding_message(chosen[i], report);
        fputs(i ? "; " : "", out);
        if (i && text_is(message, usual))
            write_clause(out, chosen[i], chosen[i - 1], report);
        else
            fwrite(message, 1, length - (length && message[length - 1] == '.'), out);
        free(usual);
    }
    size_t more = report->findings.count - count;
    if (report->findings.count == 1 && has_forecast(report->findings.items)) {
        fputs("; at this rate it ", out);
        write_forecast(out, report->findings.items);
    }
    if (more)
        fprintf(out, "; and %zu more finding%s", more, plural(more));
    fputc('.', out);
    if (report->end == END_GUARD || report->end == END_BUDGET || report->end == END_RUNNING) {
        fputs(*report->end_detail ? " " : "", out);
        write_sentence(out, report->end_detail);
    }
}

/* How well a reading shows a leak of host memory, or 0 if it does not. */
static int sharpness(const struct about *about)
{
    static const int ranks[METRIC_COUNT] = {
        [METRIC_RSS] = 2, [METRIC_RSS_ANON] = 3, [METRIC_HEAP] = 4};
    int rank = ranks[about_measure(about)->id];
    return rank ? rank : source_kind(&about->source) == PROCESS_LOG;
}

static bool is_on_device(const struct about *about)
{
    return about_measure(about)->id == METRIC_DEVICE_MEMORY;
}

/* For each process, and for its device memory apart, the reading that bounds what was missed: the
 * best metric, in the worker where it is least sharp. */
static struct reading_list bounding_readings(const struct report *report)
{
    struct reading_list bounds = {0};
    FOR_EACH (reading, report->readings) {
        const struct about *about = &reading->about;
        if (reading->verdict != READING_CLEAN || !(reading->could_miss > 0) ||
            !(is_on_device(about) || sharpness(about)))
            continue;
        struct reading *known = NULL;
        FOR_EACH (bound, bounds)
            if (is_on_device(&bound->about) == is_on_device(about) &&
                text_is(bound->about.source.process, about->source.process))
                known = bound;
        int gain = known ? sharpness(about) - sharpness(&known->about) : 0;
        if (!known && bounds.count < SUMMARY_BLIND_SPOTS)
            LIST_ADD(bounds, *reading);
        else if (known && (gain > 0 || (gain == 0 && reading->could_miss > known->could_miss)))
            *known = *reading;
    }
    return bounds;
}

/* The heap's bound says nothing of memory that is taken past malloc. */
static void write_coverage(FILE *out, struct reading_list bounds, const struct report *report)
{
    bool is_of_heap = false;
    FOR_EACH (bound, bounds)
        is_of_heap |= bound->about.metric->id == METRIC_HEAP;
    const struct reading *widest = NULL;
    FOR_EACH (reading, report->readings)
        if (reading->about.metric->id == METRIC_RSS_ANON &&
            source_kind(&reading->about.source) == PROCESS_WORKER &&
            reading->verdict == READING_CLEAN &&
            (!widest || reading->could_miss > widest->could_miss))
            widest = reading;
    if (!is_of_heap)
        return;
    fputs(" That covers the heap", out);
    if (widest) {
        fputs("; for other resident memory it is ", out);
        write_rate(out, widest->about.metric, UNIT_BYTES, widest->could_miss, report->by_time);
    }
    fputc('.', out);
}

static void write_blind_spots(FILE *out, const struct report *report)
{
    struct reading_list bounds = bounding_readings(report);
    FOR_EACH (bound, bounds) {
        const struct about *about = &bound->about;
        fputs(bound == bounds.items ? " It could have missed a leak of up to " : ", or ", out);
        write_rate(out, about_measure(about), about->unit, bound->could_miss, report->by_time);
        if (bounds.count > 1)
            fprintf(out, " in %s%s", source_kind(&about->source) == PROCESS_WORKER ? "the " : "",
                    source_kind(&about->source) == PROCESS_WORKER && report_get(report, "program")
                        ? "program"
                        : about->source.process);
    }
    fputs(bounds.count ? "." : "", out);
    write_coverage(out, bounds, report);
    free(bounds.items);
}

static void write_extent(FILE *out, const struct report *report)
{

    const json_t *log = report_get(report, "log");
    double completed = report->completed;
    double seconds = report->seconds;
    if (log) {
        double rows = json_get_count(log, "rows");
        fprintf(out, "%s row%s", format_count(rows).text, plural(rows));
    } else if (report->by_time && seconds > 0) {
        fputs(format_duration(seconds).text, out);
        return;
    } else {
        fprintf(out, "%s iteration%s", format_count(completed).text, plural(completed));
        if (*report->workload)
            fprintf(out, " of %s", report->workload);
    }
    if (seconds > 0)
        fprintf(out, " (%s)", format_duration(seconds).text);
}

static void write_pass(FILE *out, const struct report *report)
{
    fprintf(out, "No %sleak%s was found in ", report_count(report, "known_findings") ? "new " : "",
            report_get(report, "log") ? "" : " or fault");
    write_extent(out, report);
    fputc('.', out);
    write_blind_spots(out, report);
}

static void write_inconclusive(FILE *out, const struct report *report)
{
    const char *detail = report->end_detail;
    const char *doubt = text_of(json_array_get(report_get(report, "doubts"), 0));
    if (report->end == END_DONE && *doubt) {
        fputs("No verdict after ", out);
        write_extent(out, report);
        fputs(". ", out);
        write_sentence(out, doubt);
        return;
    }
    write_sentence(out, *detail ? detail : "The run stopped early");
    fprintf(out, " Nothing %swas found in ", report_count(report, "known_findings") ? "new " : "");
    write_extent(out, report);
    fputs(", but a run that has not finished cannot pass.", out);
}

static void write_error(FILE *out, const struct report *report)
{
    double completed = report->completed;
    const char *detail = report->end_detail;
    if (json_object_get(report_get(report, "program"), "pid")) {
        write_sentence(out, detail);
        return;
    }
    if (completed > 0)
        fprintf(out, "soak could not go on after iteration %s", format_count(completed).text);
    else
        fputs("soak could not run", out);
    fputs(*detail ? ": " : ".", out);
    write_sentence(out, detail);
}

void run_write_summary(FILE *out, const struct report *report)
{
    if (report->findings.count)
        write_failure(out, report);
    else if (report->verdict == VERDICT_PASS)
        write_pass(out, report);
    else if (report->verdict == VERDICT_ERROR)
        write_error(out, report);
    else
        write_inconclusive(out, report);
}

json_t *run_unavailable_monitors(const struct report *report)
{
    json_t *sentences = json_array();
    size_t index;
    json_t *monitor;
    json_array_foreach (report_get(report, "monitors"), index, monitor) {
        if (!json_is_false(json_object_get(monitor, "available")))
            continue;
        const char *reason = json_get_text(monitor, "reason");
        struct text text;
        FILE *out = text_open(&text);
        fprintf(out, "The %s monitor was unavailable%s", json_get_text(monitor, "name"),
                *reason ? ": " : ".");
        write_sentence(out, reason);
        json_array_append_new(sentences, text_close_json(&text));
    }
    return sentences;
}
