#include "capture/recorder/recorder.h"

#include "capture/recorder/arguments.h"
#include "capture/recorder/log_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* Contents are looked at out of a credit of bytes, which keeps that from slowing a loop. */
enum { FIRST_CREDIT = 16 << 20, CREDIT_PER_CALL = 16 };

enum { SPINS = 200 };

static atomic_flag lock = ATOMIC_FLAG_INIT;
static struct log *_Atomic open_log;
static size_t credit = FIRST_CREDIT;
static uint16_t thread_count;
static pthread_key_t thread_number;

static void stop(void)
{
    open_log = NULL;
}

static void open_once(void)
{
    int saved_errno = errno;
    struct log *log = log_file_create();
    if (log && pthread_key_create(&thread_number, NULL) == 0 &&
        pthread_atfork(NULL, NULL, stop) == 0) {
        blobs_open(log);
        objects_open();
        log->facts[LOG_BACKEND] = blobs_keep_literal(recorder_backend);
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
    return objects_find(handle, flags & LOG_SHARED    ? BY_ADDRESS
                                : flags & LOG_MAPPING ? BY_MAPPING
                                                      : BY_HANDLE);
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

static bool is_readable(const void *address)
{
    char byte;
    int saved_errno = errno;
    bool readable = process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                                     &(struct iovec){(void *)address, 1}, 1, 0) == 1;
    errno = saved_errno;
    return readable;
}

static void take_first_contents(struct log_entry *object, struct node *node,
                                const struct call *call)
{
    if ((call->flags & RECORDER_UNTRUSTED) && !is_readable(call->contents))
        return;
    if (node->family == BY_ADDRESS && contents_hold_address(call->contents, call->size))
        node->obstacle = "it takes a buffer that holds addresses";
    else if (call->size == object->size)
        keep_contents(object, call->contents);
}

/* An object's description gains what later calls do to it: its build, and its first contents. */
static void amend(struct log_entry *object, struct node *node, const struct call *call,
                  const struct log_entry *entry)
{
    if (call->flags & (LOG_BUILDS | LOG_COMPILES)) {
        object->flags |= call->flags & (LOG_BUILDS | LOG_COMPILES);
        object->text = entry->text;
    }
    if (call->contents && !(object->flags & LOG_HAS_DATA))
        take_first_contents(object, node, call);
    if (call->contents || (call->flags & LOG_HAS_DATA))
        object->flags |= LOG_HAS_DATA;
}

static const struct arguments *arguments_of(struct log_entry *entry, const struct call *call,
                                            const struct node *kernel)
{
    static struct arguments passed;
    if (call->flags & LOG_OPAQUE)
        return NULL;
    if (!call->launch) {
        entry->target = kernel->arguments ? entry->target : LOG_UNKNOWN;
        return kernel->arguments;
    }
    const char *obstacle = arguments_split(call->launch, &passed);
    if (!obstacle)
        return &passed;
    entry->flags |= LOG_OPAQUE;
    entry->loss = blobs_keep_literal(obstacle);
    return NULL;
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
    const struct arguments *arguments =
        call->flags & LOG_LAUNCHES && target ? arguments_of(entry, call, target) : NULL;
    for (; arguments && entry->argument_count < arguments->count; entry->argument_count++)
        log->items[log->item_count++ % LOG_ITEMS] = arguments->items[entry->argument_count];
}

static struct node *add_object(struct log *log, struct node about, const struct log_entry *entry)
{
    struct node *node = objects_add(about, about.is_fleeting ? 0 : entry->home,
                                    about.is_fleeting ? 0 : entry->other);
    if (!node) {
        log->overflowed = true;
        stop();
    }
    return node;
}

static struct node describe_created(const struct call *call)
{
    bool has_address = call->type == OBJECT_SVM || call->flags & RECORDER_AT_ADDRESS;
    return (struct node){.handle = call->created,
                         .size = call->size,
                         .obstacle = call->obstacle,
                         .type = (uint8_t)call->type,
                         .family = has_address                    ? BY_ADDRESS
                                   : call->type == OBJECT_MAPPING ? BY_MAPPING
                                                                  : BY_HANDLE,
                         .is_fleeting =
                             call->type == OBJECT_EVENT && !(call->flags & RECORDER_UNCOUNTED),
                         .is_on_host = call->flags & RECORDER_ON_HOST};
}

static void create(struct log *log, struct log_entry *entry, const struct call *call)
{
    struct node about = describe_created(call);
    bool is_counted = !(call->flags & RECORDER_UNCOUNTED);
    struct node *node = is_counted ? NULL : objects_find(about.handle, about.family);
    if (node) /* it has ended in a way that we did not see */
        objects_remove(node);
    node = add_object(log, about, entry);
    entry->type = (uint16_t)call->type;
    entry->created = ref_of(call->created, node);
    if (call->contents)
        keep_contents(entry, call->contents);
    if (call->code.count) {
        entry->data = blobs_keep(AREA_CODE, call->code);
        stand_in(entry, AREA_CODE, pieces_size(call->code));
    }
    if (!about.is_fleeting)
        log->objects[entry->created % LOG_OBJECTS] = *entry;
    if (!node || !is_counted || call->type != OBJECT_KERNEL)
        return;
    objects_reserve_arguments(node);
    const struct node *original = find(call->other, 0);
    if (node->arguments && original && original->arguments)
        *node->arguments = *original->arguments;
}

static void take_effect(struct log *log, struct log_entry *entry, const struct call *call,
                        struct node *target)
{
    if (target && (call->flags & LOG_SHARED))
        entry->offset = (uintptr_t)call->target - (uintptr_t)target->handle;
    const struct node *other = call->flags & LOG_SHARED ? find(call->other, call->flags) : NULL;
    if (other)
        entry->extent[LOG_OTHER_OFFSET] = (uintptr_t)call->other - (uintptr_t)other->handle;
    if (target && !target->is_fleeting)
        amend(&log->objects[target->ref % LOG_OBJECTS], target, call, entry);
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

static void append(struct log *log, const struct call *call, struct node *target)
{
    uint64_t count = log->entry_count;
    struct log_entry *entry = &log->entries[count % LOG_ENTRIES];
    __builtin_prefetch(&log->entries[(count + 1) % LOG_ENTRIES].call, 1);
    __builtin_prefetch(&log->entries[(count + 1) % LOG_ENTRIES].size, 1);
    describe(log, entry, call, target);
    if (!(call->flags & LOG_FAILED)) {
        add_items(log, entry, call, target);
        const void *event = call->event ? *(const void *const *)call->event : NULL;
        struct node about = {.handle = event, .type = OBJECT_EVENT, .is_fleeting = true};
        entry->event = ref_of(event, event ? add_object(log, about, entry) : NULL);
    }
    atomic_store_explicit(&log->entry_count, count + 1, memory_order_release);
    if ((count + 1) % LOG_ENTRIES == 0)
        pace_end_lap();
}

static void record(struct log *log, const struct call *call, struct node *target, bool is_logged)
{
    struct log_entry unlogged;
    if (is_logged)
        append(log, call, target);
    else if (target || call->created)
        describe(log, &unlogged, call, target);
}

static void release_children(struct log *log, const struct call *call, const struct node *parent,
                             bool is_logged)
{
    struct call release = {
        .name = call->name, .op = call->op, .loss = call->loss, .flags = LOG_RELEASES};
    for (struct node *child = NULL; (child = objects_next_child(parent, child));) {
        release.target = child->handle;
        record(log, &release, child, is_logged);
    }
}

void recorder_note(const struct call *call)
{
    struct log *log = open_log;
    if (log && !(call->flags & LOG_OFF_BEAT))
        pace_beat(log, call_heard(call));
    bool rests = pace.rests;
    if ((rests && !call_changes_objects(call)) || !(log = enter()))
        return;
    struct node *target = find(call->target, call->flags);
    if (target && (call->flags & RECORDER_TAKES_ALONG))
        release_children(log, call, target, !rests);
    if (!is_absorbed(log, call, target))
        record(log, call, target, !rests);
    leave();
}

void recorder_adopt(const struct call *call)
{
    struct log *log = enter();
    if (!log)
        return;
    record(log, call, NULL, false);
    leave();
}

/* Libraries load many large images, and must leave room for the program's own. */
void recorder_keep_image(const void *bytes, size_t size)
{
    struct log *log = enter();
    if (!log)
        return;
    bool fits = log->image_count < LOG_IMAGES && size <= blobs_room(AREA_CODE) / 4 * 3;
    log_blob image = fits ? blobs_keep_bytes(AREA_CODE, bytes, size) : 0;
    for (size_t i = 0; image && i < log->image_count; i++)
        image = log->images[i] == image ? 0 : image;
    if (image)
        log->images[log->image_count++] = image;
    leave();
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
            arguments->items[place] = argument_item(size, value);
        if (place >= arguments->count)
            arguments->count = (uint16_t)(place + 1);
    }
    leave();
}

enum residence recorder_residence(const void *address)
{
    if (!enter())
        return RESIDES_ELSEWHERE;
    const struct node *memory = objects_find(address, BY_ADDRESS);
    enum residence residence = !memory              ? RESIDES_ELSEWHERE
                               : memory->is_on_host ? RESIDES_PINNED
                                                    : RESIDES_ON_DEVICE;
    leave();
    return residence;
}

bool recorder_knows_as(const void *handle, const char *name)
{
    const struct log *log = enter();
    if (!log)
        return false;
    const struct node *node = find(handle, 0);
    log_blob known = node ? log->objects[node->ref % LOG_OBJECTS].text : 0;
    bool knows = node && node->references && (!name || !known || blobs_is_text(known, name));
    leave();
    return knows;
}

bool recorder_knows(const void *handle)
{
    return recorder_knows_as(handle, NULL);
}

void recorder_set_caveat(const char *sentence)
{
    struct log *log = pace.rests ? NULL : enter();
    if (!log)
        return;
    log->facts[LOG_CAVEAT] = blobs_keep_literal(sentence);
    leave();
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
