#include "backends/emit_program.h"
#include "base/files.h"
#include "cli/command.h"

#include <string.h>

struct settings {
    const char *out, *emit, *backend;
    struct words assignments;
    uint64_t iterations, depth, threads, procs;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_row rows[] = {
    {"out", "DIR", OPTION_TEXT, FIELD(out), "Write to this new folder.", 0},
    {"emit", "WORKLOAD", OPTION_TEXT, FIELD(emit), "Only write this workload as C.", 0},
    {"backend", "NAME", OPTION_TEXT, FIELD(backend), "With --emit: the API (default opencl).", 0},
    {"set", "NAME=VALUE", OPTION_LIST, FIELD(assignments), "With --emit: a parameter.", 0},
    {"iters", "N", OPTION_COUNT, FIELD(iterations), "With --emit: the iterations.", 0},
    {"depth", "N", OPTION_COUNT, FIELD(depth), "With --emit: iterations in flight.", 0},
    {"threads", "N", OPTION_COUNT, FIELD(threads), "With --emit: threads.", 1024},
    {"procs", "N", OPTION_COUNT, FIELD(procs), "With --emit: processes.", 1024},
    {0},
};

extern const struct command repro_command;

static bool save(const char *folder, const char *name, char *text, struct error *error)
{
    char *path = xasprintf("%s/%s", folder, name);
    bool saved = text && file_replace(path, text, strlen(text), error);
    free(path);
    free(text);
    return saved;
}

static int run(int argc, char **argv)
{
    struct settings settings = {
        .backend = "opencl", .iterations = 1000, .depth = 1, .threads = 1, .procs = 1};
    struct arguments arguments;
    options_parse(&repro_command, argc, argv, &settings, &arguments);
    options_expect_operands(&repro_command, &arguments, !settings.emit, !settings.emit);
    struct error error;
    struct workload workload;
    struct plan plan;
    const struct backend *backend = backend_find(settings.backend, &error);
    if (!backend || !workload_load(&workload, settings.emit ? settings.emit : "", &error))
        return error_print(&error);
    bool done = true;
    for (size_t i = 0; done && i < settings.assignments.count; i++)
        done = workload_set(&workload, settings.assignments.items[i], &error);
    if (done && (done = plan_build(&plan, &workload, &error))) {
        struct program_spec spec = {.backend = backend,
                                    .plan = &plan,
                                    .iterations = settings.iterations,
                                    .depth = settings.depth,
                                    .threads = settings.threads,
                                    .procs = settings.procs,
                                    .title = workload.name};
        char *folder = folder_for_output(settings.out, "repro", &error);
        done = folder && save(folder, "repro.c", emit_program(&spec, &error), &error) &&
               save(folder, "Makefile", emit_makefile(&spec), &error);
        free(folder);
        plan_free(&plan);
    }
    workload_free(&workload);
    words_free(&settings.assignments);
    return done ? STATUS_PASS : error_print(&error);
}

const struct command repro_command = {
    .name = "repro",
    .operands = "DIR",
    .summary = "Shrink a finding to a stand-alone C program and a vendor report.",
    .rank = 70,
    .groups = (const struct option_group[]){{rows, 0}, {0}},
    .run = run,
};
