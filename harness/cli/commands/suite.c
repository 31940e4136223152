#include "cli/publish.h"
#include "cli/run_options.h"
#include "cli/suite_command.h"
#include "core/base/clock.h"
#include "engine/signals.h"

#define FIELD(field) offsetof(struct suite_settings, field)
static const struct option_row selection_rows[] = {
    {"workload", "NAME|FILE", OPTION_LIST, FIELD(selection.names),
     "A name, a pattern such as 'cl-*', a file or a folder of files. Default: the catalogue.", 0},
    {"tag", "TAG", OPTION_LIST, FIELD(selection.tags), "The workloads with this tag.", 0},
    {"exclude", "NAME|TAG", OPTION_LIST, FIELD(selection.excluded),
     "Leave out these workloads, by name, pattern or tag.", 0},
    {"set", "NAME=VALUE", OPTION_LIST, FIELD(selection.assignments),
     "A parameter, for each workload that has it. May be repeated.", 0},
    {"preset", "NAME", OPTION_TEXT, FIELD(preset),
     "qualification: verified load on every GPU for the whole duration (default: 10m).", 0},
    {"resume", NULL, OPTION_FLAG, FIELD(resume),
     "Go on with an interrupted suite: soak suite --resume DIR.", 0},
    {"list", NULL, OPTION_FLAG, FIELD(list), "Only list what would run, and what be skipped.", 0},
    {"iters", "N", OPTION_COUNT, FIELD(options.iterations),
     "Run each workload for N iterations. Only --duration then limits the time.", 0},
    {"restart", "N", OPTION_NUMBER, FIELD(options.restarts),
     "After a death, go on in a new worker, at most N times in each workload.", RUN_MAX_RESTARTS},
    {"duration", "T", OPTION_DURATION, FIELD(options.duration),
     "The time for the whole suite. Default: at most 3m.", 0},
    {"hang-timeout", "T", OPTION_DURATION, FIELD(options.hang_timeout),
     "No progress for this long is a hang. Default: from 3s to 60s, by the duration.", 0},
    {0},
};

extern const struct command suite_command;

static int run(int argc, char **argv)
{
    double began = clock_seconds();
    struct suite_settings settings = {0};
    struct arguments arguments;
    options_parse(&suite_command, argc, argv, &settings, &arguments);
    bool names_folder = settings.resume && !settings.out;
    options_expect_operands(&suite_command, &arguments, names_folder, names_folder ? 1 : SIZE_MAX);
    const char *folder = names_folder ? arguments.operands.items[0] : settings.out;
    for (size_t i = 0; !names_folder && i < arguments.operands.count; i++)
        words_add(&settings.selection.names, arguments.operands.items[i]);
    signals_catch_interrupts();
    /* With --out, one command line serves both to begin and to go on. */
    struct error error;
    int status = !publish_fail_on(settings.fail_on, &error) ? error_print(&error)
                 : settings.resume && (names_folder || suite_is_in(folder))
                     ? suite_command_resume(folder, &settings, began)
                     : suite_command_start(&settings, began);
    selection_free(&settings.selection);
    words_free(&settings.options.monitors.driver_processes);
    words_free(&arguments.operands);
    return status;
}

const struct command suite_command = {
    .name = "suite",
    .operands = "[WORKLOAD...]",
    .summary = "Soak every workload of the catalogue, each in a new process.",
    .rank = 30,
    .groups =
        (const struct option_group[]){
            {device_choice_rows, FIELD(choice)},
            {selection_rows, 0},
            {run_shape_rows, FIELD(options)},
            {monitor_settings_rows, FIELD(options.monitors)},
            {suite_output_rows, 0},
            {metrics_file_rows, FIELD(metrics)},
            {0},
        },
    .run = run,
};
