/* What is known of a finding beyond its message. */
#include "reports/words/finding.h"

static struct formatted format_bound(double bound)
{
    struct formatted digits = format_count(bound);
    if (fabs(bound) < 999.95)
        snprintf(digits.text, sizeof digits.text, "%.4g", bound);
    return digits;
}

/* Each of these writes one sentence, or nothing. */

static void tell_provisional(FILE *out, const struct finding *finding)
{
    if (finding->provisional)
        fputs("This is provisional: a cache that fills looks like a leak until it is full.", out);
}

static void tell_interval(FILE *out, const struct finding *leak)
{
    if (leak->kind != FINDING_LEAK || !is_known(leak->interval.low))
        return;
    fprintf(out, "Measured in %s", leak->metric->label);
    FOR_EACH (other, leak->also_in)
        fprintf(out, ", %s%s", other == leak->also_in.items ? "and also seen in " : "",
                (*other)->label);
    fputs(". With 95% confidence the rate is ", out);
    struct formatted low = format_bound(leak->interval.low);
    struct formatted high = format_bound(leak->interval.high);
    if (text_is(low.text, high.text))
        fputs("within 0.1% of ", out);
    else
        fprintf(out, "%s to ", low.text);
    fprintf(out, "%s%s per %s.", high.text, leak->unit == UNIT_BYTES ? " bytes" : "",
            is_known(leak->per_iteration) ? "iteration" : "second");
}

static void tell_slowing(FILE *out, const struct finding *finding)
{
    if (finding->kind == FINDING_SLOWDOWN && finding->factor > 1 && finding->per_iteration > 0)
        fprintf(out, "That is %s times as long: every 1,000 iterations add %s to each.",
                format_number(finding->factor).text,
                format_duration(1000 * finding->per_iteration).text);
}

static void tell_growth(FILE *out, const struct finding *finding)
{
    size_t others = finding->also_in_workers.count;
    if (finding->growth > 0)
        fprintf(out, "It has grown by %s in all.%s",
                format_quantity(finding->growth, finding->unit).text, others ? " " : "");
    if (others)
        fprintf(out, "The same leak shows in %zu more %s%s.", others,
                *finding->source.command ? "loop" : "worker", plural(others));
}

static void tell_forecast(FILE *out, const struct finding *finding)
{
    if (!has_forecast(finding))
        return;
    fputs("At this rate it ", out);
    write_forecast(out, finding);
    fputc('.', out);
}

static void tell_owner(FILE *out, const struct finding *finding)
{
    static const char *const of_leak[] = {
        [OWNER_DRIVER] = "The driver holds what leaks, not the program.",
        [OWNER_PROGRAM] = "The program holds what leaks, not the driver.",
        [OWNER_LIBRARY] = ("The library allocated what grows. It may be the program that keeps it "
                           "alive, by not destroying the library's objects."),
        [OWNER_HARDWARE] = ""};
    static const char *const of_others[] = {
        [OWNER_DRIVER] = "The fault is inside the driver.",
        [OWNER_PROGRAM] = "The fault is the program's, not the driver's.",
        [OWNER_LIBRARY] = "The fault is a library's, not the driver's.",
        [OWNER_HARDWARE] = "The evidence points to the hardware."};
    if (finding->owner)
        fputs((finding->kind == FINDING_LEAK ? of_leak : of_others)[finding->owner], out);
    else if (finding->kind == FINDING_CRASH && finding->between_calls &&
             finding->out_of_memory != ANSWER_YES)
        fputs("No API call was in progress, so the fault may well be the program's own.", out);
}

static void tell_command(FILE *out, const struct finding *finding)
{
    if (!*finding->source.command)
        return;
    fprintf(out, "The process was %.0f", finding->source.pid);
    if (is_known(finding->source.rank))
        fprintf(out, ", rank %.0f", finding->source.rank);
    fprintf(out, ": %s", finding->source.command);
}

static void tell_other_leak(FILE *out, const struct finding *leak)
{
    if (leak->explained_rate > 0) {
        fputs("The same reading grows by a further ", out);
        write_rate(out, leak->metric, leak->unit, leak->explained_rate,
                   !is_known(leak->per_iteration));
        fputs(", which is not counted in this rate.", out);
    }
}

static void tell_kept_objects(FILE *out, const struct finding *leak)
{
    FOR_EACH (site, leak->sites) {
        if (!*site->type || !*leak->source.command ||
            (site == leak->sites.items && leak->metric->id == METRIC_OBJECTS))
            continue;
        fputs(ftell(out) ? " The program keeps " : "The program keeps ", out);
        write_unreleased(out, site);
        fputc('.', out);
    }
}

static void tell_kernels(FILE *out, const struct finding *death)
{
    FOR_EACH (launch, death->kernels_in_flight)
        fprintf(out, "%s%s",
                launch == death->kernels_in_flight.items ? "Kernels in flight: " : ", ",
                *launch->kernel ? launch->kernel : launch->call);
    fputs(death->kernels_in_flight.count ? "." : "", out);
}

static void tell_released_use(FILE *out, const struct finding *death)
{
    const struct released_use *use = &death->released_use;
    if (*use->type)
        fprintf(out,
                "At iteration %s, %s%s%s was given a %s that the program had already released.",
                format_count(use->call.iteration).text, use->call.call,
                *use->call.kernel ? " of " : "", use->call.kernel, use->type);
}

static void tell_site(FILE *out, const struct finding *finding)
{
    const struct leak_site *site = finding->sites.items;
    if (!finding->sites.count || !*site->call)
        return;
    bool is_in_library = *finding->library && text_is(site->call, SITE_OF_PROGRAM);
    fprintf(out, "The largest share was allocated %s %s", strchr(site->call, ' ') ? "by" : "during",
            is_in_library ? finding->library : site->call);
    if (*site->location) {
        fprintf(out, ", %sat %s", is_in_library ? "called " : "", site->location);
    } else if (site->stack.count) {
        const struct frame *frame = site->stack.items;
        while (frame + 1 < site->stack.items + site->stack.count &&
               strstr(frame->library, "/libstdc++"))
            frame++;
        fputs(", in ", out);
        write_frame(out, frame);
    }
    fputc('.', out);
}

/* A helper that many call says little. */
static void tell_callers(FILE *out, const struct finding *finding)
{
    enum { MOST_CALLERS = 3 };
    if (!finding->sites.count)
        return;
    const struct leak_site *site = finding->sites.items;
    const struct frame *located = NULL;
    size_t told = 0;
    FOR_EACH (frame, site->stack) {
        char *place = xasprintf("%s:%.0f", basename(frame->file), frame->line);
        if (located && told < MOST_CALLERS && *frame->file &&
            text_is(frame->library, located->library))
            fprintf(out, "%s %s", told++ ? ", from" : "That line was reached from", place);
        located = !located && text_is(place, site->location) ? frame : located;
        free(place);
    }
    fputs(told ? "." : "", out);
}

static void tell_mismatch(FILE *out, const struct finding *finding)
{
    if (!(finding->actual >= 0 && finding->expected >= 0))
        return;
    fprintf(out, "At byte offset %s it read 0x%08llx and expected 0x%08llx",
            format_count(fmax(finding->offset, 0)).text, (unsigned long long)finding->actual,
            (unsigned long long)finding->expected);
    if (finding->wrong_words > 1)
        fprintf(out, "; %s words were wrong", format_count(finding->wrong_words).text);
    fputc('.', out);
}

static void tell_wrong_bits(FILE *out, const struct finding *finding)
{
    enum { MOST_LISTED = 8 };
    if (!finding->wrong_samples.count)
        return;
    fprintf(out, "The wrong bits are %s, and a second read gave %s.", finding->wrong_bits,
            finding->wrong_samples.items[0].second_read);
    if (finding->sms.count > MOST_LISTED)
        fprintf(out, " %zu multiprocessors were involved.", finding->sms.count);
    for (size_t i = 0; finding->sms.count <= MOST_LISTED && i < finding->sms.count; i++)
        fprintf(out, "%s%.0f%s", i ? ", " : " The multiprocessor (SM): ", finding->sms.items[i],
                i + 1 == finding->sms.count ? "." : "");
}

static void tell_worker_outcome(FILE *out, const struct finding *finding)
{
    static const char *const outcomes[][2] = {
        {"hang", "hung, waiting for it"},     {"crash", "crashed"},
        {"api_error", "got an error"},        {"wrong_result", "got a wrong result"},
        {"unaffected", "went on unaffected"},
    };
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        if (text_is(finding->worker_outcome, outcomes[i][0]))
            fprintf(out, "The worker then %s%s%s.", outcomes[i][1], *finding->error ? ": " : "",
                    finding->error);
}

static void tell_stall(FILE *out, const struct finding *finding)
{
    if (finding->stalled_seconds > 0)
        fprintf(out, "It made no progress for %s.", format_duration(finding->stalled_seconds).text);
}

static void write_place(FILE *out, const char *operation, double line)
{
    fprintf(out, "`%s`", operation);
    if (line > 0)
        fprintf(out, " on line %.0f of the workload", line);
}

static void tell_operation(FILE *out, const struct finding *finding)
{
    if (!*finding->operation)
        return;
    fputs(*finding->caused_by.call ? "It surfaced in " : "The operation was ", out);
    write_place(out, finding->operation, finding->line);
    fputc('.', out);
}

static void tell_cause(FILE *out, const struct finding *finding)
{
    const struct api_call *cause = &finding->caused_by;
    if (!*cause->call && !*cause->operation)
        return;
    fprintf(out, "It was caused by %s%s", cause->call,
            *cause->call && *cause->operation ? ", that is " : "");
    if (*cause->operation)
        write_place(out, cause->operation, cause->line);
    if (cause->iteration > 0)
        fprintf(out, ", at iteration %s", format_count(cause->iteration).text);
    fputc('.', out);
}

static void tell_sticky(FILE *out, const struct finding *finding)
{
    if (finding->sticky == ANSWER_YES)
        fputs("The error is sticky: every later call fails until the process exits.", out);
    else if (finding->sticky == ANSWER_NO)
        fputs("The error is not sticky: later calls in the same process worked.", out);
}

static void tell_recovery(FILE *out, const struct finding *finding)
{
    if (finding->new_process_works == ANSWER_YES)
        fputs("A new process could use the device.", out);
}

static void tell_xid(FILE *out, const struct finding *finding)
{
    FOR_EACH (sentence, finding->explanation)
        if (strstr(*sentence, "Xid "))
            return;
    if (is_known(finding->xid) && finding->kind != FINDING_DEVICE_FAULT)
        fprintf(out, "The driver reported Xid %.0f.", finding->xid);
}

json_t *finding_sentences(const struct finding *finding)
{
    static void (*const tellers[])(FILE *, const struct finding *) = {
        tell_provisional, tell_interval,   tell_slowing,        tell_growth,
        tell_forecast,    tell_other_leak, tell_kept_objects,   tell_released_use,
        tell_kernels,     tell_owner,      tell_site,           tell_callers,
        tell_mismatch,    tell_wrong_bits, tell_worker_outcome, tell_stall,
        tell_operation,   tell_cause,      tell_sticky,         tell_recovery,
        tell_xid,         tell_command,
    };
    json_t *sentences = json_array();
    for (size_t i = 0; i < COUNT_OF(tellers); i++) {
        struct text text;
        tellers[i](text_open(&text), finding);
        if (*text_close(&text))
            json_array_append_new(sentences, json_text(text.bytes));
        free(text.bytes);
    }
    FOR_EACH (sentence, finding->explanation)
        json_array_append_new(sentences, json_text(*sentence));
    return sentences;
}

json_t *finding_evidence(const struct finding *finding)
{
    json_t *evidence = finding_to_json(finding);
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (evidence, next, key, value) {
        const struct member *member = model_member(finding_model(), key);
        bool is_told = member && !member->listed && !json_object_get(finding->extra, key);
        if (value_is_empty(value) || is_told)
            json_object_del(evidence, key);
    }
    return evidence;
}

void finding_print(FILE *out, const struct finding *finding)
{
    write_sentence(out, finding->message);
    fputc('\n', out);
    size_t index;
    json_t *value;
    json_t *sentences = finding_sentences(finding);
    json_array_foreach (sentences, index, value)
        fprintf(out, "  %s\n", text_of(value));
    json_decref(sentences);

    const char *key;
    json_t *evidence = finding_evidence(finding);
    json_object_foreach (evidence, key, value)
        print_member(out, key, value, 2);
    json_decref(evidence);
}
