/* libcuda loads the library in CUDA_INJECTION64_PATH as it starts, and CUPTI then calls us around
 * each call of the driver and runtime APIs. Only the outermost is the program's. */
#include "backends/cuda/capture/capture.h"
#include "backends/cuda/inject/driver.h"
#include "backends/cuda/inject/launches.h"
#include "backends/cuda/inject/meanings.h"
#include "backends/cuda/inject/muting.h"
#include "inject/recorder/pace.h"

static const char *const go_betweens[] = {"libcudart", "libcuda.so", "libcupti", NULL};
static const struct traced_api cuda = {"cuda", go_betweens, false};
/* nvcc links the runtime into the program, unless it is told otherwise. */
static const struct traced_api runtime = {"cuda", go_betweens, true};

static struct hook {
    _Atomic uint16_t number; /* the tracer's, from the first call on */
    uint8_t flags, effect, parameter;
    bool has_size, may_be_muted;
    const char *type, *symbol;
    const struct traced_api *api;
} hooks[2][CALLBACK_IDS];

static struct cupti cupti;
static _Atomic int open_captures; /* a wait would spoil them */

static _Thread_local struct {
    const struct hook *outermost;
    bool is_in_callback; /* the calls that it then makes are ours */
    struct traced_call call;
} thread;

/* One call may take away several mappings that lie side by side. */
static void release_mappings(const char *type, uintptr_t address, size_t size)
{
    for (uintptr_t at = address, bytes = 1; bytes && at < address + size; at += bytes)
        bytes = tracer_released(type, at);
}

static void enter(struct hook *hook, const struct callback_data *data)
{
    uint16_t number = FLIGHT_LOAD(hook->number);
    if (!number) {
        struct meaning meaning;
        cuda_meaning(hook->symbol, &meaning);
        hook->number = number = tracer_name_call(meaning.name);
    }
    thread.call = (struct traced_call){.api = hook->api, .call = number};
    /* CUPTI does not tell the caller, so launches are told apart by kernel and copies by direction.
     */
    uint64_t detail = 0;
    if (hook->effect == COPIES)
        detail = *(const uint32_t *)&data->parameters[hook->parameter];
    else if (hook->effect == LAUNCHES && data->symbol_name)
        detail = launches_identify(&thread.call, data->symbol_name,
                                   muting_may_hide_launch() && hook->api == &cuda);
    tracer_enter(&thread.call, hook->flags, detail);
    if (hook->effect == UNMAPS)
        release_mappings(hook->type, data->parameters[0], data->parameters[1]);
    if (hook->type && (hook->effect == RELEASES || hook->effect == RESETS))
        tracer_released(hook->type, data->parameters[hook->parameter]);
    if (hook->effect == RESETS)
        tracer_released_all_but(cuda_context_type);
}

static void leave(const struct hook *hook, const struct callback_data *data)
{
    int status = data->result ? *data->result : 0;
    if (status == 0 && (hook->effect == CREATES || hook->effect == REGISTERS)) {
        uintptr_t handle = data->parameters[hook->parameter];
        if (hook->effect == CREATES && handle)
            handle = *(const uintptr_t *)handle; // NOLINT(performance-no-int-to-ptr)
        tracer_created(&thread.call, hook->type, handle, hook->has_size ? data->parameters[1] : 0);
    }
    if (hook->effect == ENDS_CAPTURE || (hook->effect == BEGINS_CAPTURE && !status))
        open_captures += hook->effect == ENDS_CAPTURE ? -1 : 1;
    if (!status && hook->flags & CALL_LAUNCHES && tracer_wants_wait() && open_captures <= 0)
        status = cuda_wait();
    if (status && status != NOT_READY && !(hook->flags & CALL_MINOR))
        cuda_report_failure(&thread.call, status);
    else if (!status && data->context && !(hook->flags & CALL_MINOR) && tracer_wants_device())
        cuda_describe_device();
    tracer_leave(&thread.call);
}

/* An end may come without a beginning: that of the call during which we were loaded, or unmuted. */
static void trace(struct hook *hook, const struct callback_data *data)
{
    if (data->site == SITE_ENTER) {
        if (thread.outermost || (hook->may_be_muted && !muting_enter()))
            return;
        thread.outermost = hook;
        enter(hook, data);
    } else if (thread.outermost == hook) {
        leave(hook, data);
        thread.outermost = NULL;
        if (hook->may_be_muted)
            muting_leave();
        muting_set(&cupti, tracer_is_steady() && pace.rests && launches_have_one_way());
    }
}

static void on_call(void *unused, int domain, uint32_t id, const void *data)
{
    (void)unused;
    if (thread.is_in_callback || id >= CALLBACK_IDS || !tracer_attach(&cuda))
        return;
    thread.is_in_callback = true;
    if (domain == DOMAIN_RESOURCE && id == MODULE_LOADED)
        cuda_capture_module(data);
    if (domain == DOMAIN_DRIVER)
        cuda_capture_call(id, data);
    if (domain == DOMAIN_DRIVER || domain == DOMAIN_RUNTIME)
        trace(&hooks[domain - DOMAIN_DRIVER][id], data);
    thread.is_in_callback = false;
}

static size_t enable_domain(int domain)
{
    size_t enabled = 0;
    for (uint32_t id = 1; id < CALLBACK_IDS; id++) {
        const char *symbol = NULL;
        if (cupti.name_of(domain, id, &symbol) != 0 || !symbol)
            continue;
        struct meaning meaning;
        cuda_meaning(symbol, &meaning);
        bool is_always_recorded =
            domain == DOMAIN_DRIVER &&
            cuda_capture_learn(id, symbol, meaning.name, meaning.flags & CALL_MINOR);
        /* A launch of the runtime's makes one of the driver's, which is enough to trace. */
        bool may_be_muted =
            !meaning.is_ignored && !is_always_recorded &&
            (meaning.only_describes || (domain == DOMAIN_RUNTIME && meaning.effect == LAUNCHES));
        if (may_be_muted)
            muting_add(domain, id);
        hooks[domain - DOMAIN_DRIVER][id] =
            (struct hook){.flags = (uint8_t)meaning.flags,
                          .effect = (uint8_t)meaning.effect,
                          .parameter = (uint8_t)meaning.parameter,
                          .has_size = meaning.has_size,
                          .may_be_muted = may_be_muted,
                          .type = meaning.type,
                          .symbol = symbol,
                          .api = domain == DOMAIN_RUNTIME ? &runtime : &cuda};
        enabled += !meaning.is_ignored && cupti.enable(1, cupti.subscriber, domain, id) == 0;
    }
    return enabled;
}

int InitializeInjection(void); // NOLINT(readability-identifier-naming): libcuda's choice

int InitializeInjection(void) // NOLINT(readability-identifier-naming)
{
    static atomic_flag has_run = ATOMIC_FLAG_INIT;
    /* Within an OpenCL call, it is the driver that uses CUDA. */
    if (atomic_flag_test_and_set(&has_run) || tracer_is_in_call() || !tracer_attach(&cuda))
        return 1;
    char reason[400];
    if (!cupti_subscribe(&cupti, on_call, reason, sizeof reason))
        tracer_give_up(&cuda, reason);
    else if (enable_domain(DOMAIN_DRIVER) + enable_domain(DOMAIN_RUNTIME) == 0)
        tracer_give_up(&cuda, "CUPTI would not enable any callback");
    else
        cupti.enable(1, cupti.subscriber, DOMAIN_RESOURCE, MODULE_LOADED);
    tracer_set_tool((const void *)cupti.enable);
    return 1;
}

void cuda_stop_tracing(const char *reason)
{
    void *subscriber = __atomic_exchange_n(&cupti.subscriber, NULL, __ATOMIC_SEQ_CST);
    muting_wait();
    if (subscriber && cupti.unsubscribe && cupti.unsubscribe(subscriber) == 0)
        tracer_give_up(&cuda, reason);
}
