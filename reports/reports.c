#include "reports/reports.h"

#include "core/base/escape.h"
#include "core/base/files.h"
#include "reports/kind.h"
#include "reports/terminal/terminal.h"
#include "reports/words/finding.h"

#define ENTRY(name) extern const struct report_kind name##_kind;
#include "kinds.inc"
#undef ENTRY

static const struct report_kind *kind_of(const struct report *report)
{
    static const struct report_kind *const kinds[] = {
#define ENTRY(name) &name##_kind,
#include "kinds.inc"
#undef ENTRY
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_is(report->kind, kinds[i]->name))
            return kinds[i];
    return &run_kind;
}

static void add_step(const struct report *report, const char *text, const char *command)
{
    size_t index;
    json_t *known;
    json_array_foreach (report_get(report, "next"), index, known)
        if (json_text_is(known, "command", command) &&
            (*command || json_text_is(known, "text", text)))
            return;
    if (*text)
        json_append(report->json, "next", advice_to_json(&(struct advice){text, command, NULL}));
}

const char *report_program(const struct report *report)
{
    const json_t *arguments = json_object_get(report->environment, "arguments");
    const char *program = text_of(json_array_get(arguments, 0));
    return *program ? program : "soak";
}

void report_suggest(const struct report *report, const char *text, const char *const *command)
{
    char *line = command ? shell_command(command) : xstrdup("");
    add_step(report, text, line);
    free(line);
}

const struct finding *report_advise_owners(const struct report *report)
{
    const struct finding *drivers = NULL;
    FOR_EACH (finding, report->findings) {
        if (!drivers && finding_may_be_drivers(finding))
            drivers = finding;
        if (finding->owner == OWNER_HARDWARE)
            report_suggest(report,
                           "Take the device out of service, and give this report to its supplier.",
                           NULL);
        if (finding->owner == OWNER_PROGRAM &&
            (finding->is_kernel_fault || *finding->released_use.type))
            report_suggest(
                report,
                "Find the mistake by running the program under compute-sanitizer (CUDA) or "
                "Oclgrind (OpenCL).",
                NULL);
    }
    return drivers;
}

void report_describe(json_t *json, const char *folder)
{
    struct report report = report_open(json);
    json_object_set_new(json, "next", json_array());
    FOR_EACH (finding, report.findings) {
        if (!*finding->message) {
            char *message = finding_message(finding, &report);
            text_set(&finding->message, message);
            json_set_text(json_array_get(report_get(&report, "findings"),
                                         (size_t)(finding - report.findings.items)),
                          "message", message);
            free(message);
        }
        FOR_EACH (advice, finding->advice)
            add_step(&report, advice->text, advice->command);
    }
    struct advice_list general = advice_list_from_json(report_get(&report, "advice"));
    FOR_EACH (advice, general)
        add_step(&report, advice->text, advice->command);
    advice_list_free(&general);
    struct text summary;
    kind_of(&report)->describe(text_open(&summary), &report, folder);
    json_object_set_new(json, "summary", text_close_json(&summary));
    report_close(&report);
}

static void write_json(FILE *out, const struct report *report)
{
    json_print(out, report->json);
}

static void write_junit(FILE *out, const struct report *report)
{
    junit_write(out, report, kind_of(report)->write_junit);
}

static void write_page(FILE *out, const struct report *report)
{
    page_write(out, report, kind_of(report)->write_page);
}

bool report_write_files(const json_t *json, const char *folder, struct error *error)
{
    /* JUnit is last, so that no green file is left beside a report that could not be written. */
    static const struct {
        const char *name;
        void (*write)(FILE *out, const struct report *report);
    } files[] = {
        {REPORT_FILE, write_json},
        {"report.html", write_page},
        {"junit.xml", write_junit},
    };
    struct report report = report_open(json);
    bool written = true;
    for (size_t i = 0; written && i < COUNT_OF(files); i++) {
        struct text text;
        files[i].write(text_open(&text), &report);
        char *bytes = text_close(&text);
        written = folder_replace_file(folder, files[i].name, bytes, text.size, error);
        free(bytes);
    }
    report_close(&report);
    return written;
}

void report_print_summary(FILE *out, const json_t *json, const char *folder)
{
    struct report report = report_open(json);
    terminal_verdict(out, &report);
    kind_of(&report)->print_details(out, &report);
    terminal_closing(out, &report, folder);
    report_close(&report);
}
