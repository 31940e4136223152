/* The one sentence that states a finding. */
#include "reports/words/finding.h"

#include <ctype.h>

/* Below these, a rate is easier to read as "1 every so many". */
#define RARE_COUNT 0.5
#define RARE_OBJECTS 0.75
#define RARE_BYTES 0.01

/* Whether a reading belongs to another process of the same name. */
static bool has_namesake(const struct source *source, const struct report *report)
{
    FOR_EACH (reading, report->readings)
        if (fabs(reading->about.source.pid - source->pid) > 0 &&
            text_is(reading->about.source.process, source->process))
            return true;
    return false;
}

static bool write_device(FILE *out, const struct source *source, const struct report *report,
                         const char *before)
{
    if (!report || report_count(report, "devices") < 2 || !(source->device >= 0))
        return false;
    const json_t *device = json_array_get(report_get(report, "devices"), (size_t)source->device);
    fprintf(out, "%s %.0f", before, source->device);
    if (*json_get_text(device, "name"))
        fprintf(out, " (%s)", json_get_text(device, "name"));
    return true;
}

void write_subject(FILE *out, const struct source *source, const struct report *report)
{
    enum process_kind kind = source_kind(source);
    if (kind == PROCESS_WORKER && (*source->command || (report && report_get(report, "program")))) {
        if (is_known(source->rank))
            fprintf(out, "rank %.0f of ", source->rank);
        fputs("the program", out);
    } else if (kind == PROCESS_WORKER || !*source->process) {
        if (is_known(source->worker) && report && report_count(report, "workers") > 1)
            fprintf(out, "worker %.0f", source->worker);
        else
            fputs("the worker", out);
        write_device(out, source, report, " on device");
    } else if (kind == PROCESS_NAMED) {
        fputs(source->process, out);
        if (report && has_namesake(source, report))
            fprintf(out, " (pid %.0f)", source->pid);
    } else if (kind != PROCESS_DEVICE || !write_device(out, source, report, "device")) {
        fprintf(out, "the %s", source->process);
    }
    if (*source->host)
        fprintf(out, " on %s", source->host);
}

/* A leak inside a watched program is told of its owner. */
void write_finding_subject(FILE *out, const struct finding *finding, const struct report *report)
{
    bool is_watched_leak = finding->kind == FINDING_LEAK && *finding->source.command;
    if (!is_watched_leak || (finding->owner != OWNER_DRIVER && finding->owner != OWNER_LIBRARY)) {
        write_subject(out, &finding->source, report);
        return;
    }
    if (finding->owner == OWNER_DRIVER)
        fputs("the driver", out);
    else
        fprintf(out, "the library %s", finding->library);
    if (is_known(finding->source.rank))
        fprintf(out, " in rank %.0f", finding->source.rank);
}

void write_unreleased(FILE *out, const struct leak_site *site)
{
    if (site->per_iteration < RARE_OBJECTS)
        fprintf(out, "1 %s every %s iterations", site->type,
                format_number(1 / site->per_iteration).text);
    else
        fprintf(out, "%s %s an iteration", format_number(site->per_iteration).text, site->type);
    fprintf(out, ", from %s%s%s, never released", site->call, *site->location ? " at " : "",
            site->location);
    if (site->bytes_each > 0)
        fprintf(out, " (%s each)", format_bytes(site->bytes_each).text);
}

void write_rate(FILE *out, const struct metric *metric, enum unit unit, double rate, bool by_time)
{
    const char *per = by_time ? "second" : "iteration";
    bool is_rare = rate > 0 && rate < (metric->counts ? RARE_COUNT : RARE_BYTES);
    struct formatted amount =
        (unit == UNIT_BYTES ? format_bytes : format_number)(is_rare ? 1 : rate);
    fputs(amount.text, out);
    if (unit == UNIT_BYTES && metric->leak_of)
        fprintf(out, " of %s", metric->leak_of);
    else if (unit != UNIT_BYTES && metric->counts)
        fprintf(out, " %s%s", metric->counts, text_is(amount.text, "1") ? "" : "s");
    if (is_rare)
        fprintf(out, " every %s %ss", format_number(1 / rate).text, per);
    else
        fprintf(out, " per %s", per);
}

void write_leak_rate(FILE *out, const struct finding *leak)
{
    write_rate(out, leak->metric, leak->unit, finding_rate(leak), !is_known(leak->per_iteration));
}

bool has_forecast(const struct finding *finding)
{
    return is_known(finding->limit.iteration) || is_known(finding->limit.seconds);
}

void write_forecast(FILE *out, const struct finding *finding)
{
    const struct forecast *limit = &finding->limit;
    bool is_count = limit->metric->id ? limit->metric->counts != NULL : finding->unit != UNIT_BYTES;
    fprintf(out, "reaches its limit of %s (%s)",
            (is_count ? format_count : format_bytes)(limit->value).text, limit->name);
    if (is_known(limit->iteration))
        fprintf(out, " at iteration %s%s", format_count(limit->iteration).text,
                limit->seconds > 0 ? "," : "");
    if (limit->seconds > 0)
        fprintf(out, " about %s after the start", format_duration(limit->seconds).text);
}

void write_recurrence(FILE *out, const struct recurrence *recurrence)
{
    if (recurrence->comes_and_goes == ANSWER_YES)
        fprintf(out, " (it comes and goes: %.0f death%s in %.0f runs and %s iterations)",
                recurrence->deaths, plural(recurrence->deaths), recurrence->runs,
                format_count(recurrence->iterations).text);
}

char *finding_message(const struct finding *finding, const struct report *report)
{
    struct text text;
    write_finding_subject(text_open(&text), finding, report);
    fputc(' ', text.out);
    wording_of(finding)->predicate(text.out, finding);
    char *sentence = text_close(&text);
    /* The name of a process keeps its case. */
    if (source_kind(&finding->source) != PROCESS_NAMED || !*finding->source.process)
        sentence[0] = (char)toupper((unsigned char)sentence[0]);
    return sentence;
}
