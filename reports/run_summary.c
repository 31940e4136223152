#include "reports/run.h"

#include "base/json.h"
#include "reports/finding.h"
#include "reports/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SUMMARY_FINDINGS = 3, SUMMARY_DOUBTS = 2 };

static bool same_subject(const json_t *one, const json_t *other, const json_t *report)
{
    struct text texts[2];
    write_subject(text_open(&texts[0]), one, report);
    write_subject(text_open(&texts[1]), other, report);
    char *first = text_close(&texts[0]);
    char *second = text_close(&texts[1]);
    bool same = strcmp(first, second) == 0;
    free(first);
    free(second);
    return same;
}

/* Leaks first, as they lead to deaths, but a death is never crowded out by them. */
static size_t choose_findings(const json_t *findings, const json_t *chosen[SUMMARY_FINDINGS])
{
    size_t index;
    json_t *finding;
    size_t others = 0;
    json_array_foreach (findings, index, finding)
        others += !json_text_is(finding, "kind", "leak");
    size_t count = 0;
    json_array_foreach (findings, index, finding)
        if (json_text_is(finding, "kind", "leak") && count + (others > 0) < SUMMARY_FINDINGS)
            chosen[count++] = finding;
    json_array_foreach (findings, index, finding)
        if (!json_text_is(finding, "kind", "leak") && count < SUMMARY_FINDINGS)
            chosen[count++] = finding;
    return count;
}

static void write_failure(FILE *out, const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    const json_t *chosen[SUMMARY_FINDINGS];
    size_t count = choose_findings(findings, chosen);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "; " : "", out);
        json_t *usual = finding_message(chosen[i], report);
        if (i && json_text_is(chosen[i], "message", text_of(usual)) &&
            same_subject(chosen[i - 1], chosen[i], report)) {
            fputs("it ", out);
            write_predicate(out, chosen[i]);
        } else {
            const char *message = json_get_text(chosen[i], "message");
            size_t length = strlen(message);
            fwrite(message, 1, length - (length && message[length - 1] == '.'), out);
        }
        json_decref(usual);
    }
    size_t more = json_array_size(findings) - count;
    if (more)
        fprintf(out, "; and %zu more finding%s", more, plural(more));
    fputc('.', out);

    const json_t *end = json_object_get(report, "end");
    if (json_text_is(end, "reason", "guard") || json_text_is(end, "reason", "budget") ||
        json_text_is(end, "reason", "running")) {
        fputs(*json_get_text(end, "detail") ? " " : "", out);
        write_sentence(out, json_get_text(end, "detail"));
    }
}

static const char *axis_unit(const json_t *report)
{
    return json_text_is(report, "axis", "time") ? "second" : "iteration";
}

/* The most sensitive clean reading of host memory in the process that `like` belongs to. */
static const json_t *sharpest_reading(const json_t *report, const json_t *like)
{
    const json_t *best = NULL;
    size_t index;
    json_t *reading;
    json_array_foreach (json_object_get(report, "readings"), index, reading) {
        double miss = json_get_number(reading, "could_miss");
        if (json_text_is(reading, "process", json_get_text(like, "process")) &&
            json_text_is(reading, "metric", json_get_text(like, "metric")) &&
            json_text_is(reading, "verdict", "clean") && miss >= 0 &&
            !(json_get_number(best, "could_miss") >= miss))
            best = reading;
    }
    return best;
}

json_t *run_blind_spots(const json_t *report)
{
    json_t *sentences = json_array();
    size_t index;
    json_t *reading;
    json_array_foreach (json_object_get(report, "readings"), index, reading) {
        if (sharpest_reading(report, reading) != reading)
            continue;
        struct text text;
        FILE *out = text_open(&text);
        write_leak_rate(out, reading, json_get_number(reading, "could_miss"), axis_unit(report));
        json_array_append_new(sentences, text_close_json(&text));
    }
    return sentences;
}

static void write_extent(FILE *out, const json_t *report)
{
    const json_t *iterations = json_object_get(report, "iterations");
    double completed = json_get_count(iterations, "completed");
    fprintf(out, "%s iteration%s", format_count(completed).text, plural(completed));
}

json_t *run_summary(const json_t *report)
{
    struct text text;
    FILE *out = text_open(&text);
    if (json_array_size(json_object_get(report, "findings"))) {
        write_failure(out, report);
    } else if (json_text_is(report, "verdict", "pass")) {
        fputs("Nothing was found in ", out);
        write_extent(out, report);
        fputc('.', out);
    } else {
        const char *detail = json_get_text(json_object_get(report, "end"), "detail");
        write_sentence(
            out, *detail ? detail : text_of(json_array_get(json_object_get(report, "doubts"), 0)));
    }
    return text_close_json(&text);
}
