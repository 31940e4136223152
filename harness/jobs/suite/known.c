#include "jobs/suite/known.h"

#include "core/base/alloc.h"
#include "core/base/escape.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/model/known.h"
#include "reports/words/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A rate differs a little from run to run, even beyond its interval. */
#define HEADROOM 1.25

static double highest_for(const struct finding *finding)
{
    double rate = HEADROOM * fmax(finding->interval.high, finding_rate(finding));
    double unit = pow(10, floor(log10(rate)) - 1);
    return rate > 0 ? ceil(rate / unit) * unit : 0;
}

static void write_word(FILE *out, const char *word, int width)
{
    char *plain = xstrdup(word);
    for (char *each = plain; (each = strpbrk(each, "\"\n\t;"));)
        *each = '?';
    print_safely(out, strpbrk(plain, " #,") ? "\"%-*s\" " : "%-*s ", width, plain);
    free(plain);
}

static void write_entry(FILE *out, const struct finding *finding, const char *workload)
{
    const char *own = finding->workload;
    /* A device's health is the same under every load. */
    write_word(out, finding->kind == FINDING_HEALTH ? "*" : *own ? own : workload, 28);
    write_word(out, finding_kind_name(finding), 12);
    if (finding->kind == FINDING_LEAK) {
        const char *process = finding->source.process;
        if (*process && !isdigit((unsigned char)*process))
            write_word(out, process, 0);
        write_word(out, finding->metric->name, 0);
        fprintf(out, "%.12g", highest_for(finding));
    } else if (finding->kind == FINDING_HEALTH && finding->metric->id) {
        write_word(out, finding->metric->name, 0);
    } else {
        /* No call is written, since the one at which a death surfaces varies. */
        if (finding->kind == FINDING_CRASH && isalpha((unsigned char)*finding->signal))
            write_word(out, finding->signal, 0);
        const char *error = finding->error;
        if (finding->kind == FINDING_API_ERROR && isalpha((unsigned char)*error))
            write_word(out, error, 0);
    }
    const char *message = finding->message;
    print_safely(out, "%s%.*s\n", *message ? "  # " : "", (int)strcspn(message, "\n"), message);
}

bool known_write(const char *path, const json_t *report, struct error *error)
{
    struct text text;
    FILE *out = text_open(&text);
    fputs("# Findings that do not fail 'soak suite --known FILE'. A line has the workload, the "
          "kind,\n"
          "# what else must match, and for a leak the highest rate an iteration.\n",
          out);
    const char *workload = json_get_text(json_object_get(report, "workload"), "name");
    json_t *all = json_array();
    json_array_extend(all, json_object_get(report, "findings"));
    json_array_extend(all, json_object_get(report, "known_findings"));
    struct finding_list findings = finding_list_from_json(all), demands = known_demands(findings);
    FOR_EACH (demand, demands) {
        struct finding sum = known_sum(NULL, demands, demand);
        write_entry(out, &sum, *workload ? workload : "*");
    }
    finding_list_free(&demands);
    finding_list_free(&findings);
    json_decref(all);
    char *bytes = text_close(&text);
    bool written = file_replace(path, bytes, text.size, error);
    free(bytes);
    return written;
}
