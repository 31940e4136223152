/* What to try after a run. */
#include "reports/kinds/run.h"

#include "core/base/files.h"
#include "core/base/words.h"
#include "core/journal/record.h"
#include "reports/words/text.h"

/* A leak that goes on for this many times as long is no cache that fills. */
enum { CONFIRMING_FACTOR = 3, PATIENCE_FACTOR = 10 };
enum { WAITED_ITERATIONS = 100 }; /* before an error surfaced: a program may run that far ahead */

/* How many words from `word` on belong to one of the `options`, each of which has a value. */
static size_t words_to_drop(const char *word, const char *const *options)
{
    for (; *options; options++) {
        size_t length = strlen(*options);
        if (strncmp(word, *options, length) == 0 && (!word[length] || word[length] == '='))
            return word[length] ? 1 : 2;
    }
    return 0;
}

/* Suggests the run's own command, into a new folder, and with `option` set if that is not NULL. */
static void suggest_again(const struct report *report, const char *text, const char *option,
                          const char *value)
{
    bool sets_length = option && (!strcmp(option, "--iters") || !strcmp(option, "--duration"));
    const char *const *dropped =
        sets_length ? KEYS("--out", "--iters", "--duration") : KEYS("--out", option);
    const json_t *arguments = json_object_get(report->environment, "arguments");
    size_t count = json_array_size(arguments);
    struct words words = {0};
    size_t at = 0;
    while (at < count && strcmp(text_of(json_array_get(arguments, at)), "--") != 0) {
        const char *word = text_of(json_array_get(arguments, at));
        size_t skipped = words_to_drop(word, dropped);
        if (!skipped)
            words_add(&words, word);
        at += skipped ? skipped : 1;
    }
    if (option) {
        words_add(&words, option);
        words_add(&words, value);
    }
    for (; at < count; at++)
        words_add(&words, text_of(json_array_get(arguments, at)));
    report_suggest(report, text, count ? words.items : NULL);
    words_free(&words);
}

/* Rounded up to two digits. */
static struct formatted round_figure(double value, const char *suffix)
{
    double unit = pow(10, fmax(0, floor(log10(fmax(value, 1))) - 1));
    struct formatted figure;
    snprintf(figure.text, sizeof figure.text, "%.0f%s",
             ceil(fmin(fmax(value, 1), 1e18) / unit) * unit, suffix);
    return figure;
}

static struct formatted format_plain(double count)
{
    struct formatted figure;
    snprintf(figure.text, sizeof figure.text, "%.0f", count);
    return figure;
}

static double length_of(const struct report *report)
{
    return fmax(0, report->by_time ? report->seconds : report->completed);
}

static bool watched_a_program(const struct report *report)
{
    return report_get(report, "program") != NULL;
}

static void suggest_length(const struct report *report, const char *text, double length)
{
    if (watched_a_program(report)) { /* --iters could only cut it short */
        char *advice =
            xasprintf("%s have the program itself go on for %s %s.", text,
                      round_figure(length, "").text, report->by_time ? "seconds" : "iterations");
        report_suggest(report, advice, NULL);
        free(advice);
    } else if (report->by_time)
        suggest_again(report, text, "--duration", round_figure(length, "s").text);
    else
        suggest_again(report, text, "--iters", round_figure(length, "").text);
}

double run_shortfall(const struct report *report)
{
    double most = 0;
    FOR_EACH (reading, report->readings)
        if (reading->verdict == READING_INCONCLUSIVE && reading->about.role == ROLE_JUDGED)
            most = fmax(most, report->by_time ? reading->more_seconds : reading->more_iterations);
    return most;
}

static bool is_known_to_recur(const struct report *report, const struct finding *death)
{
    const json_t *deaths = report_get(report, "deaths");
    return death->replay.outcome == REPLAY_REPRODUCED ||
           (deaths && !json_text_is(deaths, "pattern", "unknown"));
}

static void suggest_for_death(const struct report *report, const struct finding *death)
{
    const json_t *options = report_get(report, "options");
    double stalled = death->stalled_seconds;
    if (death->is_kernel_fault && !*death->caused_by.call && watched_a_program(report))
        suggest_again(report, "Find the kernel, by waiting after each launch near that iteration:",
                      "--wait-from",
                      format_plain(fmax(1, death->iteration - WAITED_ITERATIONS)).text);
    else if (death->owner == OWNER_PROGRAM && (death->is_kernel_fault || *death->released_use.type))
        return;
    else if (is_known(death->iteration_range.low) && !death->replay.outcome &&
             json_get_number(options, "depth") > 1)
        suggest_again(report, "Narrow it to one iteration, by waiting for each:", "--depth", "1");
    else if (death->kind == FINDING_HANG && stalled > 0)
        suggest_again(report, "If the call may only be slow, wait longer for it:", "--hang-timeout",
                      round_figure(PATIENCE_FACTOR * stalled, "s").text);
    else if (!is_known_to_recur(report, death))
        suggest_again(report, "See whether it happens again at the same iteration:", NULL, NULL);
}

/* The reports may have been written elsewhere than beside the journal. */
static void suggest_reproducer(const struct report *report, const char *folder)
{
    const struct finding *drivers = report_advise_owners(report);
    bool is_outside_driver = drivers && !drivers->owner && drivers->between_calls &&
                             drivers->crashed_thread != CRASHED_DRIVER && watched_a_program(report);
    if (is_outside_driver && !text_is(drivers->signal, "SIGKILL"))
        report_suggest(
            report,
            "It died between API calls, so run the program under AddressSanitizer or Valgrind.",
            NULL);
    if (drivers && !drivers->owner && watched_a_program(report) &&
        strcasestr(drivers->error, "invalid"))
        report_suggest(
            report, "The driver refused the call, so first check what the program gave it.", NULL);
    if (drivers && !is_outside_driver && folder_has(folder, JOURNAL_FILE) &&
        *json_get_text(report_get(report, "workload"), "text"))
        report_suggest(report, "Shrink it to a C program and a report for the driver's vendor:",
                       KEYS(report_program(report), "repro", folder));
}

static void suggest_for_findings(const struct report *report)
{
    FOR_EACH (finding, report->findings) {
        if (finding_is_death(finding)) {
            suggest_for_death(report, finding);
            return;
        }
    }
    if (report->end == END_DONE)
        suggest_length(report,
                       "Confirm it in a longer run:", CONFIRMING_FACTOR * length_of(report));
}

/* Most drivers pass any one loop, and leak in another. */
static void suggest_suite(const struct report *report)
{
    const char *backend = report->backend;
    const char *device = json_get_text(report->device, "name");
    if (*backend && *device && strcmp(backend, "null") != 0 && !watched_a_program(report))
        report_suggest(
            report, "Try the driver's other calls too:",
            KEYS(report_program(report), "suite", "--backend", backend, "--device", device));
}

void run_suggest(const struct report *report, const char *folder)
{
    const char *program = report_program(report);
    if (report->end == END_RUNNING) {
        report_suggest(report, "Look again later:", KEYS(program, "report", folder));
    } else if (report->verdict == VERDICT_FAIL) {
        suggest_for_findings(report);
        suggest_reproducer(report, folder);
    } else if (report->verdict == VERDICT_ERROR) {
        if (!report_count(report, "next") && length_of(report) == 0 && !watched_a_program(report))
            report_suggest(report, "See which devices can be used:", KEYS(program, "devices"));
    } else if (report->verdict == VERDICT_PASS) {
        suggest_suite(report);
    } else {
        if (report->end != END_DONE)
            suggest_again(report, "Run it again, to its end:", NULL, NULL);
        else if (run_shortfall(report) > 0)
            suggest_length(report, "Run for long enough to settle it:",
                           length_of(report) + run_shortfall(report));
        else
            suggest_again(report, "Remove the cause of the doubt, and run it again:", NULL, NULL);
    }
}
