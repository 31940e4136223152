#include "capture/recorder/recorder.h"

#include "base/clock.h"
#include "capture/recorder/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Contents are looked at out of a credit of bytes, which keeps that from slowing a loop. */
enum { FIRST_CREDIT = 16 << 20, CREDIT_PER_CALL = 16 };

enum { SPINS = 200 };

/* After a loop has filled the ring this quickly, the recorder only follows objects for a while. */
#define FAST_LAP_SECONDS 0.1
#define REST_SECONDS 0.25
enum { BEATS_PER_LOOK = 64 };

static atomic_flag lock = ATOMIC_FLAG_INIT;
static struct log *_Atomic open_log;
static size_t credit = FIRST_CREDIT;
static double lap_began;
static _Atomic double rest_ends; /* 0 while recording */
static uint16_t thread_count;
static pthread_key_t thread_number;

static void stop(void)
{
    open_log = NULL;
}

static int create_file(const char *folder)
{
    for (int number = 0; number < LOG_FILES; number++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, LOG_PATH_FORMAT, folder, number);
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

/* The program must get neither SIGXFSZ from a limit nor SIGBUS from a full disk. */
static struct log *map_file(int fd)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(struct log) ||
        posix_fallocate(fd, 0, sizeof(struct log)) != 0)
        return NULL;
    void *log = mmap(NULL, sizeof(struct log), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return log == MAP_FAILED ? NULL : memset(log, 0, sizeof(struct log));
}

static void open_once(void)
{
    int saved_errno = errno;
    const char *folder = getenv(CAPTURE_VARIABLE);
    int fd = folder ? create_file(folder) : -1;
    struct log *log = fd >= 0 ? map_file(fd) : NULL;
    if (fd >= 0)
        close(fd);
    if (log && pthread_key_create(&thread_number, NULL) == 0 &&
        pthread_atfork(NULL, NULL, stop) == 0) {
        blobs_open(log);
        objects_open();
        log->magic = LOG_MAGIC;
        open_log = log;
    }
    errno = saved_errno;
}

void recorder_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
}

/* The log, locked, or NULL. A mutex would make every call wait for its stores into the log. */
static struct log *enter(void)
{
    struct log *log = open_log;
    for (int tries = 0; log && atomic_flag_test_and_set_explicit(&lock, memory_order_acquire);
         tries++)
        if (tries > SPINS)
            nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
    return log;
}

static void leave(void)
{
    atomic_flag_clear_explicit(&lock, memory_order_release);
}

static uint16_t this_thread(void)
{
    uintptr_t number = (uintptr_t)pthread_getspecific(thread_number);
    if (!number)
        pthread_setspecific(thread_number, (void *)(number = ++thread_count));
    return (uint16_t)number;
}

static struct node *find(const void *handle, unsigned flags)
{
    if (!handle)
        return NULL;
    if (flags & LOG_SHARED)
        return objects_find_around(handle);
    return objects_find(handle, flags & LOG_MAPPING ? OBJECT_MAPPING : OBJECT_BUFFER);
}

static log_ref ref_of(const void *handle, const struct node *node)
{
    return node ? node->ref : handle ? LOG_UNKNOWN : 0;
}

static log_ref look_up(const void *handle, unsigned flags)
{
    return ref_of(handle, find(handle, flags));
}

static void stand_in(struct log_entry *entry, enum area area, size_t size)
{
    if (!entry->data && (entry->data = blobs_stand_in(area, size)))
        entry->flags |= LOG_STAND_IN;
}

static void keep_contents(struct log_entry *object, const void *contents)
{
    object->flags |= LOG_HAS_DATA;
    if (object->size > LOG_MAX_CONTENTS)
        return;
    if (credit >= object->size) {
        credit -= object->size;
        object->data = blobs_keep_bytes(AREA_CONTENTS, contents, object->size);
    }
    stand_in(object, AREA_CONTENTS, object->size);
}

/* An object's description gains what later calls do to it: its build, and its first contents. */
static void amend(struct log_entry *object, const struct call *call, const struct log_entry *entry)
{
    if (call->flags & (LOG_BUILDS | LOG_COMPILES)) {
        object->flags |= call->flags & (LOG_BUILDS | LOG_COMPILES);
        object->text = entry->text;
    }
    if (call->contents && call->size == object->size && !(object->flags & LOG_HAS_DATA))
        keep_contents(object, call->contents);
    if (call->contents || (call->flags & LOG_HAS_DATA))
        object->flags |= LOG_HAS_DATA;
}

static void add_items(struct log *log, struct log_entry *entry, const struct call *call,
                      const struct node *target)
{
    for (; entry->wait_count < call->wait_count && entry->wait_count < LOG_MAX_WAITS;
         entry->wait_count++) {
        const void *event = ((const void *const *)call->waits)[entry->wait_count];
        log->items[log->item_count++ % LOG_ITEMS] =
            (struct log_item){.kind = LOG_OBJECT, .object = look_up(event, 0)};
    }
    if (call->wait_count > LOG_MAX_WAITS)
        entry->loss = blobs_keep_literal("only its first 64 events are waited for");
    if (!(call->flags & LOG_LAUNCHES) || !target)
        return;
    if (!target->arguments)
        entry->target = LOG_UNKNOWN;
    for (; target->arguments && entry->argument_count < target->arguments->count;
         entry->argument_count++)
        log->items[log->item_count++ % LOG_ITEMS] = target->arguments->items[entry->argument_count];
}

static log_ref add_object(struct log *log, const void *handle, enum object_type type,
                          const struct log_entry *entry)
{
    bool is_event = type == OBJECT_EVENT;
    struct node *node = objects_add(handle, type, entry->size, is_event ? 0 : entry->home,
                                    is_event ? 0 : entry->other);
    if (!node) {
        log->overflowed = true;
        stop();
    }
    return ref_of(handle, node);
}

static void create(struct log *log, struct log_entry *entry, const struct call *call)
{
    entry->type = (uint16_t)call->type;
    entry->created = add_object(log, call->created, call->type, entry);
    if (call->contents)
        keep_contents(entry, call->contents);
    if (call->code.count) {
        entry->data = blobs_keep(AREA_CODE, call->code);
        stand_in(entry, AREA_CODE, pieces_size(call->code));
    }
    if (call->type != OBJECT_EVENT)
        log->objects[entry->created % LOG_OBJECTS] = *entry;
    const struct node *original = call->type == OBJECT_KERNEL ? find(call->other, 0) : NULL;
    struct node *clone = original && original->arguments ? find(call->created, 0) : NULL;
    if (clone && clone->arguments)
        *clone->arguments = *original->arguments;
}

static void take_effect(struct log *log, struct log_entry *entry, const struct call *call,
                        struct node *target)
{
    if (target && (call->flags & LOG_SHARED))
        entry->offset = (uintptr_t)call->target - (uintptr_t)target->handle;
    if (target && target->type != OBJECT_EVENT)
        amend(&log->objects[target->ref % LOG_OBJECTS], call, entry);
    if (call->created)
        create(log, entry, call);
    if (target && (call->flags & LOG_RETAINS))
        target->references++;
    if (target && (call->flags & LOG_RELEASES))
        objects_remove(target);
}

/* Only an object's last release is an operation, and polling must not flood the log. */
static bool is_absorbed(const struct log *log, const struct call *call, struct node *target)
{
    if ((call->flags & LOG_RELEASES) && target && target->references > 1) {
        target->references--;
        return true;
    }
    const struct log_entry *last = &log->entries[(log->entry_count - 1) % LOG_ENTRIES];
    return (call->flags & last->flags & LOG_ASKS) && last->target == ref_of(call->target, target) &&
           last->call == blobs_keep_literal(call->name);
}

static void describe(struct log *log, struct log_entry *entry, const struct call *call,
                     struct node *target)
{
    *entry = (struct log_entry){.call = blobs_keep_literal(call->name),
                                .op = blobs_keep_literal(call->op),
                                .kind = blobs_keep_literal(call->kind),
                                .mode = blobs_keep_literal(call->mode),
                                .loss = blobs_keep_literal(call->loss),
                                .flags = (uint16_t)call->flags,
                                .thread = this_thread(),
                                .target = ref_of(call->target, target),
                                .other = look_up(call->other, call->flags),
                                .home = look_up(call->home, 0),
                                .first_item = log->item_count,
                                .size = call->size,
                                .offset = call->offset};
    memcpy(entry->extent, call->extent, sizeof entry->extent);
    credit += credit < FIRST_CREDIT ? CREDIT_PER_CALL : 0;
    if (call->flags & LOG_FAILED)
        return;
    entry->text = blobs_keep_text(call->text);
    if (call->text && *call->text && !entry->text)
        entry->loss = blobs_keep_literal("there was no room for its name or options");
    take_effect(log, entry, call, target);
}

static void end_lap(void)
{
    double now = clock_seconds();
    bool rests = now - lap_began < FAST_LAP_SECONDS;
    lap_began = rests ? now + REST_SECONDS : now;
    rest_ends = rests ? lap_began : 0;
}

static void append(struct log *log, const struct call *call, struct node *target)
{
    uint64_t count = log->entry_count;
    struct log_entry *entry = &log->entries[count % LOG_ENTRIES];
    __builtin_prefetch(&log->entries[(count + 1) % LOG_ENTRIES].call, 1);
    __builtin_prefetch(&log->entries[(count + 1) % LOG_ENTRIES].size, 1);
    describe(log, entry, call, target);
    if (!(call->flags & LOG_FAILED)) {
        add_items(log, entry, call, target);
        if (call->event)
            entry->event = add_object(log, *(const void *const *)call->event, OBJECT_EVENT, entry);
    }
    atomic_store_explicit(&log->entry_count, count + 1, memory_order_release);
    if ((count + 1) % LOG_ENTRIES == 0)
        end_lap();
}

static bool is_resting(struct log *log, const struct call *call)
{
    if (!(call->flags & LOG_OFF_BEAT)) {
        uint64_t beats = atomic_load_explicit(&log->beat_count, memory_order_relaxed) + 1;
        atomic_store_explicit(&log->beat_count, beats, memory_order_relaxed);
        if (beats % BEATS_PER_LOOK == 0 && rest_ends > 0 && clock_seconds() >= rest_ends)
            rest_ends = 0;
    }
    return rest_ends > 0;
}

static bool changes_objects(const struct call *call)
{
    return call->created || call->contents ||
           (call->flags & (LOG_RELEASES | LOG_RETAINS | LOG_BUILDS | LOG_COMPILES | LOG_HAS_DATA));
}

void recorder_note(const struct call *call)
{
    struct log *log = open_log;
    bool rests = log && is_resting(log, call);
    if ((rests && !changes_objects(call)) || !(log = enter()))
        return;
    struct node *target = find(call->target, call->flags);
    struct log_entry unlogged;
    if (!is_absorbed(log, call, target)) {
        if (!rests)
            append(log, call, target);
        else if (target || call->created)
            describe(log, &unlogged, call, target);
    }
    leave();
}

static struct log_item argument_of(size_t size, const void *value)
{
    if (!size) {
        const struct node *shared = objects_find_around(value);
        if (!value)
            return (struct log_item){.kind = LOG_BYTES, .size = sizeof value};
        return (struct log_item){.kind = LOG_OBJECT,
                                 .size = shared && shared->handle != value,
                                 .object = ref_of(value, shared)};
    }
    struct log_item item = {.kind = value ? LOG_BYTES : LOG_LOCAL, .size = (uint32_t)size};
    if (value && size <= sizeof item.bytes)
        memcpy(item.bytes, value, size);
    else if (value && !(item.blob = blobs_keep_bytes(AREA_ARGUMENTS, value, size)))
        item.blob = blobs_stand_in(AREA_ARGUMENTS, size);
    const void *handle;
    memcpy(&handle, item.bytes, sizeof handle);
    const struct node *object = size == sizeof handle ? find(handle, 0) : NULL;
    return object ? (struct log_item){.kind = LOG_OBJECT, .object = object->ref} : item;
}

void recorder_set_argument(const void *kernel, size_t index, size_t size, const void *value)
{
    if (!enter())
        return;
    const struct node *node = find(kernel, 0);
    struct arguments *arguments = node ? node->arguments : NULL;
    if (arguments) {
        /* The last place stays unset, and so tells of a kernel with too many arguments. */
        size_t place = index < LOG_MAX_ARGUMENTS - 1 ? index : LOG_MAX_ARGUMENTS - 1;
        if (place < LOG_MAX_ARGUMENTS - 1)
            arguments->items[place] = argument_of(size, value);
        if (place >= arguments->count)
            arguments->count = (uint16_t)(place + 1);
    }
    leave();
}

bool recorder_is_shared(const void *address)
{
    if (!enter())
        return false;
    bool shared = objects_find_around(address) != NULL;
    leave();
    return shared;
}

void recorder_set_fact(enum log_fact fact, const char *text)
{
    struct log *log = enter();
    if (!log)
        return;
    log_blob blob = blobs_keep_text(text);
    log->several_devices |= fact == LOG_NAME && log->facts[fact] && log->facts[fact] != blob;
    log->facts[fact] = blob;
    leave();
}
