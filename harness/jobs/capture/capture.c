#include "jobs/capture/capture.h"

#include "core/base/alloc.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "jobs/capture/script.h"
#include "judge/judge.h"
#include "workload/plan.h"

#include <stdlib.h>
#include <string.h>

#define NAME "captured"
#define ORIGIN NAME WORKLOAD_EXTENSION
#define REFUSE(...) error_set(error, STATUS_INCONCLUSIVE, __VA_ARGS__)

DEFINE_MODEL(capture, CAPTURE_MEMBERS);

static void drop(struct workload *workload, size_t index, const char *cause,
                 struct text_list *omitted)
{
    struct statement *statement = &workload->statements[index];
    char *text;
    size_t size;
    FILE *out = xmemstream(&text, &size);
    statement_print(out, statement);
    fclose(out);
    omit(omitted, "'%.200s' is left out, since a workload may not have it: %s.", text, cause);
    free(text);
    statement_clear(statement);
    memmove(statement, statement + 1, (--workload->statement_count - index) * sizeof *statement);
}

/* Drops one statement after the other, until the checker accepts the rest. */
static bool prune(struct workload *workload, struct text_list *omitted, struct error *error)
{
    enum { MAX_DROPPED = 256 };
    for (size_t dropped = 0; dropped < MAX_DROPPED; dropped++) {
        size_t count = workload->statement_count;
        if (!count || workload->statements[count - 1].section != SECTION_LOOP)
            return REFUSE("none of the loop's calls can be written as an operation");
        if (count > WORKLOAD_MAX_STATEMENTS)
            return REFUSE("the loop needs more than %d operations", WORKLOAD_MAX_STATEMENTS);
        for (size_t i = 0; i < count; i++)
            workload->statements[i].line = (int)i + 1;
        struct plan plan;
        if (plan_build(&plan, workload, error)) {
            bool leaks = plan.leaks;
            plan_free(&plan);
            return !leaks || REFUSE("the workload could not release all that its loop creates");
        }
        char *cause;
        size_t line = strtoul(error->cause + strlen(ORIGIN ":"), &cause, 10);
        if (line < 1 || line > count)
            break;
        drop(workload, line - 1, cause + strspn(cause, ": "), omitted);
    }
    return error_prefix(error, "the loop is no valid workload");
}

static char *text_of(const struct workload *workload, const struct text_list *omitted)
{
    char *text;
    size_t size;
    FILE *out = xmemstream(&text, &size);
    workload_print(out, workload, false);
    for (size_t i = 0; i < omitted->count; i++)
        fprintf(out, "%s# %s\n", i ? "" : "\n", omitted->items[i]);
    fclose(out);
    return text;
}

/* What goes into the journal is what the saved files load as, so that both are known to work. */
static json_t *save(const struct workload *draft, const struct text_list *omitted,
                    const char *run_folder, struct error *error)
{
    char *folder = xasprintf("%s/" NAME, run_folder);
    char *path = xasprintf("%s/" ORIGIN, folder);
    char *text = text_of(draft, omitted);
    bool saved = folder_create(folder, error) && file_replace(path, text, strlen(text), error);
    for (size_t i = 0; saved && i < draft->file_count; i++)
        saved = folder_replace_file(folder, draft->files[i].name, draft->files[i].bytes,
                                    draft->files[i].size, error);
    json_t *json = NULL;
    struct workload workload;
    struct plan plan;
    if (saved && workload_load(&workload, path, error)) {
        if (plan_build(&plan, &workload, error)) {
            json = workload_to_json(&workload);
            json_set_text(json, "origin", NAME "/" ORIGIN);
            plan_free(&plan);
        }
        workload_free(&workload);
    }
    free(text);
    free(path);
    free(folder);
    return json;
}

static void name_blind_spots(const struct log *log, const struct workload *workload,
                             struct text_list *omitted)
{
    const char *blind_spot = log_backend(log)->watch->blind_spot;
    for (size_t i = 0; i < workload->statement_count; i++)
        if (workload->statements[i].operands[KEY_ARGS])
            omit(omitted, "What the device computed before this iteration is not captured%s.",
                 blind_spot ? blind_spot : "");
    if (log->facts[LOG_EXTENSION])
        omit(omitted, "Calls to extensions, such as %s, are not seen.",
             log_text(log, log->facts[LOG_EXTENSION]));
    if (log->facts[LOG_CAVEAT])
        omit(omitted, "%s", log_text(log, log->facts[LOG_CAVEAT]));
    if (log->several_devices)
        omit(omitted, "The program used several devices, and the workload runs on one.");
    if (log->overflowed)
        omit(omitted, "Recording ended early, because the program kept too many objects alive.");
}

static void name_rare_calls(const struct period *period, const struct text_list *rare_calls)
{
    for (size_t n = 0; rare_calls && n < rare_calls->count; n++) {
        const char *call = rare_calls->items[n];
        bool is_there = false;
        for (size_t i = period->first; i < period->end; i++)
            is_there |= strcmp(log_text(period->log, period->entries[i]->call), call) == 0;
        if (!is_there)
            omit(period->omitted, "%s is left out where it comes only now and then.", call);
    }
}

static bool capture_loop(struct journal *journal, const struct log *log,
                         const struct text_list *rare_calls, const char *run_folder,
                         struct text_list *omitted, struct error *error)
{
    const json_t *iterations = json_object_get(journal_record(journal)->facts, "iterations");
    struct period period;
    struct workload draft = {0};
    json_t *workload = NULL;
    if (period_find(&period, log, json_get_count(iterations, "completed"), omitted) &&
        log_backend(log)) {
        name_rare_calls(&period, rare_calls);
        script_write(&draft, &period);
        draft.origin = xstrdup(ORIGIN);
        draft.about = xstrdup("One iteration of a watched program");
        name_blind_spots(log, &draft, omitted);
        workload = prune(&draft, omitted, error) ? save(&draft, omitted, run_folder, error) : NULL;
    } else {
        error_format(error, STATUS_INCONCLUSIVE, "the program's last %zu calls have no steady loop",
                     log_length(log));
    }
    workload_free(&draft);
    period_free(&period);
    if (!workload)
        return false;
    if (json_object_get(json_object_get(journal_record(journal)->facts, "workload"), "name"))
        json_object_del(workload, "name");
    journal_fact(journal, "workload", workload);
    journal_fact(journal, "backend", json_text(log_backend(log)->name));
    return true;
}

/* The differences matter most to someone who has a fault to reproduce. */
static void write_notes(struct journal *journal, const struct capture *capture)
{
    struct finding_list findings = judge_findings(journal_record(journal));
    bool in_full = !capture->captured;
    FOR_EACH (finding, findings)
        in_full |= finding->owner != OWNER_PROGRAM;
    finding_list_free(&findings);
    if (capture->captured)
        journal_note(journal, "The program's loop is saved as the workload %s%s.", capture->file,
                     !in_full && capture->omitted.count ? ", which lists how it differs" : "");
    else
        journal_note(journal, "No workload was captured: %s.", capture->reason);
    for (size_t i = 0; in_full && i < capture->omitted.count; i++)
        journal_note(journal, "Capture: %s", capture->omitted.items[i]);
}

void capture_finish(struct journal *journal, const struct capture_source *source,
                    const char *run_folder)
{
    struct capture capture = capture_new();
    size_t logs = source->injection->log_count;
    struct log *latest = source->snapshot ? NULL : injection_snapshot(source->injection);
    const struct log *log = source->snapshot ? source->snapshot : latest;
    if (logs > 1)
        omit(&capture.omitted, "Of %zu processes, only the one with the most calls is captured.",
             logs);
    if (logs == LOG_FILES)
        omit(&capture.omitted, "Processes after the first %d were not recorded.", LOG_FILES);
    if (source->snapshot)
        omit(&capture.omitted,
             "The loop is that of the phase that leaked, and later ones are left out.");
    struct error error;
    error_format(&error, STATUS_INCONCLUSIVE, "%s",
                 logs
                     ? "the temporary folder had no room for the record of calls, or it was damaged"
                     : "the program created no object by a call that could be traced");
    capture.captured =
        log && capture_loop(journal, log, source->rare_calls, run_folder, &capture.omitted, &error);
    free(latest);
    text_set(capture.captured ? &capture.file : &capture.reason,
             capture.captured ? NAME "/" ORIGIN : error.cause);
    write_notes(journal, &capture);
    journal_fact(journal, "capture", capture_to_json(&capture));
    capture_free(&capture);
}
