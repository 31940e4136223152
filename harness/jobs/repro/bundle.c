#include "jobs/repro/bundle.h"

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/words.h"
#include "jobs/repro/repro.h"
#include "jobs/repro/scrub.h"
#include "jobs/repro/tools.h"
#include "reports/export/vendor.h"
#include "reports/words/text.h"

#include <string.h>
#include <unistd.h>

/* Takes the text. */
static bool save(const char *folder, const char *name, char *text, const json_t *secrets,
                 struct error *error)
{
    char *clean = secrets ? scrub_code(secrets, text) : xstrdup(text);
    bool saved = folder_replace_file(folder, name, clean, strlen(clean), error);
    free(clean);
    free(text);
    return saved;
}

bool bundle_write_program(const char *folder, const struct program_spec *spec,
                          const json_t *secrets, size_t *lines, struct error *error)
{
    char *program = emit_program(spec, error);
    if (!program)
        return false;
    *lines = 0;
    for (const char *at = program; (at = strchr(at, '\n')); at++)
        ++*lines;
    return save(folder, "repro.c", program, secrets, error) &&
           save(folder, "Makefile", emit_makefile(spec), NULL, error) &&
           (!spec->symptom.shell_is_private ||
            save(folder, PRIVATE_HEADER, emit_private_header(spec), NULL, error));
}

bool bundle_write_workload(const char *folder, const struct workload *workload,
                           const json_t *secrets, struct error *error)
{
    bool saved = save(folder, BUNDLE_WORKLOAD, workload_text(workload, false), secrets, error);
    for (size_t i = 0; saved && i < workload->file_count; i++) {
        const struct workload_file *file = &workload->files[i];
        saved = strlen(file->bytes) == file->size
                    ? save(folder, file->name, xstrdup(file->bytes), secrets, error)
                    : folder_replace_file(folder, file->name, file->bytes, file->size, error);
    }
    return saved;
}

void bundle_clean(const char *folder)
{
    char *path = xasprintf("%s/repro", folder);
    unlink(path);
    free(path);
}

bool bundle_build(const char *folder, struct error *error)
{
    bundle_clean(folder);
    return tool_succeeds((const char *const[]){"make", "-s", "-C", folder, NULL}, error);
}

static bool save_written(const char *folder, const char *name,
                         void (*write)(FILE *out, const struct report *report),
                         const struct report *report, struct error *error)
{
    struct text text;
    write(text_open(&text), report);
    return save(folder, name, text_close(&text), NULL, error);
}

bool repro_pack(const json_t *report, const char *folder, struct error *error)
{
    struct report view = report_open(report);
    bool saved = save_written(folder, VENDOR_REPORT, vendor_write_report, &view, error) &&
                 (!view.readings.count || !vendor_can_chart(view.readings.items) ||
                  save_written(folder, VENDOR_CHART, vendor_write_chart, &view, error));
    report_close(&view);
    if (!saved)
        return false;
    /* Without --force-local a colon in the path would name a host. */
    char *archive = xasprintf("%s/%s", folder, VENDOR_ARCHIVE);
    const char *const command[] = {"tar",
                                   "--force-local",
                                   "--numeric-owner",
                                   "--owner=0",
                                   "--group=0",
                                   "--transform=s,^,repro/,",
                                   "-czf",
                                   archive,
                                   "-C",
                                   folder,
                                   "--"};
    struct words words = {0};
    for (size_t i = 0; i < COUNT_OF(command); i++)
        words_add(&words, command[i]);
    const json_t *files = json_object_get(json_object_get(report, "repro"), "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        words_add(&words, text_of(json_array_get(files, i)));
    bool packed = tool_succeeds(words.items, error);
    words_free(&words);
    free(archive);
    return packed;
}
