#include "base/escape.h"
#include "base/files.h"
#include "base/json.h"
#include "cli/progress.h"
#include "cli/publish.h"
#include "cli/run_options.h"
#include "run/devices.h"
#include "run/signals.h"

#define DEFAULT_ITERATIONS 1000000
#define DEFAULT_DURATION_SECONDS 600

struct settings {
    struct device_choice choice;
    struct run_options options;
    const char *workload;
    struct words assignments;
    uint64_t growth_budget;
    const char *out;
    bool json;
};

static const struct option_row workload_rows[] = {
    {"workload", "NAME|FILE", OPTION_TEXT, offsetof(struct settings, workload),
     "A built-in workload or a file. Default: readback.", 0},
    {"set", "NAME=VALUE", OPTION_LIST, offsetof(struct settings, assignments),
     "A parameter of the workload, such as size=4M. May be repeated.", 0},
    {0},
};

static const struct option_row output_rows[] = {
    {"max-growth", "SIZE", OPTION_SIZE, offsetof(struct settings, growth_budget),
     "Stop once a reading that leaks has grown by this much.", 0},
    {"out", "DIR", OPTION_TEXT, offsetof(struct settings, out),
     "A new or empty folder for the run. Default: a new one under soak-runs/.", 0},
    {"json", NULL, OPTION_FLAG, offsetof(struct settings, json), JSON_OPTION_HELP, 0},
    {0},
};

extern const struct command run_command;

static bool load_workload(struct workload *workload, const struct settings *settings,
                          struct error *error)
{
    if (!workload_load(workload, settings->workload, error))
        return false;
    for (size_t i = 0; i < settings->assignments.count; i++)
        if (!workload_set(workload, settings->assignments.items[i], error))
            return false;
    return true;
}

/* A script that asked for a report gets one, even if all it says is why nothing ran. */
static int refuse(struct run_request *request, const struct settings *settings,
                  const struct error *cause)
{
    int status = error_print(cause);
    if (status == STATUS_USAGE || !(settings->out || settings->json))
        return status;
    struct error error;
    char *folder = folder_for_output(settings->out, request->workload->name, &error);
    request->folder = folder;
    json_t *report = folder ? run_refused(request, cause) : NULL;
    if (report)
        publish_report(report, folder, settings->json);
    free(folder);
    return status;
}

static int soak(struct run_request *request, const struct settings *settings)
{
    struct error error;
    char *folder = folder_for_output(settings->out, request->workload->name, &error);
    if (!folder)
        return error_print(&error);
    struct progress progress;
    request->folder = folder;
    request->observe = progress_observe;
    request->context = &progress;
    progress_begin(&progress, request, settings->json ? stderr : stdout, settings->growth_budget);
    json_t *report = run_soak(request, &error);
    progress_end(&progress);

    int status = !report || error.status != STATUS_PASS ? error_print(&error) : STATUS_PASS;
    if (status == STATUS_USAGE)
        json_decref(report);
    else if (report)
        status = publish_report(report, folder, settings->json);
    free(folder);
    return status;
}

static int prepare_and_soak(const struct settings *settings)
{
    struct error error;
    struct workload workload = {0};
    struct run_request request = {.workload = &workload, .options = settings->options};
    json_t *devices = NULL;
    int status;
    if (settings->options.monitors.driver_shell &&
        !settings->options.monitors.driver_processes.count) {
        error_format(&error, STATUS_USAGE, "--driver-shell needs a --driver-process to look for");
        status = error_print(&error);
    } else if (!load_workload(&workload, settings, &error) || !run_check(&request, &error)) {
        status = error_print(&error);
    } else {
        signals_catch_interrupts();
        request.devices = devices = devices_choose(&settings->choice, &request.backend, &error);
        status = devices && run_check(&request, &error) ? soak(&request, settings)
                                                        : refuse(&request, settings, &error);
    }
    json_decref(devices);
    workload_free(&workload);
    return status;
}

static int run(int argc, char **argv)
{
    struct settings settings = {.workload = "readback"};
    struct arguments arguments;
    options_parse(&run_command, argc, argv, &settings, &arguments);
    options_expect_operands(&run_command, &arguments, 0, 0);
    if (!settings.options.iterations && settings.options.duration == 0) {
        settings.options.iterations = DEFAULT_ITERATIONS;
        settings.options.duration = DEFAULT_DURATION_SECONDS;
    }
    int status = prepare_and_soak(&settings);
    words_free(&settings.assignments);
    words_free(&settings.options.monitors.driver_processes);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "Soak one workload: run its loop, watch the driver, and say what leaks or dies.",
    .rank = 0,
    .groups =
        (const struct option_group[]){
            {device_choice_rows, offsetof(struct settings, choice)},
            {workload_rows, 0},
            {run_length_rows, offsetof(struct settings, options)},
            {run_shape_rows, offsetof(struct settings, options)},
            {run_death_rows, offsetof(struct settings, options)},
            {monitor_settings_rows, offsetof(struct settings, options.monitors)},
            {output_rows, 0},
            {0},
        },
    .run = run,
};
