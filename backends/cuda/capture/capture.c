#include "backends/cuda/capture/capture.h"

#include "backends/cuda/capture/rules.h"

#include <stdio.h>

enum { NAME_SIZE = 56 };

const char recorder_backend[] = "cuda";

static struct learned {
    const struct rule *rule;
    unsigned flags;
    bool is_per_thread;
    bool is_plain; /* it changes no object, so a resting recorder need not hear more of it */
    char name[NAME_SIZE];
} calls[CALLBACK_IDS];

static const struct rule *find_rule(const char *symbol, size_t length)
{
    static const struct rule *const lists[] = {memory_rules, transfer_rules, stream_rules,
                                               kernel_rules};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const struct rule *rule = lists[i]; rule->symbol; rule++)
            if (strncmp(rule->symbol, symbol, length) == 0 && !rule->symbol[length])
                return rule;
    return NULL;
}

bool cuda_capture_learn(uint32_t id, const char *symbol, const char *name, bool is_minor)
{
    static const struct rule none = {.symbol = "", .roles = ""};
    const char *suffix = strstr(symbol, "_pt");
    const struct rule *rule =
        find_rule(symbol, suffix ? (size_t)(suffix - symbol) : strlen(symbol));
    struct learned *call = &calls[id];
    *call = (struct learned){.rule = rule ? rule : &none,
                             .flags = rule       ? rule->flags
                                      : is_minor ? LOG_ASKS
                                                 : 0,
                             .is_per_thread = suffix};
    call->is_plain = !rule || (!strpbrk(rule->roles, "caAh") &&
                               !(rule->flags & (LOG_RELEASES | LOG_HAS_DATA | RECORDER_FILLS)) &&
                               !(rule->flags & LOG_SILENT && rule->refine));
    snprintf(call->name, sizeof call->name, "%s", name);
    return !call->is_plain || !(call->flags & LOG_OFF_BEAT);
}

const void *seen_stream(struct seen *seen, uintptr_t handle)
{
    seen->stream = !handle && seen->is_per_thread ? STREAM_PER_THREAD : handle;
    if (handle > STREAM_PER_THREAD)
        return as_pointer(handle);
    if (seen->stream == STREAM_PER_THREAD)
        recorder_set_caveat("The workload has the process's default stream for each thread's own.");
    return NULL;
}

const void *seen_context(const struct seen *seen)
{
    return recorder_knows(seen->data->context) ? seen->data->context : NULL;
}

static void take_role(struct seen *seen, char role, uintptr_t word)
{
    struct call *call = &seen->call;
    call->flags |= strchr("md", role) ? LOG_SHARED : strchr("aA", role) ? RECORDER_AT_ADDRESS : 0;
    if (role == 'c' || role == 'a' || role == 'A')
        call->created = as_pointer(role == 'A' ? word : word_behind(word));
    else if (role == 't' || role == 'm')
        call->target = as_pointer(word);
    else if (role == 'o' || role == 'd')
        call->other = as_pointer(word);
    else if (role == 'q')
        call->home = seen_stream(seen, word);
    else if (role == 'h')
        call->contents = as_pointer(word);
    else if (role == 'n')
        call->size = word;
    else if (role == 'v')
        call->extent[LOG_VALUE] = (uint32_t)word;
    if (role == 'e') {
        seen->awaited = as_pointer(word);
        call->waits = (const void *)&seen->awaited;
        call->wait_count = 1;
    }
}

/* The language has one call for each way to copy within the device, or to fill. */
static void name_other_form(const struct rule *rule, struct call *call)
{
    bool is_transfer = strncmp(rule->symbol, "cuMemcpy", strlen("cuMemcpy")) == 0 ||
                       strncmp(rule->symbol, "cuMemset", strlen("cuMemset")) == 0;
    if (!is_transfer || !call->op || call->loss)
        return;
    if (strcmp(call->op, rule->op) != 0)
        call->loss = "the workload calls the function for that direction";
    else if (!(call->flags & LOG_ASYNC) && strcmp(call->op, "read") != 0 &&
             strcmp(call->op, "write") != 0)
        call->loss = "the workload calls its Async form";
}

static __attribute__((noinline)) void note(const struct learned *learned,
                                           const struct callback_data *data)
{
    const struct rule *rule = learned->rule;
    struct seen seen;
    seen.call = (struct call){.name = learned->name, .flags = learned->flags};
    int status = data->site == SITE_EXIT && data->result ? *data->result : 0;
    if (status && status != NOT_READY) {
        seen.call.flags |= LOG_FAILED;
        recorder_note(&seen.call);
        return;
    }
    if (!(learned->flags & LOG_OFF_BEAT))
        recorder_open();
    if (!recorder_is_open())
        return;
    seen.stream = 0;
    seen.words = data->parameters;
    seen.data = data;
    seen.is_per_thread = learned->is_per_thread;
    seen.call.op = rule->op;
    seen.call.kind = rule->kind;
    seen.call.type = rule->type;
    seen.call.flags |= RECORDER_UNCOUNTED | RECORDER_UNTRUSTED;
    for (size_t i = 0; rule->roles[i]; i++)
        take_role(&seen, rule->roles[i], seen.words[i]);
    bool is_command = strchr(rule->roles, 'q') || rule->flags & LOG_LAUNCHES;
    /* A library belongs to no context. */
    if (seen.call.created && !is_command && !(rule->type == OBJECT_PROGRAM && rule->kind))
        seen.call.home = seen_context(&seen);
    if (rule->refine)
        rule->refine(&seen);
    name_other_form(rule, &seen.call);
    if (is_command && stream_is_captured(seen.stream))
        seen.call = (struct call){.name = learned->name, .flags = LOG_SILENT};
    recorder_note(&seen.call);
}

void cuda_capture_call(uint32_t id, const struct callback_data *data)
{
    const struct learned *learned = &calls[id];
    if (!learned->rule || data->site != (learned->flags & LOG_RELEASES ? SITE_ENTER : SITE_EXIT))
        return;
    const void *kernel =
        learned->flags & LOG_LAUNCHES ? launched_kernel(learned->rule, data->parameters) : NULL;
    if (!learned->is_plain ||
        !recorder_skips(
            &(struct call){.name = learned->name, .flags = learned->flags, .target = kernel}))
        note(learned, data);
}

void cuda_capture_module(const struct resource_data *data)
{
    recorder_open();
    if (data->module && data->module->cubin)
        recorder_keep_image(data->module->cubin, data->module->size);
}
