/* The references that the program holds to API objects, by type and creating site.
 *
 * The table of handles is bounded. One that is pushed out stays counted at its site, and the
 * release of a handle that is not in the table is set against those. */
#include "inject/tracer/internal.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { SET_BITS = 13, WAYS = 8, UNWOUND_FRAMES = 40, CODE_CACHE = 512, OUR_LIBRARY = 15 };
enum { MANY_REFERENCES = 16, MOST_REFERENCES = (1 << 24) - 1 };
enum { LOSS_OVER_GAIN = 8 }; /* a type that turns over gains about as much as it loses */
enum { CANDIDATES = 4, MOST_TRIES = 4096, RELEASED_BITS = 10 };

struct entry {
    uintptr_t handle; /* 0 while unused */
    uint32_t references : 24, site : 8;
    float bytes;
};
_Static_assert(TRACE_SITES <= 1 << 8, "an entry holds the index of its site");

/* One helper may create objects for many callers, of which one leaks. So while a site's count sets
 * records, new objects get their stack taken, and one that outlives the next record speaks for it.
 */
struct site_search {
    struct candidate {
        uintptr_t handle; /* 0 while unused */
        int64_t peak;     /* the site's, when it was created */
        uintptr_t frames[TRACE_FRAMES];
        struct script_place script;
    } candidates[CANDIDATES];
    int64_t peak, resumes_at;
    uint32_t created_since_peak, tries;
};

static pthread_mutex_t lock;
static struct {
    struct entry sets[1 << SET_BITS][WAYS];
    const char *types[TRACE_SITES];
    uint8_t first_of_type[TRACE_SITES];
    struct type_count {
        int64_t initial, latest, gained, used_up; /* at the samples of this phase */
    } counts[TRACE_SITES];                        /* at the index of the type's first site */
    struct site_search searches[TRACE_SITES];
    _Atomic uintptr_t released[1 << RELEASED_BITS];
    const char *released_types[1 << RELEASED_BITS];
    int64_t evicted;
    unsigned next_victim;
    _Atomic uintptr_t code[CODE_CACHE]; /* an address, and in the low bits whose it is */
} objects;

void objects_start(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(&objects, 0, sizeof objects);
}

/* 0 for the program's code, else 1 + the index of a go-between or OUR_LIBRARY. */
static unsigned go_between_at(const struct traced_api *api, void *address)
{
    _Atomic uintptr_t *cached = &objects.code[(uintptr_t)address * 0x9E3779B97F4A7C15U >> 55];
    uintptr_t known = FLIGHT_LOAD(*cached);
    if (known / (OUR_LIBRARY + 1) == (uintptr_t)address)
        return known % (OUR_LIBRARY + 1);
    struct library_of_code library = library_holding(address);
    unsigned which = library.base == library_holding(&lock).base ? OUR_LIBRARY : 0;
    const char *name = strrchr(library.path, '/');
    for (unsigned i = 0; api->go_betweens[i]; i++)
        which = strstr(name ? name : library.path, api->go_betweens[i]) ? 1 + i : which;
    FLIGHT_STORE(*cached, (uintptr_t)address * (OUR_LIBRARY + 1) + which);
    return which;
}

/* From the program's own innermost frame outwards. Not under the lock: it takes the linker's. */
static void unwind(const struct traced_api *api, uintptr_t frames[TRACE_FRAMES])
{
    void *all[UNWOUND_FRAMES];
    int saved = errno, depth = backtrace(all, UNWOUND_FRAMES), first = 0;
    while (first < depth && go_between_at(api, all[first]))
        first++;
    if (api->may_be_linked_in && first && go_between_at(api, all[first - 1]) != 1)
        first++;
    for (int i = 0; i < TRACE_FRAMES; i++)
        frames[i] = first + i < depth ? (uintptr_t)all[first + i] : 0;
    errno = saved;
}

static uintptr_t caller_of(const struct traced_call *call)
{
    if (call->caller && !go_between_at(call->api, call->caller))
        return (uintptr_t)call->caller;
    uintptr_t frames[TRACE_FRAMES];
    unwind(call->api, frames);
    return frames[0];
}

/* When places run short, sites are told apart by call alone, and at last by type alone. */
static struct trace_site *find_site(struct trace *trace, uint16_t call, const char *type,
                                    uintptr_t caller)
{
    uint32_t count = FLIGHT_LOAD(trace->site_count);
    for (uint32_t i = 0; i < count; i++)
        if (trace->sites[i].caller == caller && trace->sites[i].call == call &&
            objects.types[i] == type)
            return &trace->sites[i];
    if (count >= TRACE_SITES - 64 && caller)
        return find_site(trace, call, type, 0);
    if (count >= TRACE_SITES - 32 && call)
        return find_site(trace, 0, type, 0);
    if (count == TRACE_SITES)
        return NULL;
    struct trace_site *site = &trace->sites[count];
    *site = (struct trace_site){.caller = caller, .call = call};
    snprintf(site->type, sizeof site->type, "%s", type);
    objects.types[count] = type;
    while (objects.types[objects.first_of_type[count]] != type)
        objects.first_of_type[count]++;
    trace->site_count = count + 1;
    return site;
}

static struct entry *set_of(uintptr_t handle)
{
    return objects.sets[handle * 0x9E3779B97F4A7C15U >> (64 - SET_BITS)];
}

static struct entry *find_entry(const char *type, uintptr_t handle)
{
    struct entry *set = set_of(handle);
    for (struct entry *entry = set; entry < set + WAYS; entry++)
        if (entry->handle == handle && objects.types[entry->site] == type)
            return entry;
    return NULL;
}

static struct entry *make_room(struct trace *trace, uintptr_t handle)
{
    struct entry *set = set_of(handle);
    for (struct entry *entry = set; entry < set + WAYS; entry++)
        if (!entry->handle)
            return entry;
    struct entry *victim = &set[objects.next_victim++ % WAYS];
    trace->sites[victim->site].evicted += (int64_t)victim->references;
    objects.evicted += (int64_t)victim->references;
    return victim;
}

static void drop(struct trace *trace, struct entry *entry)
{
    struct candidate *candidates = objects.searches[entry->site].candidates;
    for (size_t i = 0; i < CANDIDATES; i++)
        if (candidates[i].handle == entry->handle)
            candidates[i].handle = 0;
    trace->sites[entry->site].held.live -= (int64_t)entry->references;
    trace->sites[entry->site].held.bytes -= entry->bytes;
    *entry = (struct entry){0};
}

static void hold(struct trace_holding *held, int64_t references)
{
    held->live += references;
    held->peak = held->live > held->peak ? held->live : held->peak;
}

static void adopt_survivors_stack(struct trace_site *site, struct site_search *search)
{
    for (struct candidate *each = search->candidates; each < search->candidates + CANDIDATES;
         each++) {
        if (!each->handle || search->peak < each->peak + 2 + each->peak / 8)
            continue;
        memcpy(site->frames, each->frames, sizeof site->frames);
        /* A thread without a script, such as PyTorch's for gradients, works for the earlier line.
         */
        if (each->script.line)
            site->script = each->script;
        search->resumes_at = search->peak + search->peak / 2;
        memset(search->candidates, 0, sizeof search->candidates);
    }
}

/* Where the new object's stack is to go, or NULL if none is wanted. */
static struct candidate *choose_candidate(struct trace_site *site, struct site_search *search,
                                          uintptr_t handle)
{
    search->created_since_peak += search->created_since_peak < MOST_TRIES;
    if (site->held.live > search->peak) {
        search->peak = site->held.live;
        search->tries = 2 * search->created_since_peak;
        search->created_since_peak = 0;
        adopt_survivors_stack(site, search);
    }
    if (!search->tries || search->peak < search->resumes_at || !site->caller)
        return NULL;
    for (struct candidate *each = search->candidates; each < search->candidates + CANDIDATES;
         each++)
        if (!each->handle) {
            search->tries--;
            *each = (struct candidate){.handle = handle, .peak = search->peak};
            return each;
        }
    return NULL;
}

static size_t released_slot(uintptr_t handle)
{
    return handle * 0x9E3779B97F4A7C15U >> (64 - RELEASED_BITS);
}

/* Counts the object at this call's site, and at no other. */
static void enter(struct trace *trace, const struct traced_call *call, const char *type,
                  struct entry object)
{
    uintptr_t caller = caller_of(call);
    pthread_mutex_lock(&lock);
    struct entry *known = find_entry(type, object.handle);
    if (!object.references)
        object.references = known ? known->references : 1;
    if (known)
        drop(trace, known);
    struct trace_site *site = find_site(trace, call->call, type, caller);
    struct candidate *candidate = NULL;
    if (FLIGHT_LOAD(objects.released[released_slot(object.handle)]) == object.handle)
        FLIGHT_STORE(objects.released[released_slot(object.handle)], 0);
    if (site) {
        object.site = (uint8_t)(site - trace->sites);
        *make_room(trace, object.handle) = object;
        hold(&site->held, object.references);
        site->held.bytes += object.bytes;
        candidate = choose_candidate(site, &objects.searches[object.site], object.handle);
    }
    pthread_mutex_unlock(&lock);
    if (!candidate)
        return;
    unwind(call->api, candidate->frames);
    python_find_place(&candidate->script);
    if (!site->frames[0]) {
        memcpy(site->frames, candidate->frames, sizeof site->frames);
        site->script = candidate->script;
    }
}

/* A handle that comes again was released in a way that we did not see. */
void tracer_created(const struct traced_call *call, const char *type, uintptr_t handle,
                    size_t bytes)
{
    struct trace *trace = tracer_trace;
    if (trace && handle)
        enter(trace, call, type,
              (struct entry){.handle = handle, .references = 1, .bytes = (float)bytes});
}

/* Many references to one object move to the site that made them many. The last site to do so is
 * one whose reference was not given back. */
void tracer_retained(const struct traced_call *call, const char *type, uintptr_t handle)
{
    struct trace *trace = tracer_trace;
    if (!trace || !handle)
        return;
    pthread_mutex_lock(&lock);
    struct entry *entry = find_entry(type, handle);
    if (entry) {
        entry->references += entry->references < MOST_REFERENCES;
        hold(&trace->sites[entry->site].held, 1);
    }
    bool is_from_here = !entry || entry->references == MANY_REFERENCES;
    pthread_mutex_unlock(&lock);
    if (is_from_here)
        enter(trace, call, type, (struct entry){.handle = handle});
}

static void release_evicted(struct trace *trace, const char *type)
{
    struct trace_site *most = NULL;
    for (uint32_t i = 0; i < trace->site_count; i++)
        if (objects.types[i] == type && trace->sites[i].evicted > (most ? most->evicted : 0))
            most = &trace->sites[i];
    if (most) {
        most->evicted--;
        most->held.bytes -= most->held.bytes / (double)most->held.live;
        most->held.live--;
        objects.evicted--;
    }
}

static size_t release(const char *type, uintptr_t handle, bool is_for_good)
{
    struct trace *trace = tracer_trace;
    if (!trace || !handle)
        return 0;
    pthread_mutex_lock(&lock);
    struct entry *entry = find_entry(type, handle);
    size_t bytes = entry ? (size_t)entry->bytes : 0;
    if (entry && entry->references == 1) {
        drop(trace, entry);
        if (is_for_good) {
            objects.released_types[released_slot(handle)] = type;
            FLIGHT_STORE(objects.released[released_slot(handle)], handle);
        }
    } else if (entry) {
        entry->references--;
        trace->sites[entry->site].held.live--;
    } else if (objects.evicted) {
        release_evicted(trace, type);
    }
    pthread_mutex_unlock(&lock);
    return bytes;
}

size_t tracer_released(const char *type, uintptr_t handle)
{
    return release(type, handle, false);
}

void tracer_released_for_good(const char *type, uintptr_t handle)
{
    release(type, handle, true);
}

void tracer_check_use(const struct traced_call *call, uintptr_t word)
{
    struct trace *trace = tracer_trace;
    if (!word || FLIGHT_LOAD(objects.released[released_slot(word)]) != word || !trace)
        return;
    trace->misuse = (struct trace_misuse){trace->calls + 1, trace_iteration(trace), call->call,
                                          call->kernel, ""};
    snprintf(trace->misuse.type, sizeof trace->misuse.type, "%s",
             objects.released_types[released_slot(word)]);
}

bool tracer_knows(const char *type, uintptr_t handle)
{
    pthread_mutex_lock(&lock);
    bool knows = handle && find_entry(type, handle);
    pthread_mutex_unlock(&lock);
    return knows;
}

void tracer_released_all_but(const char *type)
{
    struct trace *trace = tracer_trace;
    if (!trace)
        return;
    pthread_mutex_lock(&lock);
    for (size_t set = 0; set < 1 << SET_BITS; set++)
        for (struct entry *entry = objects.sets[set]; entry < objects.sets[set] + WAYS; entry++)
            if (entry->handle && objects.types[entry->site] != type)
                drop(trace, entry);
    for (uint32_t i = 0; i < trace->site_count; i++) {
        if (objects.types[i] == type)
            continue;
        objects.evicted -= trace->sites[i].evicted;
        trace->sites[i].held.live = trace->sites[i].evicted = 0;
        trace->sites[i].held.bytes = 0;
    }
    pthread_mutex_unlock(&lock);
}

/* A pool that is being used up still counts in full, or it would hide a leak. */
static double count_held(const struct trace *trace, bool is_new_phase)
{
    int64_t live[TRACE_SITES], held = 0;
    memset(live, 0, trace->site_count * sizeof *live);
    for (uint32_t i = 0; i < trace->site_count; i++)
        live[objects.first_of_type[i]] += trace->sites[i].held.live;
    for (uint32_t i = 0; i < trace->site_count; i++) {
        struct type_count *count = &objects.counts[i];
        if (is_new_phase)
            *count = (struct type_count){live[i], live[i], 0, 0};
        count->gained += live[i] > count->latest ? live[i] - count->latest : 0;
        count->latest = live[i];
        int64_t lost = count->initial - live[i];
        if (lost > count->used_up && lost > LOSS_OVER_GAIN * count->gained)
            count->used_up = lost;
        held += live[i] + count->used_up;
    }
    return (double)held;
}

double objects_sample(struct trace *trace, bool has_doubled, bool is_new_phase)
{
    size_t slot = trace->phase % TRACE_PHASES;
    pthread_mutex_lock(&lock);
    for (struct trace_site *site = trace->sites; site < trace->sites + trace->site_count; site++) {
        struct trace_gain *gain = &site->gains[slot];
        if (is_new_phase) {
            site->held.peak = site->held.live;
        } else if (site->held.peak > gain->sampled.peak) {
            site->held.rises++;
            site->held.rose_at = trace->spans[slot].to;
        }
        gain->sampled = site->held;
        if (has_doubled) {
            gain->long_ago = is_new_phase ? site->held : site->earlier;
            site->earlier = site->held;
        }
    }
    double held = count_held(trace, is_new_phase);
    pthread_mutex_unlock(&lock);
    return held;
}
