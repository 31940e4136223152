/* Whose code a stack is, and the one place in it to show. */
#include "judge/rules/watch/watch.h"

#include <string.h>

const struct frame *first_own_frame(const struct frame_list *stack)
{
    FOR_EACH (frame, *stack)
        if (!frame_only_passes_on(frame))
            return frame;
    return NULL;
}

bool is_site_of_tool(const struct leak_site *site, const struct watched_process *process)
{
    return process && stack_has_library(&site->stack, process->tool_library);
}

bool is_python(const struct watched_process *process)
{
    return process && strstr(process->executable, "/bin/python");
}

/* Whether a script's objects live in this library: it lies beside an extension module, as
 * PyTorch's own libraries do and those that it depends on do not. */
static bool serves_python(const struct judge *judge, const char *library)
{
    size_t folder = (size_t)(basename(library) - library), index;
    if (strstr(library + folder, "python") || !strstr(library, "-packages/"))
        return strstr(library + folder, "python");
    const json_t *other;
    json_array_foreach (
        json_object_get(json_object_get(judge->record->facts, "environment"), "libraries"), index,
        other) {
        const char *path = json_get_text(other, "path");
        if (strncmp(path, library, folder) == 0 && strstr(path + folder, "python"))
            return true;
    }
    return false;
}

/* A library may come in several files, such as libcudnn.so and libcudnn_graph.so. */
static bool is_part_of(const char *part, const char *library)
{
    const char *name = basename(library);
    size_t stem = strncmp(name, "lib", strlen("lib")) == 0 ? strlen("lib") : 0;
    stem += strspn(name + stem, "._-");
    return strncmp(basename(part), name, stem + strcspn(name + stem, "._-")) == 0;
}

struct site_owner owner_of_stack(const struct judge *judge, const struct watched_process *process,
                                 const struct frame_list *stack)
{
    const struct frame *own = first_own_frame(stack);
    struct site_owner found = {OWNER_UNKNOWN, "", ""};
    if (stack_has_library(stack, process->driver))
        return found;
    bool is_programs = !own || !*own->library || text_is(own->library, process->executable) ||
                       (is_python(process) && serves_python(judge, own->library));
    found.owner = is_programs ? OWNER_PROGRAM : OWNER_LIBRARY;
    for (const struct frame *frame = own; !is_programs && frame < stack->items + stack->count;
         frame++) {
        if (!is_part_of(frame->library, own->library))
            continue;
        found.library = basename(frame->library);
        found.entry_point = *frame->function ? frame->function : found.entry_point;
        /* In conda all libraries lie together, and only such a part shows that it serves Python. */
        if (is_python(process) && serves_python(judge, frame->library))
            return (struct site_owner){OWNER_PROGRAM, "", ""};
    }
    return found;
}

/* The tracer goes by whether a call was in progress. The stack may say otherwise: a callback of the
 * program's runs inside a call, and a driver may be at work outside the calls that we know. */
struct site_owner owner_of_site(const struct judge *judge, const struct watched_process *process,
                                const struct leak_site *site)
{
    if (text_is(site->call, SITE_OF_PROGRAM))
        return owner_of_stack(judge, process, &site->stack);
    const struct frame *frames = site->stack.items;
    size_t own = 0;
    while (own < site->stack.count && text_is(frames[own].library, process->executable))
        own++;
    /* The driver may also enter the program through an allocator that it has replaced. Only
     * callbacks come through the capture layer. */
    bool is_callback =
        own && own < site->stack.count && strstr(frames[own].library, "/libsoak-capture");
    return (struct site_owner){is_callback ? OWNER_PROGRAM
                               : own       ? OWNER_UNKNOWN
                                           : OWNER_DRIVER,
                               "", ""};
}

/* The program's own line where the stack reaches one, since that is what its author can change. */
void locate_site(struct leak_site *site, const struct watched_process *process)
{
    const struct frame *chosen = NULL;
    FOR_EACH (frame, site->stack)
        if (!chosen && *frame->file && text_is(frame->library, process->executable) &&
            !frame_only_passes_on(frame))
            chosen = frame;
    if (!chosen && !(chosen = first_own_frame(&site->stack)))
        chosen = site->stack.items;
    if (site->script.line > 0)
        text_setf(&site->location, "%s:%.0f", basename(site->script.file), site->script.line);
    else if (chosen && *chosen->file)
        text_setf(&site->location, "%s:%.0f", basename(chosen->file), chosen->line);
    else if (chosen)
        text_setf(&site->location, "%s+0x%llx%s%s%s", basename(chosen->library),
                  (unsigned long long)fmax(chosen->offset, 0), *chosen->function ? " (" : "",
                  chosen->function, *chosen->function ? ")" : "");
}
