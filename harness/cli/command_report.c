#include "analysis/analysis.h"
#include "base/files.h"
#include "cli/command.h"
#include "cli/publish.h"

#include <string.h>

struct settings {
    const char *out;
    bool json;
};

static const struct option_row rows[] = {
    {"out", "DIR", OPTION_TEXT, offsetof(struct settings, out),
     "Write the reports to this new folder, and not beside the journal.", 0},
    {"json", NULL, OPTION_FLAG, offsetof(struct settings, json), JSON_OPTION_HELP, 0},
    {0},
};

extern const struct command report_command;

/* People name the journal itself as often as its folder. */
static char *run_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (strcmp(slash ? slash + 1 : path, JOURNAL_FILE) != 0)
        return xstrdup(path);
    return slash ? xstrndup(path, (size_t)(slash - path)) : xstrdup(".");
}

static int report_again(const char *folder, const struct settings *settings)
{
    struct error error;
    struct record record;
    if (!record_load(&record, folder, &error))
        return error_print(&error);
    char *out = settings->out ? folder_for_output(settings->out, NULL, &error) : xstrdup(folder);
    int status =
        out ? publish_report(analysis_report(&record), out, settings->json) : error_print(&error);
    free(out);
    record_free(&record);
    return status;
}

static int run(int argc, char **argv)
{
    struct settings settings = {0};
    struct arguments arguments;
    options_parse(&report_command, argc, argv, &settings, &arguments);
    options_expect_operands(&report_command, &arguments, 1, 1);
    char *folder = run_folder(arguments.operands.items[0]);
    int status = report_again(folder, &settings);
    free(folder);
    words_free(&arguments.operands);
    return status;
}

const struct command report_command = {
    .name = "report",
    .operands = "DIR",
    .summary = "Write the reports again from the journal, also of a killed or running soak.",
    .rank = 50,
    .groups = (const struct option_group[]){{rows, 0}, {0}},
    .run = run,
};
