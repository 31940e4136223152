/* A workload as JSON, in which it travels to the worker and stays in the journal. */
#include "core/base/alloc.h"
#include "core/base/json.h"
#include "workload/value.h"
#include "workload/workload.h"

#include <stdlib.h>
#include <string.h>

static json_t *file_to_json(const struct workload_file *file)
{
    json_t *json = json_object();
    json_set_text(json, "name", file->name);
    json_t *text = strlen(file->bytes) == file->size ? json_string(file->bytes) : NULL;
    if (text) {
        json_object_set_new(json, "text", text);
        return json;
    }
    char *hex = xcalloc(file->size + 1, 2);
    for (size_t i = 0; i < file->size; i++)
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)file->bytes[i]);
    json_set_text(json, "hex", hex);
    free(hex);
    return json;
}

json_t *workload_to_json(const struct workload *workload)
{
    char *text = workload_text(workload, true);
    json_t *parameters = json_object();
    for (size_t i = 0; i < workload->parameter_count; i++)
        json_set_text(parameters, workload->parameters[i].name, workload->parameters[i].value);
    json_t *json = json_pack("{so so so so so s[]}", "name", json_text(workload->name), "origin",
                             json_text(workload->origin), "about",
                             json_text(workload->about ? workload->about : ""), "text",
                             json_text(text), "parameters", parameters, "files");
    for (size_t i = 0; i < workload->file_count; i++)
        json_append(json, "files", file_to_json(&workload->files[i]));
    free(text);
    return json;
}

bool workload_from_json(struct workload *workload, const json_t *json, struct error *error)
{
    if (!workload_parse(workload, json_get_text(json, "text"), json_get_text(json, "origin"),
                        error))
        return false;
    free(workload->name);
    workload->name = xstrdup(json_get_text(json, "name"));

    size_t index;
    const json_t *stored;
    json_array_foreach (json_object_get(json, "files"), index, stored) {
        struct workload_file *file = ARRAY_APPEND(workload->files, workload->file_count);
        file->name = xstrdup(json_get_text(stored, "name"));
        if (json_object_get(stored, "hex")) {
            file->bytes = hex_decode(json_get_text(stored, "hex"), &file->size, error);
        } else {
            file->bytes = xstrdup(json_get_text(stored, "text"));
            file->size = strlen(file->bytes);
        }
        if (!file->bytes) {
            workload_free(workload);
            return false;
        }
    }
    return true;
}
