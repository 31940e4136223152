#include "reports/terminal/terminal.h"

#include "core/base/escape.h"
#include "reports/words/finding.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MAX_FINDINGS = 8,
    MAX_DETAILED = 3,
    MAX_FRAMES = 5,
    MAX_SENTENCES = 12,
    MAX_WIDTH = 100,
    MIN_WIDTH = 40
};

/* Lines are not broken for a file or a pipe, where people search for whole sentences. */
static size_t width_of(FILE *out)
{
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0 || size.ws_col < MIN_WIDTH)
        return SIZE_MAX;
    return size.ws_col > MAX_WIDTH ? MAX_WIDTH : size.ws_col - 1U;
}

static void print_wrapped(FILE *out, size_t indent, const char *text)
{
    size_t room = width_of(out) - indent;
    for (;;) {
        size_t length = strcspn(text, "\n");
        if (length > room) {
            const char *space = memrchr(text, ' ', room + 1);
            length = space ? (size_t)(space - text) : strcspn(text, " \n");
        }
        print_safely(out, "%.*s\n", (int)length, text);
        if (!text[length] || !text[length + 1])
            return;
        text += length + 1;
        fprintf(out, "%*s", (int)indent, "");
    }
}

void terminal_paragraph(FILE *out, const char *lead, const char *text)
{
    print_safely(out, "%s", lead);
    print_wrapped(out, strlen(lead), text);
}

static void print_finding_details(FILE *out, const char *indent, const struct finding *finding)
{
    terminal_lines(out, indent, finding_sentences(finding), SIZE_MAX);
    if (*finding->detail)
        terminal_paragraph(out, indent, finding->detail);
    if (finding->backtrace.count)
        fprintf(out, "%sBacktrace:\n", indent);
    /* An abort passes through many frames of the runtime, of which the outermost says enough. */
    size_t first = 0;
    while (first + 1 < finding->backtrace.count &&
           frame_only_passes_on(&finding->backtrace.items[first]) &&
           frame_only_passes_on(&finding->backtrace.items[first + 1]))
        first++;
    for (size_t i = first; i < finding->backtrace.count && i < first + MAX_FRAMES; i++) {
        struct text text;
        write_frame(text_open(&text), &finding->backtrace.items[i]);
        print_safely(out, "%s  #%zu %s\n", indent, i, text_close(&text));
        free(text.bytes);
    }
}

void terminal_findings(FILE *out, const struct report *report)
{
    size_t count = report->findings.count;
    for (size_t i = 0; i < count && i < MAX_FINDINGS; i++) {
        struct finding finding = report->findings.items[i];
        /* After a restart the same death would be told again and again. */
        const struct finding *before = &report->findings.items[i ? i - 1 : 0];
        bool repeats = i && findings_match(before, &finding, SAME_CALL) &&
                       before->worker_iteration == finding.worker_iteration &&
                       numbers_agree(before->line, finding.line);
        if (count > 1)
            terminal_paragraph(out, "  * ", finding.message);
        else
            finding.limit = forecast_new(); /* the summary has it */
        if (i < MAX_DETAILED && !repeats)
            print_finding_details(out, count > 1 ? "    " : "  ", &finding);
    }
    if (count > MAX_FINDINGS)
        fprintf(out, "  The report has %zu more.\n", count - MAX_FINDINGS);
}

void terminal_lines(FILE *out, const char *lead, json_t *lines, size_t most)
{
    for (size_t i = 0; i < json_array_size(lines) && i < most; i++)
        terminal_paragraph(out, lead, text_of(json_array_get(lines, i)));
    if (json_array_size(lines) > most)
        fprintf(out, "%sThe report has %zu more.\n", lead, json_array_size(lines) - most);
    json_decref(lines);
}

void terminal_remarks(FILE *out, const struct report *report)
{
    static const char *const lists[][2] = {{"doubts", "  Doubt: "}, {"notes", "  Note: "}};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *lines = json_array();
        size_t index;
        json_t *sentence;
        json_array_foreach (report_get(report, lists[i][0]), index, sentence)
            if (!strstr(json_get_text(report->json, "summary"), text_of(sentence)))
                json_array_append(lines, sentence);
        terminal_lines(out, lists[i][1], lines, MAX_SENTENCES);
    }
}

void terminal_verdict(FILE *out, const struct report *report)
{
    static const char *const labels[][2] = {
        [STATUS_PASS] = {"PASS", "32"},
        [STATUS_FAIL] = {"FAIL", "31"},

        [STATUS_ERROR] = {"ERROR", "35"},
        [STATUS_INCONCLUSIVE] = {"INCONCLUSIVE", "33"},
    };
    const char *const *label = labels[verdict_status(report->verdict)];
    const char *terminal = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");
    if (isatty(fileno(out)) && terminal && strcmp(terminal, "dumb") != 0 &&
        !(no_colour && *no_colour))
        fprintf(out, "\033[1;%sm%s\033[0m: ", label[1], label[0]);
    else
        fprintf(out, "%s: ", label[0]);
    print_wrapped(out, strlen(label[0]) + 2, json_get_text(report->json, "summary"));
}

void terminal_closing(FILE *out, const struct report *report, const char *folder)
{
    size_t index;
    json_t *step;
    json_array_foreach (report_get(report, "next"), index, step) {
        if (index == MAX_SENTENCES)
            break;
        terminal_paragraph(out, index ? "      " : "Next: ", json_get_text(step, "text"));
        if (*json_get_text(step, "command"))
            print_safely(out, "        %s\n", json_get_text(step, "command"));
    }
    if (folder)
        print_safely(out, "Report: %s/report.html (also report.json and junit.xml)\n", folder);
}
